//! The peer: conftest with one rule, on the same manifests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::measure::Job;
use crate::{Result, addonlint, files_in};

/// Keeps a command line below the system's limit.
const FILES_PER_PROCESS: usize = 5000;

/// File, workload and container.
type Containers = BTreeSet<[String; 3]>;

pub struct Conftest {
    directory: PathBuf,
    policy: PathBuf,
    /// conftest cannot pick manifests from other files, so they are picked for it, at no cost to it.
    files: Vec<String>,
}

impl Conftest {
    pub fn new(directory: &Path, policy: &Path) -> Result<Self> {
        let mut files = Vec::new();
        for file in files_in(directory) {
            let text = String::from_utf8_lossy(&std::fs::read(&file)?).into_owned();
            let has = |start: &str| text.lines().any(|line| line.starts_with(start));
            if has("apiVersion: ") && has("metadata:") && !has("#!") && !has("apiVersion: kops") {
                files.push(file.strip_prefix(directory)?.to_string_lossy().into_owned());
            }
        }
        Ok(Self { directory: directory.to_owned(), policy: policy.canonicalize()?, files })
    }

    pub fn job(&self) -> Job {
        let command = |files: &[String]| {
            let mut command = Command::new("conftest");
            command.current_dir(&self.directory).args(["test", "--no-fail", "--parser=yaml", "--output=json"]);
            command.arg("--policy").arg(&self.policy).args(files);
            command
        };
        Job { name: "conftest", commands: self.files.chunks(FILES_PER_PROCESS).map(command).collect() }
    }

    /// How many containers without requests both tools found, or those on which they differ.
    pub fn agreement(&self) -> Result<usize> {
        let (by_conftest, by_addonlint) = (self.found_by_conftest()?, self.found_by_addonlint()?);
        let differences: Vec<_> = by_conftest.symmetric_difference(&by_addonlint).take(10).collect();
        match differences.is_empty() {
            true => Ok(by_addonlint.len()),
            false => Err(format!("only one of the tools found these containers: {differences:?}").into()),
        }
    }

    fn found_by_conftest(&self) -> Result<Containers> {
        let mut found = Containers::new();
        for mut command in self.job().commands {
            for file in serde_json::from_slice::<Vec<Value>>(&command.output()?.stdout)? {
                for failure in file["failures"].as_array().into_iter().flatten() {
                    let (object, rest) = text(&failure["msg"]).split_once(": container ").ok_or("an odd message")?;
                    let (kind, name) = object.split_once('/').unwrap_or_default();
                    found.insert(key(text(&file["filename"]), kind, name, rest.split(' ').next().unwrap_or_default()));
                }
            }
        }
        Ok(found)
    }

    fn found_by_addonlint(&self) -> Result<Containers> {
        let flags = ["--format=json", "--all-workloads", "--only=missing-requests,missing-init-requests"];
        let report: Value = serde_json::from_slice(&addonlint(&self.directory, &flags).output()?.stdout)?;
        let files: BTreeSet<&str> = self.files.iter().map(String::as_str).collect();
        let findings = report["findings"].as_array().into_iter().flatten();
        Ok(findings
            .filter(|finding| files.contains(text(&finding["path"])))
            .map(|finding| {
                key(
                    text(&finding["path"]),
                    text(&finding["object"]["kind"]),
                    text(&finding["object"]["name"]),
                    text(&finding["container"]),
                )
            })
            .collect())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// addonlint gives a nameless Pod the name of the pod that it joins, so those names are left out.
fn key(file: &str, kind: &str, name: &str, container: &str) -> [String; 3] {
    [file, if kind == "Pod" { "" } else { name }, container].map(str::to_owned)
}
