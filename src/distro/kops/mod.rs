//! kops: Cluster specs, InstanceGroups and the nodeupconfig files of its output.

mod groups;
mod spec;

use std::path::Path;

use super::{Declared, RuntimeLabels};
use crate::catalog::KOPS;
use crate::yaml::{self, Dialect, Document, Located, Node, SyntaxError};

pub const CLUSTER_LABEL: &str = "kops.k8s.io/cluster";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Spec,
    /// The Cluster as kops writes it back, with defaults filled in.
    CompletedSpec,
    Group,
}

/// Which part of a cluster an object is, with the name of that cluster.
pub fn part_of<'a>(object: Node<'a>, file_name: &str) -> Option<(Part, Option<&'a str>)> {
    let (group, _) = object.str_at(&["apiVersion"])?.split_once('/')?;
    matches!(group, "kops.k8s.io" | "kops").then_some(())?;
    let name = object.str_at(&["metadata", "name"]);
    match object.str_at(&["kind"])? {
        "Cluster" if file_name.contains("cluster-completed.spec") => Some((Part::CompletedSpec, name)),
        "Cluster" => Some((Part::Spec, name)),
        "InstanceGroup" => Some((Part::Group, object.str_at(&["metadata", "labels", CLUSTER_LABEL]))),
        _ => None,
    }
}

/// The instance group that a nodeupconfig is for. Only its path says so.
pub fn nodeup_group(path: &Path) -> Option<&str> {
    match path.file_name()?.to_str()? {
        "nodeupconfig.yaml" => path.parent()?.file_name()?.to_str(),
        name => KOPS.terraform_name(name)?.strip_prefix("nodeupconfig-"),
    }
}

/// Most of a nodeupconfig is certificates and downloads, which are left out.
pub fn parse_nodeup(text: &str, dialect: Dialect) -> Result<Document, SyntaxError> {
    let has_settings = |key: &str| KOPS.nodeup.values().any(|path| path.starts_with(key));
    yaml::parse_sections(text, dialect, |key| matches!(key, "KubeletConfig" | "KubernetesVersion") || has_settings(key))
}

/// One cluster's documents.
#[derive(Debug, Default)]
pub struct Files {
    pub specs: Vec<Located>,
    pub completed: Option<Located>,
    pub groups: Vec<Located>,
    pub nodeups: Vec<(String, Located)>,
    /// Karpenter's, from any manifest.
    pub node_pools: Vec<Located>,
}

impl Files {
    pub fn add(&mut self, part: Part, object: Located) {
        match part {
            Part::Spec => self.specs.push(object),
            Part::CompletedSpec => self.completed = Some(object),
            Part::Group => self.groups.push(object),
        }
    }

    /// `None` if there is nothing of kops here.
    pub fn declared(self, runtime_labels: &RuntimeLabels) -> Option<Declared> {
        let source = spec::Spec::new(&self);
        (source.is_some() || !self.groups.is_empty()).then_some(())?;
        let mut declared = groups::declare(&self, source.as_ref(), runtime_labels);
        declared.source = source.map(|source| Box::new(source) as _);
        Some(declared)
    }
}
