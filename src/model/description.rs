//! What a distribution reads from one cluster's files, before those are reconciled.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::{
    DefaultPodSecurity, Etcd, NodeGroup, NodeSettingOutcome, Redefinition, Settings, Unread, VariableOutcome,
    WrittenSetting,
};
use crate::base::diagnostic::{Diagnostic, Notice};
use crate::base::text::{Place, Text};
use crate::catalog::{GivenVersion, ReleaseInUse, Version};
use crate::yaml::Located;

/// What the catalog's conditions ask of a cluster, and no one setting tells.
pub type Traits = BTreeMap<&'static str, Value>;

#[derive(Clone, Default)]
pub struct Description {
    /// The settings of the spec or inventory.
    pub source: Option<Arc<dyn Settings>>,
    pub source_nodes: Vec<NodeGroup>,
    /// Why the source may not list all nodes, as a clause to follow "unless".
    pub unlisted_nodes: Option<&'static str>,
    /// Likewise, why not even a render can list them all.
    pub nodes_on_demand: Option<&'static str>,
    /// The settings that the render records, the most informative first.
    pub rendered_settings: Vec<Arc<dyn Settings>>,
    pub rendered_nodes: Vec<NodeGroup>,
    /// The release that wrote the render, if it says.
    pub rendered_with: Option<Version>,
    /// The render's stamp shows that it was made from this very source, by the release in use.
    pub is_render_fresh: bool,
    /// Nodes that neither the source nor the distribution declares.
    pub foreign_nodes: Vec<NodeGroup>,
    pub live_nodes: Vec<NodeGroup>,
    pub etcd: Vec<Etcd>,
    pub release: Option<ReleaseInUse>,
    /// `None` where the release is assumed, or comes from a flag or the config.
    pub release_evidence: Option<ReleaseEvidence>,
    pub traits: Traits,
    pub kubernetes: Option<Version>,
    pub pod_security: Option<DefaultPodSecurity>,
    /// A template may leave the whole source out.
    pub is_conditional: bool,
    /// The Kubernetes objects that the source is made of, if it is made of any.
    pub source_objects: Vec<Located>,
    /// The main one of those, as the distribution wrote it back into the render.
    pub completed_source: Option<Located>,
    pub node_settings: Vec<WrittenSetting<NodeSettingOutcome>>,
    pub variables: Vec<WrittenSetting<VariableOutcome>>,
    pub unread: Vec<Unread>,
    pub redefinitions: Vec<Redefinition>,
    /// Files that stop the distribution. The rest is checked all the same.
    pub failures: Vec<Diagnostic>,
    pub notices: Vec<Notice>,
    /// The files that are no manifests, and may have ignore comments.
    pub texts: Vec<SourceText>,
}

#[derive(Clone, Debug)]
pub struct SourceText {
    pub file: Place,
    pub text: Arc<Text>,
}

/// The file that shows which release is in use.
#[derive(Clone, Debug)]
pub struct ReleaseEvidence {
    pub version: GivenVersion,
    pub place: Place,
    /// It only mentions the release, as a Makefile does, and may be out of date.
    pub is_mention: bool,
}

impl ReleaseEvidence {
    pub fn certain(version: GivenVersion, place: Place) -> Self {
        Self { version, place, is_mention: false }
    }
}
