//! Runs the test cases that lie beside Rhai rules.
//!
//! A case is a YAML file in which each line that should get a finding ends in `# expect`, or in
//! `# expect: part of the message`. A `# options: {name: value}` line sets the rule's options.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, NoticeKind, Result};
use crate::base::text::{Place, Position};
use crate::base::words::{code, did_you_mean};
use crate::config::{self, Flags};
use crate::finding::{Finding, rule_id};
use crate::load::discover::TEST_CASE_SUFFIX;
use crate::report::Report;
use crate::rule::{Options, script};
use crate::scan::{self, Request};
use crate::workspace::Workspace;
use crate::yaml;

const EXPECT: &str = "# expect";
const OPTIONS: &str = "# options:";

pub struct Case {
    pub rule: String,
    pub path: PathBuf,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mismatch {
    /// A line is marked, and has no such finding.
    Missed { line: u32, wanted: String },
    /// A finding is on a line that is not marked for it.
    Spurious { line: u32, message: String },
}

pub struct Suite {
    pub cases: Vec<Case>,
    /// The rules that have no case.
    pub untested: Vec<String>,
}

pub fn suite_in(directory: &Path, workspace: &Arc<Workspace>) -> Result<Suite> {
    let scripts = script::load(&[directory.to_owned()], workspace)?;
    let rules: Vec<&str> = scripts.iter().filter(|script| !script.is_shipped()).map(|script| script.id()).collect();
    let mut cases = Vec::new();
    for entry in workspace.list(directory)? {
        let name = entry.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if !name.ends_with(TEST_CASE_SUFFIX) {
            continue;
        }
        let rule = name.split('.').next().unwrap_or_default();
        if !rules.contains(&rule) {
            let problem = format!("there is no {rule}.rhai beside it{}", did_you_mean(rule, rules.iter().copied()));
            return Err(Diagnostic::in_file(&entry.path, problem));
        }
        cases.push(Case { rule: rule.to_owned(), path: entry.path });
    }
    let untested = rules.into_iter().filter(|rule| cases.iter().all(|case| case.rule != *rule));
    Ok(Suite { untested: untested.map(str::to_owned).collect(), cases })
}

/// Runs the one rule, with no config. `directories` are those that it may import from.
pub fn run(case: &Case, directories: &[PathBuf], workspace: &Arc<Workspace>) -> Result<Vec<Mismatch>> {
    let contents = workspace.read(&case.path)?;
    let only = vec![case.rule.clone(), rule_id::INVALID_YAML.to_owned()];
    let flags = Flags { isolated: true, rule_directories: directories.to_vec(), only, ..Flags::default() };
    let mut config = config::load(&flags, workspace)?;
    let rule = config.rules.get_mut(&case.rule).map_err(Diagnostic::new)?;
    rule.options = Arc::new(options_in(contents.as_str(), &case.path, &rule.options)?);

    let request = Request { paths: std::slice::from_ref(&case.path), ..Request::default() };
    let report = scan::scan(&config, workspace, &request)?;
    refuse_unread(&report, &case.path)?;
    Ok(compare(contents.as_str(), report.findings))
}

fn options_in(text: &str, path: &Path, defaults: &Options) -> Result<Options> {
    let mut options = defaults.clone();
    for (line, text) in (1..).zip(text.lines()) {
        let Some(given) = text.strip_prefix(OPTIONS) else { continue };
        let refuse = |cause: &str| Diagnostic::at(&Place::of_file(path).at(Position { line, column: 1 }), cause);
        let serde_json::Value::Object(given) = yaml::to_json(given) else {
            return Err(refuse("write the options as {name: value}"));
        };
        for (name, value) in given {
            *options.get_mut(&name).ok_or_else(|| refuse(&format!("the rule has no option {}", code(&name))))? = value;
        }
    }
    Ok(options)
}

/// A case that cannot be read would otherwise pass for one with no findings.
fn refuse_unread(report: &Report, path: &Path) -> Result<()> {
    let invalid = report.findings.iter().filter(|finding| *finding.rule == *rule_id::INVALID_YAML);
    let unchecked = report.log.notices.iter().filter(|notice| notice.kind == NoticeKind::UncheckedText);
    if let Some(cause) =
        invalid.map(|finding| &finding.diagnostic).chain(unchecked.map(|notice| &notice.diagnostic)).next()
    {
        return Err(Diagnostic { problem: format!("this is no valid manifest: {}", cause.problem), ..cause.clone() });
    }
    match report.log.failures.first() {
        Some(failure) if failure.place.is_nowhere() => {
            Err(Diagnostic::in_file(path, "this case holds no Kubernetes object"))
        }
        Some(failure) => Err(failure.clone()),
        None => Ok(()),
    }
}

fn compare(text: &str, mut findings: Vec<Finding>) -> Vec<Mismatch> {
    let mut mismatches = Vec::new();
    for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| !text.trim_start().starts_with('#')) {
        for mark in text.split(EXPECT).skip(1) {
            let wanted = mark.trim_start_matches(':').trim().to_owned();
            let is_wanted = |finding: &Finding| {
                finding.place().line() == line && finding.message().to_lowercase().contains(&wanted.to_lowercase())
            };
            match findings.iter().position(is_wanted) {
                Some(at) => _ = findings.remove(at),
                None => mismatches.push(Mismatch::Missed { line, wanted }),
            }
        }
    }
    for finding in findings {
        mismatches.push(Mismatch::Spurious { line: finding.place().line(), message: finding.message() });
    }
    mismatches
}
