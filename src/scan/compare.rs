//! Scans the base beside the head.

use std::sync::OnceLock;

use super::assemble::{finish, gather};
use super::cluster::{Outcome, ReadCluster};
use super::{Base, Caches, Request, Scanner, Side, each_cluster};
use crate::base::diagnostic::Result;
use crate::catalog::{Release, ReleaseInUse};
use crate::config::Config;
use crate::diff::{counterparts, findings};
use crate::load::discover::{self, Discovery};
use crate::report::Report;
use crate::report::suppress::hidden;
use crate::workspace::Workspace;

pub fn scan(config: &Config, workspace: &Workspace, request: &Request<'_>, base: Base<'_>) -> Result<Report> {
    let Discovery { clusters, log } = discover::discover(request.paths, config.load_options(), workspace)?;
    let cache = Caches::new(!request.no_reuse);
    let mut earlier = discover::discover(base.paths, base.config.load_options(), base.workspace)?;
    let counterparts = counterparts::pair(&clusters, &mut earlier.clusters, [workspace, base.workspace]);
    let of_head = Scanner::new(config, workspace, request, &cache, &clusters, Side::Head);
    let of_base = Scanner::new(base.config, base.workspace, request, &cache, &earlier.clusters, Side::Base);
    let base_outcomes: Vec<OnceLock<Outcome>> = earlier.clusters.iter().map(|_| OnceLock::new()).collect();

    // A cluster and its counterpart are scanned together, while they can share their documents.
    let outcomes = each_cluster(&clusters, |index, in_parallel| {
        let mut now = of_head.read(&clusters[index], in_parallel)?;
        let mut counterpart = None;
        if let Some(index) = counterparts[index] {
            let scanned = of_base.read(&earlier.clusters[index], in_parallel).and_then(|mut before| {
                if let Some(release) = release_for_both(&before, &now) {
                    of_base.assume(&mut before, release)?;
                    of_head.assume(&mut now, release)?;
                }
                of_base.finish(before, None)
            });
            let (outcome, cluster) = scanned
                .map_or_else(|error| (Outcome::failed(error), None), |(outcome, cluster)| (outcome, Some(cluster)));
            base_outcomes[index].get_or_init(|| outcome);
            counterpart = cluster;
        }
        Ok(of_head.finish(now, counterpart.as_deref())?.0)
    })?;
    each_cluster(&earlier.clusters, |index, in_parallel| {
        base_outcomes[index]
            .get_or_init(|| of_base.cluster(&earlier.clusters[index], in_parallel).unwrap_or_else(Outcome::failed));
        Ok(())
    })?;
    drop(cache);

    let base_outcomes = base_outcomes.into_iter().filter_map(OnceLock::into_inner).collect();
    let (mut before, base_ignores) = gather(base.config, &earlier.clusters, earlier.log, base_outcomes);
    let (mut report, ignores) = gather(config, &clusters, log, outcomes);
    super::assemble::remark_on_empty_scan(&mut report);
    // This comes before anything is exempted, since a comment that comes or goes changes no cluster.
    let head = findings::Side { report: &mut report, workspace };
    findings::compare(
        head,
        findings::Side { report: &mut before, workspace: base.workspace },
        &config.rules,
        base.absent_changes,
    );
    finish(&mut before, base_ignores, config);
    before.keep_only_new();
    finish(&mut report, ignores, config);
    crate::report::suppress::count_expired_as_new(&mut report, config);
    hidden::record(&mut report, &mut before, config, base.former);
    Ok(Report { base: Some(Box::new(before)), ..report })
}

/// Where a release is only assumed, a change must not seem to upgrade it. The side that shows a
/// release decides. Failing that, it is the newest that fits the Kubernetes of both.
fn release_for_both(before: &ReadCluster<'_>, now: &ReadCluster<'_>) -> Option<ReleaseInUse> {
    let releases = &now.files.distribution?.catalog().derived()?.releases;
    let (before, now) = (&before.descriptions[0], &now.descriptions[0]);
    let (old, new) = (before.release?, now.release?);
    if old.line.major != new.line.major {
        return None;
    }
    let fits_base = |release: &Release| releases.fitting(before.kubernetes).any(|other| other == *release);
    let common = releases.fitting(now.kubernetes).rfind(fits_base).map(|checked_as| ReleaseInUse {
        line: checked_as.line,
        lowest_line: checked_as.line,
        checked_as,
        ..new
    });
    [new, old].into_iter().find(|release| !release.is_assumed).or(common).or(Some(new))
}
