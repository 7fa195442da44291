//! What changes in each host or group of nodes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::FieldChange;
use super::fields::{Difference, UNKNOWN, differences, shown};
use super::settings::is_within;
use crate::catalog::ADDONS;
use crate::kube::label;
use crate::model::{Cluster, Label, NodeGroup};
use crate::simulate::Simulation;

#[derive(Debug, Default)]
pub struct NodeDetails {
    pub changes: Vec<FieldChange>,
    /// Its machines must be replaced for the change to reach them.
    pub is_replaced: bool,
    /// For one that is new, the DaemonSets that run on others like it and will not run on it.
    pub absent_daemon_sets: Vec<String>,
}

pub fn changes(
    before: &Cluster,
    now: &Simulation,
    settings: &[FieldChange],
    has_new_kubernetes: bool,
) -> BTreeMap<String, NodeDetails> {
    let old: BTreeMap<&str, &NodeGroup> = before.nodes.iter().map(|node| (node.name.as_str(), node)).collect();
    let facts = now.source().map(|source| &source.catalog().running_cluster);
    let is_changed =
        |names: &[String]| settings.iter().any(|change| names.iter().any(|name| is_within(&change.field, name)));
    let mut all = BTreeMap::new();
    for (index, node) in now.nodes.iter().enumerate() {
        let Some(counterpart) = old.get(node.name.as_str()) else {
            all.insert(node.name.clone(), new_node(now, index));
            continue;
        };
        let mut changes = seen_by_scheduler(counterpart, node);
        let mut is_replaced = false;
        for Difference { path, before, after } in differences(&spec_of(counterpart), &spec_of(node)) {
            let field = path.to_string();
            let is_among = |names: &[String]| names.iter().any(|name| is_within(&field, name));
            if is_same_set(before, after) {
                continue;
            }
            is_replaced |= facts.is_some_and(|facts| !is_among(&facts.keeps_machines));
            if changes.is_empty() || !facts.is_some_and(|facts| is_among(&facts.node_settings)) {
                changes.push(FieldChange::of_setting(&field, before, after));
            }
        }
        // One of these labels says which cluster the group is of.
        for Difference { path, before, after } in differences(&object_labels(counterpart), &object_labels(node)) {
            changes.push(FieldChange::of_setting(&format!("metadata.labels{path}"), before, after));
        }
        if let Some(facts) = facts.filter(|_| node.spec.is_some()) {
            is_replaced |= has_new_kubernetes
                || is_changed(&facts.replaces_all)
                || (node.is_control_plane() && is_changed(&facts.replaces_control_plane));
        }
        if is_replaced || !changes.is_empty() {
            all.insert(node.name.clone(), NodeDetails { changes, is_replaced, ..NodeDetails::default() });
        }
    }
    all
}

fn spec_of(node: &NodeGroup) -> Value {
    node.spec.as_ref().map(|spec| spec.node().to_json()).unwrap_or_default()
}

fn object_labels(node: &NodeGroup) -> Value {
    let labels = node.spec.as_ref().and_then(|spec| spec.node().parent()?.dig(&["metadata", "labels"]));
    labels.map(|labels| labels.to_json()).unwrap_or_default()
}

/// The order of a group's taints or subnets means nothing.
fn is_same_set(before: &Value, after: &Value) -> bool {
    let sorted = |value: &Value| {
        Some(
            value
                .as_array()?
                .iter()
                .map(Value::as_str)
                .collect::<Option<BTreeSet<_>>>()?
                .into_iter()
                .collect::<Vec<_>>()
                .join("\n"),
        )
    };
    sorted(before).is_some_and(|before| Some(before) == sorted(after))
}

fn seen_by_scheduler(before: &NodeGroup, now: &NodeGroup) -> Vec<FieldChange> {
    let label = |node: &NodeGroup, key: &str| match node.label(key) {
        Label::Is(value) => shown(&value.into()),
        Label::Unknown => Some(UNKNOWN.to_owned()),
        Label::Absent => None,
    };
    let keys: BTreeSet<&String> = before.labels.keys().chain(now.labels.keys()).collect();
    let mut changes = Vec::new();
    for key in keys {
        // Other labels that follow from the machine type would only repeat it.
        let is_implied =
            [before, now].iter().any(|node| node.labels.get(key).is_some_and(|label| label.bypasses_render));
        let name = match ADDONS.label_words.get(key) {
            Some(word) => word.clone(),
            None if is_implied => continue,
            None => format!("label {key}"),
        };
        changes.extend(FieldChange::of_texts(&name, label(before, key), label(now, key)));
    }
    let [old, new] = [before, now]
        .map(|node| node.taints.iter().map(|taint| label::show_taint(&taint.taint)).collect::<BTreeSet<_>>());
    if before.unknown_taints.is_some() == now.unknown_taints.is_some() {
        changes
            .extend(old.difference(&new).filter_map(|taint| FieldChange::of_texts("taint", Some(taint.clone()), None)));
        changes
            .extend(new.difference(&old).filter_map(|taint| FieldChange::of_texts("taint", None, Some(taint.clone()))));
    } else {
        let taints = |node: &NodeGroup, all| {
            Some(if node.unknown_taints.is_some() {
                UNKNOWN.to_owned()
            } else {
                format!("[{}]", Vec::from_iter::<BTreeSet<String>>(all).join(", "))
            })
        };
        changes.extend(FieldChange::of_texts("taints", taints(before, old), taints(now, new)));
    }
    let zones = |node: &NodeGroup| {
        Some(BTreeSet::from_iter(node.zones.iter().cloned()).into_iter().collect::<Vec<_>>().join("+"))
            .filter(|zones| !zones.is_empty())
    };
    changes.extend(FieldChange::of_texts("zones", zones(before), zones(now)));
    changes.extend(FieldChange::of_texts(
        "cordoned",
        Some(before.is_cordoned.to_string()),
        Some(now.is_cordoned.to_string()),
    ));
    changes
}

fn new_node(cluster: &Simulation, index: usize) -> NodeDetails {
    let node = &cluster.nodes[index];
    let is_alike = |other: usize| cluster.nodes[other].is_control_plane() == node.is_control_plane();
    let daemon_sets = cluster.running_workloads().filter(|placed| placed.manifest.object.id.kind == "DaemonSet");
    let absent = daemon_sets.filter(|placed| {
        placed.placement.verdicts[index].is_excluded() && placed.placement.verdicts.possible().any(is_alike)
    });
    let mut changes = seen_by_scheduler(&NodeGroup::default(), node);
    changes.retain(|change| change.values.before.is_none() && !change.field.starts_with("label "));
    let machine = node.spec.as_ref().and_then(|spec| spec.node().str_at(&["machineType"]));
    changes.splice(0..0, FieldChange::of_texts("machineType", None, machine.map(str::to_owned)));
    NodeDetails {
        changes,
        is_replaced: false,
        absent_daemon_sets: absent.map(|placed| placed.short_name().to_owned()).collect(),
    }
}
