//! The shape of a distribution's `images.toml`, which `tools/catalog` derives from its tags.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{Lifetime, Release};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Images {
    /// The variables that some addon's templates read in some release, or the sections of a spec.
    pub addon_settings: BTreeSet<String>,
    /// By the name of the workload.
    pub addon: BTreeMap<String, AddonImage>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AddonImage {
    /// Of its main container.
    versions: Vec<ImageVersion>,
    /// The settings that choose its images, and the others that go into its manifest.
    pub image_settings: Vec<String>,
    pub other_settings: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ImageVersion {
    version: String,
    #[serde(default)]
    releases: Lifetime,
}

impl AddonImage {
    pub fn version_in(&self, release: Release) -> Option<&str> {
        self.versions.iter().find(|row| row.releases.contains(release)).map(|row| row.version.as_str())
    }
}
