//! Builds a [`Document`] from parser events: tags, aliases, merges and duplicate keys.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use base64::Engine;
use foldhash::{HashMap, HashMapExt};

use super::tree::{Duplicate, Flags, Slot};
use super::{Dialect, Document, Kind, NodeId, SyntaxError, scalar};
use crate::base::limits::{self, Limit};
use crate::base::text::{Span, Text, placeholder};

/// Up to this many keys, comparing each pair is faster than hashing.
const SMALL_MAP: usize = 12;

type Built = Result<(), SyntaxError>;

/// What the parser knows of a node besides its content.
pub struct Properties<'a> {
    pub span: Range<usize>,
    /// Zero for none.
    pub anchor: usize,
    /// A core tag as `!!name`; any other as written.
    pub tag: Option<&'a str>,
    pub flags: Flags,
}

struct Open {
    slot: u32,
    /// In a map, the key that still waits for its value.
    key: Option<u32>,
}

pub struct Builder<'a> {
    source: &'a str,
    dialect: Dialect,
    pub has_placeholders: bool,
    slots: Vec<Slot>,
    strings: String,
    open: Vec<Open>,
    anchors: HashMap<usize, u32>,
    duplicates: Vec<Duplicate>,
    non_finite: Vec<u32>,
    keys: Vec<u32>,
    aliased: usize,
    written: usize,
    /// The end of the last token, which is where an open block collection ends.
    pub reached: usize,
}

/// Estimates the number of slots. It errs high, because growing the vector would briefly hold a
/// large tree twice, while untouched capacity costs nothing.
fn expected_slots(source: &str) -> usize {
    let [colons, dashes, commas] = b":-,".map(|mark| memchr::memchr_iter(mark, source.as_bytes()).count());
    (2 * colons + dashes + commas).min(source.len() / 2).min(limits::NODES_PER_DOCUMENT) + 4
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a str, dialect: Dialect, has_placeholders: bool) -> Self {
        Self {
            source,
            dialect,
            has_placeholders,
            slots: Vec::with_capacity(expected_slots(source)),
            strings: String::new(),
            open: Vec::new(),
            anchors: HashMap::new(),
            duplicates: Vec::new(),
            non_finite: Vec::new(),
            keys: Vec::new(),
            aliased: 0,
            written: 0,
            reached: 0,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.open.is_empty() && !self.slots.is_empty()
    }

    pub fn has_anchors(&self) -> bool {
        !self.anchors.is_empty()
    }

    pub fn in_flow(&self) -> bool {
        self.open.last().is_some_and(|open| self.slots[open.slot as usize].has(Flags::FLOW))
    }

    /// Whether `offset` lies in a quoted or block scalar that was read whole.
    pub fn is_in_literal(&self, offset: usize) -> bool {
        let is_literal = |slot: &&Slot| slot.has(Flags::QUOTED | Flags::BLOCK_SCALAR);
        self.slots.iter().filter(is_literal).any(|slot| slot.span.range().contains(&offset))
    }

    fn expects_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.key.is_none() && self.slots[open.slot as usize].kind == Kind::Map)
    }

    fn text(&self, slot: u32) -> &str {
        self.slots[slot as usize].text(self.source, &self.strings)
    }

    /// Stores a scalar's text: as a span of the source if it appears there unchanged, or else as a
    /// copy.
    fn store(&mut self, text: &str) -> (Span, Flags) {
        let start = text.as_ptr().addr().wrapping_sub(self.source.as_ptr().addr());
        if start < self.source.len() && start + text.len() <= self.source.len() {
            return ((start..start + text.len()).into(), Flags::empty());
        }
        self.strings.push_str(text);
        ((self.strings.len() - text.len()..self.strings.len()).into(), Flags::DECODED)
    }

    fn push(&mut self, kind: Kind, content: Span, properties: &Properties<'_>) -> Result<u32, SyntaxError> {
        if self.slots.len() >= limits::NODES_PER_DOCUMENT {
            return Err(SyntaxError::limit(properties.span.start, Limit::Nodes));
        }
        let index = self.slots.len() as u32;
        let mut flags = properties.flags | if properties.tag.is_some() { Flags::TAGGED } else { Flags::empty() };
        if properties.anchor != 0 {
            self.anchors.insert(properties.anchor, index);
            flags |= Flags::ANCHORED;
        }
        let parent = self.open.last().map_or(0, |open| open.slot);
        self.slots.push(Slot { kind, flags, parent, span: properties.span.clone().into(), content });
        self.written += 1;
        Ok(index)
    }

    pub fn scalar(&mut self, text: &str, mut properties: Properties<'_>) -> Built {
        let (kind, value) = self.resolve(text, &properties)?;
        let (content, stored) = self.store(&value);
        properties.flags |= stored;
        if self.dialect == Dialect::Ansible && properties.tag.is_some_and(|tag| tag.starts_with("!vault")) {
            properties.flags |= Flags::VAULT;
        }
        if properties.span.is_empty() {
            properties.span = self.reached..self.reached;
        }
        self.reached = properties.span.end;
        let index = self.push(kind, content, &properties)?;
        self.attach(index)
    }

    /// `parsed` is the text that the parser saw, in which placeholders may have been masked.
    pub fn scalar_of_template(&mut self, value: &str, parsed: &str, mut properties: Properties<'_>) -> Built {
        let source = self.source;
        let mut value = value;
        if let Some(written) = source.get(properties.span.clone())
            && written != parsed
        {
            let is_quoted = properties.flags.contains(Flags::QUOTED);
            value = if is_quoted { written.get(1..written.len() - 1).unwrap_or(written) } else { written };
        }
        // A script's `${X:-1}` is for its shell.
        let is_script = properties.flags.contains(Flags::BLOCK_SCALAR) || value.contains(char::is_whitespace);
        let value = if is_script { Cow::Borrowed(value) } else { placeholder::with_defaults(value) };
        if placeholder::is_in(&value) || placeholder::is_encrypted(&value) {
            properties.flags |= Flags::UNKNOWN;
        }
        self.scalar(&value, properties)
    }

    fn resolve<'t>(&self, text: &'t str, properties: &Properties<'_>) -> Result<(Kind, Cow<'t, str>), SyntaxError> {
        let mismatch = || SyntaxError::invalid(properties.span.start, "the value does not fit its tag");
        let wanted = match properties.tag {
            None if !properties.flags.intersects(Flags::QUOTED | Flags::BLOCK_SCALAR) => {
                return Ok(scalar::resolve(text, self.dialect));
            }
            Some("!!null") => Kind::Null,
            Some("!!bool") => Kind::Bool,
            Some("!!int") => Kind::Int,
            Some("!!float") => Kind::Float,
            Some("!!binary") => {
                let bytes =
                    base64::prelude::BASE64_STANDARD.decode(text.replace(['\n', '\r'], "")).map_err(|_| mismatch())?;
                return Ok((Kind::String, String::from_utf8_lossy(&bytes).into_owned().into()));
            }
            _ => return Ok((Kind::String, text.into())),
        };
        match scalar::resolve(text, self.dialect) {
            (kind, value) if kind == wanted || (kind, wanted) == (Kind::Int, Kind::Float) => Ok((wanted, value)),
            _ => Err(mismatch()),
        }
    }

    pub fn start(&mut self, kind: Kind, mut properties: Properties<'_>) -> Built {
        if self.expects_key() {
            return Err(SyntaxError::invalid(properties.span.start, "a key must be text, not a map or a list"));
        }
        if self.open.len() >= limits::NESTING_DEPTH {
            return Err(SyntaxError::limit(properties.span.start, Limit::Nesting));
        }
        // The parser saw spaces in place of a line separator, and may have passed some of them.
        properties.span.start = self.source.floor_char_boundary(properties.span.start);
        self.reached = self.reached.max(properties.span.start);
        let slot = self.push(kind, Span::default(), &properties)?;
        self.open.push(Open { slot, key: None });
        Ok(())
    }

    pub fn end(&mut self, closing: Range<usize>) -> Built {
        if self.in_flow() && !closing.is_empty() {
            self.reached = closing.start + 1;
        }
        let Some(Open { slot: index, .. }) = self.open.pop() else { return Ok(()) };
        let end = self.slots.len() as u32;
        let slot = &mut self.slots[index as usize];
        slot.content = Span { start: index + 1, end };
        slot.span.end = slot.span.start.max(self.reached as u32);
        if slot.kind == Kind::Map {
            self.hide_repeated_keys(index);
        }
        self.attach(index)
    }

    pub fn alias(&mut self, anchor: usize, span: Range<usize>) -> Built {
        self.reached = span.end;
        self.written += 1;
        let target =
            self.anchors.get(&anchor).copied().filter(|target| self.open.iter().all(|open| open.slot != *target));
        let target = target.ok_or_else(|| SyntaxError::invalid(span.start, "this alias is inside its own anchor"))?;
        if self.expects_key() && !self.slots[target as usize].kind.is_scalar() {
            return Err(SyntaxError::invalid(span.start, "a key must be text, not a map or a list"));
        }
        let index = self.copy(target)?;
        self.slots[index as usize].flags &= !(Flags::KEY | Flags::HIDDEN);
        self.attach(index)
    }

    /// Appends a copy of a subtree to the open collection.
    fn copy(&mut self, original: u32) -> Result<u32, SyntaxError> {
        let range = original as usize..self.slots[original as usize].next(original) as usize;
        // A long string is shared here but copied by every reader, so it counts for more.
        let weight = |slot: &Slot| 1 + slot.text(self.source, &self.strings).len() / 64;
        self.aliased += self.slots[range.clone()].iter().map(weight).sum::<usize>();
        let allowed = limits::ALIAS_GROWTH * (self.written + self.reached / 64 + 10);
        if self.aliased > allowed.min(limits::ALIASED_NODES_PER_FILE) {
            return Err(SyntaxError::limit(self.reached, Limit::Aliases));
        }
        let index = self.slots.len() as u32;
        let shift = index - original;
        self.slots.extend_from_within(range);
        let mut ends: Vec<u32> = Vec::new();
        for (at, slot) in (index..).zip(&mut self.slots[index as usize..]) {
            slot.flags |= Flags::COPIED;
            slot.parent += shift;
            if !slot.kind.is_scalar() {
                slot.content = Span { start: at + 1, end: slot.content.end + shift };
                ends.truncate(ends.partition_point(|end| *end > at));
                ends.push(slot.content.end);
                if self.open.len() + ends.len() > limits::NESTING_DEPTH {
                    return Err(SyntaxError::limit(self.reached, Limit::Nesting));
                }
            }
        }
        self.slots[index as usize].parent = self.open.last().map_or(0, |open| open.slot);
        Ok(index)
    }

    /// Gives a finished node its place in the open collection.
    fn attach(&mut self, index: u32) -> Built {
        if self.expects_key() {
            return self.attach_key(index);
        }
        if self.slots[index as usize].kind == Kind::Float && scalar::is_non_finite(self.text(index)) {
            self.non_finite.push(index);
        }
        match self.open.last_mut().and_then(|open| open.key.take()) {
            Some(key) if self.slots[key as usize].has(Flags::HIDDEN) => self.merge(index),
            _ => Ok(()),
        }
    }

    /// Mirrors `convertToJSONableObject` in sigs.k8s.io/yaml, which turns every key into a string.
    fn attach_key(&mut self, index: u32) -> Built {
        let mut slot = self.slots[index as usize];
        let refuse = |cause| Err(SyntaxError::invalid(slot.span.start as usize, cause));
        match slot.kind {
            _ if self.dialect == Dialect::Ansible => {}
            Kind::Null => return refuse("a key cannot be empty or null"),
            Kind::Int if self.text(index).parse::<i64>().is_err() => {
                return refuse("this key is too large a number; quote it");
            }
            Kind::Float => {
                let (content, stored) = self.store(&scalar::float_key(self.text(index)));
                slot = Slot { content, flags: slot.flags | stored, ..slot };
            }
            _ => {}
        }
        let is_merge = self.text(index) == "<<" && (!slot.has(Flags::QUOTED) || slot.has(Flags::TAGGED));
        slot.flags |= Flags::KEY | if is_merge { Flags::HIDDEN } else { Flags::empty() };
        self.slots[index as usize] = slot;
        if let Some(open) = self.open.last_mut() {
            open.key = Some(index);
        }
        Ok(())
    }

    fn children(&self, parent: u32) -> impl Iterator<Item = u32> {
        let end = self.slots[parent as usize].next(parent);
        let within = move |index: u32| if index < end { Some(index) } else { None };
        std::iter::successors(within(parent + 1), move |child| within(self.slots[*child as usize].next(*child)))
    }

    fn live_keys(&self, map: u32) -> impl Iterator<Item = u32> {
        self.children(map).step_by(2).filter(|key| !self.slots[*key as usize].has(Flags::HIDDEN))
    }

    fn merge(&mut self, value: u32) -> Built {
        let slot = self.slots[value as usize];
        // go-yaml takes a list only where it is written out, not through an alias.
        let is_list = slot.kind == Kind::List && (self.dialect == Dialect::Ansible || !slot.has(Flags::COPIED));
        let maps: Vec<u32> = if is_list { self.children(value).collect() } else { vec![value] };
        // The last entry for a key is kept, and the first map of a list must win.
        for map in maps.into_iter().rev() {
            if self.slots[map as usize].kind != Kind::Map {
                return Err(SyntaxError::invalid(slot.span.start as usize, "`<<` needs a map or a list of maps"));
            }
            for key in self.live_keys(map).collect::<Vec<_>>() {
                let copied = self.copy(key)?;
                self.slots[copied as usize].flags |= Flags::MERGED;
                self.copy(key + 1)?;
            }
        }
        Ok(())
    }

    fn hide_repeated_keys(&mut self, map: u32) {
        let mut keys = std::mem::take(&mut self.keys);
        keys.clear();
        keys.extend(self.live_keys(map));
        if self.dialect == Dialect::Ansible {
            // PyYAML lets a written key beat a merged one, wherever `<<` appears.
            keys.sort_by_key(|key| !self.slots[*key as usize].has(Flags::MERGED));
        }
        let repeats: Vec<(u32, u32)> = if keys.len() <= SMALL_MAP {
            let length = |key: u32| self.slots[key as usize].text_length();
            let is_same = |key, other| length(key) == length(other) && self.text(key) == self.text(other);
            let earlier = |at: usize| keys[..at].iter().rfind(|other| is_same(**other, keys[at]));
            (1..keys.len()).filter_map(|at| Some((*earlier(at)?, keys[at]))).collect()
        } else {
            let mut seen = HashMap::with_capacity(keys.len());
            keys.iter().filter_map(|key| Some((seen.insert(self.text(*key), *key)?, *key))).collect()
        };
        for (lost, kept) in repeats {
            self.slots[lost as usize].flags |= Flags::HIDDEN;
            if !self.slots[lost as usize].has(Flags::MERGED) {
                self.duplicates.push(Duplicate { lost: NodeId(lost), kept: NodeId(kept) });
            }
        }
        self.keys = keys;
    }

    /// `source` is the text that the builder was made for.
    pub fn finish(mut self, source: Arc<Text>, unread: Option<usize>) -> Result<Document, SyntaxError> {
        if self.slots.is_empty() {
            self.scalar("", Properties { span: 0..0, anchor: 0, tag: None, flags: Flags::empty() })?;
        }
        self.duplicates.sort_by_key(|duplicate| duplicate.kept);
        self.slots.shrink_to_fit();
        let document = Document {
            source,
            slots: self.slots,
            strings: self.strings,
            long_lists: OnceLock::new(),
            duplicates: self.duplicates,
            unread,
            aliased: self.aliased,
            has_placeholders: self.has_placeholders,
            gaps: Vec::new(),
            logic: None,
        };
        let unsendable = self.non_finite.iter().map(|index| document.node(NodeId(*index))).find(|node| node.is_live());
        if let Some(node) = unsendable
            && self.dialect != Dialect::Ansible
        {
            return Err(SyntaxError::invalid(
                node.span().start as usize,
                "JSON has no infinity or NaN; quote the value",
            ));
        }
        Ok(document)
    }
}
