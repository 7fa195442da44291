//! A helmfile, read as data. helmfile itself is never run, as it runs the repository's commands.

use std::path::Path;

use super::{Deployment, Reader};
use crate::base::text::absolute;
use crate::base::words::code;
use crate::render::helm::{ChartReference, Release};
use crate::render::kustomize::Overlay;
use crate::render::{Assignment, Stop, ValuesSource};
use crate::workspace::File;
use crate::yaml::{self, Dialect, Located, Node};

/// The keys of a release that change its manifests in a way that only helmfile can work out.
const KEYS_THAT_NEED_HELMFILE: [&str; 9] = [
    "condition",
    "inherit",
    "installedTemplate",
    "valuesTemplate",
    "setTemplate",
    "jsonPatches",
    "strategicMergePatches",
    "transformers",
    "postRenderer",
];

pub fn is_helmfile(file: &File) -> bool {
    let name = file.name().trim_end_matches(".gotmpl");
    let is_yaml = name.ends_with(".yaml") || name.ends_with(".yml");
    is_yaml && (name.starts_with("helmfile") || file.directory().ends_with("helmfile.d"))
}

impl Reader<'_> {
    pub fn helmfile(&mut self, file: &File) {
        let documents = self.repository.workspace.contents(file).and_then(|contents| {
            let has_template = contents.as_str().contains("{{");
            let parse = if has_template { |text: &str, _| yaml::parse(text, Dialect::Template) } else { yaml::parse };
            yaml::documents_in(contents.as_str(), &file.place, parse)
        });
        let documents = match documents {
            Ok(documents) if documents.iter().all(|document| document.document.logic.is_none()) => documents,
            _ => {
                return self.leave_out(
                    file.place.at(file.place.start),
                    "this helmfile",
                    "it is a template, or no valid YAML",
                );
            }
        };
        for document in &documents {
            let root = document.node();
            self.leave_out_hooks(document, root);
            for arguments in
                root.dig(&["helmDefaults", "args"]).into_iter().chain(root.dig(&["helmDefaults", "postRenderer"]))
            {
                self.leave_out(
                    document.place_of(arguments),
                    "this default",
                    "addonlint passes no flag of the repository's to helm",
                );
            }
            for other in root.items_at(&["bases"]).chain(root.items_at(&["helmfiles"])) {
                let path = file.directory().join(other.str_at(&["path"]).unwrap_or(other.text()));
                // One that is named like a helmfile is read by itself.
                if !is_helmfile(&File::found(&path)) || !self.repository.workspace.is_file(&path) {
                    self.leave_out(
                        document.place_of(other).without_excerpt(),
                        "this further helmfile",
                        "only helmfile can merge it",
                    );
                }
            }
            for entry in root.items_at(&["releases"]) {
                if let Err(stop) = self.helmfile_release(&document.to(entry), &documents, file.directory()) {
                    let subject = format!("the release {}", code(entry.get("name").map_or("", Node::text)));
                    self.stops.push((document.place_of(entry), subject, stop));
                }
            }
        }
    }

    fn leave_out_hooks(&mut self, document: &Located, owner: Node<'_>) {
        for hook in owner.items_at(&["hooks"]) {
            self.leave_out(
                document.place_of(hook).without_excerpt(),
                "this hook",
                "addonlint runs no command of the repository's",
            );
        }
    }

    fn helmfile_release(&mut self, located: &Located, documents: &[Located], directory: &Path) -> Result<(), Stop> {
        let entry = located.node();
        if entry.get("installed").and_then(Node::as_bool) == Some(false) {
            return Ok(());
        }
        self.leave_out_hooks(located, entry);
        if entry.subtree().any(|part| part.kind().is_scalar() && part.text().contains("{{"))
            || entry.uncertain_part().is_some()
        {
            return Err(Stop::not_rendered("it holds a template, which only helmfile can fill in"));
        }
        if let Some(key) = KEYS_THAT_NEED_HELMFILE.iter().find(|key| entry.get(key).is_some()) {
            return Err(Stop::not_rendered(format!("only helmfile can work out its {}", code(key))));
        }
        let chart = self.helmfile_chart(entry, documents, directory)?;
        if let ChartReference::Local(path) = &chart
            && self.repository.workspace.is_directory(path)
            && !self.is_chart(path)
        {
            // helmfile makes a chart of a directory of manifests, or of a kustomization.
            let namespace = entry.str_at(&["namespace"]).map(str::to_owned);
            let overlay = Overlay { namespace, ..Overlay::of(located.place(), self.resources_in(path, true)?) };
            self.deployments.push(Deployment::Overlay(overlay, serde_json::Map::new()));
            return Ok(());
        }
        let name = entry.get("name").map_or("", Node::text);
        let mut release = Release::new(located.place(), name, entry.str_at(&["namespace"]), chart);
        for values in entry.items_at(&["values"]) {
            release.values.push(match values.as_str() {
                Some(name) => ValuesSource::File(absolute(&directory.join(name))),
                None => ValuesSource::Inline { values: located.to(values), written: Some(located.to(values)) },
            });
        }
        let typed = entry.items_at(&["set"]).map(|assignment| (assignment, false));
        for (assignment, is_text) in typed.chain(entry.items_at(&["setString"]).map(|assignment| (assignment, true))) {
            let (Some(key), Some(written)) =
                (assignment.str_at(&["name"]), assignment.get("value").or(assignment.get("values")))
            else {
                release.has_unknown_values = true;
                continue;
            };
            let value = if is_text {
                written.text().into()
            } else {
                written.as_str().map_or_else(|| written.to_json(), Assignment::typed)
            };
            release.values.push(ValuesSource::Set(Assignment::new(key, value, &located.place_of(written))));
        }
        for secret in entry.items_at(&["secrets"]) {
            release.has_unknown_values = true;
            self.leave_out(located.place_of(secret), "this source of values", "it is encrypted");
        }
        release.api_versions = entry.items_at(&["apiVersions"]).map(|api| api.text().to_owned()).collect();
        self.deployments.push(Deployment::Release(release, Vec::new()));
        Ok(())
    }

    fn helmfile_chart(&self, entry: Node<'_>, documents: &[Located], directory: &Path) -> Result<ChartReference, Stop> {
        let [chart, version] = ["chart", "version"].map(|key| entry.get(key).map_or("", Node::text));
        if chart.starts_with("oci://") {
            return Ok(ChartReference::of_url(chart, version));
        }
        let (alias, name) = chart.split_once('/').unwrap_or_default();
        let mut repositories = documents.iter().flat_map(|document| document.node().items_at(&["repositories"]));
        if let Some(repository) = repositories.find(|repository| repository.str_at(&["name"]) == Some(alias)) {
            let url = repository.str_at(&["url"]).unwrap_or_default();
            let is_bare_registry = repository.get("oci").and_then(Node::as_bool) == Some(true) && !url.contains("://");
            let repository = if is_bare_registry { format!("oci://{url}") } else { url.to_owned() };
            return Ok(ChartReference::Remote { repository, name: name.to_owned(), version: version.to_owned() });
        }
        let path = absolute(&directory.join(chart));
        if chart.is_empty() || !self.repository.workspace.exists(&path) {
            return Err(Stop::not_rendered(format!("its chart {} is in no listed repository", code(chart))));
        }
        Ok(ChartReference::Local(path))
    }
}
