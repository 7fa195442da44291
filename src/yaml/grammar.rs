//! Bridges the gap between our parser's YAML 1.2 grammar and the 1.1 grammar of libyaml, from
//! which kubectl's parser descends.
//!
//! Text is only ever patched with as many bytes as it had, so spans hold for the original. Where
//! the grammars are known to differ, yaml_serde's port of libyaml decides what is valid.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Cause, Dialect, SyntaxError};
use crate::base::limits::NESTING_DEPTH;
use crate::base::text::line_bounds;

/// libyaml holds all events of a document at once, and its time is quadratic in the nesting.
const LARGEST_SECOND_OPINION: usize = 8 << 20;

/// The text to parse, and whether it needs libyaml's opinion as well.
pub fn prepare(source: &str, dialect: Dialect) -> Result<(Cow<'_, str>, bool), SyntaxError> {
    if dialect == Dialect::Json {
        return Ok((json_as_yaml(source), false));
    }
    // No early exit and no branch, so that this compiles to vector instructions.
    let is_odd = |byte: u8| (byte < b' ' && byte != b'\n' && byte != b'\r') | (byte > b'~');
    if !source.bytes().fold(false, |found, byte| found | is_odd(byte)) {
        return Ok((Cow::Borrowed(source), false));
    }
    let is_forbidden = |&(offset, c): &(usize, char)| match c {
        '\t' | '\n' | '\r' | '\u{85}' => false,
        '\u{feff}' => offset > 0,
        c => c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
    };
    if let Some((offset, c)) = source.char_indices().find(is_forbidden) {
        let hint = if c == '\0' { " (UTF-16 needs a byte order mark)" } else { "" };
        return Err(SyntaxError::invalid(
            offset,
            format!("the control character U+{:04X} is not allowed{hint}", c as u32),
        ));
    }
    let text = if source.contains(['\u{85}', '\u{2028}', '\u{2029}']) {
        Cow::Owned(source.replace('\u{85}', " \n").replace(['\u{2028}', '\u{2029}'], "  \n"))
    } else {
        Cow::Borrowed(source)
    };
    Ok((text, source.contains('\t')))
}

/// JSON allows half a surrogate pair, which Go reads as U+FFFD. YAML does not.
fn json_as_yaml(source: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(source.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut text = Cow::Borrowed(source);
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', source.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next = at + 12,
            (Some(0xd800..=0xdfff), _) => text.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    text
}

/// go-yaml is older than libyaml's last release, and refuses two things that it accepts.
pub fn check_go_scalar(written: &str, offset: usize, in_flow: bool) -> Result<(), SyntaxError> {
    if written.starts_with('"') {
        let mut bytes = written.bytes().enumerate();
        while let Some((at, _)) = bytes.find(|(_, byte)| *byte == b'\\') {
            if let Some((_, b'/')) = bytes.next() {
                return Err(SyntaxError::invalid(offset + at, "kubectl knows no escape `\\/` in YAML; write `/`"));
            }
        }
    } else if in_flow
        && !written.starts_with('\'')
        && let Some(at) = written.find('?')
    {
        return Err(SyntaxError::invalid(offset + at, "a value with `?` must be quoted inside brackets or braces"));
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub enum Repair {
    /// A comment with no space before it, as in `"a"# note`.
    TouchingComments,
    Tabs,
}

impl Repair {
    /// The text with the fault near `offset` blanked out, if there is one.
    pub fn apply(self, text: &str, offset: usize) -> Option<String> {
        let line = line_bounds(text, offset);
        match self {
            Self::Tabs if !text[line.start..].contains('\t') => None,
            Self::Tabs => Some([&text[..line.start], &text[line.start..].replace('\t', " ")].concat()),
            Self::TouchingComments => {
                let start = offset + text[offset..line.end].find('#').filter(|distance| *distance <= 1)?;
                Some([&text[..start], &" ".repeat(line.end - start), &text[line.end..]].concat())
            }
        }
    }
}

fn ask_libyaml(source: &str) -> Option<Result<(), yaml_serde::Error>> {
    let mut depth = 0usize;
    let is_shallow = source.bytes().all(|byte| {
        depth =
            (depth + usize::from(matches!(byte, b'[' | b'{'))).saturating_sub(usize::from(matches!(byte, b']' | b'}')));
        depth <= 5 * NESTING_DEPTH
    });
    if !(is_shallow && source.len() <= LARGEST_SECOND_OPINION) {
        return None;
    }
    let first = yaml_serde::Deserializer::from_str(source.trim_start_matches('\u{feff}')).next()?;
    Some(IgnoredAny::deserialize(first).map(drop))
}

pub fn libyaml_accepts(source: &str) -> bool {
    matches!(ask_libyaml(source), Some(Ok(())))
}

pub fn libyaml_objection(source: &str) -> Option<SyntaxError> {
    let error = ask_libyaml(source)?.err()?;
    let offset = source.floor_char_boundary(error.location().map_or(0, |location| location.index()));
    let message = error.to_string();
    Some(if source[offset..].starts_with('\t') {
        SyntaxError::invalid(offset, "a tab is not allowed here; use spaces")
    } else {
        SyntaxError::invalid(offset, message.split(" at line ").next().unwrap_or_default())
    })
}

/// The first thing after `offset` that is neither space, comment nor a `...` marker.
pub fn content_after(text: &str, mut offset: usize) -> Option<usize> {
    for (number, line) in text[offset..].split_inclusive(['\n', '\r']).enumerate() {
        // A value that was left out leaves its indicator behind, and an empty scalar its header.
        let is_left_over = |c: char| c.is_whitespace() || (number == 0 && ":|>+-".contains(c));
        let rest = line.strip_prefix("...").unwrap_or(line).trim_start_matches(is_left_over);
        let is_left_out_item = rest.split('#').next().is_some_and(|item| item.trim_end() == "-");
        let is_property = number == 0 && rest.starts_with(['&', '!']);
        if !(rest.is_empty() || rest.starts_with('#') || is_left_out_item || is_property) {
            return Some(offset + line.len() - rest.len());
        }
        offset += line.len();
    }
    None
}

/// Turns an error into [`Cause::Template`] if there is Helm or Jinja syntax at its position. Such
/// syntax inside a quoted or block scalar is data, like an alert's message.
pub fn blame_template(source: &str, error: SyntaxError, is_in_literal: impl Fn(usize) -> bool) -> SyntaxError {
    if matches!(error.cause, Cause::Limit(_)) {
        return error;
    }
    let line = line_bounds(source, error.offset);
    let previous = line_bounds(source, source[..line.start].trim_end().len());
    let marker_in = |line: std::ops::Range<usize>| {
        let text = &source[line.clone()];
        let at = ["{{", "{%", "{#"].into_iter().filter_map(|marker| text.find(marker)).min()?;
        let is_quoted = ['"', '\''].into_iter().any(|quote| text[..at].matches(quote).count() % 2 == 1);
        let is_comment = text[..at].contains('#');
        if !is_quoted && !is_comment && !is_in_literal(line.start + at) { Some(line.start + at) } else { None }
    };
    match marker_in(previous).or_else(|| marker_in(line)) {
        Some(offset) => SyntaxError { offset, cause: Cause::Template },
        None => error,
    }
}
