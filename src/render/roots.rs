//! Finds where renders start, before anything is run: the config's releases, the helmfiles, the
//! Flux and Argo CD objects, and each kustomization that nothing else deploys.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::copy::Repository;
use super::helm::Release;
use super::kustomize;
use super::readers::{self, Declared, Deployment, Reader, helmfile};
use crate::render::ValuesSource;
use crate::workspace::{File, Workspace};

/// A `[[helm]]` of the config.
#[derive(Clone)]
pub struct HelmEntry {
    pub release: Release,
    pub cluster: Option<WildMatch>,
}

#[derive(Clone)]
pub enum Root {
    Configured(HelmEntry),
    Kustomization(File),
    Helmfile(File),
    /// A file that is applied as it is, and that has Flux or Argo CD objects.
    Manifests(File),
}

impl Root {
    /// The file whose directory decides which cluster this belongs to.
    pub fn anchor(&self) -> File {
        match self {
            Self::Kustomization(file) | Self::Helmfile(file) | Self::Manifests(file) => file.clone(),
            Self::Configured(HelmEntry { release, .. }) => {
                let last_values = release.values.iter().rev().find_map(ValuesSource::file);
                File::found(last_values.or(release.place.file()).unwrap_or(Path::new("")))
            }
        }
    }
}

/// What all the files of a scan say about rendering.
#[derive(Default)]
pub struct Roots {
    pub all: Vec<Root>,
    /// Files and directories that some render reads, and that are not applied as they are.
    inputs: BTreeSet<PathBuf>,
    /// Flux's sources and ConfigMaps, which often lie apart from the objects that name them.
    sources: Vec<Declared>,
    /// The paths that the user gave, as absolute paths.
    pub(super) given: Vec<PathBuf>,
}

impl Roots {
    pub fn find(files: &[File], configured: &[HelmEntry], given: Vec<PathBuf>, workspace: &Workspace) -> Self {
        let mut roots = Self { given, ..Self::default() };
        let (mut candidates, mut declarations) = (Vec::new(), Vec::new());
        for file in files.iter().filter(|file| !file.is_piped()) {
            if kustomize::FILE_NAMES.contains(&file.name()) {
                let (references, is_component) = kustomize::local_references(file, workspace);
                // A kustomization that names a directory around itself must not hide that directory.
                roots.inputs.extend(references.into_iter().filter(|path| !file.path().starts_with(path)));
                candidates.extend((!is_component).then(|| Root::Kustomization(file.clone())));
            } else if helmfile::is_helmfile(file) {
                candidates.push(Root::Helmfile(file.clone()));
            } else if file.is_yaml()
                && let Ok(contents) = workspace.contents(file)
                && (readers::may_declare(contents.as_str()) || contents.as_str().contains("kind: ConfigMap"))
            {
                let declared = Declared::all_in(file, contents.as_str(), None);
                candidates.extend(declared.iter().any(Declared::deploys).then(|| Root::Manifests(file.clone())));
                declarations.extend(declared);
            }
        }
        let (deploying, sources): (Vec<_>, Vec<_>) = declarations.into_iter().partition(Declared::deploys);
        if !deploying.is_empty() {
            roots.sources = sources.into_iter().filter(Declared::may_be_named).collect();
        }
        for declared in &deploying {
            roots.add_inputs(&declared.object.start, workspace, |reader| reader.read(declared));
        }
        for candidate in &candidates {
            if let Root::Helmfile(file) = candidate {
                roots.add_inputs(&file.place, workspace, |reader| reader.helmfile(file));
            }
        }
        roots.inputs.extend(configured.iter().filter_map(|entry| entry.release.local_chart()).map(Path::to_owned));
        candidates.retain(|root| matches!(root, Root::Helmfile(_)) || !roots.is_input(root.anchor().path(), workspace));
        roots.all = configured.iter().cloned().map(Root::Configured).chain(candidates).collect();
        roots
    }

    /// Each cluster may have a source of one name, so the nearest to `directory` comes first.
    pub(super) fn sources_near(&self, directory: &Path) -> Vec<&Declared> {
        let mut sources: Vec<&Declared> = self.sources.iter().collect();
        sources.sort_by_key(|source| {
            let other = source.object.start.directory().unwrap_or(Path::new(""));
            Reverse(directory.iter().zip(other).take_while(|(a, b)| a == b).count())
        });
        sources
    }

    /// Records the files that these deployments read. Errors are ignored here, because the files
    /// are read again, and reported, when their cluster is scanned.
    fn add_inputs(
        &mut self,
        file: &crate::base::text::Place,
        workspace: &Workspace,
        read: impl FnOnce(&mut Reader<'_>),
    ) {
        let repository = Repository::around(file.directory().unwrap_or(Path::new("")), &self.given, workspace);
        let mut reader = Reader::new(&repository, self.sources.iter().collect(), &[]);
        read(&mut reader);
        for deployment in reader.deployments {
            match deployment {
                Deployment::Release(release, _) => self.inputs.extend(release.local_chart().map(Path::to_owned)),
                Deployment::Overlay(overlay, _) => self.inputs.extend(overlay.resources),
                Deployment::Files(files) => self.inputs.extend(files),
            }
        }
    }

    /// Whether a render reads the file. Such a file must not be checked or reported unrendered.
    pub fn covers(&self, file: &File, workspace: &Workspace) -> bool {
        kustomize::FILE_NAMES.contains(&file.name())
            || helmfile::is_helmfile(file)
            || self.is_input(file.path(), workspace)
    }

    fn is_input(&self, file: &Path, workspace: &Workspace) -> bool {
        let is_kustomization = kustomize::FILE_NAMES.iter().any(|name| file.ends_with(name));
        let is_in_chart =
            |directory: &Path| self.inputs.contains(directory) && workspace.is_file(&directory.join("Chart.yaml"));
        self.inputs.contains(file)
            || (is_kustomization && file.parent().is_some_and(|directory| self.inputs.contains(directory)))
            || file.ancestors().skip(1).any(is_in_chart)
    }
}
