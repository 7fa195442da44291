//! From byte offsets to places, each with as much of its line as may be quoted.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::place::Excerpt;
use super::{Place, Position, Span, secret};

/// Bytes between the positions that [`Text`] remembers.
const CHECKPOINT_BYTES: usize = 2048;
/// Of a long line, an excerpt keeps this much before and after the start of its mark.
const BYTES_BEFORE: usize = 80;
const BYTES_AFTER: usize = 160;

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
        let in_text = checkpoints[nearest].advance(&self.text, nearest * CHECKPOINT_BYTES..offset);
        Position {
            line: in_text.line + start.line - 1,
            column: if in_text.line == 1 { in_text.column + start.column - 1 } else { in_text.column },
        }
    }

    /// Locates the first line of `span`. The excerpt quotes nothing outside `quotable`, as the
    /// rest of the line may belong to a Secret or another variable.
    pub fn locate(&self, start: &Place, span: Span, quotable: Option<Span>) -> Place {
        let text = self.as_str();
        let offset = text.floor_char_boundary(span.start as usize);
        if start.is_generated() {
            return start.at(self.position(start.start, offset)).as_written();
        }
        let near_start = text.floor_char_boundary(offset.saturating_sub(BYTES_BEFORE));
        let near_end = text.floor_char_boundary(offset + BYTES_AFTER);
        let line = line_bounds(&text[near_start..near_end], offset - near_start);
        let line = near_start + line.start..near_start + line.end;
        let end = text.floor_char_boundary((span.end as usize).clamp(offset, line.end));
        let mark = offset..offset + text[offset..end].trim_end().len();

        let mut place = start.at(self.position(start.start, offset));
        place.width = text[mark.clone()].chars().count().max(1) as u32;
        if let Some(quotable) = quotable
            && (quotable.start..=quotable.end).contains(&span.start)
        {
            place.excerpt = Some(Arc::new(excerpt(text, line, mark, quotable.range())));
        }
        place
    }
}

fn excerpt(text: &str, line: Range<usize>, mark: Range<usize>, quotable: Range<usize>) -> Excerpt {
    let is_break = |at: Option<&u8>| at.is_none_or(|byte| matches!(byte, b'\n' | b'\r'));
    let mut shown = line.start.max(quotable.start).min(mark.start)..line.end.min(quotable.end).max(mark.end);
    if text[line.start..shown.start].chars().all(|c| matches!(c, ' ' | '-')) {
        shown.start = line.start;
    }
    shown.end = shown.start + secret::showable_length(&text[shown.clone()]);
    let mark = mark.start.min(shown.end)..mark.end.min(shown.end);
    let starts_line = is_break(shown.start.checked_sub(1).and_then(|before| text.as_bytes().get(before)));
    let rest = text[shown.end..line.end].trim_start();
    let ends_line = rest.starts_with('#') || (rest.is_empty() && is_break(text.as_bytes().get(line.end)));
    let before = if starts_line { "" } else { "…" };
    let after = if ends_line { "" } else { "…" };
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
        let place = text.locate(&Place::unsaved("f"), (29..32).into(), Some((22..32).into()));
        assert_eq!(&*place.excerpt.unwrap().line, "…labels=bad…");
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
