use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Status, console};
use crate::base::diagnostic::{InFile, Result};
use crate::base::text::{absolute, display_path, repository_root};
use crate::base::words::{count, list, printable};
use crate::config::{self, Flags};
use crate::report::Report;
use crate::scan::{self, Request};
use crate::workspace::{Workspace, default_branch, write_new};
use crate::yaml::emit;

const WORKFLOW: &str = ".github/workflows/addonlint.yml";
const UNKNOWN_OWNER: &str = "OWNER";

#[derive(clap::Args)]
pub struct Args {
    /// Write only the config
    #[arg(long)]
    no_workflow: bool,
    /// The action for the workflow to use
    #[arg(long, value_name = "OWNER/REPO@REF", default_value_t = default_action())]
    action: String,
}

/// A release build knows the repository that it was built in.
fn default_action() -> String {
    let repository =
        option_env!("ADDONLINT_REPOSITORY").map_or_else(|| format!("{UNKNOWN_OWNER}/addonlint"), str::to_owned);
    format!("{repository}@v{}", env!("CARGO_PKG_VERSION"))
}

pub fn run(args: &Args) -> Result<Status> {
    let workspace = Arc::new(Workspace::on_disk());
    let config = config::load(&Flags { isolated: true, ..Flags::default() }, &workspace)?;
    let report = scan::scan(&config, &workspace, &Request { paths: &[PathBuf::from(".")], ..Request::default() })?;
    let workload = without_settings(&report).unwrap_or("cert-manager*");
    let found = describe(&report);
    console::say("found", &found);
    let text = include_str!("templates/addonlint.toml")
        .replace("@FOUND@", &printable(&format!("When this was written, addonlint found {found}.")))
        .replace("@RELEASES@", &release_lines(&report))
        + helm_entries(&report).as_str();
    offer(Path::new(config::FILE_NAME), &text.replace("@WORKLOAD@", &printable(workload)))?;

    let here = absolute(Path::new(""));
    let root = repository_root(&here).unwrap_or(&here);
    if !args.no_workflow
        && offer(&root.join(WORKFLOW), &workflow(&args.action, root, &here))?
        && args.action.starts_with(UNKNOWN_OWNER)
    {
        console::say(
            "next",
            &format!(
                "in that workflow, replace {UNKNOWN_OWNER} with the owner of the addonlint repository that you use"
            ),
        );
    }
    if report.unread.iter().any(|unread| ["chart", "template"].contains(&unread.cause)) {
        console::say(
            "next",
            "`addonlint check --render` also checks charts and templates; in the workflow, set `render: true`",
        );
    }
    if !report.findings.is_empty() {
        console::say(
            "next",
            &format!(
                "`addonlint check` shows {}; {} says how to accept them",
                count(report.findings.len(), "finding"),
                config::FILE_NAME
            ),
        );
    }
    Ok(Status::Clean)
}

/// A job starts at the root of the repository, and would not find a config in a directory below it.
fn workflow(action: &str, root: &Path, directory: &Path) -> String {
    let branch = default_branch(root).unwrap_or_else(|| "main".to_owned());
    let mut text = include_str!("templates/workflow.yml")
        .replace("@ACTION@", action)
        .replace("@BRANCH@", &emit::flow(&branch.into()));
    let steps: Vec<_> = directory.strip_prefix(root).into_iter().flatten().map(OsStr::to_string_lossy).collect();
    if !steps.is_empty() {
        text += &format!("          working-directory: {}\n", emit::flow(&steps.join("/").into()));
    }
    text
}

/// The version keys for the new config, commented out. An active key outranks the release that the
/// files show, and so would hide the next upgrade.
fn release_lines(report: &Report) -> String {
    let mut lines = BTreeSet::new();
    for cluster in &report.clusters {
        let Some(release) = cluster.release else { continue };
        let why = match &cluster.release_evidence {
            Some(evidence) => format!("found in {}, which addonlint keeps reading", printable(evidence.place.path())),
            None => "assumed; set it to the release that you run".to_owned(),
        };
        lines.insert(format!("\n# {}_version = \"{release}\" # {why}", cluster.distribution));
    }
    if lines.is_empty() {
        lines.insert("\n# kops_version = \"1.34\"\n# kubespray_version = \"2.29\"".to_owned());
    }
    format!("# The release in use.{}", lines.into_iter().collect::<String>())
}

/// The releases that scripts install. One of which a part is unknown is left as a comment to fill in.
fn helm_entries(report: &Report) -> String {
    let snippets = report.findings.iter().filter_map(|finding| finding.remedy.snippet.as_ref());
    let entries: BTreeSet<&str> =
        snippets.map(|snippet| snippet.text.as_str()).filter(|text| text.starts_with("[[helm]]")).collect();
    let mut text = String::new();
    for entry in entries {
        let prefix = if entry.contains("\n#") { "# " } else { "" };
        text += "\n# `addonlint check --render` checks this release.\n";
        text.extend(entry.lines().map(|line| format!("{prefix}{}\n", line.trim_start_matches("# "))));
    }
    text
}

/// A workload that lacks requests, none of which a setting can add.
fn without_settings(report: &Report) -> Option<&str> {
    let lacking = report.findings.iter().filter(|finding| &*finding.rule == "missing-requests");
    let (unsettable, settable): (Vec<_>, Vec<_>) = lacking.partition(|finding| finding.remedy.settings.is_empty());
    let finding = unsettable.into_iter().find(|finding| settable.iter().all(|other| other.object != finding.object))?;
    Some(finding.object.as_ref()?.name())
}

fn describe(report: &Report) -> String {
    let addons = count(report.summary.addons, "addon");
    match report.clusters.len() {
        0 if report.summary.objects == 0 => "no manifest, Cluster spec or inventory".to_owned(),
        0 => format!("{addons}, and no nodes to place them on"),
        clusters => format!(
            "{addons} and {}: {}",
            count(clusters, "cluster"),
            list(report.clusters.iter().map(|cluster| &cluster.name.unique), "and")
        ),
    }
}

/// Returns whether the file was written.
fn offer(path: &Path, text: &str) -> Result<bool> {
    let is_new = path.symlink_metadata().is_err();
    if is_new {
        write_new(path, text.as_bytes()).in_file(path)?;
    }
    console::say(if is_new { "wrote" } else { "kept" }, &display_path(path));
    Ok(is_new)
}
