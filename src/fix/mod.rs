//! Works out the edits of `fix`, and keeps only those that bring no new error.
//!
//! All edits are first tried together in memory, with a whole scan of the result. Where a cluster
//! gains an error, its edits are tried again one at a time, so that the harmless ones are kept.

mod edit;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use self::trial::{Harm, Trial};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::Place;
use crate::finding::{Finding, Identity};
use crate::report::Report;
use crate::rule::Registry;
use crate::workspace::{Workspace, real_path_of};

pub use self::edit::Patch;

/// Scans the same paths in the given workspace, with every rule that the config has on.
pub type Scan<'a> = dyn Fn(&Workspace) -> Result<Report> + 'a;

pub struct Fixer<'a> {
    pub workspace: &'a Workspace,
    /// Those that the user gave.
    pub paths: &'a [PathBuf],
    pub scan: &'a Scan<'a>,
    pub rules: &'a Registry,
    /// The rules whose findings are to be fixed. If empty, all are.
    pub only: &'a [String],
}

#[derive(Default)]
pub struct Outcome {
    pub patches: Vec<Patch>,
    pub fixed: Vec<Finding>,
    pub left: Vec<Left>,
}

/// A finding that `fix` leaves alone.
pub struct Left {
    pub finding: Finding,
    pub reason: String,
}

/// A finding with edits, and the clusters that read the files that it edits.
struct Candidate<'a> {
    finding: &'a Finding,
    clusters: BTreeSet<Option<&'a Arc<str>>>,
}

impl Fixer<'_> {
    /// `report` is the scan of the files as they are. Writes nothing.
    pub fn plan(&self, report: &Report) -> Result<Outcome> {
        let all_at_once = self.try_edits(report, &BTreeSet::new())?;
        if all_at_once.harm.is_empty() {
            return Ok(all_at_once.outcome);
        }
        let mut waiting = self.candidates(report);
        waiting.retain(|candidate| all_at_once.harm.iter().any(|harm| candidate.may_cause(harm)));
        let mut withheld: BTreeSet<Identity> = waiting.iter().map(|candidate| candidate.finding.identity()).collect();
        let mut left = Vec::new();
        while !waiting.is_empty() {
            let batch = take_independent(&mut waiting);
            for candidate in &batch {
                withheld.remove(&candidate.finding.identity());
            }
            let harm = self.try_edits(report, &withheld)?.harm;
            for candidate in batch {
                if let Some(harm) = harm.iter().find(|harm| candidate.may_cause(harm)) {
                    withheld.insert(candidate.finding.identity());
                    left.push(Left { finding: candidate.finding.clone(), reason: harm.reason.clone() });
                }
            }
        }

        let Trial { mut outcome, harm } = self.try_edits(report, &withheld)?;
        if let Some(harm) = harm.first() {
            let problem = format!("no file was changed, as {}, and no one edit is to blame", harm.reason);
            return Err(Diagnostic::new(problem).help("fix one cluster at a time, or one rule with --only"));
        }
        outcome.left.extend(left);
        Ok(outcome)
    }

    fn is_wanted(&self, finding: &Finding) -> bool {
        self.only.is_empty() || self.only.iter().any(|rule| **rule == *finding.rule)
    }

    fn candidates<'a>(&self, report: &'a Report) -> Vec<Candidate<'a>> {
        let mut readers: BTreeMap<PathBuf, Vec<&Arc<str>>> = BTreeMap::new();
        for (cluster, files) in &report.files_of {
            for path in files.iter().filter_map(Place::file) {
                readers.entry(real_path_of(path)).or_default().push(cluster);
            }
        }
        let candidate = |finding: &'a Finding| {
            let files = finding.edits().iter().filter_map(|edit| edit.at.target.start().file());
            let others = files.filter_map(|path| readers.get(&real_path_of(path))).flatten().copied();
            Candidate { finding, clusters: others.map(Some).chain([finding.cluster.as_ref()]).collect() }
        };
        report
            .findings
            .iter()
            .filter(|finding| self.is_wanted(finding) && !finding.edits().is_empty())
            .map(candidate)
            .collect()
    }
}

impl Candidate<'_> {
    fn may_cause(&self, harm: &Harm) -> bool {
        harm.cluster.is_none() || self.clusters.contains(&harm.cluster.as_ref())
    }
}

/// Candidates that share no cluster can be tried in one scan, so a fleet takes no more scans than
/// one cluster does.
fn take_independent<'a>(waiting: &mut Vec<Candidate<'a>>) -> Vec<Candidate<'a>> {
    let mut busy = BTreeSet::new();
    let is_independent = |candidate: &mut Candidate<'a>| {
        let is_free = candidate.clusters.is_disjoint(&busy);
        if is_free {
            busy.extend(&candidate.clusters);
        }
        is_free
    };
    waiting.extract_if(.., is_independent).collect()
}
