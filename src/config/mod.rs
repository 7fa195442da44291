//! From the config file and flags to settings that are known to be valid.

mod file;
mod resolve;
mod versions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use file::schema;
use ignore::gitignore::Gitignore;
use jiff::civil::Date;
pub use resolve::{load, load_for_base};
use wildmatch::WildMatch;

use crate::base::text::{Place, absolute, relative_to};
use crate::catalog::{GivenVersion, Recognizer, Versions};
use crate::distro::{Distribution, NamedSources};
use crate::kube::usage::Usage;
use crate::model::{Override, RuntimeLabels};
use crate::rule::Registry;
use crate::rule::builtin::Policy;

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
    pub named: NamedSources,
    pub extra_variables: Vec<String>,
    pub versions: Versions,
    pub usage: Vec<PathBuf>,
}

pub struct Config {
    pub rules: Registry,
    pub rule_directories: Vec<PathBuf>,
    pub recognizer: Recognizer,
    pub facts: Facts,
    pub exclude: Globs,
    pub policies: Vec<Policy>,
    pub exemptions: Vec<Exemption>,
    pub baseline: Option<PathBuf>,
    pub named: NamedSources,
    pub extra_variables: Vec<String>,
}

/// What the config says of the clusters themselves, rather than of how to judge them.
pub struct Facts {
    pub clusters: Vec<ClusterConfig>,
    pub runtime_labels: RuntimeLabels,
    pub overrides: Vec<Override>,
    /// These two serve the clusters that have no `[[cluster]]`.
    pub versions: Versions,
    pub usage: Arc<Usage>,
}

pub struct ClusterConfig {
    pub name: String,
    pub manifests: Vec<PathBuf>,
    pub spec: Option<PathBuf>,
    pub named: NamedSources,
    pub distribution: Option<&'static dyn Distribution>,
    /// With those of the flags, and of the top of the config.
    pub versions: Versions,
    pub usage: Arc<Usage>,
}

impl Facts {
    /// As if a flag had given it.
    pub fn set_release(&mut self, distribution: &str, release: GivenVersion) {
        let of_clusters = self.clusters.iter_mut().map(|cluster| &mut cluster.versions);
        for versions in of_clusters.chain([&mut self.versions]) {
            versions.releases.insert(distribution.to_owned(), release);
        }
    }
}

impl ClusterConfig {
    pub fn holds(&self, file: &Path) -> bool {
        self.manifests.iter().chain(&self.spec).any(|path| file.starts_with(path)) || self.named.hold(file)
    }
}

#[derive(Debug)]
pub struct Exemption {
    pub place: Place,
    pub rule: Option<WildMatch>,
    pub cluster: Option<WildMatch>,
    pub workload: Option<WildMatch>,
    pub container: Option<WildMatch>,
    pub path: Option<Globs>,
    pub expires: Option<Date>,
    /// Literal parts of its patterns. A finding that it covers holds them all.
    pub words: Vec<String>,
}

/// Patterns as in a `.gitignore` beside the config file.
#[derive(Debug)]
pub struct Globs {
    base: PathBuf,
    patterns: Gitignore,
}

impl Globs {
    /// Whether the path, or a directory that it is in, matches.
    pub fn cover(&self, path: &Path) -> bool {
        if self.patterns.is_empty() {
            return false;
        }
        let relative = relative_to(&absolute(path), &self.base);
        !relative.has_root() && self.patterns.matched_path_or_any_parents(relative, true).is_ignore()
    }
}
