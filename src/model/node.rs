//! A node, or a group of nodes that are declared alike.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::sync::Arc;

use k8s_openapi::api::core::v1::Taint;
use wildmatch::WildMatch;

use super::{Origin, Unknown};
use crate::base::text::Place;
use crate::catalog::{ADDONS, Role, split_label};
use crate::kube::{Quantity, label};
use crate::yaml::Located;

/// The labels that are set at run time, so that no source lists them.
pub type RuntimeLabels = Arc<[WildMatch]>;

#[derive(Clone, Debug, Default)]
pub struct NodeGroup {
    pub name: String,
    /// Where the node or group itself is declared.
    pub origin: Origin,
    pub labels: BTreeMap<String, NodeLabel>,
    pub taints: Vec<NodeTaint>,
    /// Those that it is declared to start with, and that a controller soon takes off.
    pub startup_taints: Vec<Taint>,
    /// `None` for a real node, which lists all its labels.
    pub runtime_labels: Option<RuntimeLabels>,
    /// Keys of labels and taints that the distribution may add, as only a render shows.
    pub maybe_labels: Vec<String>,
    pub maybe_taints: Vec<String>,
    /// Keys of labels that are set at run time, and on each of these nodes.
    pub certain_labels: Vec<String>,
    /// Keys of labels that are set at run time, and never on these nodes.
    pub absent_labels: Vec<String>,
    /// Keys of taints that reach the node in a way that no render records.
    pub taints_beyond_render: Vec<String>,
    /// Labels that are there, with a value that is unknown.
    pub unknown_values: BTreeMap<String, Unknown>,
    /// Why it may have any further label, or any further taint.
    pub unknown_labels: Option<Box<Unknown>>,
    pub unknown_taints: Option<Box<Unknown>>,
    pub is_cordoned: bool,
    /// Overrides, by name, whether a static pod runs here.
    pub static_pods: BTreeMap<String, bool>,
    /// Empty where it is not known.
    pub allocatable: BTreeMap<String, Quantity>,
    /// For each of those resources, what decides its amount in the source.
    pub sized_by: BTreeMap<String, SizeSetting>,
    /// `None` for a single host.
    pub size: Option<Size>,
    /// The lines of the source that set the size.
    pub size_lines: Vec<Place>,
    pub zones: Vec<String>,
    /// The `spec` of the object that declares the group.
    pub spec: Option<Located>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeLabel {
    pub value: String,
    pub origin: Origin,
    /// Another value that a selector may count on: the one that the render has, or the one that was
    /// written and then changed on its way to the node.
    pub was: Option<Box<str>>,
    /// It reaches the node in a way that no render records, as through an instance's tag.
    pub bypasses_render: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeTaint {
    pub taint: Taint,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub min: u32,
    pub max: Option<u32>,
    /// A node is started for a pod that needs one.
    pub on_demand: bool,
}

#[derive(Clone, Debug)]
pub struct SizeSetting {
    pub name: &'static str,
    pub line: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label<'a> {
    Is(&'a str),
    Absent,
    Unknown,
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.max {
            Some(max) if max == self.min => write!(f, "×{max}"),
            Some(max) => write!(f, "×{}–{max}", self.min),
            None => write!(f, "×{}+", self.min),
        }
    }
}

impl NodeTaint {
    /// A node has one taint at most with this key and effect.
    pub fn has_key_and_effect_of(&self, other: &Taint) -> bool {
        self.taint.key == other.key && self.taint.effect == other.effect
    }
}

impl NodeGroup {
    /// A node that a source or render declares, with what the kubelet gives to any node.
    pub fn declared(name: &str, origin: Origin, runtime_labels: &RuntimeLabels) -> Self {
        let runtime_labels = Some(Arc::clone(runtime_labels));
        let mut group = Self { name: name.to_owned(), origin, runtime_labels, ..Self::default() };
        group.add_labels(&ADDONS.kubelet_labels, &Origin::Default);
        group
    }

    /// Takes `key=value` strings.
    pub fn add_labels(&mut self, labels: &[String], origin: &Origin) {
        for label in labels {
            let (key, value) = split_label(label);
            self.set_label(key, value, origin.clone());
        }
    }

    pub fn set_label(&mut self, key: &str, value: &str, origin: Origin) -> &mut NodeLabel {
        self.unknown_values.remove(key);
        self.labels.remove(key);
        let label = NodeLabel { value: value.to_owned(), origin, was: None, bypasses_render: false };
        self.labels.entry(key.to_owned()).or_insert(label)
    }

    pub fn set_unknown_label(&mut self, key: &str, unknown: Unknown) {
        self.labels.remove(key);
        self.unknown_values.insert(key.to_owned(), unknown);
    }

    /// Takes `key=value:Effect` strings.
    pub fn add_taints(&mut self, taints: &[String], origin: &Origin) {
        for taint in taints.iter().filter_map(|text| label::parse_taint(text).ok()) {
            self.declare_taint(taint, origin.clone());
        }
    }

    pub fn declare_taint(&mut self, taint: Taint, origin: Origin) {
        if ADDONS.transient_taints.iter().any(|key| WildMatch::new(key).matches(&taint.key)) {
            self.startup_taints.push(taint);
            return;
        }
        self.taints.retain(|other| !other.has_key_and_effect_of(&taint));
        self.taints.push(NodeTaint { taint, origin });
    }

    pub fn add_role(&mut self, role: &Role) {
        self.add_labels(&role.labels, &Origin::Default);
        self.add_taints(&role.taints, &Origin::Default);
        self.maybe_labels.extend_from_slice(&role.maybe_labels);
        self.maybe_taints.extend_from_slice(&role.maybe_taints);
        self.static_pods.extend(role.static_pods.clone());
    }

    pub fn label(&self, key: &str) -> Label<'_> {
        if let Some(label) = self.labels.get(key) {
            return Label::Is(&label.value);
        }
        let is_unknown = self.unknown_labels.is_some()
            || self.unknown_values.contains_key(key)
            || self.maybe_labels.iter().any(|maybe| maybe == key)
            || self.may_get_at_run_time(key);
        if is_unknown { Label::Unknown } else { Label::Absent }
    }

    /// Whether the label is there, though its value may be unknown.
    pub fn surely_has(&self, key: &str) -> bool {
        key == label::HOSTNAME || self.certain_labels.iter().any(|certain| certain == key)
    }

    fn may_get_at_run_time(&self, key: &str) -> bool {
        self.runtime_labels.iter().flat_map(|all| all.iter()).any(|pattern| pattern.matches(key))
            && self.absent_labels.iter().all(|absent| absent != key)
    }

    /// How many nodes it has at its smallest.
    pub fn fewest(&self) -> u32 {
        self.size.map_or(1, |size| size.min)
    }

    /// `None` where it may grow without a known end.
    pub fn most(&self) -> Option<u32> {
        self.size.map_or(Some(1), |size| size.max)
    }

    /// Whether it is a Node of a live cluster.
    pub fn is_real(&self) -> bool {
        self.runtime_labels.is_none()
    }

    pub fn unknowns(&self) -> impl Iterator<Item = &Unknown> {
        self.unknown_values.values().chain(self.unknown_labels.as_deref()).chain(self.unknown_taints.as_deref())
    }

    pub fn is_control_plane(&self) -> bool {
        self.labels.contains_key(label::CONTROL_PLANE) || self.labels.contains_key(label::MASTER)
    }

    /// Whether the node does without the cluster's Linux CNI and DNS cache.
    pub fn is_self_sufficient(&self) -> bool {
        let mut labels = ADDONS.self_sufficient_nodes.iter().map(|label| split_label(label));
        labels.any(|(key, value)| self.label(key) == Label::Is(value))
    }

    pub fn values_in_use<'a>(nodes: &'a [Self], key: &str) -> BTreeSet<&'a str> {
        nodes.iter().filter_map(|node| node.labels.get(key)).map(|label| label.value.as_str()).collect()
    }

    /// "node" or "node group", whichever these are.
    pub fn noun(nodes: &[Self]) -> &'static str {
        if nodes.iter().any(|node| node.size.is_some()) { "node group" } else { "node" }
    }
}
