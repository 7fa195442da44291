//! The commands that show a cluster rather than judge it.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use wildmatch::WildMatch;

use super::inputs::{Inputs, Job};
use super::{Status, console};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind, Result};
use crate::base::words::{code, list};
use crate::output::{self, ViewFormat};
use crate::rule::script;
use crate::scan::Request;
use crate::simulate::{ClusterView, Selection, Simulation};

/// How many similar names to offer for a pattern that matches nothing.
const MOST_SUGGESTIONS: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Show only this cluster; repeatable, and * matches any text
    #[arg(long, value_name = "NAME")]
    cluster: Vec<String>,
    /// Show only this addon, or this family such as calico
    #[arg(long, value_name = "NAME")]
    addon: Vec<String>,
    /// Show only this host or node group
    #[arg(long, value_name = "NAME")]
    node: Vec<String>,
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
    job.config.selectors.clear();
    Ok(job)
}

pub fn run(args: &Args, write: fn(ViewFormat, &[ClusterView], &mut dyn Write) -> io::Result<()>) -> Result<Status> {
    let job = open_quietly(&args.inputs)?;
    let selection = Selection { addons: patterns(&args.addon), nodes: patterns(&args.node) };
    let mut report = job.scan(Request { wants_views: true, selection, ..Request::default() })?;
    if !report.views.is_empty() {
        narrow(&mut report.views, args)?;
    }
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

fn patterns(names: &[String]) -> Vec<WildMatch> {
    names.iter().map(|name| WildMatch::new(name)).collect()
}

/// Keeps the clusters that have what was asked for. An empty answer would read as "it runs nowhere".
fn narrow(views: &mut Vec<ClusterView>, args: &Args) -> Result<()> {
    require_matches("cluster", &args.cluster, views.iter().map(|view| &*view.name))?;
    views.retain(|view| Selection::matches(&patterns(&args.cluster), &view.name));
    let addons = views.iter().flat_map(|view| &view.rows).filter(|row| row.is_addon);
    require_matches(
        "addon",
        &args.addon,
        addons.flat_map(|row| row.family.as_deref().into_iter().chain([row.id.name()])),
    )?;
    require_matches("node", &args.node, views.iter().flat_map(|view| &view.nodes).map(String::as_str))?;
    views.retain(|view| !view.columns.is_empty() && (args.addon.is_empty() || view.addons().next().is_some()));
    Ok(())
}

fn require_matches<'a>(noun: &str, wanted: &[String], names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut names: Vec<&str> = names.collect::<BTreeSet<_>>().into_iter().collect();
    let Some(unmatched) = wanted.iter().find(|pattern| !names.iter().any(|name| WildMatch::new(pattern).matches(name)))
    else {
        return Ok(());
    };
    names.sort_by_key(|name| strsim::damerau_levenshtein(name, unmatched));
    let nearest = list(names.iter().take(MOST_SUGGESTIONS).map(|name| code(name)), "or");
    Err(Diagnostic::new(format!("there is no {noun} {}", code(unmatched))).help(format!("did you mean {nearest}?")))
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
