//! The findings that were there when a team adopted addonlint.

mod file;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use self::file::{Entry, project_path};
use super::hidden::Hidden;
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::{Place, display_path, project_root};
use crate::base::words::list;
use crate::finding::{Finding, Level};
use crate::model::ClusterName;
use crate::report::{ClusterSummary, Report};
use crate::rule::{Registry, Tier};
use crate::workspace::Workspace;

pub use self::file::{Baseline, read};

/// The parts in which an entry and a finding must agree in every pass.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// As the baseline names it.
    cluster: Option<String>,
    object: Option<String>,
    rule: String,
}

/// From the strictest comparison to the loosest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    SameFile,
    SameField,
    /// For format 1, which recorded another field for some placement findings. An addon has at most
    /// one such finding for each rule, so ignoring the field is safe.
    AnyField,
}

/// Removes the findings that the baseline accepts. Each entry accepts one finding, and only if that
/// has no new parts: an entry for a missing cpu request does not accept missing cpu and memory.
pub fn apply(baseline: Baseline, path: &Path, report: &mut Report, rules: &Registry, workspace: &Workspace) {
    let recorded_names = recorded_names(&baseline, &report.clusters, workspace);
    let key_of = |finding: &Finding| Key {
        cluster: finding.cluster.as_ref().map(|name| recorded_names.get(name).cloned().unwrap_or(name.to_string())),
        object: finding.object.as_ref().map(ToString::to_string),
        rule: finding.rule.to_string(),
    };
    let mut entries: BTreeMap<Key, Vec<Entry>> = BTreeMap::new();
    for entry in baseline.findings {
        let key = Key { cluster: entry.cluster.clone(), object: entry.object.clone(), rule: entry.rule.clone() };
        entries.entry(key).or_default().push(entry);
    }
    let mut findings: BTreeMap<Key, Vec<usize>> = BTreeMap::new();
    for (index, finding) in report.findings.iter().enumerate() {
        findings.entry(key_of(finding)).or_default().push(index);
    }

    let mut is_accepted = vec![false; report.findings.len()];
    let mut ambiguous = BTreeSet::new();
    for (key, indices) in &findings {
        let Some(candidates) = entries.get_mut(key) else { continue };
        let is_placement = rules.index_of(&key.rule).is_ok_and(|rule| rules.tier(rule) == Tier::Placement);
        for pass in [Pass::SameFile, Pass::SameField, Pass::AnyField] {
            if pass == Pass::AnyField && !(baseline.version == 1 && is_placement) {
                continue;
            }
            let is_wanted = |index: &&usize| {
                !is_accepted[**index] && candidates.iter().any(|entry| accepts(entry, &report.findings[**index], pass))
            };
            let wanted: Vec<usize> = indices.iter().filter(is_wanted).copied().collect();
            let clusters: BTreeSet<_> = wanted.iter().map(|index| &report.findings[*index].cluster).collect();
            // Clusters of the same name have more findings than there are entries. Some findings
            // must be new and we cannot tell which, so accept none.
            if pass != Pass::SameFile && clusters.len() > 1 && wanted.len() > candidates.len() {
                ambiguous.extend(key.cluster.clone());
                candidates.clear();
            }
            for index in wanted {
                if let Some(at) = candidates.iter().position(|entry| accepts(entry, &report.findings[index], pass)) {
                    candidates.swap_remove(at);
                    is_accepted[index] = true;
                }
            }
        }
    }
    if baseline.version == 1 {
        accept_newly_paired(&mut entries, &findings, report, &mut is_accepted);
    }
    report.summary.baselined = is_accepted.iter().filter(|is_accepted| **is_accepted).count();
    let mut is_accepted = is_accepted.into_iter();
    let accepted = report.findings.extract_if(.., |_| is_accepted.next() == Some(true));
    let by = format!("the baseline {}", display_path(path));
    report.hidden.extend(
        accepted.filter(|finding| finding.is_new == Some(true)).map(|finding| Hidden::finding(&finding, by.clone())),
    );

    let place = Place::of_file(path);
    if !ambiguous.is_empty() {
        let problem =
            format!("several clusters are called {}, and it does not say which it means", list(ambiguous, "or"));
        report.log.notices.push(Notice::new(NoticeKind::Baseline, &place, problem, "write the baseline again"));
    }
    let unused = entries.values().flatten().filter(|entry| rules.is_on(&entry.rule));
    let unused =
        list(unused.map(|entry| format!("{} on {}", entry.rule, entry.object.as_ref().unwrap_or(&entry.field))), "and");
    if !unused.is_empty() {
        let problem = format!("these entries no longer match: {unused}");
        let next_step = "write the baseline again to drop them";
        report.log.notices.push(Notice::new(NoticeKind::UnusedSuppression, &place, problem, next_step));
    }
}

/// Format 1 recorded no cluster for a manifest that was beside both its inventory and a sample
/// inventory. If the scan has only one cluster, such an entry is taken to be for that cluster.
fn accept_newly_paired(
    entries: &mut BTreeMap<Key, Vec<Entry>>,
    findings: &BTreeMap<Key, Vec<usize>>,
    report: &Report,
    is_accepted: &mut [bool],
) {
    if report.clusters.len() != 1 {
        return;
    }
    for (key, indices) in findings {
        let Some(candidates) = entries.get_mut(&Key { cluster: None, ..key.clone() }) else { continue };
        for &index in indices {
            let is_its_entry = |entry: &Entry| accepts(entry, &report.findings[index], Pass::SameField);
            if !is_accepted[index]
                && let Some(at) = candidates.iter().position(is_its_entry)
            {
                candidates.swap_remove(at);
                is_accepted[index] = true;
            }
        }
    }
}

fn accepts(entry: &Entry, finding: &Finding, pass: Pass) -> bool {
    let is_same = match pass {
        Pass::SameFile => {
            let mut files = finding.places().filter_map(Place::file).map(project_path);
            entry.field == finding.field && entry.path.as_ref().is_some_and(|path| files.any(|file| file == *path))
        }
        Pass::SameField => entry.field == finding.field,
        Pass::AnyField => true,
    };
    is_same
        && finding.parts.iter().all(|part| entry.parts.contains(part))
        && (!entry.note || finding.level == Level::Note)
}

/// The name under which the baseline knows each cluster. It is empty for one that it does not know.
fn recorded_names(
    baseline: &Baseline,
    clusters: &[ClusterSummary],
    workspace: &Workspace,
) -> BTreeMap<Arc<str>, String> {
    let mut by_last_part: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for recorded in baseline.clusters.keys() {
        by_last_part.entry(last_part(recorded)).or_default().push(recorded);
    }
    let mut names = BTreeMap::new();
    for cluster in clusters {
        let name = &cluster.name;
        if baseline.version == 1 {
            let was_nameless =
                baseline.findings.iter().all(|entry| entry.cluster.as_deref() != Some(&name.unqualified))
                    && is_named_after_root(cluster);
            let recorded = if was_nameless { ClusterName::FALLBACK } else { &name.unqualified };
            names.insert(Arc::clone(&name.unique), recorded.to_owned());
            continue;
        }
        let current_directories: Vec<String> =
            cluster.directories.iter().map(|directory| project_path(directory)).collect();
        let is_same_place = |recorded: &String| {
            baseline.clusters[recorded].iter().any(|directory| current_directories.contains(directory))
        };
        let has_moved = |recorded: &String| {
            *recorded == *name.unique
                && baseline.clusters[recorded]
                    .iter()
                    .all(|directory| !workspace.exists(&project_root().join(directory)))
        };
        // An entry that was written by hand may name a cluster that is not listed.
        let former_name = by_last_part.get(ClusterName::FALLBACK).filter(|_| is_named_after_root(cluster));
        let Some(same_name) = by_last_part.get(last_part(&name.unqualified)).or(former_name) else { continue };
        let recorded = same_name
            .iter()
            .find(|recorded| is_same_place(recorded))
            .or_else(|| same_name.iter().find(|recorded| has_moved(recorded)));
        names.insert(Arc::clone(&name.unique), recorded.map(|recorded| (*recorded).clone()).unwrap_or_default());
    }
    names
}

/// Outside a repository, earlier releases took no name from the working directory or above it. A
/// baseline of theirs has such a cluster under the fallback name.
fn is_named_after_root(cluster: &ClusterSummary) -> bool {
    let name = OsStr::new(&*cluster.name.unqualified);
    project_root().iter().any(|part| part == name)
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::diagnostic::Diagnostic;
    use crate::finding::SourceFault;

    fn entry(parts: &[&str]) -> Entry {
        Entry {
            cluster: None,
            object: None,
            rule: "missing-requests".to_owned(),
            field: "spec".to_owned(),
            parts: parts.iter().map(|part| (*part).to_owned()).collect(),
            note: false,
            path: None,
        }
    }

    fn finding(level: Level, parts: &[&str]) -> Finding {
        let fault = SourceFault::new("spec", Diagnostic::new("problem"));
        Finding { parts: entry(parts).parts, ..Finding::of_source(&"missing-requests".into(), level, fault) }
    }

    #[test]
    fn an_entry_accepts_a_finding_that_shrank_but_not_one_that_grew() {
        assert!(accepts(&entry(&["cpu", "memory"]), &finding(Level::Error, &["cpu"]), Pass::SameField));
        assert!(!accepts(&entry(&["cpu"]), &finding(Level::Error, &["cpu", "memory"]), Pass::SameField));
    }

    #[test]
    fn an_entry_for_a_note_accepts_only_a_note() {
        let note = Entry { note: true, ..entry(&[]) };
        let accepted = Level::REPORTED.map(|level| accepts(&note, &finding(level, &[]), Pass::SameField));
        assert_eq!(accepted, [false, false, true]);
    }
}
