//! Wording shared by all messages: quoting input safely, lists, plurals and suggestions.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use crate::base::text::secret;

const LONGEST_QUOTE: usize = 80;
const LONGEST_LIST: usize = 6;

/// Characters that move the cursor, reorder text or hide it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// One line of visible text. Also breaks up `##[`, which a GitHub runner obeys anywhere in a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unprintable) && !text.contains("##[") {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '[' if shown.ends_with("##") => shown.push_str(" ["),
            c if is_unprintable(c) => _ = write!(shown, "{}", c.escape_default()),
            c => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

pub fn shorten(text: &str, characters: usize) -> Cow<'_, str> {
    match text.char_indices().nth(characters) {
        Some((cut, _)) => Cow::Owned(format!("{}…", &text[..cut])),
        None => Cow::Borrowed(text),
    }
}

/// A piece of input in backticks, short enough for a message and without the value of any secret.
pub fn code(text: &str) -> String {
    if text.is_empty() {
        return "`\"\"`".to_owned();
    }
    let showable_characters = text[..secret::showable_length(text)].chars().count();
    format!("`{}`", shorten(text, LONGEST_QUOTE.min(showable_characters)))
}

pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`; a long list ends in `and 12 more`.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(LONGEST_LIST).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    match shown.split_last() {
        None => String::new(),
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}

/// The candidate that `word` most likely misspells, ignoring case.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = match word.len() {
        0..=2 => 0,
        3..=7 => 1,
        8..=24 => 2,
        _ => 3,
    };
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Whether two names differ at most in case and in a plural's `s`.
pub fn is_same_word(a: &str, b: &str) -> bool {
    a.trim_end_matches(['s', 'S']).eq_ignore_ascii_case(b.trim_end_matches(['s', 'S']))
}

/// A clause to append to an error, or nothing.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}

/// Gives a clause its capital and full stop.
pub fn sentence(clause: &str) -> String {
    let mut text = clause.to_owned();
    let first_word = clause.split(' ').next().unwrap_or_default();
    let is_plain_word = first_word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b',');
    // Programs such as kubectl are lower case even at the start of a sentence.
    let keeps_case = include_str!("lower_case_names.txt").lines().any(|name| clause.starts_with(name));
    if is_plain_word && !keeps_case && !text.is_empty() {
        text[..1].make_ascii_uppercase();
    }
    if !text.ends_with(['.', '?', '!']) {
        text.push('.');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printable_defuses_terminal_and_runner_commands() {
        assert_eq!(printable("a\u{1b}[2J\n##[error]\u{202e}"), "a\\u{1b}[2J\\n## [error]\\u{202e}");
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(list(1..=2, "or"), "1 or 2");
        assert_eq!(list(1..=9, "and"), "1, 2, 3, 4, 5, 6 and 3 more");
    }

    #[test]
    fn nearest_forgives_case_and_swaps_only() {
        assert_eq!(nearest("infar", ["general", "infra"]), Some("infra"));
        assert_eq!(nearest("nodeselector", ["nodeSelector"]), Some("nodeSelector"));
        assert_eq!(nearest("system", ["general", "infra"]), None);
    }
}
