//! From the config file and flags to settings that are known to be valid.

mod entries;
mod file;
mod layer;
mod merge;
mod versions;

use std::path::PathBuf;
use std::sync::Arc;

use jiff::civil::Date;
use wildmatch::WildMatch;

use crate::base::text::Place;
use crate::catalog::{GivenVersion, Recognizer, Versions};
use crate::distro::NamedSources;
use crate::finding::Level;
use crate::kube::usage::Usage;
use crate::load::{ClusterConfig, Options};
use crate::model::{AddonSelector, Override, RuntimeLabels};
use crate::render::{HelmEntry, Renderer};
use crate::rule::Registry;
use crate::rule::builtin::Policy;
use crate::workspace::Globs;

pub use file::schema;
pub use merge::{load, load_for_base, load_with_former_rules};

pub const FILE_NAME: &str = "addonlint.toml";

/// What the command line adds to the config.
#[derive(Debug, Default)]
pub struct Flags {
    pub config: Option<PathBuf>,
    /// Do not look for a config file.
    pub isolated: bool,
    pub rule_directories: Vec<PathBuf>,
    pub only: Vec<String>,
    /// Rules to turn on beside those of the config.
    pub also: Vec<String>,
    pub all_workloads: bool,
    pub named: NamedSources,
    pub extra_variables: Vec<String>,
    pub versions: Versions,
    pub usage: Vec<PathBuf>,
    /// `None` without `--render`.
    pub renderer: Option<Arc<Renderer>>,
}

pub struct Config {
    pub rules: Registry,
    pub rule_directories: Vec<PathBuf>,
    pub recognizer: Recognizer,
    pub facts: Facts,
    pub exclude: Globs,
    pub policies: Vec<Policy>,
    /// Those of each `[[policy]]` and `[[addon]]`, so that one which matches nothing can be named.
    pub selectors: Vec<AddonSelector>,
    pub exemptions: Vec<Exemption>,
    pub baseline: Option<PathBuf>,
    pub named: NamedSources,
    pub extra_variables: Vec<String>,
    pub renderer: Option<Arc<Renderer>>,
}

pub struct BaseConfig {
    /// The current config, but with the cluster facts from the base's config.
    pub config: Config,
    /// `None` if the config has not changed.
    pub former: Option<Former>,
}

/// How the base's config judged findings. It is kept because a change that relaxes the config could
/// hide the faults that it introduces.
pub struct Former {
    pub file: Place,
    pub lowered: Vec<LoweredRule>,
    pub exemptions: Vec<Exemption>,
    pub exclude: Globs,
}

pub struct LoweredRule {
    pub id: Arc<str>,
    pub from: Level,
    pub to: Level,
}

impl Former {
    fn restore_levels(&self, rules: &mut Registry) {
        for lowered in &self.lowered {
            if let Ok(rule) = rules.get_mut(&lowered.id) {
                rule.level = lowered.from;
            }
        }
    }
}

/// What the config says of the clusters themselves, rather than of how to judge them.
pub struct Facts {
    pub clusters: Vec<ClusterConfig>,
    pub helm: Vec<HelmEntry>,
    pub runtime_labels: RuntimeLabels,
    pub overrides: Vec<Override>,
    /// For the clusters that have no `[[cluster]]`.
    pub versions: Versions,
    /// From `--usage`.
    pub usage: Arc<Usage>,
}

impl Config {
    pub fn load_options(&self) -> Options<'_> {
        Options {
            exclude: &self.exclude,
            clusters: &self.facts.clusters,
            named: &self.named,
            extra_variables: &self.extra_variables,
            helm: &self.facts.helm,
            renderer: self.renderer.as_ref(),
        }
    }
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
