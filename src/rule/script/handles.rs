//! What scripts hold: read-only handles that remember their place, so that nothing is copied
//! and a report needs no line.

use std::sync::Arc;

use rhai::{Array, Dynamic};

use super::engine::Call;
use crate::kube::{Object, Prediction, looks_secret};
use crate::model::NodeGroup;
use crate::simulate::{Allocation, Placement, Simulation, Verdict};
use crate::yaml::{Kind, Node, NodeId};

const REDACTED: &str = "<redacted>";
/// The image of a predicted container. It is text, because scripts count on every container having one.
const NOT_PREDICTED: &str = "<not predicted>";

#[derive(Clone)]
pub struct ClusterHandle(pub Arc<Simulation>);

#[derive(Clone)]
pub struct ObjectHandle {
    pub object: Arc<Object>,
    /// In `check_cluster`: the cluster, and the object's index in it.
    pub member: Option<(Arc<Simulation>, usize)>,
}

/// A map in a manifest.
#[derive(Clone)]
pub struct FieldHandle {
    pub owner: ObjectHandle,
    pub id: NodeId,
}

#[derive(Clone)]
pub struct NodeHandle {
    pub cluster: Arc<Simulation>,
    pub index: usize,
}

impl ClusterHandle {
    pub fn objects(&self, wanted: impl Fn(usize, &Object) -> bool) -> Array {
        let all = self.0.manifests.iter().enumerate().filter(|(index, manifest)| wanted(*index, &manifest.object));
        all.map(|(index, manifest)| {
            Dynamic::from(ObjectHandle {
                object: Arc::clone(&manifest.object),
                member: Some((Arc::clone(&self.0), index)),
            })
        })
        .collect()
    }

    pub fn nodes(&self, wanted: impl Fn(usize) -> bool) -> Array {
        (0..self.0.nodes.len())
            .filter(|index| wanted(*index))
            .map(|index| Dynamic::from(NodeHandle { cluster: Arc::clone(&self.0), index }))
            .collect()
    }
}

impl ObjectHandle {
    /// Among the cluster's manifests. It is 0 where the script sees the object alone.
    pub fn index(&self) -> usize {
        self.member.as_ref().map_or(0, |(_, index)| *index)
    }

    /// Reads `keys` below `parent`, and notes it if a prediction cannot answer for that field.
    pub fn field(&self, parent: Node<'_>, keys: &[&str]) -> Dynamic {
        if self.object.is_predicted {
            let path = keys.iter().fold(parent.path_from(self.object.root()), |path, key| path.key(key));
            if self.object.prediction_of(&path) == Prediction::Unknown {
                Call::with(|call| {
                    let is_first = call.unpredicted_read_of(self).is_none();
                    is_first.then(|| call.unpredicted_reads.push((self.clone(), keys.join("."))))
                });
            }
        }
        self.value(parent.dig(keys))
    }

    /// A scalar as a native value, a list as an array, a map as a handle, and nothing as `()`.
    pub fn value(&self, node: Option<Node<'_>>) -> Dynamic {
        let Some(node) = node else { return Dynamic::UNIT };
        // A script counts on the shapes that Kubernetes promises. Another rule reports this one.
        if self.object.workload.as_ref().is_some_and(|workload| workload.has_wrong_shape(node)) {
            return Dynamic::UNIT;
        }
        match node.kind() {
            Kind::Null => Dynamic::UNIT,
            Kind::List => Dynamic::from_array(node.items().map(|item| self.value(Some(item))).collect()),
            Kind::Map => Dynamic::from(FieldHandle { owner: self.clone(), id: node.id() }),
            _ if self.is_secret(node) => REDACTED.into(),
            _ if self.object.is_predicted && node.key().is_some_and(|key| key.text() == "image") => {
                NOT_PREDICTED.into()
            }
            Kind::Bool => (node.text() == "true").into(),
            Kind::Int | Kind::Float => {
                node.as_int().map_or_else(|| node.text().parse::<f64>().unwrap_or_default().into(), Dynamic::from)
            }
            Kind::String => node.text().into(),
        }
    }

    /// Of a Secret, only what identifies it can be read. Its annotations may hold a copy of it.
    fn is_secret(&self, node: Node<'_>) -> bool {
        let is_ordinary_workload = self.object.workload.is_some() && self.object.document.duplicates.is_empty();
        if is_ordinary_workload || !self.object.holds_secrets() {
            return false;
        }
        let path = node.path_from(self.object.root());
        match path.0.iter().filter_map(|step| step.as_key()).collect::<Vec<_>>()[..] {
            // A missing `---` leaves a Secret's data in the object that follows it.
            ["data" | "stringData", ..] if self.object.id.kind != "ConfigMap" => true,
            _ if !self.object.is_secret_kind() => looks_secret(node.text()),
            ["metadata", "annotations", name] => name.contains("last-applied"),
            ["metadata", ..] | ["apiVersion" | "kind" | "type" | "immutable"] => false,
            _ => true,
        }
    }

    pub fn placement(&self) -> Option<(ClusterHandle, &Placement)> {
        let (cluster, index) = self.member.as_ref()?;
        Some((ClusterHandle(Arc::clone(cluster)), cluster.placements.get(*index)?.as_ref()?))
    }

    pub fn nodes_where(&self, wanted: fn(&Verdict) -> bool) -> Dynamic {
        self.placement().map_or(Dynamic::UNIT, |(cluster, placement)| {
            cluster.nodes(|index| wanted(&placement.verdicts[index])).into()
        })
    }
}

impl FieldHandle {
    pub fn node(&self) -> Node<'_> {
        self.owner.object.node(self.id)
    }

    /// Nulls are left out, as `kubectl apply` prunes them.
    pub fn entries(&self) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
        self.node().entries().filter(|(_, value)| !value.is_null())
    }
}

impl NodeHandle {
    pub fn group(&self) -> &NodeGroup {
        &self.cluster.nodes[self.index]
    }

    pub fn allocation(&self) -> &Allocation {
        &self.cluster.allocations[self.cluster.allocation_of[self.index]]
    }
}
