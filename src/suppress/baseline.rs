//! The file of findings that were there when a team adopted addonlint.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Error, InFile, Result};
use crate::finding::{Finding, Identity, Level};
use crate::report::Report;
use crate::text::{display_path, read_text, slashed, within_project, write_atomically};
use crate::words::list;

const FORMAT: u32 = 1;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<String>,
    rule: String,
    field: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parts: Vec<String>,
    /// A note does not stand for the error that it may later become.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    note: bool,
    /// Only a hint, to tell apart findings that are otherwise alike.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    findings: Vec<Entry>,
}

fn read(path: &Path) -> Result<Vec<Entry>> {
    let text = read_text(path).in_file(path).map_err(|error| error.hint("`--write-baseline` makes one"))?;
    let version = serde_json::from_str::<serde_json::Value>(&text).in_file(path)?["version"].take();
    if version != FORMAT {
        return Err(Error::in_file(path, format!("not a baseline of format {FORMAT}"))
            .hint("if a later addonlint wrote it, upgrade"));
    }
    serde_json::from_str::<File>(&text).map(|file| file.findings).in_file(path)
}

fn path_hint(finding: &Finding) -> Option<String> {
    finding.location.origin.file.as_deref().map(|file| slashed(&within_project(file)))
}

/// Sorted, with one finding to a line.
pub fn write(path: &Path, findings: &[Finding]) -> Result<()> {
    if path.metadata().is_ok_and(|existing| existing.len() > 0) && read(path).is_err() {
        return Err(
            Error::in_file(path, "this file exists and is no baseline").hint("choose another name, or remove it")
        );
    }
    let mut alike: BTreeMap<Identity, Vec<&Finding>> = BTreeMap::new();
    findings.iter().for_each(|finding| alike.entry(finding.identity()).or_default().push(finding));
    let mut entries = Vec::new();
    for (identity, findings) in &alike {
        entries.extend(findings.iter().map(|finding| Entry {
            cluster: identity.cluster.clone(),
            object: identity.object.clone(),
            rule: identity.rule.clone(),
            field: identity.field.clone(),
            parts: finding.parts.clone(),
            note: finding.level == Level::Note,
            path: path_hint(finding).filter(|_| findings.len() > 1),
        }));
    }
    entries.sort();
    let lines: Vec<String> = entries
        .iter()
        .map(|entry| serde_json::to_string(entry).map(|json| format!("\n    {json}")))
        .collect::<Result<_, _>>()
        .in_file(path)?;
    let text = format!("{{\n  \"version\": {FORMAT},\n  \"findings\": [{}\n  ]\n}}\n", lines.join(","));
    write_atomically(path, text.as_bytes()).in_file(path)
}

/// Each entry accepts one finding, and only if that has not grown.
pub fn apply(path: &Path, report: &mut Report) -> Result<()> {
    let mut entries: BTreeMap<Identity, Vec<Entry>> = BTreeMap::new();
    for entry in read(path)? {
        let identity = Identity {
            cluster: entry.cluster.clone(),
            object: entry.object.clone(),
            rule: entry.rule.clone(),
            field: entry.field.clone(),
        };
        entries.entry(identity).or_default().push(entry);
    }
    let before = report.findings.len();
    for heeds_path in [true, false] {
        report.findings.retain(|finding| {
            let Some(candidates) = entries.get_mut(&finding.identity()) else { return true };
            let accepts = |entry: &Entry| {
                finding.parts.iter().all(|part| entry.parts.contains(part))
                    && (!entry.note || finding.level == Level::Note)
                    && (!heeds_path || entry.path == path_hint(finding))
            };
            candidates.iter().position(accepts).map(|at| candidates.swap_remove(at)).is_none()
        });
    }
    report.summary.baselined = before - report.findings.len();
    let is_on = |entry: &&Entry| report.rules.iter().any(|rule| *rule.id == *entry.rule);
    let unused: Vec<String> = entries
        .values()
        .flatten()
        .filter(is_on)
        .map(|entry| format!("{} on {}", entry.rule, entry.object.as_ref().unwrap_or(&entry.field)))
        .collect();
    if !unused.is_empty() {
        report.notices.push(format!(
            "{}: these entries no longer match: {}; write the baseline again to drop them",
            display_path(path),
            list(unused, "and")
        ));
    }
    Ok(())
}
