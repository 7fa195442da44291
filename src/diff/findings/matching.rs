//! Which findings the other side has too. Lines and file names play no part.

use std::collections::{BTreeMap, BTreeSet};

use crate::finding::{Finding, rule_id};
use crate::kube::ObjectId;
use crate::rule::Registry;

/// From the strictest comparison to the loosest.
#[derive(Clone, Copy)]
enum Pass {
    Identical,
    SameField,
    /// An item of a list has moved, or a file has been renamed.
    SameWords,
    /// A fault of placement may be blamed on another field.
    SameAddon,
    /// An overcommitted node may be blamed on another addon.
    SameNodes,
    /// The manifest is in no cluster on one side.
    SameFile,
}

const PASSES: [Pass; 6] =
    [Pass::Identical, Pass::SameField, Pass::SameWords, Pass::SameAddon, Pass::SameNodes, Pass::SameFile];

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a> {
    rule: &'a str,
    cluster: Option<&'a str>,
    object: Option<&'a ObjectId>,
    field: Option<&'a str>,
    problem: Option<&'a str>,
    path: Option<&'a str>,
}

impl Pass {
    /// The key by which this pass matches the finding. `None` if the pass does not apply to it.
    fn key<'a>(self, finding: &'a Finding, rules: &Registry) -> Option<Key<'a>> {
        let is_simulated = || rules.index_of(&finding.rule).is_ok_and(|rule| rules.tier(rule).is_simulated());
        let of_cluster = Key { rule: &finding.rule, cluster: finding.cluster.as_deref(), ..Key::default() };
        let of_object = Key { object: finding.object.as_ref(), ..of_cluster };
        let (field, problem) = (Some(finding.field.as_str()), Some(finding.diagnostic.problem.as_str()));
        let path = Some(finding.place().path());
        match self {
            Self::Identical => Some(Key { field, problem, path, ..of_object }),
            Self::SameField => Some(Key { field, ..of_object }),
            Self::SameWords => Some(Key { problem, field: finding.container.as_deref(), ..of_object }),
            Self::SameAddon => is_simulated().then_some(of_object),
            Self::SameNodes => (*finding.rule == *rule_id::OVERCOMMITTED_NODE).then_some(of_cluster),
            Self::SameFile => Some(Key { cluster: None, field, path, ..of_object }),
        }
    }
}

/// Marks the findings that `others` has too. Each of `others` matches one finding at most, and
/// never one that has got worse.
pub fn mark(findings: &mut [Finding], others: &[Finding], rules: &Registry) {
    let mut is_taken = vec![false; others.len()];
    for finding in findings.iter_mut() {
        finding.is_new = Some(true);
    }
    for pass in PASSES {
        let mut free: BTreeMap<Key<'_>, Vec<usize>> = BTreeMap::new();
        for (index, other) in others.iter().enumerate().filter(|(index, _)| !is_taken[*index]) {
            if let Some(key) = pass.key(other, rules) {
                free.entry(key).or_default().push(index);
            }
        }
        let mut old = Vec::new();
        for (index, finding) in findings.iter().enumerate().filter(|(_, finding)| !finding.is_old()) {
            let Some(candidates) = pass.key(finding, rules).and_then(|key| free.get_mut(&key)) else { continue };
            if let Some(at) = candidates.iter().rposition(|other| covers(&others[*other], finding)) {
                is_taken[candidates.swap_remove(at)] = true;
                old.push(index);
            }
        }
        for index in old {
            findings[index].is_new = Some(false);
        }
    }
}

fn covers(other: &Finding, finding: &Finding) -> bool {
    let is_in_another_cluster =
        other.cluster.is_some() && finding.cluster.is_some() && other.cluster != finding.cluster;
    let has_its_parts = || {
        let parts: BTreeSet<&String> = other.parts.iter().collect();
        finding.parts.iter().all(|part| parts.contains(part))
    };
    !is_in_another_cluster && other.level >= finding.level && has_its_parts()
}
