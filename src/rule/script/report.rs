//! The `report` function of scripts.

use rhai::{Array, Dynamic, Map, Module};

use super::engine::Call;
use super::guards::{Fallible, REPORTS_PER_CALL, fatal};
use super::handles::{ClusterHandle, FieldHandle, NodeHandle, ObjectHandle};
use crate::cluster::{Cluster, SourceFault, SourceFaultKind};
use crate::finding::{Remedy, Wording};
use crate::kube::Quantity;
use crate::rule::{Found, Suggestion, Violation};
use crate::words::{code, did_you_mean, shorten};
use crate::yaml::{FieldPath, Node};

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

    fn wording(&self) -> Fallible<Wording> {
        Ok(Wording {
            problem: self.text("message").ok_or("a report needs a message")?,
            effect: self.text("effect"),
            help: self.text("help"),
        })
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
        Found::In(place.owner.member.as_ref().map_or(0, |(_, index)| *index), violation(&place, field, &message)?)
    };
    let is_kept = Call::with(|call| (call.found.len() < REPORTS_PER_CALL).then(|| call.found.push(found)));
    is_kept.map_or_else(|| fatal(format!("it reported more than {REPORTS_PER_CALL} findings")), Ok)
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
    let own_field = object.pod_path(node).map(|path| path.join(missing));
    let also: Array = message.0.get("fields").and_then(|fields| fields.clone().try_cast()).unwrap_or_default();
    let fields =
        own_field.iter().cloned().chain(also.iter().map(|field| FieldPath::parse(&field.to_string()))).collect();
    let suggestion = own_field.and_then(|field| match (message.text("rename"), message.0.get("value")) {
        (Some(name), _) => Some(Suggestion::RenameKey(field, name)),
        (None, value) => Some(Suggestion::Set(
            field,
            value?
                .read_lock::<Quantity>()
                .map_or_else(|| value.map(ToString::to_string), |it| Some(it.exact()))?
                .into(),
        )),
    });
    Ok(Violation {
        span: shown,
        below: FieldPath(missing.to_vec()),
        wording: message.wording()?,
        fields,
        suggestion,
        ..Violation::new(node, "")
    })
}

fn about_cluster(cluster: &Cluster, node: Option<usize>, message: &Message) -> Fallible<Found> {
    let declared = cluster.nodes.get(node.unwrap_or(0)).and_then(|node| node.spot.as_ref()).map(|spot| spot.location());
    let location = declared
        .or_else(|| cluster.manifests.first().map(|manifest| manifest.origin.location()))
        .ok_or("this cluster has no file to point at")?;
    let field = node.map(|index| cluster.nodes[index].name.clone()).unwrap_or_default();
    Ok(Found::InSource(SourceFault {
        kind: SourceFaultKind::NodeSetting,
        wording: message.wording()?,
        location,
        field,
        remedy: Remedy::default(),
    }))
}
