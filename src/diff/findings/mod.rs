//! Compares the findings of two scans: which are new, and which line of the change causes each.

mod lines;
pub mod matching;
mod references;
mod repairs;
mod unread;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::lines::ChangedLines;
use crate::base::text::Place;
use crate::finding::{Finding, rule_id};
use crate::model::Unread;
use crate::report::Report;
use crate::rule::{Registry, builtin};
use crate::workspace::Workspace;

/// One side of the comparison. A cluster that both have has one name in both.
pub struct Side<'a> {
    pub report: &'a mut Report,
    pub workspace: &'a Workspace,
}

/// Marks each finding of either side as new if the other lacks it.
pub fn compare(mut head: Side<'_>, base: Side<'_>, rules: &Registry, absent_changes: &[PathBuf]) {
    matching::mark(&mut head.report.findings, &base.report.findings, rules);
    matching::mark(&mut base.report.findings, &head.report.findings, rules);
    repairs::excuse(head.report, base.report);
    let unread = unread::changed(&head, &base, absent_changes);
    report_unread(unread, head.report, rules);
    unread::mark_settings_of_installers(&mut head);

    let mut changed = ChangedLines::new(&head, &base);
    for finding in &mut head.report.findings {
        let causes = std::mem::take(&mut finding.causes);
        if finding.is_new == Some(true)
            && let Some(line) = changed.cause_of(finding, &causes, rules)
        {
            move_alert(finding, line);
        }
    }
}

/// Each such file gets one new finding: the one that it has anyway, or else one of its own.
fn report_unread(changes: Vec<Unread>, head: &mut Report, rules: &Registry) {
    let rule = rules.enabled().map(|(_, rule)| rule).find(|rule| *rule.id == *rule_id::UNCHECKED_INPUT);
    let mut untold: BTreeMap<&str, &Unread> = changes.iter().map(|change| (change.place.path(), change)).collect();
    for finding in &mut head.findings {
        let is_about_file = *finding.rule == *rule_id::UNCHECKED_INPUT
            || (*finding.rule == *rule_id::INVALID_YAML && !finding.is_old());
        if is_about_file && untold.remove(finding.place().path()).is_some() {
            finding.is_new = Some(true);
        }
    }
    if let Some(rule) = rule.filter(|_| !untold.is_empty()) {
        let finding = |change| Finding {
            is_new: Some(true),
            ..Finding::of_source(&rule.id, rule.level, builtin::unread_fault(change))
        };
        head.findings.extend(untold.into_values().map(finding));
        head.findings.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    }
    head.unread_changes = changes.into_iter().map(|change| change.place).collect();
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
