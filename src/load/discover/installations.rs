//! Finds the charts of addons that a script, a Makefile, a playbook or Terraform installs. None of
//! those is run, so each gets the `[[helm]]` entry with which `--render` would check its chart.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use crate::base::text::{Place, Position, absolute, display_path, placeholder};
use crate::catalog::ADDONS;
use crate::model::{Unread, UnreadCause};
use crate::render::HelmEntry;
use crate::workspace::File;
use crate::yaml::emit::double_quoted;
use crate::yaml::{self, Dialect, Node};

const SCRIPT_EXTENSIONS_AND_NAMES: [&str; 9] =
    ["sh", "bash", "zsh", "mk", "Makefile", "makefile", "justfile", "Justfile", "Jenkinsfile"];

/// The flags of `helm install` that are followed by a value.
const FLAGS_WITH_VALUE: [&str; 18] = [
    "-n",
    "--namespace",
    "-f",
    "--values",
    "--version",
    "--repo",
    "--set",
    "--set-string",
    "--set-file",
    "--set-json",
    "--timeout",
    "--kubeconfig",
    "--kube-context",
    "--name",
    "--history-max",
    "--post-renderer",
    "--username",
    "--password",
];

#[derive(Default)]
pub struct Installation {
    place: Place,
    name: String,
    chart: String,
    /// Each of these is empty where the file does not say.
    repository: String,
    version: String,
    namespace: String,
    values: Vec<String>,
    /// Further values are given inline. They may be secret, so they are not repeated.
    has_inline_values: bool,
}

fn is_script(file: &File, head: &str) -> bool {
    SCRIPT_EXTENSIONS_AND_NAMES.iter().any(|known| *known == file.extension() || *known == file.name())
        || head.starts_with("#!")
}

pub fn may_have_any(file: &File, head: &str) -> bool {
    is_script(file, head) || file.extension() == "tf"
}

pub fn find(file: &File, text: &str) -> Vec<Installation> {
    let is_yaml = file.is_yaml();
    let mut found = Vec::new();
    if file.extension() == "tf" && text.contains("\"helm_release\"") {
        found.extend(in_terraform(file, text));
    }
    if is_yaml && text.contains("chart_ref") {
        found.extend(in_playbook(file, text));
    }
    // A CI job or an Ansible task holds commands too. A manifest only quotes them.
    if (may_have_any(file, text) || is_yaml) && text.contains("helm ") && !(is_yaml && text.contains("apiVersion:")) {
        found.extend(in_commands(file, text));
    }
    found.retain(|installation| {
        ADDONS.is_chart(&installation.chart) || ADDONS.namespaces.contains(&installation.namespace)
    });
    found
}

fn line_of(file: &File, index: usize) -> Place {
    file.place.at(Position { line: index as u32 + 1, column: 1 })
}

fn in_commands(file: &File, text: &str) -> Vec<Installation> {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let mut repositories = BTreeMap::new();
    let mut found = Vec::new();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.starts_with('#')) {
        let Some(start) = line.find("helm ").filter(|start| !line[..*start].contains("echo ")) else { continue };
        let mut command = line[start..].to_owned();
        for next in &lines[index + 1..] {
            // YAML folds lines with no backslash, and a flag then shows that the command goes on.
            if !command.ends_with('\\') && !next.starts_with("--") {
                break;
            }
            command = format!("{} {next}", command.trim_end_matches('\\'));
        }
        let command = command.replace("{{ ", "{{").replace(" }}", "}}");
        let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', ';']));
        let words: Vec<&str> = words.take_while(|word| !["&&", "||", "|", "#"].contains(word)).collect();
        match words[..] {
            ["helm", "repo", "add", alias, url, ..] => _ = repositories.insert(alias.to_owned(), url.to_owned()),
            _ => found.extend(of_command(&words, line_of(file, index))),
        }
    }
    for installation in found.iter_mut().filter(|installation| installation.repository.is_empty()) {
        let alias = installation.chart.split('/').next().unwrap_or_default();
        installation.repository = repositories.get(alias).cloned().unwrap_or_default();
    }
    found
}

fn of_command(words: &[&str], place: Place) -> Option<Installation> {
    let mut installation = Installation { place, ..Installation::default() };
    let mut operands = Vec::new();
    let mut words = words.iter().copied();
    while let Some(word) = words.next() {
        let (flag, value) = match word.split_once('=') {
            _ if !word.starts_with('-') => {
                operands.push(word);
                continue;
            }
            Some(pair) => pair,
            None if FLAGS_WITH_VALUE.contains(&word) => (word, words.next().unwrap_or_default()),
            None => continue,
        };
        match flag {
            "-n" | "--namespace" => value.clone_into(&mut installation.namespace),
            "-f" | "--values" => installation.values.push(value.to_owned()),
            "--version" => value.clone_into(&mut installation.version),
            "--repo" => value.clone_into(&mut installation.repository),
            _ => installation.has_inline_values |= flag.starts_with("--set"),
        }
    }
    let (name, chart) = match operands[..] {
        ["helm", "install" | "upgrade" | "template", name, chart, ..] => (name, chart),
        ["helm", "install", chart] => (chart.rsplit('/').next()?, chart),
        _ => return None,
    };
    Some(Installation { name: name.to_owned(), chart: chart.to_owned(), ..installation })
}

/// The tasks of Ansible's `kubernetes.core.helm`.
fn in_playbook(file: &File, text: &str) -> Vec<Installation> {
    let documents =
        yaml::documents_in(text, &file.place, |text, _| yaml::parse(text, Dialect::Ansible)).unwrap_or_default();
    let mut found = Vec::new();
    for document in &documents {
        let nodes = || document.node().subtree().filter(|node| node.is_map());
        for task in nodes() {
            let Some(chart) = task.get("chart_ref") else { continue };
            let text = |keys: &[&str]| keys.iter().find_map(|key| task.get(key)).map_or("", Node::text).to_owned();
            let alias = chart.text().split('/').next();
            let added =
                nodes().filter(|other| other.str_at(&["name"]) == alias).find_map(|other| other.str_at(&["repo_url"]));
            found.push(Installation {
                place: document.place_of(chart),
                name: text(&["name", "release_name"]),
                chart: chart.text().to_owned(),
                repository: task.str_at(&["chart_repo_url"]).or(added).unwrap_or_default().to_owned(),
                version: text(&["chart_version"]),
                namespace: text(&["release_namespace", "namespace"]),
                values: task.items_at(&["values_files"]).map(|file| file.text().to_owned()).collect(),
                has_inline_values: ["values", "release_values", "set_values"].iter().any(|key| task.get(key).is_some()),
            });
        }
    }
    found
}

/// Reads each `helm_release` as `terraform fmt` lays it out, with one argument on a line.
fn in_terraform(file: &File, text: &str) -> Vec<Installation> {
    let mut found: Vec<Installation> = Vec::new();
    let mut is_in_release = false;
    for (index, line) in text.lines().enumerate() {
        if line.starts_with("resource ") || line.starts_with('}') {
            is_in_release = line.contains("\"helm_release\"");
            found.extend(is_in_release.then(Installation::default));
        }
        let Some(release) = found.last_mut().filter(|_| is_in_release) else { continue };
        let (key, value) = line.split_once('=').map_or((line.trim(), ""), |(key, value)| (key.trim(), value.trim()));
        let literal =
            value.strip_prefix('"').and_then(|rest| rest.split('"').next()).unwrap_or("${unknown}").to_owned();
        match key {
            // The blocks within it have a `name` too.
            "name" if release.name.is_empty() => release.name = literal,
            "chart" => (release.chart, release.place) = (literal, line_of(file, index)),
            "repository" => release.repository = literal,
            "version" => release.version = literal,
            "namespace" => release.namespace = literal,
            _ => release.has_inline_values |= key.starts_with("set") || line.contains("encode(") || line.contains("<<"),
        }
        let values_file = line.split_once("file(\"").and_then(|(_, rest)| rest.split('"').next());
        release.values.extend(values_file.map(|path| path.replace("${path.module}/", "")));
    }
    found
}

impl Installation {
    fn chart_name(&self) -> &str {
        self.chart.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    pub fn is_described_by(&self, entry: &HelmEntry) -> bool {
        entry.release.name == self.name || entry.release.chart.name() == self.chart_name()
    }

    pub fn unread(&self) -> Unread {
        let help = "add this release to the config, and run with --render";
        let unread = Unread::new(&self.place, UnreadCause::Chart(self.chart_name().to_owned()), help);
        Unread { config_entry: Some(self.config_entry()), ..unread }
    }

    /// What the file does not spell out becomes a comment that says what to fill in.
    fn config_entry(&self) -> String {
        let directory = self.place.directory().unwrap_or(Path::new(""));
        // A script may be run from its own directory, or from the top.
        let existing =
            |path: &str| [directory.join(path), absolute(Path::new(path))].into_iter().find(|path| path.exists());
        let is_literal = |text: &str| !text.is_empty() && !placeholder::is_in(text) && !text.contains(['$', '@']);
        let mut entry = "[[helm]]".to_owned();
        let mut add = |key: &str, value: Option<String>, what: &str| match value {
            Some(value) => _ = write!(entry, "\n{key} = {value}"),
            None => _ = write!(entry, "\n# {key} = {what}"),
        };
        let quoted = |text: &str| is_literal(text).then(|| double_quoted(text));
        add("name", quoted(&self.name).or(quoted(self.chart_name())), "its name");
        if let Some(path) = existing(&self.chart).filter(|_| self.repository.is_empty()) {
            add("chart", quoted(&display_path(&path)), "its path");
        } else if self.chart.starts_with("oci://") {
            add("chart", quoted(&self.chart), "its URL");
        } else {
            add("chart", quoted(self.chart_name()), "its name");
            add("repo", quoted(&self.repository), "the URL of its repository");
        }
        for (key, value) in [("version", &self.version), ("namespace", &self.namespace)] {
            if !value.is_empty() {
                add(key, quoted(value), "the one that is used here");
            }
        }
        if !self.values.is_empty() {
            let files: Option<Vec<String>> =
                self.values.iter().map(|name| quoted(&display_path(&existing(name)?))).collect();
            add("values", files.map(|files| format!("[{}]", files.join(", "))), "its values files");
        }
        if self.has_inline_values {
            add("set", None, "the values that are given inline, as [\"KEY=VALUE\"]");
        }
        entry
    }
}
