use std::path::PathBuf;
use std::sync::Arc;

use super::{Status, console};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::display_path;
use crate::base::words::printable;
use crate::config::{self, Flags};
use crate::ruletest::{self, Mismatch};
use crate::workspace::Workspace;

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
    let workspace = Arc::new(Workspace::on_disk());
    let mut directories = args.directories.clone();
    if directories.is_empty() {
        directories =
            config::load(&Flags { config: args.config.clone(), ..Flags::default() }, &workspace)?.rule_directories;
    }
    if directories.is_empty() {
        directories.push(super::new_rule::DEFAULT_DIRECTORY.into());
    }
    let mut lines = Vec::new();
    let mut passed = 0;
    let mut failed = 0;
    for directory in &directories {
        let suite = ruletest::suite_in(directory, &workspace)?;
        for rule in &suite.untested {
            console::say("notice", &format!("{rule} has no case; add {rule}.test.yaml"));
        }
        for case in &suite.cases {
            let mismatches = ruletest::run(case, &directories, &workspace)?;
            let path = display_path(&case.path);
            if mismatches.is_empty() {
                passed += 1;
                lines.push(format!("ok   {path}"));
            } else {
                failed += 1;
                lines.push(format!("FAIL {path}"));
                lines.extend(mismatches.iter().map(|mismatch| describe(mismatch, &path)));
            }
        }
    }
    if passed + failed == 0 {
        return Err(Diagnostic::new("there is no test case to run")
            .help("put NAME.test.yaml beside NAME.rhai; `addonlint new-rule NAME` writes both"));
    }
    lines.push(format!("{passed} passed, {failed} failed"));
    console::print(|out| {
        for line in &lines {
            writeln!(out, "{}", printable(line))?;
        }
        Ok(())
    })?;
    Ok(if failed == 0 { Status::Clean } else { Status::Findings })
}

fn describe(mismatch: &Mismatch, path: &str) -> String {
    match mismatch {
        Mismatch::Missed { line, wanted } if wanted.is_empty() => format!("  missed    {path}:{line}: no finding here"),
        Mismatch::Missed { line, wanted } => format!("  missed    {path}:{line}: no finding here says {wanted:?}"),
        Mismatch::Spurious { line, message } => format!("  spurious  {path}:{line}: {message}"),
    }
}
