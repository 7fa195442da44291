//! The file that `render kubespray` leaves beside the manifests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::nodes::add_roles;
use crate::catalog::Version;
use crate::cluster::NodeGroup;
use crate::diagnostic::{Error, InFile, Result};
use crate::distro::RuntimeLabels;
use crate::kube::label;
use crate::text::{absolute, read_text};

pub const FILE_NAME: &str = "addonlint-render.json";
pub const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Stamp {
    pub version: u32,
    pub kubespray: Option<String>,
    /// Relative to the directory of this file.
    pub inventory: String,
    pub hosts: Vec<Host>,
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
        node.labels.insert(label::HOSTNAME.to_owned(), name.to_lowercase());
        add_roles(&mut node, |group| groups.iter().any(|own| own == group), kubernetes);
        node.add_labels(labels);
        node.add_taints(taints);
        Self { name: name.to_owned(), labels: node.labels, taints: node.taints.iter().map(label::show_taint).collect() }
    }
}

impl Stamp {
    pub fn read(path: &Path) -> Result<Self> {
        let value: serde_json::Value = serde_json::from_str(&read_text(path).in_file(path)?).in_file(path)?;
        if value["version"] != FORMAT {
            return Err(Error::in_file(path, format!("this addonlint reads format {FORMAT} only"))
                .hint("render again, or upgrade addonlint"));
        }
        serde_json::from_value(value).in_file(path)
    }

    pub fn inventory_path(&self, own_path: &Path) -> PathBuf {
        absolute(&own_path.with_file_name(&self.inventory))
    }

    pub fn release(&self) -> Option<Version> {
        Version::parse(self.kubespray.as_deref()?)
    }

    /// The resolved hosts. Those `declared` lend the lines that their labels and taints come from.
    pub fn nodes(&self, declared: Vec<NodeGroup>, runtime_labels: &RuntimeLabels) -> Vec<NodeGroup> {
        let mut declared: BTreeMap<String, NodeGroup> =
            declared.into_iter().map(|node| (node.name.clone(), node)).collect();
        let resolve = |host: &Host| {
            let NodeGroup { spot, label_spots, taint_spots, .. } = declared.remove(&host.name).unwrap_or_default();
            let mut node =
                NodeGroup { spot, label_spots, taint_spots, ..NodeGroup::declared(&host.name, runtime_labels) };
            node.labels.extend(host.labels.clone());
            node.add_taints(&host.taints);
            node
        };
        self.hosts.iter().map(resolve).collect()
    }
}
