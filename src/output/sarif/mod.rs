//! SARIF 2.1.0, within what GitHub code scanning accepts. No other file names serde-sarif.

mod line_hash;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rayon::prelude::*;
use serde_sarif::sarif::{self, Message, MultiformatMessageString, ResultLevel};

use super::repository::RepositoryPaths;
use super::safe::inert_json;
use super::{Locate, fingerprints, message_with_snippet};
use crate::finding::{Finding, Level};
use crate::report::{Report, RuleDocs};
use crate::text::Place;
use crate::words::{count, printable, shorten};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Past either of these, GitHub rejects the whole upload.
const MOST_RESULTS: usize = 25_000;
const MOST_GZIPPED_BYTES: usize = 9_500_000;
const LONGEST_DESCRIPTION: usize = 1000;
const URI_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn write(report: &Report, locate: Locate, out: &mut dyn Write) -> io::Result<()> {
    let hashes = line_hash::of_locations(report.findings.iter().map(|finding| locate.places(finding).0));
    let paths = RepositoryPaths::new(report);
    let mut ranked: Vec<(usize, (&Finding, String))> =
        report.findings.iter().zip(fingerprints(report)).enumerate().collect();
    ranked.sort_by_key(|(_, (finding, _))| std::cmp::Reverse(finding.level));
    ranked.truncate(MOST_RESULTS);
    // Each is serialised at once, as its structs are many times the size of its text.
    let serialised = |(index, (finding, fingerprint))| {
        let result = result(report, finding, locate, fingerprint, &hashes, &paths);
        serde_json::to_string(&result).map(|json| (index, inert_json(json)))
    };
    let mut results: Vec<(usize, String)> = ranked.into_par_iter().map(serialised).collect::<Result<_, _>>()?;
    while gzipped_size(&results)? > MOST_GZIPPED_BYTES {
        results.truncate(results.len() * 4 / 5);
    }
    results.sort();

    let frame = inert_json(serde_json::to_string_pretty(&log(report, report.findings.len() - results.len()))?);
    let (head, tail) = frame
        .split_once("\"results\": []")
        .ok_or_else(|| io::Error::other("the SARIF log has no place for results"))?;
    write!(out, "{head}\"results\": [")?;
    for (position, (_, result)) in results.iter().enumerate() {
        write!(out, "{}\n        {result}", if position == 0 { "" } else { "," })?;
    }
    writeln!(out, "{}]{tail}", if results.is_empty() { "" } else { "\n      " })
}

/// An upper bound.
fn gzipped_size(results: &[(usize, String)]) -> io::Result<usize> {
    let plain: usize = results.iter().map(|(_, text)| text.len()).sum();
    if plain <= MOST_GZIPPED_BYTES {
        return Ok(plain);
    }
    let of_part = |part: &[(usize, String)]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        part.iter().try_for_each(|(_, text)| encoder.write_all(text.as_bytes()))?;
        Ok(encoder.finish()?.len())
    };
    results.par_chunks(1000).map(of_part).sum()
}

/// Braces are placeholders in a SARIF message, and `[text](target)` is a link.
fn plain(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

fn message(text: String) -> Message {
    Message::builder().text(text).build()
}

fn log(report: &Report, left_out: usize) -> sarif::Sarif {
    let dropped = (left_out > 0)
        .then(|| format!("{} left out, the least severe, to stay within GitHub's limits", count(left_out, "finding")));
    let failures = report.failures.iter().map(|failure| ("error", &failure.message));
    let remarks = failures
        .chain(dropped.iter().map(|text| ("warning", text)))
        .chain(report.notices.iter().take(100).map(|text| ("note", text)));
    let notification = |(level, text): (&str, &String)| {
        sarif::Notification::builder().level(level).message(message(plain(&printable(text)))).build()
    };
    let invocation = sarif::Invocation::builder()
        .execution_successful(report.failures.is_empty())
        .tool_execution_notifications(remarks.map(notification).collect::<Vec<_>>());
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

fn location(at: &Place, paths: &RepositoryPaths<'_>) -> sarif::Location {
    let (line, column) = (i64::from(at.line()), i64::from(at.column()));
    let region = sarif::Region::builder()
        .start_line(line)
        .end_line(line)
        .start_column(column)
        .end_column(column + i64::from(at.width));
    let file = sarif::ArtifactLocation::builder().uri(uri(paths.of(at)));
    sarif::Location::builder()
        .physical_location(
            sarif::PhysicalLocation::builder().artifact_location(file.build()).region(region.build()).build(),
        )
        .build()
}

fn result(
    report: &Report,
    finding: &Finding,
    locate: Locate,
    fingerprint: String,
    hashes: &line_hash::Hashes<'_>,
    paths: &RepositoryPaths<'_>,
) -> sarif::Result {
    let (main, other) = locate.places(finding);
    let mut text = plain(&message_with_snippet(finding));
    let mut related = Vec::new();
    // GitHub shows a related location only if the message links to it.
    for (id, place) in (1..).zip(other.iter().chain(&finding.related)) {
        let label = plain(&printable(&place.label));
        text.extend([
            if id == 1 { "\nSee " } else { ", " },
            &format!("[{}]({id})", label.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")),
        ]);
        related.push(sarif::Location {
            id: Some(id),
            message: Some(message(label)),
            ..location(&place.location, paths)
        });
    }
    let line_hash =
        hashes.get(&(main.path(), main.line())).cloned().unwrap_or_else(|| format!("{}:1", &fingerprint[..16]));
    let result = sarif::Result::builder()
        .rule_id(&*finding.rule)
        .level(match finding.level {
            Level::Error => ResultLevel::Error,
            Level::Warning => ResultLevel::Warning,
            Level::Note | Level::Off => ResultLevel::Note,
        })
        .message(message(text))
        .locations(vec![location(main, paths)])
        .partial_fingerprints(BTreeMap::from([
            ("primaryLocationLineHash".to_owned(), line_hash),
            ("addonlint/v1".to_owned(), fingerprint),
        ]))
        .build();
    let rule_index = report.rules.iter().position(|rule| rule.id == finding.rule).map(|index| index as i64);
    sarif::Result { rule_index, related_locations: (!related.is_empty()).then_some(related), ..result }
}
