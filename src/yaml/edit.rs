//! Changes values of a document by splicing text, so that all else stays byte for byte.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::tree::Flags;
use super::{Dialect, Document, FieldPath, Kind, Node, NodeId, Step, emit, parse, template};
use crate::base::text::{line_bounds, placeholder};
use crate::base::words::is_same_word;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    /// Give the field this value, creating it and its parents if need be.
    Set(Value),
    RenameKey(String),
    /// The field is a string of YAML: change what is inside it.
    Within(FieldPath, Box<Change>),
}

/// Why an edit was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the value is shared through an anchor or alias")]
    Alias,
    #[error("a template fills this in, or may add to it")]
    Template,
    #[error("the file is not valid YAML")]
    Unreadable,
    #[error("the field is no longer where it was")]
    Gone,
    #[error("`{0}` is already set beside it")]
    Taken(String),
    #[error("the edit would change more than this one value")]
    Unsafe,
}

/// A part of a text, and what takes its place.
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

/// The ranges may not overlap.
pub fn spliced(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    let mut edited = String::with_capacity(text.len());
    let mut copied = 0;
    for splice in splices {
        edited.extend([&text[copied..splice.range.start.max(copied)], &splice.text]);
        copied = splice.range.end.max(copied);
    }
    edited + &text[copied..]
}

pub struct Request<'a> {
    pub path: &'a FieldPath,
    pub change: &'a Change,
    /// Set by [`apply_all`], if the edit was not made.
    pub refusal: Option<Refusal>,
}

impl Request<'_> {
    /// The part of the document that it changes or depends on.
    fn reach<'a>(&self, document: &'a Document) -> Node<'a> {
        let (node, _) = document.root().follow(&self.path.0);
        if matches!(self.change, Change::RenameKey(_)) { node.parent().unwrap_or(node) } else { node }
    }
}

/// Returns the edited text, once it has been read back and differs only in the target.
pub fn apply(text: &str, dialect: Dialect, path: &FieldPath, change: &Change) -> Result<String, Refusal> {
    let mut request = Request { path, change, refusal: None };
    let edited = apply_all(text, dialect, vec![&mut request]);
    request.refusal.map_or(Ok(edited), Err)
}

/// Applies the edits as if they were made one after another. Edits that do not overlap are batched,
/// so that the text is parsed once for each batch.
pub fn apply_all(text: &str, dialect: Dialect, mut waiting: Vec<&mut Request<'_>>) -> String {
    let mut text = text.to_owned();
    while !waiting.is_empty() {
        let Ok(document) = parse(&text, dialect) else {
            for request in waiting {
                request.refusal = Some(Refusal::Unreadable);
            }
            break;
        };
        let mut taken = Taken::default();
        let (now, later) = waiting.into_iter().partition(|request| taken.take(request.reach(&document)));
        text = apply_disjoint(&document, dialect, now);
        waiting = later;
    }
    text
}

/// The parts of a document that edits are about to change.
#[derive(Default)]
struct Taken {
    targets: HashSet<NodeId>,
    /// The targets and all their ancestors.
    holders: HashSet<NodeId>,
}

impl Taken {
    /// Claims the node for an edit. Returns false if it, an ancestor or a descendant was already
    /// claimed.
    fn take(&mut self, node: Node<'_>) -> bool {
        let is_free =
            !self.holders.contains(&node.id()) && !node.ancestors().any(|outer| self.targets.contains(&outer.id()));
        self.targets.insert(node.id());
        self.holders.extend(node.ancestors().map(Node::id));
        is_free
    }
}

/// Applies edits that do not overlap, and parses the result to check that nothing else changed.
fn apply_disjoint(document: &Document, dialect: Dialect, mut requests: Vec<&mut Request<'_>>) -> String {
    let text = document.source().as_str();
    let mut expected = document.root().to_json();
    let mut splices = Vec::new();
    requests.retain_mut(|request| {
        match splice_for(document, request.path, request.change, &mut expected) {
            Ok(splice) => splices.push(splice),
            Err(refusal) => request.refusal = Some(refusal),
        }
        request.refusal.is_none()
    });
    let edited = spliced(text, splices);
    let is_as_expected =
        |result: Document| result.root().to_json() == expected && result.unread.is_some() == document.unread.is_some();
    if requests.is_empty() || parse(&edited, dialect).is_ok_and(is_as_expected) {
        return edited;
    }
    if let [only] = &mut requests[..] {
        let (node, _) = document.root().follow(&only.path.0);
        let is_shared = node.ancestors().any(|node| node.has(Flags::ANCHORED));
        only.refusal = Some(if is_shared { Refusal::Alias } else { Refusal::Unsafe });
        return text.to_owned();
    }
    // Some edit in the batch had a side effect. Retry each half separately to find out which.
    let second_half = requests.split_off(requests.len() / 2);
    apply_all(&apply_all(text, dialect, requests), dialect, second_half)
}

/// Also makes the change in `expected`, unless it refuses.
fn splice_for(document: &Document, path: &FieldPath, change: &Change, expected: &mut Value) -> Result<Splice, Refusal> {
    let text = document.source().as_str();
    let (node, missing) = document.root().follow(&path.0);
    if node.ancestors().any(|node| node.has(Flags::COPIED)) {
        return Err(Refusal::Alias);
    }
    let is_uncertain = match missing.first().and_then(Step::as_key) {
        Some(key) => node.may_gain(key),
        None => node.uncertain_part().is_some() || (document.has_placeholders && placeholder::is_in(node.raw())),
    };
    if is_uncertain && !matches!(change, Change::RenameKey(_)) {
        return Err(Refusal::Template);
    }
    if !missing.is_empty() && !matches!(change, Change::Set(_)) {
        return Err(Refusal::Gone);
    }
    // A key that differs only in case or a plural `s` is a misspelling. It should be renamed, so do
    // not add the correct key beside it.
    if let Some(key) = missing.first().and_then(Step::as_key)
        && let Some((misspelt, _)) = node.entries().find(|(existing, _)| is_same_word(existing.text(), key))
    {
        return Err(Refusal::Taken(misspelt.text().to_owned()));
    }
    let (range, text) = match change {
        Change::Set(value) => {
            let splice = if missing.is_empty() {
                replace(text, node, value)
            } else if missing.iter().all(|step| step.as_key().is_some()) {
                insert(text, node, &emit::nest(missing, value.clone()))?
            } else {
                return Err(Refusal::Gone);
            };
            *path.entry_in(expected).ok_or(Refusal::Gone)? = value.clone();
            splice
        }
        Change::RenameKey(name) => {
            let key = node.key().ok_or(Refusal::Gone)?;
            let parent = FieldPath(path.0[..path.0.len() - 1].to_vec());
            let siblings = parent.entry_in(expected).and_then(Value::as_object_mut).ok_or(Refusal::Gone)?;
            if name != key.text() && siblings.contains_key(name) {
                return Err(Refusal::Taken(name.clone()));
            }
            let value = siblings.remove(key.text()).ok_or(Refusal::Gone)?;
            siblings.insert(name.clone(), value);
            (key.span().range(), quoted_like(key, name))
        }
        Change::Within(inner_path, inner_change) => {
            let inner = node.as_str().ok_or(Refusal::Gone)?;
            let edited = apply(inner, Dialect::Kubectl, inner_path, inner_change)?;
            return splice_for(document, path, &Change::Set(edited.into()), expected);
        }
    };
    Ok(Splice { range, text })
}

/// Writes `text` in the quotes that `like` has.
fn quoted_like(like: Node<'_>, text: &str) -> String {
    let fits_single = !text.contains(|c: char| c.is_control());
    match like.raw().chars().next() {
        Some('\'') if fits_single => format!("'{}'", text.replace('\'', "''")),
        _ if fits_single && text.contains('"') && !text.contains('\'') => format!("'{text}'"),
        Some('"') => emit::double_quoted(text),
        _ => emit::string(text),
    }
}

fn replace(text: &str, node: Node<'_>, value: &Value) -> (Range<usize>, String) {
    let written = match value {
        Value::String(string) if node.has(Flags::BLOCK_SCALAR) => string.trim_end().to_owned(),
        Value::String(string) => quoted_like(node, string),
        other => emit::flow(other),
    };
    if !node.raw().is_empty() {
        return (node.span().range(), written);
    }
    let key_end = node.span().start as usize;
    let after_key = text[key_end..].trim_start_matches([' ', '\t']);
    match after_key.strip_prefix(':') {
        Some(rest) => (text.len() - rest.len()..text.len() - rest.len(), format!(" {written}")),
        None => (key_end..key_end, format!(": {written}")),
    }
}

/// Adds the one entry of `addition` to `parent`, which is a map or null.
fn insert(text: &str, parent: Node<'_>, addition: &Value) -> Result<(Range<usize>, String), Refusal> {
    if !parent.is_map() && !parent.is_null() {
        return Err(Refusal::Gone);
    }
    let entries = addition.as_object().ok_or(Refusal::Gone)?;
    if parent.is_map() && parent.has(Flags::FLOW) {
        let inside = parent.span().start as usize + 1;
        let added = emit::flow_entries(entries);
        // Insert as the first entry, so that a trailing comma or comment does not matter. In a JSON
        // document the entry is written as JSON.
        let is_json = parent
            .ancestors()
            .last()
            .is_some_and(|root| serde_json::from_str::<Value>(root.raw()).is_ok() && !root.is_empty());
        let json = addition.to_string();
        let added = if is_json { &json[1..json.len() - 1] } else { &added };
        let comma = if parent.is_empty() {
            ""
        } else if text[inside..].starts_with(char::is_whitespace) {
            ","
        } else {
            ", "
        };
        return Ok((inside..inside, format!("{added}{comma}")));
    }
    let in_flow = parent.parent().is_some_and(|outer| outer.has(Flags::FLOW));
    if parent.is_null() && (in_flow || !parent.raw().is_empty()) {
        return Ok(replace(text, parent, addition));
    }
    let step = indentation_step(text, parent);
    let (indent, after) = match (parent.entries().find(|(key, _)| !key.is_merged()), parent.key()) {
        (Some((first, _)), _) => (column(text, first), parent.span().end as usize),
        (None, Some(key)) => (column(text, key) + step, key.span().end.max(parent.span().end) as usize),
        (None, None) => (0, text.trim_end().len()),
    };
    let newline =
        if text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let lines: String =
        emit::block(addition, step).iter().map(|line| format!("{newline}{:indent$}{line}", "")).collect();
    let at = template::safe_line_end(parent, line_bounds(text, after).end).ok_or(Refusal::Template)?;
    Ok(if at == 0 { (0..0, format!("{}{newline}", lines.trim_start())) } else { (at..at, lines) })
}

fn column(text: &str, node: Node<'_>) -> usize {
    let start = node.span().start as usize;
    text[line_bounds(text, start).start..start].chars().count()
}

/// How far the nearest enclosing block map is indented below its key.
fn indentation_step(text: &str, node: Node<'_>) -> usize {
    let step = |map: Node<'_>| column(text, map.entries().next()?.0).checked_sub(column(text, map.key()?));
    let block_maps = node.ancestors().filter(|node| node.kind() == Kind::Map && !node.has(Flags::FLOW));
    block_maps.filter_map(step).find(|step| *step > 0).unwrap_or(2)
}
