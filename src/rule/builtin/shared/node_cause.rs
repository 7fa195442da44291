//! Whether it is a node's own label or taint that keeps an addon off it, rather than the addon's
//! selector.

use crate::base::text::Place;
use crate::base::words::{code, nearest};
use crate::model::{Label, NodeGroup, NodeLabel};
use crate::simulate::{Exclusion, Reason};

pub struct NodeCause {
    pub line: Place,
    pub help: Option<String>,
}

/// `wanted` is the value that the addon asks the label to have.
pub fn node_cause(exclusion: &Exclusion<'_>, wanted: Option<&str>, all: &[NodeGroup]) -> Option<NodeCause> {
    if let Reason::Taint { key, effect, .. } = exclusion.reason {
        let taints = exclusion.nodes.iter().flat_map(|node| &node.taints);
        let mut repelling =
            taints.filter(|node_taint| node_taint.taint.key == *key && node_taint.taint.effect == *effect);
        return Some(NodeCause {
            line: repelling.find_map(|node_taint| node_taint.origin.source_line())?.clone(),
            help: None,
        });
    }
    let key = exclusion.reason.label_key()?;
    let wanted = wanted?;
    let matching = all.iter().filter(|node| node.label(key) == Label::Is(wanted)).count();
    let label = exclusion.nodes.iter().find_map(|node| suspect_label(node, key, wanted, matching > 0));
    // Where a few nodes have another value than all the rest, they are the odd ones.
    let are_outliers =
        exclusion.nodes.len() < matching && exclusion.nodes.iter().all(|node| node.labels.contains_key(key));
    let label = if are_outliers { label.or(exclusion.nodes[0].labels.get(key)) } else { label };
    let help = format!("give the nodes the label {}, or change the selector", code(&format!("{key}={wanted}")));
    Some(NodeCause { line: label?.origin.source_line()?.clone(), help: Some(help) })
}

/// The node's label that is likely the mistake: it used to have the wanted value, or it is a near
/// miss of a label that other nodes have, such as `pool=genral`.
fn suspect_label<'a>(node: &'a NodeGroup, key: &str, wanted: &str, others_match: bool) -> Option<&'a NodeLabel> {
    if let Some(label) = node.labels.get(key) {
        let is_misspelt = others_match && nearest(&label.value, [wanted]).is_some();
        // Default selectors rely on `kubernetes.io/os=linux`, so another value is the node's doing.
        let is_suspect =
            is_misspelt || label.was.as_deref() == Some(wanted) || (key == "kubernetes.io/os" && wanted == "linux");
        return if is_suspect { Some(label) } else { None };
    }
    if !others_match {
        return None;
    }
    let misspelt_key = nearest(key, node.labels.keys().map(String::as_str))?;
    node.labels.get(misspelt_key).filter(|label| label.value == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Origin;

    /// The node that is blamed, where each node has one label and the addon selects `pool=general`.
    fn blamed(labels: &[&str]) -> Option<String> {
        let mut nodes = Vec::new();
        for (index, label) in labels.iter().enumerate() {
            let origin = Origin::Source(Place::unsaved(&format!("n{index}")));
            nodes.push_mut(NodeGroup::default()).add_labels(&[(*label).to_owned()], &origin);
        }
        let reason = Reason::Selector { key: "pool".to_owned(), value: "general".to_owned() };
        let excluded = nodes.iter().filter(|node| node.label("pool") != Label::Is("general")).collect();
        node_cause(&Exclusion { reason: &reason, nodes: excluded }, Some("general"), &nodes)
            .map(|cause| cause.line.to_string())
    }

    #[test]
    fn a_label_is_the_cause_where_other_nodes_show_the_selector_to_be_right() {
        assert_eq!(blamed(&["pool=general", "pool=genral"]).as_deref(), Some("n1"));
        assert_eq!(blamed(&["pol=general", "pool=general"]).as_deref(), Some("n0"));
        assert_eq!(blamed(&["pool=general", "pool=general", "pool=db"]).as_deref(), Some("n2"));
    }

    #[test]
    fn otherwise_the_selector_is() {
        assert_eq!(blamed(&["pool=genral", "pool=genral"]), None);
        assert_eq!(blamed(&["pool=general", "pool=db"]), None);
    }
}
