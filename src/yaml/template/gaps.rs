//! Works out which collections the lines that were left out may add to.

use super::mask::{Content, Line, Masked, Omission};
use crate::base::text::line_bounds;
use crate::yaml::tree::Flags;
use crate::yaml::{Document, Kind, Node, NodeId};

/// What a template may add to a collection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub collection: NodeId,
    /// `None` for any key, or for items.
    pub key: Option<String>,
}

pub fn mark(document: &mut Document, masked: &Masked) {
    let is_written = |node: &Node<'_>| node.kind().is_scalar() && !node.has(Flags::COPIED);
    let scalars: Vec<Node<'_>> = document.root().subtree().filter(is_written).collect();
    let mut gaps = Vec::new();
    let mut unknown_values = Vec::new();
    for omission in &masked.omissions {
        let before = scalars.partition_point(|scalar| scalar.span().start as usize <= omission.range.start);
        let last = before.checked_sub(1).map_or(document.root(), |index| scalars[index].value());
        let first_line = &omission.lines[0];
        let is_left_open = last.is_null() && last.raw().is_empty();
        if is_left_open && may_be_value_of(first_line, last, &masked.text) {
            unknown_values.push(last.id());
        }
        // A placeholder right below a key is that key's value, however it is indented.
        let is_value = first_line.content == Content::Anything && (is_left_open || !last.kind().is_scalar());
        for collection in last.ancestors().filter(|node| !node.kind().is_scalar() && !node.has(Flags::FLOW)) {
            let skipped = usize::from(is_value && collection.id() != last.id());
            gaps.extend(gaps_in(collection, &omission.lines[skipped..], omission, &masked.text));
        }
    }
    gaps.sort();
    gaps.dedup();
    document.gaps = gaps;
    for id in unknown_values {
        document.slots[id.0 as usize].flags |= Flags::UNKNOWN;
    }
}

fn may_be_value_of(line: &Line, value: Node<'_>, text: &str) -> bool {
    let Some(key) = value.key() else { return true };
    let key_column = column(text, key.span().start as usize);
    line.indent > key_column || matches!(line.content, Content::Anything | Content::Item)
}

fn gaps_in(collection: Node<'_>, lines: &[Line], omission: &Omission, text: &str) -> Vec<Gap> {
    let collection_column = match collection.subtree().nth(1) {
        Some(first) if collection.is_map() => column(text, first.span().start as usize),
        Some(first) => indent_of(&text[line_bounds(text, first.span().start as usize)]),
        None => 0,
    };
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let next_indent = text[omission.range.end..].lines().find(is_content).map_or(0, indent_of);
    let mut gaps = Vec::new();
    for line in lines {
        let key = match &line.content {
            // What follows shows which collections the placeholder cannot have left.
            Content::Anything if collection_column >= line.indent.max(next_indent) => None,
            Content::Item if line.indent == collection_column && collection.kind() == Kind::List => None,
            Content::Key(key) if line.indent == collection_column && collection.is_map() => Some(key.clone()),
            _ => continue,
        };
        gaps.push(Gap { collection: collection.id(), key });
    }
    gaps
}

fn column(text: &str, offset: usize) -> usize {
    offset - line_bounds(text, offset).start
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

impl<'a> Node<'a> {
    /// Whether this is a scalar that a template fills in, wholly or in part.
    pub fn is_unknown(self) -> bool {
        self.has(Flags::UNKNOWN)
    }

    fn gaps(self) -> &'a [Gap] {
        let all = &self.document().gaps;
        &all[all.partition_point(|gap| gap.collection < self.id())
            ..all.partition_point(|gap| gap.collection <= self.id())]
    }

    /// The keys that a template sets in this map under some condition.
    pub fn conditional_keys(self) -> impl Iterator<Item = &'a str> {
        self.gaps().iter().filter_map(|gap| gap.key.as_deref())
    }

    /// Whether a template may add any item, or any key, to this collection.
    pub fn is_open(self) -> bool {
        self.gaps().iter().any(|gap| gap.key.is_none())
            || (self.document().has_placeholders && self.entries().any(|(key, _)| key.is_unknown()))
    }

    /// Whether a template may add this key.
    pub fn may_gain(self, key: &str) -> bool {
        self.is_unknown() || self.is_open() || self.conditional_keys().any(|conditional| conditional == key)
    }

    /// The first part of this value that is unknown, or that a template may add to.
    pub fn uncertain_part(self) -> Option<Node<'a>> {
        if !self.document().has_placeholders {
            return None;
        }
        self.subtree().find(|part| part.is_unknown() || !part.gaps().is_empty())
    }
}
