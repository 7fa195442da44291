//! For each kind of node, the pods that must run there, and what they leave.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::placement::Candidate;
use super::{PlacedAddon, Reason, Simulation, Verdict};
use crate::kube::{HostPort, Quantity, Scheduling};
use crate::model::NodeGroup;

pub const RESOURCES: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pods"];

/// It stands for one node. All of its `nodes` have the same pods and the same size.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub nodes: Vec<usize>,
    pub claims: Vec<Claim>,
    /// In step with [`RESOURCES`].
    allocatable: [Option<Quantity>; 4],
}

#[derive(Clone, Debug)]
pub struct Claim {
    /// Among the cluster's manifests.
    pub manifest: usize,
    pub tie: Tie,
    pub pod: Arc<Scheduling>,
    pub pods: u32,
    /// For one pod, in step with [`RESOURCES`].
    requests: [Quantity; 4],
}

/// Why a pod must run on the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// It has a `nodeName`, as a mirror pod does.
    Bound,
    Static,
    PerNode,
    /// It is a replica, and no other node can run it.
    Pinned,
}

fn position(resource: &str) -> Option<usize> {
    RESOURCES.iter().position(|own| *own == resource)
}

impl Claim {
    /// For one pod.
    pub fn new(addon: PlacedAddon<'_>, tie: Tie) -> Self {
        let pod = Arc::clone(&addon.placement.pod);
        let slots = Quantity::from_units(if addon.manifest.object.is_fragment() { 0 } else { 1 });
        let requests = RESOURCES.map(|resource| if resource == "pods" { slots } else { pod.request(resource) });
        Self { manifest: addon.index, tie, pod, pods: 1, requests }
    }

    pub fn amount(&self, resource: &str) -> Quantity {
        position(resource).map_or(Quantity::ZERO, |at| self.requests[at].times(self.pods.into()))
    }
}

impl Ledger {
    pub fn allocatable(&self, resource: &str) -> Option<Quantity> {
        self.allocatable[position(resource)?]
    }

    pub fn requested(&self, resource: &str) -> Quantity {
        self.claims.iter().map(|claim| claim.amount(resource)).sum()
    }

    /// Negative where the node is overfull. `None` where its size is unknown.
    pub fn left(&self, resource: &str) -> Option<Quantity> {
        Some(self.allocatable(resource)? - self.requested(resource))
    }

    pub fn overdrawn(&self) -> impl Iterator<Item = &'static str> {
        RESOURCES.into_iter().filter(|resource| self.left(resource).is_some_and(|left| left < Quantity::ZERO))
    }

    pub fn is_overfull(&self) -> bool {
        self.overdrawn().next().is_some()
    }

    fn others(&self, addon: PlacedAddon<'_>) -> impl Iterator<Item = &Claim> {
        let own = addon.index;
        self.claims.iter().filter(move |claim| claim.manifest != own)
    }

    /// The pod that holds one of the addon's host ports.
    pub fn port_holder(&self, addon: PlacedAddon<'_>) -> Option<&Claim> {
        let wanted = &addon.placement.pod.host_ports;
        let is_wanted = |port: &HostPort| wanted.iter().any(|own| own.collides_with(port));
        self.others(addon).find(|claim| claim.pod.host_ports.iter().any(is_wanted))
    }

    /// The resource that allows the fewest of the addon's pods beside the others, and how many.
    pub fn scarcest(&self, addon: PlacedAddon<'_>) -> Option<(&'static str, u32)> {
        let wanted = Claim::new(addon, Tie::Pinned).requests;
        let room = |at: usize| {
            let taken: Quantity = self.others(addon).map(|claim| claim.requests[at].times(claim.pods.into())).sum();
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

/// Each pinned addon has one pod in these.
pub(super) fn open(cluster: &Simulation) -> Vec<Ledger> {
    let mut claims = Vec::new();
    let mut claims_on: Vec<Vec<usize>> = vec![Vec::new(); cluster.nodes.len()];
    let mirrors = mirror_pods(cluster);
    for addon in cluster.rehearsed() {
        let Some(tie) = tie(addon, cluster) else { continue };
        for node in certain_nodes(addon, tie, cluster) {
            if tie != Tie::Static || !mirrors.contains(&(node, addon.manifest.object.id.name())) {
                claims_on[node].push(claims.len());
            }
        }
        claims.push(Claim::new(addon, tie));
    }

    let mut ledgers: Vec<Ledger> = Vec::new();
    let mut ledger_of_kind = BTreeMap::new();
    for (node, own) in claims_on.iter().enumerate() {
        let allocatable = RESOURCES.map(|resource| cluster.nodes[node].allocatable.get(resource).copied());
        let index = *ledger_of_kind.entry((own, allocatable)).or_insert(ledgers.len());
        if index == ledgers.len() {
            let claims = own.iter().map(|claim| claims[*claim].clone()).collect();
            ledgers.push(Ledger { nodes: Vec::new(), claims, allocatable });
        }
        ledgers[index].nodes.push(node);
    }
    ledgers
}

fn tie(addon: PlacedAddon<'_>, cluster: &Simulation) -> Option<Tie> {
    let PlacedAddon { manifest, placement, .. } = addon;
    if manifest.object.is_static_pod() {
        return Some(Tie::Static);
    }
    let Some(replicas) = placement.replicas else { return Some(Tie::PerNode) };
    let mut homes = placement.verdicts.possible();
    match (homes.next(), homes.next()) {
        _ if replicas == 0 => None,
        (Some(_), None) if placement.pod.node_name.is_some() => Some(Tie::Bound),
        (Some(only), None) if cluster.nodes[only].most() == Some(1) && cluster.further_nodes.is_none() => {
            Some(Tie::Pinned)
        }
        _ => None,
    }
}

fn certain_nodes(addon: PlacedAddon<'_>, tie: Tie, cluster: &Simulation) -> Vec<usize> {
    let verdicts = &addon.placement.verdicts;
    let mut nodes: Vec<usize> = verdicts.possible().filter(|node| verdicts[*node] == Verdict::Runs).collect();
    // The DaemonSet controller makes a pod even for a node that is too small for it alone. For a
    // service that each node needs, that is a matter of `uncovered-nodes`.
    let is_service = addon.manifest.object.addon.as_ref().is_some_and(|own| own.per_node.is_some());
    if tie == Tie::PerNode && !is_service && addon.manifest.unknown_fields().next().is_none() {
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

/// The node of each, and the name of the static pod that it shows.
fn mirror_pods(cluster: &Simulation) -> BTreeSet<(usize, &str)> {
    let bound = cluster.placed().filter(|addon| addon.placement.pod.node_name.is_some());
    bound.filter_map(|addon| Some((addon.placement.verdicts.possible().next()?, addon.short_name()))).collect()
}
