use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::shared::replicas::{fixed_count, group_to_grow, horizontal_autoscaler, related};
use super::{Builtin, Check};
use crate::base::words::{count, list};
use crate::finding::{Level, Related, RelatedSetting};
use crate::kube::{PodCount, decode};
use crate::model::Manifest;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::simulate::{Simulation, selects};
use crate::yaml::{FieldPath, Node};

const DOCS: &str = "\
A PodDisruptionBudget never lets an addon's pod be evicted

`kops rolling-update` and kubespray's upgrade drain each node, and wait until its pods may go. Such a budget stops them at the first node that has one of those pods.

A budget's percentages round up, so `minAvailable: 67%` of three is all three. A replica that stays Pending uses up the budget. A pod that two budgets select is never evicted, however generous both are. A drain leaves the pods of DaemonSets alone, so those do not count.

## Example

```yaml
kind: PodDisruptionBudget
spec:
  minAvailable: 1 # of one replica; write maxUnavailable: 1
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "blocked-drain", level: Level::Warning, tier: Tier::Policy, docs: DOCS },
    check: Check::Cluster(check),
};

const EFFECT: &str = "a drain of its node never ends, and the cluster's upgrade stops there";

struct Budget<'a> {
    index: usize,
    manifest: &'a Manifest,
    spec: Node<'a>,
    /// The manifests of all the workloads whose pods it selects.
    selected: Vec<usize>,
    /// Of those, the addons whose pods a drain must evict.
    evicted: Vec<usize>,
}

/// The pods under one budget.
struct Pods {
    expected: u32,
    running: u32,
}

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let mut seen = BTreeSet::new();
    let mut earlier: Vec<Budget<'_>> = Vec::new();
    let mut first_budget_of: HashMap<usize, usize> = HashMap::new();
    let workloads = LazyCell::new(|| Workloads::of(cluster));
    let is_budget = |index: &usize| cluster.manifests[*index].object.is("policy", "PodDisruptionBudget");
    for index in (0..cluster.manifests.len()).filter(is_budget) {
        let Some(budget) = Budget::of(cluster, index, &workloads) else { continue };
        let directory = if cluster.is_mixed { Some(budget.manifest.start.directory()) } else { None };
        if budget.evicted.is_empty() || !seen.insert((&budget.manifest.object.id, directory)) {
            continue;
        }
        let overlapping = budget.evicted.iter().filter_map(|addon| first_budget_of.get(addon)).min();
        found.extend(budget.too_tight(cluster).or_else(|| budget.overlap(&earlier[*overlapping?], cluster)));
        for addon in &budget.evicted {
            first_budget_of.entry(*addon).or_insert(earlier.len());
        }
        earlier.push(budget);
    }
}

/// The manifests of a cluster's workloads.
#[derive(Default)]
struct Workloads<'a> {
    all: Vec<usize>,
    by_pod_label: HashMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> Workloads<'a> {
    fn of(cluster: &'a Simulation) -> Self {
        let mut workloads = Self::default();
        for (index, manifest) in cluster.manifests.iter().enumerate() {
            let Some(workload) = &manifest.object.workload else { continue };
            workloads.all.push(index);
            for (key, value) in &workload.scheduling.labels {
                workloads.by_pod_label.entry((key, value)).or_default().push(index);
            }
        }
        workloads
    }

    /// The workloads that the selector may select, in order. It looks up only the required label
    /// that the fewest workloads have, so the caller must still apply the whole selector.
    fn candidates(&self, selector: &LabelSelector) -> Vec<usize> {
        let labels = selector.match_labels.iter().flatten().map(|(key, value)| (key, std::slice::from_ref(value)));
        let choices = selector.match_expressions.iter().flatten().filter(|expression| expression.operator == "In");
        let demands =
            labels.chain(choices.map(|expression| (&expression.key, expression.values.as_deref().unwrap_or_default())));
        let meeting = demands.map(|(key, values)| {
            values.iter().filter_map(|value| self.by_pod_label.get(&(key, value))).collect::<Vec<_>>()
        });
        let Some(lists) = meeting.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>()) else {
            return self.all.clone();
        };
        let mut candidates: Vec<usize> = lists.into_iter().flatten().copied().collect();
        candidates.sort_unstable();
        candidates
    }
}

impl<'a> Budget<'a> {
    fn of(cluster: &'a Simulation, index: usize, workloads: &Workloads<'_>) -> Option<Self> {
        let manifest = &cluster.manifests[index];
        if !manifest.is_applied_as_it_is(cluster.kubernetes) {
            return None;
        }
        let spec = manifest.object.root().get("spec")?;
        let (selector, mismatches): (LabelSelector, _) = decode(spec.get("selector")?);
        // In policy/v1beta1 an empty selector took no pod.
        let takes_nothing = selector == LabelSelector::default() && manifest.object.api_version != "policy/v1";
        if !mismatches.is_empty() || manifest.is_unknown("selector") || takes_nothing {
            return None;
        }
        let mut seen = BTreeSet::new();
        let mut selected = Vec::new();
        for index in workloads.candidates(&selector) {
            let other = &cluster.manifests[index];
            if let Some(workload) = &other.object.workload
                && cluster.is_subject_to(other, manifest)
                && workload.replicas != Some(0)
                && !workload.is_job()
                && selects(&selector, |key| workload.scheduling.label(key))
                && seen.insert(&other.object.id)
            {
                selected.push(index);
            }
        }
        let is_evicted = |index: &usize| {
            let kind = cluster.manifests[*index].object.id.kind.as_str();
            cluster.is_running(*index)
                && !["DaemonSet", "Pod"].contains(&kind)
                && cluster.addon(*index).is_none_or(|addon| addon.placement.scheduled != Some(0))
        };
        let evicted = selected.iter().copied().filter(is_evicted).collect();
        Some(Self { index, manifest, spec, selected, evicted })
    }

    /// Counts the pods at the scale that allows the most evictions, such as an autoscaler's
    /// `maxReplicas`. `None` if a count is unknown.
    fn pods(&self, cluster: &Simulation) -> Option<Pods> {
        let mut pods = Pods { expected: 0, running: 0 };
        for &index in &self.selected {
            let manifest = &cluster.manifests[index];
            let (expected, running) = match horizontal_autoscaler(cluster, manifest) {
                Some(spec) => u32::try_from(spec.get("maxReplicas")?.as_int()?).map(|most| (most, most)).ok()?,
                None => {
                    let replicas = fixed_count(cluster, index)?;
                    (replicas, cluster.addon(index).and_then(|addon| addon.placement.scheduled).unwrap_or(replicas))
                }
            };
            pods.expected = pods.expected.saturating_add(expected);
            pods.running = pods.running.saturating_add(running);
        }
        Some(pods)
    }

    fn too_tight(&self, cluster: &Simulation) -> Option<Found> {
        if self.manifest.is_unknown("minAvailable") || self.manifest.is_unknown("maxUnavailable") {
            return None;
        }
        let names = list(self.evicted.iter().map(|index| cluster.manifests[*index].object.id.name()), "and");
        let (field, written) = match (self.spec.get("maxUnavailable"), self.spec.get("minAvailable")) {
            (Some(written), _) => ("maxUnavailable", written),
            (None, Some(written)) => ("minAvailable", written),
            (None, None) => {
                let problem = format!("with neither minAvailable nor maxUnavailable, it lets no pod of {names} go");
                let violation = Violation::silent(self.spec, problem, EFFECT).help("add `maxUnavailable: 1`");
                return Some(Found::In(
                    self.index,
                    Violation { absent_key: Some("maxUnavailable".to_owned()), ..violation },
                ));
            }
        };
        let bound = PodCount::of(written)?;
        let blocks_at_any_scale =
            if field == "minAvailable" { bound == PodCount::Percent(100) } else { bound.is_zero() };
        let mut problem = format!("`{field}: {bound}` lets no pod of {names} go");
        let mut help = "write `maxUnavailable: 1`";
        if !blocks_at_any_scale {
            let Pods { expected, running } = self.pods(cluster)?;
            let rounded = bound.rounded_up(expected);
            let must_stay = if field == "minAvailable" { rounded } else { i64::from(expected) - rounded };
            if i64::from(running) > must_stay {
                return None;
            }
            problem.push_str(&format!(": {must_stay} of {} must stay", count(expected as usize, "replica")));
            help = "write `maxUnavailable: 1`, or add a replica";
            if running < expected && must_stay < expected.into() {
                problem.push_str(&format!(", and only {running} can be placed"));
                help = "make room for the replicas that stay Pending, or lower their number";
            }
        }
        let mut violation = Violation::silent(written, problem, EFFECT).help(help);
        violation.related_settings.push(RelatedSetting::Fact {
            manifest: self.index,
            field: FieldPath::parse(field),
            value: None,
        });
        for addon in self.evicted.iter().filter(|_| !blocks_at_any_scale).filter_map(|index| cluster.addon(*index)) {
            violation.related_settings.push(related(addon));
            if addon.placement.scheduled < addon.placement.replicas {
                violation.related_settings.extend(group_to_grow(cluster, addon));
            }
        }
        Some(Found::In(self.index, violation))
    }

    fn overlap(&self, other: &Self, cluster: &Simulation) -> Option<Found> {
        let shared = self.evicted.iter().find(|index| other.evicted.contains(index))?;
        // The user's own budget is the one to change.
        let (blamed, other) = if self.manifest.is_predicted() { (other, self) } else { (self, other) };
        let problem = format!(
            "the budgets {} and {} both select the pods of {}, and the API server evicts no pod that has two",
            blamed.manifest.object.id.name(),
            other.manifest.object.id.name(),
            cluster.manifests[*shared].object.id.name()
        );
        let mut violation =
            Violation::silent(blamed.spec.get("selector")?, problem, EFFECT).help("remove one, or narrow its selector");
        if !other.manifest.is_predicted() {
            let place = other.manifest.place_of(other.spec.get("selector")?.id(), None);
            violation.related.push(Related { place, label: "the other budget".to_owned() });
        }
        Some(Found::In(blamed.index, violation))
    }
}
