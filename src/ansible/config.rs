//! The settings of `ansible.cfg` that decide what an inventory holds.

use std::path::{Path, PathBuf};

use crate::base::text::absolute;

pub const CONFIG_NAME: &str = "ansible.cfg";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config {
    /// Absolute.
    pub inventory: Vec<PathBuf>,
    pub merges_hashes: bool,
}

impl Config {
    /// `directory` holds the file.
    pub fn parse(text: &str, directory: &Path) -> Self {
        let mut config = Self::default();
        for (name, value) in defaults_in(text) {
            let values = value.split(',').map(|item| item.trim().trim_matches(['"', '\'']));
            match name.as_str() {
                "inventory" => {
                    let paths = values.filter(|path| !path.is_empty()).map(|path| expand(path, directory));
                    config.inventory = paths.map(|path| absolute(&directory.join(path))).collect();
                }
                "hash_behaviour" => config.merges_hashes = values.eq(["merge"]),
                _ => {}
            }
        }
        config
    }
}

/// The section `[defaults]`, as Python's configparser reads it.
fn defaults_in(text: &str) -> Vec<(String, String)> {
    let mut settings: Vec<(String, String)> = Vec::new();
    let mut is_in_defaults = false;
    let mut name_indentation = None;
    // Only `;` starts a comment within a line.
    for whole in text.lines().filter_map(|line| line.split(" ;").next()) {
        let line = whole.trim();
        let indentation = whole.len() - whole.trim_start().len();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if let Some((_, value)) =
            settings.last_mut().filter(|_| name_indentation.is_some_and(|above| indentation > above))
        {
            value.extend(["\n", line]);
        } else if line.starts_with('[') {
            is_in_defaults = line.starts_with("[defaults]");
            name_indentation = None;
        } else if let Some((name, value)) = line.split_once(['=', ':']).filter(|_| is_in_defaults) {
            settings.push((name.trim().to_lowercase(), value.to_owned()));
            name_indentation = Some(indentation);
        }
    }
    settings
}

/// Mirrors `resolve_path`. Ansible reads this file when it is run in its directory, so that is the
/// working directory. A variable that is not set stays as it is written.
fn expand(path: &str, directory: &Path) -> String {
    let directory = directory.to_string_lossy();
    let variable = |name: &str| if name == "PWD" { Some(directory.to_string()) } else { std::env::var(name).ok() };
    let path = path.replace("{{CWD}}", &directory);
    shellexpand::full_with_context_no_errors(&path, || variable("HOME"), variable).into_owned()
}
