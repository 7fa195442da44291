//! The commands that show a cluster rather than judge it.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::inputs::{Inputs, Job};
use super::{Status, console};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind, Result};
use crate::output::{self, ViewFormat};
use crate::rule::script;
use crate::scan::Request;
use crate::simulate::{ClusterView, Simulation};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// How to print it
    #[arg(long, value_enum, default_value_t = ViewFormat::Text)]
    format: ViewFormat,
    /// Write there instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct PlacementArgs {
    #[command(flatten)]
    pub view: Args,
    /// Show the order in which a new node comes up
    #[arg(long)]
    boot: bool,
}

pub fn placement(args: &PlacementArgs) -> Result<Status> {
    run(&args.view, if args.boot { output::boot::write } else { output::placement::write })
}

/// Findings are not shown, so neither rules nor exemptions are wanted. Only what is malformed
/// matters, as it makes placement unknown.
fn open_quietly(inputs: &Inputs) -> Result<Job<'_>> {
    let mut job = inputs.open()?;
    job.config.rules.keep_only_validity();
    job.config.exemptions.clear();
    Ok(job)
}

pub fn run(args: &Args, write: fn(ViewFormat, &[ClusterView], &mut dyn Write) -> io::Result<()>) -> Result<Status> {
    let job = open_quietly(&args.inputs)?;
    let mut report = job.scan(Request { wants_views: true, ..Request::default() })?;
    if let Some(file) = &args.output {
        job.refuse_to_overwrite_any(file, &report)?;
    }
    for finding in report.findings.iter().filter(|finding| finding.rejected && finding.object.is_none()) {
        let problem = format!("left out, as {}", finding.diagnostic.problem);
        let notice = Notice::new(NoticeKind::UncheckedText, finding.place(), problem, "`addonlint check` says more");
        report.log.notices.push(notice);
    }
    if !report.views.is_empty() {
        console::emit(args.output.as_deref(), true, |out| write(args.format, &report.views, out))?;
    } else if report.log.failures.is_empty() {
        let error = Diagnostic::new("no nodes are known").help("add InstanceGroups, an inventory or --nodes");
        report.log.failures.push(error);
    }
    Ok(if job.print_log(&report) { Status::Clean } else { Status::Failed })
}

pub fn overrides(inputs: &Inputs) -> Result<Status> {
    let job = open_quietly(inputs)?;
    let report = job.scan(Request::default())?;
    console::print(|out| output::overrides::write(&report.overrides, out))?;
    if job.config.facts.overrides.is_empty() {
        console::say("notice", "the config has no [[override]]; `addonlint check` shows those to add");
    }
    Ok(if job.print_log(&report) { Status::Clean } else { Status::Failed })
}

pub fn inspect(inputs: &Inputs) -> Result<Status> {
    let job = open_quietly(inputs)?;
    let seen = Mutex::new(Vec::new());
    let inspect =
        |cluster: &Arc<Simulation>| seen.lock().unwrap_or_else(PoisonError::into_inner).push(script::describe(cluster));
    let report = job.scan(Request { inspect: Some(&inspect), ..Request::default() })?;
    let mut clusters = seen.into_inner().unwrap_or_else(PoisonError::into_inner);
    clusters.sort_by_cached_key(ToString::to_string);
    console::print(|out| output::write_json(&serde_json::json!({"version": 1, "clusters": clusters}), out))?;
    Ok(if job.print_log(&report) { Status::Clean } else { Status::Failed })
}
