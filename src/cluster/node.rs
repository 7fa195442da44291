//! A node, or a group of nodes that are declared alike.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Taint;
use wildmatch::WildMatch;

use crate::catalog::{ADDONS, split_label};
use crate::kube::{Quantity, label};
use crate::text::Place;
use crate::yaml::Located;

#[derive(Clone, Debug, Default)]
pub struct NodeGroup {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub knowledge: Knowledge,
    /// Labels that this group in particular may or may not get.
    pub maybe_labels: Vec<String>,
    pub taints: Vec<Taint>,
    pub taints_unknown: bool,
    pub is_cordoned: bool,
    /// Empty where it is not known.
    pub allocatable: BTreeMap<String, Quantity>,
    /// `None` for a single host.
    pub size: Option<Size>,
    pub zones: Vec<String>,
    /// Where the node or group itself is declared.
    pub spot: Option<Spot>,
    pub label_spots: BTreeMap<String, Spot>,
    pub taint_spots: BTreeMap<String, Spot>,
}

/// What it means that a label is not listed.
#[derive(Clone, Debug, Default)]
pub enum Knowledge {
    /// The node does not have it.
    #[default]
    Complete,
    /// The node does not have it, unless it is one of these, which are set at run time.
    Declared(Arc<[WildMatch]>),
    /// Nothing: the labels come from Jinja or vault.
    Partial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub min: u32,
    pub max: Option<u32>,
    /// Karpenter starts a node for a pod that needs one.
    pub on_demand: bool,
}

/// The place that declares a label or taint. It is located only if a finding points there.
#[derive(Clone, Debug)]
pub enum Spot {
    Node(Located),
    Located(Place),
}

impl Spot {
    pub fn location(&self) -> Place {
        match self {
            Self::Node(placed) => placed.locate(placed.node()),
            Self::Located(location) => location.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label<'a> {
    Is(&'a str),
    Absent,
    Unknown,
}

impl NodeGroup {
    /// A node that a spec or inventory declares, with what the kubelet gives to any node.
    pub fn declared(name: &str, runtime_labels: &Arc<[WildMatch]>) -> Self {
        let mut group = Self {
            name: name.to_owned(),
            knowledge: Knowledge::Declared(Arc::clone(runtime_labels)),
            ..Self::default()
        };
        group.add_labels(&ADDONS.kubelet_labels);
        group
    }

    /// Takes `key=value` strings.
    pub fn add_labels(&mut self, labels: &[String]) {
        self.labels.extend(
            labels.iter().map(|label| split_label(label)).map(|(key, value)| (key.to_owned(), value.to_owned())),
        );
    }

    pub fn set_label(&mut self, key: &str, value: &str, spot: Spot) {
        self.labels.insert(key.to_owned(), value.to_owned());
        self.label_spots.insert(key.to_owned(), spot);
    }

    /// Adds a declared taint, unless it is one that a controller soon takes off.
    pub fn declare_taint(&mut self, taint: Taint, spot: Option<Spot>) {
        if ADDONS.transient_taints.iter().any(|key| WildMatch::new(key).matches(&taint.key)) {
            return;
        }
        self.taint_spots.extend(spot.map(|spot| (taint.key.clone(), spot)));
        self.taints.retain(|other| (&other.key, &other.effect) != (&taint.key, &taint.effect));
        self.taints.push(taint);
    }

    pub fn add_taints(&mut self, taints: &[String]) {
        taints
            .iter()
            .filter_map(|text| label::parse_taint(text).ok())
            .for_each(|taint| self.declare_taint(taint, None));
    }

    pub fn label(&self, key: &str) -> Label<'_> {
        match (self.labels.get(key), &self.knowledge) {
            (Some(value), _) => Label::Is(value),
            (None, Knowledge::Partial) => Label::Unknown,
            (None, Knowledge::Declared(runtime)) if runtime.iter().any(|pattern| pattern.matches(key)) => {
                Label::Unknown
            }
            (None, _) if self.maybe_labels.iter().any(|maybe| maybe == key) => Label::Unknown,
            (None, _) => Label::Absent,
        }
    }

    pub fn is_control_plane(&self) -> bool {
        [label::CONTROL_PLANE, "node-role.kubernetes.io/master"].iter().any(|key| self.labels.contains_key(*key))
    }

    /// Whether the node does without the cluster's Linux CNI and DNS cache.
    pub fn is_self_sufficient(&self) -> bool {
        ADDONS
            .self_sufficient_nodes
            .iter()
            .map(|label| split_label(label))
            .any(|(key, value)| self.label(key) == Label::Is(value))
    }
}
