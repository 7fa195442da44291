//! The nodes of the source, filled in from those of the render.

use std::collections::BTreeMap;

use super::Disagreements;
use crate::base::text::Place;
use crate::catalog::{Catalog, Role, Version, split_label};
use crate::kube::label;
use crate::model::{Cluster, Description, Difference, Label, NodeGroup, Origin, Witness};

pub fn reconcile(description: &mut Description, cluster: &mut Cluster, disagreements: &mut Disagreements) {
    let mut nodes = std::mem::take(&mut description.source_nodes);
    let rendered = std::mem::take(&mut description.rendered_nodes);
    cluster.further_nodes = description.nodes_on_demand;
    match (rendered.first(), description.source.as_deref()) {
        (None, _) => cluster.further_nodes = cluster.further_nodes.or(description.unlisted_nodes),
        (Some(first), source) => {
            let mut found = Disagreements::default();
            let fresh_nodes = description.is_render_fresh.then(|| rendered.clone());
            let mut comparison = Comparison {
                catalog: source.map(|source| source.catalog()),
                kubernetes: description.kubernetes,
                render: first.origin.place().map(Place::whole_file).unwrap_or_default(),
                disagreements: &mut found,
            };
            let lists_all = description.unlisted_nodes.is_none() && !nodes.is_empty();
            comparison.compare_nodes(&mut nodes, rendered, lists_all);
            match fresh_nodes {
                // The stamp shows that the source has not changed since the render. So a difference
                // means that we misread the source, and the render wins.
                Some(rendered) if !found.is_empty() => nodes = rendered,
                _ => *disagreements = found,
            }
        }
    }
    for node in std::mem::take(&mut description.foreign_nodes) {
        if nodes.iter().all(|known| known.name != node.name) {
            nodes.push(node);
        }
    }
    nodes.retain(|node| node.size.is_none_or(|size| size.max != Some(0)));
    cluster.nodes = nodes;
}

struct Comparison<'a> {
    catalog: Option<&'static Catalog>,
    kubernetes: Option<Version>,
    /// The place to report when the render lacks a node, and so has no line for it.
    render: Place,
    disagreements: &'a mut Disagreements,
}

impl Comparison<'_> {
    fn compare_nodes(&mut self, nodes: &mut Vec<NodeGroup>, rendered: Vec<NodeGroup>, source_lists_all: bool) {
        let mut unmatched: BTreeMap<String, usize> =
            nodes.iter().enumerate().map(|(index, node)| (node.name.clone(), index)).collect();
        for rendered in rendered {
            match unmatched.remove(&rendered.name) {
                Some(index) => self.compare_node(&mut nodes[index], rendered),
                None if source_lists_all => {
                    let difference = Difference::ExtraNode { is_group: rendered.size.is_some() };
                    let place = rendered.origin.place().unwrap_or(&self.render);
                    self.disagreements.add(Witness::Render, &rendered.name, difference, None, place);
                }
                None => nodes.push(rendered),
            }
        }
        for node in unmatched.into_values().map(|index| &nodes[index]) {
            let difference = Difference::MissingNode { is_group: node.size.is_some() };
            self.disagreements.add(Witness::Render, &node.name, difference, node.origin.source_line(), &self.render);
        }
    }

    fn compare_node(&mut self, node: &mut NodeGroup, rendered: NodeGroup) {
        let knows_role = node.unknown_labels.is_none() || node.is_control_plane();
        if knows_role && node.is_control_plane() != rendered.is_control_plane() {
            let difference = Difference::OtherRole { is_group: node.size.is_some() };
            let place = rendered.origin.place().unwrap_or(&self.render);
            self.disagreements.add(Witness::Render, &node.name, difference, node.origin.source_line(), place);
            return;
        }
        self.labels(node, &rendered);
        self.taints(node, &rendered);
    }

    fn labels(&mut self, node: &mut NodeGroup, rendered: &NodeGroup) {
        let mut differing = Vec::new();
        for (key, declared) in node.labels.iter_mut().filter(|(_, declared)| !declared.bypasses_render) {
            let Origin::Source(line) = &declared.origin else { continue };
            match rendered.labels.get(key) {
                Some(other) if other.value == declared.value => {}
                Some(other) => {
                    declared.was = Some(other.value.as_str().into());
                    let difference =
                        Difference::OtherLabel { source: declared.value.clone(), witness: other.value.clone() };
                    differing.push(NodeDifference::new(key, difference, Some(line), &other.origin));
                }
                None => {
                    let difference = Difference::MissingLabel { value: declared.value.clone() };
                    differing.push(NodeDifference::new(key, difference, Some(line), &rendered.origin));
                }
            }
        }
        for (key, other) in &rendered.labels {
            match node.label(key) {
                Label::Is(_) => {}
                Label::Unknown => _ = node.set_label(key, &other.value, other.origin.clone()),
                Label::Absent if self.is_of_another_release(key) => {}
                Label::Absent => {
                    let difference = Difference::ExtraLabel;
                    differing.push(NodeDifference::new(key, difference, None, &other.origin));
                }
            }
        }
        node.unknown_labels = None;
        node.maybe_labels.retain(|key| rendered.maybe_labels.contains(key));
        self.record(node, differing);
    }

    fn taints(&mut self, node: &mut NodeGroup, rendered: &NodeGroup) {
        let mut differing = Vec::new();
        for declared in &node.taints {
            let Origin::Source(line) = &declared.origin else { continue };
            let is_recorded = !node.taints_beyond_render.contains(&declared.taint.key);
            if is_recorded && rendered.taints.iter().all(|other| other.taint != declared.taint) {
                let difference = Difference::MissingTaint(label::show_taint(&declared.taint));
                differing.push(NodeDifference::new(&declared.taint.key, difference, Some(line), &rendered.origin));
            }
        }
        for other in &rendered.taints {
            let key = &other.taint.key;
            // A taint whose value or effect changed is one disagreement, which is recorded above.
            let is_declared = node.taints.iter().any(|declared| declared.has_key_and_effect_of(&other.taint));
            if is_declared || differing.iter().any(|difference| difference.key == *key) {
                continue;
            }
            if node.unknown_taints.is_some() || node.maybe_taints.contains(key) {
                node.taints.push(other.clone());
            } else if !self.is_of_another_release(key) {
                let difference = Difference::ExtraTaint(label::show_taint(&other.taint));
                differing.push(NodeDifference::new(key, difference, None, &other.origin));
            }
        }
        node.unknown_taints = None;
        self.record(node, differing);
    }

    /// Whether a role has this label or taint with another version of Kubernetes.
    fn is_of_another_release(&self, key: &str) -> bool {
        let has_key = |role: &Role| {
            role.labels.iter().any(|label| split_label(label).0 == key)
                || role.taints.iter().any(|taint| taint.split(['=', ':']).next() == Some(key))
        };
        let mut roles = self.catalog.iter().flat_map(|catalog| &catalog.role);
        roles.any(|role| !role.kubernetes.contains(self.kubernetes) && has_key(role))
    }

    fn record(&mut self, node: &NodeGroup, differing: Vec<NodeDifference>) {
        for NodeDifference { key, difference, source, render } in differing {
            let render = render.as_ref().unwrap_or(&self.render);
            self.disagreements
                .add(Witness::Render, &key, difference, source.as_ref(), render)
                .nodes
                .push(node.name.clone());
        }
    }
}

/// A difference in one label or taint of one node.
struct NodeDifference {
    key: String,
    difference: Difference,
    source: Option<Place>,
    render: Option<Place>,
}

impl NodeDifference {
    fn new(key: &str, difference: Difference, source: Option<&Place>, render: &Origin) -> Self {
        Self { key: key.to_owned(), difference, source: source.cloned(), render: render.place().cloned() }
    }
}
