//! What changes between two scans of the same clusters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::cluster::{Amounts, ClusterView, Row};
use crate::finding::Finding;
use crate::kube::{ObjectId, Quantity};
use crate::report::Report;

pub struct Plan {
    pub clusters: Vec<ClusterChange>,
    pub new: Vec<Finding>,
    pub resolved: Vec<Finding>,
}

pub struct ClusterChange {
    pub name: Arc<str>,
    /// Only those that change.
    pub workloads: Vec<WorkloadChange>,
}

pub struct WorkloadChange {
    pub id: ObjectId,
    /// `None` on the side that lacks it.
    pub before: Option<Footprint>,
    pub after: Option<Footprint>,
    pub gained: Vec<String>,
    pub lost: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Footprint {
    /// For one pod.
    pub requested: Amounts<Quantity>,
    /// `None` for one on each node.
    pub scheduled: Option<u32>,
}

/// An addon on one side, and the nodes that may run it.
#[derive(Default)]
struct Side<'a> {
    footprint: Option<Footprint>,
    nodes: BTreeSet<&'a String>,
}

impl Plan {
    pub fn between(before: &Report, after: &Report) -> Self {
        let mut views: BTreeMap<&Arc<str>, [Option<&ClusterView>; 2]> = BTreeMap::new();
        for (side, report) in [before, after].into_iter().enumerate() {
            for view in &report.views {
                views.entry(&view.name).or_default()[side] = Some(view);
            }
        }
        let change =
            |(name, views): (&Arc<str>, _)| ClusterChange { name: Arc::clone(name), workloads: changes(views) };
        Self {
            clusters: views.into_iter().map(change).collect(),
            new: only_in(&after.findings, &before.findings),
            resolved: only_in(&before.findings, &after.findings),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.new.is_empty() && self.resolved.is_empty() && self.clusters.iter().all(|own| own.workloads.is_empty())
    }
}

/// A finding that takes in a further node or resource counts as another.
fn only_in(findings: &[Finding], others: &[Finding]) -> Vec<Finding> {
    let mut parts_of: BTreeMap<_, BTreeSet<&String>> = BTreeMap::new();
    for other in others {
        parts_of.entry(other.identity()).or_default().extend(&other.parts);
    }
    let is_among_others = |finding: &Finding| {
        parts_of.get(&finding.identity()).is_some_and(|parts| finding.parts.iter().all(|part| parts.contains(part)))
    };
    findings.iter().filter(|finding| !is_among_others(finding)).cloned().collect()
}

fn changes(views: [Option<&ClusterView>; 2]) -> Vec<WorkloadChange> {
    let mut sides: BTreeMap<&ObjectId, [Side<'_>; 2]> = BTreeMap::new();
    for (index, view) in views.into_iter().enumerate() {
        let Some(view) = view else { continue };
        for row in &view.rows {
            sides.entry(&row.id).or_default()[index] = Side::of(row, view);
        }
    }
    let mut changes = Vec::new();
    for (id, [before, after]) in sides {
        if before.footprint != after.footprint || before.nodes != after.nodes {
            changes.push(WorkloadChange {
                id: id.clone(),
                before: before.footprint,
                after: after.footprint,
                gained: after.nodes.difference(&before.nodes).map(|name| (*name).clone()).collect(),
                lost: before.nodes.difference(&after.nodes).map(|name| (*name).clone()).collect(),
            });
        }
    }
    changes
}

impl<'a> Side<'a> {
    fn of(row: &Row, view: &'a ClusterView) -> Self {
        Self {
            footprint: Some(Footprint { requested: row.requested, scheduled: row.scheduled }),
            nodes: row.verdicts.possible().map(|node| &view.nodes[node]).collect(),
        }
    }
}
