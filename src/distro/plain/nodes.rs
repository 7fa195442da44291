//! Nodes as a live cluster reports them.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Taint;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::catalog::Version;
use crate::kube::Quantity;
use crate::model::{Description, NodeGroup, NodeTaint, Origin};
use crate::yaml::{Kind, Located, Node};

/// Of two Nodes with one name, the first counts.
pub fn describe(objects: &[Located]) -> Result<Description> {
    let mut description = Description::default();
    let mut seen = BTreeSet::new();
    for object in objects {
        let node = read_node(object)?;
        if seen.insert(node.name.clone()) {
            description.live_nodes.push(node);
        }
        let kubelet = object.node().str_at(&["status", "nodeInfo", "kubeletVersion"]).and_then(Version::parse);
        description.kubernetes = description.kubernetes.max(kubelet);
    }
    Ok(description)
}

fn read_node(object: &Located) -> Result<NodeGroup> {
    let root = object.node();
    let refuse = |part: Node<'_>, cause: &str| Diagnostic::at(&object.place_of(part), format!("in this Node, {cause}"));
    let origin = |part: Node<'_>| Origin::Live(object.place_of(part));
    for (path, kind) in
        [(["metadata", "labels"], Kind::Map), (["spec", "taints"], Kind::List), (["status", "allocatable"], Kind::Map)]
    {
        if let Some(part) = root.dig(&path)
            && part.kind() != kind
        {
            return Err(refuse(part, &format!("{} must be {}", path.join("."), kind.described())));
        }
    }
    let name = root.dig(&["metadata", "name"]).ok_or_else(|| refuse(root, "metadata.name is missing"))?;
    let mut node = NodeGroup {
        name: name.text().to_owned(),
        origin: origin(name),
        is_cordoned: root.dig(&["spec", "unschedulable"]).and_then(Node::as_bool) == Some(true),
        ..NodeGroup::default()
    };
    for (key, value) in root.entries_at(&["metadata", "labels"]) {
        node.set_label(key.text(), value.text(), origin(value));
    }
    for item in root.items_at(&["spec", "taints"]) {
        let (Some(key), Some(effect)) = (item.get("key"), item.str_at(&["effect"])) else {
            return Err(refuse(item, "a taint needs a key and an effect"));
        };
        let value = item.get("value").map(|value| value.text().to_owned());
        let taint = Taint { key: key.text().to_owned(), value, effect: effect.to_owned(), time_added: None };
        node.taints.push(NodeTaint { taint, origin: origin(key) });
    }
    let offered = root.dig(&["status", "allocatable"]).or_else(|| root.dig(&["status", "capacity"]));
    for (resource, amount) in offered.into_iter().flat_map(Node::entries) {
        let quantity = Quantity::of(amount).map_err(|_| refuse(amount, "this is not a quantity"))?;
        node.allocatable.insert(resource.text().to_owned(), quantity);
    }
    Ok(node)
}
