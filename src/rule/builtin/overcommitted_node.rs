use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::shared::exclusion::largest_request;
use super::{Builtin, Check};
use crate::base::words::list;
use crate::finding::{Level, Related, RelatedSetting, rule_id};
use crate::kube::Quantity;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::simulate::{Allocation, PlacedAddon, PodRequest, RESOURCES, Simulation, WhyHere};

const DOCS: &str = "\
A node is too small for the addons that must run on it

Each addon may fit alone. The rule adds up the static pods, the DaemonSets and the replicas that no other node can run, and compares the sum with what the node can allocate: cpu, memory, ephemeral storage and pod slots. Equality fits. It also reports an addon for which those pods leave no room on any of its nodes.

A higher priority only changes which pod stays Pending. One finding covers all the nodes of a kind, and `addonlint capacity` draws the sum.

A node's size comes from its Node object or its machine type. An inventory has none, so add `--nodes`.

## Example

```yaml
kubeAPIServer:
  cpuRequest: 1500m # with etcd and the rest, more than a t3.medium has
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: rule_id::OVERCOMMITTED_NODE, level: Level::Error, tier: Tier::Placement, docs: DOCS },
    check: Check::Cluster(check),
};

/// Machines of one type report slightly different memory, so it is compared in steps of this size.
const MEMORY_STEP: i128 = 128 << 20;

/// What overfull nodes must share to be one finding. Addons are compared by name, because each
/// node's mirror pods are separate objects.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FindingKey<'a> {
    addons: BTreeSet<&'a str>,
    overdrawn: Vec<&'static str>,
    cpu: Option<Quantity>,
    memory: Option<i128>,
}

/// Addons with replicas, and the only nodes that can run them.
struct Pool<'a> {
    nodes: Vec<usize>,
    addons: Vec<PlacedAddon<'a>>,
}

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let mut overfull: BTreeMap<FindingKey<'_>, Vec<&Allocation>> = BTreeMap::new();
    for allocation in cluster.allocations.iter().filter(|allocation| allocation.is_overfull()) {
        let key = FindingKey {
            addons: allocation.pod_requests.iter().map(|request| name_of(cluster, request)).collect(),
            overdrawn: allocation.overdrawn().collect(),
            cpu: allocation.allocatable("cpu"),
            memory: allocation.allocatable("memory").map(|memory| memory.units() / MEMORY_STEP),
        };
        overfull.entry(key).or_default().push(allocation);
    }
    found.extend(overfull.values().filter_map(|allocations| report_overfull(cluster, allocations)));

    let mut is_reported: Vec<bool> = cluster.allocations.iter().map(Allocation::is_overfull).collect();
    let pools = pools(cluster);
    for pool in &pools {
        if pool.nodes.iter().any(|node| is_reported[cluster.allocation_of[*node]]) {
            continue;
        }
        let unschedulable = pool.addons.iter().find_map(|addon| report_unschedulable(cluster, *addon, &pool.nodes));
        if let Some(finding) = unschedulable.or_else(|| report_pool(cluster, pool, &pools)) {
            found.push(finding);
            for node in &pool.nodes {
                is_reported[cluster.allocation_of[*node]] = true;
            }
        }
    }
}

fn name_of<'a>(cluster: &'a Simulation, request: &PodRequest) -> &'a str {
    cluster.addon(request.manifest).map_or("", PlacedAddon::short_name)
}

/// Groups the addons with replicas by their eligible nodes. The pool with the fewest nodes is
/// first.
fn pools(cluster: &Simulation) -> Vec<Pool<'_>> {
    let mut by_nodes: BTreeMap<Vec<usize>, Vec<PlacedAddon<'_>>> = BTreeMap::new();
    let is_placed_by_scheduler =
        |addon: &PlacedAddon<'_>| addon.placement.replicas > Some(0) && addon.placement.pod.node_name.is_none();
    for addon in cluster.running_addons().filter(is_placed_by_scheduler) {
        let nodes = addon.placement.verdicts.possible().filter(|node| cluster.nodes[*node].most() != Some(0));
        by_nodes.entry(nodes.collect()).or_default().push(addon);
    }
    by_nodes.remove(&Vec::new());
    let mut pools: Vec<Pool<'_>> = by_nodes.into_iter().map(|(nodes, addons)| Pool { nodes, addons }).collect();
    pools.sort_by_key(|pool| pool.nodes.len());
    pools
}

fn report_overfull(cluster: &Simulation, allocations: &[&Allocation]) -> Option<Found> {
    let allocation = allocations[0];
    let resource = allocation.overdrawn().next()?;
    let nodes: Vec<usize> = allocations.iter().flat_map(|allocation| allocation.nodes.iter().copied()).collect();
    let excess = |resource: &str| {
        let (requested, all) = (allocation.requested(resource), allocation.allocatable(resource).unwrap_or_default());
        format!("{} {resource} of {}", show(requested, resource, all), show(all, resource, requested))
    };
    let problem = format!(
        "on {}, the addons need {}: {}",
        names(cluster, &nodes),
        list(allocation.overdrawn().map(excess), "and"),
        sum(cluster, &allocation.pod_requests, resource)
    );
    let pinned = list(
        allocation
            .pod_requests
            .iter()
            .filter(|request| request.why_here == WhyHere::Pinned)
            .map(|request| name_of(cluster, request)),
        "and",
    );
    let nowhere_else = if pinned.is_empty() { String::new() } else { format!(", and {pinned} can run nowhere else") };
    let effect = format!("some of their pods stay Pending there{nowhere_else}");
    let (index, mut violation) = blame(cluster, &allocation.pod_requests, resource, &nodes, problem, &effect)?;
    violation.parts.extend(allocation.overdrawn().skip(1).map(str::to_owned));
    Some(Found::In(index, violation))
}

/// An addon that fits on none of its nodes, beside what must run there.
fn report_unschedulable(cluster: &Simulation, addon: PlacedAddon<'_>, nodes: &[usize]) -> Option<Found> {
    if addon.placement.scheduled != Some(0) {
        return None;
    }
    let eligible: Vec<&Allocation> =
        cluster.eligible_allocations(addon).into_iter().map(|allocation| &cluster.allocations[allocation]).collect();
    // Where a port is in the way on every node, `port-conflict` says so.
    let allocation = eligible.iter().find(|allocation| allocation.port_holder(addon).is_none())?;
    let (resource, _) =
        allocation.scarcest(addon).filter(|_| eligible.iter().all(|allocation| allocation.room_for(addon) == 0))?;
    let addon_request = PodRequest::new(addon, WhyHere::Pinned);
    let (wanted, left) = (addon_request.amount(resource), allocation.left(resource)?);
    let problem = format!(
        "{} needs {} {resource} and can run only on {}, where the other addons leave {}: {}",
        addon.short_name(),
        show(wanted, resource, left),
        names(cluster, nodes),
        show(left, resource, wanted),
        sum(cluster, &allocation.pod_requests, resource)
    );
    let pod_requests: Vec<PodRequest> = allocation.pod_requests.iter().cloned().chain([addon_request]).collect();
    let (index, violation) = blame(cluster, &pod_requests, resource, nodes, problem, "its pods stay Pending")?;
    Some(Found::In(index, unless_nodes_are_added(cluster, violation)))
}

/// Addons that each fit on their nodes, and cannot all have even one pod there.
fn report_pool(cluster: &Simulation, pool: &Pool<'_>, all: &[Pool<'_>]) -> Option<Found> {
    let is_within = |other: &&Pool<'_>| other.nodes.iter().all(|node| pool.nodes.binary_search(node).is_ok());
    let is_already_allocated = |addon: &PlacedAddon<'_>| {
        let first_allocation =
            addon.placement.verdicts.possible().next().map(|node| &cluster.allocations[cluster.allocation_of[node]]);
        first_allocation
            .is_some_and(|allocation| allocation.pod_requests.iter().any(|request| request.manifest == addon.index))
    };
    let addons =
        all.iter().filter(is_within).flat_map(|other| &other.addons).filter(|addon| !is_already_allocated(addon));
    let pod_requests: Vec<PodRequest> = addons.map(|addon| PodRequest::new(*addon, WhyHere::Pinned)).collect();
    RESOURCES.into_iter().find_map(|resource| {
        let wanted: Quantity = pod_requests.iter().map(|request| request.amount(resource)).sum();
        let mut left = Quantity::ZERO;
        for node in &pool.nodes {
            let on_each = cluster.allocations[cluster.allocation_of[*node]].left(resource)?;
            left = left + on_each.times(cluster.nodes[*node].most()?.into());
            if left >= wanted {
                return None;
            }
        }
        let problem = format!(
            "addons that can run only on {} need {} {resource} for one pod each, and {} is left there: {}",
            names(cluster, &pool.nodes),
            show(wanted, resource, left),
            show(left, resource, wanted),
            sum(cluster, &pod_requests, resource)
        );
        let (index, violation) =
            blame(cluster, &pod_requests, resource, &pool.nodes, problem, "some pods stay Pending")?;
        Some(Found::In(index, unless_nodes_are_added(cluster, violation)))
    })
}

fn unless_nodes_are_added(cluster: &Simulation, violation: Violation) -> Violation {
    match cluster.further_nodes {
        Some(way_out) => violation.effect(format!("pods stay Pending unless {way_out}")).at_most(Level::Warning),
        None => violation,
    }
}

/// Points at what is likeliest to be changed: a request that the source sets and that is more than
/// the excess, or else the size of the nodes.
fn blame(
    cluster: &Simulation,
    pod_requests: &[PodRequest],
    resource: &str,
    nodes: &[usize],
    problem: String,
    effect: &str,
) -> Option<(usize, Violation)> {
    let setting_of = |request: &PodRequest| {
        let manifest = &cluster.manifests[request.manifest];
        let field = largest_request(manifest.object.pod()?, resource);
        manifest.settings.iter().find(|bound| bound.field == field && bound.ineffective.is_none())
    };
    let node = &cluster.nodes[nodes[0]];
    let excess =
        Quantity::ZERO - cluster.allocations[cluster.allocation_of[nodes[0]]].left(resource).unwrap_or_default();
    let can_remove_excess = |request: &PodRequest| {
        request.amount(resource) > excess && setting_of(request).is_some_and(|bound| bound.lookup.defined().is_some())
    };
    let likelihood = |request: &&PodRequest| {
        let is_judged = cluster.manifests[request.manifest].is_judged();
        (
            is_judged,
            can_remove_excess(request),
            request.why_here != WhyHere::Bound,
            setting_of(request).is_some(),
            request.amount(resource),
        )
    };
    let blamed = pod_requests.iter().max_by_key(likelihood)?;
    let index = blamed.manifest;
    let pod = cluster.manifests[index].object.pod()?;
    let field = largest_request(pod, resource);
    let help = match resource {
        "pods" => "raise the kubelet's maxPods, or keep some DaemonSets off these nodes".to_owned(),
        _ => format!("use larger nodes, lower a {resource} request, or let an addon run elsewhere"),
    };
    let mut violation = Violation::silent(pod.spec.follow(&field.0).0, problem, effect).field(field).help(help);
    let declared = node
        .origin
        .place()
        .map(|place| Related { place: place.clone(), label: format!("{} is declared here", node.name) });
    match node.sized_by.get(resource) {
        Some(size) if !can_remove_excess(blamed) => {
            violation.node_cause = Some(size.line.clone());
            violation.related_settings.push(RelatedSetting::Setting(size.name.to_owned()));
        }
        _ => violation.related.extend(declared),
    }
    violation.parts = nodes.iter().map(|node| cluster.nodes[*node].name.clone()).chain([resource.to_owned()]).collect();
    Some((index, violation))
}

fn names(cluster: &Simulation, nodes: &[usize]) -> String {
    list(nodes.iter().map(|node| &cluster.nodes[*node].name), "and")
}

/// Rounds the amount, unless it would then look equal to `other`, with which it is compared.
fn show(amount: Quantity, resource: &str, other: Quantity) -> String {
    if amount.rounded(resource) == other.rounded(resource) { amount.exact() } else { amount.rounded(resource) }
}

/// Each addon's part, the largest first.
fn sum(cluster: &Simulation, pod_requests: &[PodRequest], resource: &str) -> String {
    let mut by_name: BTreeMap<&str, Quantity> = BTreeMap::new();
    for request in pod_requests.iter().filter(|request| request.amount(resource) > Quantity::ZERO) {
        let total = by_name.entry(name_of(cluster, request)).or_default();
        *total = *total + request.amount(resource);
    }
    let mut parts: Vec<(&str, Quantity)> = by_name.into_iter().collect();
    parts.sort_by_key(|(_, amount)| Reverse(*amount));
    let part = |(name, amount): (&str, Quantity)| match resource {
        "pods" => name.to_owned(),
        _ => format!("{name} {}", amount.rounded(resource)),
    };
    list(parts.into_iter().map(part), "and")
}
