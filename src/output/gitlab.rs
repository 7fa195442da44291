//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::json;

use super::repository::RepositoryPaths;
use super::{Locate, fingerprints, write_json};
use crate::finding::{Finding, Level};
use crate::report::Report;
use crate::words::printable;

pub fn write(report: &Report, locate: Locate, out: &mut dyn Write) -> io::Result<()> {
    let paths = RepositoryPaths::new(report);
    let issue = |(finding, fingerprint): (&Finding, String)| {
        let (at, _) = locate.places(finding);
        let severity = match finding.level {
            Level::Error => "major",
            Level::Warning => "minor",
            Level::Note | Level::Off => "info",
        };
        json!({
            "description": printable(&finding.message()).replace("](", "] ("),
            "check_name": finding.rule,
            "fingerprint": fingerprint,
            "severity": severity,
            "location": {"path": paths.text(at), "lines": {"begin": at.line()}},
        })
    };
    write_json(&report.findings.iter().zip(fingerprints(report)).map(issue).collect::<Vec<_>>(), out)
}
