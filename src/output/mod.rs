//! Formats. Each only prints a [`Report`], and keeps text from the input from acting as markup.

mod alert;
mod blocks;
pub mod boot;
pub mod capacity;
pub mod diff;
mod digest;
mod github;
mod gitlab;
mod json;
mod markdown;
pub mod overrides;
pub mod placement;
pub mod plan;
pub mod rules;
mod safe;
mod sarif;
mod summary;
mod text;

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;
pub use safe::write_json;
pub use summary::notice_lines;
pub use text::{write_error, write_notice};

use self::summary::summary_line;

use crate::base::text::Place;
use crate::base::words::printable;
use crate::finding::{Finding, Level, Related};
use crate::report::Report;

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

impl Format {
    /// Whether it needs the report's `hosted_files`.
    pub fn is_for_code_host(self) -> bool {
        matches!(self, Self::Sarif | Self::Github | Self::Gitlab)
    }
}

impl Locate {
    pub fn alert(self, finding: &Finding) -> &Place {
        match (self, finding.source_elsewhere()) {
            (Self::Source, Some(source)) => source,
            _ => finding.place(),
        }
    }

    /// The place that the alert is not put on, if there are two.
    fn other(self, finding: &Finding) -> Option<Related> {
        let source = finding.source_elsewhere()?;
        Some(match self {
            Self::Source => Related { place: finding.place().clone(), label: "rendered here".to_owned() },
            Self::Rendered => Related { place: source.clone(), label: "set it here".to_owned() },
        })
    }
}

/// From the root of the repository.
fn hosted_path<'a>(report: &'a Report, place: &Place) -> &'a Path {
    report.hosted_files.get(place.path()).map_or(Path::new("stdin"), |file| &file.path)
}

pub fn write(format: Format, report: &Report, locate: Locate, is_verbose: bool, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Text => text::write(report, is_verbose, out),
        Format::Json => json::write(report, out),
        Format::Sarif => sarif::write(report, locate, out),
        Format::Github => github::write(report, locate, out),
        Format::Gitlab => gitlab::write(report, locate, out),
        Format::Markdown => markdown::write(report, out),
        Format::Counts => {
            for level in Level::REPORTED {
                writeln!(out, "{level}s={}", report.count(level))?;
            }
            Ok(())
        }
    }
}

/// A finding's message with the lines to write, for formats that have only one text.
fn message_with_snippet(finding: &Finding) -> String {
    let mut message = printable(&finding.message()).into_owned();
    if let Some(snippet) = &finding.remedy.snippet {
        message += &format!("\nIn {}, write:", printable(&snippet.file));
        for line in snippet.text.lines() {
            message += &format!("\n    {}", printable(line));
        }
    }
    message
}

/// Distinct fingerprints, in the order of the findings. Repeats of an identity are numbered.
fn fingerprints(findings: &[Finding]) -> Vec<String> {
    let mut seen = HashMap::new();
    let number = |fingerprint: String| {
        let count = seen.entry(fingerprint.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { fingerprint } else { format!("{fingerprint}-{count}") }
    };
    let plain: Vec<String> = findings.par_iter().map(|finding| finding.identity().fingerprint()).collect();
    plain.into_iter().map(number).collect()
}
