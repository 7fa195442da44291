//! Merges a dump of the real Nodes with the nodes that the source declares. The dump adds what is
//! known only at run time, such as zones and sizes.

use std::collections::BTreeMap;

use super::Disagreements;
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::Place;
use crate::catalog::ADDONS;
use crate::kube::label;
use crate::model::{Cluster, Difference, Label, NodeGroup, NodeTaint, Witness};

pub struct Added {
    pub notice: Option<Notice>,
    /// Some real Node matches no declared node or group by name. An addon that runs there today may
    /// have no eligible node once the source is rolled out.
    pub has_undeclared_node: bool,
}

/// Replaces the cluster's nodes with the real ones, each with the labels and taints that the source
/// will give it. A declared node or group that has no real Node yet is kept.
pub fn add(mut live: Vec<NodeGroup>, cluster: &mut Cluster, disagreements: &mut Disagreements) -> Added {
    let declared = std::mem::take(&mut cluster.nodes);
    let by_name: BTreeMap<String, usize> =
        declared.iter().enumerate().map(|(index, node)| (node.name.to_lowercase(), index)).collect();
    let groups: Vec<usize> = (0..declared.len()).filter(|index| declared[*index].size.is_some()).collect();
    let mut has_live_node = vec![false; declared.len()];
    let mut has_undeclared_node = false;
    for node in &mut live {
        let named = by_node_name(node, &by_name);
        has_undeclared_node |= named.is_none();
        let Some(index) = named.or_else(|| by_labels(node, &declared, &groups)) else { continue };
        has_live_node[index] = true;
        apply_source(&declared[index], node, disagreements);
    }

    let mut notice = None;
    if has_live_node.contains(&true) {
        let not_yet_created = declared.into_iter().zip(has_live_node).filter(|(_, has_live_node)| !has_live_node);
        live.extend(not_yet_created.map(|(node, _)| node));
    } else if !declared.is_empty() {
        let dump = live[0].origin.place().map(Place::whole_file).unwrap_or_default();
        let name = cluster.unique_name().unwrap_or_default();
        let problem =
            format!("none of these Nodes is one that {name} declares, so the addons are placed on the dump's alone");
        notice =
            Some(Notice::new(NoticeKind::AmbiguousCluster, &dump, problem, "check that it is a dump of this cluster"));
    }
    // A dump lists every node that there is, but not those that are started on demand.
    if live.iter().all(|node| node.size.is_none_or(|size| !size.on_demand)) && !has_on_demand_label(&live) {
        cluster.further_nodes = None;
    }
    cluster.nodes = live;
    Added { notice, has_undeclared_node }
}

fn has_on_demand_label(nodes: &[NodeGroup]) -> bool {
    nodes.iter().any(|node| ADDONS.on_demand_labels.iter().any(|key| node.labels.contains_key(key)))
}

/// Finds the declared node or group by a label that names the Node's group, by the Node's name, or
/// by that name without its domain.
fn by_node_name(node: &NodeGroup, by_name: &BTreeMap<String, usize>) -> Option<usize> {
    let short_name = node.name.split('.').next().unwrap_or_default();
    let groups = ADDONS.group_name_labels.iter().filter_map(|key| Some(node.labels.get(key)?.value.as_str()));
    groups.chain([node.name.as_str(), short_name]).find_map(|name| by_name.get(&name.to_lowercase()).copied())
}

/// The group of the Node's role whose declared labels match it best. `None` if there is a tie.
fn by_labels(node: &NodeGroup, declared: &[NodeGroup], groups: &[usize]) -> Option<usize> {
    let mut by_score: BTreeMap<isize, Vec<usize>> = BTreeMap::new();
    for index in groups.iter().filter(|index| declared[**index].is_control_plane() == node.is_control_plane()) {
        let written = declared[*index].labels.iter().filter(|(_, label)| label.origin.source_line().is_some());
        let score = written.map(|(key, label)| if node.label(key) == Label::Is(&label.value) { 1 } else { -1 }).sum();
        by_score.entry(score).or_default().push(*index);
    }
    match by_score.pop_last()?.1[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// The source is what the next rollout applies, so it wins. Each difference is recorded, because
/// until that rollout the scheduler goes by the real Node.
fn apply_source(declared: &NodeGroup, node: &mut NodeGroup, disagreements: &mut Disagreements) {
    let (node_name, node_line) = (node.name.clone(), node.origin.place().cloned().unwrap_or_default());
    let mut record = |key: &str, difference, source_line: &Place, real_line: Option<&Place>| {
        let real_line = real_line.unwrap_or(&node_line);
        disagreements
            .add(Witness::RealNodes, key, difference, Some(source_line), real_line)
            .nodes
            .push(node_name.clone());
    };
    for (key, label) in &declared.labels {
        let Some(source_line) = label.origin.source_line() else { continue };
        let mut label = label.clone();
        match node.labels.get(key) {
            Some(real) if real.value == label.value => {}
            Some(real) => {
                label.was = Some(real.value.as_str().into());
                let difference = Difference::OtherLabel { source: label.value.clone(), witness: real.value.clone() };
                record(key, difference, source_line, real.origin.place());
            }
            // A label from an instance's tag is only a hint to the cluster autoscaler.
            None if label.bypasses_render => {}
            None => record(key, Difference::MissingLabel { value: label.value.clone() }, source_line, None),
        }
        node.labels.insert(key.clone(), label);
    }
    for NodeTaint { taint, origin } in &declared.taints {
        let Some(source_line) = origin.source_line() else { continue };
        let shown = label::show_taint(taint);
        if node.taints.iter().all(|real| label::show_taint(&real.taint) != shown) {
            record(&taint.key, Difference::MissingTaint(shown), source_line, None);
        }
        node.declare_taint(taint.clone(), origin.clone());
    }
}
