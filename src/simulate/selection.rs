//! The part of a cluster that `--addon` and `--node` ask for.

use wildmatch::WildMatch;

use crate::kube::Object;
use crate::model::NodeGroup;

/// An empty list selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub addons: Vec<WildMatch>,
    pub nodes: Vec<WildMatch>,
}

impl Selection {
    /// An addon is selected by its name, or by its family, such as `calico`.
    pub fn has_addon(&self, object: &Object) -> bool {
        let family = object.addon.as_ref().and_then(|addon| addon.family.as_deref());
        family.into_iter().chain([object.id.name()]).any(|name| Self::matches(&self.addons, name))
    }

    pub fn has_node(&self, node: &NodeGroup) -> bool {
        Self::matches(&self.nodes, &node.name)
    }

    pub fn matches(patterns: &[WildMatch], name: &str) -> bool {
        patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(name))
    }
}
