//! Makes YAML of a template: letters for each placeholder, and spaces for each line that is not
//! certain. The text keeps its length, so that every span holds for the original.

use std::ops::Range;

use super::tag::{self, Effect, Tag};

const FILLER: u8 = b'x';

pub struct Masked {
    pub text: String,
    /// Runs of lines that were left out.
    pub omissions: Vec<Omission>,
    /// Where the first conditional, repeated or filled-in part starts.
    pub logic: Option<usize>,
}

pub struct Omission {
    pub range: Range<usize>,
    /// Never empty.
    pub lines: Vec<Line>,
}

pub struct Line {
    pub indent: usize,
    pub content: Content,
}

#[derive(PartialEq, Eq)]
pub enum Content {
    Key(String),
    Item,
    /// A placeholder, which may bring any number of lines.
    Anything,
    Other,
}

#[derive(Default)]
struct Masker {
    bytes: Vec<u8>,
    omissions: Vec<Omission>,
    logic: Option<usize>,
    /// How many conditions and loops are open. One around the whole document does not count.
    depth: usize,
    has_content: bool,
    is_omitting: bool,
    /// The indent of the line that began the block scalar that we are in.
    block_scalar: Option<usize>,
    /// The last line that was left out is a key that waits for its value.
    awaits_value: bool,
}

pub fn mask(source: &str) -> Masked {
    let tags = tag::all_in(source);
    let mut masker = Masker { bytes: source.as_bytes().to_vec(), ..Masker::default() };
    // This joins the lines of a tag that has several.
    for tag in &tags {
        masker.bytes[tag.range.clone()].fill(if tag.effect == Effect::Prints { FILLER } else { b' ' });
    }
    let mut tags = &tags[..];
    let mut start = 0;
    while start < source.len() {
        let end = memchr::memchr(b'\n', &masker.bytes[start..]).map_or(source.len(), |length| start + length);
        let (on_line, later) = tags.split_at(tags.partition_point(|tag| tag.range.start < end));
        masker.line(start..end, on_line);
        tags = later;
        start = end + 1;
    }
    let text = String::from_utf8_lossy(&masker.bytes).into_owned();
    Masked { text, omissions: masker.omissions, logic: masker.logic }
}

impl Masker {
    fn line(&mut self, range: Range<usize>, tags: &[Tag]) {
        let logic: Vec<&Tag> = tags.iter().filter(|tag| tag.is_logic()).collect();
        let count = |effect| logic.iter().filter(|tag| tag.effect == effect).count();
        let mut filled: usize = tags.iter().filter(|tag| tag.effect == Effect::Prints).map(|tag| tag.range.len()).sum();
        let mut is_conditional = self.depth > 0;
        if let (Some(first), Some(last)) = (logic.first(), logic.last()) {
            self.logic.get_or_insert(first.range.start);
            if first.effect == Effect::Opens && count(Effect::Opens) == count(Effect::Closes) {
                // Logic that ends on its line only makes a value.
                self.bytes[first.range.start..last.range.end].fill(FILLER);
                filled = filled.max(last.range.end - first.range.start);
            } else if self.has_content {
                self.follow(&logic);
                is_conditional = true;
            }
        }

        let line = String::from_utf8_lossy(&self.bytes[range.clone()]).into_owned();
        let content = line.trim();
        if content.is_empty() || content.starts_with('#') || content == "---" {
            return;
        }
        let indent = line.len() - line.trim_start().len();
        let is_in_block_scalar = self.block_scalar.is_some_and(|header| indent > header);
        let is_filled_in = !is_in_block_scalar && content.replace(' ', "").len() <= filled;
        if is_filled_in {
            self.logic.get_or_insert(range.start + indent);
        } else if !is_in_block_scalar {
            self.block_scalar = if opens_block_scalar(content) { Some(indent) } else { None };
        }
        if is_conditional || is_filled_in {
            self.omit(range, Line { indent, content: self.content_of(content, is_filled_in) });
            self.awaits_value = content.ends_with(':');
        } else {
            self.has_content = true;
            self.is_omitting = false;
            self.awaits_value = false;
        }
    }

    fn follow(&mut self, logic: &[&Tag]) {
        for tag in logic {
            match tag.effect {
                Effect::Opens => self.depth += 1,
                // Of a condition around the whole document, the first branch is read.
                Effect::Branches => self.depth = self.depth.max(1),
                _ => self.depth = self.depth.saturating_sub(1),
            }
        }
    }

    fn content_of(&self, content: &str, is_filled_in: bool) -> Content {
        if is_filled_in {
            return if self.awaits_value { Content::Other } else { Content::Anything };
        }
        if content == "-" || content.starts_with("- ") {
            return Content::Item;
        }
        match content.split_once(':') {
            // A placeholder is masked with at least two `x`s, so this key may contain one.
            Some((key, _)) if key.contains("xx") => Content::Anything,
            Some((key, _)) => Content::Key(key.trim().trim_matches(['"', '\'']).to_owned()),
            None => Content::Other,
        }
    }

    fn omit(&mut self, range: Range<usize>, line: Line) {
        self.bytes[range.clone()].fill(b' ');
        match self.omissions.last_mut() {
            Some(last) if self.is_omitting => {
                last.range.end = range.end;
                last.lines.push(line);
            }
            _ => self.omissions.push(Omission { range, lines: vec![line] }),
        }
        self.is_omitting = true;
    }
}

fn opens_block_scalar(line: &str) -> bool {
    let header = line.trim_end_matches(|c: char| c.is_ascii_digit() || c == '+' || c == '-');
    header.ends_with(" |") || header.ends_with(" >")
}
