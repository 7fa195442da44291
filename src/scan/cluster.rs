//! One cluster's turn: its files are read, reconciled and judged, and then dropped.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Scanner, Side};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind, Result};
use crate::base::text::Place;
use crate::catalog::{Catalog, ReleaseInUse, Versions};
use crate::finding::{Finding, rule_id};
use crate::kube::Object;
use crate::load::discover::ClusterFiles;
use crate::load::{Counts, Loaded, Loader, Log};
use crate::model::{AppliedOverride, Cluster, Description, Ignore, NodeGroup, Unknown, UnknownReason};
use crate::reconcile::{self, Reconciled};
use crate::report::{ClusterSummary, Summary};
use crate::simulate::{ClusterView, Simulation, simulate};

/// What remains of a cluster once it has been judged.
#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub ignores: Vec<Ignore>,
    pub log: Log,
    pub counts: Summary,
    pub cluster: Option<ClusterSummary>,
    pub view: Option<ClusterView>,
    pub overrides: Vec<AppliedOverride>,
    pub lacks_nodes: bool,
    /// Only in a comparison.
    pub files: Vec<Place>,
    /// Only in a base, until its twin has been judged.
    pub judged: Option<Arc<Cluster>>,
}

impl Outcome {
    pub fn failed(error: Diagnostic) -> Self {
        Self { log: Log { failures: vec![error], ..Log::default() }, ..Self::default() }
    }
}

impl Scanner<'_> {
    pub(super) fn cluster(
        &self,
        files: &ClusterFiles,
        in_parallel: bool,
        base: Option<Arc<Cluster>>,
    ) -> Result<Outcome> {
        let examine = |object: &Arc<Object>| self.examine(object);
        let loader = Loader {
            workspace: self.workspace,
            recognizer: &self.config.recognizer,
            runtime_labels: &self.config.facts.runtime_labels,
            cache: self.cache,
            shared_files: &self.shared_files,
            examine: &examine,
            count_file: &|| self.count_file(),
        };
        let mut read = loader.read(files, in_parallel)?;
        let Counts { objects, workloads, addons } = read.counts;
        let mut outcome = Outcome {
            log: std::mem::take(&mut read.log),
            ignores: std::mem::take(&mut read.ignores),
            counts: Summary { objects, workloads, addons, ..Summary::default() },
            ..Outcome::default()
        };
        if !self.config.rules.is_on(rule_id::INVALID_YAML) {
            for malformed in &read.malformed {
                let problem = "this is no valid manifest, and so was not checked";
                let next_step = format!("the rule {} says why", rule_id::INVALID_YAML);
                read.log.notices.push(Notice::new(NoticeKind::UncheckedText, &malformed.place, problem, next_step));
            }
        }
        let mut descriptions = loader.describe(files, &read, self.versions(files)).unwrap_or_else(|error| {
            outcome.log.failures.push(error);
            vec![Description::default()]
        });
        for description in &mut descriptions {
            outcome.log.failures.append(&mut description.failures);
        }
        for source in descriptions.iter().flat_map(|description| &description.texts) {
            outcome.ignores.extend(Ignore::all_in(&source.text, &source.file));
        }
        if self.side != Side::Only {
            let texts = descriptions.iter().flat_map(|description| &description.texts).map(|source| &source.file);
            outcome.files = files.manifests.iter().map(|part| &part.file.place).chain(texts).cloned().collect();
        }
        if self.request.ignores_renders
            && let Some(source) = &descriptions[0].source
        {
            read.manifests.retain(|manifest| !source.catalog().installs(&manifest.object.id));
        }

        let mut variants = self.reconcile(&loader, files, descriptions, read)?.into_iter();
        let Some(Reconciled { cluster, notices }) = variants.next() else { return Ok(outcome) };
        outcome.log.notices.extend(notices);
        let cluster = Arc::new(simulate(Arc::new(Cluster { base, ..cluster })));
        if let Some(inspect) = self.request.inspect {
            inspect(&cluster);
        }
        outcome.findings = self.judge(&cluster)?;
        for variant in variants {
            add_new_findings(&mut outcome.findings, self.judge(&Arc::new(simulate(Arc::new(variant.cluster))))?);
        }
        outcome.findings.shrink_to_fit();
        self.summarize(files, &cluster, &mut outcome);
        outcome.judged = Some(Arc::clone(&cluster.cluster)).filter(|_| self.side == Side::Base);
        Ok(outcome)
    }

    fn versions(&self, files: &ClusterFiles) -> &Versions {
        files.configured_as.map_or(&self.config.facts.versions, |index| &self.config.facts.clusters[index].versions)
    }

    /// One for each of the cluster's conflicting definitions, the one nearest to its render first.
    fn reconcile(
        &self,
        loader: &Loader<'_>,
        files: &ClusterFiles,
        descriptions: Vec<Description>,
        mut read: Loaded,
    ) -> Result<Vec<Reconciled>> {
        let mut variants = Vec::new();
        let count = descriptions.len();
        for mut description in descriptions {
            description.unread.extend_from_slice(&read.unread);
            description.redefinitions.extend_from_slice(&read.redefinitions);
            let is_last = variants.len() + 1 == count;
            variants.push(reconcile::reconcile(reconcile::Inputs {
                name: files.name.clone(),
                distribution: files.distribution.map(|distribution| distribution.catalog()),
                description,
                manifests: if is_last { std::mem::take(&mut read.manifests) } else { read.manifests.clone() },
                malformed: read.malformed.clone(),
                versions: self.versions(files),
                overrides: &self.config.facts.overrides,
                usage: Arc::clone(
                    files
                        .configured_as
                        .map_or(&self.config.facts.usage, |index| &self.config.facts.clusters[index].usage),
                ),
                load: &|workload, dialect, start| loader.load(workload, dialect, start),
            })?);
        }
        variants.sort_by_key(|variant| variant.cluster.disagreements.len());
        for other in &mut variants[1..] {
            other.cluster.disagreements.clear();
        }
        Ok(variants)
    }

    fn summarize(&self, files: &ClusterFiles, cluster: &Simulation, outcome: &mut Outcome) {
        let workloads = cluster.manifests.iter().filter(|manifest| manifest.object.workload.is_some());
        let predicted = workloads.filter(|manifest| manifest.is_predicted()).count();
        outcome.overrides.clone_from(&cluster.overrides);
        let is_cluster = cluster.settings.is_some() || !cluster.nodes.is_empty();
        outcome.lacks_nodes = cluster.nodes.is_empty() && (is_cluster || outcome.counts.addons > 0);
        if let (true, Some(name), Some(distribution)) = (is_cluster, &cluster.name, files.distribution) {
            let catalog = distribution.catalog();
            outcome.log.notices.extend(cluster.unknowns.iter().map(|unknown| unknown_value(unknown, catalog)));
            outcome.log.notices.extend(cluster.release.and_then(|release| unknown_release(release, catalog)));
            let read =
                cluster.manifests.iter().filter(|manifest| manifest.object.addon.is_some() && !manifest.is_predicted());
            outcome.cluster = Some(ClusterSummary {
                name: name.clone(),
                directories: files.directories.clone(),
                distribution: &catalog.name,
                release: cluster.release.map(|release| release.line),
                is_release_assumed: cluster.release.is_some_and(|release| release.is_assumed),
                kubernetes: cluster.kubernetes,
                nodes: cluster.nodes.len(),
                node_noun: NodeGroup::noun(&cluster.nodes),
                addons_read: read.count(),
                addons_predicted: predicted,
                unknowns: cluster.unknowns.clone(),
            });
        }
        let read = cluster.manifests.iter().filter(|manifest| !manifest.is_predicted());
        let in_manifests: usize = read.map(|manifest| manifest.checks.unknown_fields.len()).sum();
        outcome.counts += Summary {
            workloads: predicted,
            addons: predicted,
            predicted,
            unknown: cluster.unknowns.len() + in_manifests,
            clusters: usize::from(is_cluster),
            ..Summary::default()
        };
        if self.request.wants_views {
            let without_nodes = || (self.side != Side::Only).then(|| ClusterView::without_nodes(cluster));
            outcome.view = ClusterView::new(cluster).or_else(without_nodes);
        }
    }
}

/// Adds what a conflicting definition shows, and the first did not.
fn add_new_findings(findings: &mut Vec<Finding>, others: Vec<Finding>) {
    let key = |finding: &Finding| (finding.identity(), finding.diagnostic.problem.clone());
    let known: BTreeSet<_> = findings.iter().map(key).collect();
    findings.extend(others.into_iter().filter(|finding| !known.contains(&key(finding))));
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

fn unknown_release(ReleaseInUse { line, checked_as, .. }: ReleaseInUse, catalog: &Catalog) -> Option<Notice> {
    if line == checked_as.line {
        return None;
    }
    let problem = format!("addonlint does not know {} {line}, and checks it as {}", catalog.name, checked_as.line);
    let next_step =
        if line > checked_as.line { "upgrade addonlint" } else { "check a render too, as its defaults may differ" };
    Some(Notice::new(NoticeKind::UnknownRelease, &Place::default(), problem, next_step))
}
