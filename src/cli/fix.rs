use super::inputs::Inputs;
use super::{Status, console};
use crate::diagnostic::Result;
use crate::finding::Finding;
use crate::fix::{self, Patch};
use crate::output;
use crate::scan::Request;
use crate::words::{count, printable};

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
        finding.remedy.source.as_ref().unwrap_or(&finding.location),
        finding.headline(),
        finding.rule
    )
}

pub fn run(args: &Args) -> Result<Status> {
    let settings = args.inputs.settings()?;
    let mut mended = 0;
    for pass in 1.. {
        let report = args.inputs.scan(&settings, Request::default())?;
        // An edit that rests on half a cluster may be wrong.
        if !report.failures.is_empty() {
            args.inputs.remark_on(&report);
            return Ok(Status::Failed);
        }
        let plan = fix::plan(&report.findings)?;
        if args.diff {
            console::print(|out| {
                plan.patches
                    .iter()
                    .try_for_each(|patch| output::diff::write(&patch.origin.path, &patch.before, &patch.after, out))
            })?;
        } else {
            plan.patches.iter().try_for_each(Patch::write)?;
            console::print(|out| {
                plan.mended.iter().try_for_each(|finding| writeln!(out, "fixed {}", printable(&describe(finding))))
            })?;
        }
        mended += plan.mended.len();
        if args.diff || plan.patches.is_empty() || pass == MOST_PASSES {
            plan.left
                .iter()
                .for_each(|(finding, reason)| console::say("left", &format!("{}: {reason}", describe(finding))));
            break;
        }
    }
    let outcome = match (mended, args.diff) {
        (0, _) => "nothing has one right answer; `addonlint check` lists what remains".to_owned(),
        (_, true) => format!("this would mend {}", count(mended, "finding")),
        (_, false) => format!("mended {}; render again, then check", count(mended, "finding")),
    };
    console::say("fix", &outcome);
    Ok(Status::Clean)
}
