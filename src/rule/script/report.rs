//! The `report` function of scripts.

use rhai::{Array, Dynamic, Map, Module};

use super::api::to_json;
use super::engine::Call;
use super::guards::{Fallible, REPORTS_PER_CALL, fatal};
use super::handles::{ClusterHandle, FieldHandle, NodeHandle, ObjectHandle};
use crate::base::diagnostic::Diagnostic;
use crate::base::words::{code, did_you_mean, shorten};
use crate::finding::SourceFault;
use crate::kube::{Prediction, Quantity};
use crate::rule::{Found, Suggestion, Violation};
use crate::simulate::Simulation;
use crate::yaml::{FieldPath, Node, Step};

const PARTS: [&str; 6] = ["message", "effect", "help", "value", "rename", "fields"];
const LONGEST_TEXT: usize = 2000;

pub fn module() -> Module {
    let mut module = Module::new();
    module.set_native_fn("report", |target: Dynamic, message: Dynamic| report(&target, "", &message));
    module.set_native_fn("report", |target: Dynamic, field: &str, message: Dynamic| report(&target, field, &message));
    module
}

/// A message is a string, or a map of [`PARTS`].
struct Message(Map);

impl Message {
    fn new(message: &Dynamic) -> Fallible<Self> {
        let parts = message
            .read_lock::<Map>()
            .map_or_else(|| Map::from([("message".into(), message.clone())]), |parts| parts.clone());
        match parts.keys().find(|key| !PARTS.contains(&key.as_str())) {
            Some(key) => Err(format!("a report has no part {}{}", code(key), did_you_mean(key, PARTS)).into()),
            None => Ok(Self(parts)),
        }
    }

    fn text(&self, part: &str) -> Option<String> {
        self.0
            .get(part)
            .map(|value| shorten(&value.to_string(), LONGEST_TEXT).into_owned())
            .filter(|text| !text.is_empty())
    }

    fn diagnostic(&self) -> Fallible<Diagnostic> {
        let problem = self.text("message").ok_or("a report needs a message")?;
        Ok(Diagnostic { effect: self.text("effect"), help: self.text("help"), ..Diagnostic::new(problem) })
    }
}

fn report(target: &Dynamic, field: &str, message: &Dynamic) -> Fallible<()> {
    let message = Message::new(message)?;
    let found = if let Some(node) = target.read_lock::<NodeHandle>() {
        about_cluster(&node.cluster, Some(node.index), &message)?
    } else if let Some(cluster) = target.read_lock::<ClusterHandle>() {
        about_cluster(&cluster.0, None, &message)?
    } else {
        let place = place_of(target).ok_or("report needs an object, a map or a node to point at; for a plain value, write report(map, \"field\", message)")?;
        Found::In(place.owner.index(), violation(&place, field, &message)?)
    };
    let count = Call::with(|call| {
        call.found.push(found);
        Some(call.found.len())
    });
    match count {
        Some(count) if count <= REPORTS_PER_CALL => Ok(()),
        _ => fatal(format!("it reported more than {REPORTS_PER_CALL} findings")),
    }
}

/// Plain values do not know their place, so they stand for the object that is being checked.
fn place_of(target: &Dynamic) -> Option<FieldHandle> {
    let whole = |owner: &ObjectHandle| FieldHandle { owner: owner.clone(), id: owner.object.root().id() };
    let list = || {
        let item = target.read_lock::<Array>()?.first()?.read_lock::<FieldHandle>()?.clone();
        Some(FieldHandle { id: item.node().parent()?.id(), ..item })
    };
    (target.read_lock::<FieldHandle>().map(|field| field.clone()))
        .or_else(|| target.read_lock::<ObjectHandle>().map(|object| whole(&object)))
        .or_else(list)
        .or_else(|| Call::with(|call| call.subject.as_ref().map(whole)))
}

fn violation(place: &FieldHandle, field: &str, message: &Message) -> Fallible<Violation> {
    let (object, parent) = (&place.owner.object, place.node());
    // A label key has dots of its own.
    let path = if parent.entry(field).is_some() || field.contains('/') {
        FieldPath::default().key(field)
    } else {
        FieldPath::parse(field)
    };
    let (node, missing) = parent.follow(&path.0);
    let shown = if node.id() == object.root().id() {
        node.dig(&["metadata", "name"]).map_or(node.mark(), Node::entry_span)
    } else if node.kind().is_scalar() {
        node.entry_span()
    } else {
        node.mark()
    };
    let reported_field = object.pod_path(node).map(|path| path.join(missing));
    let also: Array = message.0.get("fields").and_then(|fields| fields.clone().try_cast()).unwrap_or_default();
    let fields =
        reported_field.iter().cloned().chain(also.iter().map(|field| FieldPath::parse(&field.to_string()))).collect();
    let suggestion = match (reported_field, message.text("rename"), message.0.get("value")) {
        (Some(field), Some(name), _) => Some(Suggestion::RenameKey(field, name)),
        (Some(field), None, Some(value)) => Some(Suggestion::Set(field, suggested_value(value))),
        _ => None,
    };
    let whole_path = node.path_from(object.root()).join(missing);
    let unpredicted_field = match object.prediction_of(&whole_path) {
        Prediction::Whole => None,
        // A finding on a whole container may rest on anything that the script read of it.
        Prediction::Partial => Call::with(|call| call.unpredicted_read_of(&place.owner)),
        Prediction::Unknown => whole_path.0.iter().rev().find_map(Step::as_key).map(str::to_owned),
    };
    Ok(Violation {
        unpredicted_field,
        is_from_script: true,
        span: shown,
        below: FieldPath(missing.to_vec()),
        diagnostic: message.diagnostic()?,
        fields,
        suggestion,
        ..Violation::new(node, "")
    })
}

/// A scalar is written as text, as the fields that settings fill all hold text.
fn suggested_value(value: &Dynamic) -> serde_json::Value {
    if value.is_array() || value.is_map() || value.is::<FieldHandle>() || value.is::<Quantity>() {
        to_json(value)
    } else {
        value.to_string().into()
    }
}

fn about_cluster(cluster: &Simulation, node: Option<usize>, message: &Message) -> Fallible<Found> {
    let declared = cluster.nodes.get(node.unwrap_or(0)).and_then(|node| node.origin.place());
    let first_manifest = cluster.manifests.first().map(|manifest| &manifest.start);
    let place = declared.or(first_manifest).ok_or("this cluster has no file to point at")?.clone();
    let field = node.map(|index| cluster.nodes[index].name.clone()).unwrap_or_default();
    Ok(Found::InSource(SourceFault::new(field, Diagnostic { place, ..message.diagnostic()? })))
}
