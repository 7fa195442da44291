//! The allocated resources of each kind of node, as `kubectl describe node` would list them: the
//! pods that must run there, and the room that they leave.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::placement::Candidate;
use super::{PlacedAddon, Reason, Simulation, Verdict};
use crate::kube::{HostPort, Quantity, Scheduling};
use crate::model::NodeGroup;

pub const RESOURCES: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pods"];

/// The amounts are those of one node. All of its `nodes` have the same pods and the same size.
#[derive(Clone, Debug)]
pub struct Allocation {
    pub nodes: Vec<usize>,
    pub pod_requests: Vec<PodRequest>,
    /// In the order of [`RESOURCES`].
    allocatable: [Option<Quantity>; 4],
}

/// What the pods of one workload request on one node.
#[derive(Clone, Debug)]
pub struct PodRequest {
    /// The index of its manifest in the cluster.
    pub manifest: usize,
    pub why_here: WhyHere,
    pub pod: Arc<Scheduling>,
    pub pods: u32,
    /// For one pod, in the order of [`RESOURCES`].
    requests: [Quantity; 4],
}

/// Why a pod must run on the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WhyHere {
    /// It has a `nodeName`, as a mirror pod does.
    Bound,
    Static,
    PerNode,
    /// It is a replica, and no other node can run it.
    Pinned,
}

fn position(resource: &str) -> Option<usize> {
    RESOURCES.iter().position(|known| *known == resource)
}

impl PodRequest {
    /// For one pod.
    pub fn new(addon: PlacedAddon<'_>, why_here: WhyHere) -> Self {
        let pod = Arc::clone(&addon.placement.pod);
        let slots = Quantity::from_units(if addon.manifest.object.is_fragment() { 0 } else { 1 });
        let requests = RESOURCES.map(|resource| if resource == "pods" { slots } else { pod.request(resource) });
        Self { manifest: addon.index, why_here, pod, pods: 1, requests }
    }

    pub fn amount(&self, resource: &str) -> Quantity {
        position(resource).map_or(Quantity::ZERO, |at| self.requests[at].times(self.pods.into()))
    }
}

impl Allocation {
    pub fn allocatable(&self, resource: &str) -> Option<Quantity> {
        self.allocatable[position(resource)?]
    }

    pub fn requested(&self, resource: &str) -> Quantity {
        self.pod_requests.iter().map(|request| request.amount(resource)).sum()
    }

    /// Negative where the node is overfull. `None` where its size is unknown.
    pub fn left(&self, resource: &str) -> Option<Quantity> {
        Some(self.allocatable(resource)? - self.requested(resource))
    }

    /// The resources of which the pods request more than the node has.
    pub fn overdrawn(&self) -> impl Iterator<Item = &'static str> {
        RESOURCES.into_iter().filter(|resource| self.left(resource).is_some_and(|left| left < Quantity::ZERO))
    }

    pub fn is_overfull(&self) -> bool {
        self.overdrawn().next().is_some()
    }

    fn others(&self, addon: PlacedAddon<'_>) -> impl Iterator<Item = &PodRequest> {
        let addon_index = addon.index;
        self.pod_requests.iter().filter(move |request| request.manifest != addon_index)
    }

    /// The pod that holds one of the addon's host ports.
    pub fn port_holder(&self, addon: PlacedAddon<'_>) -> Option<&PodRequest> {
        let wanted = &addon.placement.pod.host_ports;
        let is_wanted = |port: &HostPort| wanted.iter().any(|wanted_port| wanted_port.collides_with(port));
        self.others(addon).find(|request| request.pod.host_ports.iter().any(is_wanted))
    }

    /// The resource that allows the fewest of the addon's pods beside the others, and how many.
    pub fn scarcest(&self, addon: PlacedAddon<'_>) -> Option<(&'static str, u32)> {
        let wanted = PodRequest::new(addon, WhyHere::Pinned).requests;
        let room = |at: usize| {
            let taken: Quantity =
                self.others(addon).map(|request| request.requests[at].times(request.pods.into())).sum();
            let pods = (self.allocatable[at]? - taken).millis().checked_div(wanted[at].millis())?;
            Some((RESOURCES[at], pods.clamp(0, u32::MAX.into()) as u32))
        };
        (0..RESOURCES.len()).filter_map(room).min_by_key(|(_, pods)| *pods)
    }

    /// How many of the addon's pods one node holds beside the others.
    pub fn room_for(&self, addon: PlacedAddon<'_>) -> u32 {
        if self.port_holder(addon).is_some() {
            return 0;
        }
        self.scarcest(addon).map_or(u32::MAX, |(_, pods)| pods)
    }
}

/// Groups the nodes that have the same size and must run the same pods.
///
/// An addon whose replicas can run on only one node counts with one pod here. The caller adds the
/// others once it knows how many fit.
pub(super) fn by_kind_of_node(cluster: &Simulation) -> Vec<Allocation> {
    let mut pod_requests = Vec::new();
    let mut requests_on: Vec<Vec<usize>> = vec![Vec::new(); cluster.nodes.len()];
    let mirrors = mirror_pods(cluster);
    for addon in cluster.running_workloads() {
        let Some(why_here) = why_here(addon, cluster) else { continue };
        for node in certain_nodes(addon, why_here, cluster) {
            // A dump shows a static pod as a mirror pod too, which must not be counted twice.
            if why_here != WhyHere::Static || !mirrors.contains(&(node, addon.manifest.object.id.name())) {
                requests_on[node].push(pod_requests.len());
            }
        }
        pod_requests.push(PodRequest::new(addon, why_here));
    }

    let mut allocations: Vec<Allocation> = Vec::new();
    let mut allocation_of_kind = BTreeMap::new();
    for (node, request_indices) in requests_on.iter().enumerate() {
        let allocatable = RESOURCES.map(|resource| cluster.nodes[node].allocatable.get(resource).copied());
        let index = *allocation_of_kind.entry((request_indices, allocatable)).or_insert(allocations.len());
        if index == allocations.len() {
            let pod_requests = request_indices.iter().map(|request| pod_requests[*request].clone()).collect();
            allocations.push(Allocation { nodes: Vec::new(), pod_requests, allocatable });
        }
        allocations[index].nodes.push(node);
    }
    allocations
}

/// `None` if the scheduler has a choice of nodes, or the addon has no pods.
fn why_here(addon: PlacedAddon<'_>, cluster: &Simulation) -> Option<WhyHere> {
    let PlacedAddon { manifest, placement, .. } = addon;
    if manifest.object.is_static_pod() {
        return Some(WhyHere::Static);
    }
    let Some(replicas) = placement.replicas else { return Some(WhyHere::PerNode) };
    let mut eligible_nodes = placement.verdicts.possible();
    match (eligible_nodes.next(), eligible_nodes.next()) {
        _ if replicas == 0 => None,
        (Some(_), None) if placement.pod.node_name.is_some() => Some(WhyHere::Bound),
        (Some(only), None) if cluster.nodes[only].most() == Some(1) && cluster.further_nodes.is_none() => {
            Some(WhyHere::Pinned)
        }
        _ => None,
    }
}

/// The nodes that surely get one of the addon's pods.
fn certain_nodes(addon: PlacedAddon<'_>, why_here: WhyHere, cluster: &Simulation) -> Vec<usize> {
    let verdicts = &addon.placement.verdicts;
    let mut nodes: Vec<usize> = verdicts.possible().filter(|node| verdicts[*node] == Verdict::Runs).collect();
    // The DaemonSet controller makes a pod even for a node that is too small for it alone. For a
    // service that each node needs, that is a matter of `uncovered-nodes`.
    let is_service = addon.manifest.object.addon.as_ref().is_some_and(|addon| addon.per_node.is_some());
    if why_here == WhyHere::PerNode && !is_service && addon.manifest.unknown_fields().next().is_none() {
        let is_too_small = |node: &usize| matches!(&verdicts[*node], Verdict::Excluded(Reason::Insufficient(what)) if position(what).is_some());
        let is_chosen = |node: &NodeGroup| {
            let candidate = Candidate::of(addon);
            candidate.selectors(node) == Verdict::Runs && candidate.taints(node) == Verdict::Runs
        };
        nodes.extend((0..cluster.nodes.len()).filter(is_too_small).filter(|node| is_chosen(&cluster.nodes[*node])));
    }
    nodes.retain(|node| cluster.nodes[*node].most() != Some(0));
    nodes
}

/// The node index of each mirror pod, with the name of the static pod that it mirrors.
fn mirror_pods(cluster: &Simulation) -> BTreeSet<(usize, &str)> {
    let bound = cluster.placed().filter(|addon| addon.placement.pod.node_name.is_some());
    bound.filter_map(|addon| Some((addon.placement.verdicts.possible().next()?, addon.short_name()))).collect()
}
