use std::sync::Arc;

use super::boot::{Boot, Why};
use super::{Room, Simulation, simulate};
use crate::base::text::Place;
use crate::kube::{Addon, Quantity, objects_in};
use crate::model::{Cluster, Manifest, NodeGroup, Origin, SharedChecks};
use crate::yaml::{self, Dialect};

fn node_with_one_core() -> NodeGroup {
    let mut node = NodeGroup { name: "worker".to_owned(), ..NodeGroup::default() };
    node.allocatable.insert("cpu".to_owned(), Quantity::from_units(1));
    node
}

/// A Deployment, or a DaemonSet if `replicas` is `None`.
fn addon(name: &str, replicas: Option<u32>, pod: &str) -> Manifest {
    let kind = if replicas.is_some() { "Deployment" } else { "DaemonSet" };
    let count = replicas.map(|replicas| format!("replicas: {replicas}, ")).unwrap_or_default();
    let spec = format!("{{{count}template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{{pod}}}}}}}");
    let text = format!("{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: {name}}}, spec: {spec}}}");
    let mut object = objects_in(&Arc::new(yaml::parse(&text, Dialect::Kubectl).unwrap()), |_| false).objects.remove(0);
    object.addon = Some(Addon::default());
    Manifest::read(Arc::new(object), SharedChecks::default(), Place::default())
}

fn requesting(cpu: &str) -> String {
    format!("containers: [{{name: main, resources: {{requests: {{cpu: {cpu}}}}}}}]")
}

fn on_one_node(manifests: Vec<Manifest>) -> Simulation {
    simulate(Arc::new(Cluster { nodes: vec![node_with_one_core()], manifests, ..Cluster::default() }))
}

#[test]
fn replicas_get_only_the_room_that_daemon_sets_leave() {
    let cluster =
        on_one_node(vec![addon("agent", None, &requesting("400m")), addon("web", Some(3), &requesting("250m"))]);
    assert_eq!(cluster.addon(1).unwrap().placement.scheduled, Some(2));
    assert_eq!(cluster.allocations[0].left("cpu"), Some(Quantity::from_millis(100)));
}

#[test]
fn a_node_is_overfull_only_above_its_allocatable_amount() {
    let overdrawn = |cpu: &str| {
        let cluster = on_one_node(vec![addon("a", None, &requesting("500m")), addon("b", None, &requesting(cpu))]);
        cluster.allocations[0].overdrawn().collect::<Vec<_>>()
    };
    assert!(overdrawn("500m").is_empty());
    assert_eq!(overdrawn("501m"), ["cpu"]);
}

#[test]
fn room_that_one_addon_takes_is_gone_for_the_next() {
    let cluster = on_one_node(vec![addon("a", None, &requesting("300m")), addon("b", None, &requesting("100m"))]);
    let [first, second] = [0, 1].map(|index| cluster.addon(index).unwrap());
    let mut room = Room::new(&cluster);
    assert_eq!(room.for_addon(second, "cpu").unwrap().amount, Quantity::from_millis(600));
    room.take(first, "cpu", Quantity::from_millis(500));
    assert_eq!(room.for_addon(second, "cpu").unwrap().amount, Quantity::from_millis(100));
}

#[test]
fn a_tainted_zone_holds_back_a_spread_unless_taints_are_honored() {
    let scheduled = |policy: &str| {
        let mut nodes = vec![node_with_one_core(), node_with_one_core()];
        nodes[0].add_labels(&["zone=a".to_owned()], &Origin::Default);
        nodes[1].add_labels(&["zone=b".to_owned()], &Origin::Default);
        nodes[1].add_taints(&["db:NoSchedule".to_owned()], &Origin::Default);
        let spread = "maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule";
        let selector = "labelSelector: {matchLabels: {app: web}}";
        let pod = format!("topologySpreadConstraints: [{{{spread}, {selector}, nodeTaintsPolicy: {policy}}}]");
        let cluster = Cluster { nodes, manifests: vec![addon("web", Some(3), &pod)], ..Cluster::default() };
        simulate(Arc::new(cluster)).placements.remove(0).unwrap().scheduled
    };
    assert_eq!(scheduled("Ignore"), Some(1));
    assert_eq!(scheduled("Honor"), Some(3));
}

fn with_calico_and_dns(calico_pod: &str) -> Simulation {
    on_one_node(vec![addon("calico-node", None, calico_pod), addon("kube-dns", Some(1), "")])
}

#[test]
fn dns_starts_one_step_after_the_network_plugin() {
    let cluster = with_calico_and_dns("hostNetwork: true, tolerations: [{operator: Exists}]");
    let boot = Boot::of(&cluster);
    assert_eq!([0, 1].map(|index| boot.step_of(cluster.addon(index).unwrap(), 0)), [Some(1), Some(2)]);
    assert_eq!(boot.arrivals(0).collect::<Vec<_>>(), [("the pod network", 1), ("cluster DNS", 2)]);
    assert!(boot.deadlocks().is_empty());
}

#[test]
fn a_network_plugin_that_does_not_tolerate_not_ready_waits_for_itself() {
    let cluster = with_calico_and_dns("hostNetwork: true");
    let boot = Boot::of(&cluster);
    let deadlocks = boot.deadlocks();
    assert_eq!(deadlocks.len(), 1);
    // DNS never starts either, but it is not part of the cycle.
    assert_eq!(boot.step_of(cluster.addon(1).unwrap(), 0), None);
    let cycle = &deadlocks[0].cycle;
    assert_eq!(cycle.iter().map(|wait| wait.addon.short_name()).collect::<Vec<_>>(), ["calico-node"]);
    assert!(matches!(&cycle[0].need.why, Why::Taint(taint) if taint.key == "node.kubernetes.io/not-ready"));
}
