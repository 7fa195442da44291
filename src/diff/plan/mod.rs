//! What a change does to each cluster: the difference between a report and its base.

mod nodes;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::finding::Finding;
use crate::kube::{ObjectId, Quantity};
use crate::report::Report;
use crate::simulate::{Amounts, ClusterView, Row};

pub use self::nodes::{NodeKind, NodeState};

pub struct Plan {
    pub clusters: Vec<ClusterChange>,
    pub new: Vec<Finding>,
    pub resolved: Vec<Finding>,
}

/// `None` on the side that lacks it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Sides<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

pub struct ClusterChange {
    pub name: Arc<str>,
    /// The distribution and its release, in words. Neither side has one for mere manifests.
    pub release: Sides<String>,
    /// Only those that change.
    pub workloads: Vec<WorkloadChange>,
    pub node_kinds: Vec<NodeKind>,
}

pub struct WorkloadChange {
    pub id: ObjectId,
    pub footprint: Sides<Footprint>,
    /// Nodes, by name.
    pub gained: BTreeSet<String>,
    pub lost: BTreeSet<String>,
    pub kept: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Footprint {
    /// For one pod.
    pub requested: Amounts<Quantity>,
    /// `None` for one on each node.
    pub replicas: Option<u32>,
    /// `None` also where no nodes are known.
    pub scheduled: Option<u32>,
}

impl<T> Default for Sides<T> {
    fn default() -> Self {
        Self { before: None, after: None }
    }
}

impl<T> Sides<T> {
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Sides<U> {
        Sides { before: self.before.map(&convert), after: self.after.map(&convert) }
    }

    pub fn change(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }
}

impl Plan {
    /// Empty for a report with no base.
    pub fn of(report: &Report) -> Self {
        let mut views: BTreeMap<&Arc<str>, Sides<&ClusterView>> = BTreeMap::new();
        if let Some(base) = &report.base {
            for view in &base.views {
                views.entry(&view.name).or_default().before = Some(view);
            }
            for view in &report.views {
                views.entry(&view.name).or_default().after = Some(view);
            }
        }
        views.retain(|name, sides| {
            let has_content = |view: &&ClusterView| !view.rows.is_empty() || !view.nodes.is_empty();
            !report.uncompared.contains(*name) && sides.before.iter().chain(&sides.after).any(has_content)
        });
        let change = |(name, views): (&Arc<str>, Sides<&ClusterView>)| ClusterChange {
            name: Arc::clone(name),
            release: Sides {
                before: report.base.as_ref().and_then(|base| release(base, name)),
                after: release(report, name),
            },
            workloads: changes(views),
            node_kinds: nodes::kinds(views),
        };
        Self {
            clusters: views.into_iter().map(change).collect(),
            new: report.findings.iter().filter(|finding| finding.is_new == Some(true)).cloned().collect(),
            resolved: report.base.iter().flat_map(|base| &base.findings).map(gone).collect(),
        }
    }

    pub fn changed_clusters(&self) -> impl Iterator<Item = &ClusterChange> {
        self.clusters.iter().filter(|own| !own.workloads.is_empty() || own.node_kinds.iter().any(NodeKind::changes))
    }

    pub fn is_empty(&self) -> bool {
        self.new.is_empty() && self.resolved.is_empty() && self.changed_clusters().next().is_none()
    }
}

fn release(report: &Report, cluster: &Arc<str>) -> Option<String> {
    let index = report.clusters.binary_search_by_key(&cluster, |own| &own.name.unique).ok()?;
    Some(report.clusters[index].release_in_words())
}

impl ClusterChange {
    pub fn is_added_or_removed(&self) -> bool {
        self.release.before.is_some() != self.release.after.is_some()
    }

    /// Its name, and its release if that moves.
    pub fn title(&self) -> String {
        match (&self.release.before, &self.release.after) {
            (Some(before), Some(after)) if before != after => format!("{}: {before} → {after}", self.name),
            _ => self.name.to_string(),
        }
    }
}

fn gone(finding: &Finding) -> Finding {
    Finding { is_new: Some(false), ..finding.clone() }
}

fn changes(views: Sides<&ClusterView>) -> Vec<WorkloadChange> {
    let mut rows: BTreeMap<&ObjectId, Sides<&Row>> = BTreeMap::new();
    for row in views.before.iter().flat_map(|view| &view.rows) {
        rows.entry(&row.id).or_default().before = Some(row);
    }
    for row in views.after.iter().flat_map(|view| &view.rows) {
        rows.entry(&row.id).or_default().after = Some(row);
    }
    let mut changes = Vec::new();
    for (id, rows) in rows {
        let (before, after) = (eligible_nodes(rows.before, views.before), eligible_nodes(rows.after, views.after));
        let footprint =
            rows.map(|row| Footprint { requested: row.requested, replicas: row.replicas, scheduled: row.scheduled });
        if footprint.before != footprint.after || before != after {
            let named = |nodes: BTreeSet<&String>| nodes.into_iter().cloned().collect();
            let (gained, lost, kept) = (named(&after - &before), named(&before - &after), named(&before & &after));
            changes.push(WorkloadChange { id: id.clone(), footprint, gained, lost, kept });
        }
    }
    changes
}

/// The nodes that may run the addon.
fn eligible_nodes<'a>(row: Option<&Row>, view: Option<&'a ClusterView>) -> BTreeSet<&'a String> {
    let (Some(row), Some(view)) = (row, view) else { return BTreeSet::new() };
    row.verdicts.possible().map(|node| &view.nodes[node]).collect()
}
