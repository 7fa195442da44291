use std::collections::BTreeSet;
use std::path::PathBuf;

use super::check::{FailOn, accept_baseline};
use super::inputs::{Inputs, Job};
use super::{Status, console};
use crate::base::diagnostic::{Diagnostic, Notice, Result};
use crate::base::words::{code, list, nearest};
use crate::catalog::{Catalog, GivenVersion};
use crate::diff::plan::Plan;
use crate::distro;
use crate::model::Loss;
use crate::output::{self, ViewFormat};
use crate::report::Report;
use crate::scan::Request;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// The git revision or directory to compare with; BRANCH... is where HEAD left that branch
    #[arg(long, value_name = "REF|DIR", required_unless_present_any = ["upgrade_to", "without"])]
    base: Option<String>,
    /// Instead, the release of kops or kubespray to compare with the one in use
    #[arg(long, value_name = "VERSION", conflicts_with = "base")]
    upgrade_to: Option<GivenVersion>,
    /// Instead, what losing this zone, host or group does; repeatable
    #[arg(long, value_name = "zone=ZONE|node=NAME", conflicts_with_all = ["base", "upgrade_to"])]
    without: Vec<Loss>,
    /// How to print it
    #[arg(long, value_enum, default_value_t = ViewFormat::Text)]
    format: ViewFormat,
    /// Write there instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The lowest level of a new finding that gives exit status 1
    #[arg(long, value_enum, value_name = "LEVEL", default_value_t = FailOn::Error)]
    fail_on: FailOn,
}

pub fn run(args: &Args) -> Result<Status> {
    let mut job = args.inputs.open()?;
    let request = Request { wants_views: true, ..Request::default() };
    let mut report = match args.upgrade_to {
        Some(release) => {
            let today = job.scan(Request::default())?;
            if !today.log.failures.is_empty() {
                job.print_log(&today);
                return Ok(Status::Failed);
            }
            job.config.facts.set_release(&distribution_with(release, &today)?.name, release);
            // A render comes from one release, so both sides use predictions instead.
            job.scan_against_config(&args.inputs.open()?.config, Request { ignores_renders: true, ..request })?
        }
        None => match &args.base {
            Some(base) => job.scan_against(base, request)?,
            None => without(&args.without, &job, request)?,
        },
    };
    if let Some(file) = &args.output {
        job.refuse_to_overwrite_any(file, &report)?;
    }
    if let Some(path) = &job.config.baseline {
        accept_baseline(path, false, &job, &mut report)?;
    }
    if let Some(base) = &report.base {
        // A notice that the base has too says nothing about the change.
        let key = |notice: &Notice| (notice.diagnostic.place.path().to_owned(), notice.diagnostic.problem.clone());
        let old: BTreeSet<_> = base.log.notices.iter().map(key).collect();
        report.log.notices.retain(|notice| !old.contains(&key(notice)));
    }
    // The plan of an incomplete scan would show addons as gone.
    if let Some(plan) = Plan::of(&report).filter(|_| report.log.failures.is_empty()) {
        let file = args.output.as_deref();
        console::emit(file, true, |out| output::plan::write(args.format, &plan, console::width(file), out))?;
    }
    if !job.print_log(&report) {
        return Ok(Status::Failed);
    }
    let fails = report.findings.iter().any(|finding| !finding.is_old() && args.fail_on.is_reached_by(finding.level));
    Ok(if fails { Status::Findings } else { Status::Clean })
}

/// Plans the loss of zones or nodes. Fails for a name that no cluster has, because the resulting
/// empty plan would look like good news.
fn without<'a>(losses: &'a [Loss], job: &Job<'_>, request: Request<'a>) -> Result<Report> {
    let report = job.scan_against_config(&job.config, Request { without: losses, ..request })?;
    let known = report.base.iter().flat_map(|base| &base.losable);
    let Some(unknown) =
        losses.iter().find(|loss| report.log.failures.is_empty() && known.clone().all(|known| known != *loss))
    else {
        return Ok(report);
    };
    let names: Vec<&str> = known.filter(|known| known.noun() == unknown.noun()).map(Loss::name).collect();
    let help = match nearest(unknown.name(), names.iter().copied()) {
        _ if names.is_empty() => {
            "a node's zone comes from its group's subnets, or from the label topology.kubernetes.io/zone".to_owned()
        }
        Some(meant) if matches!(unknown, Loss::Node(_)) => format!("did you mean {}?", code(meant)),
        _ => format!("there are {}", list(names, "and")),
    };
    Err(Diagnostic::new(format!("no cluster has the {} {}", unknown.noun(), code(unknown.name()))).help(help))
}

/// The scanned distribution that this release belongs to. The major number decides: kops is 1.x and
/// kubespray is 2.x.
fn distribution_with(release: GivenVersion, report: &Report) -> Result<&'static Catalog> {
    let has_same_major = |catalog: &&Catalog| {
        let mut clusters = report.clusters.iter().filter(|cluster| cluster.distribution == catalog.name);
        clusters.any(|cluster| cluster.release.is_some_and(|in_use| in_use.major == release.line.major))
    };
    distro::installers().find(has_same_major).ok_or_else(|| {
        Diagnostic::new(format!("no cluster here is of a distribution with a release {}", release.line))
            .help("give a release of kops for a Cluster spec, or of kubespray for an inventory")
    })
}
