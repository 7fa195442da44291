//! Workflow commands that annotate a pull request.

use std::io::{self, Write};

use super::{Locate, alert, hosted_path, summary_line};
use crate::base::text::slashed;
use crate::base::words::{count, printable, shorten};
use crate::finding::Level;
use crate::report::Report;

/// What GitHub keeps of each level in one step.
const MOST_PER_LEVEL: usize = 10;
const LONGEST_MESSAGE: usize = 4000;

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&printable(text)).replace(':', "%3A").replace(',', "%2C")
}

pub fn write(report: &Report, locate: Locate, out: &mut dyn Write) -> io::Result<()> {
    let alerts = alert::of(&report.findings, locate);
    let mut left_out = Vec::new();
    for (level, command) in Level::REPORTED.into_iter().zip(["error", "warning", "notice"]) {
        let of_level = alerts.iter().filter(|alert| alert.first().level == level);
        for alert in of_level.clone().take(MOST_PER_LEVEL) {
            let finding = alert.first();
            let at = locate.alert(finding);
            let (file, line, column) = (property(&slashed(hosted_path(report, at))), at.line(), at.column());
            let (title, message) = (property(&finding.rule), data(&shorten(&alert.message(), LONGEST_MESSAGE)));
            writeln!(
                out,
                "::{command} file={file},line={line},endLine={line},col={column},endColumn={},title={title}::{message}",
                at.end_column()
            )?;
        }
        let all = of_level.count();
        if all > MOST_PER_LEVEL {
            left_out.push(count(all - MOST_PER_LEVEL, &format!("more {level}")));
        }
    }
    // Printed as plain text, because one more annotation would displace a finding.
    if !left_out.is_empty() {
        writeln!(
            out,
            "GitHub shows {MOST_PER_LEVEL} annotations of each level, which leaves out {}.",
            left_out.join(", ")
        )?;
    }
    writeln!(out, "{}", summary_line(report))
}
