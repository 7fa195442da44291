//! The allocated resources of each kind of node: what the addons take of it, and what scoring believes they take.

use std::io::{self, Write};

use anstyle::Style;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::placement::{column_title, row_title};
use super::safe::markdown_text;
use super::{ViewFormat, write_json};
use crate::base::words::{count, list, printable};
use crate::kube::{CPU_AND_MEMORY, Quantity};
use crate::simulate::{ClusterView, Column, Entry, Row};

const MOVABLE: &str = "Replicas that can run on any of several nodes, in all";
const BAR_CELLS: i128 = 24;
const LEGEND: &str =
    "█ reserved   ▒ not reserved, but assumed in scoring: 100m and 200Mi for each container with no request";

/// One resource on one column's nodes.
struct Usage {
    resource: &'static str,
    requested: Quantity,
    scored: Quantity,
    allocatable: Option<Quantity>,
    /// Once the pinned pods have their part too.
    left: Option<Quantity>,
    /// The amount that a full bar represents: the node's size, or else the largest amount in the
    /// cluster.
    scale: Quantity,
}

fn usages(view: &ClusterView, column: &Column) -> [Usage; 2] {
    CPU_AND_MEMORY.map(|resource| {
        let scored = |column| view.per_node(column).map(|row| row.scored.get(resource)).sum();
        let allocatable = column.allocatable.get(resource);
        let taken = view.taken(column, resource);
        Usage {
            left: allocatable.map(|all| all - taken),
            resource,
            requested: view.per_node(column).map(|row| row.requested.get(resource)).sum(),
            scored: scored(column),
            allocatable,
            scale: allocatable.or_else(|| view.columns.iter().map(scored).max()).unwrap_or_default(),
        }
    })
}

fn amount(view: &ClusterView, entry: &Entry, resource: &str) -> Quantity {
    view.rows[entry.row].requested.get(resource).times(entry.pods.into())
}

fn slots_left(column: &Column) -> Option<i128> {
    Some(column.pod_slots?.units() - column.allocation.iter().map(|entry| i128::from(entry.pods)).sum::<i128>())
}

/// Each column that is unlike those before it, with a title that names all that are like it.
fn distinct_columns(view: &ClusterView) -> Vec<(String, &Column)> {
    let mut distinct: Vec<(Vec<String>, &Column)> = Vec::new();
    for column in &view.columns {
        let is_alike = |other: &Column| {
            other.allocation == column.allocation
                && other.allocatable == column.allocatable
                && other.pod_slots == column.pod_slots
        };
        match distinct.iter_mut().find(|(_, other)| is_alike(other)) {
            Some((titles, _)) => titles.push(title(view, column)),
            None => distinct.push((vec![title(view, column)], column)),
        }
    }
    distinct.into_iter().map(|(titles, column)| (list(titles, "and"), column)).collect()
}

fn measured_use(row: &Row) -> Option<String> {
    row.measured.map(|used| format!("a pod uses {} and {}", used.cpu.rounded("cpu"), used.memory.rounded("memory")))
}

/// The replicas that the scheduler may put on any of several nodes. Empty if there are none.
fn movable_table(view: &ClusterView) -> Vec<[String; 5]> {
    let line = |row: &Row| {
        let replicas = row.replicas.unwrap_or_default();
        let [cpu, memory] =
            CPU_AND_MEMORY.map(|resource| row.requested.get(resource).times(replicas.into()).rounded(resource));
        let remarks =
            (row.scored != row.requested).then(|| "lacks requests".to_owned()).into_iter().chain(measured_use(row));
        [row_title(row), cpu, memory, replicas.to_string(), remarks.collect::<Vec<_>>().join(", ")]
    };
    let mut table: Vec<[String; 5]> = view.movable().map(line).collect();
    if !table.is_empty() {
        table.insert(0, ["addon", "cpu", "memory", "replicas", ""].map(str::to_owned));
    }
    table
}

/// With a heading, and with what is left if the node's size is known.
fn allocation_table(view: &ClusterView, column: &Column) -> Vec<[String; 5]> {
    let cell = |amount: Quantity, resource: &str| {
        let sign = if amount < Quantity::ZERO { "-" } else { "" };
        let size = amount.max(Quantity::ZERO - amount);
        match column.allocatable.get(resource) {
            _ if amount == Quantity::ZERO => "0".to_owned(),
            Some(all) => format!("{sign}{} ({}%)", size.rounded(resource), share(size, all, 100)),
            None => size.rounded(resource),
        }
    };
    let mut table = vec![["addon", "cpu", "memory", "host ports", ""].map(str::to_owned)];
    for entry in column.allocation.iter().filter(|entry| view.rows[entry.row].is_selected) {
        let row = &view.rows[entry.row];
        let remarks = [
            (entry.is_pinned, format!("{} that can run only here", count(entry.pods as usize, "replica"))),
            (row.scored != row.requested, "lacks requests".to_owned()),
            (!entry.is_certain, "may not run".to_owned()),
        ];
        let remarks: Vec<String> = remarks
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, text)| text)
            .chain(measured_use(row))
            .collect();
        let ports: Vec<String> = row.host_ports.iter().map(|port| printable(&port.to_string()).into_owned()).collect();
        let [cpu, memory] = CPU_AND_MEMORY.map(|resource| cell(amount(view, entry, resource), resource));
        table.push([row_title(row), cpu, memory, ports.join(" "), remarks.join(", ")]);
    }
    let left = usages(view, column).map(|usage| usage.left.map(|left| cell(left, usage.resource)));
    if left.iter().any(Option::is_some) {
        let [cpu, memory] = left.map(Option::unwrap_or_default);
        let slots = slots_left(column).map(|slots| format!("{slots} pod slots")).unwrap_or_default();
        table.push(["left".to_owned(), cpu, memory, String::new(), slots]);
    }
    table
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

pub fn title(view: &ClusterView, column: &Column) -> String {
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
    let clamped = |number: i128| number.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    let amounts = |[cpu, memory]: [Option<Quantity>; 2]| {
        json!({
            "cpu_millis": cpu.map(|amount| clamped(amount.millis())),
            "memory_bytes": memory.map(|amount| clamped(amount.units())),
        })
    };
    let measured = |row: &Row| row.measured.map(|used| amounts([used.cpu, used.memory].map(Some)));
    let movable = |row: &Row| {
        json!({
            "kind": row.id.kind, "namespace": row.id.namespace, "name": row.id.name, "count": row.replicas,
            "requested": amounts([row.requested.cpu, row.requested.memory].map(Some)),
            "measured": measured(row),
        })
    };
    let group = |column: &Column| {
        let entries = || column.allocation.iter().filter(|entry| view.rows[entry.row].is_selected);
        let pod = |entry: &Entry| {
            let row = &view.rows[entry.row];
            json!({
                "kind": row.id.kind,
                "namespace": row.id.namespace,
                "name": row.id.name,
                "certain": entry.is_certain,
                "count": entry.pods,
                "host_ports": row.host_ports.iter().map(ToString::to_string).collect::<Value>(),
                "requested": amounts([row.requested.cpu, row.requested.memory].map(Some)),
                "scored": amounts([row.scored.cpu, row.scored.memory].map(Some)),
                "measured": measured(row),
            })
        };
        let usages = usages(view, column);
        json!({
            "nodes": column.members.iter().map(|member| &view.nodes[*member]).collect::<Vec<_>>(),
            "requested": amounts(usages.each_ref().map(|usage| Some(usage.requested))),
            "scored": amounts(usages.each_ref().map(|usage| Some(usage.scored))),
            "allocatable": amounts([column.allocatable.cpu, column.allocatable.memory]),
            "left": amounts(usages.each_ref().map(|usage| usage.left)),
            "pod_slots_left": slots_left(column).map(clamped),
            "pods": entries().filter(|entry| !entry.is_pinned).map(pod).collect::<Value>(),
            "pinned": entries().filter(|entry| entry.is_pinned).map(pod).collect::<Value>(),
        })
    };
    json!({
        "name": view.name,
        "groups": view.columns.iter().map(group).collect::<Value>(),
        "movable": view.movable().map(movable).collect::<Value>(),
    })
}

fn write_text(view: &ClusterView, out: &mut dyn Write) -> io::Result<()> {
    let bold = Style::new().bold();
    writeln!(out, "{bold}Cluster {}{bold:#}\n", printable(&view.name))?;
    for (title, column) in distinct_columns(view) {
        writeln!(out, "On {bold}{title}{bold:#}: {} on every node", count(view.per_node(column).count(), "addon pod"))?;
        for usage in usages(view, column) {
            let scored = if usage.scored == usage.requested {
                String::new()
            } else {
                format!(", scored as {}", usage.scored.rounded(usage.resource))
            };
            writeln!(out, "  {:6}  {}  {}{scored}", usage.resource, usage.bar(), usage.reserved())?;
        }
        writeln!(out)?;
        write_text_table(&allocation_table(view, column), out)?;
    }
    let movable = movable_table(view);
    if !movable.is_empty() {
        writeln!(out, "{bold}{MOVABLE}{bold:#}\n")?;
        write_text_table(&movable, out)?;
    }
    Ok(())
}

fn write_text_table(table: &[[String; 5]], out: &mut dyn Write) -> io::Result<()> {
    let width = |column: usize| table.iter().map(|line| line[column].width()).max().unwrap_or_default();
    let [names, cpus, memories, details] = [0, 1, 2, 3].map(width);
    for [name, cpu, memory, detail, remarks] in table {
        let line = format!("  {name:names$}  {cpu:>cpus$}  {memory:>memories$}  {detail:details$}  {remarks}");
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out)
}

fn write_markdown(view: &ClusterView, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "### {}\n\n| Nodes | Resource | | Reserved | Scored as |\n| --- | --- | --- | --: | --: |",
        markdown_text(&view.name)
    )?;
    for (title, column) in distinct_columns(view) {
        for usage in usages(view, column) {
            let scored = usage.scored.rounded(usage.resource);
            writeln!(
                out,
                "| {} | {} | `{}` | {} | {scored} |",
                markdown_text(&title),
                usage.resource,
                usage.bar(),
                usage.reserved()
            )?;
        }
    }
    let of_columns = distinct_columns(view).into_iter().map(|(title, column)| (title, allocation_table(view, column)));
    for (title, table) in
        of_columns.chain([(MOVABLE.to_owned(), movable_table(view))]).filter(|(_, table)| !table.is_empty())
    {
        writeln!(out, "\n#### {}\n", markdown_text(&title))?;
        for (at, line) in table.iter().enumerate() {
            writeln!(out, "| {} |", line.each_ref().map(|cell| markdown_text(cell)).join(" | "))?;
            if at == 0 {
                writeln!(out, "| --- | --: | --: | --- | --- |")?;
            }
        }
    }
    writeln!(out)
}
