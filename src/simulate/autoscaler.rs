//! The replicas that cluster-proportional-autoscaler gives its target, as it does for CoreDNS.
//!
//! Mirrors its linear and ladder controllers. A group counts at its smallest size.

use serde::Deserialize;

use crate::kube::{Object, ObjectId};
use crate::model::{Cluster, Label, NodeGroup};
use crate::yaml::Node;

const MODES: [&str; 2] = ["linear", "ladder"];

#[derive(Debug)]
pub struct Scaled {
    pub target: ObjectId,
    pub replicas: u32,
    /// The index of the autoscaler's manifest in the cluster.
    pub autoscaler: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Linear(Parameters),
    Ladder(Parameters),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameters {
    cores_per_replica: f64,
    nodes_per_replica: f64,
    min: u32,
    max: u32,
    prevent_single_point_failure: bool,
    /// Pairs of `[cluster size, replicas]`. Each applies from that size up.
    cores_to_replicas: Vec<[u32; 2]>,
    nodes_to_replicas: Vec<[u32; 2]>,
    include_unschedulable_nodes: bool,
}

pub fn holds_autoscaler_parameters(object: &Object) -> bool {
    object.is("", "ConfigMap") && MODES.iter().any(|mode| object.root().dig(&["data", mode]).is_some())
}

pub fn targets(cluster: &Cluster) -> Vec<Scaled> {
    let manifests = cluster.manifests.iter().enumerate();
    manifests.filter_map(|(index, manifest)| scaled_by(&manifest.object, index, cluster)).collect()
}

fn scaled_by(object: &Object, index: usize, cluster: &Cluster) -> Option<Scaled> {
    if object.workload.as_ref()?.replicas == Some(0) {
        return None;
    }
    let container = object.addon_pod()?.spec.items_at(&["containers"]).next()?;
    let words = container.items_at(&["command"]).chain(container.items_at(&["args"])).map(Node::text);
    let flag = |name: &str| words.clone().find_map(|word| word.strip_prefix(name));
    let (kind, name) = flag("--target=")?.split_once('/')?;
    let namespace = flag("--namespace=").unwrap_or(object.id.namespace());
    let find = |kind: &str, name: &str| {
        let mut objects = cluster.manifests.iter().map(|manifest| &manifest.object);
        objects.find(|object| {
            object.id.name() == name && object.id.kind.eq_ignore_ascii_case(kind) && object.id.namespace() == namespace
        })
    };
    // In a live cluster the autoscaler has already set the replicas, so the dump is right.
    let target = find(kind, name).filter(|target| !target.is_live())?;
    let text = match flag("--configmap=").and_then(|name| find("ConfigMap", name)) {
        Some(config) => {
            let (mode, parameters) = config.root().entries_at(&["data"]).next()?;
            format!(r#"{{"{}": {}}}"#, mode.text(), parameters.text())
        }
        None => flag("--default-params=")?.to_owned(),
    };
    let labels: Vec<&str> = flag("--nodelabels=").into_iter().flat_map(|selector| selector.split(',')).collect();
    let counted: Vec<&NodeGroup> =
        cluster.nodes.iter().filter(|node| labels.iter().all(|label| may_have(node, label))).collect();
    let replicas = replicas(&serde_json::from_str(&text).ok()?, &counted);
    Some(Scaled { target: target.id.clone(), replicas, autoscaler: index })
}

/// `requirement` is `key`, `!key`, `key=value` or `key!=value`. A node with an unknown label counts.
fn may_have(node: &NodeGroup, requirement: &str) -> bool {
    let (key, value) = requirement.split_once('=').map_or((requirement, None), |(key, value)| (key, Some(value)));
    let is_negated = key.starts_with('!') || key.ends_with('!');
    match node.label(key.trim_matches(['!', ' '])) {
        Label::Unknown => true,
        Label::Absent => is_negated,
        Label::Is(actual) => value.is_none_or(|value| value.trim_start_matches('=') == actual) != is_negated,
    }
}

fn replicas(mode: &Mode, groups: &[&NodeGroup]) -> u32 {
    let (Mode::Linear(parameters) | Mode::Ladder(parameters)) = mode;
    let (mut nodes, mut cores) = (0.0, 0.0);
    for group in groups.iter().filter(|group| !group.is_cordoned || parameters.include_unschedulable_nodes) {
        let size = f64::from(group.fewest());
        nodes += size;
        cores += size * group.allocatable.get("cpu").map_or(0.0, |cpu| cpu.millis() as f64 / 1000.0);
    }
    let cores = f64::ceil(cores);
    match mode {
        Mode::Ladder(_) => step(&parameters.cores_to_replicas, cores).max(step(&parameters.nodes_to_replicas, nodes)),
        Mode::Linear(_) => {
            let by_cores = parameters.in_proportion(cores, parameters.cores_per_replica);
            let by_nodes = parameters.in_proportion(nodes, parameters.nodes_per_replica);
            let least = if parameters.prevent_single_point_failure && nodes > 1.0 { 2 } else { 1 };
            by_cores.max(by_nodes).max(least)
        }
    }
}

impl Parameters {
    fn in_proportion(&self, size: f64, per_replica: f64) -> u32 {
        if per_replica <= 0.0 {
            return 1;
        }
        let replicas = (size / per_replica).ceil() as u32;
        let most = if self.max == 0 { u32::MAX } else { self.max };
        replicas.min(most).max(self.min)
    }
}

/// The replicas of the highest step that `size` reaches, or of the lowest step if it reaches none.
fn step(steps: &[[u32; 2]], size: f64) -> u32 {
    let reached = steps.iter().filter(|[from, _]| f64::from(*from) <= size).max();
    reached.or(steps.iter().min()).map_or(0, |[_, replicas]| *replicas)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::Quantity;

    fn count(parameters: &str, nodes: usize) -> u32 {
        let mut node = NodeGroup::default();
        node.allocatable.insert("cpu".to_owned(), Quantity::from_units(64));
        replicas(&serde_json::from_str(parameters).unwrap(), &vec![&node; nodes])
    }

    #[test]
    fn the_larger_of_the_counts_by_cores_and_by_nodes_wins() {
        let linear =
            r#"{"linear": {"coresPerReplica": 256, "nodesPerReplica": 16, "preventSinglePointFailure": true}}"#;
        assert_eq!([1, 2, 8, 9].map(|nodes| count(linear, nodes)), [1, 2, 2, 3]);
        assert_eq!(count(r#"{"linear": {"nodesPerReplica": 1, "min": 3, "max": 5}}"#, 2), 3);
        assert_eq!(count(r#"{"linear": {"nodesPerReplica": 1, "min": 3, "max": 5}}"#, 9), 5);
    }

    #[test]
    fn a_ladder_takes_the_last_step_that_is_reached() {
        let ladder = r#"{"ladder": {"nodesToReplicas": [[8, 4], [2, 1], [3, 2]]}}"#;
        assert_eq!([1, 3, 7, 8].map(|nodes| count(ladder, nodes)), [1, 2, 2, 4]);
    }
}
