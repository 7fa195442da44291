//! `# addonlint: ignore[rule] reason` comments, and the lines that each covers.

use std::ops::RangeInclusive;

use crate::base::text::{Place, Text, line_bounds};

pub const MARKER: &str = "addonlint:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ignore {
    pub comment: Place,
    pub lines: RangeInclusive<u32>,
    /// Empty if the comment is malformed or gives no reason.
    pub rules: Vec<String>,
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_blank(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.starts_with(['#', ';']) || line == "---"
}

impl Ignore {
    /// The comments of a file that holds no objects.
    pub fn all_in(text: &Text, file: &Place) -> Vec<Self> {
        text.as_str().match_indices(MARKER).filter_map(|(offset, _)| Self::at(text, file, offset, false)).collect()
    }

    /// Reads the comment whose [`MARKER`] is at `offset`. It covers its own line or, if it stands
    /// alone, the next one, with all that is indented below. Above an object's first line it
    /// covers the whole object.
    pub fn at(text: &Text, start: &Place, offset: usize, is_object: bool) -> Option<Self> {
        let all = text.as_str();
        let line = line_bounds(all, offset);
        let code = all[line.start..offset].trim_end().strip_suffix(['#', ';'])?;
        let directive = all[offset + MARKER.len()..line.end].trim().strip_prefix("ignore")?;
        let (names, reason) = directive.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or_default();
        let has_reason = !reason.trim().is_empty();
        let rules = if has_reason { names.split(',').map(|name| name.trim().to_owned()).collect() } else { Vec::new() };

        let comment = start.at(text.position(start.start, offset));
        let mut lines = (comment.start.line..).zip(all[line.start..].lines()).filter(|(_, line)| !is_blank(line));
        let (first, head) = lines.next().unwrap_or((comment.start.line, ""));
        let covers_all = is_object && is_blank(code) && all[..line.start].lines().all(is_blank);
        // YAML allows the items of a list to have the same indentation as their key.
        let is_item = |line: &str| line.trim_start().starts_with("- ");
        let is_below = |line: &str| {
            indentation(line) > indentation(head)
                || (indentation(line) == indentation(head) && is_item(line) && !is_item(head))
        };
        let last =
            lines.take_while(|(_, line)| covers_all || is_below(line)).last().map_or(first, |(number, _)| number);
        Some(Self { lines: comment.start.line..=last, comment, rules })
    }
}
