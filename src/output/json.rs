//! The JSON report. Fields may be added; none is renamed or removed.

use std::io::{self, Write};

use serde::Serialize;

use super::write_json;
use crate::finding::{Finding, Fix, Level};
use crate::kube::ObjectId;
use crate::report::{Report, Summary};
use crate::text::Place;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    findings: Vec<Entry<'a>>,
    summary: Summary,
    notices: &'a [String],
    failures: Vec<&'a str>,
}

#[derive(Serialize)]
struct Entry<'a> {
    rule: &'a str,
    level: Level,
    message: String,
    rejected: bool,
    #[serde(flatten)]
    place: JsonPlace<'a>,
    end_column: u32,
    cluster: Option<&'a str>,
    object: Option<&'a ObjectId>,
    container: Option<&'a str>,
    field: &'a str,
    settings: &'a [String],
    source: Option<JsonPlace<'a>>,
    snippet: Option<String>,
    fixable: bool,
    related: Vec<Labelled<'a>>,
    fingerprint: String,
}

#[derive(Serialize)]
struct JsonPlace<'a> {
    path: &'a str,
    line: u32,
    column: u32,
}

#[derive(Serialize)]
struct Labelled<'a> {
    #[serde(flatten)]
    place: JsonPlace<'a>,
    message: &'a str,
}

fn place(location: &Place) -> JsonPlace<'_> {
    JsonPlace { path: location.path(), line: location.line(), column: location.column() }
}

fn entry((finding, fingerprint): (&Finding, String)) -> Entry<'_> {
    Entry {
        rule: &finding.rule,
        level: finding.level,
        message: finding.message(),
        rejected: finding.rejected,
        place: place(&finding.location),
        end_column: finding.location.column() + finding.location.width,
        cluster: finding.cluster.as_deref(),
        object: finding.object.as_ref(),
        container: finding.container.as_deref(),
        field: &finding.field,
        settings: &finding.remedy.settings,
        source: finding.remedy.source.as_ref().map(place),
        snippet: finding.remedy.snippet.as_ref().map(|snippet| snippet.lines.join("\n")),
        fixable: matches!(finding.remedy.fix, Fix::Edits(_)),
        related: finding
            .related
            .iter()
            .map(|related| Labelled { place: place(&related.location), message: &related.label })
            .collect(),
        fingerprint,
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let document = Document {
        version: 1,
        findings: report.findings.iter().zip(super::fingerprints(report)).map(entry).collect(),
        summary: report.summary,
        notices: &report.notices,
        failures: report.failures.iter().map(|failure| failure.message.as_str()).collect(),
    };
    write_json(&document, out)
}
