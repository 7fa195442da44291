//! The grid of addons against nodes.

use std::fmt::Write as _;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::safe::{markdown_message, markdown_text};
use super::{ViewFormat, write_json};
use crate::base::words::{printable, shorten};
use crate::simulate::{ClusterView, Column, Row, Verdict};

/// Longer names are shortened, so that one name cannot stretch the whole grid.
const LONGEST_COLUMN_TITLE: usize = 40;
const LONGEST_ROW_TITLE: usize = 60;
const LEGEND: &str = "● can run   · excluded   ? depends on what is set at run time";

pub fn write(format: ViewFormat, views: &[ClusterView], out: &mut dyn Write) -> io::Result<()> {
    match format {
        ViewFormat::Json => {
            write_json(&json!({"version": 1, "clusters": views.iter().map(to_json).collect::<Value>()}), out)
        }
        ViewFormat::Markdown => {
            for view in views.iter() {
                writeln!(out, "### {}\n\n{}", markdown_text(&view.name), markdown(view))?;
            }
            Ok(())
        }
        ViewFormat::Text => {
            for view in views {
                write_text(view, out)?;
            }
            writeln!(out, "{LEGEND}")
        }
    }
}

pub fn to_json(view: &ClusterView) -> Value {
    let selected = view.selected_nodes();
    let workload = |row: &Row| {
        let nodes = |wanted: fn(&Verdict) -> bool| {
            selected
                .iter()
                .filter(|node| wanted(&row.verdicts[**node]))
                .map(|node| &view.nodes[*node])
                .collect::<Vec<_>>()
        };
        json!({
            "kind": row.id.kind, "namespace": row.id.namespace, "name": row.id.name,
            "nodes": nodes(|verdict| *verdict == Verdict::Runs), "unknown": nodes(|verdict| matches!(verdict, Verdict::Unknown(_))),
            "replicas": row.replicas, "scheduled": row.scheduled, "reasons": row.reasons,
        })
    };
    let nodes: Vec<&String> = selected.iter().map(|node| &view.nodes[*node]).collect();
    json!({"name": view.name, "nodes": nodes, "workloads": view.addons().map(workload).collect::<Value>()})
}

/// A column's name, and how many nodes it stands for.
pub fn column_title(view: &ClusterView, column: &Column) -> (String, String) {
    let name = printable(&shorten(&view.nodes[column.members[0]], LONGEST_COLUMN_TITLE)).into_owned();
    let size = match (column.size, column.members.len()) {
        (Some(size), _) => size.to_string(),
        (None, 1) => String::new(),
        (None, hosts) => format!("and {} more", hosts - 1),
    };
    (name, size)
}

fn sign(verdict: &Verdict) -> (&'static str, Style) {
    match verdict {
        Verdict::Runs => ("●", AnsiColor::Green.on_default()),
        Verdict::Unknown(_) => ("?", AnsiColor::Yellow.on_default()),
        Verdict::Excluded(_) => ("·", Style::new().dimmed()),
    }
}

fn pods(row: &Row) -> String {
    row.scheduled
        .zip(row.replicas)
        .map_or_else(|| "per node".to_owned(), |(scheduled, replicas)| format!("{scheduled}/{replicas}"))
}

/// A name from a manifest, made safe to start a line of a log.
pub fn row_title(row: &Row) -> String {
    printable(&shorten(row.id.name(), LONGEST_ROW_TITLE)).replace("::", ": :")
}

fn write_text(view: &ClusterView, out: &mut dyn Write) -> io::Result<()> {
    let bold = Style::new().bold();
    let titles: Vec<(String, String)> = view.columns.iter().map(|column| column_title(view, column)).collect();
    let widths: Vec<usize> = titles.iter().map(|(name, size)| name.width().max(size.width())).collect();
    let first = view.addons().map(|row| row_title(row).width()).max().unwrap_or(0).max("addon".len());
    let centred = |cells: &mut dyn Iterator<Item = &String>| {
        cells.zip(&widths).fold(String::new(), |line, (cell, width)| format!("{line}  {cell:^width$}"))
    };
    writeln!(out, "{bold}Cluster {}{bold:#}\n", printable(&view.name))?;
    writeln!(
        out,
        "{:first$}  {:8}{}",
        "addon",
        "replicas",
        centred(&mut titles.iter().map(|(name, _)| name)).trim_end()
    )?;
    if titles.iter().any(|(_, size)| !size.is_empty()) {
        writeln!(out, "{:first$}  {:8}{}", "", "", centred(&mut titles.iter().map(|(_, size)| size)).trim_end())?;
    }
    for row in view.addons() {
        let alarm = if row.scheduled < row.replicas { AnsiColor::Red.on_default().bold() } else { Style::new() };
        let mut line = format!("{alarm}{:first$}  {:8}{alarm:#}", row_title(row), pods(row));
        for (column, width) in view.columns.iter().zip(&widths) {
            let (sign, style) = sign(row.verdict(column));
            _ = write!(
                line,
                "  {:before$}{style}{sign}{style:#}{:after$}",
                "",
                "",
                before = width.saturating_sub(1) / 2,
                after = width / 2
            );
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out)?;
    let explained: Vec<&Row> = view.addons().filter(|row| !row.reasons.is_empty()).collect();
    for row in explained.iter() {
        writeln!(out, "{bold}{}{bold:#}: {}", row_title(row), printable(&row.reasons.join("; ")))?;
    }
    if explained.is_empty() { Ok(()) } else { writeln!(out) }
}

pub fn markdown(view: &ClusterView) -> String {
    let mut text = "| Addon | Replicas |".to_owned();
    for (name, size) in view.columns.iter().map(|column| column_title(view, column)) {
        _ = write!(text, " {} |", markdown_text(format!("{name} {size}").trim_end()));
    }
    _ = write!(text, "\n| --- | --- |{}", " :-: |".repeat(view.columns.len()));
    for row in view.addons() {
        _ = write!(text, "\n| {} | {} |", markdown_text(&row_title(row)), pods(row));
        for column in view.columns.iter() {
            _ = write!(text, " {} |", sign(row.verdict(column)).0);
        }
    }
    _ = writeln!(text, "\n\n{LEGEND}\n");
    for row in view.addons().filter(|row| !row.reasons.is_empty()) {
        _ = writeln!(text, "- **{}**: {}", markdown_text(&row_title(row)), markdown_message(&row.reasons.join("; ")));
    }
    text
}
