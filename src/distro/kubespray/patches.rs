//! kubeadm's patches, with which kubespray users set the requests of the static pods.
//!
//! Until 2.26 `kubeadm_patches` names a directory of files. Since 2.27 it lists the patches.

use std::path::{Path, PathBuf};

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::named_files;
use super::playbook::PLAYBOOK;
use super::settings::{judged, value_below, why_unknown};
use crate::ansible::{self, HostVariables};
use crate::base::diagnostic::Result;
use crate::kube::{Problem, decode};
use crate::model::{Description, Lookup, Unknown, UnknownReason, VariableOutcome, WrittenSetting};
use crate::workspace::{File, Workspace};
use crate::yaml::{self, Dialect, FieldPath, Kind, Located, Node, emit};

const VARIABLE: &str = "kubeadm_patches";
const TYPES: [&str; 3] = ["strategic", "merge", "json"];
const EDIT_BY_HAND: &str = "it is a part of a kubeadm patch";

/// A field of `resources`, in the one container of a static pod.
pub struct Field<'a> {
    pod: &'a str,
    /// Such as `requests.cpu`.
    path: &'a str,
}

#[derive(Default)]
pub struct Patches {
    /// In the order in which kubeadm applies them.
    all: Vec<Patch>,
    /// Why there may be others.
    unknown: Option<Unknown>,
    are_files: bool,
    pub files: Vec<PathBuf>,
}

struct Patch {
    target: String,
    body: Located,
    /// A JSON merge patch replaces a list whole, where a strategic one joins its items by name.
    replaces_lists: bool,
}

impl<'a> Field<'a> {
    /// Reads a setting's name in the catalog.
    pub fn parse(name: &'a str) -> Option<Self> {
        let (pod, path) = name.strip_prefix(VARIABLE)?.strip_prefix('/')?.split_once('/')?;
        Some(Self { pod, path })
    }
}

/// kubeadm names a patch `TARGET[SUFFIX][+TYPE].yaml`.
fn target_of(file: &File) -> Option<&'static str> {
    let target = PLAYBOOK.patch_targets.iter().find(|target| file.name().starts_with(*target))?;
    if matches!(file.extension(), "yaml" | "json") { Some(target) } else { None }
}

pub fn is_patch_file(file: &File) -> bool {
    let has_type = || TYPES.iter().any(|patch_type| file.name().contains(&format!("+{patch_type}.")));
    target_of(file).is_some() && (has_type() || file.directory().to_string_lossy().ends_with("patches"))
}

impl Patches {
    pub fn read(
        variables: &HostVariables<'_>,
        inventory: &Path,
        workspace: &Workspace,
        description: &mut Description,
    ) -> Self {
        let mut patches = Self::default();
        let ansible::Lookup::Defined(variable) = variables.lookup(VARIABLE) else { return patches };
        let value = variables.follow(&variable.value);
        if value.node().is_map() {
            patches.are_files = true;
            if value.node().get("enabled").and_then(Node::as_bool) == Some(true)
                && let Err(error) = patches.read_files(&value, variables, inventory, workspace)
            {
                description.failures.push(error);
            }
        } else if value.node().kind() == Kind::List {
            for item in value.node().items() {
                description.variables.extend(patches.read_item(&variables.follow(&value.to(item)), variables));
            }
        } else if let Some(reason) = why_unknown(value.node()) {
            patches.unknown = Some(Unknown::new(VARIABLE, reason, value.key_place()));
        }
        description.variables.extend(patches.all.iter().flat_map(Patch::faults));
        patches
    }

    fn read_files(
        &mut self,
        value: &Located,
        variables: &HostVariables<'_>,
        inventory: &Path,
        workspace: &Workspace,
    ) -> Result<()> {
        let written = value.node().get("source_dir").map(|directory| value.to(directory));
        let directory = written.and_then(|written| named_files::path_in(&written, variables, inventory, workspace));
        let Some(directory) = directory.filter(|directory| workspace.is_directory(directory)) else {
            self.unknown = Some(Unknown::new(VARIABLE, UnknownReason::Jinja, value.key_place()));
            return Ok(());
        };
        for entry in workspace.list(&directory)? {
            let file = File::found(&entry.path);
            let Some(target) = target_of(&file).filter(|_| workspace.is_file(file.path())) else { continue };
            self.files.push(entry.path);
            let contents = workspace.read(file.path())?;
            let parse = |text: &str, _| yaml::parse(text, Dialect::Template);
            for body in yaml::documents_in(contents.as_str(), &file.place, parse)? {
                self.all.push(Patch {
                    target: target.to_owned(),
                    body,
                    replaces_lists: file.name().contains("+merge."),
                });
            }
        }
        Ok(())
    }

    fn read_item(&mut self, item: &Located, variables: &HostVariables<'_>) -> Option<WrittenSetting<VariableOutcome>> {
        let part = |name| item.node().get(name).map(|value| variables.follow(&item.to(value)));
        let (Some(target), Some(body)) = (part("target"), part("patch")) else {
            self.unknown = why_unknown(item.node()).map(|reason| Unknown::new(VARIABLE, reason, item.place()));
            return None;
        };
        let name = target.node().text();
        let is_text = body.node().kind().is_scalar();
        if let Some(reason) = why_unknown(target.node()).or(why_unknown(body.node()).filter(|_| is_text)) {
            self.unknown = Some(Unknown::new(VARIABLE, reason, target.place()));
        } else if PLAYBOOK.patch_targets.iter().any(|known| name.starts_with(known)) {
            self.all.push(Patch {
                target: name.to_owned(),
                body,
                replaces_lists: item.node().str_at(&["type"]) == Some("merge"),
            });
        } else {
            let outcome =
                VariableOutcome::UnknownPatchTarget { target: name.to_owned(), targets: &PLAYBOOK.patch_targets };
            return Some(WrittenSetting::new(target.place(), VARIABLE, outcome));
        }
        None
    }

    pub fn lookup(&self, field: &Field<'_>, variables: &HostVariables<'_>) -> Lookup {
        let mut latest_first = self.all.iter().rev().filter(|patch| patch.target == field.pod);
        match (latest_first.find_map(|patch| patch.value(field, variables)), &self.unknown) {
            (Some(value), _) => judged(VARIABLE, variables.resolve(&value), Err(EDIT_BY_HAND)),
            (None, Some(unknown)) => Lookup::Unknown(unknown.clone()),
            (None, None) => Lookup::Unset,
        }
    }

    pub fn snippet(&self, field: &Field<'_>, value: Value) -> Value {
        let resources = emit::nest(&FieldPath::parse(field.path).0, value);
        let patch = json!({"spec": {"containers": [{"name": field.pod, "resources": resources}]}});
        if self.are_files { patch } else { json!({VARIABLE: [{"target": field.pod, "patch": patch}]}) }
    }
}

impl Patch {
    /// What it gives the field, or the unknown value that may hold it.
    fn value(&self, field: &Field<'_>, variables: &HostVariables<'_>) -> Option<Located> {
        if self.body.node().kind() != Kind::List {
            let path = FieldPath::parse(&format!("spec.containers[name={}].resources.{}", field.pod, field.path));
            return value_below(variables, self.body.clone(), &path);
        }
        // A JSON patch: a list of operations.
        let pointer = format!("/spec/containers/0/resources/{}", field.path.replace('.', "/"));
        let mut found = None;
        for operation in self.body.node().items() {
            if let Some(rest) = operation.str_at(&["path"]).and_then(|path| pointer.strip_prefix(path))
                && let Some(value) = operation.get("value")
            {
                found = value_below(
                    variables,
                    self.body.to(value),
                    &FieldPath::parse(&rest.trim_start_matches('/').replace('/', ".")),
                );
            }
        }
        found
    }

    fn faults(&self) -> Vec<WrittenSetting<VariableOutcome>> {
        let body = self.body.node();
        let mut faults = Vec::new();
        let is_pod = !["kubeletconfiguration", "corednsdeployment"].contains(&self.target.as_str());
        if !is_pod || !body.is_map() {
            return faults;
        }
        for mismatch in decode::<Pod>(body).1 {
            let key = self.body.document.node(mismatch.node);
            // `$patch` and its like are directives.
            if let Problem::UnknownField { known, .. } = mismatch.problem
                && !key.text().starts_with('$')
                && why_unknown(key).is_none()
            {
                let outcome = VariableOutcome::UnknownPatchField { field: key.text().to_owned(), known };
                faults.push(WrittenSetting::new(self.body.place_of(key), VARIABLE, outcome));
            }
        }
        for container in body.items_at(&["spec", "containers"]).filter(|container| container.get("image").is_none()) {
            if self.replaces_lists {
                let outcome = VariableOutcome::PatchDropsImage { pod: self.target.clone() };
                faults.push(WrittenSetting::new(self.body.place_of(container), VARIABLE, outcome));
            } else if let Some(name) =
                container.get("name").filter(|name| name.text() != self.target && why_unknown(*name).is_none())
            {
                let outcome = VariableOutcome::UnknownPatchContainer {
                    pod: self.target.clone(),
                    container: name.text().to_owned(),
                };
                faults.push(WrittenSetting::new(self.body.place_of(name), VARIABLE, outcome));
            }
        }
        faults
    }
}
