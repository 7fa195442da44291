use std::path::PathBuf;

use super::check::{FailOn, accept_baseline};
use super::inputs::Inputs;
use super::{Status, console};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::catalog::{Catalog, GivenVersion};
use crate::diff::plan::Plan;
use crate::distro;
use crate::output::{self, ViewFormat};
use crate::report::Report;
use crate::scan::Request;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// The git revision or directory to compare with
    #[arg(long, value_name = "REF|DIR", required_unless_present = "upgrade_to")]
    base: Option<String>,
    /// Instead, the release of kops or kubespray to compare with the one in use
    #[arg(long, value_name = "VERSION", conflicts_with = "base")]
    upgrade_to: Option<GivenVersion>,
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
            // A render is of one release only.
            job.scan_against_config(&args.inputs.open()?.config, Request { ignores_renders: true, ..request })?
        }
        None => job.scan_against(args.base.as_deref().unwrap_or_default(), request)?,
    };
    if let Some(file) = &args.output {
        job.refuse_to_overwrite_any(file, &report)?;
    }
    if let Some(path) = &job.config.baseline {
        accept_baseline(path, false, &job, &mut report)?;
    }
    let plan = Plan::of(&report);
    // The plan of an incomplete scan would show addons as gone.
    if report.log.failures.is_empty() {
        console::emit(args.output.as_deref(), true, |out| output::plan::write(args.format, &plan, out))?;
    }
    if !job.print_log(&report) {
        return Ok(Status::Failed);
    }
    let fails = plan.new.iter().any(|finding| args.fail_on.is_reached_by(finding.level));
    Ok(if fails { Status::Findings } else { Status::Clean })
}

/// No two distributions share a major number.
fn distribution_with(release: GivenVersion, report: &Report) -> Result<&'static Catalog> {
    let is_its = |catalog: &&Catalog| {
        let mut clusters = report.clusters.iter().filter(|cluster| cluster.distribution == catalog.name);
        clusters.any(|cluster| cluster.release.is_some_and(|own| own.major == release.line.major))
    };
    distro::installers().find(is_its).ok_or_else(|| {
        Diagnostic::new(format!("no cluster here is of a distribution with a release {}", release.line))
            .help("give a release of kops for a Cluster spec, or of kubespray for an inventory")
    })
}
