//! Turns objects into a file that the rest of addonlint reads like any other. A place in that file
//! resolves to the line that the user wrote.

use std::sync::Arc;

use serde_json::Value;

use super::Stop;
use crate::base::text::{Place, Position};
use crate::workspace::File;
use crate::yaml::{self, Dialect, FieldPath, Located, emit};

/// The objects in what helm or kustomize printed. A Secret is dropped at once, so that it can reach
/// no output. A CRD is dropped because it is large and no rule reads it.
pub(super) fn objects_in(output: &str) -> Result<Arc<[Value]>, Stop> {
    let mut objects = Vec::new();
    for chunk in yaml::chunks(output) {
        let text = &output[chunk.range];
        if text.contains("\nkind: CustomResourceDefinition\n") {
            continue;
        }
        let document = yaml::parse(text, chunk.dialect);
        let mut object = document.map_err(|_| Stop::not_rendered("its output is no valid YAML"))?.root().to_json();
        let is_list = object["items"].is_array() && object["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        if is_list {
            objects.extend(object["items"].as_array_mut().map(std::mem::take).unwrap_or_default());
        } else {
            objects.push(object);
        }
    }
    objects.retain(|object| object["kind"].as_str().is_some_and(|kind| kind != "Secret"));
    Ok(objects.into())
}

/// `origin` is given an object's index and the path of a field, and only when a place is needed.
pub fn file_of(
    objects: &[Value],
    shown_as: &Place,
    origin: impl Fn(usize, &FieldPath) -> Place + Send + Sync + 'static,
) -> File {
    let mut documents: Vec<(u32, String)> = Vec::new();
    let mut next_line = 1;
    for object in objects {
        let lines = emit::block(object, 2);
        documents.push((next_line, format!("---\n{}\n", lines.join("\n"))));
        next_line += lines.len() as u32 + 1;
    }
    let text: String = documents.iter().map(|(_, text)| text.as_str()).collect();
    let place = shown_as.generated(move |position| {
        let index = documents.partition_point(|(first_line, _)| *first_line <= position.line).saturating_sub(1);
        let field = documents.get(index).and_then(|(first_line, text)| {
            field_at(text, Position { line: position.line + 1 - first_line, ..position })
        });
        origin(index, &field.unwrap_or_default())
    });
    File::generated(place, &text)
}

fn field_at(text: &str, position: Position) -> Option<FieldPath> {
    let document = yaml::parse(text, Dialect::Kubectl).ok()?;
    let root = document.root();
    let starts_there = |offset: u32| document.source().position(Position::START, offset as usize) == position;
    let node = root.subtree().filter(|node| starts_there(node.span().start)).last()?;
    Some(node.value().path_from(root))
}

/// Reads a string that holds YAML, such as Argo CD's `values`. Each of its lines keeps its place.
pub(super) fn embedded_yaml(string: &Located) -> Result<Located, Stop> {
    let outer = string.clone();
    let place = string.start.generated(move |position| {
        let node = outer.node();
        let lines_before = node.text().lines().take(position.line as usize);
        let mut written = 0..0;
        // Indentation and escapes differ, so each line is looked for after the one before it.
        for line in lines_before.map(str::trim).filter(|line| !line.is_empty()) {
            let Some(distance) = node.raw()[written.end..].find(line) else { return outer.place() };
            written = written.end + distance..written.end + distance + line.len();
        }
        let offset = node.span().start as usize;
        let span = (offset + written.start..offset + written.end).into();
        outer.document.source().locate(&outer.start, span, Some(span))
    });
    match yaml::parse(string.node().text(), Dialect::Kubectl) {
        Ok(document) => Ok(Located::root(document, place)),
        Err(_) => Err(Stop::Refused(format!("the text at {} is no valid YAML", string.place()))),
    }
}

/// Whether two renders of one input mean the same object.
pub fn is_same_object(a: &Value, b: &Value) -> bool {
    a["kind"] == b["kind"] && a["metadata"]["name"] == b["metadata"]["name"]
}

/// Calls `change` with each scalar in `value`.
pub fn for_each_scalar(value: &mut Value, change: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_scalar(item, change)),
        Value::Object(entries) => entries.values_mut().for_each(|entry| for_each_scalar(entry, change)),
        scalar => change(scalar),
    }
}
