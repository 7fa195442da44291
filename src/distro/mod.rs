//! The distributions, behind one trait. A further one is a folder here and a line in [`ALL`].

mod kops;
pub mod kubespray;
mod pins;
mod plain;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, Notice, Result};
use crate::base::text::within_its_project;
use crate::catalog::{ADDONS, Catalog, ReleaseInUse, Version, Versions};
use crate::kube::{Object, ObjectId};
use crate::model::{ClusterName, Description, Manifest, ReleaseEvidence, RuntimeLabels, Unread};
use crate::workspace::{File, SkippedFile, Workspace};

pub use self::pins::Pins;

pub static ALL: &[&dyn Distribution] = &[&kops::Kops, &kubespray::Kubespray, &plain::Plain];

pub trait Distribution: Sync {
    /// Its name, its addons and their settings.
    fn catalog(&self) -> &'static Catalog;

    /// The reason never to look at a file or directory, if there is one.
    fn reason_to_skip(&self, _path: &Path, _workspace: &Workspace) -> Option<&'static str> {
        None
    }

    /// What a file is, if its path alone tells.
    fn recognize_path(&self, _file: &File) -> Option<FileKind> {
        None
    }

    /// Whether a file that starts so is worth reading to its end, though it is no manifest.
    fn may_recognize(&self, _file: &File, _head: &str) -> bool {
        false
    }

    /// What a file is, going by its text.
    fn recognize_text(&self, file: &File, text: &str) -> Option<FileKind>;

    /// Whether the distribution writes manifests of this name.
    fn renders_file(&self, _name: &str) -> bool {
        false
    }

    /// Whether it writes manifests of this name, which others use too.
    fn may_render_file(&self, _name: &str) -> bool {
        false
    }

    /// Whether the directory holds nothing but what the distribution rendered.
    fn is_render(&self, _directory: &Path, _workspace: &Workspace) -> bool {
        false
    }

    /// Whether its own tools print objects of this API version as a bare list.
    fn prints_as_list(&self, _api_version: &str) -> bool {
        false
    }

    /// Whether the object is one that describes a cluster, such as a group of its nodes.
    fn reads_object(&self, _object: &Object) -> bool {
        false
    }

    /// Sorts the files that it recognised into clusters, and adds those that the user named.
    fn find_clusters(&self, files: &[File], search: &Search<'_>) -> Found;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// Rendered manifests, and nothing else.
    Manifests,
    /// It defines a part of a cluster, in Kubernetes objects.
    DefiningObjects,
    /// It defines a part of a cluster, and is no manifest.
    Definition,
}

/// The sources that a flag or a `[[cluster]]` names.
#[derive(Clone, Debug, Default)]
pub struct NamedSources {
    pub inventories: Vec<PathBuf>,
    pub nodes: Option<PathBuf>,
}

impl NamedSources {
    /// Whether the file is one of these sources, or holds variables of one.
    pub fn hold(&self, file: &Path) -> bool {
        let is_beside = |inventory: &PathBuf| {
            ["group_vars", "host_vars"].iter().any(|name| file.starts_with(inventory.with_file_name(name)))
        };
        self.inventories.iter().chain(&self.nodes).any(|path| file.starts_with(path))
            || self.inventories.iter().any(is_beside)
    }
}

pub struct Search<'a> {
    pub workspace: &'a Workspace,
    pub named: &'a NamedSources,
    /// Symbolic links to the files and directories that were found.
    pub links: &'a [PathBuf],
    /// As given to `-e`.
    pub extra_variables: &'a [String],
}

#[derive(Default)]
pub struct Found {
    pub clusters: Vec<FoundCluster>,
    /// Files that belong to no cluster after all.
    pub skipped: Vec<SkippedFile>,
    /// Files that define a cluster of which nothing can be read.
    pub unread: Vec<Unread>,
    pub notices: Vec<Notice>,
    pub failures: Vec<Diagnostic>,
}

pub struct FoundCluster {
    pub name: String,
    /// The directories that hold its files. The first distinguishes it from other clusters of the
    /// same name.
    pub directories: Vec<PathBuf>,
    /// The manifests to lint with this cluster.
    pub manifests: Vec<FilePart>,
    /// The user named it, rather than a directory that holds it.
    pub is_named: bool,
    /// It is only a dump of Nodes, and so may belong to another cluster.
    pub is_dump: bool,
    pub definition: Arc<dyn Definition>,
    /// The files that its source names as manifests to apply, and as patches.
    pub named_manifests: Vec<PathBuf>,
    pub named_patches: Vec<PathBuf>,
}

impl FoundCluster {
    fn new(name: String, directories: Vec<PathBuf>, definition: impl Definition + 'static) -> Self {
        Self {
            name,
            directories,
            manifests: Vec::new(),
            is_named: false,
            is_dump: false,
            definition: Arc::new(definition),
            named_manifests: Vec::new(),
            named_patches: Vec::new(),
        }
    }
}

/// The objects of a file that start within these bytes.
#[derive(Clone, Debug)]
pub struct FilePart {
    pub file: File,
    pub bytes: Range<usize>,
    /// Other clusters have parts of this file too.
    pub is_shared: bool,
}

impl FilePart {
    pub fn sort_key(&self) -> (&str, usize) {
        (self.file.place.path(), self.bytes.start)
    }

    pub fn whole(file: &File) -> Self {
        Self { file: file.clone(), bytes: 0..usize::MAX, is_shared: false }
    }
}

/// The files that define one cluster. They are read only when that cluster is scanned.
pub trait Definition: Send + Sync {
    /// Several descriptions stand for conflicting definitions, each of which is to be checked.
    fn describe(&self, context: &Context<'_>) -> Result<Vec<Description>>;
}

pub struct Context<'a> {
    pub workspace: &'a Workspace,
    /// The cluster's objects, with all that some distribution reads among them.
    pub manifests: &'a [Manifest],
    pub runtime_labels: &'a RuntimeLabels,
    /// A template among its files may give further objects.
    pub has_unread_objects: bool,
    pub assumptions: Assumptions<'a>,
    /// The Kubernetes version of the cluster's real Nodes.
    pub live_kubernetes: Option<Version>,
    pub pins: &'a Pins,
}

#[derive(Clone, Copy)]
pub struct Assumptions<'a> {
    /// Those that flags and the config give. They outrank the files.
    pub versions: &'a Versions,
    /// The release to assume where nothing shows one, instead of the newest that fits.
    pub release: Option<ReleaseInUse>,
    /// Take a file of variables that cannot be read to set nothing, rather than anything.
    pub ignores_encrypted: bool,
}

impl<'a> Assumptions<'a> {
    pub fn of(versions: &'a Versions) -> Self {
        Self { versions, release: None, ignores_encrypted: false }
    }
}

impl Context<'_> {
    pub fn kubernetes(&self, in_files: Option<Version>) -> Option<Version> {
        self.assumptions.versions.kubernetes.or(in_files).or(self.live_kubernetes)
    }

    /// `certain` is what a checkout or a render shows. Failing that, a pin around `directory` counts.
    pub fn choose_release(
        &self,
        description: &mut Description,
        catalog: &'static Catalog,
        certain: impl FnOnce() -> Option<ReleaseEvidence>,
        directory: Option<&Path>,
    ) {
        let given = self.assumptions.versions.releases.get(&catalog.name).copied();
        if given.is_none() {
            description.release_evidence = certain().or_else(|| self.pins.around(directory?, catalog, self.workspace));
        }
        let version = given.or(description.release_evidence.as_ref().map(|evidence| evidence.version));
        let chosen = catalog.derived().map(|derived| derived.releases.choose(version, description.kubernetes));
        description.release = self.assumptions.release.filter(|_| version.is_none()).or(chosen);
    }
}

pub fn names() -> Vec<&'static str> {
    ALL.iter().map(|distribution| distribution.catalog().name.as_str()).collect()
}

/// The catalogs of the distributions that install addons.
pub fn installers() -> impl Iterator<Item = &'static Catalog> {
    ALL.iter().map(|distribution| distribution.catalog()).filter(|catalog| catalog.has_releases())
}

pub fn named(name: &str) -> Option<&'static dyn Distribution> {
    ALL.iter().copied().find(|distribution| distribution.catalog().name == name)
}

/// The catalog that says how to render the template of an addon.
pub fn plain_catalog() -> &'static Catalog {
    plain::Plain.catalog()
}

pub fn prints_as_list(api_version: &str) -> bool {
    ALL.iter().any(|distribution| distribution.prints_as_list(api_version))
}

/// Whether some distribution installs the workload.
pub fn installs(id: &ObjectId) -> bool {
    ALL.iter().any(|distribution| distribution.catalog().installs(id))
}

/// The distribution that wrote a file, going by its name.
pub fn renderer_of(file_name: &str) -> Option<&'static dyn Distribution> {
    ALL.iter().copied().find(|distribution| distribution.renders_file(file_name))
}

/// Names a cluster after the last distinctive part of a path: `prod/inventory/hosts` gives `prod`.
/// For a file, pass the path without its extension.
fn name_after(path: &Path) -> String {
    for part in within_its_project(path).components().rev() {
        if let Component::Normal(name) = part
            && let Some(name) = name.to_str()
            && !ADDONS.generic_names.iter().any(|generic| generic == name)
        {
            return name.to_owned();
        }
    }
    ClusterName::FALLBACK.to_owned()
}

/// How many directories two paths share, from the root down.
fn closeness(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}
