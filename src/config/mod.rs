//! From the config file and flags to settings that are known to be valid.

mod file;
mod resolve;

use std::path::{Path, PathBuf};

pub use file::schema;
use globset::GlobSet;
use k8s_openapi::jiff::civil::Date;
pub use resolve::load;
use wildmatch::WildMatch;

use crate::catalog::{Distro, Recognizer};
use crate::distro::RuntimeLabels;
use crate::rule::Registry;
use crate::rule::builtin::Policy;
use crate::text::{absolute, relative_to};

pub const FILE_NAME: &str = "addonlint.toml";

/// What the command line adds to the config.
#[derive(Debug, Default)]
pub struct Flags {
    pub config: Option<PathBuf>,
    /// Do not look for a config file.
    pub isolated: bool,
    pub rule_directories: Vec<PathBuf>,
    pub only: Vec<String>,
    pub all_workloads: bool,
    pub nodes: Option<PathBuf>,
    pub inventory: Option<PathBuf>,
}

pub struct Settings {
    pub rules: Registry,
    pub rule_directories: Vec<PathBuf>,
    pub recognizer: Recognizer,
    pub runtime_labels: RuntimeLabels,
    pub exclude: Globs,
    pub clusters: Vec<ClusterSettings>,
    pub policies: Vec<Policy>,
    pub exemptions: Vec<Exemption>,
    pub baseline: Option<PathBuf>,
    pub nodes: Option<PathBuf>,
    pub inventory: Option<PathBuf>,
}

#[derive(Debug)]
pub struct ClusterSettings {
    pub name: String,
    pub manifests: Vec<PathBuf>,
    pub spec: Option<PathBuf>,
    pub inventory: Option<PathBuf>,
    pub nodes: Option<PathBuf>,
    pub distro: Option<&'static Distro>,
}

#[derive(Debug)]
pub struct Exemption {
    /// Its file and line.
    pub place: String,
    pub rule: Option<WildMatch>,
    pub cluster: Option<WildMatch>,
    pub workload: Option<WildMatch>,
    pub container: Option<WildMatch>,
    pub path: Option<Globs>,
    pub expires: Option<Date>,
}

/// Globs that are relative to the config file.
#[derive(Debug, Default)]
pub struct Globs {
    base: PathBuf,
    set: GlobSet,
}

impl Globs {
    /// Whether the path, or a directory that it is in, matches.
    pub fn cover(&self, path: &Path) -> bool {
        !self.set.is_empty()
            && relative_to(&absolute(path), &self.base)
                .ancestors()
                .any(|part| !part.as_os_str().is_empty() && self.set.is_match(part))
    }
}
