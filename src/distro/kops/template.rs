//! Recognises a template whose filled-in output is among the files too. The two are one cluster.
//!
//! Only the output is judged then, so the two must agree in all that the template spells out.
//! Otherwise an old output would hide a fault that the template has gained since.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::is_kops_api;
use crate::kube;
use crate::workspace::{File, Workspace};
use crate::yaml::{self, Dialect, Kind, Located, Node};

pub struct FilledIn<'a> {
    pub template: &'a File,
    /// The files that hold its objects, filled in.
    pub outputs: Vec<&'a File>,
}

pub fn filled_in<'a>(templates: &[&'a File], literal: &[&'a File], workspace: &Workspace) -> Vec<FilledIn<'a>> {
    let may_be_output = |file: &&&File| templates.iter().any(|template| may_hold_output(file.directory(), template));
    let mut by_directory: BTreeMap<&Path, Vec<(&File, Located)>> = BTreeMap::new();
    for file in literal.iter().filter(may_be_output) {
        let objects = objects_in(file, workspace).into_iter().map(|object| (*file, object));
        by_directory.entry(file.directory()).or_default().extend(objects);
    }
    let mut found = Vec::new();
    for template in templates {
        let objects = objects_in(template, workspace);
        let mut outputs = Vec::new();
        for (_, candidates) in by_directory.iter().filter(|(directory, _)| may_hold_output(directory, template)) {
            let output_of = |object: &Located| {
                candidates.iter().find(|(_, candidate)| fits(object.node(), candidate.node())).map(|(file, _)| *file)
            };
            outputs.extend(objects.iter().map(output_of).collect::<Option<Vec<_>>>().unwrap_or_default());
        }
        if !outputs.is_empty() {
            found.push(FilledIn { template, outputs });
        }
    }
    found
}

/// Another cluster's spec may fit a template too, so the output must be in or below the template's
/// directory. A directory that is only for templates has its outputs beside it.
fn may_hold_output(directory: &Path, template: &File) -> bool {
    let is_for_templates =
        template.directory().file_name().is_some_and(|name| name.to_string_lossy().starts_with("template"));
    directory.starts_with(template.directory().parent().filter(|_| is_for_templates).unwrap_or(template.directory()))
}

/// A document with too much logic to parse is left out. Nothing could be judged of it anyway.
fn objects_in(file: &File, workspace: &Workspace) -> Vec<Located> {
    let Ok(contents) = workspace.contents(file) else { return Vec::new() };
    let text = contents.as_str();
    let mut objects = Vec::new();
    for chunk in yaml::chunks(text) {
        let Ok(document) = yaml::parse(&text[chunk.range], Dialect::Template) else { continue };
        let found = kube::objects_in(&Arc::new(document), is_kops_api).objects;
        objects.extend(found.iter().map(|object| object.located(&file.place)));
    }
    objects
}

/// Whether filling in `template` can give `output`.
fn fits(template: Node<'_>, output: Node<'_>) -> bool {
    if template.is_unknown() {
        return true;
    }
    if template.uncertain_part().is_none() {
        return template.to_json() == output.to_json();
    }
    match template.kind() {
        Kind::Map => {
            let mut literal_entries = template.entries().filter(|(key, _)| !key.is_unknown());
            literal_entries.all(|(key, value)| output.entry(key.text()).is_some_and(|filled| fits(value, filled)))
                && output
                    .entries()
                    .all(|(key, _)| template.entry(key.text()).is_some() || template.may_gain(key.text()))
        }
        Kind::List => template.items().all(|item| output.items().any(|filled| fits(item, filled))),
        // Only lines that the template fills in can follow its key.
        _ => true,
    }
}
