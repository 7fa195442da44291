use std::collections::{BTreeMap, BTreeSet};

use super::{Builtin, Check};
use crate::base::words::list;
use crate::finding::{Level, Related, RelatedSetting, rule_id};
use crate::kube::{HostPort, WrittenPort};
use crate::rule::{Found, Meta, Tier, Violation};
use crate::simulate::{Allocation, PlacedAddon, Simulation};
use crate::yaml::FieldPath;

const DOCS: &str = "\
Two addons claim one host port on a node that both must run on

The scheduler gives a host port to one pod on each node, whatever their namespaces, so the other stays Pending. With `hostNetwork`, every `containerPort` is a host port. Another protocol or another `hostIP` is another port. An addon with replicas is reported only if the port is taken on every node that it can use.

The kubelet holds port 10250 on every node, so no addon can have that either.

Where a pod on the host's network shows a port only in a probe, the scheduler places both, and one cannot bind. That is a warning, as a probe may ask another pod's port on purpose.

## Example

```yaml
enable_nodelocaldns_secondary: true
nodelocaldns_secondary_prometheus_port: 9253 # the first cache has it
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: rule_id::PORT_CONFLICT, level: Level::Error, tier: Tier::Placement, docs: DOCS },
    check: Check::Cluster(check),
};

const KUBELET_PORT: i64 = 10250;

/// An addon, and the host ports that it declares or that its probes show.
struct Listener<'a> {
    addon: PlacedAddon<'a>,
    /// The declared ports come first, then the probed ones.
    ports: Vec<WrittenPort<'a>>,
    /// How many of `ports` are declared.
    declared: usize,
}

/// One addon's side of a conflict.
#[derive(Clone, Copy)]
struct Party<'a> {
    addon: PlacedAddon<'a>,
    port: &'a WrittenPort<'a>,
    is_declared: bool,
}

struct Conflict<'a> {
    parties: [Party<'a>; 2],
    nodes: BTreeSet<usize>,
}

impl<'a> Listener<'a> {
    fn of(addon: PlacedAddon<'a>) -> Option<Self> {
        let pod = addon.manifest.object.pod()?;
        let mut ports = pod.host_ports();
        let declared = ports.len();
        ports.extend(pod.probed_host_ports());
        // An unknown address or protocol may be another one.
        let is_known =
            ports.iter().all(|written| written.node.parent().and_then(|entry| entry.uncertain_part()).is_none());
        if ports.is_empty() || !is_known { None } else { Some(Self { addon, ports, declared }) }
    }

    fn parties(&'a self) -> impl Iterator<Item = Party<'a>> {
        self.ports.iter().enumerate().map(|(at, port)| Party {
            addon: self.addon,
            port,
            is_declared: at < self.declared,
        })
    }

    /// A port that both use, preferring one that both declare over one that only a probe shows.
    fn collision(&'a self, other: &'a Self) -> Option<[Party<'a>; 2]> {
        // A static pod and its fragment are one pod.
        if self.addon.manifest.object.id == other.addon.manifest.object.id {
            return None;
        }
        let pairs = self.parties().flat_map(|left| other.parties().map(move |right| [left, right]));
        pairs
            .filter(|[left, right]| left.port.port.collides_with(&right.port.port))
            .min_by_key(|pair| !is_certain(pair))
    }
}

fn is_certain(parties: &[Party<'_>; 2]) -> bool {
    parties.iter().all(|party| party.is_declared)
}

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let listeners: BTreeMap<usize, Listener<'_>> =
        cluster.running_addons().filter_map(|addon| Some((addon.index, Listener::of(addon)?))).collect();
    let listeners_in = |allocation: &Allocation| -> Vec<&Listener<'_>> {
        allocation.pod_requests.iter().filter_map(|request| listeners.get(&request.manifest)).collect()
    };
    let mut conflicts = BTreeMap::new();
    let mut add = |parties, nodes: &[usize]| {
        let [a, b]: [Party<'_>; 2] = parties;
        let key =
            BTreeSet::from([a, b].map(|party| (party.addon.manifest.object.id.namespace(), party.addon.short_name())));
        conflicts.entry(key).or_insert(Conflict { parties, nodes: BTreeSet::new() }).nodes.extend(nodes);
    };
    let mut allocated = BTreeSet::new();
    for allocation in &cluster.allocations {
        let present = listeners_in(allocation);
        for (at, listener) in present.iter().enumerate() {
            allocated.insert(listener.addon.index);
            // Against the first that has the port, so that three on one port are two findings.
            let collisions = present[..at].iter().filter_map(|earlier| listener.collision(earlier));
            if let Some(parties) = collisions.min_by_key(|parties| !is_certain(parties)) {
                add(parties, &allocation.nodes);
            }
        }
    }
    // An addon that the scheduler may place is blocked only if the port is taken on all its nodes.
    for listener in listeners
        .values()
        .filter(|listener| listener.addon.placement.replicas > Some(0) && !allocated.contains(&listener.addon.index))
    {
        let collision_on = |allocation: usize| {
            let collisions = listeners_in(&cluster.allocations[allocation])
                .into_iter()
                .filter_map(|present| listener.collision(present));
            collisions.min_by_key(|parties| !is_certain(parties))
        };
        let on_every_eligible_node: Option<Vec<_>> =
            cluster.eligible_allocations(listener.addon).into_iter().map(collision_on).collect();
        if let Some(parties) = on_every_eligible_node.into_iter().flatten().min_by_key(is_certain) {
            add(parties, &listener.addon.placement.verdicts.possible().collect::<Vec<_>>());
        }
    }
    found.extend(conflicts.into_values().filter_map(|conflict| report(cluster, conflict)));
    found.extend(listeners.values().filter_map(on_kubelet_port));
}

fn on_kubelet_port(listener: &Listener<'_>) -> Option<Found> {
    let kubelet = HostPort::new(KUBELET_PORT, None, None);
    let party = listener.parties().find(|party| party.is_declared && party.port.port.collides_with(&kubelet))?;
    let problem = format!("it claims the host port {KUBELET_PORT}, which the kubelet holds on every node");
    let violation =
        Violation::silent(party.port.node, problem, "its pods cannot listen there").help("give it another port");
    Some(Found::In(listener.addon.index, Violation { related_settings: related_settings(&party), ..violation }))
}

fn report(cluster: &Simulation, Conflict { mut parties, nodes }: Conflict<'_>) -> Option<Found> {
    let is_changeable =
        |party: &Party<'_>| party.addon.manifest.is_judged() && party.addon.placement.pod.node_name.is_none();
    if !is_changeable(&parties[0]) {
        parties.reverse();
    }
    let [blamed, other] = parties;
    let nodes: Vec<String> = nodes.into_iter().map(|node| cluster.nodes[node].name.clone()).collect();
    let (names, port, on) = (
        format!("{} and {}", blamed.addon.short_name(), other.addon.short_name()),
        &blamed.port.port,
        list(&nodes, "and"),
    );
    let mut violation = if is_certain(&parties) {
        let problem = format!("{names} both claim the host port {port} on {on}");
        Violation::silent(blamed.port.node, problem, "one of them cannot run there")
    } else {
        let problem = format!("a probe shows that {names} both use the host's port {port} on {on}");
        let effect = "one of them cannot listen there, or its probe is answered by the other";
        Violation::silent(blamed.port.node, problem, effect).at_most(Level::Warning)
    };
    let other_manifest = other.addon.manifest;
    if !other_manifest.is_predicted() {
        let place = other_manifest.place_of(other.port.node.id(), None);
        violation.related.push(Related { place, label: format!("{} has the port too", other.addon.short_name()) });
    }
    violation.related_settings = parties.iter().flat_map(related_settings).collect();
    violation.parts = nodes;
    Some(Found::In(
        blamed.addon.index,
        violation.help("give one of them another port, or keep them to different nodes"),
    ))
}

fn related_settings(party: &Party<'_>) -> Vec<RelatedSetting> {
    let PlacedAddon { index, manifest, .. } = party.addon;
    let below_pod = manifest.object.pod_path(party.port.node).unwrap_or_default();
    // Keep the path as far as `containers[name=a].ports`, or as far as the probe.
    const STEPS_KEPT: usize = 3;
    let field = FieldPath::parse("pod").join(&below_pod.0[..below_pod.0.len().min(STEPS_KEPT)]);
    vec![
        RelatedSetting::Fact { manifest: index, field, value: Some(party.port.port.number.to_string()) },
        RelatedSetting::Fact { manifest: index, field: FieldPath::parse("pod.hostNetwork"), value: None },
    ]
}
