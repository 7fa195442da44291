//! Runs the cluster rules, and turns all violations into findings.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Scanner, Side};
use crate::base::diagnostic::Result;
use crate::base::parallel;
use crate::finding::{Finding, Level};
use crate::model::{Manifest, Provenance, RuleViolation};
use crate::report::attribute::{Attributor, fixable};
use crate::report::filter::{self, Withheld};
use crate::rule::{Configured, Found, Tier};
use crate::simulate::{Simulation, WORTH_A_THREAD};

#[derive(Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub withheld: Withheld,
}

/// Which findings are wanted of a cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    All,
    /// The errors that a manifest may have hidden, when the cluster is judged again without it.
    HiddenErrors,
}

impl Scanner<'_> {
    pub(super) fn judge(&self, cluster: &Arc<Simulation>, scope: Scope) -> Result<Judgement> {
        let is_in_scope =
            |rule: &Configured| scope == Scope::All || (rule.level == Level::Error && !rule.rule.reads_only_source());
        let enabled: Vec<_> = self.config.rules.enabled().filter(|(_, rule)| is_in_scope(rule)).collect();
        let by_rule = parallel::try_map(&enabled, cluster.manifests.len() >= WORTH_A_THREAD, |(_, rule)| {
            let mut found = Vec::new();
            rule.rule.check_cluster(cluster, &rule.options, &mut found)?;
            Ok(found)
        })?;

        let Judgement { mut findings, mut withheld } = Judgement::default();
        let mut by_manifest: Vec<Vec<RuleViolation>> = vec![Vec::new(); cluster.manifests.len()];
        for ((index, rule), found) in enabled.into_iter().zip(by_rule) {
            for reported in found {
                match reported {
                    Found::In(manifest, violation) => {
                        by_manifest[manifest].push(RuleViolation { rule: index, violation })
                    }
                    Found::InSource(fault) => findings.push(Finding::of_source(&rule.id, rule.level, fault)),
                }
            }
        }
        for (manifest, of_cluster_rules) in cluster.manifests.iter().zip(&by_manifest) {
            for RuleViolation { rule, violation } in manifest.checks.violations.iter().chain(of_cluster_rules) {
                withheld.note_unjudged(&self.config.rules.all()[*rule].id, violation, manifest);
            }
        }
        let manifests = cluster.manifests.par_iter().zip(&by_manifest).with_min_len(WORTH_A_THREAD);
        let outcomes: Vec<_> =
            manifests.flat_map_iter(|(manifest, found)| self.findings_in(cluster, manifest, found)).collect();
        let of_patches = cluster.patches.iter().flat_map(|patch| self.findings_in(cluster, patch, &[]));
        for outcome in outcomes.into_iter().chain(of_patches) {
            match outcome {
                Ok(finding) => findings.push(finding),
                Err(reason) => withheld.count(reason),
            }
        }
        findings.iter_mut().for_each(Finding::point_at_written_lines);
        filter::drop_repeats(&mut findings, &mut withheld);
        fixable::refuse_edits_of_signed_files(&mut findings, self.workspace);
        fixable::refuse_requests_that_do_not_fit(&mut findings, cluster);
        for finding in &mut findings {
            finding.cluster = cluster.name.as_ref().map(|name| Arc::clone(&name.unique));
        }
        Ok(Judgement { findings, withheld })
    }

    /// For each violation in the manifest, its finding or the reason why it has none.
    fn findings_in(
        &self,
        cluster: &Simulation,
        manifest: &Manifest,
        of_cluster_rules: &[RuleViolation],
    ) -> Vec<Result<Finding, filter::Reason>> {
        let rules = &self.config.rules;
        let attributor = Attributor { cluster, policies: &self.config.policies, wants_causes: self.side == Side::Head };
        let all: Vec<&RuleViolation> = manifest.checks.violations.iter().chain(of_cluster_rules).collect();
        let judge = |candidate: &RuleViolation, manifest: &Manifest| {
            if let Some(reason) = filter::for_manifest(candidate, &all, manifest, cluster, rules) {
                return Err(reason);
            }
            let RuleViolation { rule, violation } = candidate;
            let finding = attributor.finding(manifest, &rules.all()[*rule], violation);
            filter::for_prediction(&finding, violation, rules.tier(*rule), manifest).map_or(Ok(finding), Err)
        };
        let mut outcomes: Vec<_> = all.iter().map(|candidate| judge(candidate, manifest)).collect();
        // Updating a render loses how its text was written, so faults of syntax come from the original.
        if let Provenance::Updated(render) = &manifest.provenance {
            let of_syntax =
                render.checks.violations.iter().filter(|candidate| rules.tier(candidate.rule) == Tier::Syntax);
            outcomes.extend(of_syntax.map(|candidate| judge(candidate, render)));
        }
        for RuleViolation { rule, violation } in &manifest.checks.unfounded {
            outcomes.extend(filter::for_object(violation, rules.tier(*rule), &manifest.object).map(Err));
        }
        outcomes
    }
}
