//! Runs the cluster rules, and turns all violations into findings.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Scanner, Side};
use crate::base::diagnostic::Result;
use crate::base::parallel;
use crate::finding::Finding;
use crate::load::partial;
use crate::model::{Manifest, Provenance, RuleViolation};
use crate::report::attribute::{Attributor, fixable};
use crate::report::suppress;
use crate::rule::{Found, Tier};
use crate::simulate::{Simulation, WORTH_A_THREAD};

impl Scanner<'_> {
    pub(super) fn judge(&self, cluster: &Arc<Simulation>) -> Result<Vec<Finding>> {
        let enabled: Vec<_> = self.config.rules.enabled().collect();
        let by_rule = parallel::try_map(&enabled, cluster.manifests.len() >= WORTH_A_THREAD, |(_, rule)| {
            let mut found = Vec::new();
            rule.rule.check_cluster(cluster, &rule.options, &mut found)?;
            Ok(found)
        })?;

        let mut findings = Vec::new();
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
        let manifests = cluster.manifests.par_iter().zip(&by_manifest).with_min_len(WORTH_A_THREAD);
        findings.par_extend(manifests.flat_map_iter(|(manifest, found)| self.findings_in(cluster, manifest, found)));
        drop_repeats(&mut findings);
        fixable::refuse_edits_of_signed_files(&mut findings, self.workspace);
        for finding in &mut findings {
            finding.cluster = cluster.name.as_ref().map(|name| Arc::clone(&name.unique));
        }
        Ok(findings)
    }

    fn findings_in(
        &self,
        cluster: &Simulation,
        manifest: &Manifest,
        of_cluster_rules: &[RuleViolation],
    ) -> Vec<Finding> {
        let rules = &self.config.rules;
        let attributor = Attributor { cluster, policies: &self.config.policies, wants_causes: self.side == Side::Head };
        let mut all: Vec<&RuleViolation> = manifest.checks.violations.iter().chain(of_cluster_rules).collect();
        all.retain(|own| own.violation.kubernetes.contains(cluster.kubernetes));
        if all.iter().any(|own| own.violation.needs_whole_object)
            && partial::is_completed_elsewhere(manifest, self.workspace)
        {
            all.retain(|own| !own.violation.needs_whole_object);
        }
        let mut findings = Vec::new();
        for own in all.iter().filter(|own| !suppress::gives_way(own, &all, manifest, rules)) {
            findings.extend(attributor.finding(manifest, &rules.all()[own.rule], &own.violation));
        }
        // How the render is written does not show in its values.
        if let Provenance::Updated(render) = &manifest.provenance {
            for own in render.checks.violations.iter().filter(|own| rules.tier(own.rule) == Tier::Syntax) {
                findings.extend(attributor.finding(render, &rules.all()[own.rule], &own.violation));
            }
        }
        findings
    }
}

/// One value that several addons put into the same container, as a CNI has one for each
/// architecture, is one fault.
fn drop_repeats(findings: &mut Vec<Finding>) {
    let mut seen = BTreeSet::new();
    findings.retain(|finding| {
        let is_in_source = finding.remedy.source.is_some() && finding.source_elsewhere().is_none();
        let (Some(container), true, true) = (&finding.container, is_in_source, finding.causes_outage) else {
            return true;
        };
        seen.insert((finding.place().to_string(), container.clone(), finding.diagnostic.problem.clone()))
    });
}
