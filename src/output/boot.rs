//! The order in which a new node comes up.

use std::io::{self, Write};

use anstyle::Style;
use serde_json::{Value, json};

use super::capacity::title;
use super::placement::row_title;
use super::safe::markdown_text;
use super::{ViewFormat, write_json};
use crate::base::words::{list, printable};
use crate::simulate::{ClusterView, Column};

pub fn write(format: ViewFormat, views: &[ClusterView], out: &mut dyn Write) -> io::Result<()> {
    if format == ViewFormat::Json {
        return write_json(&json!({"version": 1, "clusters": views.iter().map(to_json).collect::<Value>()}), out);
    }
    let bold = Style::new().bold();
    for view in views {
        match format {
            ViewFormat::Markdown => writeln!(out, "### {}\n", markdown_text(&view.name))?,
            _ => writeln!(out, "{bold}Cluster {}{bold:#}\n", printable(&view.name))?,
        }
        for column in &view.columns {
            let title = title(view, column);
            match format {
                ViewFormat::Markdown => writeln!(out, "#### {}\n", markdown_text(&title))?,
                _ => writeln!(out, "On {bold}{title}{bold:#}, when it is new:")?,
            }
            for (number, step) in (1..).zip(steps(view, column)) {
                match format {
                    ViewFormat::Markdown => writeln!(out, "{number}. {}", markdown_text(&step))?,
                    _ => writeln!(out, "  {number}. {step}")?,
                }
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

fn steps(view: &ClusterView, column: &Column) -> Vec<String> {
    let names = |rows: &[usize]| rows.iter().map(|row| row_title(&view.rows[*row])).collect::<Vec<_>>().join(", ");
    let mut steps = Vec::new();
    for step in &column.boot {
        let starts = if step.starts.is_empty() { "addons on other nodes".to_owned() } else { names(&step.starts) };
        if step.brings.is_empty() {
            steps.push(starts);
        } else {
            // What comes in a step may come from an addon on another node.
            steps.push(format!("{starts} → by now the cluster provides {}", list(&step.brings, "and")));
        }
    }
    if !column.never_started.is_empty() {
        steps.push(format!("never: {}", names(&column.never_started)));
    }
    steps
}

fn to_json(view: &ClusterView) -> Value {
    let ids = |rows: &[usize]| rows.iter().map(|row| json!(view.rows[*row].id)).collect::<Value>();
    let group = |column: &Column| {
        let steps = column.boot.iter().map(|step| json!({"starts": ids(&step.starts), "brings": step.brings}));
        json!({
            "nodes": column.members.iter().map(|member| &view.nodes[*member]).collect::<Vec<_>>(),
            "steps": steps.collect::<Value>(),
            "never": ids(&column.never_started),
        })
    };
    let mut cluster = super::placement::to_json(view);
    cluster["boot"] = view.columns.iter().map(group).collect();
    cluster
}
