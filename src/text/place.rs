//! From byte offsets to lines, columns and excerpts.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::display_path;

/// Bytes between the positions that [`Text`] remembers.
const CHECKPOINT_BYTES: usize = 2048;
/// Bytes of a long line that an excerpt keeps before and after the start of its mark.
const EXCERPT_REACH: (usize, usize) = (80, 160);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    /// The file size limit keeps offsets within `u32`.
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

/// A line and a column in characters, both from 1. LF, CRLF and a lone CR each end a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// The position of `range.end`, given that this is the position of `range.start`.
    pub fn advance(mut self, text: &str, range: Range<usize>) -> Self {
        let bytes = text.as_bytes();
        let passed = &bytes[range.clone()];
        let lone_returns =
            memchr::memchr_iter(b'\r', passed).filter(|at| bytes.get(range.start + at + 1) != Some(&b'\n'));
        let (returns, last_return) = lone_returns.fold((0, None), |(count, _), at| (count + 1, Some(at)));
        self.line += returns + memchr::memchr_iter(b'\n', passed).count() as u32;
        let mut last_line = passed;
        if let Some(line_break) = memchr::memrchr(b'\n', passed).max(last_return) {
            self.column = 1;
            last_line = &passed[line_break + 1..];
        }
        self.column += last_line.iter().filter(|byte| **byte & 0xc0 != 0x80).count() as u32;
        self
    }
}

/// Where a piece of text begins: a file, and a position in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// As shown to the user.
    pub path: Arc<str>,
    /// `None` for standard input.
    pub file: Option<Arc<Path>>,
    pub start: Position,
}

impl Origin {
    pub fn of_file(path: &Path) -> Self {
        Self { path: display_path(path).into(), file: Some(path.into()), start: Position::START }
    }

    pub fn unsaved(name: &str) -> Self {
        Self { path: name.into(), file: None, start: Position::START }
    }

    pub fn at(&self, start: Position) -> Self {
        Self { start, ..self.clone() }
    }

    /// The origin itself, with no excerpt.
    pub fn location(&self) -> Place {
        Place { origin: self.clone(), width: 1, excerpt: None }
    }
}

/// A marked stretch of one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub origin: Origin,
    /// In characters; at least 1.
    pub width: u32,
    /// `None` where the text may be secret.
    pub excerpt: Option<Excerpt>,
}

impl Place {
    pub fn path(&self) -> &str {
        &self.origin.path
    }

    pub fn line(&self) -> u32 {
        self.origin.start.line
    }

    pub fn column(&self) -> u32 {
        self.origin.start.column
    }

    pub fn sort_key(&self) -> (&str, Position) {
        (self.path(), self.origin.start)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path(), self.line(), self.column())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub line: Box<str>,
    pub mark: Span,
}

/// The line around `offset`, without its line break.
pub fn line_bounds(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(offset);
    let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |at| at + 1);
    start..offset + memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())
}

/// Text that finds any position in constant time, even on one enormous line.
#[derive(Debug)]
pub struct Text {
    text: Box<str>,
    checkpoints: OnceLock<Vec<Position>>,
}

impl Text {
    pub fn new(text: impl Into<Box<str>>) -> Self {
        Self { text: text.into(), checkpoints: OnceLock::new() }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The position of `offset` in a file where this text begins at `start`.
    pub fn position(&self, start: Position, offset: usize) -> Position {
        let checkpoints = self.checkpoints.get_or_init(|| {
            let mut position = Position::START;
            let mut all = vec![position];
            for end in (CHECKPOINT_BYTES..=self.text.len()).step_by(CHECKPOINT_BYTES) {
                position = position.advance(&self.text, end - CHECKPOINT_BYTES..end);
                all.push(position);
            }
            all
        });
        let nearest = offset / CHECKPOINT_BYTES;
        let own = checkpoints[nearest].advance(&self.text, nearest * CHECKPOINT_BYTES..offset);
        Position {
            line: own.line + start.line - 1,
            column: if own.line == 1 { own.column + start.column - 1 } else { own.column },
        }
    }

    /// Locates the first line of `span`. The excerpt quotes nothing outside `quotable`, as the
    /// rest of the line may belong to a Secret or another variable.
    pub fn locate(&self, origin: &Origin, span: Span, quotable: Option<Span>) -> Place {
        let text = self.as_str();
        let start = text.floor_char_boundary(span.start as usize);
        let near = text.floor_char_boundary(start.saturating_sub(EXCERPT_REACH.0))
            ..text.floor_char_boundary(start + EXCERPT_REACH.1);
        let line = line_bounds(&text[near.clone()], start - near.start);
        let line = near.start + line.start..near.start + line.end;
        let end = text.floor_char_boundary((span.end as usize).clamp(start, line.end));
        let mark = start..start + text[start..end].trim_end().len();
        Place {
            origin: origin.at(self.position(origin.start, start)),
            width: text[mark.clone()].chars().count().max(1) as u32,
            excerpt: quotable
                .filter(|quotable| quotable.start <= span.start && span.start <= quotable.end)
                .map(|quotable| excerpt(text, line, mark, quotable.range())),
        }
    }
}

fn excerpt(text: &str, line: Range<usize>, mark: Range<usize>, quotable: Range<usize>) -> Excerpt {
    let is_break = |at: Option<&u8>| at.is_none_or(|byte| matches!(byte, b'\n' | b'\r'));
    let mut shown = line.start.max(quotable.start).min(mark.start)..line.end.min(quotable.end).max(mark.end);
    if text[line.start..shown.start].chars().all(|c| matches!(c, ' ' | '-')) {
        shown.start = line.start;
    }
    let starts_line = is_break(shown.start.checked_sub(1).and_then(|before| text.as_bytes().get(before)));
    let rest = text[shown.end..line.end].trim_start();
    let ends_line = rest.starts_with('#') || (rest.is_empty() && is_break(text.as_bytes().get(line.end)));
    let (before, after) = (if starts_line { "" } else { "…" }, if ends_line { "" } else { "…" });
    let mark_start = before.len() + mark.start - shown.start;
    Excerpt {
        line: format!("{before}{}{after}", &text[shown]).into(),
        mark: (mark_start..mark_start + mark.len()).into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_excerpt_quotes_only_what_it_may() {
        let text = Text::new("host password=hunter2 labels=bad token=x\n");
        let location = text.locate(&Origin::unsaved("f"), (29..32).into(), Some((22..32).into()));
        assert_eq!(location.excerpt.map(|excerpt| excerpt.line), Some("…labels=bad…".into()));
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn positions_agree_with_counting(text in "(a|é|😀|\n|\r\n| {900}){0,40}", pick: prop::sample::Index) {
            let offset = text.floor_char_boundary(pick.index(text.len() + 1));
            let before = &text[..offset];
            let expected = Position {
                line: before.matches('\n').count() as u32 + 1,
                column: before.rsplit('\n').next().unwrap().chars().count() as u32 + 1,
            };
            prop_assert_eq!(Text::new(text.as_str()).position(Position::START, offset), expected);
        }
    }
}
