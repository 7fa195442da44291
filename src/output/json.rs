//! The JSON report. Fields may be added; none is renamed or removed.

use std::io::{self, Write};

use serde::Serialize;

use super::write_json;
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::Place;
use crate::catalog::Version;
use crate::finding::{Finding, Fix, Level};
use crate::kube::ObjectId;
use crate::model::{Unknown, UnknownReason};
use crate::report::{ClusterSummary, Report, Summary, UnreadInput};

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    findings: Vec<Entry<'a>>,
    clusters: Vec<ClusterEntry<'a>>,
    summary: Summary,
    unread: Vec<UnreadEntry<'a>>,
    notices: Vec<String>,
    notice_details: Vec<NoticeEntry<'a>>,
    failures: Vec<String>,
}

#[derive(Serialize)]
struct UnreadEntry<'a> {
    path: &'a str,
    line: u32,
    cluster: Option<&'a str>,
    cause: &'a str,
}

fn unread_entry(unread: &UnreadInput) -> UnreadEntry<'_> {
    let UnreadInput { cluster, place, cause } = unread;
    UnreadEntry { path: place.path(), line: place.line(), cluster: cluster.as_deref(), cause }
}

#[derive(Serialize)]
struct ClusterEntry<'a> {
    name: &'a str,
    distribution: &'a str,
    release: Option<Version>,
    release_assumed: bool,
    /// The file that shows the release. Null where that is assumed or given.
    release_source: Option<JsonPlace<'a>>,
    kubernetes: Option<Version>,
    addons_read: usize,
    addons_predicted: usize,
    unknown: Vec<UnknownEntry<'a>>,
}

#[derive(Serialize)]
struct UnknownEntry<'a> {
    what: &'a str,
    reason: UnknownReason,
    #[serde(flatten)]
    place: JsonPlace<'a>,
}

#[derive(Serialize)]
struct NoticeEntry<'a> {
    kind: NoticeKind,
    message: &'a str,
    place: Option<JsonPlace<'a>>,
    next_step: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Entry<'a> {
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
    snippet: Option<&'a str>,
    fixable: bool,
    /// Null with no base.
    new: Option<bool>,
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

fn place(place: &Place) -> JsonPlace<'_> {
    JsonPlace { path: place.path(), line: place.line(), column: place.column() }
}

fn unknown_entry(unknown: &Unknown) -> UnknownEntry<'_> {
    UnknownEntry { what: &unknown.what, reason: unknown.reason, place: place(&unknown.place) }
}

fn cluster_entry(cluster: &ClusterSummary) -> ClusterEntry<'_> {
    ClusterEntry {
        name: &cluster.name.unique,
        distribution: cluster.distribution,
        release: cluster.release,
        release_assumed: cluster.is_release_assumed,
        release_source: cluster.release_evidence.as_ref().map(|evidence| place(&evidence.place)),
        kubernetes: cluster.kubernetes,
        addons_read: cluster.addons_read,
        addons_predicted: cluster.addons_predicted,
        unknown: cluster.unknowns.iter().map(unknown_entry).collect(),
    }
}

fn notice_entry(Notice { kind, diagnostic }: &Notice) -> NoticeEntry<'_> {
    NoticeEntry {
        kind: *kind,
        message: &diagnostic.problem,
        place: if diagnostic.place.is_nowhere() { None } else { Some(place(&diagnostic.place)) },
        next_step: diagnostic.help.as_deref(),
    }
}

fn entry((finding, fingerprint): (&Finding, String)) -> Entry<'_> {
    Entry {
        rule: &finding.rule,
        level: finding.level,
        message: finding.message(),
        rejected: finding.rejected,
        place: place(&finding.diagnostic.place),
        end_column: finding.place().end_column(),
        cluster: finding.cluster.as_deref(),
        object: finding.object.as_ref(),
        container: finding.container.as_deref(),
        field: &finding.field,
        settings: &finding.remedy.settings,
        source: finding.remedy.source.as_ref().map(place),
        snippet: finding.remedy.snippet.as_ref().map(|snippet| snippet.text.as_str()),
        fixable: matches!(finding.remedy.fix, Fix::Edits(_)),
        new: finding.is_new,
        related: finding
            .related
            .iter()
            .map(|related| Labelled { place: place(&related.place), message: &related.label })
            .collect(),
        fingerprint,
    }
}

pub fn entries(findings: &[Finding]) -> Vec<Entry<'_>> {
    findings.iter().zip(super::fingerprints(findings)).map(entry).collect()
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let document = Document {
        version: 1,
        findings: entries(&report.findings),
        summary: report.summary,
        unread: report.unread.iter().map(unread_entry).collect(),
        clusters: report.clusters.iter().map(cluster_entry).collect(),
        notices: report.log.notices.iter().map(ToString::to_string).collect(),
        notice_details: report.log.notices.iter().map(notice_entry).collect(),
        failures: report.log.failures.iter().map(ToString::to_string).collect(),
    };
    write_json(&document, out)
}
