//! The edits of `fix --diff`. They show nothing but the edited settings, as the lines around a
//! variable, and the rest of its own line, may hold secrets.

use std::io::{self, Write};
use std::ops::Range;

use anstyle::AnsiColor;

use crate::base::text::hunks;
use crate::base::words::printable;

const LEFT_OUT: &str = "…";

pub fn write(path: &str, before: &str, after: &str, out: &mut dyn Write) -> io::Result<()> {
    let (red, green) = (AnsiColor::Red.on_default(), AnsiColor::Green.on_default());
    let path = printable(path);
    writeln!(out, "{red}--- {path}{red:#}\n{green}+++ {path}{green:#}")?;

    let old: Vec<&str> = before.lines().collect();
    let new: Vec<&str> = after.lines().collect();
    for hunk in hunks(&old, &new) {
        writeln!(out, "@@ -{} +{} @@", line_range(hunk.old.clone()), line_range(hunk.new.clone()))?;
        let removed = old[hunk.old].join("\n");
        let added = new[hunk.new].join("\n");
        for line in changed_part(&removed, &added).lines() {
            writeln!(out, "{red}-{}{red:#}", printable(line))?;
        }
        for line in changed_part(&added, &removed).lines() {
            writeln!(out, "{green}+{}{green:#}", printable(line))?;
        }
    }
    Ok(())
}

/// As a unified diff writes it.
fn line_range(range: Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => (range.start + 1).to_string(),
        length => format!("{},{length}", range.start + 1),
    }
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | '{' | '}' | '[' | ']')
}

fn word_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        if !word.is_empty() {
            ranges.push(start..start + word.len());
        }
        start += piece.len();
    }
    ranges
}

/// `text`, with `…` for the words that `other` has too, on each line that holds several settings.
fn changed_part(text: &str, other: &str) -> String {
    let ranges = word_ranges(text);
    let words: Vec<&str> = ranges.iter().map(|range| &text[range.clone()]).collect();
    let other_words: Vec<&str> = word_ranges(other).into_iter().map(|range| &other[range]).collect();
    let mut is_changed = vec![false; words.len() + 1];
    for hunk in hunks(&words, &other_words) {
        is_changed[hunk.old].fill(true);
    }

    let mut shown = String::new();
    let mut end = 0;
    let mut is_crowded = false;
    for (index, range) in ranges.iter().enumerate() {
        let separators = &text[end..range.start];
        let starts_line = index == 0 || separators.contains('\n');
        if starts_line {
            is_crowded = may_hold_several_settings(text[range.start..].lines().next().unwrap_or_default());
        }
        let is_key = words[index].ends_with(':');
        let names_change = is_key && is_changed[index + 1] && !words[index].contains('=');
        if !is_crowded || is_changed[index] || names_change || (is_key && starts_line) {
            shown.extend([separators, words[index]]);
        } else if starts_line || !shown.ends_with(LEFT_OUT) {
            shown.extend([separators, LEFT_OUT]);
        }
        end = range.end;
    }
    shown + &text[end..]
}

/// A host's line in an INI file, or a part of a flow-style map.
fn may_hold_several_settings(line: &str) -> bool {
    line.matches('=').count() > 1 || line.contains(',') || (line.contains('=') && line.contains('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(before: &str, after: &str) -> Vec<String> {
        let mut out = Vec::new();
        write("f", before, after, &mut out).unwrap();
        let text = anstream::adapter::strip_str(std::str::from_utf8(&out).unwrap()).to_string();
        text.lines().skip(2).map(str::to_owned).collect()
    }

    #[test]
    fn a_line_with_one_setting_is_shown_whole() {
        let lines = diff("a: 1\nmemory: 70MB # why\n", "a: 1\nmemory: 70M # why\n");
        assert_eq!(lines, ["@@ -2 +2 @@", "-memory: 70MB # why", "+memory: 70M # why"]);
    }

    #[test]
    fn other_settings_on_the_line_are_left_out() {
        let ini = "cp1 a=70MB password='one, two:' b=1GB token=three";
        assert_eq!(diff(ini, &ini.replace('B', ""))[2], "+… a=70M … b=1G …");
        let flow = "  cp1: {password: one, memory: 70MB, token: two}";
        assert_eq!(diff(flow, &flow.replace('B', ""))[2], "+  cp1: {…, memory: 70M, …}");
    }

    #[test]
    fn a_last_line_without_a_line_break_is_not_shown_as_changed() {
        assert_eq!(diff("password: one", "password: one\nmemory: 70M"), ["@@ -1,0 +2 @@", "+memory: 70M"]);
    }
}
