//! How many replicas fit, given what they need of one another: room, host ports, pod affinity,
//! anti-affinity and spread. Groups are taken at full size.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt};
use k8s_openapi::api::core::v1::{PodAffinityTerm, TopologySpreadConstraint};

use super::matching::selects;
use super::placement::Candidate;
use super::{PlacedAddon, Simulation, Verdict};
use crate::kube::label::HOSTNAME;
use crate::model::{Label, NodeGroup};

/// Bounds the work. If this many replicas fit, we assume that all do.
const MOST_SIMULATED: u32 = 10_000;
const REVISION_LABELS: [&str; 2] = ["pod-template-hash", "controller-revision-hash"];
const ZONE_LABELS: [&str; 2] = ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];

/// One node of a group.
struct Machine<'a> {
    group: &'a NodeGroup,
    ordinal: usize,
    /// How many more replicas it takes.
    room: u32,
}

/// The machines, divided by the value of one label.
struct Topology {
    /// For each machine, the index of its domain. `None` if it lacks the label.
    domain_of: Vec<Option<usize>>,
    /// For each domain, the replicas placed so far.
    pods: Vec<u32>,
    /// Some machine's value is unknown. It is given a domain of its own.
    is_guessed: bool,
}

impl Topology {
    fn new(key: &str, machines: &[Machine<'_>]) -> Self {
        let mut domains = HashMap::new();
        let mut is_guessed = false;
        let mut domain_of = Vec::with_capacity(machines.len());
        for (index, Machine { group, ordinal, .. }) in machines.iter().enumerate() {
            let value = match group.label(key) {
                Label::Absent => None,
                Label::Is(value) => Some(Ok(value)),
                Label::Unknown if ZONE_LABELS.contains(&key) && !group.zones.is_empty() => {
                    Some(Ok(group.zones[ordinal % group.zones.len()].as_str()))
                }
                Label::Unknown => {
                    is_guessed |= key != HOSTNAME;
                    // `Err` only serves as a key that differs from every real value.
                    Some(Err(index))
                }
            };
            let next = domains.len();
            domain_of.push(value.map(|value| *domains.entry(value).or_insert(next)));
        }
        Self { domain_of, pods: vec![0; domains.len()], is_guessed }
    }

    fn pods_beside(&self, machine: usize) -> u32 {
        self.domain_of[machine].map_or(0, |domain| self.pods[domain])
    }

    fn add(&mut self, machine: usize) {
        if let Some(domain) = self.domain_of[machine] {
            self.pods[domain] += 1;
        }
    }
}

/// The state of one `DoNotSchedule` topology spread constraint while replicas are placed.
struct Spread {
    topology: Topology,
    max_skew: u32,
    /// Maps a number of pods to how many eligible domains have that many. Empty if there are fewer
    /// domains than `minDomains`, as the scheduler then takes the minimum to be zero.
    domains_with: BTreeMap<u32, usize>,
}

impl Spread {
    /// `None` if the constraint does not count the pod's own replicas, or if its domains are
    /// unknown. It then limits nothing here.
    fn new(constraint: &TopologySpreadConstraint, candidate: &Candidate<'_>, machines: &[Machine<'_>]) -> Option<Self> {
        let selector =
            constraint.label_selector.as_ref().filter(|selector| selects(selector, |key| candidate.pod.label(key)))?;
        let terms =
            selector.match_labels.iter().flatten().count() + selector.match_expressions.iter().flatten().count();
        if terms + constraint.match_label_keys.iter().flatten().count() == 0 {
            return None;
        }
        let topology =
            Some(Topology::new(&constraint.topology_key, machines)).filter(|topology| !topology.is_guessed)?;
        let counts = |machine: &Machine<'_>| {
            let node = machine.group;
            let is_doubtful = machine.room == 0 && matches!(candidate.selectors(node), Verdict::Unknown(_));
            // A group that may have no nodes must not count as an empty domain, which would limit
            // the others.
            let may_not_exist = machine.room == 0 && node.size.is_some_and(|size| size.min == 0);
            !is_doubtful
                && !may_not_exist
                && candidate.hard_spread().all(|other| node.label(&other.topology_key) != Label::Absent)
                && (constraint.node_affinity_policy.as_deref() == Some("Ignore")
                    || !candidate.selectors(node).is_excluded())
                && (constraint.node_taints_policy.as_deref() != Some("Honor") || !candidate.taints(node).is_excluded())
        };
        let mut counted = vec![false; topology.pods.len()];
        for (_, domain) in machines.iter().zip(&topology.domain_of).filter(|(machine, _)| counts(machine)) {
            if let Some(domain) = domain {
                counted[*domain] = true;
            }
        }
        let domains = counted.iter().filter(|counted| **counted).count();
        let has_enough = domains as i64 >= i64::from(constraint.min_domains.unwrap_or(1));
        Some(Self {
            topology,
            max_skew: constraint.max_skew.max(1) as u32,
            domains_with: if has_enough { BTreeMap::from([(0, domains)]) } else { BTreeMap::new() },
        })
    }

    fn allows(&self, machine: usize) -> bool {
        let fewest = self.domains_with.keys().next().copied().unwrap_or(0);
        self.topology.pods_beside(machine) < fewest + self.max_skew
    }

    fn add(&mut self, machine: usize) {
        let before = self.topology.pods_beside(machine);
        self.topology.add(machine);
        if let Some(domains) = self.domains_with.remove(&before) {
            if domains > 1 {
                self.domains_with.insert(before, domains - 1);
            }
            *self.domains_with.entry(before + 1).or_default() += 1;
        }
    }
}

/// The conditions under which replicas are placed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trial {
    OnEmptyNodes,
    BesideOtherAddons,
    /// Beside the other addons, during a rolling update: the last pod is of the next revision.
    Update,
}

/// How many of `wanted` pods find a place.
pub fn count(cluster: &Simulation, addon: PlacedAddon<'_>, wanted: u32, trial: Trial) -> u32 {
    let candidate = &Candidate::of(addon);
    if candidate.is_bound() {
        return if addon.placement.verdicts.exclude_all() { 0 } else { wanted };
    }
    let applies = |label_keys: &Option<Vec<String>>| trial != Trial::Update || !tells_revisions_apart(label_keys);
    let goal = wanted.min(MOST_SIMULATED);
    let mut machines = machines(cluster, addon, goal, trial);
    let topologies = |terms: &[PodAffinityTerm]| -> Vec<Topology> {
        terms
            .iter()
            .filter(|term| candidate.selects_itself(term) && applies(&term.match_label_keys))
            .map(|term| Topology::new(&term.topology_key, &machines))
            .collect()
    };
    let mut apart = topologies(candidate.anti_affinity_terms());
    let together: Vec<Topology> =
        topologies(candidate.affinity_terms()).into_iter().filter(|topology| !topology.is_guessed).collect();
    let constraints = candidate.hard_spread().filter(|constraint| applies(&constraint.match_label_keys));
    let mut spreads: Vec<Spread> =
        constraints.filter_map(|constraint| Spread::new(constraint, candidate, &machines)).collect();
    keep_roomiest_domain(&together, &mut machines);

    let mut open: Vec<usize> = (0..machines.len()).filter(|index| machines[*index].room > 0).collect();
    let mut placed = 0;
    // Place one replica on each open machine in turn, until a whole round places none.
    let mut placed_before_round = None;
    while placed_before_round != Some(placed) {
        placed_before_round = Some(placed);
        open.retain(|&index| {
            if apart.iter().any(|topology| topology.pods_beside(index) > 0) {
                return false;
            }
            if placed < goal && spreads.iter().all(|spread| spread.allows(index)) {
                for topology in apart.iter_mut() {
                    topology.add(index);
                }
                for spread in spreads.iter_mut() {
                    spread.add(index);
                }
                machines[index].room -= 1;
                placed += 1;
            }
            machines[index].room > 0
        });
    }
    if placed == goal { wanted } else { placed }
}

/// Whether `matchLabelKeys` makes a term ignore the pods of other revisions.
fn tells_revisions_apart(label_keys: &Option<Vec<String>>) -> bool {
    label_keys.iter().flatten().any(|key| REVISION_LABELS.contains(&key.as_str()))
}

/// Whether anti-affinity keeps a pod of the next revision away from an old one.
pub fn repels_its_successor(addon: PlacedAddon<'_>) -> bool {
    let candidate = Candidate::of(addon);
    let mut terms = candidate.anti_affinity_terms().iter();
    terms.any(|term| candidate.selects_itself(term) && !tells_revisions_apart(&term.match_label_keys))
}

/// Expands each node group into single machines, each with the number of replicas that it can hold.
fn machines<'a>(cluster: &'a Simulation, addon: PlacedAddon<'_>, goal: u32, trial: Trial) -> Vec<Machine<'a>> {
    let candidate = Candidate::of(addon);
    // Two replicas cannot share a host port.
    let most = if candidate.pod.host_ports.is_empty() { goal } else { 1 };
    let mut room_by_allocation = vec![None; cluster.allocations.len()];
    let mut machines = Vec::new();
    for (index, group) in cluster.nodes.iter().enumerate() {
        let mut room = 0;
        if !addon.placement.verdicts[index].is_excluded() {
            room = candidate.room(group).map_or(most, |pods| pods.clamp(0, most.into()) as u32);
        }
        if room > 0 && trial != Trial::OnEmptyNodes {
            let allocation = cluster.allocation_of[index];
            room = room.min(
                *room_by_allocation[allocation].get_or_insert_with(|| cluster.allocations[allocation].room_for(addon)),
            );
        }
        // More machines than replicas add nothing, but each zone needs one to count as a domain.
        let useful = goal.max(group.zones.len() as u32);
        let size = group.size.map_or(1, |size| size.max.map_or(useful, |max| max.min(useful)));
        machines.extend((0..size as usize).map(|ordinal| Machine { group, ordinal, room }));
    }
    machines
}

/// With required pod affinity, all replicas follow the first into its topology domain. We assume
/// that it picks the domain with the most room, and take the room away from all other machines.
fn keep_roomiest_domain(together: &[Topology], machines: &mut [Machine<'_>]) {
    if together.is_empty() {
        return;
    }
    let domains = |index: usize| together.iter().map(|topology| topology.domain_of[index]).collect::<Vec<_>>();
    let mut room: BTreeMap<_, u64> = BTreeMap::new();
    for (index, machine) in machines.iter().enumerate() {
        *room.entry(domains(index)).or_default() += u64::from(machine.room);
    }
    let best = room.into_iter().max_by_key(|(_, room)| *room).map(|(domains, _)| domains);
    for (_, machine) in machines.iter_mut().enumerate().filter(|(index, _)| Some(domains(*index)) != best) {
        machine.room = 0;
    }
}
