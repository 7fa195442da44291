use std::path::PathBuf;

use super::check::FailOn;
use super::inputs::Inputs;
use super::{Status, console};
use crate::catalog::{Catalog, GivenVersion};
use crate::diagnostic::{Diagnostic, Result};
use crate::distro;
use crate::output::{self, ViewFormat};
use crate::plan::Plan;
use crate::report::Report;
use crate::scan::Request;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// The release of kops or kubespray to compare with the one in use
    #[arg(long, value_name = "VERSION")]
    upgrade_to: GivenVersion,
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
    // A render is of one release only.
    let request = || Request { wants_views: true, ignores_renders: true, ..Request::default() };
    let before = job.scan(request())?;
    if !before.log.failures.is_empty() {
        job.print_log(&before);
        return Ok(Status::Failed);
    }
    job.config.set_release(&distribution_with(args.upgrade_to, &before)?.name, args.upgrade_to);
    let after = job.scan(request())?;
    if let Some(file) = &args.output {
        job.refuse_to_overwrite_any(file, &after)?;
    }
    let plan = Plan::between(&before, &after);
    console::emit(args.output.as_deref(), true, |out| output::plan::write(args.format, &plan, out))?;
    if !job.print_log(&after) {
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
