//! The tags of Go templates, Jinja and Terraform, and what each does to the text around it.

use std::ops::Range;

use crate::base::text::placeholder;

const OPENING: [&str; 9] = ["if", "range", "with", "for", "define", "block", "macro", "filter", "call"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Prints,
    /// A comment or an assignment.
    Nothing,
    Opens,
    /// `else` and its like.
    Branches,
    Closes,
}

#[derive(Clone, Debug)]
pub struct Tag {
    pub range: Range<usize>,
    pub effect: Effect,
}

impl Tag {
    pub fn is_logic(&self) -> bool {
        matches!(self.effect, Effect::Opens | Effect::Branches | Effect::Closes)
    }
}

pub fn all_in(text: &str) -> Vec<Tag> {
    placeholder::all_in(text)
        .map(|found| Tag { effect: effect_of(&text[found.range.clone()]), range: found.range })
        .collect()
}

fn effect_of(tag: &str) -> Effect {
    if tag.starts_with("{#") {
        return Effect::Nothing;
    }
    let Some(inside) = ["{{", "{%", "%{"].iter().find_map(|opening| tag.strip_prefix(opening)) else {
        return Effect::Prints;
    };
    let inside = inside.trim_start_matches(['-', '+', '~']).trim_start();
    let word = inside.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let is_assignment = inside.starts_with('$') && matches!(inside.split_whitespace().nth(1), Some(":=" | "="));
    if OPENING.contains(&word) {
        Effect::Opens
    } else if matches!(word, "else" | "elif") {
        Effect::Branches
    } else if word.strip_prefix("end").is_some_and(|opened| opened.is_empty() || OPENING.contains(&opened)) {
        Effect::Closes
    } else if is_assignment || inside.starts_with("/*") || matches!(word, "set" | "raw" | "endraw" | "import" | "from")
    {
        Effect::Nothing
    } else {
        Effect::Prints
    }
}

/// The outermost parts of a file that a template may leave out or repeat, in order.
pub fn conditional_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut open = Vec::new();
    for tag in all_in(text) {
        if tag.effect == Effect::Opens {
            open.push(tag.range.start);
        } else if tag.effect == Effect::Closes
            && let Some(start) = open.pop()
            && open.is_empty()
        {
            ranges.push(start..tag.range.end);
        }
    }
    ranges
}
