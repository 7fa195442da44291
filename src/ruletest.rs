//! Runs the cases that stand beside Rhai rules.
//!
//! A case is a YAML file in which each line that should get a finding ends in `# expect`, or in
//! `# expect: part of the message`. A `# options: {name: value}` line sets the rule's options.

use std::path::{Path, PathBuf};

use crate::config::{self, Flags};
use crate::diagnostic::{Error, InFile, Result};
use crate::discover::TEST_CASE_ENDING;
use crate::distro::predict::read_yaml;
use crate::rule::script;
use crate::scan::{self, Request};
use crate::text::{display_path, read_text};
use crate::words::{code, did_you_mean};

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

/// The cases in a directory, and the rules that have none.
pub fn cases_in(directory: &Path) -> Result<(Vec<Case>, Vec<String>)> {
    let mut untested: Vec<String> = script::load(&[directory.to_owned()])?
        .iter()
        .filter(|script| !script.is_shipped())
        .map(|script| script.id().to_owned())
        .collect();
    let rules = untested.clone();
    let mut cases = Vec::new();
    for entry in directory.read_dir().in_file(directory)? {
        let path = entry.in_file(directory)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some(rule) = name.split('.').next().filter(|_| name.ends_with(TEST_CASE_ENDING)) else { continue };
        if !rules.iter().any(|known| known == rule) {
            return Err(Error::in_file(
                &path,
                format!("there is no {rule}.rhai beside it{}", did_you_mean(rule, rules.iter().map(String::as_str))),
            ));
        }
        untested.retain(|known| known != rule);
        cases.push(Case { rule: rule.to_owned(), path });
    }
    cases.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((cases, untested))
}

/// Runs the one rule, with no config. `directories` are those that it may import from.
pub fn run(case: &Case, directories: &[PathBuf]) -> Result<Vec<Mismatch>> {
    let text = read_text(&case.path).in_file(&case.path)?;
    let mut settings = config::load(&Flags {
        isolated: true,
        rule_directories: directories.to_vec(),
        only: vec![case.rule.clone()],
        ..Flags::default()
    })?;
    let rule = settings.rules.get_mut(&case.rule).map_err(Error::new)?;
    let mut options = (*rule.options).clone();
    for (line, given) in (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.strip_prefix(OPTIONS)?))) {
        let refuse = |cause: String| Error::new(format!("{}:{line}: {cause}", display_path(&case.path)));
        for (name, value) in
            read_yaml(given).as_object().ok_or_else(|| refuse("write the options as {name: value}".to_owned()))?
        {
            *options.get_mut(name).ok_or_else(|| refuse(format!("the rule has no option {}", code(name))))? =
                value.clone();
        }
    }
    rule.options = options.into();

    let report = scan::scan(&settings, &Request { paths: std::slice::from_ref(&case.path), ..Request::default() })?;
    // A case that cannot be read would otherwise pass for one with no findings.
    if let Some(error) = report
        .failures
        .first()
        .cloned()
        .or_else(|| report.unchecked.first().map(|at| Error::at(at, "this is no valid manifest")))
    {
        return Err(if error.hint.is_some() {
            Error::in_file(&case.path, "this case holds no Kubernetes object")
        } else {
            error
        });
    }
    let marks = |(line, text): (u32, &str)| {
        text.split(EXPECT)
            .skip(1)
            .map(|rest| (line, rest.trim_start_matches(':').trim().to_owned()))
            .collect::<Vec<_>>()
    };
    let mut found: Vec<(u32, String)> =
        report.findings.iter().map(|finding| (finding.location.line(), finding.message())).collect();
    let mut mismatches = Vec::new();
    for (line, wanted) in
        (1..).zip(text.lines()).filter(|(_, text)| !text.trim_start().starts_with('#')).flat_map(marks)
    {
        match found
            .iter()
            .position(|(own, message)| *own == line && message.to_lowercase().contains(&wanted.to_lowercase()))
        {
            Some(at) => _ = found.remove(at),
            None => mismatches.push(Mismatch::Missed { line, wanted }),
        }
    }
    mismatches.extend(found.into_iter().map(|(line, message)| Mismatch::Spurious { line, message }));
    Ok(mismatches)
}
