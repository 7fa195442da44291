//! What DaemonSets and static pods take of every node, and what scoring believes they take.

use std::io::{self, Write};

use anstyle::Style;
use serde_json::{Value, json};

use super::placement::{column_title, row_title};
use super::safe::markdown_text;
use super::{ViewFormat, write_json};
use crate::cluster::{ClusterView, Column, Row, Verdict};
use crate::kube::{CPU_AND_MEMORY, Quantity};
use crate::words::{count, list, printable};

const BAR_CELLS: i128 = 24;
const LEGEND: &str =
    "█ reserved   ▒ not reserved, but assumed in scoring: 100m and 200Mi for each container with no request";

/// One resource on one column's nodes.
struct Usage {
    resource: &'static str,
    requested: Quantity,
    scored: Quantity,
    allocatable: Option<Quantity>,
    /// What a full bar stands for: the node, or else the cluster's largest figure.
    scale: Quantity,
}

fn usages(view: &ClusterView, column: &Column) -> [Usage; 2] {
    CPU_AND_MEMORY.map(|resource| {
        let scored = |column| view.per_node(column).map(|row| row.scored.get(resource)).sum();
        let allocatable = column.allocatable.get(resource);
        Usage {
            resource,
            requested: view.per_node(column).map(|row| row.requested.get(resource)).sum(),
            scored: scored(column),
            allocatable,
            scale: allocatable.or_else(|| view.columns.iter().map(scored).max()).unwrap_or_default(),
        }
    })
}

fn share(amount: Quantity, whole: Quantity, of: i128) -> i128 {
    amount.millis().saturating_mul(of).saturating_add(whole.millis() / 2).checked_div(whole.millis()).unwrap_or(0)
}

impl Usage {
    fn bar(&self) -> String {
        let cells = |amount| share(amount, self.scale, BAR_CELLS).clamp(0, BAR_CELLS) as usize;
        let (reserved, scored) = (cells(self.requested), cells(self.scored).max(cells(self.requested)));
        format!("{}{}{}", "█".repeat(reserved), "▒".repeat(scored - reserved), "·".repeat(BAR_CELLS as usize - scored))
    }

    fn reserved(&self) -> String {
        let of_node = self
            .allocatable
            .map(|all| format!(" ({}% of {})", share(self.requested, all, 100), all.rounded(self.resource)));
        format!("{}{}", self.requested.rounded(self.resource), of_node.unwrap_or_default())
    }
}

fn title(view: &ClusterView, column: &Column) -> String {
    let (name, size) = column_title(view, column);
    format!("{name} {size}").trim_end().to_owned()
}

pub fn write(format: ViewFormat, views: &[ClusterView], out: &mut dyn Write) -> io::Result<()> {
    if format == ViewFormat::Json {
        return write_json(&json!({"version": 1, "clusters": views.iter().map(to_json).collect::<Value>()}), out);
    }
    for view in views {
        if format == ViewFormat::Markdown {
            write_markdown(view, out)?;
        } else {
            write_text(view, out)?;
        }
    }
    writeln!(out, "{LEGEND}")
}

fn to_json(view: &ClusterView) -> Value {
    let clamped = |number: i128| number.clamp(0, i64::MAX.into()) as i64;
    let amounts = |[cpu, memory]: [Option<Quantity>; 2]| {
        json!({
            "cpu_millis": cpu.map(|amount| clamped(amount.millis())),
            "memory_bytes": memory.map(|amount| clamped(amount.units())),
        })
    };
    let group = |column: &Column| {
        let pod = |row: &Row| {
            json!({
                "kind": row.id.kind,
                "namespace": row.id.namespace,
                "name": row.id.name,
                "certain": *row.verdict(column) == Verdict::Runs,
                "requested": amounts([row.requested.cpu, row.requested.memory].map(Some)),
                "scored": amounts([row.scored.cpu, row.scored.memory].map(Some)),
            })
        };
        let usages = usages(view, column);
        json!({
            "nodes": column.members.iter().map(|member| &view.nodes[*member]).collect::<Vec<_>>(),
            "requested": amounts(usages.each_ref().map(|usage| Some(usage.requested))),
            "scored": amounts(usages.each_ref().map(|usage| Some(usage.scored))),
            "allocatable": amounts([column.allocatable.cpu, column.allocatable.memory]),
            "pods": view.per_node(column).map(pod).collect::<Value>(),
        })
    };
    json!({"name": view.name, "groups": view.columns.iter().map(group).collect::<Value>()})
}

fn write_text(view: &ClusterView, out: &mut dyn Write) -> io::Result<()> {
    let bold = Style::new().bold();
    writeln!(out, "{bold}Cluster {}{bold:#}\n", printable(&view.name))?;
    for column in &view.columns {
        writeln!(
            out,
            "On {bold}{}{bold:#}: {} on every node",
            title(view, column),
            count(view.per_node(column).count(), "addon pod")
        )?;
        for usage in usages(view, column) {
            let scored = if usage.scored == usage.requested {
                String::new()
            } else {
                format!(", scored as {}", usage.scored.rounded(usage.resource))
            };
            writeln!(out, "  {:6}  {}  {}{scored}", usage.resource, usage.bar(), usage.reserved())?;
        }
        let named =
            |wanted: &dyn Fn(&Row) -> bool| list(view.per_node(column).filter(|row| wanted(row)).map(row_title), "and");
        let remarks = [
            ("without requests", named(&|row| row.scored != row.requested)),
            ("counted, but may not run", named(&|row| *row.verdict(column) != Verdict::Runs)),
        ];
        for (label, names) in remarks.iter().filter(|(_, names)| !names.is_empty()) {
            writeln!(out, "  {label}: {names}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_markdown(view: &ClusterView, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "### {}\n\n| Nodes | Resource | | Reserved | Scored as |\n| --- | --- | --- | --: | --: |",
        markdown_text(&view.name)
    )?;
    for column in &view.columns {
        for usage in usages(view, column) {
            let scored = usage.scored.rounded(usage.resource);
            writeln!(
                out,
                "| {} | {} | `{}` | {} | {scored} |",
                markdown_text(&title(view, column)),
                usage.resource,
                usage.bar(),
                usage.reserved()
            )?;
        }
    }
    writeln!(out)
}
