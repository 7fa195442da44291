//! The shape of `variables.toml`: which of the addons' variables each release reads.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use crate::catalog::{Lifetime, Release, embedded};

pub static VARIABLES: LazyLock<AddonVariables> = LazyLock::new(|| embedded!("distro/kubespray/variables"));

/// Every list of names is sorted.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddonVariables {
    /// Those that some release declared, and that none in the catalog reads.
    never_read: Vec<String>,
    /// Those that only the first control-plane host reads.
    read_once: Vec<String>,
    /// What some sample inventory gives a variable that not every release reads.
    sample_values: Vec<SampleValue>,
    maps: Vec<MapVariable>,
    read: Vec<ReadVariables>,
}

#[derive(Deserialize)]
struct SampleValue {
    name: String,
    value: Value,
}

/// A variable of which the templates read only these paths.
#[derive(Deserialize)]
struct MapVariable {
    name: String,
    paths: Vec<String>,
}

#[derive(Deserialize)]
struct ReadVariables {
    releases: Lifetime,
    names: Vec<String>,
}

fn holds(sorted: &[String], name: &str) -> bool {
    sorted.binary_search_by(|other| other.as_str().cmp(name)).is_ok()
}

impl AddonVariables {
    pub fn is_known(&self, name: &str) -> bool {
        holds(&self.never_read, name) || self.read.iter().any(|group| holds(&group.names, name))
    }

    pub fn is_read(&self, name: &str, release: Release) -> bool {
        self.read.iter().any(|group| group.releases.contains(release) && holds(&group.names, name))
    }

    pub fn read_in(&self, release: Release) -> impl Iterator<Item = &str> {
        let groups = self.read.iter().filter(move |group| group.releases.contains(release));
        groups.flat_map(|group| &group.names).map(String::as_str)
    }

    pub fn is_read_once(&self, name: &str) -> bool {
        holds(&self.read_once, name)
    }

    pub fn is_from_sample(&self, name: &str, value: &Value) -> bool {
        self.sample_values.iter().any(|sample| sample.name == name && sample.value == *value)
    }

    /// Empty unless the variable is such a map.
    pub fn paths_in(&self, name: &str) -> &[String] {
        self.maps.iter().find(|map| map.name == name).map_or(&[], |map| &map.paths)
    }
}
