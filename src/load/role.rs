//! Gives each document its role. The first piece of [`Evidence`] that applies decides.

use std::collections::HashMap;
use std::path::Path;

use super::discover::ClusterFiles;
use crate::catalog::Catalog;
use crate::distro::{self, Distribution};
use crate::kube::Object;
use crate::model::Role;
use crate::workspace::{File, Workspace};

/// In order of strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    NamedAsPatch,
    DefinesCluster,
    ShapeOfPatch,
    Configured,
    RenderDirectory,
    DistributionLabel,
    HelmLabel,
    RenderFileName,
    Uid,
    Placeholders,
    RenderInput,
    Nothing,
}

impl Evidence {
    pub fn role(self) -> Role {
        match self {
            Self::NamedAsPatch | Self::ShapeOfPatch => Role::Patch,
            Self::DefinesCluster => Role::Source,
            Self::Configured | Self::RenderDirectory | Self::DistributionLabel | Self::RenderFileName => Role::Render,
            Self::Uid => Role::Live,
            Self::Placeholders | Self::RenderInput => Role::Template,
            Self::HelmLabel | Self::Nothing => Role::Plain,
        }
    }

    pub fn described(self) -> &'static str {
        match self {
            Self::NamedAsPatch => "a kustomization or the inventory names it as one",
            Self::DefinesCluster => "it defines a part of the cluster",
            Self::ShapeOfPatch => "it has the shape of one",
            Self::Configured => "the config names its distribution",
            Self::RenderDirectory => "it is in a state store, or below a render stamp",
            Self::DistributionLabel => "it has the distribution's label",
            Self::HelmLabel => "it has Helm's label",
            Self::RenderFileName => "its file has the distribution's name for it",
            Self::Uid => "it has a uid",
            Self::Placeholders => "it has placeholders",
            Self::RenderInput => "--render read it",
            Self::Nothing => "nothing shows another role",
        }
    }
}

/// What a file's name and surroundings say about all the documents in it.
#[derive(Clone, Copy, Default)]
pub struct FileEvidence {
    pub is_named_as_patch: bool,
    /// The user gave this very file, and so means it to be applied as it is.
    pub is_given: bool,
    /// It is the output of a chart, so what looks like a placeholder in it is plain text.
    pub is_complete: bool,
    pub renderer: Option<(&'static Catalog, Evidence)>,
}

impl FileEvidence {
    /// For a file of which no object was kept.
    pub fn alone(self) -> Evidence {
        match self.renderer {
            _ if self.is_named_as_patch => Evidence::NamedAsPatch,
            Some((_, evidence)) => evidence,
            None => Evidence::Nothing,
        }
    }
}

/// The evidence for each of the cluster's manifests, in the same order.
pub fn of_files(cluster: &ClusterFiles, workspace: &Workspace) -> Vec<FileEvidence> {
    let configured = cluster.distribution.filter(|_| cluster.is_all_rendered);
    let files = || cluster.manifests.iter().map(|part| &part.file);
    let with_render: HashMap<&Path, &dyn Distribution> =
        files().filter_map(|file| Some((file.directory(), distro::renderer_of(file.name())?))).collect();
    // Looking for a stamp takes several system calls, so it is done once for each directory.
    let mut by_directory = HashMap::new();
    let mut renderer_of = |file: &File, directory| {
        if let Some(distribution) = configured {
            return Some((distribution.catalog(), Evidence::Configured));
        }
        if file.is_piped() {
            return None;
        }
        let owner = *by_directory
            .entry(directory)
            .or_insert_with(|| distro::ALL.iter().find(|distribution| distribution.is_render(directory, workspace)));
        if let Some(distribution) = owner {
            return Some((distribution.catalog(), Evidence::RenderDirectory));
        }
        let neighbour =
            with_render.get(directory).copied().filter(|distribution| distribution.may_render_file(file.name()));
        Some((distro::renderer_of(file.name()).or(neighbour)?.catalog(), Evidence::RenderFileName))
    };
    files()
        .map(|file| FileEvidence {
            is_named_as_patch: cluster.patches.names(file.path()) && !cluster.applies_as_it_is(file.path()),
            is_given: file.is_named || cluster.applies_as_it_is(file.path()),
            is_complete: false,
            renderer: renderer_of(file, file.directory()),
        })
        .collect()
}

/// Returns the evidence, and the distribution that it points to, if any.
pub fn of_object(object: &Object, file: FileEvidence) -> (Evidence, Option<&'static Catalog>) {
    if file.is_named_as_patch {
        return (Evidence::NamedAsPatch, None);
    }
    if distro::ALL.iter().any(|distribution| distribution.reads_object(object)) && !object.is_live() {
        return (Evidence::DefinesCluster, None);
    }
    if !file.is_given && has_the_shape_of_a_patch(object) {
        return (Evidence::ShapeOfPatch, None);
    }
    let mut catalogs = distro::ALL.iter().map(|distribution| distribution.catalog());
    let labelled =
        catalogs.find(|catalog| catalog.has_labelled(object)).map(|catalog| (catalog, Evidence::DistributionLabel));
    let renderer = file.renderer.into_iter().chain(labelled).min_by_key(|(_, evidence)| *evidence);
    match renderer {
        _ if is_from_helm(object) && renderer.is_none_or(|(_, evidence)| evidence > Evidence::HelmLabel) => {
            (Evidence::HelmLabel, None)
        }
        // A live object may have been changed since it was rendered, and so is no render.
        _ if object.is_live() => (Evidence::Uid, renderer.map(|(catalog, _)| catalog)),
        Some((catalog, evidence)) => (evidence, Some(catalog)),
        None if object.document.has_placeholders => (Evidence::Placeholders, None),
        None => (Evidence::Nothing, None),
    }
}

fn is_from_helm(object: &Object) -> bool {
    object.label("helm.sh/chart").is_some() || object.label("app.kubernetes.io/managed-by") == Some("Helm")
}

/// Whether it lacks so much that nobody would write a whole object so: both the selector and the pod
/// labels of an `apps/v1` workload, or every image of a static pod.
pub fn has_the_shape_of_a_patch(object: &Object) -> bool {
    let root = object.root();
    if object.document.logic.is_some() || object.is_fragment() {
        return false;
    }
    if let Some(pod) = object.pod().filter(|_| object.is_static_pod()) {
        return pod.containers().all(|container| container.node.get("image").is_none());
    }
    object.api_version == "apps/v1"
        && root.dig(&["spec", "selector"]).is_none()
        && root.dig(&["spec", "template", "metadata", "labels"]).is_none()
        && root.dig(&["spec", "template", "spec"]).or(root.dig(&["spec", "replicas"])).is_some()
}
