use std::sync::Arc;

use super::*;
use crate::base::text::Place;
use crate::kube::{Addon, objects_in};
use crate::model::{Origin, SharedChecks, Size, Unknown, UnknownReason};
use crate::yaml::{self, Dialect};

fn node(name: &str, labels: &[&str], taints: &[&str]) -> NodeGroup {
    let owned = |texts: &[&str]| texts.iter().map(|text| (*text).to_owned()).collect::<Vec<_>>();
    let mut node = NodeGroup { name: name.to_owned(), ..NodeGroup::default() };
    node.add_labels(&owned(labels), &Origin::Default);
    node.add_taints(&owned(taints), &Origin::Default);
    node
}

fn placed(kind: &str, replicas: u32, pod: &str, nodes: Vec<NodeGroup>) -> Placement {
    let template = format!("{{metadata: {{labels: {{app: a}}}}, spec: {{{pod}}}}}");
    let count = if kind == "DaemonSet" { String::new() } else { format!("replicas: {replicas}, ") };
    let text = format!("{{apiVersion: apps/v1, kind: {kind}, spec: {{{count}template: {template}}}}}");
    let mut object = objects_in(&Arc::new(yaml::parse(&text, Dialect::Kubectl).unwrap()), |_| false).objects.remove(0);
    object.addon = Some(Addon::default());
    let manifest = Manifest::read(Arc::new(object), SharedChecks::default(), Place::default());
    let cluster = Cluster { nodes, manifests: vec![manifest], ..Cluster::default() };
    crate::simulate::simulate(Arc::new(cluster)).placements.remove(0).unwrap()
}

fn verdicts(kind: &str, pod: &str, nodes: Vec<NodeGroup>) -> Vec<Verdict> {
    placed(kind, 1, pod, nodes).verdicts.iter().cloned().collect()
}

#[test]
fn the_selector_is_tested_before_the_taints() {
    let nodes = vec![
        node("a", &[], &["db:NoSchedule"]),
        node("b", &["pool=x"], &["db:NoSchedule"]),
        node("c", &["pool=x"], &[]),
    ];
    let verdicts = verdicts("Deployment", "nodeSelector: {pool: x}", nodes);
    assert!(matches!(
        verdicts[..],
        [Verdict::Excluded(Reason::Selector { .. }), Verdict::Excluded(Reason::Taint { .. }), Verdict::Runs]
    ));
}

#[test]
fn only_a_daemon_set_runs_on_a_cordoned_node() {
    let cordoned = || vec![NodeGroup { is_cordoned: true, ..node("a", &[], &[]) }];
    assert_eq!(verdicts("DaemonSet", "", cordoned()), [Verdict::Runs]);
    assert_eq!(verdicts("Deployment", "", cordoned()), [Verdict::Excluded(Reason::Cordoned)]);
}

#[test]
fn unknown_taints_matter_unless_every_taint_is_tolerated() {
    let unknown = Unknown::new("node_taints", UnknownReason::Jinja, Place::default());
    let nodes = || vec![NodeGroup { unknown_taints: Some(Box::new(unknown.clone())), ..node("a", &[], &[]) }];
    assert!(matches!(verdicts("Deployment", "", nodes())[..], [Verdict::Unknown(_)]));
    assert_eq!(verdicts("Deployment", "tolerations: [{operator: Exists}]", nodes()), [Verdict::Runs]);
}

#[test]
fn a_host_port_allows_one_replica_on_each_node_of_a_group() {
    let group = NodeGroup { size: Some(Size { min: 1, max: Some(3), on_demand: false }), ..node("a", &[], &[]) };
    let pod = "containers: [{name: a, ports: [{containerPort: 53, hostPort: 53}]}]";
    assert_eq!(placed("Deployment", 5, pod, vec![group]).scheduled, Some(3));
}

#[test]
fn anti_affinity_allows_one_replica_in_each_zone() {
    let term = "{topologyKey: zone, labelSelector: {matchLabels: {app: a}}}";
    let pod = format!("affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}");
    let nodes = ["zone=a", "zone=a", "zone=b"].map(|zone| node("n", &[zone], &[])).into();
    assert_eq!(placed("Deployment", 3, &pod, nodes).scheduled, Some(2));
}
