//! A baseline as it is stored. Format 1 lacks `clusters`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Diagnostic, InFile, Result};
use crate::base::text::{slashed, within_project};
use crate::finding::{Finding, Identity, Level};
use crate::report::Report;
use crate::workspace::{self, Workspace, write_atomically};

pub const FORMAT: u32 = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    pub version: u32,
    /// The directories of each cluster, which tell it from another cluster of the same name.
    #[serde(default)]
    pub clusters: BTreeMap<String, Vec<String>>,
    pub findings: Vec<Entry>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    pub rule: String,
    pub field: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
    /// The finding was only a note. The entry does not accept it once it becomes a warning or an
    /// error.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub note: bool,
    /// Only a hint, to tell apart findings that are otherwise alike.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

pub fn project_path(path: &Path) -> String {
    slashed(&within_project(path))
}

pub fn read(path: &Path, workspace: &Workspace) -> Result<Baseline> {
    let contents = workspace.named_file(path).and_then(|file| workspace.contents(&file));
    let contents = contents.map_err(|error| error.help("`--write-baseline` makes one"))?;
    let value: serde_json::Value = serde_json::from_str(contents.as_str()).in_file(path)?;
    if !value["version"].as_u64().is_some_and(|version| (1..=FORMAT.into()).contains(&version)) {
        let error = Diagnostic::in_file(path, format!("not a baseline of format {FORMAT} or earlier"));
        return Err(error.help("if a later addonlint wrote it, upgrade"));
    }
    serde_json::from_str(contents.as_str()).in_file(path)
}

impl Baseline {
    pub fn of(report: &Report) -> Self {
        let mut alike: BTreeMap<Identity, Vec<&Finding>> = BTreeMap::new();
        for finding in &report.findings {
            alike.entry(finding.identity()).or_default().push(finding);
        }
        let mut entries = Vec::new();
        for (identity, findings) in &alike {
            for finding in findings {
                entries.push(Entry {
                    cluster: identity.cluster.clone(),
                    object: identity.object.clone(),
                    rule: identity.rule.clone(),
                    field: identity.field.clone(),
                    parts: finding.parts.clone(),
                    note: finding.level == Level::Note,
                    path: if findings.len() > 1 { finding.place().file().map(project_path) } else { None },
                });
            }
        }
        entries.sort();
        let mut clusters = BTreeMap::new();
        for cluster in &report.clusters {
            let directories = cluster.directories.iter().map(|directory| project_path(directory));
            clusters.insert(cluster.name.unique.to_string(), directories.collect());
        }
        Self { version: FORMAT, clusters, findings: entries }
    }

    /// Sorted, with one cluster or finding to a line.
    pub fn write(&self, path: &Path, workspace: &Workspace) -> Result<()> {
        let is_blank = |contents: workspace::Contents| contents.as_str().is_empty();
        if workspace.is_file(path)
            && !workspace.contents(&workspace::File::found(path)).is_ok_and(is_blank)
            && read(path, workspace).is_err()
        {
            let error = Diagnostic::in_file(path, "this file exists and is no baseline");
            return Err(error.help("choose another name, or remove it"));
        }
        let mut clusters = Vec::new();
        for (name, directories) in &self.clusters {
            clusters.push(format!("\n    {}: {}", serde_json::json!(name), serde_json::json!(directories)));
        }
        let mut findings = Vec::new();
        for entry in &self.findings {
            findings.push(format!("\n    {}", serde_json::to_string(entry).in_file(path)?));
        }
        let text = format!(
            "{{\n  \"version\": {FORMAT},\n  \"clusters\": {{{}\n  }},\n  \"findings\": [{}\n  ]\n}}\n",
            clusters.join(","),
            findings.join(",")
        );
        write_atomically(path, |file| file.write_all(text.as_bytes())).in_file(path)
    }
}
