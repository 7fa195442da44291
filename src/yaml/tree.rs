//! One parsed document: a flat array of nodes in source order, and cheap views into it.
//!
//! Aliases and merges are already expanded, so every node has one parent. A copied node keeps the
//! span of its anchor. Keys that lost to a later one stay in the array, hidden.

use std::sync::{Arc, OnceLock};

use super::long_list::LongLists;
use super::template::Gap;
use super::{FieldPath, Step};
use crate::base::text::{Span, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Int,
    Float,
    String,
    List,
    Map,
}

impl Kind {
    pub fn is_scalar(self) -> bool {
        !matches!(self, Self::List | Self::Map)
    }

    pub fn described(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool => "a boolean",
            Self::Int | Self::Float => "a number",
            Self::String => "a string",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Flags: u16 {
        const KEY = 1;
        /// On a key: the entry is not part of the map's value.
        const HIDDEN = 1 << 1;
        /// On a key: the entry came through `<<`.
        const MERGED = 1 << 2;
        const COPIED = 1 << 3;
        const ANCHORED = 1 << 4;
        /// The scalar's text lies in `strings`, not in the source.
        const DECODED = 1 << 5;
        const QUOTED = 1 << 6;
        const BLOCK_SCALAR = 1 << 7;
        const FLOW = 1 << 8;
        const VAULT = 1 << 9;
        const TAGGED = 1 << 10;
        /// A template fills the scalar in.
        const UNKNOWN = 1 << 11;
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub kind: Kind,
    pub flags: Flags,
    /// The root is its own parent.
    pub parent: u32,
    pub span: Span,
    /// For a scalar, its text. For a collection, the slots of its descendants.
    pub content: Span,
}

impl Slot {
    pub fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    /// The slot after this one and its descendants.
    pub fn next(&self, own_index: u32) -> u32 {
        if self.kind.is_scalar() { own_index + 1 } else { self.content.end }
    }

    /// Only for a scalar.
    pub fn text_length(&self) -> usize {
        self.content.range().len()
    }

    #[inline]
    pub fn text<'a>(&self, source: &'a str, strings: &'a str) -> &'a str {
        if !self.kind.is_scalar() {
            ""
        } else if self.has(Flags::DECODED) {
            &strings[self.content.range()]
        } else {
            &source[self.content.range()]
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(super) u32);

/// Two keys of one map with the same text.
#[derive(Clone, Copy, Debug)]
pub struct Duplicate {
    pub lost: NodeId,
    pub kept: NodeId,
}

#[derive(Debug)]
pub struct Document {
    pub(super) source: Arc<Text>,
    pub(super) slots: Vec<Slot>,
    pub(super) strings: String,
    pub(super) long_lists: OnceLock<LongLists>,
    /// In the order of the keys that were kept.
    pub duplicates: Vec<Duplicate>,
    /// Where text begins that follows the document's end. kubectl never reads it.
    pub unread: Option<usize>,
    /// How many values aliases added.
    pub aliased: usize,
    /// It was read as a template.
    pub has_placeholders: bool,
    /// Sorted.
    pub(super) gaps: Vec<Gap>,
    /// Where a template's first conditional, repeated or filled-in lines start.
    pub logic: Option<usize>,
}

impl Document {
    pub fn root(&self) -> Node<'_> {
        self.node(NodeId(0))
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { document: self, index: id.0 }
    }

    pub fn source(&self) -> &Arc<Text> {
        &self.source
    }

    pub fn tree_bytes(&self) -> usize {
        self.strings.capacity() + self.slots.capacity() * size_of::<Slot>()
    }

    /// The offsets at which `needle` occurs outside any scalar, and so in a comment.
    pub fn find_in_comments(&self, needle: &str) -> Vec<usize> {
        let mut found: Vec<usize> = memchr::memmem::find_iter(self.source.as_str().as_bytes(), needle).collect();
        if !found.is_empty() {
            let written = self.slots.iter().filter(|slot| slot.kind.is_scalar() && !slot.has(Flags::COPIED));
            let spans: Vec<Span> = written.map(|slot| slot.span).collect();
            found.retain(|offset| {
                let next = spans.partition_point(|span| span.end as usize <= *offset);
                spans.get(next).is_none_or(|span| !span.range().contains(offset))
            });
        }
        found
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    index: u32,
}

impl<'a> Node<'a> {
    fn slot(self) -> &'a Slot {
        &self.document.slots[self.index as usize]
    }

    fn at(self, index: u32) -> Self {
        Self { index, ..self }
    }

    pub(super) fn has(self, flags: Flags) -> bool {
        self.slot().has(flags)
    }

    pub(super) fn document(self) -> &'a Document {
        self.document
    }

    pub fn id(self) -> NodeId {
        NodeId(self.index)
    }

    pub fn kind(self) -> Kind {
        self.slot().kind
    }

    pub fn span(self) -> Span {
        self.slot().span
    }

    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    pub fn is_map(self) -> bool {
        self.kind() == Kind::Map
    }

    pub fn is_key(self) -> bool {
        self.has(Flags::KEY)
    }

    pub fn is_vault(self) -> bool {
        self.has(Flags::VAULT)
    }

    pub fn is_merged(self) -> bool {
        self.has(Flags::MERGED)
    }

    /// The text as written.
    pub fn raw(self) -> &'a str {
        &self.document.source.as_str()[self.span().range()]
    }

    /// A scalar's value as JSON prints it, less quotes: `on` is `true` and `010` is `8`.
    pub fn text(self) -> &'a str {
        self.slot().text(self.document.source.as_str(), &self.document.strings)
    }

    pub fn as_str(self) -> Option<&'a str> {
        if self.kind() == Kind::String { Some(self.text()) } else { None }
    }

    pub fn as_bool(self) -> Option<bool> {
        if self.kind() == Kind::Bool { Some(self.text() == "true") } else { None }
    }

    /// A whole number. `1.0` is one, since it reaches the server as `1`.
    pub fn as_int(self) -> Option<i64> {
        if matches!(self.kind(), Kind::Int | Kind::Float) { self.text().parse().ok() } else { None }
    }

    fn children(self, of_kind: Kind) -> impl Iterator<Item = Node<'a>> + Clone {
        let end = if self.kind() == of_kind { self.slot().content.end } else { 0 };
        let within = move |index: u32| if index < end { Some(self.at(index)) } else { None };
        std::iter::successors(within(self.index + 1), move |child| within(child.slot().next(child.index)))
    }

    /// The items of a list; nothing for any other node.
    pub fn items(self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.children(Kind::List)
    }

    /// The keys and values of a map; nothing for any other node.
    pub fn entries(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> + Clone {
        let keys =
            self.children(Kind::Map).filter(|child| child.slot().flags & (Flags::KEY | Flags::HIDDEN) == Flags::KEY);
        keys.map(|key| (key, key.value()))
    }

    /// Whether this is null or a collection with nothing in it.
    pub fn is_empty(self) -> bool {
        self.is_null() || (!self.kind().is_scalar() && self.items().next().is_none() && self.entries().next().is_none())
    }

    /// The value of `key`, even if it is null.
    pub fn entry(self, key: &str) -> Option<Node<'a>> {
        // Every rule runs through here, so this goes from key to key, and looks at few texts.
        let Document { slots, source, strings, .. } = self.document;
        let end = if self.is_map() { self.slot().content.end } else { 0 };
        let mut index = self.index + 1;
        while index < end {
            let name = &slots[index as usize];
            if name.text_length() == key.len() && !name.has(Flags::HIDDEN) && name.text(source.as_str(), strings) == key
            {
                return Some(self.at(index + 1));
            }
            index = slots[index as usize + 1].next(index + 1);
        }
        None
    }

    /// The value of `key`. Null counts as absent, as `kubectl apply` prunes it.
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.entry(key).filter(|value| !value.is_null())
    }

    pub fn dig(self, keys: &[&str]) -> Option<Node<'a>> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn str_at(self, keys: &[&str]) -> Option<&'a str> {
        self.dig(keys)?.as_str()
    }

    pub fn items_at(self, keys: &[&str]) -> impl Iterator<Item = Node<'a>> + Clone + use<'a> {
        self.dig(keys).into_iter().flat_map(Node::items)
    }

    pub fn entries_at(self, keys: &[&str]) -> impl Iterator<Item = (Node<'a>, Node<'a>)> + Clone + use<'a> {
        self.dig(keys).into_iter().flat_map(Node::entries)
    }

    /// Follows `steps` as far as they lead: the node reached, and the steps left over.
    pub fn follow(self, steps: &[Step]) -> (Node<'a>, &[Step]) {
        let child = match steps.first() {
            Some(Step::Key(key)) => self.entry(key),
            Some(Step::Index(index)) => self.item(*index),
            Some(Step::Named(name)) => self.item_named(name),
            None => None,
        };
        child.map_or((self, steps), |child| child.follow(&steps[1..]))
    }

    /// The node at `path`, even if it is null.
    pub fn find(self, path: &FieldPath) -> Option<Node<'a>> {
        let (node, left) = self.follow(&path.0);
        if left.is_empty() { Some(node) } else { None }
    }

    pub fn parent(self) -> Option<Node<'a>> {
        if self.index != 0 { Some(self.at(self.slot().parent)) } else { None }
    }

    /// This node, its parent, and so on up to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Node<'a>> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    /// This node and all that lies within it, hidden entries included.
    pub fn subtree(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        (self.index..self.slot().next(self.index)).map(move |index| self.at(index))
    }

    pub fn contains(self, other: NodeId) -> bool {
        (self.index..self.slot().next(self.index)).contains(&other.0)
    }

    /// The key of this entry, whether this is its key or its value.
    pub fn key(self) -> Option<Node<'a>> {
        if self.is_key() {
            return Some(self);
        }
        if self.parent()?.is_map() { Some(self.at(self.index - 1)) } else { None }
    }

    /// The value of this entry, whether this is its key or its value.
    pub fn value(self) -> Node<'a> {
        if self.is_key() { self.at(self.index + 1) } else { self }
    }

    /// Whether no enclosing entry lost to a later key.
    pub fn is_live(self) -> bool {
        !self.ancestors().filter_map(Node::key).any(|key| key.has(Flags::HIDDEN))
    }

    /// The path down from `ancestor`, with list items named where they have a name.
    pub fn path_from(self, ancestor: Node<'_>) -> FieldPath {
        let below = self.ancestors().take_while(|node| node.index != ancestor.index);
        let mut steps: Vec<Step> = below.filter_map(Node::step_from_parent).collect();
        steps.reverse();
        FieldPath(steps)
    }

    fn step_from_parent(self) -> Option<Step> {
        if let Some(key) = self.key() {
            return Some(Step::Key(key.text().to_owned()));
        }
        match self.str_at(&["name"]) {
            Some(name) => Some(Step::Named(name.to_owned())),
            None => self.parent()?.position_of(self.id()).map(Step::Index),
        }
    }

    /// What to underline: a written scalar itself, else its key, else a list item's name.
    pub fn mark(self) -> Span {
        if self.kind().is_scalar() && !self.raw().is_empty() {
            return self.span();
        }
        self.key().map(Node::span).or_else(|| self.get("name").map(Node::entry_span)).unwrap_or(self.span())
    }

    /// From the start of this entry's key to the end of its value.
    pub fn entry_span(self) -> Span {
        let (key, value) = (self.key().unwrap_or(self).span(), self.value().span());
        Span { start: key.start, end: value.end.max(key.end) }
    }

    /// Equality of values, whatever the order of keys and the style of writing.
    pub fn same_value(self, other: Node<'_>) -> bool {
        self.to_json() == other.to_json()
    }

    pub fn to_json(self) -> serde_json::Value {
        match self.kind() {
            Kind::Null => serde_json::Value::Null,
            Kind::Bool => (self.text() == "true").into(),
            Kind::Int | Kind::Float => {
                self.text().parse().map_or_else(|_| self.text().into(), serde_json::Value::Number)
            }
            Kind::String => self.text().into(),
            Kind::List => self.items().map(Node::to_json).collect(),
            Kind::Map => self.entries().map(|(key, value)| (key.text(), value.to_json())).collect(),
        }
    }
}
