//! Runs the pipeline: paths to plans, plans to findings, findings to a sorted report.

mod assemble;
mod cache;
mod document;
mod file;
mod judge;
mod parallel;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use self::cache::Cache;
use crate::cluster::{Cluster, ClusterView};
use crate::config::Settings;
use crate::diagnostic::{Error, Result};
use crate::discover::{self, Discovery, Plan};
use crate::finding::Finding;
use crate::report::{Report, RuleDocs, Summary};
use crate::rule::Tier;
use crate::suppress::{self, Ignore};
use crate::text::Place;
use crate::words::list;

/// From this many files on, a cluster gets all threads to itself.
const LARGE_PLAN: usize = 200;

type Inspector<'a> = dyn Fn(&Arc<Cluster>) + Sync + 'a;

#[derive(Default)]
pub struct Request<'a> {
    pub paths: &'a [PathBuf],
    /// Check identical documents anew each time. The result is the same.
    pub no_reuse: bool,
    pub wants_views: bool,
    /// Sees each cluster, with all its objects, before it is dropped.
    pub inspect: Option<&'a Inspector<'a>>,
    /// Told how many files are done, of how many.
    pub progress: Option<&'a (dyn Fn(usize, usize) + Sync)>,
}

struct Scanner<'a> {
    settings: &'a Settings,
    request: &'a Request<'a>,
    cache: Cache,
    keeps_all_objects: bool,
    files_done: AtomicUsize,
    files_in_all: usize,
}

/// What remains of a cluster once it has been judged.
#[derive(Default)]
struct Outcome {
    findings: Vec<Finding>,
    ignores: Vec<Ignore>,
    unchecked: Vec<Place>,
    /// Its files, notices and failures.
    log: Discovery,
    summary: Summary,
    view: Option<ClusterView>,
    lacks_nodes: bool,
}

/// Fails for a broken script. A file that cannot be read, or nothing to lint, is one of the
/// report's failures instead.
pub fn scan(settings: &Settings, request: &Request<'_>) -> Result<Report> {
    let mut discovery = discover::discover(request.paths, settings)?;
    let plans = std::mem::take(&mut discovery.plans);
    let scanner = Scanner {
        cache: Cache::new(!request.no_reuse),
        keeps_all_objects: request.inspect.is_some()
            || settings.rules.enabled().any(|(_, rule)| rule.rule.needs_all_objects()),
        files_done: AtomicUsize::new(0),
        files_in_all: plans.iter().map(|plan| plan.files.len()).sum(),
        settings,
        request,
    };
    // Parallel loops within parallel loops would start new clusters while old ones wait, and so
    // set no bound on memory. A thread takes one small cluster, or all threads take a large one.
    let is_large = |plan: &Plan| plan.files.len() >= LARGE_PLAN || plans.len() < 2 * rayon::current_num_threads();
    let mut outcomes = Vec::new();
    for run in plans.chunk_by(|a, b| !is_large(a) && !is_large(b)) {
        outcomes.extend(parallel::try_map(run, true, |plan| scanner.cluster(plan, run.len() == 1))?);
    }
    // Freeing every tree one by one takes time that a process about to end need not spend.
    std::mem::forget(scanner.cache);
    report(settings, &plans, discovery, outcomes)
}

impl Scanner<'_> {
    fn cluster(&self, plan: &Plan, in_parallel: bool) -> Result<Outcome> {
        let read = |input: &_| {
            let scanned = self.file(input);
            let done = self.files_done.fetch_add(1, Ordering::Relaxed) + 1;
            self.request.progress.inspect(|progress| progress(done, self.files_in_all));
            scanned
        };
        let files = parallel::try_map(&plan.files, in_parallel, read)?;
        let mut outcome = Outcome::default();
        let assembled = self.assemble(plan, files, &mut outcome)?;
        self.request.inspect.inspect(|inspect| inspect(&assembled.cluster));
        outcome.findings = self.judge(plan, &assembled)?;
        outcome.view = self.request.wants_views.then(|| ClusterView::new(&assembled.cluster)).flatten();
        outcome.lacks_nodes =
            assembled.cluster.nodes.is_empty() && outcome.summary.addons + outcome.summary.clusters > 0;
        Ok(outcome)
    }
}

fn report(settings: &Settings, plans: &[Plan], discovery: Discovery, outcomes: Vec<Outcome>) -> Result<Report> {
    let mut report = Report {
        files: discovery.files,
        notices: discovery.notices,
        failures: discovery.failures,
        ..Report::default()
    };
    let (mut ignores, mut without_nodes) = (Vec::new(), BTreeSet::new());
    for (plan, outcome) in plans.iter().zip(outcomes) {
        report.findings.extend(outcome.findings);
        report.files.extend(outcome.log.files);
        report.notices.extend(
            outcome.unchecked.iter().map(|at| format!("{at}: this is no valid manifest, and so was not checked")),
        );
        report.unchecked.extend(outcome.unchecked);
        report.notices.extend(outcome.log.notices);
        report.failures.extend(outcome.log.failures);
        report.clusters.extend(outcome.view);
        ignores.extend(outcome.ignores);
        without_nodes.extend(outcome.lacks_nodes.then(|| plan.name.as_deref().unwrap_or("these manifests")));
        report.summary += outcome.summary;
    }
    report.files.sort();
    report.files.dedup();
    report.summary.skipped = report.files.iter().filter(|file| file.skipped.is_some()).count();
    report.summary.files = report.files.len() - report.summary.skipped;
    report.findings.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    report.findings.dedup_by(|a, b| a.sort_key().cmp(&b.sort_key()).is_eq());
    report.clusters.sort_by(|a, b| a.name.cmp(&b.name));

    let summary = report.summary;
    if summary.objects + summary.clusters == 0 && report.findings.is_empty() && report.failures.is_empty() {
        let hint = "point addonlint at the output of `kops update cluster --target=terraform`, rendered manifests, a Cluster spec or an inventory; --verbose lists the files that were skipped";
        report
            .failures
            .push(Error::new("found no Kubernetes object, kops Cluster spec or kubespray inventory").hint(hint));
    } else if summary.objects > 0 && summary.addons + summary.clusters == 0 {
        report
            .notices
            .push("none of the objects is a system addon; --all-workloads treats every workload as one".to_owned());
    }
    let need_nodes: Vec<&str> = settings
        .rules
        .enabled()
        .filter(|(_, rule)| rule.rule.meta().tier == Tier::Placement)
        .map(|(_, rule)| &*rule.id)
        .collect();
    if !without_nodes.is_empty() && !need_nodes.is_empty() {
        let (rules, clusters) = (list(need_nodes, "and"), list(without_nodes, "and"));
        report.notices.push(format!(
            "skipped {rules} for {clusters}, as no nodes are known; add InstanceGroups, --inventory or --nodes"
        ));
    }
    ignores.sort_by(|a, b| (&a.comment.path, a.comment.start).cmp(&(&b.comment.path, b.comment.start)));
    ignores.dedup();
    suppress::exempt(&mut report, &ignores, settings);
    let mut seen = BTreeSet::new();
    report.notices.retain(|notice| seen.insert(notice.clone()));
    report.failures.sort();
    report.failures.dedup();
    report.rules = settings.rules.enabled().map(|(_, rule)| RuleDocs::of(rule)).collect();
    Ok(report)
}
