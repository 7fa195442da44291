//! What `placement` and `capacity` show of a cluster, kept after its manifests are dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Cluster, Manifest, PlacedAddon, Reason, Size, Verdict, exclusions};
use crate::kube::{ObjectId, Pod, Quantity, label};
use crate::words::list;

#[derive(Debug)]
pub struct ClusterView {
    pub name: Arc<str>,
    pub nodes: Vec<String>,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

/// A node group, or hosts that no addon tells apart.
#[derive(Debug)]
pub struct Column {
    /// Indices into the view's nodes.
    pub members: Vec<usize>,
    pub size: Option<Size>,
    pub allocatable: Amounts<Option<Quantity>>,
}

#[derive(Debug)]
pub struct Row {
    pub id: ObjectId,
    /// One for each node.
    pub verdicts: Vec<Verdict>,
    pub reasons: Vec<String>,
    /// Both `None` for what runs once on each node.
    pub replicas: Option<u32>,
    pub scheduled: Option<u32>,
    /// What one pod reserves, and what it counts as in scoring.
    pub requested: Amounts<Quantity>,
    pub scored: Amounts<Quantity>,
    is_fragment: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amounts<T> {
    pub cpu: T,
    pub memory: T,
}

impl<T: Copy> Amounts<T> {
    pub fn of(amount: impl Fn(&'static str) -> T) -> Self {
        Self { cpu: amount("cpu"), memory: amount("memory") }
    }

    pub fn get(self, resource: &str) -> T {
        if resource == "cpu" { self.cpu } else { self.memory }
    }
}

/// What hosts must share to be drawn as one column.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'a> {
    /// A group always has a column of its own.
    group: Option<usize>,
    is_control_plane: bool,
    taints: Vec<String>,
    allocatable: Amounts<Option<Quantity>>,
    verdicts: Vec<&'a Verdict>,
}

impl ClusterView {
    pub fn new(cluster: &Cluster) -> Option<Self> {
        if cluster.nodes.is_empty() {
            return None;
        }
        let name = Arc::clone(&cluster.name.as_ref()?.unique);
        let rows = rows(cluster);
        let mut columns: Vec<Column> = Vec::new();
        let mut column_of = BTreeMap::new();
        for (index, node) in cluster.nodes.iter().enumerate() {
            let allocatable = Amounts::of(|resource| node.allocatable.get(resource).copied());
            let likeness = Likeness {
                group: node.size.map(|_| index),
                is_control_plane: node.is_control_plane(),
                taints: node.taints.iter().map(|own| label::show_taint(&own.taint)).collect(),
                allocatable,
                verdicts: rows.iter().map(|row| &row.verdicts[index]).collect(),
            };
            let column = *column_of.entry(likeness).or_insert(columns.len());
            if column == columns.len() {
                columns.push(Column { members: Vec::new(), size: node.size, allocatable });
            }
            columns[column].members.push(index);
        }
        Some(Self { name, nodes: cluster.nodes.iter().map(|node| node.name.clone()).collect(), columns, rows })
    }

    /// The pods that run once on every node of a column, or may.
    pub fn per_node<'a>(&'a self, column: &'a Column) -> impl Iterator<Item = &'a Row> + Clone {
        self.rows.iter().filter(|row| row.replicas.is_none() && !row.verdict(column).is_excluded())
    }
}

impl Row {
    pub fn verdict(&self, column: &Column) -> &Verdict {
        &self.verdicts[column.members[0]]
    }
}

fn rows(cluster: &Cluster) -> Vec<Row> {
    let limit_ranges = cluster.limit_ranges();
    let mut rows: Vec<Row> = Vec::new();
    let mut row_of: BTreeMap<&ObjectId, usize> = BTreeMap::new();
    for addon in cluster.placed() {
        let Some(pod) = addon.manifest.object.pod() else { continue };
        let new = row(cluster, &limit_ranges, addon, pod);
        let Some(index) = row_of.get(&addon.manifest.object.id) else {
            row_of.insert(&addon.manifest.object.id, rows.len());
            rows.push(new);
            continue;
        };
        // A static pod is written once for each control-plane group, and a fragment apart from its pod.
        let known = &mut rows[*index];
        if known.is_fragment != new.is_fragment {
            known.requested = Amounts::of(|resource| known.requested.get(resource) + new.requested.get(resource));
            known.scored = Amounts::of(|resource| known.scored.get(resource) + new.scored.get(resource));
        }
    }
    rows
}

fn row(cluster: &Cluster, limit_ranges: &[&Manifest], addon: PlacedAddon<'_>, pod: Pod<'_>) -> Row {
    let PlacedAddon { manifest, placement, .. } = addon;
    let object = &manifest.object;
    let with_limit_range = |resource| {
        if pod.shared_request(resource).is_some() {
            return None;
        }
        let default = cluster.default_request(limit_ranges, manifest, resource)?;
        pod.aggregate(|container| container.requested(resource).or(Some(default)))
    };
    Row {
        id: object.id.clone(),
        reasons: reasons(cluster, &placement.verdicts),
        verdicts: placement.verdicts.clone(),
        replicas: placement.replicas,
        scheduled: placement.scheduled,
        requested: Amounts::of(|resource| with_limit_range(resource).or(pod.requested(resource)).unwrap_or_default()),
        scored: Amounts::of(|resource| with_limit_range(resource).unwrap_or_else(|| pod.scored(resource))),
        is_fragment: object.is_fragment(),
    }
}

fn reasons(cluster: &Cluster, verdicts: &[Verdict]) -> Vec<String> {
    let mut reasons = Vec::new();
    for exclusion in exclusions(cluster.nodes.iter().zip(verdicts)) {
        if *exclusion.reason != Reason::OtherRole {
            reasons.push(exclusion.describe(&cluster.nodes));
        }
    }
    let mut doubts = BTreeSet::new();
    for verdict in verdicts {
        if let Verdict::Unknown(what) = verdict {
            doubts.insert(what);
        }
    }
    if !doubts.is_empty() {
        reasons.push(format!("it depends on {}", list(doubts, "and")));
    }
    reasons
}
