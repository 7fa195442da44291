//! Takes a cluster's addons through admission and scheduling, and returns what became of them.

mod admission;
mod allocation;
mod autoscaler;
pub mod boot;
pub mod dns;
mod explain;
mod matching;
mod placement;
pub mod replicas;
mod room;
mod selection;
#[cfg(test)]
mod tests;
mod view;
pub mod webhooks;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use rayon::prelude::*;

use self::placement::Placer;
use self::replicas::Trial;
use crate::finding::Violation;
use crate::kube::Object;
use crate::model::{Cluster, Manifest};

pub use self::admission::Admission;
pub use self::allocation::{Allocation, PodRequest, RESOURCES, WhyHere};
pub use self::explain::{Exclusion, exclusions};
pub use self::matching::{integer_operand, requirement_holds, selects, tolerates};
pub use self::placement::{Placement, Reason, Verdict, Verdicts};
pub use self::room::Room;
pub use self::selection::Selection;
pub use self::view::{Amounts, ClusterView, Column, Entry, Row};

/// With fewer manifests than this, a cluster stays on one thread.
pub const WORTH_A_THREAD: usize = 100;

/// Each this many nodes add about as much work to a manifest as it takes with no nodes.
const NODES_PER_UNIT_OF_WORK: usize = 100;

/// A cluster, and what Kubernetes does with its addons. It dereferences to the cluster, since the
/// rules that read one also read the other.
pub struct Simulation {
    pub cluster: Arc<Cluster>,
    /// One for each manifest: `Some` for an addon or a DaemonSet, if the cluster has nodes.
    pub placements: Vec<Option<Placement>>,
    /// By the index of its manifest, why admission refuses an addon's pods.
    pub refusals: BTreeMap<usize, Violation>,
    /// One for each kind of node.
    pub allocations: Vec<Allocation>,
    /// For each node, its index in `allocations`.
    pub allocation_of: Vec<usize>,
    /// The indices of the manifests that surely keep pods running, in order.
    pub running: Vec<usize>,
}

/// An addon, and where it can run.
#[derive(Clone, Copy)]
pub struct PlacedAddon<'a> {
    /// The index of its manifest in the cluster.
    pub index: usize,
    pub manifest: &'a Manifest,
    pub placement: &'a Placement,
}

/// Whether the built-in rules for a cluster need the object.
pub fn is_read_by_rules(object: &Object) -> bool {
    object.workload.is_some()
        || admission::reads(object)
        || object.is("autoscaling", "HorizontalPodAutoscaler")
        || object.is("policy", "PodDisruptionBudget")
        || object.is("", "Service")
        || webhooks::is_configuration(object)
        || autoscaler::holds_autoscaler_parameters(object)
        || dns::holds_component_config(object)
}

pub fn simulate(cluster: Arc<Cluster>) -> Simulation {
    let admission = Admission::new(&cluster);
    let manifests = cluster.manifests.iter().enumerate();
    let refusals = manifests.filter_map(|(index, manifest)| Some((index, admission.refusal(manifest)?))).collect();
    let mut simulation = Simulation {
        running: surely_running(&cluster, &refusals),
        placements: place_all(&cluster, &admission),
        refusals,
        allocations: Vec::new(),
        allocation_of: vec![0; cluster.nodes.len()],
        cluster: Arc::clone(&cluster),
    };
    simulation.allocations = allocation::by_kind_of_node(&simulation);
    for (index, allocation) in simulation.allocations.iter().enumerate() {
        for node in &allocation.nodes {
            simulation.allocation_of[*node] = index;
        }
    }
    for index in 0..cluster.manifests.len() {
        simulation.schedule_replicas(index);
    }
    simulation
}

fn place_all(cluster: &Cluster, admission: &Admission<'_>) -> Vec<Option<Placement>> {
    if cluster.nodes.is_empty() {
        return Vec::new();
    }
    let placer = Placer::new(cluster);
    // The work for each manifest grows with the nodes, so fewer manifests repay a thread.
    let manifests =
        cluster.manifests.par_iter().with_min_len(WORTH_A_THREAD / (1 + cluster.nodes.len() / NODES_PER_UNIT_OF_WORK));
    manifests.map(|manifest| Some(placer.place(manifest, admission.admitted(manifest)?))).collect()
}

fn surely_running(cluster: &Cluster, refusals: &BTreeMap<usize, Violation>) -> Vec<usize> {
    let keeps_running = |manifest: &Manifest| {
        let object = &manifest.object;
        let has_ended = matches!(object.root().str_at(&["status", "phase"]), Some("Succeeded" | "Failed"));
        object.is_simulated() && object.workload.as_ref().is_some_and(|workload| !workload.is_job()) && !has_ended
    };
    // An object that is defined twice exists once, unless its directories are different clusters.
    let mut seen = BTreeSet::new();
    let mut running = Vec::new();
    for (index, manifest) in cluster.manifests.iter().enumerate() {
        let directory = if cluster.is_mixed { Some(manifest.start.directory()) } else { None };
        if keeps_running(manifest)
            && manifest.is_applied_as_it_is(cluster.kubernetes)
            && !refusals.contains_key(&index)
            && seen.insert((&manifest.object.id, manifest.object.is_fragment(), directory))
        {
            running.push(index);
        }
    }
    running
}

impl Deref for Simulation {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Simulation {
    /// `None` for a manifest that is neither an addon nor a DaemonSet, or if no nodes are known.
    pub fn addon(&self, index: usize) -> Option<PlacedAddon<'_>> {
        let placement = self.placements.get(index)?.as_ref()?;
        Some(PlacedAddon { index, manifest: &self.manifests[index], placement })
    }

    pub fn placed(&self) -> impl Iterator<Item = PlacedAddon<'_>> {
        self.placed_workloads().filter(|placed| placed.manifest.object.addon.is_some())
    }

    /// The addons, and the other DaemonSets.
    pub fn placed_workloads(&self) -> impl Iterator<Item = PlacedAddon<'_>> {
        (0..self.placements.len()).filter_map(|index| self.addon(index))
    }

    /// The addons that surely keep pods running, each once.
    pub fn running_addons(&self) -> impl Iterator<Item = PlacedAddon<'_>> {
        self.running_workloads().filter(|placed| placed.manifest.object.addon.is_some())
    }

    /// The running addons, and the running DaemonSets that are not addons.
    pub fn running_workloads(&self) -> impl Iterator<Item = PlacedAddon<'_>> {
        self.running.iter().filter_map(|index| self.addon(*index))
    }

    pub fn is_running(&self, manifest: usize) -> bool {
        self.running.binary_search(&manifest).is_ok()
    }

    /// The indices in `allocations` of the nodes that may run the addon.
    pub fn eligible_allocations(&self, addon: PlacedAddon<'_>) -> Vec<usize> {
        let nodes = addon.placement.verdicts.possible().filter(|node| self.nodes[*node].most() != Some(0));
        let mut allocations: Vec<usize> = nodes.map(|node| self.allocation_of[node]).collect();
        allocations.sort_unstable();
        allocations.dedup();
        allocations
    }

    /// Replicas that only one node can run are charged to that node, so the next addon finds less room.
    fn schedule_replicas(&mut self, index: usize) {
        let Some(addon) = self.addon(index) else { return };
        let Some(wanted) = addon.placement.replicas else { return };
        let trial = if self.is_running(index) { Trial::BesideOtherAddons } else { Trial::OnEmptyNodes };
        let scheduled = replicas::count(self, addon, wanted, trial);
        let first_eligible_node = addon.placement.verdicts.possible().next();
        if let Some(node) = first_eligible_node {
            let pod_requests = self.allocations[self.allocation_of[node]].pod_requests.iter_mut();
            for request in
                pod_requests.filter(|request| request.manifest == index && request.why_here == WhyHere::Pinned)
            {
                request.pods = scheduled.max(1);
            }
        }
        if let Some(placement) = &mut self.placements[index] {
            placement.scheduled = Some(scheduled);
        }
    }
}

impl<'a> PlacedAddon<'a> {
    /// For a mirror pod, without the name of its node.
    pub fn short_name(self) -> &'a str {
        let name = self.manifest.object.id.name();
        let node = self.placement.pod.node_name.as_deref();
        node.and_then(|node| name.strip_suffix(node)?.strip_suffix('-')).unwrap_or(name)
    }
}
