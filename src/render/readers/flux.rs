//! Flux's Kustomizations and HelmReleases.

use serde_json::Map;

use super::{Declared, Deployment, Reader};
use crate::base::text::absolute;
use crate::render::helm::{ChartReference, Release};
use crate::render::kustomize::Overlay;
use crate::render::{Assignment, Stop, ValuesSource, generated};
use crate::yaml::Node;

/// The source that `flux bootstrap` makes for the repository itself.
const BOOTSTRAP_SOURCE: &str = "flux-system";

impl Reader<'_> {
    pub(super) fn flux_kustomization(&mut self, declared: &Declared) -> Result<(), Stop> {
        let spec = declared.root().get("spec").unwrap_or(declared.root());
        let is_in_directory = |directory: &_| declared.place().file().is_some_and(|file| file.starts_with(directory));
        let path = self.local_path(spec.str_at(&["path"]).unwrap_or("."), declared);
        // The bootstrap's Kustomization applies the directory that it lies in, which is being checked.
        if path.as_ref().map_or(declared.name() == BOOTSTRAP_SOURCE, is_in_directory) {
            return Ok(());
        }
        let path = path?;
        let mut variables = Map::new();
        for reference in spec.items_at(&["postBuild", "substituteFrom"]) {
            let data = self.config_map(reference).into_iter().flat_map(|map| map.root().entries_at(&["data"]));
            variables.extend(data.map(|(name, value)| (name.text().to_owned(), value.text().into())));
        }
        let inline = spec.entries_at(&["postBuild", "substitute"]);
        variables.extend(inline.map(|(name, value)| (name.text().to_owned(), value.text().into())));
        let overlay = Overlay {
            components: spec
                .items_at(&["components"])
                .map(|component| absolute(&path.join(component.text())))
                .collect(),
            namespace: spec.str_at(&["targetNamespace"]).map(str::to_owned),
            changes: Some(declared.object.to(spec)),
            ..Overlay::of(declared.place(), self.resources_in(&path, true)?)
        };
        self.deployments.push(Deployment::Overlay(overlay, variables));
        Ok(())
    }

    /// The later wins: `valuesFrom`, `values`, and then each `valuesFrom` with a `targetPath`.
    pub(super) fn flux_release(&mut self, declared: &Declared) -> Result<(), Stop> {
        let spec = declared.root().get("spec").unwrap_or(declared.root());
        let target_namespace = spec.str_at(&["targetNamespace"]);
        let default_name =
            target_namespace.map_or(declared.name().to_owned(), |namespace| format!("{namespace}-{}", declared.name()));
        let name = spec.str_at(&["releaseName"]).unwrap_or(&default_name);
        let namespace = target_namespace.or(declared.root().str_at(&["metadata", "namespace"]));
        let mut release = Release::new(declared.place(), name, namespace, self.flux_chart(spec, declared)?);
        for file in spec.items_at(&["chart", "spec", "valuesFiles"]) {
            release.values.push(ValuesSource::File(self.local_path(file.text(), declared)?));
        }
        let mut assignments = Vec::new();
        for reference in spec.items_at(&["valuesFrom"]) {
            let key = reference.str_at(&["valuesKey"]).unwrap_or("values.yaml");
            let found = self.config_map(reference).and_then(|map| Some(map.object.to(map.root().dig(&["data", key])?)));
            match (found, reference.str_at(&["targetPath"])) {
                (Some(text), Some(path)) => {
                    let value = Assignment::typed(text.node().text());
                    assignments.push(ValuesSource::Set(Assignment::new(path, value, &text.place())));
                }
                (Some(text), None) => release.values.push(self.values_in(&text)?),
                // A single value from a Secret is usually a password or a token, on which no finding
                // depends.
                (None, Some(_)) => release.has_unknown_values = true,
                (None, None) => {
                    release.has_unknown_values = true;
                    self.leave_out(
                        declared.object.place_of(reference),
                        "this source of values",
                        "only the cluster has it",
                    );
                }
            }
        }
        if let Some(values) = spec.get("values") {
            release.has_unknown_values |= values.raw().contains("${");
            release.values.push(declared.inline_values(values));
        }
        release.values.extend(assignments);
        let changes = spec.items_at(&["postRenderers"]).filter_map(|renderer| renderer.get("kustomize"));
        self.deployments
            .push(Deployment::Release(release, changes.map(|changes| declared.object.to(changes)).collect()));
        Ok(())
    }

    fn config_map(&self, reference: Node<'_>) -> Option<&Declared> {
        self.find(reference.str_at(&["kind"]).filter(|kind| *kind == "ConfigMap")?, reference.str_at(&["name"])?)
    }

    /// A ConfigMap that kustomize generated has the text of a file, which is the one to point at.
    fn values_in(&self, text: &crate::yaml::Located) -> Result<ValuesSource, Stop> {
        let has_that_text = |file: &&_| {
            self.repository.workspace.contents(file).is_ok_and(|contents| contents.as_str() == text.node().text())
        };
        Ok(match self.inputs.iter().find(has_that_text) {
            Some(file) => ValuesSource::File(file.path().to_owned()),
            None => ValuesSource::Inline { values: generated::embedded_yaml(text)?, written: None },
        })
    }

    fn flux_chart(&self, spec: Node<'_>, declared: &Declared) -> Result<ChartReference, Stop> {
        let source_of = |reference: Option<Node<'_>>| {
            let text = |key| reference.and_then(|reference| reference.str_at(&[key])).unwrap_or_default();
            let source = self.find(text("kind"), text("name")).and_then(|source| source.root().get("spec"));
            source.ok_or_else(|| {
                Stop::not_rendered(format!("its {} {} is not among the files", text("kind"), text("name")))
            })
        };
        let chart = match spec.get("chartRef") {
            Some(reference) if reference.str_at(&["kind"]) == Some("OCIRepository") => {
                let source = source_of(Some(reference))?;
                let version = source.dig(&["ref", "semver"]).or(source.dig(&["ref", "tag"])).map_or("", Node::text);
                return Ok(ChartReference::of_url(source.str_at(&["url"]).unwrap_or_default(), version));
            }
            Some(reference) => source_of(Some(reference))?,
            None => spec.dig(&["chart", "spec"]).ok_or_else(|| Stop::not_rendered("it names no chart"))?,
        };
        let text = |key| chart.get(key).map_or("", Node::text).to_owned();
        if chart.str_at(&["sourceRef", "kind"]) != Some("HelmRepository") {
            return Ok(ChartReference::Local(self.local_path(&text("chart"), declared)?));
        }
        let repository = source_of(chart.get("sourceRef"))?.str_at(&["url"]).unwrap_or_default().to_owned();
        Ok(ChartReference::Remote { repository, name: text("chart"), version: text("version") })
    }
}
