//! Before and after as a table: a row for each addon whose place or size changes, and a column for
//! each set of nodes that changes alike. What does not change is left out.

use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::base::words::{printable, shorten};
use crate::change::Sides;
use crate::diff::plan::{ClusterChange, Footprint, NodeKind, WorkloadChange};
use crate::kube::{CPU_AND_MEMORY, Quantity};
use crate::output::safe::markdown_text;

const GAINED: &str = "+";
const LOST: &str = "−";
const KEPT: &str = "●";
const IN_DOUBT: &str = "?";
const EXCLUDED: &str = "·";
pub const LEGEND: &str = "● can run   + gained   − lost   ? not certain   · excluded";
const LONGEST_NAME: usize = 40;
const GAP: usize = 2;

/// The first column has the names of the rows.
#[derive(Default, PartialEq, Eq)]
pub struct Grid(Vec<Column>);

#[derive(Clone, PartialEq, Eq)]
struct Column {
    title: String,
    cells: Vec<String>,
    is_of_nodes: bool,
}

/// A row below the addons, for one resource.
struct RoomRow {
    resource: &'static str,
    /// Where no node's size is known, the row has what is taken instead of what is left.
    has_sizes: bool,
}

fn name(text: &str) -> String {
    printable(&shorten(text, LONGEST_NAME)).replace("::", ": :")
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

fn replicas(footprint: Footprint) -> String {
    match (footprint.scheduled, footprint.replicas) {
        (Some(scheduled), Some(replicas)) if scheduled != replicas => format!("{scheduled} of {replicas}"),
        (_, Some(replicas)) => replicas.to_string(),
        (_, None) => "per node".to_owned(),
    }
}

fn sign(workload: &WorkloadChange<'_>, node: &String) -> &'static str {
    let signs = [
        (&workload.maybe_gained, IN_DOUBT),
        (&workload.gained, GAINED),
        (&workload.lost, LOST),
        (&workload.in_doubt, IN_DOUBT),
        (&workload.kept, KEPT),
    ];
    signs.iter().find(|(nodes, _)| nodes.contains(node)).map_or(EXCLUDED, |(_, sign)| sign)
}

impl RoomRow {
    fn amount(&self, kind: &NodeKind) -> Sides<Option<Quantity>> {
        kind.state.map(|state| {
            if self.has_sizes { state.left.get(self.resource) } else { Some(state.requested.get(self.resource)) }
        })
    }

    fn changes_on(&self, kind: &NodeKind) -> bool {
        let Sides { before, after } = self.amount(kind);
        before.zip(after).is_some_and(|(before, after)| before != after)
    }
}

impl Grid {
    pub fn of(cluster: &ClusterChange<'_>) -> Self {
        let kinds = &cluster.node_kinds;
        // A workload that only follows the nodes that come and go needs no row.
        let moves = |workload: &WorkloadChange<'_>| {
            let mut staying = kinds.iter().filter(|kind| kind.state.change() == "changed");
            staying.any(|kind| ![KEPT, EXCLUDED].contains(&sign(workload, &kind.names[0])))
        };
        let workloads: Vec<_> = cluster
            .workloads
            .iter()
            .filter(|workload| workload.footprint.before != workload.footprint.after || moves(workload))
            .collect();
        let room_row = |resource| {
            let mut states = kinds.iter().flat_map(|kind| kind.state.before.into_iter().chain(kind.state.after));
            RoomRow { resource, has_sizes: states.any(|state| state.left.get(resource).is_some()) }
        };
        let room: Vec<RoomRow> = CPU_AND_MEMORY
            .map(room_row)
            .into_iter()
            .filter(|row| kinds.iter().any(|kind| row.changes_on(kind)))
            .collect();
        if workloads.is_empty() && room.is_empty() {
            return Self::default();
        }

        let title = |workload: &&WorkloadChange<'_>| match workload.footprint.change() {
            "changed" => name(workload.id.name()),
            change => format!("{} ({change})", name(workload.id.name())),
        };
        let room_titles =
            room.iter().map(|row| format!("{} {}", row.resource, if row.has_sizes { "left" } else { "taken" }));
        let cells = workloads.iter().map(title).chain(room_titles).collect();
        let mut columns = vec![Column { title: "addon".to_owned(), cells, is_of_nodes: false }];
        let mut add_if_changed = |title: &str, cell: &dyn Fn(Sides<Footprint>) -> String| {
            let mut cells: Vec<String> = workloads.iter().map(|workload| cell(workload.footprint)).collect();
            let comes_or_goes = workloads.iter().any(|workload| workload.footprint.change() != "changed");
            if comes_or_goes || cells.iter().any(|cell| cell.contains('→')) {
                cells.resize(workloads.len() + room.len(), String::new());
                columns.push(Column { title: title.to_owned(), cells, is_of_nodes: false });
            }
        };
        add_if_changed("replicas", &|footprint| transition(footprint.map(replicas)));
        for resource in CPU_AND_MEMORY {
            add_if_changed(resource, &|footprint| {
                amounts(footprint.map(|side| side.requested.get(resource)), resource)
            });
        }
        columns.extend(node_columns(kinds, &workloads, &room));
        Self(columns)
    }

    pub fn has_signs(&self) -> bool {
        self.0
            .iter()
            .flat_map(|column| &column.cells)
            .any(|cell| [GAINED, LOST, KEPT, IN_DOUBT].contains(&cell.as_str()))
    }

    /// Columns that do not fit go into a further table, which repeats the names of the rows.
    pub fn to_text(&self, width: usize) -> String {
        let Some((names, columns)) = self.0.split_first() else { return String::new() };
        let mut tables: Vec<Vec<&Column>> = vec![vec![names]];
        let mut used = names.width();
        for column in columns {
            if used + GAP + column.width() > width && used > names.width() {
                tables.push(vec![names]);
                used = names.width();
            }
            used += GAP + column.width();
            tables.last_mut().into_iter().for_each(|table| table.push(column));
        }
        tables.iter().map(|table| draw(table) + "\n").collect()
    }

    pub fn to_markdown(&self) -> String {
        let Some(names) = self.0.first() else { return String::new() };
        let line = |cell: &dyn Fn(&Column) -> String| {
            format!("| {} |\n", self.0.iter().map(cell).collect::<Vec<_>>().join(" | "))
        };
        let titles = line(&|column| markdown_text(&column.title));
        let alignments = line(&|column| if column.is_of_nodes { ":-:" } else { "---" }.to_owned());
        let rows: String =
            (0..names.cells.len()).map(|row| line(&|column| markdown_text(&column.cells[row]))).collect();
        format!("{titles}{alignments}{rows}\n")
    }
}

fn node_columns(kinds: &[NodeKind], workloads: &[&WorkloadChange<'_>], room: &[RoomRow]) -> Vec<Column> {
    let mut alike: Vec<(Vec<String>, Vec<&String>)> = Vec::new();
    let mut index_of = BTreeMap::new();
    for kind in kinds {
        let signs: Vec<&str> = workloads.iter().map(|workload| sign(workload, &kind.names[0])).collect();
        if signs.iter().all(|sign| [KEPT, EXCLUDED].contains(sign)) && !room.iter().any(|row| row.changes_on(kind)) {
            continue;
        }
        let cells: Vec<String> = signs
            .into_iter()
            .map(str::to_owned)
            .chain(room.iter().map(|row| amounts(row.amount(kind), row.resource)))
            .collect();
        let index = *index_of.entry(cells.clone()).or_insert(alike.len());
        if index == alike.len() {
            alike.push((cells, Vec::new()));
        }
        alike[index].1.extend(&kind.names);
    }
    let title = |names: &[&String]| match names {
        [only] => name(only),
        [first, second] if first.len() + second.len() < LONGEST_NAME / 2 => name(&format!("{first}, {second}")),
        _ => format!("{} and {} more", name(names[0]), names.len() - 1),
    };
    alike.into_iter().map(|(cells, names)| Column { title: title(&names), cells, is_of_nodes: true }).collect()
}

impl Column {
    fn width(&self) -> usize {
        self.cells.iter().chain([&self.title]).map(|cell| cell.width()).max().unwrap_or(0)
    }
}

fn draw(columns: &[&Column]) -> String {
    let widths: Vec<usize> = columns.iter().map(|column| column.width()).collect();
    let mut text = String::new();
    for row in 0..=columns[0].cells.len() {
        let mut line = String::new();
        for (column, width) in columns.iter().zip(&widths) {
            let cell = row.checked_sub(1).map_or(&column.title, |row| &column.cells[row]);
            let style = match cell.as_str() {
                GAINED => AnsiColor::Green.on_default().bold(),
                LOST => AnsiColor::Red.on_default().bold(),
                IN_DOUBT => AnsiColor::Yellow.on_default().bold(),
                _ => Style::new(),
            };
            let spare = width - cell.width();
            let before = if column.is_of_nodes { spare / 2 } else { 0 };
            line += &format!("{:before$}{style}{cell}{style:#}{:after$}", "", "", after = spare - before + GAP);
        }
        text.extend([line.trim_end(), "\n"]);
    }
    text
}
