//! The nodes of the source, filled in from those of the render.

use std::collections::BTreeMap;

use super::Disagreements;
use crate::base::text::Place;
use crate::base::words::code;
use crate::catalog::{Catalog, Role, Version, split_label};
use crate::kube::label;
use crate::model::{Cluster, Description, Label, NodeGroup, Origin};

pub fn reconcile(description: &mut Description, cluster: &mut Cluster, disagreements: &mut Disagreements) {
    let mut nodes = std::mem::take(&mut description.source_nodes);
    let rendered = std::mem::take(&mut description.rendered_nodes);
    cluster.further_nodes = description.nodes_on_demand;
    match (rendered.first(), description.source.as_deref()) {
        (None, _) => cluster.further_nodes = cluster.further_nodes.or(description.unlisted_nodes),
        (Some(first), source) => {
            let mut comparison = Comparison {
                catalog: source.map(|source| source.catalog()),
                kubernetes: description.kubernetes,
                render: first.origin.place().map(Place::whole_file).unwrap_or_default(),
                disagreements,
            };
            let lists_all = description.unlisted_nodes.is_none() && !nodes.is_empty();
            comparison.all_nodes(&mut nodes, rendered, lists_all);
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
    /// Stands for the render where it lacks a node.
    render: Place,
    disagreements: &'a mut Disagreements,
}

impl Comparison<'_> {
    fn all_nodes(&mut self, nodes: &mut Vec<NodeGroup>, rendered: Vec<NodeGroup>, source_lists_all: bool) {
        let mut unmatched: BTreeMap<String, usize> =
            nodes.iter().enumerate().map(|(index, node)| (node.name.clone(), index)).collect();
        for rendered in rendered {
            match unmatched.remove(&rendered.name) {
                Some(index) => self.one_node(&mut nodes[index], rendered),
                None if source_lists_all => {
                    let problem = format!("only the render has the {} {}", noun(&rendered), rendered.name);
                    let place = rendered.origin.place().unwrap_or(&self.render);
                    self.disagreements.add(&rendered.name, problem, None, place);
                }
                None => nodes.push(rendered),
            }
        }
        for node in unmatched.into_values().map(|index| &nodes[index]) {
            let problem = format!("the render lacks the {} {}", noun(node), node.name);
            self.disagreements.add(&node.name, problem, node.origin.source_line(), &self.render);
        }
    }

    fn one_node(&mut self, node: &mut NodeGroup, rendered: NodeGroup) {
        let knows_role = node.unknown_labels.is_none() || node.is_control_plane();
        if knows_role && node.is_control_plane() != rendered.is_control_plane() {
            let problem = format!("the render has another role for the {} {}", noun(node), node.name);
            let place = rendered.origin.place().unwrap_or(&self.render);
            self.disagreements.add(&node.name, problem, node.origin.source_line(), place);
            return;
        }
        self.labels(node, &rendered);
        self.taints(node, &rendered);
    }

    fn labels(&mut self, node: &mut NodeGroup, rendered: &NodeGroup) {
        let mut differing = Vec::new();
        for (key, own) in node.labels.iter_mut().filter(|(_, own)| !own.bypasses_render) {
            let Origin::Source(line) = &own.origin else { continue };
            let shown = code(&format!("{key}={}", own.value));
            match rendered.labels.get(key) {
                Some(other) if other.value == own.value => {}
                Some(other) => {
                    own.was = Some(other.value.as_str().into());
                    let problem =
                        format!("the render has the label {}, not {shown}", code(&format!("{key}={}", other.value)));
                    differing.push(Difference::new(key, problem, Some(line), &other.origin));
                }
                None => {
                    let problem = format!("the render lacks the label {shown}");
                    differing.push(Difference::new(key, problem, Some(line), &rendered.origin));
                }
            }
        }
        for (key, other) in &rendered.labels {
            match node.label(key) {
                Label::Is(_) => {}
                Label::Unknown => _ = node.set_label(key, &other.value, other.origin.clone()),
                Label::Absent if self.is_of_another_release(key) => {}
                Label::Absent => {
                    let problem = format!("only the render has the label {}", code(key));
                    differing.push(Difference::new(key, problem, None, &other.origin));
                }
            }
        }
        node.unknown_labels = None;
        node.maybe_labels.retain(|key| rendered.maybe_labels.contains(key));
        self.record(node, differing);
    }

    fn taints(&mut self, node: &mut NodeGroup, rendered: &NodeGroup) {
        let mut differing = Vec::new();
        for own in &node.taints {
            let Origin::Source(line) = &own.origin else { continue };
            let is_recorded = !node.taints_beyond_render.contains(&own.taint.key);
            if is_recorded && rendered.taints.iter().all(|other| other.taint != own.taint) {
                let problem = format!("the render lacks the taint {}", code(&label::show_taint(&own.taint)));
                differing.push(Difference::new(&own.taint.key, problem, Some(line), &rendered.origin));
            }
        }
        for other in &rendered.taints {
            let key = &other.taint.key;
            // A taint whose value or effect changed is one disagreement, which is recorded above.
            let is_declared = node.taints.iter().any(|own| own.has_key_and_effect_of(&other.taint));
            if is_declared || differing.iter().any(|difference| difference.key == *key) {
                continue;
            }
            if node.unknown_taints.is_some() || node.maybe_taints.contains(key) {
                node.taints.push(other.clone());
            } else if !self.is_of_another_release(key) {
                let problem = format!("only the render has the taint {}", code(&label::show_taint(&other.taint)));
                differing.push(Difference::new(key, problem, None, &other.origin));
            }
        }
        node.unknown_taints = None;
        self.record(node, differing);
    }

    /// Whether a role has this label or taint with another version of Kubernetes.
    fn is_of_another_release(&self, key: &str) -> bool {
        let gives_it = |role: &Role| {
            role.labels.iter().any(|label| split_label(label).0 == key)
                || role.taints.iter().any(|taint| taint.split(['=', ':']).next() == Some(key))
        };
        let mut roles = self.catalog.iter().flat_map(|catalog| &catalog.role);
        roles.any(|role| !role.kubernetes.contains(self.kubernetes) && gives_it(role))
    }

    fn record(&mut self, node: &NodeGroup, differing: Vec<Difference>) {
        for Difference { key, problem, source, render } in differing {
            let render = render.as_ref().unwrap_or(&self.render);
            self.disagreements.add(&key, problem, source.as_ref(), render).nodes.push(node.name.clone());
        }
    }
}

/// In one label or taint of one node.
struct Difference {
    key: String,
    problem: String,
    source: Option<Place>,
    render: Option<Place>,
}

impl Difference {
    fn new(key: &str, problem: String, source: Option<&Place>, render: &Origin) -> Self {
        Self { key: key.to_owned(), problem, source: source.cloned(), render: render.place().cloned() }
    }
}

fn noun(node: &NodeGroup) -> &'static str {
    if node.size.is_some() { "group" } else { "host" }
}
