//! Tracks what only one side of a comparison could read. A workload or finding that is missing from
//! the other side may still exist there.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::text::Place;
use crate::change::{Details, Sides};
use crate::finding::Finding;
use crate::kube::ObjectId;
use crate::model::ClusterName;
use crate::report::Report;
use crate::simulate::ClusterView;

pub struct Doubts<'a> {
    head: &'a Report,
    /// The clusters with a file that only that side could not read. `None` is a file of no cluster,
    /// which may be any cluster's.
    unread_before: BTreeSet<Option<&'a Arc<str>>>,
    unread_after: BTreeSet<Option<&'a Arc<str>>>,
    /// The workloads that each side has in no known cluster.
    loose_before: BTreeSet<&'a ObjectId>,
    loose_after: BTreeSet<&'a ObjectId>,
    /// The clusters that only one side has, each with its workloads.
    added_or_removed: Vec<&'a ClusterView>,
}

impl<'a> Doubts<'a> {
    pub fn between(base: &'a Report, head: &'a Report) -> Self {
        Self {
            head,
            unread_before: unread_only_in(base, head),
            unread_after: unread_only_in(head, base),
            loose_before: loose(base),
            loose_after: loose(head),
            added_or_removed: views_only_in(base, head).chain(views_only_in(head, base)).collect(),
        }
    }

    /// Whether a workload seems to come or go only because the cluster beside its manifest does.
    pub fn moves_with_a_cluster<T>(&self, cluster: &Arc<str>, sides: &Sides<T>, id: &ObjectId) -> bool {
        let is_loose = self.loose_before.contains(id) != self.loose_after.contains(id);
        let is_concerned = |view: &ClusterView| view.name == *cluster || *cluster == ClusterName::shown(None);
        sides.before.is_some() != sides.after.is_some()
            && is_loose
            && self.added_or_removed.iter().any(|view| is_concerned(view) && view.rows.iter().any(|row| row.id == *id))
    }

    /// Whether the side that lacks a workload, or with no `id` the whole cluster, may have it unseen.
    pub fn may_hide<T>(&self, cluster: &Arc<str>, sides: &Sides<T>, id: Option<&ObjectId>) -> bool {
        let unknowns = self.head.details.get(cluster).map(|details| details.has_own_unknowns).unwrap_or_default();
        let (unread, has_unknowns, loose) = match (&sides.before, &sides.after) {
            (Some(_), None) => (&self.unread_after, unknowns.after.is_some(), &self.loose_after),
            (None, Some(_)) => (&self.unread_before, unknowns.before.is_some(), &self.loose_before),
            _ => return false,
        };
        unread.contains(&Some(cluster))
            || unread.contains(&None)
            || has_unknowns
            || id.is_some_and(|id| loose.contains(id))
    }

    /// Whether a finding that the head lacks may only have gone out of sight.
    pub fn may_remain(&self, finding: &Finding) -> bool {
        let details = self.head.details.get(finding.cluster.as_ref().unwrap_or(&ClusterName::shown(None)));
        let is_unknown_now = |details: &Details| {
            details.has_own_unknowns.after.is_some()
                || finding.object.as_ref().is_some_and(|id| details.with_new_unknown_fields.contains(id))
        };
        self.unread_after.contains(&finding.cluster.as_ref())
            || self.unread_after.contains(&None)
            || details.is_some_and(is_unknown_now)
            || (finding.cluster.is_some() && finding.object.as_ref().is_some_and(|id| self.loose_after.contains(id)))
    }
}

fn unread_only_in<'a>(report: &'a Report, other: &Report) -> BTreeSet<Option<&'a Arc<str>>> {
    let in_other: BTreeSet<&str> =
        other.unread.iter().map(|unread| &unread.place).chain(&other.unapplied).map(Place::path).collect();
    let unread = report.unread.iter().filter(|unread| !in_other.contains(unread.place.path()));
    // A manifest that the other side read whole may be a patch on this one.
    let was_whole: BTreeSet<&str> =
        other.files_of.values().flatten().map(Place::path).filter(|path| !in_other.contains(path)).collect();
    let patches = report.unapplied.iter().filter(|file| was_whole.contains(file.path())).map(|_| None);
    let failures = report.log.failures.first().map(|_| None);
    unread.map(|unread| unread.cluster.as_ref()).chain(patches).chain(failures).collect()
}

fn views_only_in<'a>(report: &'a Report, other: &Report) -> impl Iterator<Item = &'a ClusterView> {
    let in_other: BTreeSet<Arc<str>> = other.views.iter().map(|view| Arc::clone(&view.name)).collect();
    report.views.iter().filter(move |view| !in_other.contains(&view.name) && view.name != ClusterName::shown(None))
}

fn loose(report: &Report) -> BTreeSet<&ObjectId> {
    let name = ClusterName::shown(None);
    report.views.iter().filter(|view| view.name == name).flat_map(|view| &view.rows).map(|row| &row.id).collect()
}
