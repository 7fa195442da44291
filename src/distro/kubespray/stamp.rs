//! The file that `render kubespray` leaves beside the manifests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::nodes::add_roles;
use crate::ansible::{FileText, Inventory};
use crate::base::diagnostic::{Diagnostic, InFile, Result};
use crate::base::text::{Place, absolute, relative_to, slashed};
use crate::catalog::{GivenVersion, Version};
use crate::kube::label;
use crate::model::{NodeGroup, Origin, RuntimeLabels};
use crate::workspace::Workspace;

pub const FILE_NAME: &str = "addonlint-render.json";
pub const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Stamp {
    pub version: u32,
    pub kubespray: Option<String>,
    /// Relative to the directory of this file.
    pub inventory: String,
    /// Those of any further `-i`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further_inventories: Vec<String>,
    /// The names of the variables that `-e` gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_variables: Vec<String>,
    /// The [`digest`] of the inventory, if its files alone decided the render.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inventory_sha256: Option<String>,
    pub hosts: Vec<Host>,
    /// The file that it was read from.
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<String>,
}

#[cfg_attr(not(unix), expect(dead_code, reason = "only `render` makes hosts"))]
impl Host {
    pub fn is_control_plane(&self) -> bool {
        self.labels.contains_key(label::CONTROL_PLANE)
    }

    /// Takes the labels and taints that Ansible resolved, and adds those of the host's roles.
    pub fn new(
        name: &str,
        groups: &[String],
        kubernetes: Option<Version>,
        labels: &[String],
        taints: &[String],
    ) -> Self {
        let mut node = NodeGroup::default();
        node.set_label(label::HOSTNAME, &name.to_lowercase(), Origin::Default);
        add_roles(&mut node, |group| groups.iter().any(|host_group| host_group == group), kubernetes);
        node.add_labels(labels, &Origin::Default);
        node.add_taints(taints, &Origin::Default);
        Self {
            name: name.to_owned(),
            labels: node.labels.into_iter().map(|(key, label)| (key, label.value)).collect(),
            taints: node.taints.iter().map(|node_taint| label::show_taint(&node_taint.taint)).collect(),
        }
    }
}

/// A hash of every file that Ansible reads for the inventory. It is the same in any clone, because
/// paths are relative to the inventory's directory and line endings are ignored.
pub fn digest(inventory: &Inventory) -> String {
    let directory = inventory.variable_sources.directories.last().map_or(Path::new(""), PathBuf::as_path);
    let mut hasher = Sha256::new();
    for FileText { file, text } in &inventory.texts {
        hasher.update(slashed(&relative_to(file.file().unwrap_or(directory), directory)));
        for line in text.as_str().lines() {
            hasher.update("\n");
            hasher.update(line);
        }
        hasher.update("\0");
    }
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Stamp {
    pub fn is_of(&self, inventory: &Inventory) -> bool {
        self.inventory_sha256.as_ref().is_some_and(|recorded| *recorded == digest(inventory))
    }

    pub fn read(path: &Path, workspace: &Workspace) -> Result<Self> {
        let value: serde_json::Value = serde_json::from_str(workspace.read(path)?.as_str()).in_file(path)?;
        if value["version"] != FORMAT {
            return Err(Diagnostic::in_file(path, format!("this addonlint reads format {FORMAT} only"))
                .help("render again, or upgrade addonlint"));
        }
        Ok(Self { place: Place::of_file(path), ..serde_json::from_value(value).in_file(path)? })
    }

    pub fn directory(&self) -> &Path {
        self.place.directory().unwrap_or(Path::new(""))
    }

    /// Never empty.
    pub fn inventory_paths(&self) -> Vec<PathBuf> {
        let all = [&self.inventory].into_iter().chain(&self.further_inventories);
        all.map(|path| absolute(&self.directory().join(path))).collect()
    }

    pub fn release(&self) -> Option<GivenVersion> {
        self.kubespray.as_deref()?.parse().ok()
    }

    /// The hosts, as Ansible resolved them.
    pub fn nodes(&self, runtime_labels: &RuntimeLabels) -> Vec<NodeGroup> {
        let origin = Origin::Render(self.place.clone());
        let mut nodes = Vec::new();
        for host in &self.hosts {
            let mut node = NodeGroup::declared(&host.name, origin.clone(), runtime_labels);
            for (key, value) in &host.labels {
                node.set_label(key, value, origin.clone());
            }
            node.add_taints(&host.taints, &origin);
            nodes.push(node);
        }
        nodes
    }
}
