//! The shape of `layout.toml`, and what the name of a file of kops tells.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::catalog::embedded;

/// A state store has `igconfig/ROLE/GROUP/nodeupconfig.yaml` below the cluster's directory.
const NODEUP_DIRECTORY_DEPTH: usize = 3;

pub static LAYOUT: LazyLock<Layout> = LazyLock::new(|| embedded!("distro/kops/layout"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    file_prefixes: Vec<String>,
    /// In the name of a Terraform data file, these show that it holds only manifests.
    manifest_marks: Vec<String>,
    pub key_directories: Vec<String>,
    pub state_store_marks: Vec<String>,
    pub completed_spec: String,
    /// Holds the release that last wrote a render.
    version_file: String,
    /// Its tag is that release too.
    pub versioned_image: String,
    /// The directories of a state store that hold manifests.
    pub rendered_directories: Vec<String>,
    /// Prefixes of v1alpha2 paths, and what they became.
    pub v1alpha3: Moves,
    pub nodeup: Moves,
    pub cloud_labels: CloudLabels,
    pub gpu: Gpu,
}

#[derive(Deserialize)]
pub struct Moves(pub BTreeMap<String, String>);

/// Node labels that depend on the cloud.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CloudLabels {
    /// Holds the group's name, and is set unasked on `group_name_clouds`.
    pub group_name: String,
    pub group_name_clouds: Vec<String>,
    /// An instance tag with this prefix becomes a label.
    pub tag_prefix: String,
    /// `true` on a spot machine, on `spot_cloud` only.
    pub spot: String,
    pub spot_cloud: String,
    /// On `zone_clouds`, the cloud controller gives every node these.
    pub zone_labels: Vec<String>,
    pub zone_clouds: Vec<String>,
}

/// Where a nodeupconfig belongs. Only its path says so.
pub struct NodeupPath<'a> {
    pub group: &'a str,
    /// The Terraform data directory, or the cluster's directory in a state store.
    pub render: &'a Path,
}

impl Moves {
    /// Where `path` lies now, if it has moved.
    pub fn apply(&self, path: &str) -> Option<String> {
        self.0.iter().find_map(|(old, new)| Some(format!("{new}{}", path.strip_prefix(old)?)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gpu {
    pub switch: String,
    pub labels: Vec<String>,
    pub taint_key: String,
}

impl Layout {
    /// What follows the resource type in the name of a Terraform data file.
    pub fn terraform_name<'a>(&self, file_name: &'a str) -> Option<&'a str> {
        let name = self.file_prefixes.iter().find_map(|prefix| file_name.strip_prefix(prefix))?;
        name.strip_suffix("_content").or_else(|| name.strip_suffix("_source"))
    }

    pub fn is_version_file(&self, file_name: &str) -> bool {
        self.terraform_name(file_name).unwrap_or(file_name) == self.version_file
    }

    /// Whether the name shows a Terraform data file with only manifests. Callers must rule out a
    /// nodeupconfig first, because its name includes the group's, which may be anything.
    pub fn holds_only_manifests(&self, file_name: &str) -> bool {
        self.terraform_name(file_name).is_some_and(|name| self.manifest_marks.iter().any(|mark| name.contains(mark)))
    }

    pub fn nodeup<'a>(&self, path: &'a Path) -> Option<NodeupPath<'a>> {
        let directory = path.parent()?;
        match path.file_name()?.to_str()? {
            // igconfig/ROLE/GROUP/nodeupconfig.yaml
            "nodeupconfig.yaml" => {
                let render = directory.ancestors().nth(NODEUP_DIRECTORY_DEPTH).unwrap_or(directory);
                Some(NodeupPath { group: directory.file_name()?.to_str()?, render })
            }
            name => {
                Some(NodeupPath { group: self.terraform_name(name)?.strip_prefix("nodeupconfig-")?, render: directory })
            }
        }
    }
}

/// The Cluster as kops writes it back, with defaults filled in.
pub fn is_completed_spec(file_name: &str) -> bool {
    file_name.contains(&LAYOUT.completed_spec)
}
