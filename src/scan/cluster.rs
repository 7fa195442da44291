//! One cluster's turn: its files are read, reconciled and judged, and then dropped.

use std::sync::Arc;

use super::judge::Judgement;
use super::{Scanner, Side, variants};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind, Result};
use crate::base::text::Place;
use crate::catalog::Versions;
use crate::distro::Assumptions;
use crate::finding::{Finding, rule_id};
use crate::kube::Object;
use crate::kube::usage::Usage;
use crate::load::discover::ClusterFiles;
use crate::load::{Counts, Loaded, Loader, Log};
use crate::model::{AppliedOverride, Cluster, Description, Ignore, UnknownReason};
use crate::reconcile::{self, ObjectBuilder, Reconciled};
use crate::report::filter::Withheld;
use crate::report::{ClusterSummary, Summary, UnreadInput};
use crate::simulate::{ClusterView, simulate};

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
    /// Only in a comparison, or on request.
    pub files: Vec<Place>,
    /// Only in a base, until its counterpart has been judged.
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
            cache: &self.cache.documents,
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
                outcome.log.notices.push(Notice::new(NoticeKind::UncheckedText, &malformed.place, problem, next_step));
            }
        }
        let assumptions = Assumptions::of(self.versions(files));
        let mut descriptions = loader.describe(files, &read, assumptions).unwrap_or_else(|error| {
            outcome.log.failures.push(error);
            vec![Description::default()]
        });
        for description in &mut descriptions {
            outcome.log.failures.append(&mut description.failures);
        }
        for source in descriptions.iter().flat_map(|description| &description.texts) {
            outcome.ignores.extend(Ignore::all_in(&source.text, &source.file));
        }
        if self.side != Side::Only || self.request.wants_files {
            let texts = descriptions.iter().flat_map(|description| &description.texts).map(|source| &source.file);
            outcome.files = files.manifests.iter().map(|part| &part.file.place).chain(texts).cloned().collect();
        }

        let mut variants = self.reconcile(files, descriptions, &mut read, self.request.ignores_renders)?;
        let may_hide_errors = variants.iter().any(|variant| variant.may_hide_errors) && !self.request.ignores_renders;
        let Reconciled { cluster, notices, .. } = variants.remove(0);
        outcome.log.notices.extend(notices);
        let patches = std::mem::take(&mut read.patches);
        let cluster = Arc::new(simulate(Arc::new(Cluster { base, patches, ..cluster })));
        if let Some(inspect) = self.request.inspect {
            inspect(&cluster);
        }
        Judgement { findings: outcome.findings, withheld: outcome.withheld } = self.judge(&cluster)?;
        for variant in variants {
            variants::add_new(&mut outcome.findings, self.findings_of(variant)?);
        }
        if may_hide_errors {
            let descriptions = loader.describe(files, &read, assumptions)?;
            for prediction in self.reconcile(files, descriptions, &mut read, true)? {
                variants::add_hidden(&mut outcome.findings, self.findings_of(prediction)?, &cluster);
            }
        }
        if let Some(encrypted) = cluster.unknowns.iter().find(|unknown| unknown.reason == UnknownReason::EncryptedFile)
        {
            let descriptions = loader.describe(files, &read, Assumptions { ignores_encrypted: true, ..assumptions })?;
            let without_it = self.reconcile(files, descriptions, &mut read, self.request.ignores_renders)?.remove(0);
            variants::add_undecided(
                &mut outcome.findings,
                self.findings_of(without_it)?,
                &encrypted.place,
                &self.config.rules,
            );
        }
        outcome.findings.shrink_to_fit();
        self.summarize(files, &cluster, &mut outcome);
        outcome.judged = Some(Arc::clone(&cluster.cluster)).filter(|_| self.side == Side::Base);
        Ok(outcome)
    }

    fn findings_of(&self, variant: Reconciled) -> Result<Vec<Finding>> {
        Ok(self.judge(&Arc::new(simulate(Arc::new(variant.cluster))))?.findings)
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
            let variant = reconcile::reconcile(reconcile::Inputs {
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
            })?;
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
