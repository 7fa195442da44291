//! Changes one value of a document by splicing text, so that all else stays byte for byte.

use std::ops::Range;

use serde_json::Value;

use super::tree::Flags;
use super::{Dialect, Document, FieldPath, Kind, Node, Step, emit, parse};
use crate::text::{line_bounds, placeholder};
use crate::words::is_same_word;

#[derive(Clone, Debug, PartialEq, Eq)]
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

/// Returns the edited text, once it has been read back and differs only in the target.
pub fn apply(text: &str, dialect: Dialect, path: &FieldPath, change: &Change) -> Result<String, Refusal> {
    let document = parse(text, dialect).map_err(|_| Refusal::Unreadable)?;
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
    // That key is to be renamed, not joined by a second.
    if let Some(key) = missing.first().and_then(Step::as_key)
        && let Some((misspelt, _)) = node.entries().find(|(own, _)| is_same_word(own.text(), key))
    {
        return Err(Refusal::Taken(misspelt.text().to_owned()));
    }
    let mut expected = document.root().to_json();
    let (range, replacement) = match change {
        Change::Set(value) => {
            *path.entry_in(&mut expected).ok_or(Refusal::Gone)? = value.clone();
            if missing.is_empty() {
                replace(text, node, value)
            } else {
                insert(text, node, &emit::nest(missing, value.clone()))?
            }
        }
        Change::RenameKey(name) => {
            let key = node.key().ok_or(Refusal::Gone)?;
            let parent = FieldPath(path.0[..path.0.len() - 1].to_vec());
            let siblings = parent.entry_in(&mut expected).and_then(Value::as_object_mut).ok_or(Refusal::Gone)?;
            let value = siblings.remove(key.text()).ok_or(Refusal::Gone)?;
            if siblings.insert(name.clone(), value).is_some() {
                return Err(Refusal::Taken(name.clone()));
            }
            (key.span().range(), quoted_like(key, name))
        }
        Change::Within(inner_path, inner_change) => {
            let inner = node.as_str().ok_or(Refusal::Gone)?;
            let edited = apply(inner, Dialect::Kubectl, inner_path, inner_change)?;
            return apply(text, dialect, path, &Change::Set(edited.into()));
        }
    };
    let mut edited = text.to_owned();
    edited.replace_range(range, &replacement);
    let is_as_expected =
        |result: Document| result.root().to_json() == expected && result.unread.is_some() == document.unread.is_some();
    if parse(&edited, dialect).is_ok_and(is_as_expected) {
        Ok(edited)
    } else if node.ancestors().any(|node| node.has(Flags::ANCHORED)) {
        Err(Refusal::Alias)
    } else {
        Err(Refusal::Unsafe)
    }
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
        // As the first entry it needs no care for a trailing comma or comment. JSON stays JSON.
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
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let lines: String =
        emit::block(addition, step).iter().map(|line| format!("{newline}{:indent$}{line}", "")).collect();
    let at = line_bounds(text, after).end;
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
