//! An inventory's variables, as kubespray's templates see them.

use super::{CATALOG, CLUSTER, CONTROL_PLANE, WORKERS};
use crate::ansible::{self, Inventory, Variable, Variables, is_jinja, python};
use crate::catalog::{Catalog, Version};
use crate::cluster::{Defined, InsertionPoint, Lookup, Settings, Unknown, UnknownReason};
use crate::finding::{EditPoint, Target};
use crate::text::Place;
use crate::yaml::{Dialect, FieldPath, Node};

/// Where the sample inventory keeps the cluster's settings.
const USUAL_FILE: &str = "k8s-cluster.yml";

pub struct InventorySettings {
    pub inventory: Inventory,
    /// The first control-plane host, with whose variables the addons are rendered.
    pub renderer: Option<usize>,
    worker: Option<usize>,
}

impl InventorySettings {
    pub fn new(inventory: Inventory) -> Self {
        let first = |group| inventory.members(group).first().copied();
        Self { renderer: first(CONTROL_PLANE), worker: first(WORKERS), inventory }
    }

    pub fn layers(&self, per_host: bool) -> Vec<&Variables> {
        // Kubelet settings are read on each host; addons are rendered once.
        let host = if per_host { self.worker.or(self.renderer) } else { self.renderer };
        match host {
            Some(host) => self.inventory.layers_of_host(host),
            None => self.inventory.layers_of_groups(&[CLUSTER, CONTROL_PLANE]),
        }
    }

    pub fn kubernetes(&self) -> Option<Version> {
        let lookup = self.lookup("kube_version", false);
        Version::parse(lookup.defined()?.value.node().raw().trim_matches(['"', '\'']))
    }
}

/// Why a value cannot be known without running Ansible, if so.
pub fn why_unknown(value: Node<'_>) -> Option<UnknownReason> {
    for part in value.subtree() {
        if part.is_vault() {
            return Some(UnknownReason::Encrypted);
        }
        if is_jinja(part) {
            return Some(UnknownReason::Jinja);
        }
    }
    None
}

pub fn edit_point(variable: &Variable) -> EditPoint {
    let start = variable.value.start.clone();
    if variable.value.is_in_file {
        EditPoint { target: Target::Yaml(start, Dialect::Ansible), path: variable.value.path() }
    } else {
        EditPoint { target: Target::Ini(start), path: FieldPath::default().key(&variable.name) }
    }
}

impl Settings for InventorySettings {
    fn catalog(&self) -> &'static Catalog {
        &CATALOG
    }

    fn lookup(&self, name: &str, per_host: bool) -> Lookup {
        let (variable_name, below) = name.split_once('.').unwrap_or((name, ""));
        let variable = match ansible::Lookup::of(variable_name, &self.layers(per_host)) {
            ansible::Lookup::Defined(variable) => variable,
            ansible::Lookup::Undefined => return Lookup::Unset,
            ansible::Lookup::MaybeIn(vault) => {
                return Lookup::Unknown(Unknown::new(name, UnknownReason::EncryptedFile, vault.clone()));
            }
        };
        let below = FieldPath::parse(below);
        let (nearest, missing) = variable.value.node().follow(&below.0);
        if !missing.is_empty() && nearest.is_map() {
            return Lookup::Unset;
        }
        let value = variable.value.to(nearest);
        match why_unknown(nearest) {
            Some(reason) => Lookup::Unknown(Unknown::new(name, reason, value.key_place())),
            None if missing.is_empty() => Lookup::Set(Defined { value, edit: Ok(edit_point(variable).join(&below.0)) }),
            None => Lookup::Unset,
        }
    }

    fn insertion_point(&self, name: &str) -> Option<InsertionPoint> {
        let inventory = &self.inventory;
        let files = |group| inventory.group_scope(group).map(|scope| scope.beside.files.as_slice()).unwrap_or_default();
        let edit = |file: &Place| EditPoint {
            target: Target::Yaml(file.clone(), Dialect::Ansible),
            path: FieldPath::parse(name),
        };
        let usual = files(CLUSTER).iter().find(|file| file.start.file_name() == USUAL_FILE);
        if let Some(file) = usual.or(files(CLUSTER).first()).or(files("all").first()) {
            let first_line = file.node().entries().next().map_or(file.start.clone(), |(key, _)| file.place_of(key));
            return Some(InsertionPoint { place: first_line.without_excerpt(), edit: edit(&file.start) });
        }
        let new_file = Place::of_file(&inventory.directory.join("group_vars").join(CLUSTER).join(USUAL_FILE));
        Some(InsertionPoint { place: inventory.files.first()?.clone(), edit: edit(&new_file) })
    }

    fn interpolate(&self, value: Node<'_>) -> String {
        python::printed(value)
    }

    fn is_on(&self, _: &str, value: Node<'_>) -> bool {
        value.is_map() || matches!(value.text().to_lowercase().as_str(), "true" | "yes" | "on" | "1")
    }
}
