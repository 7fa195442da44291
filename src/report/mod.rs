//! The result of a scan: all that the outputs print.

pub mod attribute;
pub mod filter;
mod hosted;
mod line_hash;
pub mod suppress;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::AddAssign;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use self::filter::Withheld;
use self::suppress::hidden::Hidden;
use crate::base::text::Place;
use crate::catalog::Version;
use crate::change::Details;
use crate::finding::{Finding, Level};
use crate::load::Log;
use crate::model::{AppliedOverride, ClusterName, Loss, ReleaseEvidence, Unknown};
use crate::rule::Configured;
use crate::simulate::ClusterView;

pub use hosted::describe_hosted_files;

#[derive(Debug, Default)]
pub struct Report {
    /// Sorted by place.
    pub findings: Vec<Finding>,
    /// Those that an exemption or an ignore comment accepts.
    pub exempt: Vec<Finding>,
    pub log: Log,
    pub summary: Summary,
    pub withheld: Withheld,
    /// What defines a cluster or an addon and was not read, sorted by place.
    pub unread: Vec<UnreadInput>,
    /// Sorted by name.
    pub clusters: Vec<ClusterSummary>,
    /// The rules that were on.
    pub rules: Vec<RuleDocs>,
    /// Sorted by cluster and addon.
    pub overrides: Vec<AppliedOverride>,
    /// Filled only on request.
    pub views: Vec<ClusterView>,
    /// By the path that is shown. Filled only on request.
    pub hosted_files: HashMap<String, HostedFile>,
    /// The scan that this one was compared with. It keeps only the findings that the change
    /// removed.
    pub base: Option<Box<Report>>,
    /// The files of each cluster. Filled in a comparison, and on request.
    pub files_of: BTreeMap<Arc<str>, Vec<Place>>,
    /// Files that bear on addons, and whose effect was not worked out, as kustomize patches are.
    pub unapplied: Vec<Place>,
    /// Files of a source or an addon that have placeholders.
    pub templates: Vec<Place>,
    /// What `--without` can name. Filled only where that is given.
    pub losable: BTreeSet<Loss>,
    /// For each cluster that both sides have. Like the three fields below, it is filled only in a
    /// comparison.
    pub details: BTreeMap<Arc<str>, Details>,
    /// The changed files that were not read.
    pub unread_changes: Vec<Place>,
    pub hidden: Vec<Hidden>,
    /// The clusters that the base has, and could not read.
    pub uncompared: BTreeSet<Arc<str>>,
}

#[derive(Debug)]
pub struct UnreadInput {
    pub cluster: Option<Arc<str>>,
    pub place: Place,
    /// One word, such as "template".
    pub cause: &'static str,
}

/// A file with findings, as a code host knows it.
#[derive(Debug)]
pub struct HostedFile {
    /// From the root of its repository.
    pub path: PathBuf,
    /// GitHub's hash of each line that has an alert.
    pub line_hashes: HashMap<u32, String>,
}

/// What was checked of one cluster.
#[derive(Debug)]
pub struct ClusterSummary {
    pub name: ClusterName,
    /// The directories of the files that define it.
    pub directories: Vec<PathBuf>,
    pub distribution: &'static str,
    pub release: Option<Version>,
    pub is_release_assumed: bool,
    pub release_evidence: Option<ReleaseEvidence>,
    pub kubernetes: Option<Version>,
    /// Hosts, or groups of them.
    pub nodes: usize,
    pub node_noun: &'static str,
    pub addons_read: usize,
    pub addons_predicted: usize,
    pub unknowns: Vec<Unknown>,
}

impl ClusterSummary {
    pub fn release_in_words(&self) -> String {
        match self.release {
            Some(release) if self.is_release_assumed => format!("{} {release} (assumed)", self.distribution),
            Some(release) => format!("{} {release}", self.distribution),
            None => self.distribution.to_owned(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Summary {
    /// Files that were read. Skipped ones are not among them.
    pub files: usize,
    pub skipped: usize,
    pub objects: usize,
    /// `workloads` and `addons` both include the addons that were predicted.
    pub workloads: usize,
    pub addons: usize,
    pub predicted: usize,
    /// Values that could not be read.
    pub unknown: usize,
    /// Files that define a cluster or an addon, and were not read in full.
    pub unread: usize,
    pub clusters: usize,
    pub exempted: usize,
    pub baselined: usize,
    /// Findings that `--only-new` left out, because the base has them too.
    pub old: usize,
}

#[derive(Debug)]
pub struct RuleDocs {
    pub id: Arc<str>,
    pub level: Level,
    pub title: String,
    /// Markdown.
    pub body: String,
}

impl Report {
    pub fn keep_only_new(&mut self) {
        let all = self.findings.len();
        self.findings.retain(|finding| !finding.is_old());
        self.summary.old = all - self.findings.len();
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.skipped += other.skipped;
        self.objects += other.objects;
        self.workloads += other.workloads;
        self.addons += other.addons;
        self.predicted += other.predicted;
        self.unknown += other.unknown;
        self.clusters += other.clusters;
        self.exempted += other.exempted;
        self.baselined += other.baselined;
        self.old += other.old;
    }
}

impl RuleDocs {
    pub fn of(rule: &Configured) -> Self {
        let meta = rule.rule.meta();
        Self {
            id: Arc::clone(&rule.id),
            level: rule.level,
            title: meta.title().to_owned(),
            body: meta.body().to_owned(),
        }
    }
}
