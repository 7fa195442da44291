//! Before and after as one table: a row for each addon that changes, and a column for each kind of node.

use unicode_width::UnicodeWidthStr;

use crate::base::words::{printable, shorten};
use crate::diff::plan::{ClusterChange, Footprint, NodeKind, NodeState, Sides, WorkloadChange};
use crate::kube::{CPU_AND_MEMORY, Quantity};
use crate::output::safe::markdown_text;

pub const LEGEND: &str = "● can run   + gained   − lost   · excluded";
/// Those before the kinds of node.
const TITLES: [&str; 4] = ["addon", "replicas", "cpu", "memory"];

/// The first row is the heading.
pub struct Grid(Vec<Vec<String>>);

fn name(text: &str) -> String {
    printable(&shorten(text, 60)).replace("::", ": :")
}

/// The one value, or both if they differ.
fn transition(sides: Sides<String>) -> String {
    match (sides.before, sides.after) {
        (Some(before), Some(after)) if before != after => format!("{before} → {after}"),
        (before, after) => after.or(before).unwrap_or_default(),
    }
}

/// Rounded, unless that would hide a change.
fn amounts(sides: Sides<Option<Quantity>>, resource: &str) -> String {
    let show = |exactly: bool| {
        sides.map(|amount| match amount {
            None => "?".to_owned(),
            Some(Quantity::ZERO) => "0".to_owned(),
            Some(amount) if exactly => amount.exact(),
            Some(amount) if amount < Quantity::ZERO => format!("-{}", (Quantity::ZERO - amount).rounded(resource)),
            Some(amount) => amount.rounded(resource),
        })
    };
    let rounded = show(false);
    transition(if rounded.before == rounded.after && sides.before != sides.after { show(true) } else { rounded })
}

fn with_change<T>(text: &str, sides: &Sides<T>) -> String {
    match sides.change() {
        "changed" => text.to_owned(),
        change => format!("{text} ({change})"),
    }
}

impl Grid {
    pub fn of(cluster: &ClusterChange) -> Self {
        let kinds = &cluster.node_kinds;
        let title = |kind: &NodeKind| match kind.names.len() {
            1 => with_change(&name(&kind.names[0]), &kind.state),
            hosts => with_change(&format!("{} +{}", name(&kind.names[0]), hosts - 1), &kind.state),
        };
        let mut rows = vec![TITLES.map(str::to_owned).into_iter().chain(kinds.iter().map(title)).collect()];
        rows.extend(cluster.workloads.iter().map(|workload| row(workload, kinds)));

        let mut add = |title: String, cell: &dyn Fn(Sides<NodeState>) -> String| {
            let first = [title, String::new(), String::new(), String::new()];
            rows.push(first.into_iter().chain(kinds.iter().map(|kind| cell(kind.state))).collect());
        };
        let size = |state: Sides<NodeState>| state.map(|own| own.size.map(|size| size.to_string()).unwrap_or_default());
        if kinds
            .iter()
            .any(|kind| kind.state.change() == "changed" && size(kind.state).before != size(kind.state).after)
        {
            add("nodes".to_owned(), &|state| transition(size(state)));
        }
        for resource in CPU_AND_MEMORY.into_iter().filter(|_| !kinds.is_empty()) {
            let states = kinds.iter().flat_map(|kind| [kind.state.before, kind.state.after]).flatten();
            if states.into_iter().any(|state| state.left.get(resource).is_some()) {
                add(format!("{resource} left"), &|state| amounts(state.map(|own| own.left.get(resource)), resource));
            } else {
                let taken = |own: NodeState| Some(own.requested.get(resource));
                add(format!("{resource} taken"), &|state| amounts(state.map(taken), resource));
            }
        }
        Self(rows)
    }

    pub fn to_text(&self) -> String {
        let width = |column: usize| self.0.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.0[0].len()).map(width).collect();
        let mut text = String::new();
        for row in &self.0 {
            let mut line = String::new();
            for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
                let room = width - cell.width();
                let before = if column < TITLES.len() { 0 } else { room / 2 };
                line.extend([&" ".repeat(before), cell, &" ".repeat(room - before + 2)].map(String::as_str));
            }
            text.extend([line.trim_end(), "\n"]);
        }
        text
    }

    pub fn to_markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!("| {} |\n", row.iter().map(|cell| markdown_text(cell)).collect::<Vec<_>>().join(" | "))
        };
        let rule = format!("|{}{}\n", " --- |".repeat(TITLES.len()), " :-: |".repeat(self.0[0].len() - TITLES.len()));
        [line(&self.0[0]), rule].into_iter().chain(self.0[1..].iter().map(line)).collect()
    }
}

fn row(workload: &WorkloadChange, kinds: &[NodeKind]) -> Vec<String> {
    let replicas = |own: Footprint| match (own.scheduled, own.replicas) {
        (Some(scheduled), Some(replicas)) if scheduled != replicas => format!("{scheduled} of {replicas}"),
        (_, Some(replicas)) => replicas.to_string(),
        (_, None) => "per node".to_owned(),
    };
    let footprint = workload.footprint;
    let mut cells = vec![with_change(&name(workload.id.name()), &footprint), transition(footprint.map(replicas))];
    for resource in CPU_AND_MEMORY {
        cells.push(amounts(footprint.map(|own| Some(own.requested.get(resource))), resource));
    }
    for node in kinds.iter().map(|kind| &kind.names[0]) {
        let signs = [(&workload.gained, "+"), (&workload.lost, "−"), (&workload.kept, "●")];
        cells.push(signs.iter().find(|(nodes, _)| nodes.contains(node)).map_or("·", |(_, sign)| sign).to_owned());
    }
    cells
}
