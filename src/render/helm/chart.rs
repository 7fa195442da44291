//! A chart in memory, unpacked and with all its dependencies.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use flate2::read::GzDecoder;
use serde_json::Value;

use super::{ChartReference, download};
use crate::base::text::{absolute, display_path};
use crate::base::words::code;
use crate::render::copy::{FileSet, Repository};
use crate::render::memo::Key;
use crate::render::{Renderer, Stop, values};
use crate::workspace::{Contents, File};
use crate::yaml;

/// Real charts nest three deep. The limit ends charts that depend on one another.
const DEEPEST_NESTING: usize = 8;

pub struct Chart {
    pub name: String,
    pub files: FileSet,
    pub digest: Key,
}

impl Chart {
    fn new(files: FileSet) -> Self {
        let name = yaml_at(&files, Path::new("Chart.yaml"))["name"].as_str().unwrap_or_default().to_owned();
        Self { name, digest: files.digest(), files }
    }

    /// `None` if the archive is damaged, too large, or holds no chart.
    pub fn from_archive(archive: &[u8]) -> Option<Self> {
        let mut files = FileSet::default();
        unpack(archive, Path::new(""), &mut files, 0)?;
        Some(Self::new(files)).filter(|chart| !chart.name.is_empty())
    }

    /// Adds the repository's files that it is made of to `inputs`.
    pub(in crate::render) fn load(
        reference: &ChartReference,
        repository: &Repository<'_>,
        renderer: &Renderer,
        inputs: &mut Vec<File>,
    ) -> Result<Arc<Self>, Stop> {
        ChartLoader { repository, renderer, inputs }.load(reference, 0)
    }

    /// The values of the chart, with those of each subchart under its name or alias.
    pub fn default_values(&self) -> Value {
        self.default_values_in(Path::new(""))
    }

    fn default_values_in(&self, directory: &Path) -> Value {
        let mut defaults = serde_json::json!({});
        let dependencies = yaml_at(&self.files, &directory.join("Chart.yaml"))["dependencies"].take();
        for (name, subchart) in subcharts(&self.files, directory) {
            let uses = dependencies.as_array().into_iter().flatten().filter(|dependency| dependency["name"] == name);
            let mut keys: Vec<&str> = uses.map(|dependency| dependency["alias"].as_str().unwrap_or(&name)).collect();
            if keys.is_empty() {
                keys.push(&name);
            }
            for key in keys {
                defaults[key] = self.default_values_in(&subchart);
            }
        }
        if let written @ Value::Object(_) = yaml_at(&self.files, &directory.join("values.yaml")) {
            values::merge(&mut defaults, written);
        }
        defaults
    }

    /// helm would fetch a `$ref` or a `$schema` that leads out of the schema, from a URL or a file.
    pub fn has_schema_that_fetches(&self) -> bool {
        let mut schemas = self.files.files.iter().filter(|(path, _)| path.ends_with("values.schema.json"));
        schemas.any(|(_, bytes)| {
            let Ok(schema) = serde_json::from_slice::<Value>(bytes) else { return true };
            values::leaves(&schema).iter().any(|(path, value)| {
                let (key, text) = (path.0.last().and_then(yaml::Step::as_key), value.as_str().unwrap_or("#"));
                match key.unwrap_or_default() {
                    "$ref" | "$dynamicRef" | "$recursiveRef" => !text.starts_with('#'),
                    "$schema" => !is_built_into_helm(text),
                    _ => false,
                }
            })
        })
    }

    pub fn templates_mention(&self, text: &str) -> bool {
        let mut templates = self.files.files.iter().filter(|(path, _)| path.iter().any(|name| name == "templates"));
        templates.any(|(_, bytes)| memchr::memmem::find(bytes, text.as_bytes()).is_some())
    }
}

fn is_built_into_helm(meta_schema: &str) -> bool {
    let address = meta_schema.trim_start_matches("https://").trim_start_matches("http://").trim_end_matches('#');
    let drafts = ["", "draft-04/", "draft-06/", "draft-07/", "draft/2019-09/", "draft/2020-12/"];
    drafts.iter().any(|draft| address == format!("json-schema.org/{draft}schema"))
}

struct ChartLoader<'a> {
    repository: &'a Repository<'a>,
    renderer: &'a Renderer,
    inputs: &'a mut Vec<File>,
}

impl ChartLoader<'_> {
    fn load(&mut self, reference: &ChartReference, depth: usize) -> Result<Arc<Chart>, Stop> {
        let path = match reference {
            ChartReference::Remote { repository, name, version } => {
                return download::chart(repository, name, version, self.renderer);
            }
            ChartReference::Local(path) => path,
        };
        let unreadable = || Stop::Refused(format!("{} is no chart archive", display_path(path)));
        if !self.repository.workspace.is_directory(path) {
            let chart = Chart::from_archive(&self.repository.read(path)?).ok_or_else(unreadable)?;
            self.inputs.push(File::found(path));
            return Ok(Arc::new(chart));
        }
        let mut files = FileSet::default();
        for file in self.repository.files_below(path)? {
            let relative = file.strip_prefix(path).unwrap_or(&file).to_owned();
            add_file(relative, self.repository.read(&file)?, &mut files, 0).ok_or_else(unreadable)?;
            self.inputs.push(File::found(&file));
        }
        if depth < DEEPEST_NESTING {
            self.add_missing_dependencies(path, &mut files, depth)?;
        }
        Ok(Arc::new(Chart::new(files)))
    }

    /// A wrapper chart often commits only `Chart.yaml` and `Chart.lock`.
    fn add_missing_dependencies(&mut self, directory: &Path, files: &mut FileSet, depth: usize) -> Result<(), Stop> {
        let dependencies_in = |names: [&str; 2]| {
            let lists = names.map(|name| yaml_at(files, Path::new(name))["dependencies"].take());
            lists
                .into_iter()
                .filter_map(|mut list| list.as_array_mut().map(std::mem::take))
                .flatten()
                .collect::<Vec<_>>()
        };
        let declared = dependencies_in(["Chart.yaml", "requirements.yaml"]);
        let locked = dependencies_in(["Chart.lock", "requirements.lock"]);
        for (number, dependency) in declared.iter().enumerate() {
            let text = |value: &Value| crate::catalog::scalar_text(value).unwrap_or_default();
            let (name, repository) = (text(&dependency["name"]), text(&dependency["repository"]));
            if subcharts(files, Path::new("")).iter().any(|(present, _)| *present == name) {
                continue;
            }
            let pinned = locked.iter().find(|entry| entry["name"] == name).unwrap_or(dependency);
            let reference = match repository.strip_prefix("file://") {
                Some(path) => ChartReference::Local(absolute(&directory.join(path))),
                None if repository.contains("://") => {
                    ChartReference::Remote { repository, name, version: text(&pinned["version"]) }
                }
                None => return Err(Stop::not_rendered(format!("its dependency {} names no URL", code(&name)))),
            };
            for (path, bytes) in &self.load(&reference, depth + 1)?.files.files {
                files.insert(Path::new(&format!("charts/dependency-{number}")).join(path), bytes.clone())?;
            }
        }
        Ok(())
    }
}

/// The name and the directory of each chart directly below this one.
fn subcharts(files: &FileSet, directory: &Path) -> Vec<(String, PathBuf)> {
    let charts = directory.join("charts");
    let manifests = files.files.keys().filter(|path| path.ends_with("Chart.yaml"));
    manifests
        .filter(|path| path.parent().and_then(Path::parent) == Some(&charts))
        .filter_map(|path| Some((yaml_at(files, path)["name"].as_str()?.to_owned(), path.parent()?.to_owned())))
        .collect()
}

/// Null if the file is absent or invalid, which helm then reports in its own words.
fn yaml_at(files: &FileSet, path: &Path) -> Value {
    let text = files.files.get(path).map(|bytes| Contents::decode(bytes));
    let documents = text.and_then(|text| yaml::documents_in(text.as_str(), &Default::default(), yaml::parse).ok());
    let mut values = documents.into_iter().flatten().map(|document| document.node().to_json());
    values.find(Value::is_object).unwrap_or_default()
}

/// A subchart's archive is unpacked too, so that its values and its schema can be read.
fn add_file(path: PathBuf, bytes: Vec<u8>, files: &mut FileSet, depth: usize) -> Option<()> {
    if path.extension().is_some_and(|extension| extension == "tgz") && path.parent()?.ends_with("charts") {
        return unpack(&bytes, &path.with_extension(""), files, depth + 1);
    }
    files.insert(path, bytes).ok()
}

fn unpack(archive: &[u8], directory: &Path, files: &mut FileSet, depth: usize) -> Option<()> {
    if depth > DEEPEST_NESTING {
        return None;
    }
    // The bound also covers the entries that are passed over.
    let mut archive = tar::Archive::new(GzDecoder::new(archive).take(files.room()));
    for entry in archive.entries().ok()? {
        let mut entry = entry.ok()?;
        let path = entry.path().ok()?.into_owned();
        if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return None;
        }
        if entry.header().entry_type().is_file() {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).ok()?;
            // Every path starts with the chart's name.
            add_file(directory.join(path.components().skip(1).collect::<PathBuf>()), bytes, files, depth)?;
        }
    }
    // gzip's checksum comes last, and only it shows damage within a file.
    let mut rest = archive.into_inner();
    std::io::copy(&mut rest, &mut std::io::sink()).ok().filter(|_| rest.limit() > 0).map(drop)
}
