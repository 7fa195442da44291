//! Nodes as a live cluster reports them.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Taint;

use crate::cluster::{NodeGroup, Spot};
use crate::diagnostic::{Error, Result};
use crate::kube::Quantity;
use crate::yaml::{Kind, Located, Node};

/// Takes Node objects. Of two with one name, the first counts.
pub fn read_nodes(objects: &[Located]) -> Result<Vec<NodeGroup>> {
    let mut seen = BTreeSet::new();
    let nodes: Vec<NodeGroup> = objects.iter().map(read_node).collect::<Result<_>>()?;
    Ok(nodes.into_iter().filter(|node| seen.insert(node.name.clone())).collect())
}

fn read_node(object: &Located) -> Result<NodeGroup> {
    let root = object.node();
    let refuse = |part: Node<'_>, cause: &str| Error::at(&object.locate(part), format!("in this Node, {cause}"));
    for (path, kind) in
        [(["metadata", "labels"], Kind::Map), (["spec", "taints"], Kind::List), (["status", "allocatable"], Kind::Map)]
    {
        if let Some(part) = root.dig(&path).filter(|part| part.kind() != kind) {
            return Err(refuse(part, &format!("{} must be {}", path.join("."), kind.described())));
        }
    }
    let name = root.dig(&["metadata", "name"]).ok_or_else(|| refuse(root, "metadata.name is missing"))?;
    let mut node = NodeGroup {
        name: name.text().to_owned(),
        is_cordoned: root.dig(&["spec", "unschedulable"]).and_then(Node::as_bool) == Some(true),
        spot: Some(Spot::Node(object.to(name))),
        ..NodeGroup::default()
    };
    for (key, value) in root.entries_at(&["metadata", "labels"]) {
        node.set_label(key.text(), value.text(), Spot::Node(object.to(value)));
    }
    for taint in root.items_at(&["spec", "taints"]) {
        let (key, effect) = taint
            .get("key")
            .zip(taint.str_at(&["effect"]))
            .ok_or_else(|| refuse(taint, "a taint needs a key and an effect"))?;
        let value = taint.get("value").map(|value| value.text().to_owned());
        node.taints.push(Taint { key: key.text().to_owned(), value, effect: effect.to_owned(), time_added: None });
        node.taint_spots.insert(key.text().to_owned(), Spot::Node(object.to(key)));
    }
    let offered = root.dig(&["status", "allocatable"]).or_else(|| root.dig(&["status", "capacity"]));
    for (resource, amount) in offered.into_iter().flat_map(Node::entries) {
        let amount = Quantity::of(amount).map_err(|_| refuse(amount, "this is not a quantity"))?;
        node.allocatable.insert(resource.text().to_owned(), amount);
    }
    Ok(node)
}
