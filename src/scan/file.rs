//! One file: its objects, and what in it could not be read.

use std::sync::Arc;

use super::Scanner;
use super::document::{LintedObject, NotLinted};
use crate::catalog;
use crate::cluster::Manifest;
use crate::diagnostic::{Error, Result};
use crate::discover::{Input, NO_OBJECT, TEMPLATE};
use crate::finding::{Finding, Remedy};
use crate::kube::label::is_subdomain;
use crate::kube::looks_secret;
use crate::limits::{ALIASED_NODES_PER_FILE, Limit};
use crate::report::Summary;
use crate::rule::Unread;
use crate::suppress::Ignore;
use crate::text::{Origin, Place, Span, Text};
use crate::yaml::{self, Cause, SyntaxError};

pub struct Checked {
    pub manifest: Manifest,
    pub linted: Arc<LintedObject>,
}

impl Checked {
    pub fn new(linted: &Arc<LintedObject>, origin: &Origin) -> Self {
        let manifest = Manifest {
            object: Arc::clone(&linted.object),
            origin: origin.clone(),
            prediction: None,
            flaws: Arc::clone(&linted.flaws),
        };
        Self { manifest, linted: Arc::clone(linted) }
    }
}

/// Text that gave no object.
pub struct Gap {
    /// `None` if the rule for it is off.
    pub finding: Option<Finding>,
    pub location: Place,
    /// The name of the object that it seems to hold.
    pub name: Option<String>,
    /// Whether it looks enough like a manifest to report in a file that holds no other.
    is_telling: bool,
}

#[derive(Default)]
pub struct ScannedFile {
    /// Only the objects that a later step needs.
    pub kept: Vec<Checked>,
    pub gaps: Vec<Gap>,
    pub ignores: Vec<Ignore>,
    pub counts: Summary,
    pub skipped: Option<&'static str>,
    pub failures: Vec<Error>,
}

impl Scanner<'_> {
    pub(super) fn file(&self, input: &Arc<Input>) -> Result<ScannedFile> {
        let mut file = ScannedFile::default();
        let Ok(text) = input.text().map_err(|error| file.failures.push(error)) else { return Ok(file) };
        let (mut aliased, mut has_template) = (0, false);
        for chunk in yaml::chunks(text.as_str()) {
            let (source, origin) = (&text.as_str()[chunk.range.clone()], input.origin.at(chunk.start));
            let linted = match chunk
                .error
                .map_or_else(|| self.document(&text, chunk.range, chunk.dialect), |error| Err(NotLinted::Syntax(error)))
            {
                Ok(linted) => linted,
                Err(NotLinted::Script(error)) => {
                    return Err(Error { message: format!("{error} (in {})", origin.location()), ..error });
                }
                Err(NotLinted::Syntax(error)) => {
                    has_template |= error.cause == Cause::Template;
                    self.syntax_error(&mut file, source, &origin, &error, input.is_named);
                    match error.cause {
                        Cause::Limit(_) => break,
                        _ => continue,
                    }
                }
            };
            aliased += linted.aliased;
            if aliased > ALIASED_NODES_PER_FILE {
                file.failures.push(Error::at(&origin.location(), Limit::Aliases));
                break;
            }
            let text = &linted.source;
            let locate = |span| text.locate(&origin, span, quotable(source));
            for non_object in &linted.non_objects {
                let location = Place { excerpt: None, ..locate(non_object.span) };
                let is_telling = non_object.resembles_object || (non_object.is_text && has_identity(source));
                file.gaps.push(self.gap(&Unread::NonObject(non_object), location, None, is_telling));
            }
            file.gaps.extend(
                linted.unread.filter(|_| linted.non_objects.iter().all(|non_object| !non_object.is_text)).map(
                    |offset| {
                        self.gap(
                            &Unread::Trailing,
                            locate((offset..source.len()).into()),
                            None,
                            has_identity(&source[offset..]),
                        )
                    },
                ),
            );
            file.ignores.extend(linted.comments.iter().filter_map(|offset| Ignore::at(text, &origin, *offset, true)));
            file.counts += linted.counts;
            file.kept.extend(linted.objects.iter().map(|object| Checked::new(object, &origin)));
        }
        // What kops or kubespray wrote is meant to be rendered, whatever is left in it.
        let is_output = || input.is_named || catalog::distro_of_file(&input.origin.path).is_some();
        if has_template && !is_output() {
            return Ok(ScannedFile { skipped: Some(TEMPLATE), ..ScannedFile::default() });
        }
        if file.counts.objects == 0 && file.failures.is_empty() {
            file.gaps.retain(|gap| gap.is_telling);
            file.skipped = file.gaps.is_empty().then_some(NO_OBJECT);
        }
        Ok(file)
    }

    fn syntax_error(&self, file: &mut ScannedFile, source: &str, origin: &Origin, error: &SyntaxError, is_named: bool) {
        let location = Text::new(source).locate(
            origin,
            (error.offset..source.len()).into(),
            quotable(source).filter(|_| has_identity(source)),
        );
        let is_telling = is_named || has_identity(source);
        match &error.cause {
            Cause::Unsupported(_) if !is_telling && !source.contains("apiVersion") => {}
            Cause::Limit(_) | Cause::Unsupported(_) => file.failures.push(Error::at(&location, &error.cause)),
            cause => file.gaps.push(self.gap(&Unread::Syntax(cause), location, name_in(source), is_telling)),
        }
    }

    fn gap(&self, unread: &Unread<'_>, location: Place, name: Option<String>, is_telling: bool) -> Gap {
        let finding = self.settings.rules.enabled().find_map(|(_, rule)| {
            let (mut wording, rejected) = rule.rule.check_unread(unread)?;
            if let Some(name) = name.as_ref().filter(|name| is_subdomain(name)) {
                wording.problem = format!("{name}: {}", wording.problem);
            }
            let field =
                name.clone().unwrap_or_else(|| location.path().rsplit('/').next().unwrap_or_default().to_owned());
            Some(Finding {
                rejected,
                ..Finding::outside_objects(&rule.id, rule.level, wording, location.clone(), field, Remedy::default())
            })
        });
        Gap { finding, location, name, is_telling }
    }
}

/// Text that does not parse may be a Secret that was cut short before its `kind`.
fn quotable(source: &str) -> Option<Span> {
    let has_data = source.contains("\"data\"")
        || source.lines().any(|line| line.trim_start_matches([' ', '-']).starts_with("data:"));
    (!has_data && !looks_secret(source)).then(|| (0..source.len()).into())
}

/// Whether text that may not parse has `apiVersion` or `kind` at its top level.
fn has_identity(source: &str) -> bool {
    let is_aside =
        |line: &str| line.is_empty() || ["#", "---", "//", "/*", "```"].iter().any(|it| line.starts_with(it));
    let mut lines = source.lines().filter(|line| !is_aside(line.trim())).peekable();
    let first = lines.peek().copied().unwrap_or_default();
    let top = &first[..first.len() - first.trim_start().len()];
    let is_identity = |line: &str| {
        let key =
            line.strip_prefix(top).unwrap_or(line).trim_start_matches('\u{feff}').split(':').next().unwrap_or_default();
        matches!(key.replace(['\0', '"', '\''], "").trim_end(), "apiVersion" | "kind")
    };
    (first.trim_start().starts_with('{') && source.contains("apiVersion") && source.contains("kind"))
        || lines.any(is_identity)
}

fn name_in(source: &str) -> Option<String> {
    let below_metadata = source.lines().skip_while(|line| line.trim_end() != "metadata:");
    let name = below_metadata.into_iter().find_map(|line| line.trim_start().strip_prefix("name:"))?;
    Some(name.trim().trim_matches(['"', '\'']).to_owned())
}
