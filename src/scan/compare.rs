//! Scans the base beside the head.

use std::sync::OnceLock;

use super::assemble::{finish, gather};
use super::cluster::Outcome;
use super::{Base, Caches, Request, Scanner, Side, each_cluster};
use crate::base::diagnostic::Result;
use crate::config::Config;
use crate::diff::{counterparts, findings};
use crate::load::discover::{self, Discovery};
use crate::report::{Report, suppress};
use crate::workspace::Workspace;

pub fn scan(config: &Config, workspace: &Workspace, request: &Request<'_>, base: Base<'_>) -> Result<Report> {
    let Discovery { clusters, log } = discover::discover(request.paths, config.load_options(), workspace)?;
    let cache = Caches::new(!request.no_reuse);
    let mut earlier = discover::discover(base.paths, base.config.load_options(), base.workspace)?;
    let counterparts = counterparts::pair(&clusters, &mut earlier.clusters, [workspace, base.workspace]);
    let scanner = Scanner::new(config, workspace, request, &cache, &clusters, Side::Head);
    let of_base = Scanner::new(base.config, base.workspace, request, &cache, &earlier.clusters, Side::Base);
    let base_outcomes: Vec<OnceLock<Outcome>> = earlier.clusters.iter().map(|_| OnceLock::new()).collect();
    let scan_base = |index: usize, in_parallel| {
        let scanned = of_base.cluster(&earlier.clusters[index], in_parallel, None);
        let mut outcome = scanned.unwrap_or_else(Outcome::failed);
        let cluster = outcome.judged.take();
        base_outcomes[index].get_or_init(|| outcome);
        cluster
    };
    // Each cluster follows its twin, while their documents are still there to be shared.
    let outcomes = each_cluster(&clusters, |index, in_parallel| {
        scanner.cluster(
            &clusters[index],
            in_parallel,
            counterparts[index].and_then(|counterpart| scan_base(counterpart, in_parallel)),
        )
    })?;
    each_cluster(&earlier.clusters, |index, in_parallel| {
        Ok(base_outcomes[index].get().is_none() && scan_base(index, in_parallel).is_some())
    })?;
    drop(cache);

    let base_outcomes = base_outcomes.into_iter().filter_map(OnceLock::into_inner).collect();
    let (mut before, base_ignores) = gather(base.config, &earlier.clusters, earlier.log, base_outcomes);
    let (mut report, ignores) = gather(config, &clusters, log, outcomes);
    // Before anything is exempted, as a comment that comes or goes changes no cluster.
    let head = findings::Side { report: &mut report, workspace };
    findings::compare(head, findings::Side { report: &mut before, workspace: base.workspace }, &config.rules);
    suppress::exempt(&mut before, base_ignores, config);
    before.keep_only_new();
    finish(&mut report, ignores, config);
    Ok(Report { base: Some(Box::new(before)), ..report })
}
