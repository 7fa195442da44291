//! The files of one cluster. Only their paths are held, so that a fleet takes little memory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::distro::{Definition, Distribution, FilePart, FoundCluster};
use crate::load::kustomize::Patches;
use crate::model::{ClusterName, Unread};
use crate::render::{Rendered, Root, Roots};

/// The files of one cluster.
#[derive(Default)]
pub struct ClusterFiles {
    /// `None` for manifests that belong to no known cluster.
    pub name: Option<ClusterName>,
    /// The clusters that such manifests might belong to.
    pub candidates: BTreeSet<Arc<str>>,
    pub distribution: Option<&'static dyn Distribution>,
    /// The index of its `[[cluster]]` in the config.
    pub configured_as: Option<usize>,
    /// The config says that the distribution rendered all of the manifests.
    pub is_all_rendered: bool,
    /// The directories of the files that define it.
    pub directories: Vec<PathBuf>,
    pub manifests: Vec<FilePart>,
    pub definition: Option<Arc<dyn Definition>>,
    /// A dump of its real Nodes, from `kubectl get nodes`.
    pub dump: Option<Arc<dyn Definition>>,
    /// Input that belongs to no cluster that could be read.
    pub unread: Vec<Unread>,
    /// A flag or the config names it.
    pub(super) is_named: bool,
    /// The files that its source names as manifests to apply.
    pub named_manifests: Vec<PathBuf>,
    /// The kustomize patches of the whole scan, since one overlay may serve several clusters.
    pub patches: Arc<Patches>,
    /// The charts, kustomizations and the like that `--render` starts from for this cluster.
    pub roots: Vec<Root>,
    /// The render roots of the whole scan. `None` without `--render`.
    pub all_roots: Option<Arc<Roots>>,
    /// What came of filling in its spec, if that is a template.
    pub filled_in: Rendered,
}

impl ClusterFiles {
    pub(super) fn of(found: FoundCluster, distribution: &'static dyn Distribution) -> Self {
        let name: Arc<str> = found.name.into();
        let mut cluster = Self {
            name: Some(ClusterName { unique: Arc::clone(&name), unqualified: name }),
            distribution: Some(distribution),
            directories: found.directories,
            manifests: found.manifests,
            is_named: found.is_named,
            named_manifests: found.named_manifests,
            ..Self::default()
        };
        if found.is_dump {
            cluster.dump = Some(found.definition);
        } else {
            cluster.definition = Some(found.definition);
        }
        cluster
    }

    #[cfg(test)]
    pub(super) fn in_directory(name: &str, directory: impl Into<PathBuf>) -> Self {
        let name = ClusterName { unique: name.into(), unqualified: name.into() };
        Self { name: Some(name), directories: vec![directory.into()], ..Self::default() }
    }

    /// Whether its source applies the file as it is, whatever a kustomization makes of it.
    pub fn applies_as_it_is(&self, path: &Path) -> bool {
        self.named_manifests.iter().any(|named| named == path)
    }

    /// Merges in `other`, a cluster that is defined only by a dump of Nodes.
    pub(super) fn take_dump(&mut self, other: Self) {
        self.dump = other.dump;
        self.directories.extend(other.directories);
        self.manifests.extend(other.manifests);
    }
}
