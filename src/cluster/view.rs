//! What `placement` and `capacity` show of a cluster, kept after its manifests are dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Cluster, Size, Verdict, exclusions};
use crate::kube::{CPU_AND_MEMORY, ObjectId, Quantity, label};
use crate::words::list;

#[derive(Debug)]
pub struct ClusterView {
    pub name: Arc<str>,
    pub nodes: Vec<String>,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

/// A kops group, or hosts that no addon tells apart.
#[derive(Debug)]
pub struct Column {
    /// Indices into the view's nodes.
    pub members: Vec<usize>,
    pub size: Option<Size>,
    /// Of cpu and of memory.
    pub allocatable: [Option<Quantity>; 2],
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
    /// Of cpu and of memory: what one pod reserves, and what it counts as in scoring.
    pub requested: [Quantity; 2],
    pub scored: [Quantity; 2],
}

impl ClusterView {
    pub fn new(cluster: &Cluster) -> Option<Self> {
        let name = cluster.name.clone().filter(|_| !cluster.nodes.is_empty())?;
        let rows = rows(cluster);
        let mut columns: Vec<Column> = Vec::new();
        let mut by_likeness = BTreeMap::new();
        for (index, node) in cluster.nodes.iter().enumerate() {
            let allocatable = CPU_AND_MEMORY.map(|resource| node.allocatable.get(resource).copied());
            let verdicts: Vec<&Verdict> = rows.iter().map(|row| &row.verdicts[index]).collect();
            let taints: Vec<String> = node.taints.iter().map(label::show_taint).collect();
            let likeness = (node.size.map(|_| index), node.is_control_plane(), taints, allocatable, verdicts);
            let column = *by_likeness.entry(likeness).or_insert(columns.len());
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
    let mut row_of = BTreeMap::new();
    for (_, manifest, placement) in cluster.placed() {
        let Some((workload, pod)) = manifest.object.workload.as_ref().zip(manifest.object.pod()) else { continue };
        let mut requested = CPU_AND_MEMORY.map(|resource| pod.requested(resource).unwrap_or_default());
        let mut scored = CPU_AND_MEMORY.map(|resource| pod.scored(resource));
        for (at, resource) in
            CPU_AND_MEMORY.into_iter().enumerate().filter(|(_, resource)| pod.shared_request(resource).is_none())
        {
            if let Some(default) = cluster.default_request(&limit_ranges, manifest, resource) {
                requested[at] =
                    pod.aggregate(|container| container.requested(resource).or(Some(default))).unwrap_or_default();
                scored[at] = requested[at];
            }
        }
        let is_fragment = manifest.object.addon.as_ref().is_some_and(|addon| addon.is_fragment);
        // kops writes a static pod once for each control-plane group, and a fragment apart from its pod.
        if let Some((row, has_fragment)) = row_of.get(&manifest.object.id).copied() {
            let row: &mut Row = &mut rows[row];
            for at in (0..2).filter(|_| is_fragment != has_fragment) {
                (row.requested[at], row.scored[at]) = (row.requested[at] + requested[at], row.scored[at] + scored[at]);
            }
            continue;
        }
        row_of.insert(&manifest.object.id, (rows.len(), is_fragment));
        rows.push(Row {
            id: manifest.object.id.clone(),
            reasons: reasons(cluster, &placement.verdicts),
            verdicts: placement.verdicts.clone(),
            replicas: placement.scheduled.and(workload.replicas),
            scheduled: placement.scheduled,
            requested,
            scored,
        });
    }
    rows
}

fn reasons(cluster: &Cluster, verdicts: &[Verdict]) -> Vec<String> {
    let excluded = exclusions(cluster.nodes.iter().zip(verdicts));
    let mut reasons: Vec<String> = excluded
        .iter()
        .filter(|it| *it.reason != super::Reason::OtherRole)
        .map(|it| it.describe(&cluster.nodes))
        .collect();
    let doubts: BTreeSet<&String> = verdicts
        .iter()
        .filter_map(|verdict| if let Verdict::Unknown(what) = verdict { Some(what) } else { None })
        .collect();
    reasons.extend((!doubts.is_empty()).then(|| format!("it depends on {}", list(doubts, "and"))));
    reasons
}
