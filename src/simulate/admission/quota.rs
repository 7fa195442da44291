//! Mirrors the ResourceQuota plugin, for pods, cpu and memory. Only addons are counted.

use super::{Admission, Applicant, because_of, container_name};
use crate::base::words::{code, list};
use crate::finding::Violation;
use crate::kube::{CPU_AND_MEMORY, Quantity};
use crate::model::Manifest;
use crate::simulate::{Simulation, Verdict, requirement_holds};
use crate::yaml::Node;

/// An entry of a quota's `hard` that limits requests or limits.
#[derive(Clone, Copy)]
struct QuotaKey<'a> {
    section: &'static str,
    resource: &'a str,
}

impl<'a> QuotaKey<'a> {
    fn of(name: &'a str) -> Option<Self> {
        let key = match name.strip_prefix("limits.") {
            Some(resource) => Self { section: "limits", resource },
            None => Self { section: "requests", resource: name.strip_prefix("requests.").unwrap_or(name) },
        };
        if CPU_AND_MEMORY.contains(&key.resource) { Some(key) } else { None }
    }

    fn pick(self, sizes: super::limit_range::Sizes) -> Option<Quantity> {
        if self.section == "limits" { sizes.limit } else { sizes.request }
    }
}

/// What all the pods of one addon take of a quota.
struct Share<'a> {
    index: usize,
    applicant: Applicant<'a>,
    amount: Quantity,
}

fn fewest_pods(simulation: &Simulation, index: usize) -> u32 {
    let manifest = &simulation.manifests[index];
    let Some(addon) = simulation.addon(index) else {
        return manifest.object.workload.as_ref().and_then(|workload| workload.replicas).unwrap_or(1);
    };
    let verdicts = addon.placement.verdicts.iter().zip(&simulation.nodes);
    let per_node = verdicts.filter(|(verdict, _)| **verdict == Verdict::Runs).map(|(_, node)| node.fewest());
    addon.placement.replicas.unwrap_or_else(|| per_node.fold(0, u32::saturating_add))
}

impl<'a> Admission<'a> {
    /// A quota on a request or limit refuses any pod with a container that does not set it.
    pub(super) fn by_quota(&self, applicant: Applicant<'_>) -> Option<Violation> {
        let Applicant { manifest, pod } = applicant;
        for quota in self.in_namespace("ResourceQuota", manifest).filter(|quota| self.is_in_scope(quota, applicant)) {
            for (name, _) in quota.object.root().entries_at(&["spec", "hard"]) {
                let Some(key) = QuotaKey::of(name.text()) else { continue };
                let mut containers = pod.containers();
                let lacking =
                    containers.find(|container| key.pick(self.sizes(manifest, *container, key.resource)).is_none());
                let Some(container) = lacking else { continue };
                let field = format!("{}.{}", key.section, key.resource);
                let problem =
                    format!("{} has no {}, which a quota demands", container_name(container.node), code(&field));
                let help = "add it, or give the namespace a LimitRange with a default";
                let violation = applicant.refused_for_lack(container.node, problem, help);
                return Some(because_of(
                    violation.field(pod.resource_path(container, key.section, key.resource)),
                    quota,
                    name,
                ));
            }
        }
        None
    }

    /// For each quota that the addons alone exceed, a violation on the addon that takes most of it.
    pub fn over_quota(&self, simulation: &Simulation) -> Vec<(usize, Violation)> {
        let quotas = self.of_kind("ResourceQuota");
        let first_excess = |quota: &&Manifest| {
            let mut entries = quota.object.root().entries_at(&["spec", "hard"]);
            entries.find_map(|(name, hard)| self.excess(quota, name.text(), hard, simulation))
        };
        quotas.filter_map(first_excess).collect()
    }

    fn excess(
        &self,
        quota: &Manifest,
        name: &str,
        hard: Node<'_>,
        simulation: &Simulation,
    ) -> Option<(usize, Violation)> {
        let quota_key = QuotaKey::of(name);
        if quota_key.is_none() && !["pods", "count/pods"].contains(&name) {
            return None;
        }
        let mut shares = Vec::new();
        for &index in &simulation.running {
            let Some(applicant) = Applicant::of(&self.cluster.manifests[index]) else { continue };
            if self.cluster.is_subject_to(applicant.manifest, quota) && self.is_in_scope(quota, applicant) {
                let each = match quota_key {
                    Some(key) => key.pick(self.sizes_of_pod(applicant, key.resource)).unwrap_or_default(),
                    None => Quantity::from_units(1),
                };
                shares.push(Share { index, applicant, amount: each.times(fewest_pods(simulation, index).into()) });
            }
        }
        let total: Quantity = shares.iter().map(|share| share.amount).sum();
        if total <= Quantity::of(hard).ok()? {
            return None;
        }
        shares.sort_by_key(|share| std::cmp::Reverse(share.amount));
        let Share { index, applicant, .. } = *shares.iter().find(|share| share.applicant.manifest.is_judged())?;
        let named =
            |share: &Share<'_>| format!("{} {}", share.applicant.manifest.object.id.name(), share.amount.exact());
        let problem = format!(
            "the addons need {} of {}, and their quota is {}: {}",
            total.exact(),
            code(name),
            hard.text(),
            list(shares.iter().map(named), "and")
        );
        let mut violation =
            Violation::silent(applicant.pod.spec, problem, "the pods beyond the quota are never created")
                .help("raise the quota, or lower what the pods ask for");
        if let Some(key) = quota_key {
            let pod = applicant.pod;
            violation.fields =
                pod.containers().map(|container| pod.resource_path(container, key.section, key.resource)).collect();
        }
        Some((index, because_of(violation, quota, hard)))
    }

    /// Whether the quota's scopes select the pod. False if an unknown value could change the
    /// answer.
    fn is_in_scope(&self, quota: &Manifest, applicant: Applicant<'_>) -> bool {
        let Applicant { manifest, pod } = applicant;
        if !self.knows_sizes(applicant) || quota.object.root().uncertain_part().is_some() {
            return false;
        }
        let is_best_effort = || {
            pod.qos_class() == "BestEffort"
                && CPU_AND_MEMORY.iter().all(|resource| self.default_request(manifest, resource).is_none())
        };
        let holds = |scope: &str, operator: &str, values: &[String]| match scope {
            "BestEffort" => is_best_effort(),
            "NotBestEffort" => !is_best_effort(),
            "Terminating" => pod.spec.get("activeDeadlineSeconds").is_some(),
            "NotTerminating" => pod.spec.get("activeDeadlineSeconds").is_none(),
            "PriorityClass" => requirement_holds(operator, values, pod.spec.str_at(&["priorityClassName"])),
            _ => false,
        };
        let root = quota.object.root();
        root.items_at(&["spec", "scopes"]).all(|scope| holds(scope.text(), "Exists", &[]))
            && root.items_at(&["spec", "scopeSelector", "matchExpressions"]).all(|expression| {
                let text = |field| expression.str_at(&[field]).unwrap_or_default();
                let values: Vec<String> =
                    expression.items_at(&["values"]).map(|value| value.text().to_owned()).collect();
                holds(text("scopeName"), text("operator"), &values)
            })
    }
}
