//! The addons that an entry of the config is for.

use wildmatch::WildMatch;

use super::ClusterName;
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::Place;
use crate::base::words::code;
use crate::kube::Object;

#[derive(Clone, Debug)]
pub struct AddonSelector {
    pub place: Place,
    /// The name of the entry's table, such as `policy`.
    pub table: &'static str,
    /// Matches a workload's name or its addon family.
    pub addon: WildMatch,
    pub namespace: Option<WildMatch>,
    pub cluster: Option<WildMatch>,
    pub container: Option<WildMatch>,
}

impl AddonSelector {
    pub fn matches(&self, cluster: Option<&ClusterName>, object: &Object) -> bool {
        let Some(addon) = &object.addon else { return false };
        let mut containers = object.pod().into_iter().flat_map(|pod| pod.containers());
        self.cluster.as_ref().is_none_or(|pattern| ClusterName::matches(cluster, pattern))
            && self.namespace.as_ref().is_none_or(|pattern| pattern.matches(object.id.namespace()))
            && addon.family.as_deref().into_iter().chain([object.id.name()]).any(|name| self.addon.matches(name))
            && (self.container.is_none()
                || containers
                    .any(|container| self.matches_container(container.node.str_at(&["name"]).unwrap_or_default())))
    }

    pub fn matches_container(&self, name: &str) -> bool {
        self.container.as_ref().is_none_or(|pattern| pattern.matches(name))
    }

    pub fn unused(&self) -> Notice {
        let problem = format!("the [[{}]] for {} matches nothing", self.table, code(&self.addon.to_string()));
        Notice::new(NoticeKind::UnusedEntry, &self.place, problem, "check its names against `addonlint placement`")
    }
}
