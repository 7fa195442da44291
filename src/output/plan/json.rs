//! The plan for programs. Fields may be added; none is renamed or removed.

use serde_json::{Value, json};

use crate::diff::plan::{ClusterChange, Footprint, NodeKind, NodeState, Plan, WorkloadChange};
use crate::kube::Quantity;
use crate::output::json::entries;
use crate::simulate::Amounts;

pub fn of(plan: &Plan) -> Value {
    json!({
        "version": 1,
        "headline": plan.headline(),
        "findings": entries(&plan.new),
        "resolved": entries(&plan.resolved),
        "clusters": plan.clusters.iter().map(cluster).collect::<Value>(),
    })
}

fn amounts(own: Amounts<Option<Quantity>>) -> Value {
    let clamped = |number: i128| number.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    json!({
        "cpu_millis": own.cpu.map(|cpu| clamped(cpu.millis())),
        "memory_bytes": own.memory.map(|memory| clamped(memory.units())),
    })
}

fn known(own: Amounts<Quantity>) -> Value {
    amounts(Amounts::of(|resource| Some(own.get(resource))))
}

fn cluster(own: &ClusterChange) -> Value {
    let nodes = |change: &str| {
        let kinds = own.node_kinds.iter().filter(|kind| kind.state.change() == change);
        let mut names: Vec<&String> = kinds.flat_map(|kind| &kind.names).collect();
        names.sort();
        names
    };
    json!({
        "name": own.name, "gained": nodes("added"), "lost": nodes("removed"),
        "workloads": own.workloads.iter().map(workload).collect::<Value>(),
        "room": own.node_kinds.iter().filter(|kind| kind.changes()).map(room).collect::<Value>(),
    })
}

fn workload(own: &WorkloadChange) -> Value {
    let footprint = own.footprint.map(|side: Footprint| {
        let mut value = known(side.requested);
        value["replicas"] = side.replicas.into();
        value["scheduled"] = side.scheduled.into();
        value
    });
    json!({
        "kind": own.id.kind, "namespace": own.id.namespace, "name": own.id.name, "change": own.footprint.change(),
        "gained": own.gained, "lost": own.lost, "before": footprint.before, "after": footprint.after,
    })
}

fn room(kind: &NodeKind) -> Value {
    let state = kind.state.map(|side: NodeState| {
        json!({
            "min_size": side.size.map(|size| size.min), "max_size": side.size.and_then(|size| size.max),
            "requested": known(side.requested), "left": amounts(side.left),
        })
    });
    json!({"nodes": kind.names, "before": state.before, "after": state.after})
}
