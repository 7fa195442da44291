//! Turns the reasons why nodes are excluded into a violation: which field to blame, how to mend
//! it, and which lines declare the labels and taints in the way.

use serde_json::json;

use crate::cluster::{Cluster, Exclusion, NodeGroup, Reason};
use crate::finding::Related;
use crate::kube::{Object, Pod, REQUIRED, label};
use crate::rule::{Suggestion, Violation};
use crate::text::Span;
use crate::words::{code, nearest};
use crate::yaml::{FieldPath, Node, emit};

/// Labels that are gone, with what took their place.
const SUCCESSORS: [(&str, &str); 1] = [("node-role.kubernetes.io/master", label::CONTROL_PLANE)];

pub fn reasons(exclusions: &[Exclusion<'_>], cluster: &Cluster) -> String {
    const MOST: usize = 4;
    let mut parts: Vec<String> = exclusions.iter().take(MOST).map(|it| it.describe(&cluster.nodes)).collect();
    parts.extend((exclusions.len() > MOST).then(|| {
        format!("{} more for other reasons", exclusions[MOST..].iter().map(|it| it.nodes.len()).sum::<usize>())
    }));
    parts.join("; ")
}

/// Blames the exclusion that is nearest to being overcome, sparing the control plane.
pub fn blame(object: &Object, cluster: &Cluster, exclusions: &[Exclusion<'_>], problem: String) -> Option<Violation> {
    let pod = object.pod()?;
    let is_control_plane_taint = |it: &Exclusion<'_>| {
        matches!(it.reason, Reason::Taint { .. }) && it.nodes.iter().all(|node| node.is_control_plane())
    };
    let selects_control_plane = || {
        exclusions.iter().filter_map(|it| it.reason.label_key()).any(|key| key.starts_with("node-role.kubernetes.io/"))
    };
    let chosen =
        exclusions.iter().max_by_key(|it| (!is_control_plane_taint(it) || selects_control_plane(), it.reason))?;
    let steering = || {
        ["nodeSelector", "affinity", "tolerations"]
            .into_iter()
            .filter(|field| pod.spec.get(field).is_some_and(|it| !it.is_empty()))
    };
    let at = |field: FieldPath| {
        let (node, _) = pod.spec.follow(&field.0);
        Violation { span: entry_mark(node), ..Violation::new(node, problem.clone()).field(field) }
    };
    let mut wanted = None;
    let mut violation = match chosen.reason {
        Reason::Selector { key, value } => {
            at(FieldPath::parse("nodeSelector").key(key)).help(label_help(cluster, key, Some(value)))
        }
        Reason::Affinity { key: None } => {
            at(FieldPath::parse("affinity.nodeAffinity").key(REQUIRED)).help("change the affinity, or label the nodes")
        }
        Reason::Affinity { key: Some(key) } => {
            let terms = pod.spec.items_at(&["affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"]);
            let expression = terms
                .flat_map(|term| term.items_at(&["matchExpressions"]))
                .find(|it| it.str_at(&["key"]) == Some(key))?;
            wanted = expression.items_at(&["values"]).next().filter(|_| expression.str_at(&["operator"]) == Some("In"));
            at(wanted.or(expression.get("key"))?.path_from(pod.spec)).help(label_help(
                cluster,
                key,
                wanted.map(Node::text),
            ))
        }
        Reason::Taint { key, value, effect } => {
            let toleration = match value.is_empty() {
                true => json!({"key": key, "operator": "Exists", "effect": effect}),
                false => json!({"key": key, "value": value, "effect": effect}),
            };
            let tolerations = FieldPath::parse("tolerations");
            let mut violation = at(steering().next().map_or_else(FieldPath::default, FieldPath::parse));
            violation.fields.retain(|field| !field.0.is_empty() && *field != tolerations);
            violation.fields.insert(0, tolerations.clone());
            violation
                .help(format!("add this toleration: {}", code(&emit::flow(&toleration))))
                .suggest(Suggestion::Extend(tolerations, json!([toleration])))
        }
        Reason::Insufficient(resource) => {
            at(largest_request(pod, resource)).help(format!("lower the {resource} request, or add larger nodes"))
        }
        Reason::NodeName => at(FieldPath::parse("nodeName")).help("name a node that exists, or use a nodeSelector"),
        Reason::NoTopologyLabel { key, field } => at(FieldPath::parse(field)).help(label_help(cluster, key, None)),
        Reason::NoPeer => at(FieldPath::parse("affinity.podAffinity"))
            .help("check its labelSelector, and add the other workload's manifest to the scan"),
        Reason::UnparsablePreference => at(FieldPath::parse("affinity.nodeAffinity")).help("mend the preferred term"),
        Reason::Cordoned | Reason::OtherRole => at(FieldPath::default()).help("uncordon the nodes"),
    };
    violation.related = exclusions.iter().filter_map(|it| declaration(it, cluster, chosen, wanted)).take(2).collect();
    Some(violation)
}

fn entry_mark(node: Node<'_>) -> Span {
    if node.kind().is_scalar() { node.entry_span() } else { node.mark() }
}

fn largest_request(pod: Pod<'_>, resource: &str) -> FieldPath {
    let largest = pod.containers().max_by_key(|container| container.requested(resource));
    let request = pod.shared_request(resource).or_else(|| largest?.effective_request(resource));
    request.map(|node| node.path_from(pod.spec)).unwrap_or_default()
}

fn label_help(cluster: &Cluster, key: &str, value: Option<&str>) -> String {
    let in_use = NodeGroup::values_in_use(&cluster.nodes, key);
    let successor =
        SUCCESSORS.iter().find(|(old, _)| *old == key).map(|(_, new)| *new).or_else(|| key.strip_prefix("beta."));
    let keys = || cluster.nodes.iter().flat_map(|node| node.labels.keys()).map(String::as_str);
    match (value.and_then(|value| nearest(value, in_use.iter().copied().filter(|other| *other != value))), successor) {
        (Some(meant), _) => format!("did you mean {}?", code(&format!("{key}={meant}"))),
        (None, Some(successor)) if in_use.is_empty() => {
            format!("the label {} is gone; use {}", code(key), code(successor))
        }
        _ if in_use.is_empty() => match nearest(key, keys()) {
            Some(meant) => format!("no node has the label {}; did you mean {}?", code(key), code(meant)),
            None => format!("no node has the label {}: add it to the nodes, or select on another", code(key)),
        },
        _ => "change the selector, or label the nodes".to_owned(),
    }
}

/// `wanted` is the value that an affinity asks for.
fn declaration(
    exclusion: &Exclusion<'_>,
    cluster: &Cluster,
    chosen: &Exclusion<'_>,
    wanted: Option<Node<'_>>,
) -> Option<Related> {
    let is_taint = |it: &Exclusion<'_>| matches!(it.reason, Reason::Taint { .. });
    if is_taint(chosen) && !is_taint(exclusion) {
        return None;
    }
    let (node, spot, what) = match exclusion.reason {
        Reason::Taint { key, .. } => {
            exclusion.nodes.iter().find_map(|node| Some((*node, node.taint_spots.get(key)?, "this taint")))?
        }
        reason => {
            let key = reason.label_key()?;
            let wanted = if let Reason::Selector { value, .. } = reason {
                value.as_str()
            } else {
                wanted.map_or("", Node::text)
            };
            let close = nearest(wanted, NodeGroup::values_in_use(&cluster.nodes, key));
            let declaring =
                cluster.nodes.iter().filter_map(|node| Some((node, node.label_spots.get(key)?, "this label")));
            declaring.min_by_key(|(node, _, _)| node.labels.get(key).map(String::as_str) != close)?
        }
    };
    Some(Related { location: spot.location(), label: format!("{} gets {what}", node.name) })
}
