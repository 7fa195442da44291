//! Runs the cluster rules, and turns all violations into findings, one for each fault.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::assemble::Assembled;
use super::file::Checked;
use super::{Scanner, parallel};
use crate::attribute::Attributor;
use crate::cluster::{SourceFaultKind, WORTH_A_THREAD};
use crate::diagnostic::Result;
use crate::discover::Plan;
use crate::finding::{Finding, Identity};
use crate::rule::{Found, Tier, Violation};

impl Scanner<'_> {
    pub(super) fn judge(&self, plan: &Plan, assembled: &Assembled) -> Result<Vec<Finding>> {
        let (cluster, rules) = (&assembled.cluster, self.settings.rules.all());
        let mut findings: Vec<Finding> = assembled.gaps.iter().filter_map(|gap| gap.finding.clone()).collect();
        let mut in_cluster: BTreeMap<usize, Vec<(usize, Violation)>> = BTreeMap::new();
        let enabled: Vec<_> = self.settings.rules.enabled().collect();
        let by_rule = parallel::try_map(&enabled, cluster.manifests.len() >= WORTH_A_THREAD, |(_, rule)| {
            let mut found = Vec::new();
            rule.rule.check_cluster(cluster, &rule.options, &mut found).map(|()| found)
        })?;
        for ((index, rule), found) in enabled.into_iter().zip(by_rule) {
            for reported in found {
                match reported {
                    Found::In(manifest, violation) => in_cluster.entry(manifest).or_default().push((index, violation)),
                    Found::InSource(fault) => findings.push(Finding {
                        rejected: fault.kind == SourceFaultKind::BreaksRender,
                        ..Finding::outside_objects(
                            &rule.id,
                            rule.level,
                            fault.wording,
                            fault.location,
                            fault.field,
                            fault.remedy,
                        )
                    }),
                }
            }
        }
        findings.iter_mut().for_each(|finding| finding.cluster.clone_from(&cluster.name));

        let attributor = Attributor {
            cluster,
            source: assembled.source.as_deref(),
            distro: plan.distro,
            policies: &self.settings.policies,
        };
        let findings_in = |(index, checked): (usize, &Checked)| {
            let manifest = &checked.manifest;
            let all = || checked.linted.violations.iter().chain(in_cluster.get(&index).into_iter().flatten());
            let tier = |rule: usize| rules[rule].rule.meta().tier;
            let gives_way = |(rule, violation): &&(usize, Violation)| match tier(*rule) {
                Tier::Absence => violation.fields_in(&manifest.object).iter().any(|field| manifest.is_in_doubt(field)),
                Tier::Placement => {
                    violation.fields.first().is_some_and(|field| !field.0.is_empty() && manifest.is_in_doubt(field))
                }
                Tier::Advice => all().any(|(other, it)| tier(*other) == Tier::Placement && it.node == violation.node),
                Tier::Validity | Tier::Independent => false,
            };
            let own = all()
                .filter(|it| !gives_way(it))
                .filter_map(|(rule, violation)| attributor.finding(manifest, &rules[*rule], violation));
            own.collect::<Vec<_>>()
        };
        let each: Vec<_> =
            assembled.checked.par_iter().enumerate().with_min_len(WORTH_A_THREAD).map(findings_in).collect();
        let mut predicted = Vec::new();
        for (manifest, own) in cluster.manifests.iter().zip(each) {
            if manifest.prediction.is_some() { predicted.extend(own) } else { findings.extend(own) }
        }
        // Where a stale render and its source share a fault, the source has the line to edit.
        let in_source: BTreeSet<Identity> = predicted.iter().map(Finding::identity).collect();
        findings.retain(|finding| {
            in_source.is_empty() || finding.remedy.settings.is_empty() || !in_source.contains(&finding.identity())
        });
        findings.extend(predicted);
        Ok(findings)
    }
}
