//! SARIF 2.1.0, within what GitHub code scanning accepts. No other file names serde-sarif.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rayon::prelude::*;
use serde_sarif::sarif::{self, Message, MultiformatMessageString, ResultLevel};

use super::alert::{self, Alert};
use super::safe::inert_json;
use super::{Locate, fingerprints, hosted_path};
use crate::base::text::Place;
use crate::base::words::{count, printable, shorten};
use crate::finding::Level;
use crate::report::{Report, RuleDocs};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// GitHub displays no more results than this.
const MOST_RESULTS: usize = 5000;
/// GitHub rejects the whole upload if it is over 10 MB when gzipped.
const MOST_GZIPPED_BYTES: usize = 9_500_000;
const MOST_NOTICES: usize = 100;
const LONGEST_DESCRIPTION: usize = 1000;
/// Results are compressed in batches of this many, so that their size is measured in parallel.
const RESULTS_PER_BATCH: usize = 1000;
/// GitHub's `primaryLocationLineHash` is a 64-bit hash in hex.
const LINE_HASH_LENGTH: usize = 16;
const URI_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

struct Serialised {
    /// The index of the alert's first finding in the report.
    index: usize,
    findings: usize,
    json: Box<str>,
}

pub fn write(report: &Report, locate: Locate, out: &mut dyn Write) -> io::Result<()> {
    let fingerprints = fingerprints(&report.findings);
    let alerts = alert::of(&report.findings, locate);
    // Serialise each result as soon as it is built, because its structs take many times the memory
    // of its JSON.
    let serialise = |alert: &Alert<'_>| {
        let json = serde_json::to_string(&result(report, alert, locate, &fingerprints[alert.index]))?;
        Ok(Serialised { index: alert.index, findings: alert.findings.len(), json: inert_json(json).as_str().into() })
    };
    let shown = &alerts[..alerts.len().min(MOST_RESULTS)];
    let mut results: Vec<Serialised> = shown.par_iter().map(serialise).collect::<io::Result<_>>()?;
    // The worst alerts come first, so drop the last fifth until the rest fits.
    while gzipped_size(&results)? > MOST_GZIPPED_BYTES {
        results.truncate(results.len() * 4 / 5);
    }
    results.sort_by_key(|result| result.index);

    let left_out = report.findings.len() - results.iter().map(|result| result.findings).sum::<usize>();
    // Serialise the log with no results, and splice the results' JSON into its empty array.
    let frame = inert_json(serde_json::to_string_pretty(&log(report, left_out))?);
    let (head, tail) = frame
        .split_once("\"results\": []")
        .ok_or_else(|| io::Error::other("the SARIF log has no place for results"))?;
    write!(out, "{head}\"results\": [")?;
    for (position, result) in results.iter().enumerate() {
        write!(out, "{}\n        {}", if position == 0 { "" } else { "," }, result.json)?;
    }
    writeln!(out, "{}]{tail}", if results.is_empty() { "" } else { "\n      " })
}

/// An upper bound on the size of the results once gzipped.
fn gzipped_size(results: &[Serialised]) -> io::Result<usize> {
    let plain: usize = results.iter().map(|result| result.json.len()).sum();
    if plain <= MOST_GZIPPED_BYTES {
        return Ok(plain);
    }
    let of_part = |part: &[Serialised]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        for result in part {
            encoder.write_all(result.json.as_bytes())?;
        }
        Ok(encoder.finish()?.len())
    };
    results.par_chunks(RESULTS_PER_BATCH).map(of_part).sum()
}

/// Braces are placeholders in a SARIF message, and `[text](target)` is a link.
fn plain(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

fn message(text: String) -> Message {
    Message::builder().text(text).build()
}

fn log(report: &Report, left_out: usize) -> sarif::Sarif {
    let notification = |level: &str, text: String| {
        sarif::Notification::builder().level(level).message(message(plain(&printable(&text)))).build()
    };
    let mut notifications: Vec<_> =
        report.log.failures.iter().map(|failure| notification("error", failure.to_string())).collect();
    if left_out > 0 {
        let text = format!("{} left out, the least severe, to stay within GitHub's limits", count(left_out, "finding"));
        notifications.push(notification("warning", text));
    }
    notifications
        .extend(report.log.notices.iter().take(MOST_NOTICES).map(|notice| notification("note", notice.to_string())));
    let invocation = sarif::Invocation::builder()
        .execution_successful(report.log.failures.is_empty())
        .tool_execution_notifications(notifications);
    let version = env!("CARGO_PKG_VERSION");
    let driver = sarif::ToolComponent::builder()
        .name("addonlint")
        .version(version)
        .semantic_version(version)
        .rules(report.rules.iter().map(rule).collect::<Vec<_>>());
    // Only a release build knows its repository.
    let information_uri = option_env!("ADDONLINT_REPOSITORY").map(|name| format!("https://github.com/{name}"));
    let run = sarif::Run::builder()
        .tool(sarif::Tool::builder().driver(sarif::ToolComponent { information_uri, ..driver.build() }).build())
        .invocations(vec![invocation.build()])
        .column_kind("unicodeCodePoints")
        .results(Vec::new());
    sarif::Sarif::builder().schema(SCHEMA).version("2.1.0").runs(vec![run.build()]).build()
}

fn rule(rule: &RuleDocs) -> sarif::ReportingDescriptor {
    let description = |text: &str| {
        MultiformatMessageString::builder().text(shorten(&plain(text), LONGEST_DESCRIPTION).into_owned()).build()
    };
    let summary = rule.body.split("\n\n").next().filter(|paragraph| !paragraph.is_empty()).unwrap_or(&rule.title);
    let help = format!("{}\n\n{}", rule.title, rule.body);
    let severity = if rule.level == Level::Note { "recommendation" } else { rule.level.name() };
    let properties =
        BTreeMap::from([("precision".to_owned(), "high".into()), ("problem.severity".to_owned(), severity.into())]);
    sarif::ReportingDescriptor::builder()
        .id(&*rule.id)
        .short_description(description(&rule.title))
        .full_description(description(summary))
        .help(
            MultiformatMessageString::builder()
                .text(help.trim_end())
                .markdown(format!("### {}", help.trim_end()))
                .build(),
        )
        .default_configuration(sarif::ReportingConfiguration::builder().level(rule.level.name()).build())
        .properties(
            sarif::PropertyBag::builder()
                .tags(vec!["kubernetes".to_owned(), "reliability".to_owned()])
                .additional_properties(properties)
                .build(),
        )
        .build()
}

fn uri(path: &Path) -> String {
    let segments = path.iter().map(|segment| percent_encode(segment.as_encoded_bytes(), URI_PATH).to_string());
    segments.collect::<Vec<_>>().join("/")
}

fn location(at: &Place, report: &Report) -> sarif::Location {
    let line = i64::from(at.line());
    let region =
        sarif::Region::builder().start_line(line).end_line(line).start_column(at.column()).end_column(at.end_column());
    let file = sarif::ArtifactLocation::builder().uri(uri(hosted_path(report, at)));
    sarif::Location::builder()
        .physical_location(
            sarif::PhysicalLocation::builder().artifact_location(file.build()).region(region.build()).build(),
        )
        .build()
}

fn result(report: &Report, alert: &Alert<'_>, locate: Locate, fingerprint: &str) -> sarif::Result {
    let finding = alert.first();
    let main = locate.alert(finding);
    let other = locate.other(finding);
    let mut text = plain(&alert.message());
    let mut related = Vec::new();
    // GitHub shows a related location only if the message links to it.
    for (id, place) in (1..).zip(other.iter().chain(&finding.related)) {
        let label = plain(&printable(&place.label));
        text.extend([
            if id == 1 { "\nSee " } else { ", " },
            &format!("[{}]({id})", label.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")),
        ]);
        related.push(sarif::Location { id: Some(id), message: Some(message(label)), ..location(&place.place, report) });
    }
    let line_hash = report
        .hosted_files
        .get(main.path())
        .and_then(|file| file.line_hashes.get(&main.line()))
        .cloned()
        .unwrap_or_else(|| format!("{}:1", &fingerprint[..LINE_HASH_LENGTH]));
    let result = sarif::Result::builder()
        .rule_id(&*finding.rule)
        .level(match finding.level {
            Level::Error => ResultLevel::Error,
            Level::Warning => ResultLevel::Warning,
            Level::Note | Level::Off => ResultLevel::Note,
        })
        .message(message(text))
        .locations(vec![location(main, report)])
        .partial_fingerprints(BTreeMap::from([
            ("primaryLocationLineHash".to_owned(), line_hash),
            ("addonlint/v1".to_owned(), fingerprint.to_owned()),
        ]))
        .build();
    let rule_index = report.rules.iter().position(|rule| rule.id == finding.rule).map(|index| index as i64);
    let related_locations = if related.is_empty() { None } else { Some(related) };
    let baseline_state = finding.is_new.map(|is_new| if is_new { "new" } else { "unchanged" }.into());
    sarif::Result { rule_index, related_locations, baseline_state, ..result }
}
