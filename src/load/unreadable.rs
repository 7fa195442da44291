//! Text that should have held an object, and gave none.

use crate::base::text::{Place, Text};
use crate::kube::NonObject;
use crate::model::{Malformed, MalformedCause};
use crate::yaml::SyntaxError;

pub struct Unreadable {
    pub malformed: Malformed,
    /// Whether it looks enough like a manifest to report in a file that holds no other.
    pub resembles_manifest: bool,
}

impl Unreadable {
    pub fn syntax_error(source: &str, place: &Place, error: &SyntaxError) -> Self {
        let malformed = Malformed::new(place.clone(), MalformedCause::Syntax(error.cause.clone()), name_in(source));
        Self { malformed, resembles_manifest: has_identity(source) }
    }

    pub fn non_object(text: &Text, start: &Place, non_object: &NonObject) -> Self {
        let cause = MalformedCause::NoObject { problem: non_object.problem.clone(), help: non_object.help };
        Self {
            malformed: Malformed::new(text.locate(start, non_object.span, None), cause, None),
            resembles_manifest: non_object.resembles_object || (non_object.is_text && has_identity(text.as_str())),
        }
    }

    /// Text after the end of its document.
    pub fn trailing(text: &Text, start: &Place, offset: usize) -> Self {
        let source = text.as_str();
        let place = text.locate(start, (offset..source.len()).into(), None);
        Self {
            malformed: Malformed::new(place, MalformedCause::Trailing, None),
            resembles_manifest: has_identity(&source[offset..]),
        }
    }
}

/// The place of a syntax error, with no excerpt. In text that does not parse, we cannot tell which
/// parts are secret.
pub fn place_of_error(source: &str, start: &Place, error: &SyntaxError) -> Place {
    Text::new(source).locate(start, (error.offset..source.len()).into(), None)
}

/// Whether text that may not parse has `apiVersion` or `kind` at its top level.
pub fn has_identity(source: &str) -> bool {
    let is_aside =
        |line: &str| line.is_empty() || ["#", "---", "//", "/*", "```"].iter().any(|mark| line.starts_with(mark));
    let mut lines = source.lines().filter(|line| !is_aside(line.trim())).peekable();
    let first = lines.peek().copied().unwrap_or_default();
    let top = &first[..first.len() - first.trim_start().len()];
    let is_identity = |line: &str| {
        let key =
            line.strip_prefix(top).unwrap_or(line).trim_start_matches('\u{feff}').split(':').next().unwrap_or_default();
        matches!(key.replace(['\0', '"', '\''], "").trim_end(), "apiVersion" | "kind")
    };
    let starts_json = first.trim_start().starts_with('{') || first.trim() == "[";
    (starts_json && source.contains("apiVersion") && source.contains("kind")) || lines.any(is_identity)
}

fn name_in(source: &str) -> Option<String> {
    let below_metadata = source.lines().skip_while(|line| line.trim_end() != "metadata:");
    let name = below_metadata.into_iter().find_map(|line| line.trim_start().strip_prefix("name:"))?;
    Some(name.trim().trim_matches(['"', '\'']).to_owned())
}
