//! Escaping, so that text from a manifest stays text.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde::Serialize;

use crate::base::words::{is_unprintable, printable};

/// The same JSON value, written so that neither a terminal nor a GitHub runner acts on it.
pub fn inert_json(json: String) -> String {
    let is_risky = |c: char| c > '~' && is_unprintable(c);
    if !json.contains("##[") && (json.is_ascii() && !json.contains('\x7f') || !json.contains(is_risky)) {
        return json;
    }
    json.replace("##[", "##\\u005b").chars().fold(String::new(), |mut inert, c| {
        _ = if is_risky(c) { write!(inert, "\\u{:04x}", c as u32) } else { inert.write_char(c) };
        inert
    })
}

pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", inert_json(serde_json::to_string_pretty(value)?))
}

/// Plain text in Markdown: no markup, HTML, link, mention or table cell.
pub fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '!' => escaped.extend(['\\', c]),
            // GitHub links these even when they are escaped, but not across a word joiner.
            '@' => escaped.push_str("@&#8288;"),
            '/' if escaped.ends_with(':') => escaped.push_str("&#8288;/"),
            ':' if escaped.ends_with(':') => escaped.push_str("&#58;"),
            '.' if escaped.to_ascii_lowercase().ends_with("www") => escaped.push_str("&#8288;."),
            c => escaped.push(c),
        }
    }
    escaped
}

/// A message in Markdown. Its backticks become code, unless input has unbalanced them or what is
/// between them would be markup to a reader that gets code spans wrong.
pub fn markdown_message(text: &str) -> String {
    let is_balanced = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let mut message = String::new();
    for (index, part) in text.split('`').enumerate() {
        let is_code = is_balanced && index % 2 == 1;
        if is_code && !part.contains(['<', '|', '\\']) && !part.contains("](") {
            message += &format!("`{}`", printable(part));
        } else if is_code {
            message += &format!("\\`{}\\`", markdown_text(part));
        } else if index > 0 && !is_balanced {
            message += &format!("\\`{}", markdown_text(part));
        } else {
            message += &markdown_text(part);
        }
    }
    message
}
