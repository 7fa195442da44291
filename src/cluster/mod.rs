//! One cluster: its nodes, its workloads, where each value comes from, and where the addons can run.

mod autoscaler;
mod description;
mod explain;
mod manifest;
mod matching;
mod node;
mod origin;
mod overrides;
mod placement;
mod replicas;
mod settings;
mod switches;
mod view;

use std::sync::Arc;

pub use description::{Description, SourceText};
pub use explain::{Exclusion, exclusions};
pub use manifest::{BoundSetting, Checks, InvalidField, Manifest, Provenance, RuleViolation, Template};
pub use matching::{integer_operand, requirement_holds};
pub use node::{Label, NodeGroup, NodeLabel, NodeTaint, RuntimeLabels, Size};
pub use origin::{Origin, Unknown, UnknownReason};
pub use overrides::{AppliedOverride, Override, can_be_overridden};
pub use placement::{Placement, Reason, Verdict};
use rayon::prelude::*;
pub use settings::{Defined, InsertionPoint, Lookup, Settings};
pub use switches::{State, Switches, parameter_in};
pub use view::{Amounts, ClusterView, Column, Row};
use wildmatch::WildMatch;

use crate::catalog::{ReleaseInUse, Version};
use crate::finding::SourceFault;
use crate::kube::{Object, Quantity};
use crate::usage::Usage;

/// With fewer manifests than this, a cluster stays on one thread.
pub const WORTH_A_THREAD: usize = 100;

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
    /// One for each manifest: `Some` for an addon, if the cluster has nodes.
    pub placements: Vec<Option<Placement>>,
    pub faults: Vec<SourceFault>,
    pub unknowns: Vec<Unknown>,
    pub usage: Arc<Usage>,
    pub overrides: Vec<AppliedOverride>,
    /// The manifests repeat one another, so they cannot all belong to one cluster.
    pub is_mixed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClusterName {
    /// No other cluster of the scan has it.
    pub unique: Arc<str>,
    /// As its files give it.
    pub own: Arc<str>,
}

/// Whether the built-in rules for a cluster need the object.
pub fn is_read_by_rules(object: &Object) -> bool {
    object.workload.is_some()
        || object.is("", "LimitRange")
        || object.is("policy", "PodDisruptionBudget")
        || autoscaler::holds_autoscaler_parameters(object)
}

impl ClusterName {
    pub fn matches(name: Option<&Self>, pattern: &WildMatch) -> bool {
        match name {
            Some(name) => pattern.matches(&name.unique) || pattern.matches(&name.own),
            None => pattern.matches(""),
        }
    }
}

/// An addon, and where it can run.
#[derive(Clone, Copy)]
pub struct PlacedAddon<'a> {
    /// Among the cluster's manifests.
    pub index: usize,
    pub manifest: &'a Manifest,
    pub placement: &'a Placement,
}

impl Cluster {
    pub fn unique_name(&self) -> Option<&str> {
        self.name.as_ref().map(|name| &*name.unique)
    }

    pub fn place_addons(&mut self) {
        let scaled = autoscaler::targets(self);
        // The work for each manifest grows with the nodes.
        let manifests = self.manifests.par_iter().with_min_len(WORTH_A_THREAD / (1 + self.nodes.len() / 100));
        self.placements = manifests.map(|manifest| placement::place(manifest, &scaled, self)).collect();
    }

    pub fn placed(&self) -> impl Iterator<Item = PlacedAddon<'_>> {
        let all = self.manifests.iter().zip(&self.placements).enumerate();
        all.filter_map(|(index, (manifest, placement))| {
            Some(PlacedAddon { index, manifest, placement: placement.as_ref()? })
        })
    }

    pub fn limit_ranges(&self) -> Vec<&Manifest> {
        self.manifests.iter().filter(|manifest| manifest.object.is("", "LimitRange")).collect()
    }

    /// The request that one of `limit_ranges` gives to the containers of `manifest` that have none.
    pub fn default_request(&self, limit_ranges: &[&Manifest], manifest: &Manifest, resource: &str) -> Option<Quantity> {
        // Admission never sees a static pod.
        if manifest.object.is_static_pod() {
            return None;
        }
        let applicable = limit_ranges.iter().filter(|range| {
            range.object.id.namespace() == manifest.object.id.namespace()
                && (!self.is_mixed || range.start.directory() == manifest.start.directory())
        });
        let limits = applicable.flat_map(|range| range.object.root().items_at(&["spec", "limits"]));
        // The API server fills an absent defaultRequest from default, then max, then min.
        let sections = ["defaultRequest", "default", "max", "min"];
        let mut for_containers = limits.filter(|limit| limit.str_at(&["type"]) == Some("Container"));
        for_containers
            .find_map(|limit| Quantity::of(sections.iter().find_map(|section| limit.dig(&[section, resource]))?).ok())
    }
}
