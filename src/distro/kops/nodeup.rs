//! nodeupconfig files, which hold what kops computed for each group.

use super::CATALOG;
use super::layout::LAYOUT;
use crate::base::diagnostic::Result;
use crate::catalog::Version;
use crate::kube::label;
use crate::model::{NodeGroup, Origin, RuntimeLabels, Size};
use crate::workspace::{File, Workspace};
use crate::yaml::{self, Dialect, Document, Located, SyntaxError};

pub struct Nodeup {
    pub group: String,
    pub document: Located,
}

pub fn cluster_name(text: &str) -> Option<String> {
    let name = text.lines().find_map(|line| line.strip_prefix("ClusterName:"))?;
    Some(name.trim().trim_matches(['"', '\'']).to_owned())
}

/// Most of the file is certificates and downloads, which are left out.
fn parse(text: &str, dialect: Dialect) -> Result<Document, SyntaxError> {
    let has_settings = |key: &str| LAYOUT.nodeup.0.values().any(|path| path.starts_with(key));
    yaml::parse_sections(text, dialect, |key| key == "KubeletConfig" || has_settings(key))
}

impl Nodeup {
    /// `None` for an empty file.
    pub fn read(file: &File, workspace: &Workspace) -> Result<Option<Self>> {
        let group = LAYOUT.nodeup(file.path()).map(|path| path.group.to_owned()).unwrap_or_default();
        let documents = yaml::documents_in(workspace.contents(file)?.as_str(), &file.place, parse)?;
        Ok(documents.into_iter().next().map(|document| Self { group, document }))
    }

    /// `None` for a bastion, which gets such a file if it has extra user data, but no role label.
    pub fn node(&self, kubernetes: Option<Version>, runtime_labels: &RuntimeLabels) -> Option<NodeGroup> {
        let file = &self.document;
        let kubelet = file.node().get("KubeletConfig")?;
        let labels = kubelet.get("nodeLabels")?;
        let mut node = NodeGroup::declared(&self.group, Origin::Render(file.place_of(kubelet)), runtime_labels);
        for (key, value) in labels.entries() {
            node.set_label(key.text(), value.text(), Origin::Render(file.place_of(value)));
        }
        for item in kubelet.items_at(&["taints"]) {
            if let Ok(taint) = label::parse_taint(item.text()) {
                node.declare_taint(taint, Origin::Render(file.place_of(item)));
            }
        }
        // Older output leaves the control-plane taint to nodeup.
        if node.is_control_plane() && node.taints.is_empty() {
            let is_old = kubernetes.is_none() && node.labels.contains_key(label::MASTER);
            for role in CATALOG.roles("ControlPlane", if is_old { Version::parse("1.23") } else { kubernetes }) {
                node.add_taints(&role.taints, &Origin::Default);
            }
        }
        let max = if node.is_control_plane() { Some(1) } else { None };
        node.size = Some(Size { min: 1, max, on_demand: false });
        Some(node)
    }
}
