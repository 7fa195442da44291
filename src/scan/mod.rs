//! Runs the pipeline: from paths to each cluster's files, then to findings, then to a sorted
//! report.

mod assemble;
mod cluster;
mod compare;
mod judge;
mod objects;
mod summarize;
mod variants;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::diagnostic::Result;
use crate::base::parallel;
use crate::config::{Config, Former};
use crate::distro::Pins;
use crate::load::discover::{self, ClusterFiles, Discovery};
use crate::load::{Cache, SharedFiles};
use crate::model::Loss;
use crate::reconcile::ObjectCache;
use crate::report::Report;
use crate::simulate::Selection;
use crate::simulate::Simulation;
use crate::workspace::Workspace;

/// From this many files on, a cluster gets all threads to itself.
const LARGE_CLUSTER: usize = 200;

type Inspector<'a> = dyn Fn(&Arc<Simulation>) + Sync + 'a;

#[derive(Default)]
pub struct Request<'a> {
    pub paths: &'a [PathBuf],
    /// Check identical documents anew each time. The result is the same.
    pub no_reuse: bool,
    pub wants_views: bool,
    /// What those views are to show.
    pub selection: Selection,
    /// Record the files of each cluster.
    pub wants_files: bool,
    /// Predict each addon of a source, even if its render is there.
    pub ignores_renders: bool,
    /// Sees each cluster, with all its objects, before it is dropped.
    pub inspect: Option<&'a Inspector<'a>>,
    /// Told how many files are done, of how many.
    pub progress: Option<&'a (dyn Fn(usize, usize) + Sync)>,
    pub base: Option<Base<'a>>,
    /// Zones and nodes that the head has lost, and the base still has.
    pub without: &'a [Loss],
}

/// What to compare with. Its config has the same rules.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub config: &'a Config,
    pub workspace: &'a Workspace,
    pub paths: &'a [PathBuf],
    /// What has changed, and is not in the work tree to be compared.
    pub absent_changes: &'a [PathBuf],
    pub former: Option<&'a Former>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    /// There is no base.
    Only,
    Head,
    Base,
}

/// Work that identical documents share, within one scan or between a head and its base.
struct Caches {
    documents: Cache,
    predictions: ObjectCache,
}

impl Caches {
    fn new(is_on: bool) -> Self {
        Self { documents: Cache::new(is_on), predictions: ObjectCache::new(is_on) }
    }
}

struct Scanner<'a> {
    config: &'a Config,
    workspace: &'a Workspace,
    request: &'a Request<'a>,
    side: Side,
    cache: &'a Caches,
    shared_files: SharedFiles,
    pins: Pins,
    keeps_all_objects: bool,
    has_several_clusters: bool,
    files_done: AtomicUsize,
    /// A render counts as one more file.
    files_in_all: AtomicUsize,
}

/// Fails for a broken script. A file that cannot be read, or nothing to lint, is one of the
/// report's failures instead.
pub fn scan(config: &Config, workspace: &Workspace, request: &Request<'_>) -> Result<Report> {
    if let Some(base) = request.base {
        return compare::scan(config, workspace, request, base);
    }
    let Discovery { clusters, log } = discover::discover(request.paths, config.load_options(), workspace)?;
    let cache = Caches::new(!request.no_reuse);
    let scanner = Scanner::new(config, workspace, request, &cache, &clusters, Side::Only);
    let outcomes = each_cluster(&clusters, |index, in_parallel| scanner.cluster(&clusters[index], in_parallel))?;
    // The report and its outputs can then use that memory.
    drop(cache);
    let (mut report, ignores) = assemble::gather(config, &clusters, log, outcomes);
    assemble::remark_on_empty_scan(&mut report);
    assemble::finish(&mut report, ignores, config);
    Ok(report)
}

/// Runs `work` for each cluster, passing its index and whether it may use all threads.
fn each_cluster<T: Send>(clusters: &[ClusterFiles], work: impl Fn(usize, bool) -> Result<T> + Sync) -> Result<Vec<T>> {
    // Parallel loops within parallel loops would start new clusters while old ones wait, and so
    // set no bound on memory. A thread takes one small cluster, or all threads take a large one.
    let is_large = |index: usize| {
        clusters[index].manifests.len() >= LARGE_CLUSTER || clusters.len() < 2 * rayon::current_num_threads()
    };
    let indices: Vec<usize> = (0..clusters.len()).collect();
    let mut results = Vec::new();
    for run in indices.chunk_by(|a, b| !is_large(*a) && !is_large(*b)) {
        results.extend(parallel::try_map(run, true, |index| work(*index, run.len() == 1))?);
    }
    Ok(results)
}

impl<'a> Scanner<'a> {
    fn new(
        config: &'a Config,
        workspace: &'a Workspace,
        request: &'a Request<'a>,
        cache: &'a Caches,
        clusters: &[ClusterFiles],
        side: Side,
    ) -> Self {
        Self {
            keeps_all_objects: request.inspect.is_some()
                || config.rules.enabled().any(|(_, rule)| rule.rule.needs_all_objects()),
            shared_files: SharedFiles::default(),
            pins: Pins::default(),
            has_several_clusters: clusters.iter().filter(|files| files.name.is_some()).count() > 1,
            files_done: AtomicUsize::new(0),
            files_in_all: clusters.iter().map(|files| files.manifests.len()).sum::<usize>().into(),
            config,
            workspace,
            request,
            side,
            cache,
        }
    }

    fn count_file(&self) {
        let done = self.files_done.fetch_add(1, Ordering::Relaxed) + 1;
        if let Some(progress) = self.request.progress.filter(|_| self.side != Side::Base) {
            progress(done, self.files_in_all.load(Ordering::Relaxed));
        }
    }
}
