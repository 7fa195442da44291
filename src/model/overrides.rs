//! Requests that the user sets on the live cluster, as the distribution has no setting for them.

use std::collections::BTreeMap;

use wildmatch::WildMatch;

use super::ClusterName;
use crate::base::text::Place;
use crate::kube::{Object, ObjectId};

/// An `[[override]]` of the config.
#[derive(Debug)]
pub struct Override {
    pub place: Place,
    pub addon: WildMatch,
    pub namespace: Option<WildMatch>,
    pub cluster: Option<WildMatch>,
    pub container: Option<WildMatch>,
    pub requests: BTreeMap<String, String>,
}

/// An override, for one container.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AppliedOverride {
    pub cluster: Option<ClusterName>,
    pub object: ObjectId,
    pub container: String,
    /// The override's index in the config.
    pub index: usize,
    /// The requests to set. Those that the manifest sets itself are left out, because its next
    /// apply would undo the override.
    pub requests: BTreeMap<String, String>,
}

impl Override {
    pub fn applies_to(&self, cluster: Option<&ClusterName>, object: &Object) -> bool {
        object.addon.is_some()
            && self.addon.matches(object.id.name())
            && self.namespace.as_ref().is_none_or(|pattern| pattern.matches(object.id.namespace()))
            && self.cluster.as_ref().is_none_or(|pattern| ClusterName::matches(cluster, pattern))
    }
}

/// The API server refuses to change the requests of a Pod or a Job.
pub fn can_be_overridden(object: &Object) -> bool {
    object.workload.as_ref().is_some_and(|workload| !["Pod", "Job"].contains(&workload.kind))
}
