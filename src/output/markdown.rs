//! A summary for a reviewer, which fits in a GitHub step summary.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use super::blocks::{self, Block};
use super::safe::{markdown_message, markdown_text};
use super::summary::{cluster_line, summary_line};
use super::{placement, plan};
use crate::base::text::Place;
use crate::base::words::{count, printable, sentence, shorten};
use crate::diff::plan::Plan;
use crate::finding::{Finding, Level, SnippetKind};
use crate::report::Report;

/// GitHub drops a summary that is over 1 MiB. This budget leaves room for headings and notices.
const BUDGET_BYTES: usize = 850 << 10;
const MOST_NOTICES: usize = 30;
const MOST_CLUSTERS: usize = 30;
const LONGEST_HEADING: usize = 200;
const LONGEST_REMARK: usize = 500;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut room = BUDGET_BYTES;
    writeln!(out, "## addonlint\n")?;
    // The plan of an incomplete scan would show addons as gone.
    let plan = Plan::of(report).filter(|_| report.log.failures.is_empty());
    let has_plan = plan.is_some();
    if let Some(plan) = &plan {
        let plan = plan::to_markdown(plan);
        room -= plan.len();
        writeln!(out, "{plan}## The rest of the scan\n")?;
    }
    writeln!(out, "**{}**\n", summary_line(report))?;
    let failures = report.log.failures.iter().map(|failure| ("Failure", failure.to_string()));
    let notices = report.log.notices.iter().map(|notice| ("Notice", notice.to_string()));
    for (kind, text) in failures.chain(notices).take(MOST_NOTICES) {
        writeln!(out, "> **{kind}:** {}\n", markdown_message(&shorten(&text, LONGEST_REMARK)))?;
    }
    for cluster in report.clusters.iter().take(MOST_CLUSTERS) {
        writeln!(out, "{}\n", markdown_message(&shorten(&cluster_line(cluster), LONGEST_REMARK)))?;
    }
    // Spend the budget on the worst findings first, and then on the placement grids. `add` appends
    // to a cluster's section, or returns false if the text does not fit.
    let mut sections: BTreeMap<Option<&str>, String> = BTreeMap::new();
    let mut add = |cluster, text: String| {
        let heading = if sections.contains_key(&cluster) { 0 } else { heading(cluster).len() };
        let Some(left) = room.checked_sub(text.len() + heading) else { return false };
        room = left;
        sections.entry(cluster).or_default().push_str(&text);
        true
    };
    let listed: Vec<&Finding> = report.findings.iter().filter(|finding| !has_plan || finding.is_old()).collect();
    let blocks = blocks::of(listed.iter().copied());
    let fitting = blocks.iter().take_while(|block| add(block.first().cluster.as_deref(), entry(block)));
    let shown: usize = fitting.map(|block| block.0.len()).sum();
    let grid = |view| {
        format!("<details><summary>Where the addons run</summary>\n\n{}\n</details>\n\n", placement::markdown(view))
    };
    let grids = report.views.iter().filter(|view| !view.rows.is_empty() && !view.nodes.is_empty());
    let grids_left_out = grids.filter(|view| !add(Some(&view.name), grid(view))).count();
    for (cluster, text) in &sections {
        write!(out, "{}{text}", heading(*cluster))?;
    }
    let left_out = [(listed.len() - shown, "more finding"), (grids_left_out, "placement grid")];
    for (number, what) in left_out.into_iter().filter(|(number, _)| *number > 0) {
        writeln!(out, "**Left out to fit the size limit: {}.**\n", count(number, what))?;
    }
    Ok(())
}

fn heading(cluster: Option<&str>) -> String {
    format!(
        "### {}\n\n",
        cluster.map_or_else(|| "Manifests".to_owned(), |name| markdown_text(&shorten(name, LONGEST_HEADING)))
    )
}

pub fn entry(block: &Block<'_>) -> String {
    let finding = block.first();
    let sign = match finding.level {
        Level::Error => "❌",
        Level::Warning => "⚠️",
        Level::Note | Level::Off => "ℹ️",
    };
    let is_shared = block.0.len() > 1;
    let headline = if is_shared { block.headline() } else { finding.headline() };
    let mut text = format!("- {sign} **{}** `{}`: {}\n", finding.level, finding.rule, markdown_message(&headline));
    let mut add = |label: &str, detail: String| {
        if !detail.is_empty() {
            _ = writeln!(text, "  - {label}: {detail}");
        }
    };
    let paragraph = |clauses: Vec<String>| {
        markdown_message(&clauses.iter().map(|clause| sentence(clause)).collect::<Vec<_>>().join(" "))
    };
    if is_shared {
        for member in &block.0 {
            add(&places(member), markdown_message(&blocks::row(member)));
        }
        add("Effect", paragraph(block.effect().into_iter().collect()));
        add("Fix", paragraph(block.advice().into_iter().map(str::to_owned).collect()));
    } else {
        add("Effect", paragraph(finding.diagnostic.effect.iter().cloned().collect()));
        add("Where", places(finding));
        add("Fix", paragraph(finding.advice().collect()));
    }
    if let Some(snippet) = block.snippet() {
        // The fence must be longer than any run of backticks in the snippet, or that would close it.
        let longest_run = snippet.text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(3.max(longest_run + 1));
        let language = if snippet.kind == SnippetKind::Config { "toml" } else { "yaml" };
        _ = writeln!(text, "  - In {}, write:\n    {fence}{language}", markdown_text(&snippet.file));
        for line in snippet.text.lines() {
            _ = writeln!(text, "    {}", printable(line));
        }
        _ = writeln!(text, "    {fence}");
    }
    text + "\n"
}

fn places(finding: &Finding) -> String {
    let line_of = |place: &Place| markdown_text(&format!("{}:{}", place.path(), place.line()));
    match finding.source_elsewhere() {
        Some(source) => format!("{}, rendered at {}", line_of(source), line_of(finding.place())),
        None => line_of(finding.place()),
    }
}
