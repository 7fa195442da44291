//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::json;

use super::{Locate, fingerprints, hosted_path, write_json};
use crate::base::text::slashed;
use crate::base::words::printable;
use crate::finding::{Finding, Level};
use crate::report::Report;

pub fn write(report: &Report, locate: Locate, out: &mut dyn Write) -> io::Result<()> {
    let issue = |(finding, fingerprint): (&Finding, String)| {
        let at = locate.alert(finding);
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
            "location": {"path": slashed(hosted_path(report, at)), "lines": {"begin": at.line()}},
        })
    };
    write_json(&report.findings.iter().zip(fingerprints(&report.findings)).map(issue).collect::<Vec<_>>(), out)
}
