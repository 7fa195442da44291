//! A plan: what happens to each addon, and the findings that come and go.

mod grid;
mod json;

use std::io::{self, Write};

use anstyle::Style;

use self::grid::{Grid, LEGEND};
use super::safe::{markdown_message, markdown_text};
use super::{ViewFormat, blocks, markdown, text, write_json};
use crate::base::words::{printable, shorten};
use crate::diff::plan::Plan;
use crate::finding::Finding;

/// A step summary has 1 MiB for this and the report.
const MARKDOWN_BYTES: usize = 300 << 10;
const LONGEST_HEADLINE: usize = 600;

pub fn write(format: ViewFormat, plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    match format {
        ViewFormat::Json => write_json(&json::of(plan), out),
        _ if plan.is_empty() => writeln!(out, "{}", plan.headline()),
        ViewFormat::Text => write_text(plan, out),
        ViewFormat::Markdown => write!(out, "{}", to_markdown(plan)),
    }
}

fn resolved(finding: &Finding, plan: &Plan) -> String {
    match &finding.cluster {
        Some(cluster) if plan.clusters.len() > 1 => format!("{cluster}: {}", finding.headline()),
        _ => finding.headline(),
    }
}

fn write_text(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let bold = Style::new().bold();
    // A line that starts with `::` is a command to a GitHub runner.
    let headline = printable(&shorten(&plan.headline(), LONGEST_HEADLINE)).replace("::", ": :");
    writeln!(out, "{bold}{headline}{bold:#}\n")?;
    for cluster in plan.changed_clusters() {
        writeln!(out, "{bold}Cluster {}{bold:#}\n\n{}", printable(&cluster.title()), Grid::of(cluster).to_text())?;
    }
    if plan.changed_clusters().any(|cluster| !cluster.node_kinds.is_empty()) {
        writeln!(out, "{LEGEND}\n")?;
    }
    text::write_findings(&plan.new, out)?;
    for finding in &plan.resolved {
        writeln!(out, "resolved[{}]: {}", finding.rule, printable(&resolved(finding, plan)))?;
    }
    Ok(())
}

pub fn to_markdown(plan: &Plan) -> String {
    let mut parts = Vec::new();
    for cluster in plan.changed_clusters() {
        let legend = if cluster.node_kinds.is_empty() { "" } else { LEGEND };
        parts.push(format!(
            "### {}\n\n{}\n{legend}\n\n",
            markdown_text(&cluster.title()),
            Grid::of(cluster).to_markdown()
        ));
    }
    let mut findings = Vec::new();
    if !plan.new.is_empty() {
        findings.push("### New findings\n\n".to_owned());
        findings.extend(blocks::of(&plan.new).iter().map(markdown::entry));
    }
    if !plan.resolved.is_empty() {
        findings.push("### Resolved\n\n".to_owned());
        let entry = |own: &Finding| format!("- ✅ `{}`: {}\n\n", own.rule, markdown_message(&resolved(own, plan)));
        findings.extend(plan.resolved.iter().map(entry));
    }
    let headline = markdown_message(&shorten(&plan.headline(), LONGEST_HEADLINE));
    format!("**{headline}**\n\n{}{}", within_budget(&parts), within_budget(&findings))
}

fn within_budget(parts: &[String]) -> String {
    let mut text = String::new();
    for part in parts {
        if text.len() + part.len() > MARKDOWN_BYTES / 2 {
            text.push_str("**The rest is left out to fit the size limit. `addonlint plan` prints all.**\n\n");
            break;
        }
        text.push_str(part);
    }
    text
}
