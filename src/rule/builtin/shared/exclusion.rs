//! Turns the reasons why nodes are excluded into a violation: which field to blame, how to fix
//! it, and which lines declare the labels and taints in the way.

use k8s_openapi::api::core::v1::Taint;
use serde_json::json;
use wildmatch::WildMatch;

use super::node_cause::node_cause;
use crate::base::text::Span;
use crate::base::words::{code, nearest};
use crate::catalog::ADDONS;
use crate::finding::Related;
use crate::kube::{Pod, REQUIRED, SCHEDULING_FIELDS, label};
use crate::model::{Manifest, NodeGroup};
use crate::rule::{Suggestion, Violation};
use crate::simulate::{Exclusion, Reason, Simulation};
use crate::yaml::{FieldPath, Node, emit};

pub fn reasons(exclusions: &[Exclusion<'_>], cluster: &Simulation) -> String {
    const MOST: usize = 4;
    let mut parts: Vec<String> =
        exclusions.iter().take(MOST).map(|exclusion| exclusion.describe(&cluster.nodes)).collect();
    if exclusions.len() > MOST {
        let others: usize = exclusions[MOST..].iter().map(|exclusion| exclusion.nodes.len()).sum();
        parts.push(format!("{others} more for other reasons"));
    }
    parts.join("; ")
}

/// The exclusion to blame: the one whose nodes passed the most filters. Workers are preferred,
/// since the fix is rarely to run on the control plane, unless the pod selects a node role.
fn exclusion_to_blame<'a, 'b>(exclusions: &'a [Exclusion<'b>]) -> Option<&'a Exclusion<'b>> {
    let mut keys = exclusions.iter().filter_map(|exclusion| exclusion.reason.label_key());
    let selects_role = keys.any(|key| key.starts_with("node-role.kubernetes.io/"));
    let has_workers = |exclusion: &Exclusion<'_>| exclusion.nodes.iter().any(|node| !node.is_control_plane());
    exclusions.iter().max_by_key(|exclusion| (has_workers(exclusion) || selects_role, exclusion.reason))
}

/// A violation at the pod field that keeps the addon off its nodes, with help for that reason.
pub fn blame(
    manifest: &Manifest,
    cluster: &Simulation,
    exclusions: &[Exclusion<'_>],
    problem: String,
) -> Option<Violation> {
    const MOST_RELATED: usize = 2;
    let pod = manifest.object.pod()?;
    let chosen = exclusion_to_blame(exclusions)?;
    let at = |field: FieldPath| {
        let (node, _) = pod.spec.follow(&field.0);
        Violation { span: entry_mark(node), ..Violation::new(node, problem.clone()).field(field) }
    };
    // The value that the pod asks a label to have.
    let mut wanted = None;
    let mut violation = match chosen.reason {
        Reason::Selector { key, value } => {
            wanted = Some(value.as_str());
            at(FieldPath::parse("nodeSelector").key(key)).help(label_help(cluster, key, wanted))
        }
        Reason::Affinity { key: None, .. } => {
            at(FieldPath::parse("affinity.nodeAffinity").key(REQUIRED)).help("change the affinity, or label the nodes")
        }
        Reason::Affinity { key: Some(key), .. } => {
            let terms = pod.spec.items_at(&["affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"]);
            let mut expressions = terms.flat_map(|term| term.items_at(&["matchExpressions"]));
            let expression = expressions.find(|expression| expression.str_at(&["key"]) == Some(key))?;
            let is_in = expression.str_at(&["operator"]) == Some("In");
            let value = if is_in { expression.items_at(&["values"]).next() } else { None };
            wanted = value.map(Node::text);
            at(value.or(expression.get("key"))?.path_from(pod.spec)).help(label_help(cluster, key, wanted))
        }
        Reason::Taint { key, value, effect } => {
            let scheduling_field =
                SCHEDULING_FIELDS.into_iter().find(|field| pod.spec.get(field).is_some_and(|value| !value.is_empty()));
            let taint =
                Taint { key: key.clone(), value: Some(value.clone()), effect: effect.clone(), time_added: None };
            lacks_toleration(pod, scheduling_field.unwrap_or("tolerations"), &taint, problem.clone())
        }
        Reason::Insufficient(resource) => {
            at(largest_request(pod, resource)).help(format!("lower the {resource} request, or add larger nodes"))
        }
        Reason::NodeName => at(FieldPath::parse("nodeName")).help("name a node that exists, or use a nodeSelector"),
        Reason::NoTopologyLabel { key, field } => at(FieldPath::parse(field)).help(label_help(cluster, key, None)),
        Reason::NoPeer => at(FieldPath::parse("affinity.podAffinity"))
            .help("check its labelSelector, and add the other workload's manifest to the scan"),
        Reason::UnparsablePreference => at(FieldPath::parse("affinity.nodeAffinity")).help("fix the preferred term"),
        Reason::Cordoned | Reason::OtherRole => at(FieldPath::default()).help("uncordon the nodes"),
    };
    if let Some(cause) = node_cause(chosen, wanted, &cluster.nodes) {
        violation.node_cause = Some(cause.line);
        violation.diagnostic.help = cause.help.or(violation.diagnostic.help);
    }
    // If a taint is to blame, the selector matched, so lines with labels would only distract.
    let is_taint = |exclusion: &Exclusion<'_>| matches!(exclusion.reason, Reason::Taint { .. });
    let relevant = exclusions.iter().filter(|exclusion| is_taint(exclusion) || !is_taint(chosen));
    violation.related =
        relevant.filter_map(|exclusion| declaration(exclusion, cluster, wanted)).take(MOST_RELATED).collect();
    Some(violation)
}

/// `marked` is the field of the pod to point at.
pub fn lacks_toleration(pod: Pod<'_>, marked: &str, taint: &Taint, problem: String) -> Violation {
    let Taint { key, value, effect, .. } = taint;
    let toleration = match value.as_deref() {
        None | Some("") => json!({"key": key, "operator": "Exists", "effect": effect}),
        Some(value) => json!({"key": key, "value": value, "effect": effect}),
    };
    let tolerations = FieldPath::parse("tolerations");
    let node = pod.spec.get(marked).filter(|value| !value.is_empty()).unwrap_or(pod.spec);
    let mut violation =
        Violation { span: entry_mark(node), ..Violation::new(node, problem).field(tolerations.clone()) };
    if marked != "tolerations" {
        violation.fields.push(FieldPath::parse(marked));
    }
    violation
        .help(format!("add this toleration: {}", code(&emit::flow(&toleration))))
        .suggest(Suggestion::Extend(tolerations, json!([toleration])))
}

/// The text to underline: for a scalar, its key as well as its value.
fn entry_mark(node: Node<'_>) -> Span {
    if node.kind().is_scalar() { node.entry_span() } else { node.mark() }
}

/// The path of the request for the whole pod, or else of the largest container's.
pub fn largest_request(pod: Pod<'_>, resource: &str) -> FieldPath {
    let largest = pod.containers().max_by_key(|container| container.requested(resource));
    let request = pod.shared_request(resource).or_else(|| largest?.effective_request(resource));
    request.map(|node| node.path_from(pod.spec)).unwrap_or_default()
}

fn label_help(cluster: &Simulation, key: &str, value: Option<&str>) -> String {
    let in_use = NodeGroup::values_in_use(&cluster.nodes, key);
    let successor = if key == label::MASTER { Some(label::CONTROL_PLANE) } else { key.strip_prefix("beta.") };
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
        // The kubelet or the cloud sets such a label, so writing it on a node changes no machine.
        _ if ADDONS.runtime_labels.iter().any(|pattern| WildMatch::new(pattern).matches(key)) => {
            let wanted = value.map_or(key.to_owned(), |value| format!("{key}={value}"));
            format!("change the selector, or add machines that have {}", code(&wanted))
        }
        _ => match value {
            Some(value) => format!("change the selector, or give nodes the label {}", code(&format!("{key}={value}"))),
            None => "change the selector, or label the nodes".to_owned(),
        },
    }
}

/// The line that gives a node the taint in the way, or the label that is nearest to the one wanted.
fn declaration(exclusion: &Exclusion<'_>, cluster: &Simulation, wanted: Option<&str>) -> Option<Related> {
    if let Reason::Taint { key, .. } = exclusion.reason {
        return exclusion.nodes.iter().find_map(|node| {
            let place = node.taints.iter().find(|node_taint| node_taint.taint.key == *key)?.origin.place()?;
            Some(Related { place: place.clone(), label: format!("{} gets this taint", node.name) })
        });
    }
    let key = exclusion.reason.label_key()?;
    let close = wanted.and_then(|wanted| nearest(wanted, NodeGroup::values_in_use(&cluster.nodes, key)));
    let declaring =
        cluster.nodes.iter().filter(|node| node.labels.get(key).is_some_and(|label| label.origin.place().is_some()));
    let node = declaring.min_by_key(|node| Some(node.labels[key].value.as_str()) != close)?;
    Some(Related { place: node.labels[key].origin.place()?.clone(), label: format!("{} gets this label", node.name) })
}
