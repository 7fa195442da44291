//! The result of a scan: all that the outputs print.

use std::ops::AddAssign;
use std::sync::Arc;

use serde::Serialize;

use crate::cluster::ClusterView;
use crate::diagnostic::Error;
use crate::finding::{Finding, Level};
use crate::kube::Object;
use crate::rule::Configured;
use crate::text::Place;

#[derive(Debug, Default)]
pub struct Report {
    /// Sorted by place.
    pub findings: Vec<Finding>,
    /// What could not be decided, and what the user may want to tidy.
    pub notices: Vec<String>,
    /// What could not be read. With any of these, the findings are incomplete.
    pub failures: Vec<Error>,
    /// Text that could not be read while the rule that reports it was off.
    pub unchecked: Vec<Place>,
    pub files: Vec<FileOutcome>,
    pub summary: Summary,
    /// Filled only on request.
    pub clusters: Vec<ClusterView>,
    /// The rules that were on.
    pub rules: Vec<RuleDocs>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileOutcome {
    pub path: Arc<str>,
    /// Why it was not read, if so.
    pub skipped: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Summary {
    /// Files that were read. Skipped ones are not among them.
    pub files: usize,
    pub skipped: usize,
    pub objects: usize,
    pub workloads: usize,
    pub addons: usize,
    pub clusters: usize,
    pub exempted: usize,
    pub baselined: usize,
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
    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }

    /// The findings with errors first, and otherwise in order.
    pub fn worst_first(&self) -> Vec<&Finding> {
        Level::REPORTED
            .iter()
            .flat_map(|level| self.findings.iter().filter(move |finding| finding.level == *level))
            .collect()
    }
}

impl Summary {
    pub fn of(object: &Object) -> Self {
        let (workloads, addons) = (object.workload.is_some().into(), object.addon.is_some().into());
        Self { objects: 1, workloads, addons, ..Self::default() }
    }
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.skipped += other.skipped;
        self.objects += other.objects;
        self.workloads += other.workloads;
        self.addons += other.addons;
        self.clusters += other.clusters;
        self.exempted += other.exempted;
        self.baselined += other.baselined;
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
