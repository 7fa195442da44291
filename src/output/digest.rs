//! Shortens a list of findings for a person. The machine formats keep every finding.

use std::collections::{BTreeMap, BTreeSet};

use super::blocks::group_by;
use crate::base::words::list;
use crate::finding::{Finding, Level};

/// The names of this many addons fit a line or two.
const MOST_NAMED: usize = 12;

/// A finding that several clusters have in the same words is told once, and names the others.
pub fn told_once(findings: &[Finding]) -> Vec<Finding> {
    // The second such finding in one cluster pairs up with the second in another.
    let mut seen: BTreeMap<_, usize> = BTreeMap::new();
    let numbered = findings.iter().map(|finding| {
        let words = (
            &finding.rule,
            finding.level,
            finding.is_new,
            &finding.object,
            &finding.container,
            &finding.diagnostic.problem,
        );
        let number = seen.entry((words, &finding.cluster)).or_default();
        *number += 1;
        (finding.cluster.is_some().then_some((words, *number)), finding)
    });
    let told = |same: Vec<(_, &Finding)>| {
        let mut first = same[0].1.clone();
        let others = same[1..].iter().filter_map(|(_, finding)| finding.cluster.as_ref());
        first.remedy.same_in = Some(list(others.collect::<BTreeSet<_>>(), "and")).filter(|names| !names.is_empty());
        first
    };
    group_by(numbered, |(key, _)| *key).into_iter().map(told).collect()
}

/// Takes out the findings that no setting can fix. One alone is short enough as it is, and an error
/// must be dealt with however that is done.
pub fn take_unfixable(findings: &mut Vec<Finding>) -> Vec<Finding> {
    let is_unfixable = |finding: &Finding| finding.remedy.is_up_to_installer && finding.level < Level::Error;
    if findings.iter().filter(|finding| is_unfixable(finding)).count() < 2 {
        return Vec::new();
    }
    findings.extract_if(.., |finding| is_unfixable(finding)).collect()
}

/// The container is named only where the addon's own name does not show it.
fn subject(finding: &Finding) -> Option<String> {
    let name = finding.object.as_ref()?.name();
    Some(match &finding.container {
        Some(container) if !container.starts_with(name) && !name.contains(container.as_str()) => {
            format!("{name} ({container})")
        }
        _ => name.to_owned(),
    })
}

/// A line for each rule, with the objects that it is about.
pub fn by_rule(findings: &[Finding]) -> Vec<String> {
    let line = |of_one_rule: Vec<&Finding>| {
        let names = of_one_rule.iter().filter_map(|finding| subject(finding));
        let names: Vec<String> = names.collect::<BTreeSet<_>>().into_iter().collect();
        let more = names.len().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
        format!(
            "{}: {}{}",
            of_one_rule[0].rule,
            names[..names.len().min(MOST_NAMED)].join(", "),
            more.unwrap_or_default()
        )
    };
    group_by(findings, |finding| Some(&finding.rule)).into_iter().map(line).collect()
}
