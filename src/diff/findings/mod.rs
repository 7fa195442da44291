//! Compares the findings of two scans: which are new, and which line of the change causes each.

mod lines;
pub mod matching;

use std::collections::BTreeSet;

use self::lines::ChangedLines;
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::Place;
use crate::finding::{Finding, rule_id};
use crate::report::Report;
use crate::rule::Registry;
use crate::workspace::Workspace;

/// One side of the comparison. A cluster that both have has one name in both.
pub struct Side<'a> {
    pub report: &'a mut Report,
    pub workspace: &'a Workspace,
}

/// Marks each finding of either side as new if the other lacks it.
pub fn compare(head: Side<'_>, base: Side<'_>, rules: &Registry) {
    matching::mark(&mut head.report.findings, &base.report.findings, rules);
    matching::mark(&mut base.report.findings, &head.report.findings, rules);
    excuse_repairs(head.report, base.report);

    let mut changed = ChangedLines::new(&head, &base);
    for finding in &mut head.report.findings {
        let causes = std::mem::take(&mut finding.causes);
        if finding.is_new == Some(true)
            && let Some(line) = changed.cause_of(finding, &causes)
        {
            move_alert(finding, line);
        }
    }
}

fn unreadable_files(report: &Report) -> BTreeSet<&str> {
    let invalid = report.findings.iter().filter(|finding| *finding.rule == *rule_id::INVALID_YAML);
    let places = invalid.filter(|finding| finding.remedy.settings.is_empty()).map(Finding::place);
    places.chain(report.log.failures.iter().map(|failure| &failure.place)).map(Place::path).collect()
}

/// What a broken file of the base hid is not the doing of the change that repairs it.
fn excuse_repairs(head: &mut Report, base: &Report) {
    let (before, now) = (unreadable_files(base), unreadable_files(head));
    let repaired: BTreeSet<&str> = before.into_iter().filter(|file| !now.contains(file)).collect();
    let mut unknown_clusters = BTreeSet::new();
    for cluster in &head.clusters {
        let was_described = |name| base.clusters.iter().any(|own| own.name.unique == name && own.nodes > 0);
        let mut files = head.files_of.get(&cluster.name.unique).into_iter().flatten();
        if files.any(|file| repaired.contains(file.path())) && !was_described(cluster.name.unique.clone()) {
            unknown_clusters.insert(cluster.name.unique.clone());
        }
    }
    for finding in &mut head.findings {
        let is_in_unknown_cluster = finding.cluster.as_ref().is_some_and(|name| unknown_clusters.contains(name));
        if is_in_unknown_cluster || finding.places().any(|place| repaired.contains(place.path())) {
            finding.is_new = Some(false);
        }
    }
    head.uncompared = unknown_clusters;
    let read = head.log.files.iter().filter(|file| repaired.contains(file.place.path()));
    for file in read {
        let problem = "the base could not read this file, so the findings that hang on it count as old";
        let next_step = "check without --only-new to see them";
        head.log.notices.push(Notice::new(NoticeKind::BrokenBase, &file.place, problem, next_step));
    }
}

fn move_alert(finding: &mut Finding, line: Place) {
    let alert = finding.remedy.source.clone().unwrap_or_else(|| finding.place().clone());
    if alert.path() == line.path() && alert.line() == line.line() {
        return;
    }
    // An ignore comment there still counts.
    finding.remedy.setting_line.get_or_insert(alert);
    finding.related.retain(|other| other.place.sort_key() != line.sort_key());
    finding.remedy.source = Some(line);
}
