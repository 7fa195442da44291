//! Scans one cluster: its files are read, reconciled and checked, and then dropped.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::judge::{Judgement, Scope};
use super::{Scanner, Side, variants};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind, Result};
use crate::base::text::Place;
use crate::base::text::opaque::Opaque;
use crate::catalog::{ReleaseInUse, Version, Versions};
use crate::change::Details;
use crate::distro::Assumptions;
use crate::finding::{Finding, rule_id};
use crate::kube::usage::Usage;
use crate::load::discover::ClusterFiles;
use crate::load::{Counts, Loaded, Loader, Log};
use crate::model::{AppliedOverride, Description, Ignore, Loss, Role, UnknownReason};
use crate::reconcile::{self, ObjectBuilder, Reconciled};
use crate::render;
use crate::render::Rendered;
use crate::report::filter::Withheld;
use crate::report::{ClusterSummary, Summary, UnreadInput};
use crate::simulate::{ClusterView, Simulation, simulate};

/// What remains of a cluster once it has been judged.
#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub withheld: Withheld,
    pub unread: Vec<UnreadInput>,
    pub ignores: Vec<Ignore>,
    pub log: Log,
    pub counts: Summary,
    pub cluster: Option<ClusterSummary>,
    pub view: Option<ClusterView>,
    pub overrides: Vec<AppliedOverride>,
    pub lacks_nodes: bool,
    /// The indices of the config's selectors that match one of its addons.
    pub used_selectors: Vec<usize>,
    /// Only in a comparison, or on request.
    pub files: Vec<Place>,
    /// Files and directories that bear on its addons, and whose effect was not worked out.
    pub unapplied: Vec<Place>,
    /// Files of its source or its addons that have placeholders.
    pub templates: Vec<Place>,
    /// Only where it has a counterpart in the base.
    pub details: Option<Details>,
    /// What `--without` can name in it.
    pub losable: BTreeSet<Loss>,
}

/// A cluster whose files have been read, and that is yet to be judged.
pub struct ReadCluster<'a> {
    pub files: &'a ClusterFiles,
    loaded: Loaded,
    /// Never empty.
    pub descriptions: Vec<Description>,
    assumptions: Assumptions<'a>,
    outcome: Outcome,
}

impl Outcome {
    pub fn failed(error: Diagnostic) -> Self {
        Self { log: Log { failures: vec![error], ..Log::default() }, ..Self::default() }
    }
}

impl Scanner<'_> {
    pub(super) fn cluster(&self, files: &ClusterFiles, in_parallel: bool) -> Result<Outcome> {
        Ok(self.finish(self.read(files, in_parallel)?, None)?.0)
    }

    pub(super) fn read<'a>(&'a self, files: &'a ClusterFiles, in_parallel: bool) -> Result<ReadCluster<'a>> {
        let mut loaded = self.with_loader(|loader| loader.read(files, in_parallel))?;
        let assumptions = Assumptions::of(self.versions(files));
        let mut descriptions = self.describe(files, &loaded, assumptions).unwrap_or_else(|error| {
            loaded.log.failures.push(error);
            vec![Description::default()]
        });
        // A chart renders differently for each version of Kubernetes, which only the description has.
        let rendered = self.render(files, descriptions[0].kubernetes);
        for output in [&files.filled_in, &rendered] {
            self.with_loader(|loader| loader.add_rendered(output, files, &mut loaded))?;
        }
        loaded.finish(files);
        let Counts { objects, workloads, addons } = loaded.counts;
        let mut outcome = Outcome {
            log: std::mem::take(&mut loaded.log),
            ignores: std::mem::take(&mut loaded.ignores),
            counts: Summary { objects, workloads, addons, ..Summary::default() },
            ..Outcome::default()
        };
        if !self.config.rules.is_on(rule_id::INVALID_YAML) {
            for malformed in &loaded.malformed {
                let problem = "this is no valid manifest, and so was not checked";
                let next_step = format!("the rule {} says why", rule_id::INVALID_YAML);
                outcome.log.notices.push(Notice::new(NoticeKind::UncheckedText, &malformed.place, problem, next_step));
            }
        }
        for description in &mut descriptions {
            outcome.log.failures.append(&mut description.failures);
        }
        let texts = || descriptions.iter().flat_map(|description| &description.texts);
        outcome.ignores.extend(texts().flat_map(|source| Ignore::all_in(&source.text, &source.file)));
        if self.side != Side::Only || self.request.wants_files {
            let manifests =
                files.manifests.iter().map(|part| &part.file).chain(&rendered.inputs).map(|file| &file.place);
            outcome.files = manifests.chain(texts().map(|source| &source.file)).cloned().collect();
            let encrypted =
                texts().filter(|source| Opaque::of(source.text.as_str()).is_some()).map(|source| source.file.clone());
            outcome.unapplied = encrypted.chain(std::mem::take(&mut loaded.unapplied)).collect();
            if let Some(index) = files.configured_as.filter(|_| self.config.renderer.is_none()) {
                outcome.unapplied.extend(self.config.facts.clusters[index].template_inputs.paths().map(Place::of_file));
            }
        }
        Ok(ReadCluster { files, loaded, descriptions, assumptions, outcome })
    }

    fn render(&self, files: &ClusterFiles, kubernetes: Option<Version>) -> Rendered {
        let (Some(renderer), Some(roots)) = (&self.config.renderer, &files.all_roots) else {
            return Rendered::default();
        };
        let context = render::Context {
            renderer,
            workspace: self.workspace,
            roots,
            kubernetes,
            is_compared: self.side != Side::Only,
            on_queued: &|renders| _ = self.files_in_all.fetch_add(renders, Ordering::Relaxed),
            on_done: &|| self.count_file(),
        };
        render::deploy(&files.roots, context)
    }

    /// Reads the source again as this release would, unless something shows another.
    pub(super) fn assume(&self, read: &mut ReadCluster<'_>, release: ReleaseInUse) -> Result<()> {
        if read.descriptions[0]
            .release
            .is_some_and(|chosen| chosen.is_assumed && chosen.checked_as != release.checked_as)
        {
            read.assumptions.release = Some(ReleaseInUse { is_assumed: true, ..release });
            read.descriptions = self.describe(read.files, &read.loaded, read.assumptions)?;
        }
        Ok(())
    }

    /// `base` is the same cluster before the change.
    pub(super) fn finish(
        &self,
        read: ReadCluster<'_>,
        base: Option<&Simulation>,
    ) -> Result<(Outcome, Arc<Simulation>)> {
        let ReadCluster { files, mut loaded, descriptions, assumptions, mut outcome } = read;
        let ignores_renders = self.request.ignores_renders;
        // Only an addon's manifest, or a dump of Nodes, can take the place of what the source gives.
        let has_addons = loaded.manifests.iter().any(|manifest| manifest.role != Role::Source);
        let is_needed_again =
            descriptions.iter().any(|description| description.source.is_some()) && (has_addons || files.dump.is_some());
        let for_predictions = if is_needed_again { descriptions.clone() } else { Vec::new() };
        let mut variants = self.reconcile(files, descriptions, &mut loaded, ignores_renders)?;
        let may_hide_errors = variants.iter().any(|variant| variant.may_hide_errors) && !ignores_renders;
        let Reconciled { mut cluster, notices, .. } = variants.remove(0);
        outcome.log.notices.extend(notices);
        cluster.patches = std::mem::take(&mut loaded.patches);
        cluster.base = base.map(|base| Arc::clone(&base.cluster));
        let cluster = Arc::new(simulate(Arc::new(cluster)));
        if let Some(inspect) = self.request.inspect {
            inspect(&cluster);
        }

        let Judgement { mut findings, withheld } = self.judge(&cluster, Scope::All)?;
        for variant in variants {
            variants::add_new(&mut findings, self.findings_of(variant, Scope::All)?);
        }
        if may_hide_errors {
            // An addon that the user installs too is a second definition, of which every finding counts.
            let scope = if cluster.redefinitions.is_empty() { Scope::HiddenErrors } else { Scope::All };
            for prediction in self.reconcile(files, for_predictions, &mut loaded, true)? {
                variants::add_hidden(&mut findings, self.findings_of(prediction, scope)?, &cluster);
            }
        }
        if let Some(encrypted) = cluster.unknowns.iter().find(|unknown| unknown.reason == UnknownReason::EncryptedFile)
        {
            let descriptions = self.describe(files, &loaded, Assumptions { ignores_encrypted: true, ..assumptions })?;
            let without_it = self.reconcile(files, descriptions, &mut loaded, ignores_renders)?.remove(0);
            variants::add_undecided(
                &mut findings,
                self.findings_of(without_it, Scope::All)?,
                &encrypted.place,
                &self.config.rules,
            );
        }
        findings.shrink_to_fit();
        (outcome.findings, outcome.withheld) = (findings, withheld);
        self.summarize(files, &cluster, &mut outcome);
        outcome.details = base.filter(|_| self.request.wants_views).map(|base| Details::between(base, &cluster));
        Ok((outcome, cluster))
    }

    fn with_loader<T>(&self, read: impl FnOnce(&Loader<'_>) -> T) -> T {
        read(&Loader {
            workspace: self.workspace,
            recognizer: &self.config.recognizer,
            runtime_labels: &self.config.facts.runtime_labels,
            cache: &self.cache.documents,
            shared_files: &self.shared_files,
            pins: &self.pins,
            examine: &|object| self.examine(object),
            count_file: &|| self.count_file(),
        })
    }

    fn describe(
        &self,
        files: &ClusterFiles,
        loaded: &Loaded,
        assumptions: Assumptions<'_>,
    ) -> Result<Vec<Description>> {
        self.with_loader(|loader| loader.describe(files, loaded, assumptions))
    }

    fn findings_of(&self, variant: Reconciled, scope: Scope) -> Result<Vec<Finding>> {
        Ok(self.judge(&Arc::new(simulate(Arc::new(variant.cluster))), scope)?.findings)
    }

    fn versions(&self, files: &ClusterFiles) -> &Versions {
        files.configured_as.map_or(&self.config.facts.versions, |index| &self.config.facts.clusters[index].versions)
    }

    /// `--usage` was measured on one cluster, and nothing in it says on which.
    fn usage(&self, files: &ClusterFiles) -> Arc<Usage> {
        let facts = &self.config.facts;
        let from_flag = Some(&facts.usage).filter(|usage| !usage.is_empty() && !self.has_several_clusters);
        from_flag.or(files.configured_as.map(|index| &facts.clusters[index].usage)).cloned().unwrap_or_default()
    }

    /// One for each of the cluster's conflicting definitions, the one nearest to its render first.
    fn reconcile(
        &self,
        files: &ClusterFiles,
        descriptions: Vec<Description>,
        read: &mut Loaded,
        predicts_all: bool,
    ) -> Result<Vec<Reconciled>> {
        let facts = &self.config.facts;
        // Manifests with no source may be very many, and are needed only once.
        let is_only_use = matches!(&descriptions[..], [only] if only.source.is_none());
        let mut variants = Vec::new();
        for mut description in descriptions {
            description.unread.extend_from_slice(&read.unread);
            description.redefinitions.extend_from_slice(&read.redefinitions);
            let mut variant = reconcile::reconcile(reconcile::Inputs {
                name: files.name.clone(),
                distribution: files.distribution.map(|distribution| distribution.catalog()),
                description,
                manifests: if is_only_use { std::mem::take(&mut read.manifests) } else { read.manifests.clone() },
                malformed: read.malformed.clone(),
                versions: self.versions(files),
                overrides: &facts.overrides,
                usage: self.usage(files),
                objects: ObjectBuilder { cache: &self.cache.predictions, recognizer: &self.config.recognizer },
                predicts_all,
                without: if self.side == Side::Head { self.request.without } else { &[] },
            })?;
            variant.cluster.is_rendered = self.config.renderer.is_some();
            variant.cluster.refused_renders.clone_from(&read.refused_renders);
            variant.cluster.unread_keys.clone_from(&read.unread_keys);
            self.check_new_objects(&variant.cluster)?;
            variants.push(variant);
        }
        variants.sort_by_key(|variant| variant.cluster.disagreements.len());
        for other in &mut variants[1..] {
            other.cluster.disagreements.clear();
        }
        Ok(variants)
    }
}
