//! A plan: what happens to each addon, and the findings that come and go.

mod grid;
mod json;
mod section;

use std::io::{self, Write};

use anstyle::Style;

use self::grid::LEGEND;
use self::section::List;
use super::safe::{markdown_message, markdown_text};
use super::{ViewFormat, blocks, markdown, write_json};
use crate::base::words::{printable, shorten};
use crate::diff::plan::Plan;
use crate::finding::Finding;

/// A step summary has 1 MiB for this and the report.
const MARKDOWN_BYTES: usize = 300 << 10;
const LONGEST_HEADLINE: usize = 900;

/// `width` is the number of columns that a table in text may take.
pub fn write(format: ViewFormat, plan: &Plan<'_>, width: usize, out: &mut dyn Write) -> io::Result<()> {
    match format {
        ViewFormat::Json => write_json(&json::of(plan), out),
        ViewFormat::Text => writeln!(out, "{}", to_text(plan, width)?.trim_end()),
        ViewFormat::Markdown => write!(out, "{}", to_markdown(plan)),
    }
}

fn headline(plan: &Plan<'_>) -> String {
    shorten(&plan.headline(), LONGEST_HEADLINE).into_owned()
}

/// A line that starts with `::` is a command to a GitHub runner.
fn safe(text: &str) -> String {
    printable(text).replace("::", ": :")
}

fn to_text(plan: &Plan<'_>, width: usize) -> io::Result<String> {
    let bold = Style::new().bold();
    let list = |list: &List| {
        format!(
            "{}:\n{}\n",
            safe(&list.title),
            list.items.iter().map(|item| format!("  {}\n", safe(item))).collect::<String>()
        )
    };
    let mut text = format!("{bold}{}{bold:#}\n\n", safe(&headline(plan)));
    let sections = section::sections(plan);
    for (title, section) in &sections {
        text += &format!("{bold}{}{bold:#}\n\n{}", safe(title), section.grid.to_text(width));
        text.extend(section.lists.iter().map(list));
    }
    if sections.iter().any(|(_, section)| section.grid.has_signs()) {
        text += &format!("{LEGEND}\n\n");
    }
    text.extend(section::hidden(plan).iter().map(list));
    let mut findings = Vec::new();
    super::text::write_digest(&plan.new, &mut findings)?;
    text += &String::from_utf8_lossy(&findings);
    text.extend(
        plan.resolved.iter().map(|finding| {
            format!("resolved[{}]: {}\n", finding.rule, printable(&section::with_cluster(finding, plan)))
        }),
    );
    Ok(text)
}

pub fn to_markdown(plan: &Plan<'_>) -> String {
    let list = |list: &List| {
        let items: String = list.items.iter().map(|item| format!("- {}\n", markdown_message(item))).collect();
        format!("{}:\n\n{items}\n", markdown_message(&list.title))
    };
    let mut parts: Vec<String> = section::hidden(plan).iter().map(list).collect();
    for (title, section) in section::sections(plan) {
        let legend = if section.grid.has_signs() { format!("{LEGEND}\n\n") } else { String::new() };
        parts.push(format!("### {}\n\n{}{legend}", markdown_text(&title), section.grid.to_markdown()));
        parts.extend(section.lists.iter().map(list));
    }
    let mut findings = Vec::new();
    if !plan.new.is_empty() {
        findings.push("### New findings\n\n".to_owned());
        findings.extend(blocks::of(&super::digest::told_once(&plan.new)).iter().map(markdown::entry));
    }
    if !plan.resolved.is_empty() {
        findings.push("### Resolved\n\n".to_owned());
        let entry = |finding: &Finding| {
            format!("- ✅ `{}`: {}\n\n", finding.rule, markdown_message(&section::with_cluster(finding, plan)))
        };
        findings.extend(plan.resolved.iter().map(entry));
    }
    format!("**{}**\n\n{}{}", markdown_message(&headline(plan)), within_budget(&parts), within_budget(&findings))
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
