//! Runs `kustomize build` on a copy.

mod kustomization;
mod trace;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

pub use self::kustomization::{FILE_NAMES, file_in, local_references};
pub use self::trace::{Trace, is_literal_target};
use super::copy::{FileSet, Repository};
use super::deploy::Rendered;
use super::helm::RenderedRelease;
use super::process::Sandbox;
use super::{Context, Stop, generated, memo};
use crate::base::text::{Place, relative_to, slashed};
use crate::workspace::File;
use crate::yaml::{self, Located};

/// Within the sandbox, the repository's files are in `COPY`, and our own kustomization beside it.
const COPY: &str = "repository";
const TOP: &str = "top";
const ORIGIN: &str = "config.kubernetes.io/origin";

/// What one build is to do. It is a kustomization of our own on top of the user's.
pub struct Overlay {
    pub place: Place,
    /// Files, and directories that have a kustomization.
    pub resources: Vec<PathBuf>,
    pub components: Vec<PathBuf>,
    pub release: Option<Arc<RenderedRelease>>,
    pub namespace: Option<String>,
    /// A map with inline `patches`, `images` and the like, as Flux and Argo CD have one.
    pub changes: Option<Located>,
}

impl Overlay {
    pub fn of(place: Place, resources: Vec<PathBuf>) -> Self {
        Self { place, resources, components: Vec::new(), release: None, namespace: None, changes: None }
    }
}

pub struct Built {
    pub objects: Vec<Value>,
    pub trace: Arc<Trace>,
    pub releases: Vec<Arc<RenderedRelease>>,
}

/// Gathers the copy for one build.
struct Builder<'a> {
    repository: &'a Repository<'a>,
    context: Context<'a>,
    rendered: &'a mut Rendered,
    files: FileSet,
    entered: BTreeSet<PathBuf>,
    trace: Trace,
    releases: Vec<Arc<RenderedRelease>>,
    /// Something was left out of the copy, so a failed build may be our fault and not the user's.
    is_incomplete: bool,
    /// Every file of the user's that is in the copy.
    inputs: Vec<File>,
    resource_files: Vec<File>,
}

/// Reports to `rendered` what it read and what it left out. `None` if there is no output.
pub fn build(
    overlay: &Overlay,
    repository: &Repository<'_>,
    context: Context<'_>,
    rendered: &mut Rendered,
) -> Option<Built> {
    let mut builder = Builder {
        repository,
        context,
        rendered,
        files: FileSet::default(),
        entered: BTreeSet::new(),
        trace: Trace::new(overlay.place.clone()),
        releases: Vec::new(),
        is_incomplete: false,
        inputs: Vec::new(),
        resource_files: Vec::new(),
    };
    match builder.add_top(overlay).and_then(|()| builder.run()) {
        Ok(objects) => {
            builder.rendered.inputs.append(&mut builder.inputs);
            Some(Built { objects, trace: Arc::new(builder.trace), releases: builder.releases })
        }
        Err(stop) => {
            let stop = match stop {
                Stop::Refused(_) if builder.is_incomplete => Stop::not_rendered("it fails without what was left out"),
                stop => stop,
            };
            builder.rendered.stop(&overlay.place, "this kustomization", stop, false);
            builder.rendered.unbuilt.append(&mut builder.resource_files);
            None
        }
    }
}

impl Builder<'_> {
    fn add_top(&mut self, overlay: &Overlay) -> Result<(), Stop> {
        let top = Path::new(TOP);
        let mut kustomization = json!({"buildMetadata": ["originAnnotations"]});
        let mut resources = Vec::new();
        for path in &overlay.resources {
            resources.push(reference(top, &self.add_resource(path)?));
        }
        if let Some(release) = &overlay.release {
            resources.push(reference(top, &self.add_release(top, release)?));
        }
        kustomization["resources"] = resources.into();
        let components = overlay.components.iter().map(|path| Ok(reference(top, &self.add_resource(path)?)));
        kustomization["components"] = components.collect::<Result<Value, Stop>>()?;
        kustomization["namespace"] = overlay.namespace.clone().into();
        if let Some(changes) = &overlay.changes {
            // Only the inline text is passed on, so nothing here can name a file or a URL.
            let inline = |patch: yaml::Node<'_>| json!({"patch": patch.str_at(&["patch"]), "target": patch.get("target").map(yaml::Node::to_json)});
            kustomization["patches"] = changes.node().items_at(&["patches"]).map(inline).collect();
            kustomization["images"] = changes.node().items_at(&["images"]).map(image_entry).collect();
            for key in ["replicas", "namePrefix", "nameSuffix", "commonLabels", "commonAnnotations"] {
                kustomization[key] = changes.node().get(key).map(yaml::Node::to_json).into();
            }
            for entry in changes.node().items_at(&["replicas"]) {
                self.trace.add_replicas(&changes.to(entry));
            }
            for patch in changes.node().items_at(&["patches"]) {
                if let Some(text) = patch.get("patch") {
                    self.trace.add_patch(generated::embedded_yaml(&changes.to(text))?, patch.get("target"));
                }
            }
        }
        self.files.insert(top.join(FILE_NAMES[0]), kustomization.to_string().into_bytes())
    }

    /// Puts a chart's output into `directory` of the sandbox, and returns its path there.
    fn add_release(&mut self, directory: &Path, release: &Arc<RenderedRelease>) -> Result<PathBuf, Stop> {
        let path = directory.join(format!("addonlint-release-{}.yaml", self.releases.len()));
        let file = release.file();
        let contents = self.repository.workspace.contents(&file)?;
        self.trace.add_resource(path.clone(), file.place, contents.clone());
        self.files.insert(path.clone(), contents.as_str().into())?;
        self.releases.push(Arc::clone(release));
        Ok(path)
    }

    fn run(&mut self) -> Result<Vec<Value>, Stop> {
        let renderer = self.context.renderer;
        let output = renderer.outputs.get_or_run(memo::key_of([self.files.digest()]), || {
            let sandbox = Sandbox::new(renderer.time_limit)?;
            self.files.write_to(sandbox.path())?;
            // Flux lets a kustomization name files above it. Every name in the copy stays within the copy.
            let output =
                sandbox.run("kustomize", &["build", "--load-restrictor=LoadRestrictionsNone", TOP].map(str::to_owned));
            let with_short_reason = |stop| match stop {
                Stop::Refused(reason) => Stop::Refused(innermost_cause(&reason)),
                stop => stop,
            };
            generated::objects_in(&output.map_err(with_short_reason)?)
        })?;
        let mut objects = output.to_vec();
        for object in &mut objects {
            let annotations = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
            let origin = annotations.and_then(|annotations| annotations.remove(ORIGIN)).unwrap_or_default();
            let origin = yaml::to_json(origin.as_str().unwrap_or_default());
            self.trace.add_object(object.clone(), origin["path"].as_str().map(|path| path.trim_start_matches("../")));
        }
        Ok(objects)
    }
}

/// Flux writes an image as kustomize does. Argo CD writes `NAME=IMAGE:TAG`, or just `NAME:TAG`.
fn image_entry(image: yaml::Node<'_>) -> Value {
    let Some(text) = image.as_str() else { return image.to_json() };
    let (name, replacement) = text.split_once('=').unzip();
    let replacement = replacement.unwrap_or(text);
    let tag = replacement.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (new_name, key, version) = match (replacement.split_once('@'), tag) {
        (Some((new_name, digest)), _) => (new_name, "digest", Some(digest)),
        (None, Some((new_name, tag))) => (new_name, "newTag", Some(tag)),
        (None, None) => (replacement, "newTag", None),
    };
    json!({"name": name.unwrap_or(new_name), "newName": new_name, key: version})
}

/// kustomize names each directory on the way to a fault before it names the fault.
fn innermost_cause(reason: &str) -> String {
    let after_last_directory = reason.rsplit_once("recursed accumulation of path").map_or(reason, |(_, rest)| rest);
    after_last_directory.replace(&format!("{COPY}/"), "").trim().to_owned()
}

/// How the kustomization in `directory` names `path`. kustomize would take a path such as
/// `github.com/a/b` for a remote base, so each starts with a dot.
fn reference(directory: &Path, path: &Path) -> String {
    format!("./{}", slashed(&relative_to(&Path::new("/").join(path), &Path::new("/").join(directory))))
}
