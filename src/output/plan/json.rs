//! The plan for programs. Fields may be added; none is renamed or removed.

use serde_json::{Value, json};

use crate::base::text::Place;
use crate::change::{FieldChange, NodeDetails};
use crate::diff::plan::{ClusterChange, Footprint, NodeKind, NodeState, Plan, WorkloadChange};
use crate::kube::{ObjectId, Quantity};
use crate::output::json::entries;
use crate::report::suppress::hidden::{Hidden, HiddenThing};
use crate::simulate::Amounts;

pub fn of(plan: &Plan<'_>) -> Value {
    json!({
        "version": 1,
        "headline": plan.headline(),
        "is_undecided": plan.is_undecided(),
        "unread": plan.unread.iter().map(Place::path).collect::<Value>(),
        "hidden": plan.hidden.iter().map(hidden).collect::<Value>(),
        "findings": entries(&plan.new),
        "resolved": entries(&plan.resolved),
        "clusters": plan.clusters.iter().map(cluster).collect::<Value>(),
    })
}

fn in_base_units(amounts: Amounts<Option<Quantity>>) -> Value {
    let clamped = |number: i128| number.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    json!({
        "cpu_millis": amounts.cpu.map(|cpu| clamped(cpu.millis())),
        "memory_bytes": amounts.memory.map(|memory| clamped(memory.units())),
    })
}

fn known(amounts: Amounts<Quantity>) -> Value {
    in_base_units(Amounts::of(|resource| Some(amounts.get(resource))))
}

fn hidden(hidden: &Hidden) -> Value {
    match &hidden.what {
        HiddenThing::Finding(finding) => {
            json!({"by": hidden.by, "finding": entries(std::slice::from_ref(finding))[0], "path": null})
        }
        HiddenThing::Excluded(path) => json!({"by": hidden.by, "finding": null, "path": path}),
    }
}

fn field(change: &FieldChange) -> Value {
    json!({"field": change.field, "before": change.values.before, "after": change.values.after})
}

fn fields(changes: &[FieldChange]) -> Value {
    changes.iter().map(field).collect()
}

fn cluster(cluster: &ClusterChange<'_>) -> Value {
    let details = cluster.details;
    let node = |(name, node): (&String, &NodeDetails)| json!({"name": name, "fields": fields(&node.changes), "replaced": node.is_replaced, "absent_daemon_sets": node.absent_daemon_sets});
    let object = |(id, change): &(ObjectId, &str)| json!({"kind": id.kind, "namespace": id.namespace, "name": id.name, "change": change});
    json!({
        "compared": !cluster.is_unseen, "unseen": cluster.unseen, "kubernetes": details.kubernetes.as_ref().map(field),
        "nodes": details.nodes.iter().map(node).collect::<Value>(), "objects": details.objects.iter().map(object).collect::<Value>(),
        "undecided_settings": fields(&details.undecided_settings), "other_settings": fields(&details.other_settings),
        "steps": cluster.steps().map(|step| step.text.as_str()).collect::<Value>(),
        "name": cluster.name, "gained": cluster.nodes_that_are("added"), "lost": cluster.nodes_that_are("removed"),
        "workloads": cluster.workloads.iter().map(workload).collect::<Value>(),
        "room": cluster.node_kinds.iter().filter(|kind| kind.changes()).map(room).collect::<Value>(),
    })
}

fn workload(workload: &WorkloadChange<'_>) -> Value {
    let footprint = workload.footprint.map(|side: Footprint| {
        let mut value = in_base_units(side.requested);
        value["replicas"] = side.replicas.into();
        value["scheduled"] = side.scheduled.into();
        value
    });
    json!({
        "kind": workload.id.kind, "namespace": workload.id.namespace, "name": workload.id.name, "change": workload.footprint.change(),
        "gained": workload.gained, "lost": workload.lost, "before": footprint.before, "after": footprint.after,
        "in_doubt": workload.in_doubt, "fields": fields(workload.fields),
    })
}

fn room(kind: &NodeKind) -> Value {
    let state = kind.state.map(|side: NodeState| {
        json!({
            "min_size": side.size.map(|size| size.min), "max_size": side.size.and_then(|size| size.max),
            "requested": known(side.requested), "left": in_base_units(side.left),
        })
    });
    json!({"nodes": kind.names, "before": state.before, "after": state.after})
}
