//! What kustomizations say about other files: which are patches, and what those may change.
//!
//! Nothing is built here. A resource is excused only for the keys that a patch of it mentions. An
//! object of Flux or Argo CD that deploys a directory counts as one more kustomization on top of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wildmatch::WildMatch;

use crate::base::text::{Place, absolute, placeholder, slashed, up_to_repository_root};
use crate::kube::{ObjectId, Pod, SCHEDULING_FIELDS};
use crate::render::{KUSTOMIZATION_FILES, is_literal_target};
use crate::workspace::{File, Workspace};
use crate::yaml::{self, Dialect, FieldPath, Node};

/// The files that something names as patches, and the resources that they apply to.
#[derive(Default)]
pub struct Patches {
    files: BTreeSet<PathBuf>,
    kustomizations: ByDirectory,
    deployers: Vec<Kustomization>,
    /// By the path of a resource, one for each top-level kustomization or deployer that includes it.
    overlays: BTreeMap<PathBuf, Vec<Overlay>>,
}

#[derive(Clone, Default)]
struct Overlay {
    kustomization: Place,
    patches: Vec<Arc<Patch>>,
    /// Each kustomization on the way to the resource, and the files of their patches.
    files: Vec<Place>,
}

#[derive(Default)]
struct Patch {
    /// `None` for any kind, or any name.
    kind: Option<String>,
    name: Option<String>,
    /// Every key, every part of a path, and every `name` that it has.
    words: BTreeSet<String>,
}

struct Kustomization {
    place: Place,
    /// Files, or the directories of other kustomizations.
    resources: Vec<PathBuf>,
    components: Vec<PathBuf>,
    patch_files: Vec<Place>,
    patches: Vec<Arc<Patch>>,
}

/// What the overlays that include one object may change in it.
pub struct Patched<'a> {
    pub kustomization: &'a Place,
    pub words: BTreeSet<String>,
}

/// Stands for each container's name in a patch that finds containers by their position.
pub const ANY_CONTAINER: &str = "*";

type ByDirectory = BTreeMap<PathBuf, Kustomization>;

/// The kustomizations among the files, and those above the paths given. A commit hook gives only the
/// files that changed, and one of those may be a patch.
pub fn in_or_above(files: &[File], given: &[PathBuf], workspace: &Workspace) -> BTreeSet<PathBuf> {
    let mut above = BTreeSet::new();
    for path in given.iter().map(|path| absolute(path)) {
        for directory in path.ancestors().skip(1) {
            if !above.insert(directory.to_owned()) || workspace.exists(&directory.join(".git")) {
                break;
            }
        }
    }
    let above = above
        .iter()
        .flat_map(|directory| KUSTOMIZATION_FILES.map(|name| directory.join(name)))
        .filter(|path| workspace.is_file(path));
    files
        .iter()
        .filter(|file| KUSTOMIZATION_FILES.contains(&file.name()))
        .map(|file| file.path().to_owned())
        .chain(above)
        .collect()
}

impl Patches {
    pub fn read(&mut self, kustomizations: &BTreeSet<PathBuf>, workspace: &Workspace) {
        for file in kustomizations.iter().map(|path| File::found(path)) {
            // A kustomization that does not parse excuses nothing, so it needs no message of its own.
            let Ok(contents) = workspace.contents(&file) else { continue };
            let Ok(document) = yaml::parse(contents.as_str(), Dialect::Template) else { continue };
            let kustomization = self.kustomization(document.root(), &file, workspace);
            self.kustomizations.insert(file.directory().to_owned(), kustomization);
        }
    }

    /// Reads the file's objects of Flux and Argo CD. With `is_rendered`, it leaves out those that
    /// `--render` follows.
    pub fn read_deployers(&mut self, file: &File, is_rendered: bool, workspace: &Workspace) {
        let Ok(contents) = workspace.contents(file) else { return };
        let parse = |text: &str, _| yaml::parse(text, Dialect::Template);
        for document in yaml::documents_in(contents.as_str(), &file.place, parse).unwrap_or_default() {
            if is_rendered && document.node().str_at(&["kind"]) != Some("ApplicationSet") {
                continue;
            }
            let names_repository = |node: &Node<'_>| node.get("sourceRef").or(node.get("repoURL")).is_some();
            for source in document.node().subtree().filter(names_repository) {
                let Some(path) = source.str_at(&["path"]) else { continue };
                let changes = self.kustomization(source.get("kustomize").unwrap_or(source), file, workspace);
                self.deployers.push(Kustomization { resources: self.directories_at(path, file, workspace), ..changes });
            }
        }
    }

    /// `path` starts at the root of a repository, which may be any directory above `file`. With a
    /// parameter in it, it stands for each kustomization that fits.
    fn directories_at(&self, path: &str, file: &File, workspace: &Workspace) -> Vec<PathBuf> {
        let pattern = placeholder::as_wildcards(path);
        let in_repository = up_to_repository_root(file.directory());
        let candidates = in_repository.map(|directory| absolute(&directory.join(pattern.trim_start_matches('/'))));
        if !pattern.contains('*') {
            return candidates.filter(|candidate| workspace.is_directory(candidate)).last().into_iter().collect();
        }
        let patterns: Vec<WildMatch> = candidates.map(|candidate| WildMatch::new(&slashed(&candidate))).collect();
        let included = included_by(self.kustomizations.values());
        let fits = |directory: &&PathBuf| patterns.iter().any(|pattern| pattern.matches(&slashed(directory)));
        self.kustomizations.keys().filter(|directory| !included.contains(directory)).filter(fits).cloned().collect()
    }

    /// Works out which overlays include each resource, once all have been read.
    pub fn finish(mut self) -> Self {
        let (all, deployers) = (std::mem::take(&mut self.kustomizations), std::mem::take(&mut self.deployers));
        let included = included_by(all.values().chain(&deployers));
        let tops = all.iter().filter(|(directory, _)| !included.contains(directory)).map(|(_, top)| top);
        let overlay_of = |top: &Kustomization| Overlay { kustomization: top.place.clone(), ..Overlay::default() };
        for top in tops.chain(&deployers) {
            self.add_overlay(top, overlay_of(top), &all, &mut BTreeSet::new());
        }
        // The output of a kustomization that `--render` builds lies in no file, but in its directory.
        for deployer in &deployers {
            for directory in deployer.resources.iter().filter(|directory| all.contains_key(*directory)) {
                let (patches, files) = (deployer.patches.clone(), vec![deployer.place.clone()]);
                self.overlays.entry(directory.clone()).or_default().push(Overlay {
                    patches,
                    files,
                    ..overlay_of(deployer)
                });
            }
        }
        self
    }

    /// Those of the file itself, or else of the nearest directory that is deployed as a whole.
    fn overlays_of(&self, file: &Path) -> Option<&Vec<Overlay>> {
        // This is asked for every object, and most repositories have no overlay.
        if self.overlays.is_empty() {
            return None;
        }
        file.ancestors().find_map(|path| self.overlays.get(path))
    }

    pub fn add_files(&mut self, paths: Vec<PathBuf>) {
        self.files.extend(paths);
    }

    pub fn names(&self, path: &Path) -> bool {
        self.files.contains(path)
    }

    /// `None` if some overlay applies the object as it is, since its faults are then real.
    pub fn of(&self, file: &Path, id: &ObjectId) -> Option<Patched<'_>> {
        let overlays = self.overlays_of(file)?;
        let words_of = |overlay: &Overlay| -> BTreeSet<String> {
            overlay
                .patches
                .iter()
                .filter(|patch| patch.targets(id))
                .flat_map(|patch| patch.words.iter().cloned())
                .collect()
        };
        let words = overlays.iter().map(words_of).reduce(|common, words| &common & &words)?;
        (!words.is_empty()).then(|| Patched { kustomization: &overlays[0].kustomization, words })
    }

    /// The files that have a say in what becomes of a resource.
    pub fn applied_to(&self, file: &Path) -> impl Iterator<Item = &Place> {
        self.overlays_of(file).into_iter().flatten().flat_map(|overlay| &overlay.files)
    }

    fn add_overlay<'a>(
        &mut self,
        current: &'a Kustomization,
        mut overlay: Overlay,
        all: &'a ByDirectory,
        entered: &mut BTreeSet<&'a Path>,
    ) {
        // A component's patches apply to the resources of the kustomization that uses it.
        for kustomization in current.components.iter().filter_map(|directory| all.get(directory)).chain([current]) {
            overlay.patches.extend_from_slice(&kustomization.patches);
            overlay.files.extend([&kustomization.place].into_iter().chain(&kustomization.patch_files).cloned());
        }
        for path in current.resources.iter().chain(&current.components) {
            match all.get(path) {
                Some(below) if entered.insert(path) => self.add_overlay(below, overlay.clone(), all, entered),
                Some(_) => {}
                None => self.overlays.entry(path.clone()).or_default().push(overlay.clone()),
            }
        }
    }

    fn kustomization(&mut self, root: Node<'_>, file: &File, workspace: &Workspace) -> Kustomization {
        let items = |fields: &'static [&str]| fields.iter().flat_map(move |field| root.items_at(&[field]));
        let path_of = |name: &str| absolute(&file.directory().join(name));

        let (mut patches, mut patch_files) = (Vec::new(), Vec::new());
        for entry in items(&["patches", "patchesStrategicMerge", "patchesJson6902"]) {
            let mut text = entry.as_str().or(entry.str_at(&["patch"])).unwrap_or_default().to_owned();
            if let Some(name) = entry.str_at(&["path"]).or(entry.as_str()).filter(|name| !name.contains('\n')) {
                let contents = workspace.contents(&File::found(&path_of(name)));
                text = contents.map(|contents| contents.as_str().to_owned()).unwrap_or_default();
                self.files.insert(path_of(name));
                patch_files.push(Place::of_file(&path_of(name)));
            }
            let bodies = yaml::documents_in(&text, &file.place, |text, _| yaml::parse(text, Dialect::Template));
            patches.extend(bodies.iter().flatten().map(|body| Patch::new(body.node(), entry.get("target"))));
        }
        for target in items(&["replacements"]).flat_map(|replacement| replacement.items_at(&["targets"])) {
            let paths = target.items_at(&["fieldPaths"]).flat_map(|path| path.text().split('.'));
            let words = paths.chain([ANY_CONTAINER]).map(str::to_owned).collect();
            patches.push(Patch { words, ..Patch::targeting(target.get("select")) });
        }
        if root.get("namespace").is_some() {
            patches.push(Patch { words: ["namespace".to_owned()].into(), ..Patch::default() });
        }
        if root.get("commonLabels").or(root.get("labels")).is_some() {
            patches.push(Patch { words: ["labels", "selector"].map(str::to_owned).into(), ..Patch::default() });
        }
        Kustomization {
            place: file.place.clone(),
            patch_files,
            resources: items(&["resources", "bases"]).map(|item| path_of(item.text())).collect(),
            components: items(&["components"]).map(|item| path_of(item.text())).collect(),
            patches: patches.into_iter().map(Arc::new).collect(),
        }
    }
}

fn included_by<'a>(kustomizations: impl Iterator<Item = &'a Kustomization>) -> BTreeSet<&'a PathBuf> {
    kustomizations.flat_map(|kustomization| kustomization.resources.iter().chain(&kustomization.components)).collect()
}

impl Patch {
    /// `body` is a strategic merge patch, or a list of JSON operations.
    fn new(body: Node<'_>, target: Option<Node<'_>>) -> Self {
        let mut patch = Self::targeting(target);
        if target.is_none() {
            patch.kind = body.str_at(&["kind"]).map(str::to_owned);
            patch.name = body.str_at(&["metadata", "name"]).map(str::to_owned);
        }
        for key in body.subtree().filter(|node| node.is_key()) {
            patch.words.insert(key.text().to_owned());
            if key.text() == "name" {
                patch.words.insert(key.value().text().to_owned());
            }
        }
        for pointer in body.items().filter_map(|operation| operation.str_at(&["path"])) {
            patch.words.extend(pointer.split('/').chain([ANY_CONTAINER]).map(str::to_owned));
        }
        patch
    }

    fn targeting(target: Option<Node<'_>>) -> Self {
        let literal = |field| target?.str_at(&[field]).filter(|text| is_literal_target(text)).map(str::to_owned);
        Self { kind: literal("kind"), name: literal("name"), words: BTreeSet::new() }
    }

    /// A base may add a prefix or a suffix to the name before an overlay's patch looks for it.
    fn targets(&self, id: &ObjectId) -> bool {
        self.kind.as_ref().is_none_or(|kind| *kind == id.kind)
            && self.name.as_ref().is_none_or(|name| name.contains(id.name()))
    }
}

impl Patched<'_> {
    /// The fields of the pod whose final values the patches decide.
    pub fn fields_of(&self, pod: Pod<'_>) -> Vec<FieldPath> {
        let mentions = |word: &str| self.words.contains(word);
        let scheduling = SCHEDULING_FIELDS.into_iter().filter(|field| mentions(field));
        let mut fields: Vec<FieldPath> = scheduling.map(|field| FieldPath::default().key(field)).collect();
        for container in pod.containers().filter(|_| mentions("resources")) {
            if mentions(ANY_CONTAINER) || container.node.str_at(&["name"]).is_some_and(mentions) {
                fields.push(container.node.path_from(pod.spec).key("resources"));
            }
        }
        fields
    }
}
