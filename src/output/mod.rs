//! Formats. Each only prints a [`Report`], and keeps text from the input from acting as markup.

pub mod capacity;
pub mod diff;
mod github;
mod gitlab;
mod json;
mod markdown;
pub mod placement;
mod repository;
pub mod rules;
mod safe;
mod sarif;
mod text;

use std::collections::HashMap;
use std::io::{self, Write};

use rayon::prelude::*;
pub use safe::write_json;
pub use text::{summary_line, write_error, write_notice};

use crate::finding::{Finding, Level, Related};
use crate::report::Report;
use crate::text::Place;
use crate::words::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// SARIF 2.1.0, for GitHub code scanning
    Sarif,
    /// GitHub Actions annotations
    Github,
    /// GitLab Code Quality
    Gitlab,
    /// A summary for a reviewer
    Markdown,
    /// The number of findings at each level, as name=value lines
    Counts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ViewFormat {
    Text,
    Json,
    Markdown,
}

/// Which of a finding's two places an alert is put on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Locate {
    /// The line of the Cluster spec or inventory, where it is known
    Source,
    /// The line of the manifest
    Rendered,
}

impl Locate {
    /// The main place, and the other one if there are two.
    fn places(self, finding: &Finding) -> (&Place, Option<Related>) {
        let related =
            |location: &Place, label: &str| Some(Related { location: location.clone(), label: label.to_owned() });
        match (self, finding.remedy.source.as_ref().filter(|source| source.origin != finding.location.origin)) {
            (_, None) => (&finding.location, None),
            (Self::Source, Some(source)) => (source, related(&finding.location, "rendered here")),
            (Self::Rendered, Some(source)) => (&finding.location, related(source, "set it here")),
        }
    }
}

pub fn write(format: Format, report: &Report, locate: Locate, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Text => text::write(report, out),
        Format::Json => json::write(report, out),
        Format::Sarif => sarif::write(report, locate, out),
        Format::Github => github::write(report, locate, out),
        Format::Gitlab => gitlab::write(report, locate, out),
        Format::Markdown => markdown::write(report, out),
        Format::Counts => {
            Level::REPORTED.iter().try_for_each(|level| writeln!(out, "{level}s={}", report.count(*level)))
        }
    }
}

/// A finding's message with the lines to write, for formats that have only one text.
fn message_with_snippet(finding: &Finding) -> String {
    let mut message = printable(&finding.message()).into_owned();
    if let Some(snippet) = &finding.remedy.snippet {
        let lines = std::iter::once(format!("In {}, write:", snippet.file))
            .chain(snippet.lines.iter().map(|line| format!("    {line}")));
        lines.for_each(|line| message.extend(["\n", &printable(&line)]));
    }
    message
}

/// Distinct fingerprints, in the order of the findings. Repeats of an identity are numbered.
fn fingerprints(report: &Report) -> Vec<String> {
    let mut seen = HashMap::new();
    let number = |fingerprint: String| {
        let count = seen.entry(fingerprint.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { fingerprint } else { format!("{fingerprint}-{count}") }
    };
    let plain: Vec<String> = report.findings.par_iter().map(|finding| finding.identity().fingerprint()).collect();
    plain.into_iter().map(number).collect()
}
