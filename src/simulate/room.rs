//! How much more an addon's pods may request before their nodes are overcommitted.

use std::collections::BTreeMap;

use super::{Allocation, PlacedAddon, Simulation};
use crate::kube::Quantity;

/// The room of one cluster, less what earlier requests have taken.
pub struct Room<'a> {
    simulation: &'a Simulation,
    /// By the index of an allocation and the resource, for one node.
    taken: BTreeMap<(usize, String), Quantity>,
}

pub struct Space {
    /// For one pod. Never negative.
    pub amount: Quantity,
    /// The index of a node that limits it to this amount.
    pub node: usize,
}

impl<'a> Room<'a> {
    pub fn new(simulation: &'a Simulation) -> Self {
        Self { simulation, taken: BTreeMap::new() }
    }

    /// How much more of the resource each of the addon's pods could request. `None` if unknown node
    /// sizes leave that open.
    pub fn for_addon(&self, addon: PlacedAddon<'_>, resource: &str) -> Option<Space> {
        let space = |allocation: usize, pods: u32| {
            let left = self.left(allocation, addon, resource)?.max(Quantity::ZERO);
            let amount = Quantity::from_millis(left.millis() / i128::from(pods.max(1)));
            Some(Space { amount, node: self.simulation.allocations[allocation].nodes[0] })
        };
        let required = self.required_on(addon);
        if !required.is_empty() {
            return required
                .into_iter()
                .filter_map(|(allocation, pods)| space(allocation, pods))
                .min_by_key(|space| space.amount);
        }
        // The scheduler puts a replica wherever it fits, so the roomiest node decides.
        let eligible = self.simulation.eligible_allocations(addon).into_iter().map(|allocation| space(allocation, 1));
        let roomiest = eligible.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(|space| space.amount)?;
        // The allocation does not include this pod, so its present request has to fit too.
        Some(Space {
            amount: (roomiest.amount - addon.placement.pod.request(resource)).max(Quantity::ZERO),
            ..roomiest
        })
    }

    /// Reserves `amount` more for each of the addon's pods, on the nodes where they must run.
    pub fn take(&mut self, addon: PlacedAddon<'_>, resource: &str, amount: Quantity) {
        for (allocation, pods) in self.required_on(addon) {
            let taken = self.taken.entry((allocation, resource.to_owned())).or_default();
            *taken = *taken + amount.times(pods.into());
        }
    }

    /// The allocations on whose nodes the addon must run, each with its pods on one node.
    fn required_on(&self, addon: PlacedAddon<'_>) -> Vec<(usize, u32)> {
        let pods_on = |allocation: &Allocation| {
            allocation.pod_requests.iter().find(|request| request.manifest == addon.index).map(|request| request.pods)
        };
        self.simulation
            .allocations
            .iter()
            .enumerate()
            .filter_map(|(index, allocation)| Some((index, pods_on(allocation)?)))
            .collect()
    }

    /// What is left of the resource on one node of this allocation.
    ///
    /// Other addons may be able to run only on these nodes, without being pinned to one of them.
    /// Room is kept for those: an even share of their requests, or the largest one if that is more.
    fn left(&self, index: usize, addon: PlacedAddon<'_>, resource: &str) -> Option<Quantity> {
        let simulation = self.simulation;
        let allocation = &simulation.allocations[index];
        let left =
            allocation.left(resource)? - self.taken.get(&(index, resource.to_owned())).copied().unwrap_or_default();
        let is_confined = |other: &PlacedAddon<'_>| {
            other.index != addon.index
                && other.placement.replicas > Some(0)
                && allocation.pod_requests.iter().all(|request| request.manifest != other.index)
                && simulation.eligible_allocations(*other) == [index]
        };
        let requests: Vec<Quantity> = simulation
            .running_addons()
            .filter(is_confined)
            .map(|other| other.placement.pod.request(resource))
            .collect();
        let nodes: Option<i128> =
            allocation.nodes.iter().map(|node| simulation.nodes[*node].most().map(i128::from)).sum();
        let share =
            nodes.and_then(|nodes| requests.iter().copied().sum::<Quantity>().millis().checked_div(nodes)).unwrap_or(0);
        Some(left - requests.into_iter().fold(Quantity::from_millis(share), Quantity::max))
    }
}
