//! What a change does to each cluster: the difference between a report and its base.

mod doubt;
mod nodes;
mod words;
mod workloads;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use self::doubt::Doubts;
use crate::base::text::Place;
use crate::change::{Details, Sides, Step};
use crate::finding::Finding;
use crate::kube::ObjectId;
use crate::report::Report;
use crate::report::suppress::hidden::Hidden;
use crate::simulate::ClusterView;

pub use self::nodes::{NodeKind, NodeState};
pub use self::workloads::{Footprint, WorkloadChange};

pub struct Plan<'a> {
    pub clusters: Vec<ClusterChange<'a>>,
    pub new: Vec<Finding>,
    pub resolved: Vec<Finding>,
    /// Changed files that were not read.
    pub unread: &'a [Place],
    pub hidden: &'a [Hidden],
}

pub struct ClusterChange<'a> {
    pub name: Arc<str>,
    /// The distribution and its release, in words. Neither side has one for mere manifests.
    pub release: Sides<String>,
    /// Only those that change.
    pub workloads: Vec<WorkloadChange<'a>>,
    pub node_kinds: Vec<NodeKind>,
    /// Empty for a cluster that only one side has.
    pub details: &'a Details,
    /// Workloads that one side has, and that the other may have in what could not be read.
    pub unseen: Vec<&'a ObjectId>,
    /// The same holds for the whole cluster.
    pub is_unseen: bool,
}

static NO_DETAILS: LazyLock<Details> = LazyLock::new(Details::default);

impl<'a> Plan<'a> {
    pub fn between(base: &'a Report, head: &'a Report) -> Self {
        let mut views: BTreeMap<&Arc<str>, Sides<&ClusterView>> = BTreeMap::new();
        for view in &base.views {
            views.entry(&view.name).or_default().before = Some(view);
        }
        for view in &head.views {
            views.entry(&view.name).or_default().after = Some(view);
        }
        let doubts = Doubts::between(base, head);
        let mut clusters = Vec::new();
        for (name, views) in views {
            let details = head.details.get(name).unwrap_or(&NO_DETAILS);
            let has_content = |view: &&ClusterView| !view.rows.is_empty() || !view.nodes.is_empty();
            if !views.before.iter().chain(&views.after).any(has_content) && details.objects.is_empty() {
                continue;
            }
            let release = Sides { before: release(base, name), after: release(head, name) };
            let mut cluster = ClusterChange {
                name: Arc::clone(name),
                release,
                workloads: Vec::new(),
                node_kinds: Vec::new(),
                details,
                unseen: Vec::new(),
                is_unseen: false,
            };
            cluster.is_unseen = head.uncompared.contains(name) || doubts.may_hide(name, &cluster.release, None);
            if !cluster.is_unseen {
                let is_unseen =
                    |change: &mut WorkloadChange<'_>| doubts.may_hide(name, &change.footprint, Some(change.id));
                cluster.workloads = workloads::changes(views, details);
                // A manifest of no cluster joins a cluster that is added, and is left by one that is removed.
                let has_only_moved =
                    |change: &WorkloadChange<'_>| doubts.moves_with_a_cluster(name, &change.footprint, change.id);
                cluster.workloads.retain(|change| !has_only_moved(change));
                cluster.unseen = cluster.workloads.extract_if(.., is_unseen).map(|change| change.id).collect();
                cluster.node_kinds = nodes::kinds(views);
            }
            clusters.push(cluster);
        }
        // A fault that goes down with its nodes is not resolved.
        let has_losses = head.details.values().any(|details| !details.losses.is_empty());
        let resolved = base.findings.iter().filter(|finding| !has_losses && !doubts.may_remain(finding));
        Self {
            clusters,
            new: head.findings.iter().filter(|finding| finding.is_new == Some(true)).cloned().collect(),
            resolved: resolved.map(|finding| Finding { is_new: Some(false), ..finding.clone() }).collect(),
            unread: &head.unread_changes,
            hidden: &head.hidden,
        }
    }

    /// `None` for a report with no base.
    pub fn of(report: &'a Report) -> Option<Self> {
        Some(Self::between(report.base.as_deref()?, report))
    }

    pub fn changed_clusters(&self) -> impl Iterator<Item = &ClusterChange<'a>> {
        self.clusters.iter().filter(|cluster| cluster.changes())
    }

    /// Whether some part of the change has an effect that is not known.
    pub fn is_undecided(&self) -> bool {
        let is_undecided = |cluster: &ClusterChange<'_>| {
            cluster.is_unseen || !cluster.unseen.is_empty() || !cluster.details.undecided_settings.is_empty()
        };
        !self.unread.is_empty() || self.clusters.iter().any(is_undecided)
    }
}

fn release(report: &Report, cluster: &Arc<str>) -> Option<String> {
    let index = report.clusters.binary_search_by_key(&cluster, |summary| &summary.name.unique).ok()?;
    Some(report.clusters[index].release_in_words())
}

impl ClusterChange<'_> {
    pub fn is_added_or_removed(&self) -> bool {
        self.release.before.is_some() != self.release.after.is_some()
    }

    /// Both releases, if they differ in more than whether they are assumed.
    pub fn upgrade(&self) -> Option<(&str, &str)> {
        let (before, after) = (self.release.before.as_deref()?, self.release.after.as_deref()?);
        (!before.starts_with(after) && !after.starts_with(before)).then_some((before, after))
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        let is_certain =
            |step: &&Step| !self.is_unseen && step.removes.as_ref().is_none_or(|id| !self.unseen.contains(&id));
        self.details.steps.iter().filter(is_certain)
    }

    pub fn nodes_that_are(&self, change: &str) -> Vec<&String> {
        let mut names: Vec<&String> =
            self.node_kinds.iter().filter(|kind| kind.state.change() == change).flat_map(|kind| &kind.names).collect();
        names.sort();
        names
    }

    fn changes(&self) -> bool {
        let Details { kubernetes, nodes, undecided_settings, other_settings, objects, losses, .. } = self.details;
        let lengths = [
            self.workloads.len(),
            self.unseen.len(),
            nodes.len(),
            undecided_settings.len(),
            other_settings.len(),
            objects.len(),
            losses.len(),
        ];
        lengths.iter().any(|length| *length > 0)
            || self.is_unseen
            || kubernetes.is_some()
            || self.upgrade().is_some()
            || self.node_kinds.iter().any(NodeKind::changes)
    }
}
