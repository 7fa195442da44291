//! One cluster: its nodes, its workloads, and where each value comes from. It holds inputs only.

mod description;
pub mod ignore;
mod manifest;
mod node;
mod origin;
mod overrides;
mod pod_security;
mod settings;
mod switches;
mod unread;

use std::sync::{Arc, OnceLock};

use wildmatch::WildMatch;

use crate::catalog::{ReleaseInUse, Version};
use crate::finding::SourceFault;
use crate::kube::usage::Usage;

pub use description::{Description, SourceText};
pub use ignore::Ignore;
pub use manifest::{BoundSetting, Checks, InvalidField, Manifest, Provenance, RuleViolation, Template};
pub use node::{Label, NodeGroup, NodeLabel, NodeTaint, RuntimeLabels, Size, SizeSetting};
pub use origin::{Origin, Unknown, UnknownReason};
pub use overrides::{AppliedOverride, Override, can_be_overridden};
pub use pod_security::{DefaultPodSecurity, SecurityLevel};
pub use settings::{Defined, InsertionPoint, Lookup, Settings};
pub use switches::{State, Switches};
pub use unread::UnreadableManifest;

/// What every command and every rule sees.
#[derive(Default)]
pub struct Cluster {
    /// `None` for manifests that belong to no known cluster.
    pub name: Option<ClusterName>,
    /// Those of its source or, failing that, those that its render records.
    pub settings: Option<Box<dyn Settings>>,
    pub release: Option<ReleaseInUse>,
    pub kubernetes: Option<Version>,
    pub nodes: Vec<NodeGroup>,
    /// Why it may have further nodes, as a clause to follow "unless".
    pub further_nodes: Option<&'static str>,
    pub manifests: Vec<Manifest>,
    pub pod_security: Option<DefaultPodSecurity>,
    pub faults: Vec<SourceFault>,
    pub unknowns: Vec<Unknown>,
    pub usage: Arc<Usage>,
    pub overrides: Vec<AppliedOverride>,
    /// The manifests repeat one another, so they cannot all belong to one cluster.
    pub is_mixed: bool,
    /// The same cluster before the change, if there is one to compare with.
    pub base: Option<Arc<Cluster>>,
    /// The manifests of its HorizontalPodAutoscalers, once a rule has asked for them.
    pub horizontal_autoscalers: OnceLock<Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClusterName {
    /// No other cluster of the scan has it.
    pub unique: Arc<str>,
    /// As its files give it.
    pub own: Arc<str>,
}

impl ClusterName {
    pub fn matches(name: Option<&Self>, pattern: &WildMatch) -> bool {
        match name {
            Some(name) => pattern.matches(&name.unique) || pattern.matches(&name.own),
            None => pattern.matches(""),
        }
    }
}

impl Cluster {
    pub fn unique_name(&self) -> Option<&str> {
        self.name.as_ref().map(|name| &*name.unique)
    }

    /// Whether a policy such as a LimitRange is in the namespace and the cluster of `manifest`.
    pub fn is_subject_to(&self, manifest: &Manifest, policy: &Manifest) -> bool {
        policy.object.id.namespace() == manifest.object.id.namespace() && self.are_together(manifest, policy)
    }

    pub fn are_together(&self, a: &Manifest, b: &Manifest) -> bool {
        !self.is_mixed || a.start.directory() == b.start.directory()
    }
}
