//! Finds objects of a few rare kinds in a file, without parsing all of it.

use memchr::memmem;

use crate::base::text::placeholder;
use crate::yaml::{self, Chunk, Dialect, Node};

/// The type and metadata of an object, and where it is in its file.
#[derive(Clone, Debug)]
pub struct Heading {
    /// The line on which its document starts.
    pub line: u32,
    /// Its first byte in the file. For a document's first object, that is the document's first byte.
    pub offset: usize,
    pub api_version: String,
    pub kind: String,
    pub metadata: serde_json::Value,
}

/// Each word that follows a `kind`, in text that need not parse.
pub fn kinds_named_in(text: &str) -> impl Iterator<Item = &str> {
    memmem::find_iter(text.as_bytes(), "kind").map(|at| {
        let value = text[at + "kind".len()..].trim_start_matches(['"', '\'', ':', ' ', '\t', '\r', '\n']);
        value.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default()
    })
}

pub fn mentions_kind(text: &str, kinds: &[&str]) -> bool {
    kinds_named_in(text).any(|kind| kinds.contains(&kind))
}

/// The objects of these kinds, the items of lists among them.
pub fn headings<'a>(text: &'a str, kinds: &'a [&str]) -> impl Iterator<Item = Heading> + 'a {
    let chunks = if mentions_kind(text, kinds) { yaml::chunks(text) } else { Vec::new() };
    chunks.into_iter().flat_map(move |chunk| headings_in(&text[chunk.range.clone()], &chunk, kinds))
}

fn headings_in(source: &str, chunk: &Chunk, kinds: &[&str]) -> Vec<Heading> {
    let mut found = Vec::new();
    if !mentions_kind(source, kinds) {
        return found;
    }
    let may_be_list = source.contains("items");
    let identifies = |key: &str| !matches!(key, "spec" | "status");
    let parsed = if placeholder::is_in(source) {
        yaml::parse(source, Dialect::Template)
    } else if may_be_list {
        // Its items need their true offsets, and `parse_sections` keeps only their lines.
        yaml::parse(source, chunk.dialect)
    } else {
        yaml::parse_sections(source, chunk.dialect, identifies)
    };
    let Ok(document) = parsed else { return found };
    let root = document.root();
    for object in root.items_at(&["items"]).chain(root.items()).chain([root]) {
        let Some(kind) = object.str_at(&["kind"]).filter(|kind| kinds.contains(kind)) else { continue };
        found.push(Heading {
            line: chunk.start.line,
            offset: chunk.range.start + object.span().range().start,
            api_version: object.str_at(&["apiVersion"]).unwrap_or_default().to_owned(),
            kind: kind.to_owned(),
            metadata: object.get("metadata").map(Node::to_json).unwrap_or_default(),
        });
    }
    if let Some(first) = found.iter_mut().min_by_key(|heading| heading.offset) {
        first.offset = chunk.range.start;
    }
    found
}
