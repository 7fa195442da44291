//! Seeded random layouts, read by us and by `ansible-inventory`. `ADDONLINT_SEED` draws others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::tests::variables_of;
use super::{Config, Inventory, VariableSources, read_extra_variables};
use crate::workspace::Workspace;

const LAYOUTS: u64 = 80;
/// A group holds only later ones, so that none holds itself.
const GROUPS: [&str; 5] = ["cluster", "zone", "workers", "infra", "Gpu"];
const HOSTS: [&str; 5] = ["cp1", "w1", "w2", "w3", "db.example.test"];
const PATTERNS: [&str; 2] = ["w[1:3]", "w[2:3]"];
const NAMES: [&str; 3] = ["memory", "labels", "taints"];

struct Layout {
    random: Rng,
    root: PathBuf,
    /// Makes each value tell where it was defined.
    counter: u32,
}

impl Layout {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn some<T: Copy>(&mut self, choices: &[T], one_in: usize) -> Vec<T> {
        choices.iter().copied().filter(|_| self.random.usize(..one_in) == 0).collect()
    }

    fn variables(&mut self) -> BTreeMap<&'static str, Value> {
        let mut variables = BTreeMap::new();
        for name in self.some(&NAMES, 2) {
            self.counter += 1;
            let (key, number) = (self.pick(&["a", "b", "c"]), self.counter);
            let value = match name {
                "labels" => json!({key: number, "deep": {key: number}}),
                "taints" => json!([number]),
                _ => json!(format!("{number}Mi")),
            };
            variables.insert(name, value);
        }
        variables
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Writes one source, in INI or in YAML, and returns its path.
    fn source(&mut self, stem: &str) -> String {
        let (mut ini, mut yaml) = (String::new(), json!({"all": {"vars": {}}}));
        for (index, group) in GROUPS.into_iter().enumerate() {
            ini += &format!("[{group}]\n");
            yaml[group] = json!({"hosts": {}, "children": {}});
            for host in [self.some(&HOSTS, 4), self.some(&PATTERNS, 8)].concat() {
                let variables = if self.random.usize(..4) == 0 { self.variables() } else { BTreeMap::new() };
                let assignments: Vec<String> =
                    variables.iter().map(|(name, value)| format!("{name}='{value}'")).collect();
                ini += &format!("{host} {}\n", assignments.join(" "));
                yaml[group]["hosts"][host] = json!(variables);
            }
            ini += &format!("[{group}:children]\n");
            for child in self.some(&GROUPS[index + 1..], 5) {
                ini += &format!("{child}\n");
                yaml[group]["children"][child] = Value::Null;
            }
        }
        for group in self.some(&[&GROUPS[..], &["all"]].concat(), 2) {
            let mut variables = self.variables();
            if group != "all" && self.random.usize(..4) == 0 {
                variables.insert("ansible_group_priority", json!(self.random.u8(..4)));
            }
            ini += &format!("[{group}:vars]\n");
            ini.extend(variables.iter().map(|(name, value)| format!("{name}={value}\n")));
            yaml[group]["vars"] = json!(variables);
        }
        let (extension, text) = match self.random.usize(..3) {
            0 => (self.pick(&[".yml", ".yaml", ""]), yaml_serde::to_string(&yaml).unwrap()),
            1 => (".json", yaml.to_string()),
            _ => (self.pick(&[".ini", "", ".prod"]), ini.replace('\n', self.pick(&["\n", "\r\n"]))),
        };
        self.write(&format!("{stem}{extension}"), &text);
        format!("{stem}{extension}")
    }

    fn variable_files(&mut self, directory: &str) {
        let groups = self.some(&[&GROUPS[..], &["all"]].concat(), 2).into_iter().map(|name| ("group_vars", name));
        for (folder, name) in groups.chain(self.some(&HOSTS, 5).into_iter().map(|name| ("host_vars", name))) {
            for form in self.some(&[".yml", ".yaml", ".json", "/a.yml", "/b", "/c/d.yaml", "/e.bak"], 3) {
                let text = json!(self.variables()).to_string();
                self.write(&format!("{directory}/{folder}/{name}{form}"), &text);
            }
        }
        #[cfg(unix)]
        if self.random.bool() && self.root.join(directory).join("group_vars").exists() {
            let target = self.pick(&["../../shared.yml", "nowhere.yml"]);
            let link = self.root.join(directory).join("group_vars").join(self.pick(&GROUPS));
            // The name may be taken.
            _ = std::os::unix::fs::symlink(target, link);
        }
    }
}

/// The hosts of a group and of those below it, in a listing of `ansible-inventory`.
fn members<'a>(listing: &'a Value, group: &str) -> BTreeSet<&'a str> {
    let names = |field: &str| listing[group][field].as_array().into_iter().flatten().filter_map(Value::as_str);
    names("hosts").chain(names("children").flat_map(|child| members(listing, child))).collect()
}

/// Returns how many values were compared.
fn compare(seed: u64, root: &Path) -> usize {
    let mut layout = Layout { random: Rng::with_seed(seed), root: root.to_owned(), counter: 0 };
    let shared = json!(layout.variables()).to_string();
    layout.write("shared.yml", &shared);
    let mut sources = Vec::new();
    for number in 0..layout.random.usize(1..=3) {
        let directory = layout.pick(&["site", "prod"]);
        sources.push(layout.source(&format!("{directory}/hosts{number}")));
    }
    for directory in ["site", "prod", "plays"] {
        fs::create_dir_all(root.join(directory)).unwrap();
        layout.variable_files(directory);
    }
    let behaviour = layout.pick(&["merge", "replace"]);
    let config = format!("[defaults]\ninventory = {}\nhash_behaviour = {behaviour}\n", sources.join(", "));
    layout.write("ansible.cfg", &config);
    let extra = layout.some(&["memory=1Gi", r#"{"labels": {"e": 1}}"#], 5);

    let mut command = Command::new("ansible-inventory");
    command.args(["--list", "--playbook-dir", "plays"]).args(extra.iter().flat_map(|argument| ["-e", argument]));
    let output = command.current_dir(root).env("ANSIBLE_HOME", root.join("home")).output().unwrap();
    assert!(output.status.success(), "seed {seed}: {}", String::from_utf8_lossy(&output.stderr));
    let real: Value = serde_json::from_slice(&output.stdout).unwrap();

    let (workspace, config) = (Workspace::on_disk(), Config::parse(&config, root));
    let mut inventory = Inventory::read(&config.inventory, &workspace).unwrap();
    assert_eq!(inventory.errors, [], "seed {seed}");
    let variables = VariableSources {
        directories: config.inventory.iter().map(|source| source.parent().unwrap().to_owned()).collect(),
        playbook_directory: Some(root.join("plays")),
        merges_hashes: config.merges_hashes,
    };
    inventory.load_variables(variables, &workspace);
    let extra: Vec<String> = extra.into_iter().map(str::to_owned).collect();
    read_extra_variables(&mut inventory, &extra, &workspace).unwrap();

    let mut compared = 0;
    for group in GROUPS {
        let hosts = inventory.members(group);
        let names: BTreeSet<&str> = hosts.iter().map(|host| inventory.host_name(*host)).collect();
        assert_eq!(names, members(&real, group), "seed {seed}, group {group}");
        for host in hosts {
            let name = inventory.host_name(host);
            let mut expected = real["_meta"]["hostvars"][name].as_object().cloned().unwrap_or_default();
            expected.retain(|name, _| !name.starts_with("ansible_"));
            compared += expected.len();
            assert_eq!(variables_of(&inventory, host), json!(expected), "seed {seed}, host {name}");
        }
    }
    compared
}

#[test]
#[ignore = "needs ansible-inventory"]
fn generated_layouts_give_the_hosts_groups_and_values_that_ansible_gives() {
    let first = LAYOUTS * std::env::var("ADDONLINT_SEED").map_or(1, |seed| seed.parse().unwrap());
    let in_own_directory = |seed| compare(seed, tempfile::tempdir().unwrap().path());
    let compared: usize = (first..first + LAYOUTS).into_par_iter().map(in_own_directory).sum();
    assert!(compared > 1000, "only {compared} values were compared");
}
