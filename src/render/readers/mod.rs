//! Reads what Flux, Argo CD and helmfile would deploy. A reader only says what to render.

mod argo;
mod flux;
pub mod helmfile;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::Stop;
use super::copy::Repository;
use super::helm::Release;
use super::kustomize::{self, Overlay, Trace};
use crate::base::text::Place;
use crate::kube::Object;
use crate::workspace::File;
use crate::yaml::{self, Located, Node};

/// The kinds that deploy something, by their API groups.
const DEPLOYING_KINDS: [(&str, &str); 3] = [
    ("kustomize.toolkit.fluxcd.io", "Kustomization"),
    ("helm.toolkit.fluxcd.io", "HelmRelease"),
    ("argoproj.io", "Application"),
];

/// Whether `--render` follows this object, and itself reports what it cannot read of it.
pub fn is_read_as_release(object: &Object) -> bool {
    DEPLOYING_KINDS.iter().any(|(group, kind)| object.is(group, kind))
}

/// Judges by text alone, to spare parsing most files.
pub fn may_declare(text: &str) -> bool {
    text.contains("toolkit.fluxcd.io/") || text.contains("argoproj.io/")
}

/// An object in a file of the user's, or in the output of a render.
#[derive(Clone)]
pub struct Declared {
    pub object: Located,
    /// For the output of kustomize: its trace, and the object's index there.
    pub built_by: Option<(Arc<Trace>, usize)>,
}

impl Declared {
    /// A document that does not parse is reported when the file is read as a manifest.
    pub fn all_in(file: &File, text: &str, trace: Option<&Arc<Trace>>) -> Vec<Self> {
        let documents = yaml::chunks(text).into_iter().enumerate().filter_map(|(index, chunk)| {
            let document = yaml::parse(&text[chunk.range], chunk.dialect).ok()?;
            let built_by = trace.map(|trace| (Arc::clone(trace), index));
            Some(Self { object: Located::root(document, file.place.at(chunk.start)), built_by })
        });
        documents.collect()
    }

    pub fn root(&self) -> Node<'_> {
        self.object.node()
    }

    pub fn kind(&self) -> &str {
        self.root().str_at(&["kind"]).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.root().str_at(&["metadata", "name"]).unwrap_or_default()
    }

    pub fn deploys(&self) -> bool {
        let group = self.root().str_at(&["apiVersion"]).and_then(|api| api.split('/').next()).unwrap_or_default();
        DEPLOYING_KINDS.contains(&(group, self.kind()))
    }

    /// Whether a Kustomization or a HelmRelease may refer to it.
    pub fn may_be_named(&self) -> bool {
        ["ConfigMap", "HelmChart", "HelmRepository", "OCIRepository"].contains(&self.kind())
    }

    pub fn place(&self) -> Place {
        self.object.place_of(self.root().dig(&["metadata", "name"]).unwrap_or(self.root()))
    }

    /// A map of values within it, with the place where `fix` can edit that map.
    fn inline_values(&self, values: Node<'_>) -> super::ValuesSource {
        let values = self.object.to(values);
        let written = match &self.built_by {
            Some((trace, index)) => trace.written(*index, &values.path()),
            None => Some(values.clone()).filter(|values| !values.start.is_generated()),
        };
        super::ValuesSource::Inline { values, written }
    }
}

/// Something to render.
pub enum Deployment {
    /// With the kustomize changes that Flux makes to the chart's output.
    Release(Release, Vec<Located>),
    /// With the variables that Flux then fills in.
    Overlay(Overlay, serde_json::Map<String, Value>),
    /// Manifests that are applied as they are.
    Files(Vec<PathBuf>),
}

/// What a reader looks things up in, and what it has found.
pub struct Reader<'a> {
    pub repository: &'a Repository<'a>,
    /// The objects that references may name, the likeliest first.
    pub known: Vec<&'a Declared>,
    /// The files that a ConfigMap may have been generated from.
    pub inputs: &'a [File],
    pub deployments: Vec<Deployment>,
    /// Each with its place and its subject.
    pub(super) stops: Vec<(Place, String, Stop)>,
}

impl<'a> Reader<'a> {
    pub fn new(repository: &'a Repository<'a>, known: Vec<&'a Declared>, inputs: &'a [File]) -> Self {
        Self { repository, known, inputs, deployments: Vec::new(), stops: Vec::new() }
    }

    pub fn read(&mut self, declared: &Declared) {
        let outcome = match declared.kind() {
            "Kustomization" => self.flux_kustomization(declared),
            "HelmRelease" => self.flux_release(declared),
            _ => self.argo_application(declared),
        };
        if let Err(stop) = outcome {
            self.stops.push((declared.place(), format!("the {} {}", declared.kind(), declared.name()), stop));
        }
    }

    fn leave_out(&mut self, place: Place, subject: &str, reason: &str) {
        self.stops.push((place, subject.to_owned(), Stop::not_rendered(reason)));
    }

    /// A generated ConfigMap has a hash after its name, which not every reference to it gains.
    fn find(&self, kind: &str, name: &str) -> Option<&'a Declared> {
        let of_kind = || self.known.iter().copied().filter(|declared| declared.kind() == kind);
        let is_generated_from_it = |declared: &&Declared| {
            declared.built_by.is_some()
                && declared.name().rsplit_once('-').is_some_and(|(stem, hash)| stem == name && hash.len() == 10)
        };
        of_kind().find(|declared| declared.name() == name).or_else(|| of_kind().find(is_generated_from_it))
    }

    /// `path` is from the root of a git repository, which is taken to be this one if it has that path.
    fn local_path(&self, path: &str, declared: &Declared) -> Result<PathBuf, Stop> {
        let directory = declared.object.start.directory().unwrap_or(&self.repository.root);
        let found = self
            .repository
            .find(path, directory)
            .filter(|found| *found != self.repository.root || self.is_chart(found));
        found.ok_or_else(|| Stop::not_rendered(format!("its path `{path}` is not in this repository")))
    }

    fn is_chart(&self, directory: &Path) -> bool {
        self.repository.workspace.is_file(&directory.join("Chart.yaml"))
    }

    /// The manifests in a directory. One with a kustomization stands for all that is in it.
    fn resources_in(&self, directory: &Path, is_recursive: bool) -> Result<Vec<PathBuf>, Stop> {
        let workspace = self.repository.workspace;
        let mut resources = Vec::new();
        for file in self.repository.files_below(directory)? {
            let holders = file.ancestors().skip(1).take_while(|holder| holder.starts_with(directory));
            let has_kustomization = holders.filter(|holder| kustomize::file_in(holder, workspace).is_some()).last();
            let is_yaml = file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
            match has_kustomization {
                _ if !is_recursive && file.parent() != Some(directory) => {}
                Some(holder) => resources.push(holder.to_owned()),
                None if is_yaml && workspace.contents(&File::found(&file))?.as_str().contains("apiVersion") => {
                    resources.push(file)
                }
                None => {}
            }
        }
        resources.dedup();
        Ok(resources)
    }
}
