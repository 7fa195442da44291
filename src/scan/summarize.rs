//! What the report keeps of a cluster besides its findings.

use std::sync::Arc;

use super::cluster::Outcome;
use super::{Scanner, Side};
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::Place;
use crate::catalog::{Catalog, OutsideAddon, ReleaseInUse};
use crate::load::discover::ClusterFiles;
use crate::model::{NodeGroup, Role, Unknown, UnknownReason};
use crate::report::{ClusterSummary, Summary, UnreadInput};
use crate::simulate::{ClusterView, Simulation};

impl Scanner<'_> {
    pub(super) fn summarize(&self, files: &ClusterFiles, cluster: &Simulation, outcome: &mut Outcome) {
        let workloads = cluster.manifests.iter().filter(|manifest| manifest.object.workload.is_some());
        let predicted = workloads.filter(|manifest| manifest.is_predicted()).count();
        let name = cluster.name.as_ref().map(|name| Arc::clone(&name.unique));
        let unread =
            cluster.not_read().map(|(place, cause)| UnreadInput { cluster: name.clone(), place: place.clone(), cause });
        outcome.unread = unread.collect();
        outcome.overrides.clone_from(&cluster.overrides);
        let is_used = |index: &usize| {
            cluster
                .manifests
                .iter()
                .any(|manifest| self.config.selectors[*index].matches(cluster.name.as_ref(), &manifest.object))
        };
        outcome.used_selectors = (0..self.config.selectors.len()).filter(is_used).collect();
        let is_cluster = cluster.settings.is_some() || !cluster.nodes.is_empty();
        outcome.lacks_nodes = cluster.nodes.is_empty() && (is_cluster || outcome.counts.addons > 0);
        if is_cluster
            && let Some(name) = &cluster.name
            && let Some(distribution) = files.distribution
        {
            let catalog = distribution.catalog();
            outcome.log.notices.extend(cluster.unknowns.iter().map(|unknown| unknown_value(unknown, catalog)));
            outcome.log.notices.extend(cluster.release.and_then(|release| unknown_release(release, catalog)));
            outcome.log.notices.extend(catalog.outside_addon.iter().filter_map(|addon| not_predicted(addon, cluster)));
            let read =
                cluster.manifests.iter().filter(|manifest| manifest.object.addon.is_some() && !manifest.is_predicted());
            outcome.cluster = Some(ClusterSummary {
                name: name.clone(),
                directories: files.directories.clone(),
                distribution: &catalog.name,
                release: cluster.release.map(|release| release.line),
                is_release_assumed: cluster.release.is_some_and(|release| release.is_assumed),
                release_evidence: cluster.release_evidence.clone(),
                kubernetes: cluster.kubernetes,
                nodes: cluster.nodes.len(),
                node_noun: NodeGroup::noun(&cluster.nodes),
                addons_read: read.count(),
                addons_predicted: predicted,
                unknowns: cluster.unknowns.clone(),
            });
        }
        let read = cluster.manifests.iter().filter(|manifest| !manifest.is_predicted());
        let in_manifests: usize = read.map(|manifest| manifest.open_fields.len()).sum();
        outcome.counts += Summary {
            workloads: predicted,
            addons: predicted,
            predicted,
            unknown: cluster.unknowns.len() + in_manifests,
            clusters: usize::from(is_cluster),
            ..Summary::default()
        };
        if self.side != Side::Only {
            let addons = cluster
                .manifests
                .iter()
                .filter(|manifest| manifest.role == Role::Template && manifest.object.addon.is_some());
            let sources = cluster
                .source_objects
                .iter()
                .filter(|object| object.document.has_placeholders)
                .map(|object| &object.start);
            let unknowns = cluster
                .unknowns
                .iter()
                .map(|unknown| &unknown.place)
                .chain(cluster.unread.iter().map(|unread| &unread.place));
            outcome.templates =
                addons.map(|manifest| &manifest.start).chain(sources).chain(unknowns).map(Place::whole_file).collect();
        }
        if !self.request.without.is_empty() {
            outcome.losable = cluster.losable();
        }
        if self.request.wants_views {
            let without_nodes = || (self.side != Side::Only).then(|| ClusterView::without_nodes(cluster));
            outcome.view = ClusterView::new(cluster, &self.request.selection).or_else(without_nodes);
        }
    }
}

/// The notices of all that one unread file may define are the same, and so become one.
fn unknown_value(unknown: &Unknown, catalog: &Catalog) -> Notice {
    let problem = match unknown.reason {
        UnknownReason::EncryptedFile => {
            "this file is encrypted or unreadable, so what it may set counts as unknown".to_owned()
        }
        reason => format!("{} {}, so it counts as unknown", unknown.what, reason.described()),
    };
    Notice::new(NoticeKind::UnknownValue, &unknown.place, problem, &catalog.resolve_unknown)
}

fn not_predicted(addon: &OutsideAddon, cluster: &Simulation) -> Option<Notice> {
    let settings = cluster.settings.as_ref()?;
    let lookup = settings.lookup(&addon.setting, false);
    let value = &lookup.defined()?.value;
    let is_asked_for = match &addon.values[..] {
        [] => settings.is_on(&addon.setting, value.node()),
        values => values.iter().any(|known| known == value.node().text()),
    };
    let was_read =
        addon.is_network_plugin && cluster.manifests.iter().any(|manifest| manifest.object.is_network_plugin());
    (is_asked_for && !was_read)
        .then(|| Notice::new(NoticeKind::NotPredicted, &value.place(), &addon.problem, &addon.help))
}

fn unknown_release(ReleaseInUse { line, checked_as, .. }: ReleaseInUse, catalog: &Catalog) -> Option<Notice> {
    if line == checked_as.line {
        return None;
    }
    let problem = format!("addonlint does not know {} {line}, and checks it as {}", catalog.name, checked_as.line);
    let next_step =
        if line > checked_as.line { "upgrade addonlint" } else { "check a render too, as its defaults may differ" };
    Some(Notice::new(NoticeKind::UnknownRelease, &Place::default(), problem, next_step))
}
