//! Applies edits in memory, and finds the errors that they bring.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Fixer, Outcome, Patch, edit};
use crate::base::diagnostic::Result;
use crate::diff::findings::matching;
use crate::finding::{Finding, Identity, Level, rule_id};
use crate::report::Report;
use crate::workspace::{Workspace, real_path_of};

/// One edit can uncover another, as when a renamed variable turns out to hold `70MB`.
const MOST_PASSES: usize = 5;

pub struct Trial {
    pub outcome: Outcome,
    pub harm: Vec<Harm>,
}

/// An error that the files did not have before.
pub struct Harm {
    /// `None` where it is in no one cluster.
    pub cluster: Option<Arc<str>>,
    /// Says why the edit to blame is not made.
    pub reason: String,
}

impl Fixer<'_> {
    /// Makes every edit but those of the `withheld` findings, and then the edits that those uncover.
    pub(super) fn try_edits(&self, original: &Report, withheld: &BTreeSet<Identity>) -> Result<Trial> {
        let mut outcome = Outcome::default();
        let mut patches: BTreeMap<PathBuf, Patch> = BTreeMap::new();
        let mut edited: Option<(Workspace, Report)> = None;
        for _ in 0..MOST_PASSES {
            let (workspace, report) =
                edited.as_ref().map_or((self.workspace, original), |(workspace, report)| (workspace, report));
            let wanted = report
                .findings
                .iter()
                .filter(|finding| self.is_wanted(finding) && !withheld.contains(&finding.identity()));
            let pass = edit::apply(&wanted.collect::<Vec<_>>(), self.paths, workspace)?;
            outcome.left = pass.left;
            if pass.patches.is_empty() {
                break;
            }
            outcome.fixed.extend(pass.fixed);
            for patch in pass.patches {
                match patches.entry(real_path_of(patch.path())) {
                    btree_map::Entry::Occupied(mut earlier) => earlier.get_mut().after = patch.after,
                    btree_map::Entry::Vacant(first) => _ = first.insert(patch),
                }
            }
            let workspace =
                self.workspace.with_edits(patches.iter().map(|(path, patch)| (path.clone(), patch.bytes())).collect());
            let report = (self.scan)(&workspace)?;
            edited = Some((workspace, report));
        }
        // A finding with edits for two resources comes back for the one that was refused.
        let mut seen = BTreeSet::new();
        outcome.fixed.retain(|finding| seen.insert(finding.identity()));
        outcome.patches = patches.into_values().collect();
        Ok(Trial { outcome, harm: edited.map(|(_, report)| self.harm(original, &report)).unwrap_or_default() })
    }

    fn harm(&self, before: &Report, after: &Report) -> Vec<Harm> {
        // An `unchecked-input` finding counts too, as it may be an error that an encrypted file
        // leaves undecided.
        let is_harmful =
            |finding: &&Finding| finding.level == Level::Error || *finding.rule == *rule_id::UNCHECKED_INPUT;
        // Exempted errors count too, because an exemption hides the error without protecting the
        // cluster.
        let errors = |report: &Report| -> Vec<Finding> {
            report.findings.iter().chain(&report.exempt).filter(is_harmful).cloned().collect()
        };
        let mut now = errors(after);
        matching::mark(&mut now, &errors(before), self.rules);
        let new = now.into_iter().filter(|finding| !finding.is_old()).map(|finding| Harm {
            reason: format!("the edit would bring a new error, {}: {}", finding.rule, finding.headline()),
            cluster: finding.cluster,
        });
        let unreadable = after
            .log
            .failures
            .iter()
            .map(|failure| Harm { cluster: None, reason: format!("the edit would break a file: {failure}") });
        new.chain(unreadable).collect()
    }
}
