//! The edits of `fix --diff`, as a unified diff that gives away no secret.
//!
//! The lines around a setting, and the rest of its own line, may hold secrets. Where they might,
//! `…` takes their place. `git apply` then refuses the diff, and otherwise applies it exactly.

use std::io::{self, Write};
use std::ops::Range;

use anstyle::{AnsiColor, Style};

use crate::base::text::{hunks, secret};
use crate::base::words::printable;

const LEFT_OUT: &str = "…";
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();

/// `before` is `None` for a file that is created.
pub fn write(path: &str, before: Option<&str>, after: &str, out: &mut dyn Write) -> io::Result<()> {
    // git takes off the first part of each path. A tab tells it where a path with spaces ends.
    let path = format!("./{}{}", printable(path), if path.contains(' ') { "\t" } else { "" });
    writeln!(out, "{RED}--- {}{RED:#}\n{GREEN}+++ {path}{GREEN:#}", before.map_or("/dev/null", |_| &path))?;

    let old: Vec<&str> = before.unwrap_or_default().split_inclusive('\n').collect();
    let new: Vec<&str> = after.split_inclusive('\n').collect();
    // Without a line of context on each side, git would put an insertion at the end of the file.
    for close in hunks(&old, &new).chunk_by(|a, b| b.old.start - a.old.end <= 2) {
        let (first, last) = (&close[0], &close[close.len() - 1]);
        let (above, below) = (first.old.start.min(1), (old.len() - last.old.end).min(1));
        let old_range = first.old.start - above..last.old.end + below;
        writeln!(
            out,
            "@@ -{} +{} @@",
            line_range(old_range.clone()),
            line_range(first.new.start - above..last.new.end + below)
        )?;
        let mut next = old_range.start;
        for hunk in close {
            write_lines(' ', &as_context(&old[next..hunk.old.start]), out)?;
            write_change(&old[hunk.old.clone()], &new[hunk.new.clone()], out)?;
            next = hunk.old.end;
        }
        write_lines(' ', &as_context(&old[next..old_range.end]), out)?;
    }
    Ok(())
}

fn write_change(removed: &[&str], added: &[&str], out: &mut dyn Write) -> io::Result<()> {
    // A last line that only gains its line break is no part of the edit, and so is as secret as context.
    let gains_break =
        |last: &&&str| !last.ends_with('\n') && added.iter().any(|line| line.trim_end() == last.trim_end());
    if let Some(last) = removed.last().filter(gains_break) {
        let at = added.iter().position(|line| line.trim_end() == last.trim_end()).unwrap_or_default();
        write_change(&removed[..removed.len() - 1], &added[..at], out)?;
        write_lines('-', &as_context(&[last]), out)?;
        write_lines('+', &as_context(&added[at..=at]), out)?;
        return write_lines('+', &added[at + 1..].concat(), out);
    }
    let (removed, added) = (removed.concat(), added.concat());
    let shown = changed_part(&removed, &added);
    write_lines('-', &shown, out)?;
    // If the old lines are shown whole, git accepts them. It would then write a `…` into the file.
    write_lines('+', &if shown == removed { added } else { changed_part(&added, &removed) }, out)
}

fn write_lines(sign: char, text: &str, out: &mut dyn Write) -> io::Result<()> {
    let style = match sign {
        '-' => RED,
        '+' => GREEN,
        _ => Style::new(),
    };
    for line in text.split_inclusive('\n') {
        // git compares the line endings too.
        let carriage_return = if line.ends_with("\r\n") { "\r" } else { "" };
        writeln!(out, "{style}{sign}{}{style:#}{carriage_return}", printable(line.lines().next().unwrap_or_default()))?;
    }
    if !text.is_empty() && !text.ends_with('\n') {
        writeln!(out, "\\ No newline at end of file")?;
    }
    Ok(())
}

fn as_context(lines: &[&str]) -> String {
    lines
        .iter()
        .map(|line| if secret::is_surely_harmless(line) { (*line).to_owned() } else { format!("{LEFT_OUT}\n") })
        .collect()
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
    for token in text.split_inclusive(is_separator) {
        let word = token.trim_end_matches(is_separator);
        if !word.is_empty() {
            ranges.push(start..start + word.len());
        }
        start += token.len();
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
        write("f", Some(before), after, &mut out).unwrap();
        let text = anstream::adapter::strip_str(std::str::from_utf8(&out).unwrap()).to_string();
        text.lines().skip(2).map(str::to_owned).collect()
    }

    #[test]
    fn a_line_with_one_setting_is_shown_whole() {
        let lines = diff("a: 1\nmemory: 70MB # why\n", "a: 1\nmemory: 70M # why\n");
        assert_eq!(lines, ["@@ -1,2 +1,2 @@", " a: 1", "-memory: 70MB # why", "+memory: 70M # why"]);
    }

    #[test]
    fn other_settings_on_the_line_are_left_out() {
        let ini = "cp1 a=70MB password='one, two:' b=1GB token=three\n";
        assert_eq!(diff(ini, &ini.replace('B', ""))[2], "+… a=70M … b=1G …");
        let flow = "  cp1: {password: one, memory: 70MB, token: two}\n";
        assert_eq!(diff(flow, &flow.replace('B', ""))[2], "+  cp1: {…, memory: 70M, …}");
    }

    #[test]
    fn a_secret_on_the_last_line_stays_hidden_when_it_gains_a_line_break() {
        assert_eq!(
            diff("password: one", "password: one\nmemory: 70M\n"),
            ["@@ -1 +1,2 @@", "-…", "+…", "+memory: 70M"]
        );
    }
}
