//! The workloads that come, go or change, and the nodes that each gains and loses.

use std::collections::{BTreeMap, BTreeSet};

use crate::change::{Details, FieldChange, Sides};
use crate::kube::{ObjectId, Quantity};
use crate::simulate::{Amounts, ClusterView, Row, Verdict};

pub struct WorkloadChange<'a> {
    pub id: &'a ObjectId,
    pub footprint: Sides<Footprint>,
    /// Nodes, by name.
    pub gained: BTreeSet<&'a String>,
    pub lost: BTreeSet<&'a String>,
    pub kept: BTreeSet<&'a String>,
    /// Those among `kept` where it may no longer run, as that has come to depend on an unknown.
    pub in_doubt: BTreeSet<&'a String>,
    /// Those among `gained` where it depends on an unknown whether it runs.
    pub maybe_gained: BTreeSet<&'a String>,
    pub fields: &'a [FieldChange],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Footprint {
    /// For one pod. `None` where it is unknown.
    pub requested: Amounts<Option<Quantity>>,
    /// `None` for one on each node.
    pub replicas: Option<u32>,
    /// `None` also where no nodes are known.
    pub scheduled: Option<u32>,
}

impl Footprint {
    fn of(row: &Row) -> Self {
        let requested = Amounts::of(|resource| (!row.is_unknown.get(resource)).then(|| row.requested.get(resource)));
        Self { requested, replicas: row.replicas, scheduled: row.scheduled }
    }

    /// The replicas that find a place or, where no nodes are known, all of them.
    pub fn running(self) -> Option<u32> {
        self.scheduled.or(self.replicas)
    }
}

pub fn changes<'a>(views: Sides<&'a ClusterView>, details: &'a Details) -> Vec<WorkloadChange<'a>> {
    let mut rows: BTreeMap<&ObjectId, Sides<&Row>> = BTreeMap::new();
    for row in views.before.iter().flat_map(|view| &view.rows) {
        rows.entry(&row.id).or_default().before = Some(row);
    }
    for row in views.after.iter().flat_map(|view| &view.rows) {
        rows.entry(&row.id).or_default().after = Some(row);
    }
    // A side with no nodes says nothing about where a workload can run.
    let knows_nodes =
        views.before.iter().chain(&views.after).all(|view| !view.nodes.is_empty()) || !details.losses.is_empty();
    let mut changes = Vec::new();
    for (id, rows) in rows {
        let nodes_where = |is_wanted: fn(&Verdict) -> bool| {
            let side = |row: Option<&Row>, view: Option<&'a ClusterView>| -> BTreeSet<&'a String> {
                let Some((row, view)) = row.zip(view).filter(|_| knows_nodes) else { return BTreeSet::new() };
                row.verdicts
                    .possible()
                    .filter(|node| is_wanted(&row.verdicts[*node]))
                    .map(|node| &view.nodes[node])
                    .collect()
            };
            (side(rows.before, views.before), side(rows.after, views.after))
        };
        let (before, after) = nodes_where(|_| true);
        let (certain_before, certain_after) = nodes_where(|verdict| *verdict == Verdict::Runs);
        let in_doubt = &certain_before & &(&after - &certain_after);
        let mut footprint = rows.map(Footprint::of);
        if let Some(after) =
            footprint.after.as_mut().filter(|_| knows_nodes && views.after.is_some_and(|view| view.nodes.is_empty()))
        {
            after.scheduled = after.replicas.map(|_| 0);
        }
        let fields = details.workloads.get(id).map_or(&[][..], Vec::as_slice);
        if footprint.before != footprint.after || before != after || !fields.is_empty() || !in_doubt.is_empty() {
            changes.push(WorkloadChange {
                id,
                footprint,
                gained: &after - &before,
                lost: &before - &after,
                kept: &before & &after,
                in_doubt,
                maybe_gained: &(&after - &before) - &certain_after,
                fields,
            });
        }
    }
    changes
}
