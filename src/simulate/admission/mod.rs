//! What the API server's admission plugins make of a workload's pods, a file for each plugin.

mod limit_range;
mod pod_security;
mod quota;
mod references;
mod runtime_class;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::base::words::code;
use crate::catalog::KUBERNETES;
use crate::finding::{Related, Violation};
use crate::kube::{Object, Pod, Scheduling};
use crate::model::{Cluster, Manifest};
use crate::yaml::Node;

pub struct Admission<'a> {
    cluster: &'a Cluster,
    /// By their kind, and by their namespace or, for a kind that has none, their name.
    policies: HashMap<&'a str, BTreeMap<&'a str, Vec<&'a Manifest>>>,
}

/// An addon's pod that admission has to accept or refuse.
#[derive(Clone, Copy)]
struct Applicant<'a> {
    manifest: &'a Manifest,
    pod: Pod<'a>,
}

/// Whether an admission plugin reads objects of this kind.
pub fn reads(object: &Object) -> bool {
    ["LimitRange", "ResourceQuota", "Namespace", "ServiceAccount"].iter().any(|kind| object.is("", kind))
        || object.is("node.k8s.io", "RuntimeClass")
}

impl<'a> Applicant<'a> {
    /// `None` for a static pod, which skips admission, and for a live Pod, which has passed it.
    fn of(manifest: &'a Manifest) -> Option<Self> {
        let object = &manifest.object;
        if object.is_static_pod() || (object.id.kind == "Pod" && object.is_live()) {
            return None;
        }
        Some(Self { manifest, pod: object.addon_pod()? })
    }

    fn refused(self, node: Node<'_>, problem: impl Into<String>, help: impl Into<String>) -> Violation {
        let violation = if self.manifest.object.id.kind == "Pod" {
            Violation::rejected(node, problem)
        } else {
            Violation::silent(node, problem, "none of its pods is created, which only a FailedCreate event shows")
        };
        violation.help(help)
    }

    /// Like `refused`, where the cause is a missing request or limit. A patch may still supply
    /// that.
    fn refused_for_lack(self, node: Node<'_>, problem: impl Into<String>, help: impl Into<String>) -> Violation {
        let absent_key = (!self.manifest.is_predicted()).then(|| "resources".to_owned());
        Violation { absent_key, ..self.refused(node, problem, help) }
    }
}

/// Adds the line of the policy that refuses the pod as a related place.
fn because_of(mut violation: Violation, policy: &Manifest, node: Node<'_>) -> Violation {
    let label = format!("the {} {} says so", policy.object.id.kind, policy.object.id.name());
    violation.related.push(Related { place: policy.object.locate(&policy.start, node.mark()), label });
    violation
}

fn container_name(container: Node<'_>) -> &str {
    container.str_at(&["name"]).unwrap_or("a container")
}

impl<'a> Admission<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let mut policies: HashMap<_, BTreeMap<_, Vec<_>>> = HashMap::new();
        for manifest in cluster.manifests.iter().filter(|manifest| reads(&manifest.object)) {
            let id = &manifest.object.id;
            let scope = if KUBERNETES.cluster_scoped_kinds.contains(&id.kind) { id.name() } else { id.namespace() };
            policies.entry(id.kind.as_str()).or_default().entry(scope).or_default().push(manifest);
        }
        Self { cluster, policies }
    }

    fn of_kind(&self, kind: &str) -> impl Iterator<Item = &&'a Manifest> {
        self.policies.get(kind).into_iter().flat_map(BTreeMap::values).flatten()
    }

    /// The policies of one kind that reach the same cluster as `manifest`. `scope` is their
    /// namespace, or their name if the kind has no namespace.
    fn policies_for(&self, manifest: &Manifest, kind: &str, scope: &str) -> Vec<&'a Manifest> {
        let found = self.policies.get(kind).and_then(|by_scope| by_scope.get(scope)).into_iter().flatten().copied();
        found.filter(|policy| self.cluster.are_together(manifest, policy)).collect()
    }

    /// The policies of one kind in the namespace of `manifest`.
    fn in_namespace(&self, kind: &str, manifest: &Manifest) -> impl Iterator<Item = &'a Manifest> {
        self.policies_for(manifest, kind, manifest.object.id.namespace()).into_iter()
    }

    /// For a kind that has no namespace.
    fn named(&self, kind: &str, name: &str, manifest: &Manifest) -> Option<&'a Manifest> {
        self.policies_for(manifest, kind, name).first().copied()
    }

    /// An addon's pod as the scheduler gets it.
    pub(super) fn admitted(&self, manifest: &Manifest) -> Option<Arc<Scheduling>> {
        let workload = manifest.object.workload.as_ref().filter(|_| manifest.object.is_simulated())?;
        let mut scheduling = Arc::clone(&workload.scheduling);
        if let Some(applicant) = Applicant::of(manifest) {
            self.add_default_requests(applicant, &mut scheduling);
            self.add_runtime_class(applicant, &mut scheduling);
        }
        Some(scheduling)
    }

    /// The first reason for which an addon's pods are refused.
    pub(super) fn refusal(&self, manifest: &Manifest) -> Option<Violation> {
        let applicant = Applicant::of(manifest)?;
        let wants_pods = manifest.object.workload.as_ref()?.replicas != Some(0);
        if !wants_pods || !manifest.is_applied_as_it_is(self.cluster.kubernetes) {
            return None;
        }
        let refusal = self
            .by_limit_range(applicant)
            .or_else(|| self.by_service_account(applicant))
            .or_else(|| references::by_priority_class(applicant))
            .or_else(|| self.by_runtime_class(applicant))
            .or_else(|| by_pod_validation(applicant))
            .or_else(|| self.by_pod_security(applicant))
            .or_else(|| self.by_quota(applicant));
        refusal.filter(|violation| !manifest.may_be_completed(violation))
    }
}

/// The two checks that a pod must pass and its template need not.
fn by_pod_validation(applicant: Applicant<'_>) -> Option<Violation> {
    let Applicant { manifest, pod } = applicant;
    if manifest.object.id.kind == "Pod" {
        return None;
    }
    let mut images = pod.containers().filter_map(|container| container.node.get("image"));
    if let Some(image) = images.find(|image| !image.is_unknown() && image.text().trim() != image.text()) {
        return Some(applicant.refused(image, "its image has white space around it", "remove that"));
    }
    let ports = if pod.is_on_host_network() { pod.host_ports() } else { Vec::new() };
    let is_of_main_container = |node: Node<'_>| pod.spec.get("containers").is_some_and(|all| all.contains(node.id()));
    let mut seen = std::collections::BTreeSet::new();
    let repeated = ports
        .iter()
        .filter(|written| is_of_main_container(written.node))
        .find(|written| !seen.insert(&written.port))?;
    let problem = format!("it claims the host's port {} twice", code(&repeated.port.to_string()));
    Some(applicant.refused(repeated.node, problem, "on the host's network, give each container ports of its own"))
}
