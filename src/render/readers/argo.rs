//! Argo CD's Applications.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::{Declared, Deployment, Reader};
use crate::base::text::{Place, absolute, slashed};
use crate::render::helm::{ChartReference, Release};
use crate::render::kustomize::{self, Overlay};
use crate::render::{Assignment, Stop, ValuesSource, generated};
use crate::yaml::Node;

impl Reader<'_> {
    pub(super) fn argo_application(&mut self, declared: &Declared) -> Result<(), Stop> {
        let root = declared.root();
        let mut sources: Vec<Node<'_>> = root.items_at(&["spec", "sources"]).collect();
        if sources.is_empty() {
            sources.extend(root.dig(&["spec", "source"]));
        }
        sources.into_iter().try_for_each(|source| self.argo_source(source, declared))
    }

    fn argo_source(&mut self, source: Node<'_>, declared: &Declared) -> Result<(), Stop> {
        let text = |key| source.get(key).map_or("", Node::text).to_owned();
        if source.get("plugin").is_some() {
            return Err(Stop::not_rendered("it needs a plugin, which addonlint does not run"));
        }
        let url = text("repoURL");
        if source.get("chart").is_some() {
            // Argo CD writes an OCI registry with no scheme.
            let repository = if url.contains("://") { url } else { format!("oci://{url}") };
            let chart = ChartReference::Remote { repository, name: text("chart"), version: text("targetRevision") };
            return self.argo_release(source, chart, declared);
        }
        if url.starts_with("oci://") {
            return self.argo_release(source, ChartReference::of_url(&url, &text("targetRevision")), declared);
        }
        // A source with no path only lends its files to another, through `ref`.
        let Some(path) = source.str_at(&["path"]) else { return Ok(()) };
        let directory = self.local_path(path, declared)?;
        let overrides = [".argocd-source.yaml".to_owned(), format!(".argocd-source-{}.yaml", declared.name())];
        for file in
            overrides.map(|name| directory.join(name)).iter().filter(|file| self.repository.workspace.is_file(file))
        {
            self.leave_out(Place::of_file(file), "this override", "addonlint does not apply it");
        }
        if self.is_chart(&directory) {
            return self.argo_release(source, ChartReference::Local(directory), declared);
        }
        if declared.place().file().is_some_and(|file| file.starts_with(&directory)) {
            return Ok(());
        }
        let deployment = if kustomize::file_in(&directory, self.repository.workspace).is_some() {
            let components = source.items_at(&["kustomize", "components"]);
            let overlay = Overlay {
                components: components.map(|component| absolute(&directory.join(component.text()))).collect(),
                namespace: source.str_at(&["kustomize", "namespace"]).map(str::to_owned),
                changes: source.get("kustomize").map(|changes| declared.object.to(changes)),
                ..Overlay::of(declared.place(), vec![directory.clone()])
            };
            Deployment::Overlay(overlay, serde_json::Map::new())
        } else {
            let is_recursive = source.dig(&["directory", "recurse"]).and_then(Node::as_bool) == Some(true);
            let resources = self.resources_in(&directory, is_recursive)?;
            Deployment::Files(resources.into_iter().filter(|path| self.repository.workspace.is_file(path)).collect())
        };
        self.deployments.push(deployment);
        Ok(())
    }

    /// The later wins: `valueFiles`, `valuesObject` or else `values`, and then `parameters`.
    fn argo_release(&mut self, source: Node<'_>, chart: ChartReference, declared: &Declared) -> Result<(), Stop> {
        let name = source.str_at(&["helm", "releaseName"]).unwrap_or(declared.name());
        let namespace =
            source.str_at(&["helm", "namespace"]).or(declared.root().str_at(&["spec", "destination", "namespace"]));
        let mut release = Release::new(declared.place(), name, namespace, chart);
        let ignores_missing = source.dig(&["helm", "ignoreMissingValueFiles"]).and_then(Node::as_bool) == Some(true);
        for entry in source.items_at(&["helm", "valueFiles"]) {
            let files = self.argo_value_files(entry.text(), &release.chart, declared);
            let is_chart_default = entry.text() == "values.yaml";
            if files.is_empty() && !ignores_missing && !is_chart_default {
                return Err(Stop::not_rendered(format!(
                    "its values file `{}` is not in this repository",
                    entry.text()
                )));
            }
            release.values.extend(files.into_iter().map(ValuesSource::File));
        }
        if let Some(values) = source.dig(&["helm", "valuesObject"]) {
            release.values.push(declared.inline_values(values));
        } else if let Some(text) = source.dig(&["helm", "values"]) {
            let values = generated::embedded_yaml(&declared.object.to(text))?;
            release.values.push(ValuesSource::Inline { values, written: None });
        }
        for parameter in source.items_at(&["helm", "parameters"]) {
            let (Some(key), Some(written)) = (parameter.str_at(&["name"]), parameter.get("value")) else { continue };
            let is_text = parameter.get("forceString").and_then(Node::as_bool) == Some(true);
            let value = if is_text { written.text().into() } else { Assignment::typed(written.text()) };
            release.values.push(ValuesSource::Set(Assignment::new(key, value, &declared.object.place_of(written))));
        }
        for parameter in source.items_at(&["helm", "fileParameters"]) {
            release.has_unknown_values = true;
            self.leave_out(
                declared.object.place_of(parameter),
                "this parameter",
                "addonlint does not pass files to helm",
            );
        }
        release.api_versions = source.items_at(&["helm", "apiVersions"]).map(|api| api.text().to_owned()).collect();
        self.deployments.push(Deployment::Release(release, Vec::new()));
        Ok(())
    }

    /// `$NAME/` and `/` start at the root of the repository, and any other path at the chart. The
    /// file's name may be a pattern.
    fn argo_value_files(&self, entry: &str, chart: &ChartReference, declared: &Declared) -> Vec<PathBuf> {
        let from_root =
            entry.strip_prefix('$').map_or(entry, |rest| rest.find('/').map_or("/", |slash| &rest[slash..]));
        let (path, declared_in) =
            (Path::new(from_root), declared.object.start.directory().unwrap_or(&self.repository.root));
        let directory = path.parent().and_then(|parent| match chart {
            _ if from_root.starts_with('/') => self.repository.find(&slashed(parent), declared_in),
            ChartReference::Local(chart) => Some(absolute(&chart.join(parent))),
            ChartReference::Remote { .. } => None,
        });
        let pattern = WildMatch::new(&path.file_name().unwrap_or_default().to_string_lossy());
        let entries =
            directory.and_then(|directory| self.repository.workspace.list(&directory).ok()).unwrap_or_default();
        let files = entries.into_iter().map(|entry| entry.path);
        files.filter(|file| pattern.matches(&file.file_name().unwrap_or_default().to_string_lossy())).collect()
    }
}
