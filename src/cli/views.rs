//! The commands that show a cluster rather than judge it.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::inputs::Inputs;
use super::{Status, console};
use crate::cluster::{Cluster, ClusterView};
use crate::config::Settings;
use crate::diagnostic::{Error, Result};
use crate::output::{self, ViewFormat};
use crate::rule::script;
use crate::scan::Request;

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

/// Findings are not shown, so neither rules nor exemptions are wanted. Only what is malformed
/// matters, as it makes placement unknown.
fn quiet_settings(inputs: &Inputs) -> Result<Settings> {
    let mut settings = inputs.settings()?;
    settings.rules.keep_only_validity();
    settings.exemptions.clear();
    Ok(settings)
}

pub fn run(args: &Args, write: fn(ViewFormat, &[ClusterView], &mut dyn Write) -> io::Result<()>) -> Result<Status> {
    let mut report =
        args.inputs.scan(&quiet_settings(&args.inputs)?, Request { wants_views: true, ..Request::default() })?;
    let unreadable = report.findings.iter().filter(|finding| finding.rejected && finding.object.is_none());
    report
        .notices
        .extend(unreadable.map(|finding| format!("{}: left out, as {}", finding.location, finding.wording.problem)));
    if let Some(file) = &args.output {
        console::refuse_to_overwrite_input(file, &report)?;
    }
    if !report.clusters.is_empty() {
        console::emit(args.output.as_deref(), true, |out| write(args.format, &report.clusters, out))?;
    } else if report.failures.is_empty() {
        report
            .failures
            .push(Error::new("no nodes are known").hint("add kops InstanceGroups, a kubespray inventory or --nodes"));
    }
    Ok(if args.inputs.remark_on(&report) { Status::Clean } else { Status::Failed })
}

pub fn inspect(inputs: &Inputs) -> Result<Status> {
    let seen = Mutex::new(Vec::new());
    let inspect =
        |cluster: &Arc<Cluster>| seen.lock().unwrap_or_else(PoisonError::into_inner).push(script::describe(cluster));
    let report = inputs.scan(&quiet_settings(inputs)?, Request { inspect: Some(&inspect), ..Request::default() })?;
    let mut clusters = seen.into_inner().unwrap_or_else(PoisonError::into_inner);
    clusters.sort_by_cached_key(ToString::to_string);
    console::print(|out| output::write_json(&serde_json::json!({"version": 1, "clusters": clusters}), out))?;
    Ok(if inputs.remark_on(&report) { Status::Clean } else { Status::Failed })
}
