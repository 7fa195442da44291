use std::path::PathBuf;

use super::{Status, console};
use crate::config::{self, Flags};
use crate::diagnostic::{Error, Result};
use crate::ruletest::{self, Mismatch};
use crate::text::display_path;
use crate::words::printable;

#[derive(clap::Args)]
pub struct Args {
    /// Directories of rules [default: those in the config, else ./rules]
    #[arg(value_name = "DIR")]
    directories: Vec<PathBuf>,
    /// The config file [default: the nearest addonlint.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Status> {
    let mut directories = args.directories.clone();
    if directories.is_empty() {
        directories = config::load(&Flags { config: args.config.clone(), ..Flags::default() })?.rule_directories;
        directories.extend(directories.is_empty().then(|| super::new_rule::DEFAULT_DIRECTORY.into()));
    }
    let (mut lines, mut passed, mut failed) = (Vec::new(), 0, 0);
    for directory in &directories {
        let (cases, untested) = ruletest::cases_in(directory)?;
        untested.iter().for_each(|rule| console::say("notice", &format!("{rule} has no case; add {rule}.test.yaml")));
        for case in cases {
            let (mismatches, path) = (ruletest::run(&case, &directories)?, display_path(&case.path));
            *(if mismatches.is_empty() { &mut passed } else { &mut failed }) += 1;
            lines.push(format!("{} {path}", if mismatches.is_empty() { "ok  " } else { "FAIL" }));
            lines.extend(mismatches.iter().map(|mismatch| match mismatch {
                Mismatch::Missed { line, wanted } if wanted.is_empty() => {
                    format!("  missed    {path}:{line}: no finding here")
                }
                Mismatch::Missed { line, wanted } => {
                    format!("  missed    {path}:{line}: no finding here says {wanted:?}")
                }
                Mismatch::Spurious { line, message } => format!("  spurious  {path}:{line}: {message}"),
            }));
        }
    }
    if passed + failed == 0 {
        return Err(Error::new("there is no test case to run")
            .hint("put NAME.test.yaml beside NAME.rhai; `addonlint new-rule NAME` writes both"));
    }
    lines.push(format!("{passed} passed, {failed} failed"));
    console::print(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line))))?;
    Ok(if failed == 0 { Status::Clean } else { Status::Findings })
}
