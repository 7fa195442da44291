//! Text that should have held an object, and gave none.

use crate::base::diagnostic::Diagnostic;
use crate::base::text::{Place, Text};
use crate::finding::{SourceFault, rule_id};
use crate::kube::NonObject;
use crate::kube::label::is_subdomain;
use crate::model::UnreadableManifest;
use crate::yaml::{Cause, SyntaxError};

const STOPS: &str = "kubectl stops here, so the rollout will fail, and addonlint could not check this document";

pub struct Unreadable {
    pub manifest: UnreadableManifest,
    /// Whether it looks enough like a manifest to report in a file that holds no other.
    pub resembles_manifest: bool,
}

impl Unreadable {
    fn new(mut diagnostic: Diagnostic, name: Option<String>, resembles_manifest: bool) -> Self {
        if let Some(name) = &name
            && is_subdomain(name)
        {
            diagnostic.problem = format!("{name}: {}", diagnostic.problem);
        }
        let field = name.clone().unwrap_or_else(|| diagnostic.place.file_name().to_owned());
        let fault = SourceFault { rejected: true, ..SourceFault::new(rule_id::INVALID_YAML, field, diagnostic) };
        Self { manifest: UnreadableManifest { fault, name }, resembles_manifest }
    }

    pub fn syntax_error(source: &str, place: &Place, error: &SyntaxError) -> Self {
        let diagnostic = match &error.cause {
            Cause::Template => Diagnostic::at(place, Cause::Template).help("render it first, and check the output"),
            cause => Diagnostic::at(place, format!("not valid YAML: {cause}"))
                .help("fix the syntax at or just before this place"),
        };
        Self::new(diagnostic.effect(STOPS), name_in(source), has_identity(source))
    }

    pub fn non_object(text: &Text, start: &Place, non_object: &NonObject) -> Self {
        let diagnostic = Diagnostic::at(&text.locate(start, non_object.span, None), &non_object.problem)
            .effect("kubectl apply is refused, so the rollout will fail")
            .help(non_object.help);
        Self::new(diagnostic, None, non_object.resembles_object || (non_object.is_text && has_identity(text.as_str())))
    }

    /// Text after the end of its document.
    pub fn trailing(text: &Text, start: &Place, offset: usize) -> Self {
        let source = text.as_str();
        let place = text.locate(start, (offset..source.len()).into(), None);
        let diagnostic = Diagnostic::at(&place, "this text comes after the end of its document")
            .effect("this passes, but kubectl ignores it up to the next `---`, so it is never applied")
            .help("put a `---` line before it, or line it up with the text above");
        let mut unreadable = Self::new(diagnostic, None, has_identity(&source[offset..]));
        unreadable.manifest.fault.rejected = false;
        unreadable
    }
}

/// It has no excerpt. In text that does not parse, nothing tells which parts are secret.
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
