use super::inputs::Inputs;
use super::{Status, console};
use crate::base::diagnostic::Result;
use crate::base::words::{count, printable};
use crate::finding::Finding;
use crate::fix;
use crate::output;
use crate::scan::Request;

/// One edit can uncover another, as when a renamed variable turns out to hold `70MB`.
const MOST_PASSES: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Print the edits and write nothing
    #[arg(long)]
    diff: bool,
}

fn describe(finding: &Finding) -> String {
    format!(
        "{}: {} [{}]",
        finding.remedy.source.as_ref().unwrap_or(&finding.diagnostic.place),
        finding.headline(),
        finding.rule
    )
}

pub fn run(args: &Args) -> Result<Status> {
    let job = args.inputs.open()?;
    let mut fixed = 0;
    for pass in 1.. {
        let report = job.scan(Request::default())?;
        // An edit that rests on half a cluster may be wrong.
        if !report.log.failures.is_empty() {
            job.print_log(&report);
            return Ok(Status::Failed);
        }
        let plan = fix::plan(&report.findings, &job.workspace)?;
        if args.diff {
            for patch in &plan.patches {
                console::print(|out| output::diff::write(patch.file.path(), patch.before.as_str(), &patch.after, out))?;
            }
        } else {
            job.workspace.forget();
            for patch in &plan.patches {
                patch.write()?;
            }
            for finding in &plan.fixed {
                console::print(|out| writeln!(out, "fixed {}", printable(&describe(finding))))?;
            }
        }
        fixed += plan.fixed.len();
        if args.diff || plan.patches.is_empty() || pass == MOST_PASSES {
            for left in &plan.left {
                console::say("left", &format!("{}: {}", describe(left.finding), left.reason));
            }
            break;
        }
    }
    let outcome = if fixed == 0 {
        "nothing has one right answer; `addonlint check` lists what remains".to_owned()
    } else if args.diff {
        format!("this would fix {}", count(fixed, "finding"))
    } else {
        format!("fixed {}; check again, with a new render if you keep one", count(fixed, "finding"))
    };
    console::say("fix", &outcome);
    Ok(Status::Clean)
}
