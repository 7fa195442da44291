//! Copies a kustomization and all that it names, and leaves out what is remote or a plugin.
//!
//! No flag keeps kustomize from fetching a URL. So the copy is written anew from the keys that are
//! known here, and each reference in it is to a file that is in the copy too.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{Builder, COPY, reference};
use crate::base::text::{absolute, display_path};
use crate::base::words::code;
use crate::render::helm::{ChartReference, Release};
use crate::render::{Stop, ValuesSource, generated};
use crate::workspace::{File, Workspace};
use crate::yaml::{self, Located, Node};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The keys that name no file.
const PLAIN_KEYS: [&str; 14] = [
    "apiVersion",
    "kind",
    "metadata",
    "namespace",
    "namePrefix",
    "nameSuffix",
    "commonLabels",
    "labels",
    "commonAnnotations",
    "images",
    "imageTags",
    "replicas",
    "vars",
    "generatorOptions",
];
/// The keys that do not change what the objects are.
const IGNORED_KEYS: [&str; 3] = ["buildMetadata", "sortOptions", "helmGlobals"];
const RESOURCE_KEYS: [&str; 3] = ["resources", "bases", "components"];
/// The keys through which an entry, or the config of a built-in plugin, names files.
const FILE_KEYS: [&str; 7] = ["path", "paths", "files", "envs", "env", "replacements", "targetFilePath"];

pub fn file_in(directory: &Path, workspace: &Workspace) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| directory.join(name)).find(|path| workspace.is_file(path))
}

fn read(file: &File, workspace: &Workspace) -> Result<Located, Stop> {
    let documents = yaml::documents_in(workspace.contents(file)?.as_str(), &file.place, yaml::parse);
    let mut documents = documents.map_err(|error| Stop::Refused(error.to_string()))?.into_iter();
    let found = documents.find(|document| document.node().is_map());
    found.ok_or_else(|| Stop::Refused(format!("{} is empty", file.place.path())))
}

/// The files and directories that a kustomization takes its objects from, and whether it is a component,
/// which is never built by itself.
pub fn local_references(file: &File, workspace: &Workspace) -> (Vec<PathBuf>, bool) {
    let Ok(document) = read(file, workspace) else { return (Vec::new(), false) };
    let root = document.node();
    let keys = RESOURCE_KEYS.iter().chain(&["patches", "patchesStrategicMerge", "patchesJson6902", "transformers"]);
    let entries = keys.flat_map(|key| root.items_at(&[key]));
    let names = entries.filter_map(|entry| entry.str_at(&["path"]).or(entry.as_str()));
    let mut paths: Vec<PathBuf> = names.map(|name| absolute(&file.directory().join(name))).collect();
    paths.extend(root.items_at(&["helmCharts"]).map(|chart| local_chart(root, chart, file.directory())));
    (paths, root.str_at(&["kind"]) == Some("Component"))
}

fn local_chart(kustomization: Node<'_>, chart: Node<'_>, directory: &Path) -> PathBuf {
    let home = kustomization.str_at(&["helmGlobals", "chartHome"]).unwrap_or("charts");
    absolute(&directory.join(home).join(chart.str_at(&["name"]).unwrap_or_default()))
}

fn is_remote(name: &str) -> bool {
    let host = name.split('/').next().unwrap_or_default();
    name.contains("://") || name.starts_with("git@") || (name.contains('/') && host.trim_matches('.').contains('.'))
}

/// One kustomization while it is copied.
struct Source<'a> {
    document: &'a Located,
    directory: &'a Path,
    /// Its directory in the sandbox.
    copied_to: &'a Path,
}

impl Builder<'_> {
    /// Copies a file, or a directory's kustomization. Returns its path in the sandbox.
    pub(super) fn add_resource(&mut self, path: &Path) -> Result<PathBuf, Stop> {
        let copied_to = Path::new(COPY).join(self.repository.confine(path)?);
        let workspace = self.repository.workspace;
        if !workspace.is_directory(path) {
            let file = self.add_file(path)?;
            self.trace.add_resource(copied_to.clone(), file.place.clone(), workspace.contents(&file)?);
            self.resource_files.push(file);
        } else if self.entered.insert(path.to_owned()) {
            let missing = || Stop::Refused(format!("{} has no kustomization", display_path(path)));
            let file = file_in(path, workspace).ok_or_else(missing)?;
            self.repository.confine(&file)?;
            let document = read(&File::found(&file), workspace)?;
            let copy = self.rewrite(&Source { document: &document, directory: path, copied_to: &copied_to })?;
            self.files.insert(copied_to.join(FILE_NAMES[0]), Value::from(copy).to_string().into_bytes())?;
            self.inputs.push(File::found(&file));
        }
        Ok(copied_to)
    }

    fn add_file(&mut self, path: &Path) -> Result<File, Stop> {
        let copied_to = Path::new(COPY).join(self.repository.confine(path)?);
        // A kustomization that is copied as a plain file would take the place of its cleaned copy.
        if FILE_NAMES.iter().any(|name| path.file_name().is_some_and(|actual| actual.eq_ignore_ascii_case(name))) {
            return Err(Stop::Refused(format!("{} is named as a file; name its directory", display_path(path))));
        }
        self.files.insert(copied_to, self.repository.read(path)?)?;
        self.inputs.push(File::found(path));
        Ok(File::found(path))
    }

    fn rewrite(&mut self, source: &Source<'_>) -> Result<Map<String, Value>, Stop> {
        let mut entries: Vec<_> = source.document.node().entries().filter(|(_, value)| !value.is_null()).collect();
        // The patches of a base apply before these, so they must be recorded first.
        entries.sort_by_key(|(key, _)| !RESOURCE_KEYS.contains(&key.text()));
        let mut copy = Map::new();
        let mut charts = Vec::new();
        for (key, value) in entries {
            let name = key.text();
            if PLAIN_KEYS.contains(&name) {
                copy.insert(name.to_owned(), value.to_json());
            } else if name == "helmCharts" {
                for chart in value.items() {
                    charts.extend(self.add_chart(chart, source)?);
                }
            } else if !IGNORED_KEYS.contains(&name) {
                let mut items = Vec::new();
                for item in value.items() {
                    items.extend(self.rewrite_item(name, item, source)?);
                }
                if value.items().next().is_some() {
                    copy.insert(name.to_owned(), items.into());
                } else if !value.is_empty() {
                    self.leave_out(key, source, format!("addonlint does not pass on {}", code(name)));
                }
            }
        }
        if let Value::Array(resources) = copy.entry("resources").or_insert(Value::Array(Vec::new())) {
            resources.extend(charts.into_iter().map(Value::from));
        }
        for entry in source.document.node().items_at(&["replicas"]) {
            self.trace.add_replicas(&source.document.to(entry));
        }
        // kustomize refuses a kustomization that has nothing in it.
        copy.insert("generatorOptions".to_owned(), copy.get("generatorOptions").cloned().unwrap_or(Map::new().into()));
        Ok(copy)
    }

    /// `None` for an item that is left out.
    fn rewrite_item(&mut self, key: &str, item: Node<'_>, source: &Source<'_>) -> Result<Option<Value>, Stop> {
        let mut copy = item.to_json();
        match key {
            _ if RESOURCE_KEYS.contains(&key) => {
                let Some(path) = self.local_path(item, item.text(), source)? else { return Ok(None) };
                copy = reference(source.copied_to, &self.add_resource(&path)?).into();
            }
            "patchesStrategicMerge" if item.text().contains('\n') => {
                self.trace.add_patch(generated::embedded_yaml(&source.document.to(item))?, None);
            }
            "patchesStrategicMerge" => return Ok(self.add_patch_file(item, None, source)?.map(Value::from)),
            "patches" | "patchesJson6902" | "replacements" if item.is_map() => {
                remove_file_keys(&mut copy);
                if let Some(path) = item.get("path") {
                    let Some(path) = self.add_patch_file(path, item.get("target"), source)? else { return Ok(None) };
                    copy["path"] = path.into();
                } else if let Some(text) = item.get("patch") {
                    self.trace.add_patch(generated::embedded_yaml(&source.document.to(text))?, item.get("target"));
                }
            }
            "configurations" | "crds" => return Ok(self.add_named(item, item.text(), source)?.map(Value::from)),
            "configMapGenerator" | "secretGenerator" if item.is_map() => {
                remove_file_keys(&mut copy);
                // No rule reads a Secret, and its files are often not committed.
                if key == "configMapGenerator" {
                    self.add_generator_files(item, &mut copy, source)?;
                }
            }
            "transformers" if self.is_plain_transformer(item, source) => {
                return Ok(self.add_named(item, item.text(), source)?.map(Value::from));
            }
            "transformers" | "generators" | "validators" => {
                self.leave_out(item, source, "it is a plugin, which addonlint does not run".to_owned());
                return Ok(None);
            }
            _ => {
                self.leave_out(item, source, format!("addonlint does not pass on this entry of {}", code(key)));
                return Ok(None);
            }
        }
        Ok(Some(copy))
    }

    fn add_generator_files(&mut self, generator: Node<'_>, copy: &mut Value, source: &Source<'_>) -> Result<(), Stop> {
        let (mut files, mut env_files) = (Vec::new(), Vec::new());
        for entry in generator.items_at(&["files"]) {
            // An entry is `PATH` or `KEY=PATH`.
            let path_start = entry.text().find('=').map_or(0, |index| index + 1);
            let (key, path) = entry.text().split_at(path_start);
            files.extend(self.add_named(entry, path, source)?.map(|path| format!("{key}{path}")));
        }
        for entry in generator.items_at(&["envs"]).chain(generator.get("env")) {
            env_files.extend(self.add_named(entry, entry.text(), source)?);
        }
        (copy["files"], copy["envs"]) = (files.into(), env_files.into());
        Ok(())
    }

    /// Whether it is a file with the configs of built-in transformers that name no further file.
    fn is_plain_transformer(&self, item: Node<'_>, source: &Source<'_>) -> bool {
        let path = absolute(&source.directory.join(item.text()));
        let Ok(bytes) = self.repository.read(&path) else { return false };
        let is_plain = |config: &Located| {
            let mut rest = config.node().to_json();
            remove_file_keys(&mut rest);
            let is_transformer = rest["kind"].as_str().is_some_and(|kind| kind.ends_with("Transformer"));
            rest.is_null() || (is_transformer && rest["apiVersion"] == "builtin" && rest == config.node().to_json())
        };
        let configs = yaml::documents_in(&String::from_utf8_lossy(&bytes), &source.document.start, yaml::parse);
        configs.is_ok_and(|configs| configs.iter().all(is_plain))
    }

    fn add_patch_file(
        &mut self,
        name: Node<'_>,
        target: Option<Node<'_>>,
        source: &Source<'_>,
    ) -> Result<Option<String>, Stop> {
        let Some(reference) = self.add_named(name, name.text(), source)? else { return Ok(None) };
        let file = File::found(&source.directory.join(name.text()));
        let contents = self.repository.workspace.contents(&file)?;
        for patch in yaml::documents_in(contents.as_str(), &file.place, yaml::parse).unwrap_or_default() {
            self.trace.add_patch(patch, target);
        }
        Ok(Some(reference))
    }

    /// Copies the file that `entry` names, and returns how the copy names it.
    fn add_named(&mut self, entry: Node<'_>, name: &str, source: &Source<'_>) -> Result<Option<String>, Stop> {
        let Some(path) = self.local_path(entry, name, source)? else { return Ok(None) };
        self.add_file(&path)?;
        Ok(Some(reference(source.copied_to, &Path::new(COPY).join(self.repository.confine(&path)?))))
    }

    /// `None` if the name is remote.
    fn local_path(&mut self, entry: Node<'_>, name: &str, source: &Source<'_>) -> Result<Option<PathBuf>, Stop> {
        let path = absolute(&source.directory.join(name));
        if self.repository.workspace.exists(&path) {
            return Ok(Some(path));
        }
        if !is_remote(name) {
            return Err(Stop::Refused(format!(
                "{} names {}, which does not exist",
                source.document.place_of(entry),
                code(name)
            )));
        }
        self.leave_out(entry, source, "it is remote, and addonlint downloads only charts".to_owned());
        Ok(None)
    }

    fn leave_out(&mut self, entry: Node<'_>, source: &Source<'_>, reason: String) {
        self.is_incomplete = true;
        // A remote base's URL may hold a token.
        let place = source.document.place_of(entry).without_excerpt();
        self.rendered.stop(&place, "this entry", Stop::not_rendered(reason), false);
    }

    /// kustomize's own `--enable-helm` would download and write into the work tree.
    fn add_chart(&mut self, entry: Node<'_>, source: &Source<'_>) -> Result<Option<String>, Stop> {
        let (root, text) = (source.document.node(), |key| entry.get(key).map_or("", Node::text).to_owned());
        let chart = match entry.str_at(&["repo"]) {
            Some(_) => {
                ChartReference::Remote { repository: text("repo"), name: text("name"), version: text("version") }
            }
            None => ChartReference::Local(local_chart(root, entry, source.directory)),
        };
        let name = entry.str_at(&["releaseName"]).unwrap_or("release-name");
        let namespace = entry.str_at(&["namespace"]).or(root.str_at(&["namespace"]));
        let mut release = Release::new(source.document.place_of(entry), name, namespace, chart);
        let file = |name: Node<'_>| ValuesSource::File(absolute(&source.directory.join(name.text())));
        release.values.extend(entry.get("valuesFile").map(file));
        release.values.extend(entry.get("valuesInline").map(|values| ValuesSource::Inline {
            values: source.document.to(values),
            written: Some(source.document.to(values)),
        }));
        match entry.str_at(&["valuesMerge"]) {
            Some("merge") => release.values.reverse(),
            Some("replace") => _ = release.values.drain(..release.values.len().saturating_sub(1)),
            _ => {}
        }
        release.values.extend(entry.items_at(&["additionalValuesFiles"]).map(file));
        release.api_versions = entry.items_at(&["apiVersions"]).map(|api| api.text().to_owned()).collect();
        let Some(output) = self.rendered.render(&release, self.repository, self.context) else {
            self.is_incomplete = true;
            return Ok(None);
        };
        Ok(Some(reference(source.copied_to, &self.add_release(source.copied_to, &output)?)))
    }
}

/// kustomize matches keys in any case, so `PATH` names a file too.
fn remove_file_keys(entry: &mut Value) {
    if let Some(entries) = entry.as_object_mut() {
        entries.retain(|key, _| key.is_ascii() && !FILE_KEYS.iter().any(|known| known.eq_ignore_ascii_case(key)));
    }
}
