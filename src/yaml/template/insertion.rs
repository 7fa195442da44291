//! Where a new entry can go in a template, so that the filled-in file differs only by that entry.

use super::conditional_ranges;
use crate::base::text::{line_bounds, placeholder};
use crate::yaml::Node;

/// A tag that ends like this swallows the line break and the indentation after it.
const TRIMMING_TAG_ENDS: [&str; 4] = ["-}}", "-%}", "-#}", "~}"];

/// The end of the line below which to add an entry to `parent`, a block map or a key with no value.
/// `usual` is the answer for a file with no conditions or loops. `None` if no place is safe.
pub fn safe_line_end(parent: Node<'_>, usual: usize) -> Option<usize> {
    let document = parent.document();
    let text = document.source().as_str();
    if document.logic.is_none() && conditional_ranges(text).is_empty() {
        return Some(usual);
    }
    if parent.is_map() {
        // The lines after the map's last entry may be a loop that fills that entry.
        return above_last_literal_key(parent);
    }
    let below_key = &text[line_bounds(text, usual).start..];
    let mut key_and_next_line = below_key.lines().filter(|line| !line.trim().is_empty()).take(2);
    if key_and_next_line.any(placeholder::is_in) { None } else { Some(usual) }
}

/// A key that is always printed as it is written ends whatever the template printed before it.
fn above_last_literal_key(map: Node<'_>) -> Option<usize> {
    let text = map.document().source().as_str();
    let conditions = conditional_ranges(text);
    let condition_around = |offset: usize| conditions.iter().position(|range| range.contains(&offset));
    let condition_of_map = condition_around(map.mark().range().start);

    let keys: Vec<Node<'_>> = map.entries().map(|(key, _)| key).collect();
    keys.into_iter().rev().filter(|key| !key.is_unknown() && !key.is_merged()).find_map(|key| {
        let key_start = key.span().range().start;
        let line_start = line_bounds(text, key_start).start;
        let indentation = &text[line_start..key_start];
        let above = without_trailing_comments(&text[..line_start], indentation);
        let is_safe = indentation.trim().is_empty()
            && condition_around(key_start) == condition_of_map
            && !TRIMMING_TAG_ENDS.iter().any(|end| above.ends_with(end));
        is_safe.then(|| line_bounds(text, above.len()).end)
    })
}

/// A comment right above a key is about that key, so nothing goes between the two.
fn without_trailing_comments<'a>(text: &'a str, indentation: &str) -> &'a str {
    let mut text = text.trim_end();
    while let Some(last_line) = text.lines().next_back()
        && last_line.strip_prefix(indentation).is_some_and(|rest| rest.starts_with('#'))
        && !placeholder::is_in(last_line)
    {
        text = text[..text.len() - last_line.len()].trim_end();
    }
    text
}
