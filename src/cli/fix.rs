use super::inputs::Inputs;
use super::{Status, console};
use crate::base::diagnostic::{NoticeKind, Result};
use crate::base::words::{count, printable};
use crate::finding::Finding;
use crate::fix::{Fixer, Left, Outcome, Patch};
use crate::output;
use crate::scan::Request;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Print the edits and write nothing
    #[arg(long)]
    diff: bool,
}

pub fn run(args: &Args) -> Result<Status> {
    let job = args.inputs.open_with_all_rules()?;
    let scan = |workspace: &Workspace| job.scan_in(workspace, Request { wants_files: true, ..Request::default() });
    let report = scan(&job.workspace)?;
    // If some files failed to load, an edit based on the rest of the cluster may be wrong.
    if !report.log.failures.is_empty() {
        job.print_log(&report);
        return Ok(Status::Failed);
    }
    let fixer = Fixer {
        workspace: &job.workspace,
        paths: &args.inputs.paths,
        scan: &scan,
        rules: &job.config.rules,
        only: &args.inputs.only,
    };
    let Outcome { patches, fixed, left } = fixer.plan(&report)?;
    if args.diff {
        for patch in &patches {
            let before = job.workspace.exists(patch.path()).then(|| patch.before.as_str());
            console::print(|out| output::diff::write(patch.file.path(), before, &patch.after, out))?;
        }
    } else {
        write_all(&patches)?;
        for finding in &fixed {
            console::print(|out| writeln!(out, "fixed {}", printable(&describe(finding))))?;
        }
    }
    for Left { finding, reason } in &left {
        console::say("left", &format!("{}: {reason}", describe(finding)));
    }
    for notice in report.log.notices.iter().filter(|notice| notice.kind == NoticeKind::AmbiguousCluster) {
        console::say("notice", &notice.to_string());
    }
    let outcome = match count(fixed.len(), "finding") {
        _ if fixed.is_empty() => "no edit is sure to be right; `addonlint check` lists what remains".to_owned(),
        findings if args.diff => format!("this would fix {findings}"),
        findings => format!("fixed {findings}; check again, with a new render if you keep one"),
    };
    console::say("fix", &outcome);
    Ok(Status::Clean)
}

/// The edits were checked together, so after a failure the user must know which were made.
fn write_all(patches: &[Patch]) -> Result<()> {
    for (written, patch) in patches.iter().enumerate() {
        if let Err(error) = patch.write() {
            let changed: Vec<&str> = patches[..written].iter().map(|patch| patch.file.path()).collect();
            return Err(error.help(match &changed[..] {
                [] => "no file was changed; make this one writable, and run fix again".to_owned(),
                _ => format!(
                    "these files were changed: {}; make this one writable, and run fix again",
                    changed.join(", ")
                ),
            }));
        }
    }
    Ok(())
}

fn describe(finding: &Finding) -> String {
    format!("{}: {} [{}]", finding.remedy.source.as_ref().unwrap_or(finding.place()), finding.headline(), finding.rule)
}
