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
        let mut is_in_defaults = false;
        // Only `;` starts a comment within a line.
        for line in text.lines().filter_map(|line| line.split(" ;").next()).map(str::trim) {
            if line.starts_with('[') {
                is_in_defaults = line.starts_with("[defaults]");
            }
            let Some((name, value)) = line.split_once(['=', ':']).filter(|_| is_in_defaults) else { continue };
            let values = value.split(',').map(|own| own.trim().trim_matches(['"', '\'']));
            match name.trim().to_lowercase().as_str() {
                "inventory" => {
                    config.inventory =
                        values.filter(|path| !path.is_empty()).map(|path| absolute(&directory.join(path))).collect();
                }
                "hash_behaviour" => config.merges_hashes = values.eq(["merge"]),
                _ => {}
            }
        }
        config
    }
}
