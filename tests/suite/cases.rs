//! Runs the small inputs in `tests/cases`, whose README gives the format.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use crate::support::{Run, Sandbox, command, project, table};

const COMMANDS_WITH_JSON: [&str; 4] = ["check", "placement", "capacity", "plan"];

#[test]
fn every_case_gives_its_result() {
    run_cases(|command| !command.contains("--render"));
}

#[test]
#[ignore = "needs helm and kustomize"]
fn every_case_of_charts_gives_its_result() {
    run_cases(|command| command.contains("--render"));
}

/// `CASE=NAME` runs only the cases whose name holds `NAME`.
fn run_cases(is_wanted: fn(&str) -> bool) {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let mut rows = Vec::new();
    for theme in project().join("tests/cases").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if theme.is_dir() {
            rows.extend(table(&theme.join("cases.tsv")).into_iter().map(|row| (theme.join(&row[0]), row)));
        }
    }
    rows.retain(|(case, _)| case.to_str().unwrap().contains(&wanted));
    assert!(!rows.is_empty());
    rows.retain(|(_, row)| is_wanted(&row[1]));

    let failure = |case: &Path, row: &[String]| {
        let [_, arguments, expected, right, _basis] = row else { panic!("{case:?} does not have five columns") };
        let run = run_case(case, arguments);
        let mut unmet = shlex::split(expected).unwrap();
        unmet.retain(|term| !holds(term, &run));
        let output = if wanted.is_empty() { String::new() } else { format!("{}{}", run.stdout, run.stderr) };
        (!unmet.is_empty() || !(0..=2).contains(&run.status)).then(|| {
            let status = run.status;
            format!("{case:?}: `{arguments}` ended with {status}\n  unmet: {unmet:?}\n  right: {right}\n{output}")
        })
    };
    let failures: Vec<String> = rows.par_iter().filter_map(|(case, row)| failure(case, row)).collect();
    assert!(failures.is_empty(), "{} of {} failed:\n{}", failures.len(), rows.len(), failures.concat());
}

fn run_case(case: &Path, arguments: &str) -> Run {
    let sandbox = Sandbox::new();
    if case.join("base").is_dir() && case.join("head").is_dir() {
        sandbox.copy(&case.join("base"), "repo");
        sandbox.shell(
            "cd repo; git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm base
            git rm -rq .; git read-tree HEAD",
        );
        sandbox.copy(&case.join("head"), "repo");
    } else {
        sandbox.copy(case, "repo");
    }
    let mut arguments = shlex::split(arguments).unwrap();
    if COMMANDS_WITH_JSON.contains(&arguments[0].as_str()) && !arguments.iter().any(|word| word == "--format") {
        arguments.push("--format=json".to_owned());
    }
    Run::of(command(&sandbox.path().join("repo")).args(arguments), b"")
}

fn holds(term: &str, run: &Run) -> bool {
    let (is_negated, term) = term.strip_prefix('!').map_or((false, term), |rest| (true, rest));
    let is_met = match term.split_once('=') {
        Some(("exit", statuses)) => statuses.split('|').any(|status| status == run.status.to_string()),
        Some(("says", texts)) => {
            let output = format!("{}{}", run.stdout, run.stderr).to_lowercase();
            texts.split('|').any(|text| output.contains(&text.to_lowercase()))
        }
        _ => match serde_json::from_str(&run.stdout) {
            Ok(report) => has_matching_entries(term, &report),
            // Without a report, even the absence of a finding proves nothing.
            Err(_) => return false,
        },
    };
    is_met != is_negated
}

fn has_matching_entries(term: &str, report: &Value) -> bool {
    let mut parts = term.split(',');
    let first = parts.next().unwrap();
    let mut conditions: BTreeMap<&str, &str> = parts.map(|part| part.split_once('=').unwrap()).collect();
    let wanted_count = conditions.remove("count");
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let (entries, key, pattern) = match first.split_once('=') {
        Some(("cluster", name)) => (list(&report["clusters"]), "name", name),
        Some(("workload", name)) => {
            (list(&report["clusters"]).iter().flat_map(|cluster| list(&cluster["workloads"])).collect(), "name", name)
        }
        Some(("resolved", rule)) => (list(&report["resolved"]), "rule", rule),
        _ => (list(&report["findings"]), "rule", first),
    };
    conditions.insert(key, pattern);
    let is_match = |entry: &&Value| conditions.iter().all(|(key, patterns)| matches(&field(entry, key), patterns));
    let count = entries.iter().filter(is_match).count();
    wanted_count.map_or(count > 0, |wanted| wanted == count.to_string())
}

fn field(entry: &Value, key: &str) -> Value {
    match key {
        "object" => entry["object"]["name"].clone(),
        "at" => {
            let place = if entry["source"].is_null() { entry } else { &entry["source"] };
            format!("{}:{}", as_text(&place["path"]), place["line"]).into()
        }
        _ => key.split('.').fold(entry, |value, step| &value[step]).clone(),
    }
}

fn matches(value: &Value, patterns: &str) -> bool {
    patterns.split('|').any(|pattern| {
        let pattern = if value.is_array() { as_text(&pattern.split('+').collect()) } else { pattern.to_owned() };
        glob::Pattern::new(&pattern).unwrap().matches(&as_text(value))
    })
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let mut texts: Vec<String> = items.iter().map(as_text).collect();
            texts.sort();
            texts.join("+")
        }
        other => other.to_string(),
    }
}
