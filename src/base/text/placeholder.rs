//! What a template engine, `envsubst` or `sed` fills in before a file is used.

use std::borrow::Cow;
use std::ops::Range;

/// The longest placeholder, in bytes. It bounds the search when an opening bracket is never closed.
const LONGEST: usize = 2048;
/// Go templates, Jinja's statements and comments, and the variables of kustomize and make.
const BRACKETS: [(&str, &str); 4] = [("{{", "}}"), ("{%", "%}"), ("{#", "#}"), ("$(", ")")];
/// For each byte value, whether a placeholder can start with it. A table, because every manifest is
/// searched.
static MAY_START: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'{' | b'$' | b'<' | b'_' | b'%');
        byte += 1;
    }
    table
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placeholder {
    pub range: Range<usize>,
    /// The `10m` of `${X:=10m}`.
    pub default: Option<Range<usize>>,
}

pub fn all_in(text: &str) -> impl Iterator<Item = Placeholder> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        loop {
            let start = offset + text.as_bytes()[offset..].iter().position(|byte| MAY_START[usize::from(*byte)])?;
            offset = start + 1;
            if let Some(length) = length_at(text, start) {
                offset = start + length;
                return Some(Placeholder { range: start..offset, default: default_of(text, start..offset) });
            }
        }
    })
}

pub fn is_in(text: &str) -> bool {
    all_in(text).next().is_some()
}

/// Whether sops or Ansible Vault made this value.
pub fn is_encrypted(value: &str) -> bool {
    value.starts_with("ENC[AES") || value.starts_with("$ANSIBLE_VAULT;")
}

/// Whether sops has written its MAC into the file, in any of its formats. The MAC covers the plain
/// values too.
pub fn has_sops_signature(text: &str) -> bool {
    let key_before = |value: usize| text[..value].trim_end_matches([' ', '"', '\'', ':', '=']);
    text.match_indices("ENC[").any(|(value, _)| key_before(value).ends_with("mac"))
}

/// The text with each placeholder that has a default replaced by it.
pub fn with_defaults(text: &str) -> Cow<'_, str> {
    replace_each(text, |placeholder| Some(text[placeholder.default.clone()?].trim_matches(['"', '\''])))
}

/// The text with a `*` in place of each placeholder.
pub fn as_wildcards(text: &str) -> Cow<'_, str> {
    replace_each(text, |_| Some("*"))
}

/// A placeholder stays as it is where `replacement_for` gives `None`.
fn replace_each<'a>(text: &'a str, replacement_for: impl Fn(&Placeholder) -> Option<&'a str>) -> Cow<'a, str> {
    let mut filled = String::new();
    let mut copied = 0;
    for placeholder in all_in(text) {
        if let Some(replacement) = replacement_for(&placeholder) {
            filled.push_str(&text[copied..placeholder.range.start]);
            filled.push_str(replacement);
            copied = placeholder.range.end;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(filled + &text[copied..]) }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn word_length(text: &str) -> usize {
    text.find(|c| !is_word(c)).unwrap_or(text.len())
}

/// The length of the placeholder that starts at `start`, if one does.
fn length_at(text: &str, start: usize) -> Option<usize> {
    let rest = &text[start..text.floor_char_boundary(start + LONGEST)];
    for (opening, closing) in BRACKETS {
        if let Some(inside) = rest.strip_prefix(opening) {
            return Some(opening.len() + inside.find(closing)? + closing.len());
        }
    }
    if rest.starts_with("${") {
        return length_of_braces(rest);
    }
    if rest.starts_with("%{") {
        // k3s writes %{X}%, and Terraform %{ if x }.
        let length = length_of_braces(rest)?;
        return Some(length + usize::from(rest[length..].starts_with('%')));
    }
    // `__NAME__`, as used with sed. The name may not be empty.
    if rest.starts_with("__") && !text[..start].ends_with('_') {
        let name_end = rest[..word_length(rest)].rfind("__")?;
        return if name_end > 2 { Some(name_end + 2) } else { None };
    }
    // The remaining forms are `$NAME`, `%NAME%` and `<your zone>`.
    let name = &rest[1..];
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return None;
    }
    match rest.as_bytes()[0] {
        b'$' => Some(1 + word_length(name)),
        b'%' if name[word_length(name)..].starts_with('%') => Some(word_length(name) + 2),
        b'<' => {
            let length = name.find(|c: char| !is_word(c) && !" .-/|".contains(c))?;
            if name[length..].starts_with('>') { Some(length + 2) } else { None }
        }
        _ => None,
    }
}

/// The length of the text up to and including the brace that closes the first `{`.
fn length_of_braces(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(at + 1),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn default_of(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let inside = text[range.clone()].strip_prefix("${")?.strip_suffix('}')?;
    let after_name = &inside[word_length(inside)..];
    // `${a-b}` is left out, as in Terraform that is one name.
    let default = [":=", ":-", "="].iter().find_map(|operator| after_name.strip_prefix(operator))?;
    // An empty default only says that the variable may be unset.
    if default.is_empty() { None } else { Some(range.end - 1 - default.len()..range.end - 1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_found_whole() {
        let forms = ["{{ .a }}", "${A}", "$A_1", "<your zone>", "__A__B__", "%{A}%", "%a%", "${f(${b})}"];
        for form in forms {
            let text = format!("é {form} b");
            let found: Vec<&str> = all_in(&text).map(|placeholder| &text[placeholder.range]).collect();
            assert_eq!(found, [form]);
        }
    }

    #[test]
    fn ordinary_values_hold_none() {
        for text in ["25%", "a < b", "<<", "$5", "__meta_label", "{a: 1}", "${open", "a_b__c", "100m", "____"] {
            assert!(!is_in(text), "{text}");
        }
    }

    #[test]
    fn only_a_default_is_filled_in() {
        assert_eq!(with_defaults("${A:=10}m ${B:-'x'} ${C} ${D:=} ${e-f}"), "10m x ${C} ${D:=} ${e-f}");
    }
}
