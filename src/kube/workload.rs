//! One view over all the kinds that run pods.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet};
use k8s_openapi::api::batch::v1::{CronJob, Job};
use k8s_openapi::api::core::v1::{
    self as core, Affinity, PodSpec, PodTemplateSpec, ReplicationController, Toleration, TopologySpreadConstraint,
};
use serde::de::DeserializeOwned;

use super::decode::{Mismatch, Problem, decode};
use super::{HostPort, Pod, Quantity};
use crate::base::words::nearest;
use crate::yaml::{Node, NodeId};

type Decoded = (Option<PodTemplateSpec>, Vec<Mismatch>);

struct WorkloadKind {
    name: &'static str,
    api_version: &'static str,
    pod_spec: &'static [&'static str],
    /// The field that counts its pods. Without one, it runs a single pod or one per node.
    count: &'static [&'static str],
    decode: fn(Node<'_>) -> Decoded,
}

fn template<T: DeserializeOwned + Default>(node: Node<'_>, pick: fn(T) -> Option<PodTemplateSpec>) -> Decoded {
    let (decoded, mismatches) = decode(node);
    (pick(decoded), mismatches)
}

const TEMPLATE: &[&str] = &["spec", "template", "spec"];
const REPLICAS: &[&str] = &["spec", "replicas"];
const KINDS: [WorkloadKind; 8] = [
    WorkloadKind {
        name: "Pod",
        api_version: "v1",
        pod_spec: &["spec"],
        count: &[],
        decode: |node| {
            template(node, |pod: core::Pod| Some(PodTemplateSpec { metadata: Some(pod.metadata), spec: pod.spec }))
        },
    },
    WorkloadKind {
        name: "Deployment",
        api_version: "apps/v1",
        pod_spec: TEMPLATE,
        count: REPLICAS,
        decode: |node| template(node, |workload: Deployment| Some(workload.spec?.template)),
    },
    WorkloadKind {
        name: "DaemonSet",
        api_version: "apps/v1",
        pod_spec: TEMPLATE,
        count: &[],
        decode: |node| template(node, |workload: DaemonSet| Some(workload.spec?.template)),
    },
    WorkloadKind {
        name: "StatefulSet",
        api_version: "apps/v1",
        pod_spec: TEMPLATE,
        count: REPLICAS,
        decode: |node| template(node, |workload: StatefulSet| Some(workload.spec?.template)),
    },
    WorkloadKind {
        name: "ReplicaSet",
        api_version: "apps/v1",
        pod_spec: TEMPLATE,
        count: REPLICAS,
        decode: |node| template(node, |workload: ReplicaSet| workload.spec?.template),
    },
    WorkloadKind {
        name: "ReplicationController",
        api_version: "v1",
        pod_spec: TEMPLATE,
        count: REPLICAS,
        decode: |node| template(node, |workload: ReplicationController| workload.spec?.template),
    },
    WorkloadKind {
        name: "Job",
        api_version: "batch/v1",
        pod_spec: TEMPLATE,
        count: &["spec", "parallelism"],
        decode: |node| template(node, |workload: Job| Some(workload.spec?.template)),
    },
    WorkloadKind {
        name: "CronJob",
        api_version: "batch/v1",
        pod_spec: &["spec", "jobTemplate", "spec", "template", "spec"],
        count: &["spec", "jobTemplate", "spec", "parallelism"],
        decode: |node| template(node, |workload: CronJob| Some(workload.spec?.job_template.spec?.template)),
    },
];

#[derive(Debug)]
pub struct Workload {
    /// The kind and API version as they must be written.
    pub kind: &'static str,
    pub api_version: &'static str,
    pub pod_spec_path: &'static [&'static str],
    pub pod_spec: Option<NodeId>,
    /// `None` for a DaemonSet.
    pub replicas: Option<u32>,
    pub replicas_node: Option<NodeId>,
    pub mismatches: Vec<Mismatch>,
    pub scheduling: Arc<Scheduling>,
}

impl Workload {
    pub fn is_kind(kind: &str) -> bool {
        KINDS.iter().any(|known| known.name == kind)
    }

    /// Whether its pods end by themselves.
    pub fn is_job(&self) -> bool {
        self.kind.ends_with("Job")
    }

    pub fn is_mistyped(&self) -> bool {
        self.mismatches.iter().any(|mismatch| !matches!(mismatch.problem, Problem::UnknownField { .. }))
    }

    /// Whether the node is a scalar, list or map where Kubernetes has another of the three.
    pub fn has_wrong_shape(&self, node: Node<'_>) -> bool {
        let Ok(index) = self.mismatches.binary_search_by_key(&node.id(), |mismatch| mismatch.node) else {
            return false;
        };
        let wants_collection =
            matches!(self.mismatches[index].problem, Problem::WrongType { expected: "a map" | "a list" });
        wants_collection || !node.kind().is_scalar()
    }

    pub(super) fn read(root: Node<'_>, api_version: &str, kind: &str) -> Option<Self> {
        // A group with a dot is a custom resource that only shares the kind's name.
        if api_version.contains('.') {
            return None;
        }
        let is_misspelt =
            |known: &&WorkloadKind| known.api_version == api_version && nearest(kind, [known.name]).is_some();
        let known = KINDS
            .iter()
            .find(|known| known.name.eq_ignore_ascii_case(kind))
            .or_else(|| KINDS.iter().find(is_misspelt))?;
        let (template, mut mismatches) = (known.decode)(root);
        mismatches.sort_by_key(|mismatch| mismatch.node);
        let pod_spec = root.dig(known.pod_spec).filter(|spec| spec.is_map());
        if api_version != known.api_version {
            // An old API version had other fields around the pod.
            mismatches.retain(|mismatch| pod_spec.is_some_and(|spec| spec.contains(mismatch.node)));
        }
        let count = if known.count.is_empty() { None } else { root.dig(known.count) };
        let replicas = count.and_then(Node::as_int).map_or(1, |count| count.clamp(0, i32::MAX.into()) as u32);
        Some(Self {
            kind: known.name,
            api_version: known.api_version,
            pod_spec_path: known.pod_spec,
            pod_spec: pod_spec.map(Node::id),
            replicas: if known.name == "DaemonSet" { None } else { Some(replicas) },
            replicas_node: count.map(Node::id),
            mismatches,
            scheduling: Arc::new(Scheduling::new(template.unwrap_or_default(), pod_spec.map(|spec| Pod { spec }))),
        })
    }
}

/// What the scheduler reads of a pod. Its maps are sorted slices, as a `BTreeMap` of one entry is
/// larger than many a manifest.
#[derive(Clone, Debug)]
pub struct Scheduling {
    /// Sorted.
    pub labels: Box<[(String, String)]>,
    pub node_selector: Box<[(String, String)]>,
    pub affinity: Option<Box<Affinity>>,
    pub tolerations: Box<[Toleration]>,
    pub spread: Box<[TopologySpreadConstraint]>,
    pub node_name: Option<String>,
    pub host_network: bool,
    pub host_ports: Box<[HostPort]>,
    pub requests: Box<[(String, Quantity)]>,
}

impl Scheduling {
    pub fn label(&self, key: &str) -> Option<&str> {
        let at = self.labels.binary_search_by(|(label_key, _)| label_key.as_str().cmp(key)).ok()?;
        Some(&self.labels[at].1)
    }

    pub fn request(&self, resource: &str) -> Quantity {
        self.requests.iter().find(|(name, _)| name == resource).map_or(Quantity::ZERO, |(_, amount)| *amount)
    }

    pub fn set_request(&mut self, resource: &str, amount: Quantity) {
        let others = self.requests.iter().filter(|(name, _)| name != resource).cloned();
        self.requests = others.chain([(resource.to_owned(), amount)]).collect();
    }

    fn new(template: PodTemplateSpec, pod: Option<Pod<'_>>) -> Self {
        let spec: PodSpec = template.spec.unwrap_or_default();
        let host_network = spec.host_network.unwrap_or_default();
        Self {
            host_ports: pod.into_iter().flat_map(Pod::host_ports).map(|written| written.port).collect(),
            labels: template.metadata.and_then(|metadata| metadata.labels).into_iter().flatten().collect(),
            node_selector: spec.node_selector.into_iter().flatten().collect(),
            affinity: spec.affinity.map(Box::new),
            tolerations: spec.tolerations.into_iter().flatten().collect(),
            spread: spec.topology_spread_constraints.into_iter().flatten().collect(),
            node_name: spec.node_name.filter(|name| !name.is_empty()),
            host_network,
            requests: pod.map(Pod::requests).unwrap_or_default(),
        }
    }
}
