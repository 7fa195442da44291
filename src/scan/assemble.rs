//! From the outcomes of the clusters to one sorted report.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cluster::Outcome;
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind};
use crate::base::text::Place;
use crate::base::words::{code, count, list};
use crate::config::Config;
use crate::finding::{Finding, rule_id};
use crate::load::discover::ClusterFiles;
use crate::load::{Log, skip};
use crate::model::{ClusterName, Ignore};
use crate::report::{Report, RuleDocs, suppress};
use crate::rule::Tier;

pub fn gather(config: &Config, clusters: &[ClusterFiles], log: Log, outcomes: Vec<Outcome>) -> (Report, Vec<Ignore>) {
    let mut report = Report { log, ..Report::default() };
    report.findings.reserve_exact(outcomes.iter().map(|outcome| outcome.findings.len()).sum());
    let mut ignores = Vec::new();
    let mut without_nodes = BTreeSet::new();
    let mut used_selectors = BTreeSet::new();
    for (files, outcome) in clusters.iter().zip(outcomes) {
        report.findings.extend(outcome.findings);
        report.log.append(outcome.log);
        report.clusters.extend(outcome.cluster);
        report.views.extend(outcome.view);
        report.overrides.extend(outcome.overrides);
        report.summary += outcome.counts;
        report.withheld.add(outcome.withheld);
        report.unread.extend(outcome.unread);
        report.unapplied.extend(outcome.unapplied);
        report.templates.extend(outcome.templates);
        report.losable.extend(outcome.losable);
        if let Some(details) = outcome.details.filter(|_| files.name.is_some() || !files.manifests.is_empty()) {
            report.details.insert(ClusterName::shown(files.name.as_ref()), details);
        }
        ignores.extend(outcome.ignores);
        used_selectors.extend(outcome.used_selectors);
        if let Some(name) = &files.name
            && !outcome.files.is_empty()
        {
            report.files_of.insert(Arc::clone(&name.unique), outcome.files);
        }
        if outcome.lacks_nodes {
            without_nodes.insert(files.name.as_ref().map_or("these manifests", |name| &name.unique));
        }
    }
    report.rules = config.rules.enabled().map(|(_, rule)| RuleDocs::of(rule)).collect();
    sort(&mut report);
    remark_on_unrendered_files(&mut report);
    report.log.notices.extend(skipped_rules(config, &without_nodes));
    report.log.notices.extend(report.withheld.notices());
    let unused = config.selectors.iter().enumerate().filter(|(index, _)| !used_selectors.contains(index));
    report.log.notices.extend(unused.map(|(_, selector)| selector.unused()));
    (report, ignores)
}

pub fn finish(report: &mut Report, ignores: Vec<Ignore>, config: &Config) {
    report.log.notices.extend(unused_overrides(config, report));
    report.log.notices.extend(shared_usage(config, report));
    suppress::exempt(report, ignores, config);

    let mut seen = BTreeSet::new();
    report.log.notices.retain(|notice| seen.insert(notice.to_string()));
}

fn sort(report: &mut Report) {
    let Log { files, failures, .. } = &mut report.log;
    // Clusters may log the same file. Sort "read" before "skipped", so that it is the entry that is
    // kept.
    files.sort_by(|a, b| (a.place.path(), a.skipped).cmp(&(b.place.path(), b.skipped)));
    files.dedup_by(|a, b| a.place.path() == b.place.path());
    report.summary.skipped = files.iter().filter(|file| file.skipped.is_some()).count();
    report.summary.files = files.len() - report.summary.skipped;
    failures.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    failures.dedup();
    report.findings.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    report.findings.dedup_by(|a, b| a.sort_key().cmp(&b.sort_key()).is_eq());
    report.unread.sort_by(|a, b| (a.place.sort_key(), &a.cluster).cmp(&(b.place.sort_key(), &b.cluster)));
    report.summary.unread = report.unread.chunk_by(|a, b| a.place.path() == b.place.path()).count();
    report.clusters.sort_by(|a, b| a.name.cmp(&b.name));
    report.views.sort_by(|a, b| a.name.cmp(&b.name));
    report.overrides.sort();
    report.overrides.dedup();
}

/// Reports a scan that found nothing. Not called for a base, which is rightly empty when a change
/// adds the first cluster.
pub fn remark_on_empty_scan(report: &mut Report) {
    let summary = report.summary;
    let is_unchecked = |finding: &Finding| *finding.rule == *rule_id::UNCHECKED_INPUT;
    let found_nothing = summary.objects + summary.clusters == 0
        && report.findings.iter().all(is_unchecked)
        && report.log.failures.is_empty();
    if found_nothing && !report.findings.is_empty() {
        let files = list(report.findings.iter().map(|finding| finding.diagnostic.place.path()), "or");
        let error = Diagnostic::new(format!("nothing was checked, as addonlint cannot read {files}"));
        report.log.failures.push(error.help(report.findings[0].diagnostic.help.clone().unwrap_or_default()));
    } else if found_nothing {
        let error = Diagnostic::new("found no Kubernetes object, Cluster spec or inventory");
        let help = "point addonlint at a spec, an inventory or rendered manifests; --verbose lists the files that were skipped";
        report.log.failures.push(error.help(help));
    } else if summary.objects > 0 && summary.addons + summary.clusters == 0 {
        let problem = "none of the objects is a system addon";
        let next_step = "--all-workloads treats every workload as one";
        report.log.notices.push(Notice::new(NoticeKind::NoAddons, &Place::default(), problem, next_step));
    }
}

/// Reports files that were skipped because a render was expected to read them, but that no render
/// did read. Otherwise they would go unchecked without any message.
fn remark_on_unrendered_files(report: &mut Report) {
    let mut left = report.log.files.iter().filter(|file| file.skipped == Some(skip::LEFT_TO_RENDER));
    let has_other_explanation =
        !report.log.failures.is_empty() || report.unread.iter().any(|unread| unread.cause == "render");
    if let Some(first) = left.next().filter(|_| !has_other_explanation) {
        let problem = format!("no render came to read this file, or {} like it", count(left.count(), "other"));
        report.log.notices.push(Notice::new(NoticeKind::SkippedFile, &first.place, problem, "--verbose lists them"));
    }
}

fn skipped_rules(config: &Config, without_nodes: &BTreeSet<&str>) -> Option<Notice> {
    let need_nodes = config.rules.enabled().filter(|(_, rule)| rule.rule.meta().tier == Tier::Placement);
    let rules = list(need_nodes.map(|(_, rule)| &rule.id), "and");
    if without_nodes.is_empty() || rules.is_empty() {
        return None;
    }
    let problem = format!("skipped {rules} for {}, as no nodes are known", list(without_nodes, "and"));
    Some(Notice::new(NoticeKind::NoNodes, &Place::default(), problem, "add InstanceGroups, --inventory or --nodes"))
}

fn unused_overrides(config: &Config, report: &Report) -> Vec<Notice> {
    let mut notices = Vec::new();
    for (index, entry) in config.facts.overrides.iter().enumerate() {
        let mut applied = report.overrides.iter().filter(|applied| applied.index == index).peekable();
        let (problem, next_step) = if applied.peek().is_none() {
            ("matches no addon container that kubectl can change", "check its names against `addonlint placement`")
        } else if applied.all(|applied| applied.requests.is_empty()) {
            ("sets only requests that the manifest has, so the next update would undo it", "use the addon's setting")
        } else {
            continue;
        };
        let problem = format!("the override for {} {problem}", code(&entry.addon.to_string()));
        notices.push(Notice::new(NoticeKind::UnusedOverride, &entry.place, problem, next_step));
    }
    notices
}

fn shared_usage(config: &Config, report: &Report) -> Option<Notice> {
    if config.facts.usage.is_empty() || report.clusters.len() < 2 {
        return None;
    }
    let problem = format!("--usage sizes one cluster, so it was used for none of these {}", report.clusters.len());
    let next_step = "check one cluster, or give each [[cluster]] its own `usage`";
    Some(Notice::new(NoticeKind::AmbiguousCluster, &Place::default(), problem, next_step))
}
