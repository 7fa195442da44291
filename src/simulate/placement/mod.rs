//! The scheduler's hard filters, one function each. There is no scoring and no preemption.

mod verdict;

use std::sync::Arc;

use foldhash::HashMap;
use k8s_openapi::api::core::v1::{
    NodeSelectorRequirement, NodeSelectorTerm, PodAffinityTerm, Taint, Toleration, TopologySpreadConstraint,
};

use super::PlacedAddon;
use super::autoscaler::{self, Scaled};
use super::matching::{self, Answer, term_selects, tolerates};
use crate::kube::{Object, Quantity, SCHEDULING_FIELDS, Scheduling, StaticPod};
use crate::model::{Cluster, Label, Manifest, NodeGroup};
use crate::yaml::FieldPath;

pub use self::verdict::{Reason, Verdict, Verdicts};

const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
/// The taints of a lost node. By default every pod tolerates them for five minutes.
const NODE_LOST: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
const DAEMON_SETS_TOLERATE: [&str; 4] = [
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/pid-pressure",
    UNSCHEDULABLE,
];
const NO_NETWORK: &str = "node.kubernetes.io/network-unavailable";

#[derive(Clone, Debug)]
pub struct Placement {
    /// As admission leaves it.
    pub pod: Arc<Scheduling>,
    /// For each node, whether one pod could run there if the node were empty.
    pub verdicts: Verdicts,
    /// How many it asks for. `None` for one per node.
    pub replicas: Option<u32>,
    /// How many of those find room beside the other addons, with "unknown" taken as "runs".
    pub scheduled: Option<u32>,
    /// The manifest of the autoscaler that sets the replicas, if one does.
    pub autoscaler: Option<usize>,
}

/// A pod as it reaches the scheduler.
pub(super) struct Candidate<'a> {
    pub pod: &'a Scheduling,
    pub namespace: &'a str,
    tolerations: Vec<Toleration>,
    is_daemon: bool,
}

/// What the placements of one cluster share.
pub(super) struct Placer<'a> {
    cluster: &'a Cluster,
    scaled: Vec<Scaled>,
    /// The index of each node by its name. Empty if some nodes are known only as a group.
    hosts: HashMap<&'a str, usize>,
}

impl<'a> Placer<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let mut hosts = HashMap::default();
        if cluster.nodes.iter().all(|node| node.size.is_none()) {
            hosts.extend(cluster.nodes.iter().enumerate().map(|(index, node)| (node.name.as_str(), index)));
        }
        Self { cluster, scaled: autoscaler::targets(cluster), hosts }
    }

    /// Leaves `scheduled` unset, since it depends on the room that the other addons take.
    pub fn place(&self, manifest: &Manifest, pod: Arc<Scheduling>) -> Placement {
        let object = &manifest.object;
        if let Some(static_pod) = object.addon.as_ref().and_then(|addon| addon.static_pod) {
            let verdicts =
                self.cluster.nodes.iter().map(|node| static_pod_verdict(object.id.name(), static_pod, node)).collect();
            let verdicts = Verdicts::Each(verdicts);
            return Placement { pod, verdicts, replicas: None, scheduled: None, autoscaler: None };
        }
        let written = object.workload.as_ref().and_then(|workload| workload.replicas);
        let verdicts = self.verdicts(manifest, &Candidate::new(&pod, object.id.namespace(), written.is_none()));
        let scaled = self.scaled.iter().find(|scaled| scaled.target == object.id && written.is_some());
        let replicas = scaled.map(|scaled| scaled.replicas).or(written);
        Placement { pod, verdicts, replicas, scheduled: None, autoscaler: scaled.map(|scaled| scaled.autoscaler) }
    }

    fn verdicts(&self, manifest: &Manifest, candidate: &Candidate<'_>) -> Verdicts {
        let nodes = &self.cluster.nodes;
        if let Some(field) = unreadable_field(manifest) {
            return Verdicts::Each(vec![Verdict::Unknown(format!("its {field}, which cannot be read")); nodes.len()]);
        }
        if let Some(&node) = candidate.pod.node_name.as_deref().and_then(|name| self.hosts.get(name))
            && manifest.unknown_fields().next().is_none()
        {
            let verdict = candidate.verdict(&nodes[node], &Verdict::Runs);
            return Verdicts::Bound { node, verdict, nodes: nodes.len() };
        }
        let mut verdicts = verdicts_despite_unknowns(manifest, candidate, self.cluster);
        if candidate.fails_scoring() && verdicts.iter().filter(|verdict| **verdict == Verdict::Runs).count() > 1 {
            for verdict in verdicts.iter_mut().filter(|verdict| !verdict.is_excluded()) {
                *verdict = Verdict::Excluded(Reason::UnparsablePreference);
            }
        }
        Verdicts::Each(verdicts)
    }
}

/// Runs the filters without the fields whose values are unknown. A node that the known fields
/// exclude stays excluded. Any other becomes `Unknown`, since the unknown field may exclude it.
fn verdicts_despite_unknowns(manifest: &Manifest, candidate: &Candidate<'_>, cluster: &Cluster) -> Vec<Verdict> {
    let verdicts = |candidate: &Candidate<'_>| {
        let peers = candidate.peers(&manifest.object, cluster);
        cluster.nodes.iter().map(|node| candidate.verdict(node, &peers)).collect::<Vec<_>>()
    };
    let unknown: Vec<&str> = manifest.unknown_fields().filter_map(scheduling_field).collect();
    let Some(first) = unknown.first() else { return verdicts(candidate) };
    let mut known = candidate.pod.clone();
    if unknown.contains(&"nodeSelector") {
        known.node_selector = Box::default();
    }
    if unknown.contains(&"affinity") {
        known.affinity = None;
    }
    if unknown.contains(&"tolerations") {
        known.tolerations = Box::new([Toleration { operator: Some("Exists".to_owned()), ..Toleration::default() }]);
    }
    let mut verdicts = verdicts(&Candidate::new(&known, candidate.namespace, candidate.is_daemon));
    for verdict in verdicts.iter_mut().filter(|verdict| !verdict.is_excluded()) {
        *verdict = Verdict::Unknown(format!("its {first}, which cannot be read"));
    }
    verdicts
}

fn scheduling_field(path: &FieldPath) -> Option<&'static str> {
    let top = path.0.first()?.as_key()?;
    SCHEDULING_FIELDS.into_iter().find(|field| *field == top)
}

fn static_pod_verdict(name: &str, static_pod: StaticPod, node: &NodeGroup) -> Verdict {
    let runs = node.static_pods.get(name).copied().unwrap_or(match static_pod {
        StaticPod::Everywhere => true,
        StaticPod::ControlPlane => node.is_control_plane(),
        StaticPod::Workers => !node.is_control_plane(),
    });
    if runs { Verdict::Runs } else { Verdict::Excluded(Reason::OtherRole) }
}

/// The first scheduling field that has the wrong type, or that the API server rejects.
fn unreadable_field(manifest: &Manifest) -> Option<&'static str> {
    let object = &manifest.object;
    let mismatches = object.workload.iter().flat_map(|workload| &workload.mismatches);
    let mistyped = mismatches.map(|mismatch| object.node(mismatch.node)).filter(|node| !node.is_unknown());
    let mut unreadable: Vec<FieldPath> = mistyped.filter_map(|node| object.pod_path(node)).collect();
    let rejected = manifest.checks.invalid_fields.iter().filter(|invalid| invalid.rejected);
    unreadable.extend(rejected.map(|invalid| invalid.field.clone()));
    unreadable.iter().find_map(scheduling_field)
}

fn verdict_of(answer: Answer<'_>, reason: impl FnOnce() -> Reason) -> Verdict {
    match answer {
        Answer::Yes => Verdict::Runs,
        Answer::Unknown(key) => Verdict::Unknown(format!("`{key}`")),
        Answer::No => Verdict::Excluded(reason()),
    }
}

/// The first `Excluded` verdict, or else the first `Unknown` one, or else `Runs`.
fn combine(verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    let mut combined = Verdict::Runs;
    for verdict in verdicts {
        match verdict {
            Verdict::Excluded(_) => return verdict,
            Verdict::Unknown(_) if combined == Verdict::Runs => combined = verdict,
            _ => {}
        }
    }
    combined
}

fn node_affinity(node: &NodeGroup, terms: &[NodeSelectorTerm]) -> Verdict {
    let answer = terms.iter().map(|term| matching::matches_term(node, term)).max().unwrap_or(Answer::No);
    verdict_of(answer, || {
        let failing = terms.iter().filter_map(|term| {
            term.match_expressions.iter().flatten().find(|expression| matching::meets(node, expression) == Answer::No)
        });
        let in_words = |expression: &NodeSelectorRequirement| match expression.values.as_deref() {
            None | Some([]) => format!("{} {}", expression.key, expression.operator),
            Some(values) => format!("{} {} [{}]", expression.key, expression.operator, values.join(", ")),
        };
        let key = failing.clone().next().filter(|_| terms.len() == 1).map(|expression| expression.key.clone());
        Reason::Affinity { key, failing: failing.map(in_words).collect() }
    })
}

/// What one pod requests of a resource, and what a node offers of it.
struct Demand<'a> {
    resource: &'a str,
    amount: Quantity,
    offered: Quantity,
}

impl Demand<'_> {
    /// How many pods fit. The scheduler counts cpu in thousandths, and the rest in whole units.
    fn pods(&self) -> i128 {
        if self.resource == "cpu" {
            self.offered.millis() / self.amount.millis()
        } else {
            self.offered.units() / self.amount.units()
        }
    }
}

impl<'a> Candidate<'a> {
    pub fn of(addon: PlacedAddon<'a>) -> Self {
        Self::new(&addon.placement.pod, addon.manifest.object.id.namespace(), addon.placement.replicas.is_none())
    }

    /// Adds the tolerations of the DaemonSet controller, or of the DefaultTolerationSeconds plugin.
    fn new(pod: &'a Scheduling, namespace: &'a str, is_daemon: bool) -> Self {
        let toleration_for = |key: &str, effect: &str| Toleration {
            key: Some(key.to_owned()),
            operator: Some("Exists".to_owned()),
            effect: Some(effect.to_owned()),
            ..Toleration::default()
        };
        let is_unset_or = |field: &Option<String>, wanted: &str| {
            field.as_deref().is_none_or(|value| value.is_empty() || value == wanted)
        };
        let is_mentioned = |key: &str| {
            pod.tolerations
                .iter()
                .any(|toleration| is_unset_or(&toleration.key, key) && is_unset_or(&toleration.effect, "NoExecute"))
        };
        let mut tolerations = pod.tolerations.to_vec();
        for key in NODE_LOST {
            if is_daemon || !is_mentioned(key) {
                tolerations.push(toleration_for(key, "NoExecute"));
            }
        }
        if is_daemon {
            tolerations.extend(DAEMON_SETS_TOLERATE.map(|key| toleration_for(key, "NoSchedule")));
        }
        if is_daemon && pod.host_network {
            tolerations.push(toleration_for(NO_NETWORK, "NoSchedule"));
        }
        Self { pod, namespace, tolerations, is_daemon }
    }

    fn verdict(&self, node: &NodeGroup, peers: &Verdict) -> Verdict {
        const CHECKED_BY_KUBELET: usize = 3;
        let filters: [&dyn Fn() -> Verdict; 7] = [
            &|| self.node_name(node),
            &|| self.selectors(node),
            &|| self.taints(node),
            &|| self.cordon(node),
            &|| self.fit(node),
            &|| self.topology_labels(node),
            &|| peers.clone(),
        ];
        // With a nodeName the scheduler is skipped. The kubelet still checks the first three.
        let applied = if self.is_bound() { CHECKED_BY_KUBELET } else { filters.len() };
        combine(filters[..applied].iter().map(|filter| filter()))
    }

    pub fn is_bound(&self) -> bool {
        self.pod.node_name.is_some()
    }

    fn node_name(&self, node: &NodeGroup) -> Verdict {
        match &self.pod.node_name {
            Some(_) if node.size.is_some() => Verdict::Unknown("the names of the nodes".to_owned()),
            Some(name) if *name != node.name => Verdict::Excluded(Reason::NodeName),
            _ => Verdict::Runs,
        }
    }

    fn required_terms(&self) -> Option<&'a [NodeSelectorTerm]> {
        let required = self
            .pod
            .affinity
            .as_ref()?
            .node_affinity
            .as_ref()?
            .required_during_scheduling_ignored_during_execution
            .as_ref();
        Some(&required?.node_selector_terms)
    }

    pub fn selectors(&self, node: &NodeGroup) -> Verdict {
        let by_selector = self.pod.node_selector.iter().map(|(key, value)| {
            verdict_of(matching::has_label(node, key, value), || Reason::Selector {
                key: key.clone(),
                value: value.clone(),
            })
        });
        combine(by_selector.chain(self.required_terms().map(|terms| node_affinity(node, terms))))
    }

    fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| tolerates(toleration, taint))
    }

    pub fn is_repelled_by(&self, taint: &Taint) -> bool {
        let heeds_no_schedule = self.is_daemon || !self.is_bound();
        (taint.effect == "NoExecute" || (taint.effect == "NoSchedule" && heeds_no_schedule)) && !self.tolerates(taint)
    }

    pub fn taints(&self, node: &NodeGroup) -> Verdict {
        let mut taints = node.taints.iter().map(|node_taint| &node_taint.taint);
        if let Some(Taint { key, value, effect, .. }) = taints.find(|taint| self.is_repelled_by(taint)) {
            let value = value.clone().unwrap_or_default();
            return Verdict::Excluded(Reason::Taint { key: key.clone(), value, effect: effect.clone() });
        }
        if node.unknown_taints.is_some() && !self.tolerates_every_taint() {
            return Verdict::Unknown("the taints of the nodes".to_owned());
        }
        Verdict::Runs
    }

    fn tolerates_every_taint(&self) -> bool {
        // No toleration can name this key, so only one that matches every key tolerates it.
        let any = |effect: &str| Taint { key: "\0".to_owned(), effect: effect.to_owned(), ..Taint::default() };
        self.tolerates(&any("NoSchedule")) && self.tolerates(&any("NoExecute"))
    }

    fn cordon(&self, node: &NodeGroup) -> Verdict {
        let taint = || Taint { key: UNSCHEDULABLE.to_owned(), effect: "NoSchedule".to_owned(), ..Taint::default() };
        verdict_of((!node.is_cordoned || self.tolerates(&taint())).into(), || Reason::Cordoned)
    }

    /// For each resource that the pod needs, where the node's amount is known.
    fn demands(&self, node: &NodeGroup) -> impl Iterator<Item = Demand<'_>> {
        let requests = self
            .pod
            .requests
            .iter()
            .map(|(name, amount)| (name.as_str(), *amount))
            .chain([("pods", Quantity::from_units(1))]);
        requests.filter(|(_, amount)| *amount > Quantity::ZERO).filter_map(|(name, amount)| {
            // A real node lists all four, so a dump that lacks one was trimmed.
            let is_standard = matches!(name, "cpu" | "memory" | "ephemeral-storage" | "pods");
            let offered = match node.allocatable.get(name) {
                Some(offered) => *offered,
                None if is_standard || node.allocatable.is_empty() || !node.is_real() => return None,
                None => Quantity::ZERO,
            };
            Some(Demand { resource: name, amount, offered })
        })
    }

    /// How many such pods an empty node holds, if its size is known.
    pub fn room(&self, node: &NodeGroup) -> Option<i128> {
        self.demands(node).map(|demand| demand.pods()).min()
    }

    fn fit(&self, node: &NodeGroup) -> Verdict {
        // Dividing is slow, and this runs for each addon and node.
        let lacking = self.demands(node).find(|demand| demand.offered < demand.amount && demand.pods() < 1);
        lacking.map_or(Verdict::Runs, |demand| Verdict::Excluded(Reason::Insufficient(demand.resource.to_owned())))
    }

    pub fn hard_spread(&self) -> impl Iterator<Item = &'a TopologySpreadConstraint> + use<'a> {
        self.pod.spread.iter().filter(|constraint| constraint.when_unsatisfiable == "DoNotSchedule")
    }

    pub fn affinity_terms(&self) -> &'a [PodAffinityTerm] {
        let affinity = self.pod.affinity.as_ref().and_then(|affinity| affinity.pod_affinity.as_ref());
        affinity
            .and_then(|rules| rules.required_during_scheduling_ignored_during_execution.as_deref())
            .unwrap_or_default()
    }

    pub fn anti_affinity_terms(&self) -> &'a [PodAffinityTerm] {
        let affinity = self.pod.affinity.as_ref().and_then(|affinity| affinity.pod_anti_affinity.as_ref());
        affinity
            .and_then(|rules| rules.required_during_scheduling_ignored_during_execution.as_deref())
            .unwrap_or_default()
    }

    pub fn selects_itself(&self, term: &PodAffinityTerm) -> bool {
        term_selects(term, self.namespace, self.namespace, self.pod)
            && !term.mismatch_label_keys.iter().flatten().any(|key| self.pod.label(key).is_some())
    }

    fn topology_labels(&self, node: &NodeGroup) -> Verdict {
        let spread = self.hard_spread().map(|constraint| (&constraint.topology_key, "topologySpreadConstraints"));
        let keys = spread.chain(self.affinity_terms().iter().map(|term| (&term.topology_key, "affinity")));
        combine(keys.map(|(key, field)| match node.label(key) {
            Label::Absent => Verdict::Excluded(Reason::NoTopologyLabel { key: key.clone(), field }),
            Label::Unknown if !node.surely_has(key) => Verdict::Unknown(format!("`{key}`")),
            _ => Verdict::Runs,
        }))
    }

    /// Whether required pod affinity can be met. A pod that selects itself may always start first.
    /// Otherwise it needs another workload's pods, and we do not know where those run.
    fn peers(&self, object: &Object, cluster: &Cluster) -> Verdict {
        let terms = self.affinity_terms();
        if terms.iter().all(|term| self.selects_itself(term)) {
            return Verdict::Runs;
        }
        let peer =
            cluster.manifests.iter().map(|manifest| &manifest.object).filter(|other| other.id != object.id).find(
                |other| {
                    other.workload.as_ref().is_some_and(|workload| {
                        terms
                            .iter()
                            .all(|term| term_selects(term, self.namespace, other.id.namespace(), &workload.scheduling))
                    })
                },
            );
        peer.map_or(Verdict::Excluded(Reason::NoPeer), |peer| {
            Verdict::Unknown(format!("where {} runs", peer.id.name()))
        })
    }

    /// The scheduler parses preferences only when it has several nodes to choose from.
    fn fails_scoring(&self) -> bool {
        let affinity = self.pod.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
        let preferred = affinity
            .into_iter()
            .flat_map(|rules| rules.preferred_during_scheduling_ignored_during_execution.iter().flatten());
        !self.is_daemon
            && !self.is_bound()
            && preferred
                .flat_map(|term| term.preference.match_expressions.iter().flatten())
                .any(matching::is_unparsable)
    }
}

#[cfg(test)]
mod tests;
