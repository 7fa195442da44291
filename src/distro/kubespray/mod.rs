//! kubespray: an inventory's nodes and settings, and the stamp that `render` leaves.

mod ineffective;
mod nodes;
#[cfg(unix)]
pub mod render;
pub mod stamp;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Declared, Defined, Home, Lookup, RuntimeLabels, Source};
use crate::ansible::{self, Inventory, Variable, Variables};
use crate::catalog::{Distro, KUBESPRAY, Version};
use crate::diagnostic::{Error, InFile, Result};
use crate::finding::Target;
use crate::text::{Origin, Place, display_path, read_text};
use crate::yaml::{Dialect, FieldPath};

pub const CONTROL_PLANE: &str = "kube_control_plane";
pub const WORKERS: &str = "kube_node";
pub const CLUSTER: &str = "k8s_cluster";
/// The groups that together make [`CLUSTER`].
pub const CLUSTER_PARTS: [&str; 3] = [CONTROL_PLANE, WORKERS, "calico_rr"];
pub const LABELS: &str = "node_labels";
pub const TAINTS: &str = "node_taints";
pub const VARIABLE_DIRECTORIES: [&str; 2] = ["group_vars", "host_vars"];

/// Whether a file declares kubespray's groups. A playbook or template only mentions them.
pub fn is_inventory(path: &Path, text: &str) -> bool {
    let is_group = |name: &str| [CONTROL_PLANE, WORKERS].contains(&name) || KUBESPRAY.old_groups.contains_key(name);
    let ending = path.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
    let in_ini = |line: &str| {
        line.trim_start().strip_prefix('[').and_then(|rest| rest.split([']', ':']).next()).is_some_and(is_group)
    };
    let as_key = |line: &str| {
        line.split([',', '{'])
            .any(|part| part.split_once(':').is_some_and(|(key, _)| is_group(key.trim().trim_matches(['"', '\'']))))
    };
    let is_list = text.lines().any(|line| line.starts_with("- "));
    text.contains("kube")
        && ((matches!(ending, "" | "ini" | "cfg") && text.lines().any(in_ini))
            || (matches!(ending, "" | "yml" | "yaml" | "json")
                && !is_list
                && text.contains("hosts")
                && text.lines().any(as_key)))
}

/// Whether only Ansible can tell what the file declares: a script, a plugin's config or a vault.
fn needs_ansible(text: &str) -> bool {
    text.starts_with("#!")
        || text.starts_with("$ANSIBLE_VAULT;")
        || text.lines().any(|line| line.starts_with("plugin:"))
}

/// The inventory sources at `path`, which is one of them or their directory. Given a directory,
/// Ansible itself would pass over kubespray's own `inventory.ini`.
pub fn inventory_sources(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.metadata().in_file(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in path.read_dir().in_file(path)? {
        let file = entry.in_file(path)?.path();
        if file.is_file() && read_text(&file).is_ok_and(|text| needs_ansible(&text) || is_inventory(&file, &text)) {
            files.push(file);
        }
    }
    if files.is_empty() && !path.join(VARIABLE_DIRECTORIES[0]).is_dir() {
        return Err(Error::in_file(path, "no inventory file and no group_vars here"));
    }
    files.sort();
    Ok(files)
}

pub fn load(path: &Path) -> Result<Inventory> {
    let directory = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let mut files = inventory_sources(path)?;
    files.retain(|file| !read_text(file).is_ok_and(|text| needs_ansible(&text)));
    let mut inventory = Inventory::read(directory, &files)?;
    // kubespray makes these groups at run time, so their group_vars apply.
    let renames = KUBESPRAY.old_groups.iter().map(|(old, new)| (old.as_str(), new.as_str()));
    for (from, to) in renames.chain(CLUSTER_PARTS.map(|group| (group, CLUSTER))) {
        let group = inventory.group(to);
        for host in inventory.members(from) {
            inventory.join(host, group);
        }
    }
    inventory.load_variables()?;
    Ok(inventory)
}

pub fn declared(inventory: Arc<Inventory>, stamp: Option<&stamp::Stamp>, runtime_labels: &RuntimeLabels) -> Declared {
    let first = |group| inventory.members(group).first().copied();
    let source = Settings {
        renderer: first(CONTROL_PLANE),
        worker: first(WORKERS),
        release: stamp.and_then(stamp::Stamp::release),
        inventory: Arc::clone(&inventory),
    };
    let mut declared = nodes::declare(&source, runtime_labels);
    declared.faults.extend(ineffective::find(&source));
    if let Some(stamp) = stamp {
        declared.nodes = stamp.nodes(std::mem::take(&mut declared.nodes), runtime_labels);
        declared.notices.clear();
    } else if declared.nodes.is_empty() {
        let directory = display_path(&inventory.directory);
        declared.notices.push(format!("{directory}: no inventory file declares a host; for a dynamic inventory, check the output of `addonlint render kubespray`"));
    }
    declared.source = Some(Box::new(source));
    declared
}

struct Settings {
    inventory: Arc<Inventory>,
    /// The first control-plane host, with whose variables the addons are rendered.
    renderer: Option<usize>,
    worker: Option<usize>,
    release: Option<Version>,
}

impl Settings {
    fn layers(&self, per_host: bool) -> Vec<&Variables> {
        match self.worker.filter(|_| per_host).or(self.renderer) {
            Some(host) => self.inventory.layers_of_host(host),
            None => self.inventory.layers_of_groups(&[CLUSTER, CONTROL_PLANE]),
        }
    }
}

fn edit_target(variable: &Variable) -> (Target, FieldPath) {
    match &variable.ini {
        Some(location) => (Target::Ini(location.origin.clone()), FieldPath::default().key(&variable.name)),
        None => (
            Target::Yaml(variable.value.origin.clone(), Dialect::Ansible),
            variable.value.node().path_from(variable.value.document.root()),
        ),
    }
}

impl Source for Settings {
    fn distro(&self) -> &'static Distro {
        &KUBESPRAY
    }

    fn lookup(&self, name: &str, per_host: bool) -> Lookup {
        let (name, below) = name.split_once('.').unwrap_or((name, ""));
        let variable = match ansible::Lookup::of(name, &self.layers(per_host)) {
            ansible::Lookup::Defined(variable) => variable,
            ansible::Lookup::Undefined => return Lookup::Unset,
            ansible::Lookup::MaybeIn(vault) => {
                return Lookup::Opaque {
                    location: vault.location(),
                    because: "may be in an encrypted file",
                    is_certain: false,
                };
            }
        };
        let below = FieldPath::parse(below);
        let value = variable.value.node().find(&below);
        let part = Variable { value: variable.value.to(value.unwrap_or(variable.value.node())), ..variable.clone() };
        match (part.opacity(), value) {
            (Some(_), None) if variable.value.node().is_map() => Lookup::Unset,
            (Some(because), _) => Lookup::Opaque { location: part.locate_name(), because, is_certain: true },
            (None, None) => Lookup::Unset,
            (None, Some(_)) => {
                let (target, path) = edit_target(variable);
                Lookup::Set(Defined { value: part.value, ini: part.ini, target, path: path.join(&below.0) })
            }
        }
    }

    fn home(&self, name: &str) -> Option<Home> {
        let inventory = &self.inventory;
        let files = |group| inventory.group_scope(group).map(|scope| scope.beside.files.as_slice()).unwrap_or_default();
        let path = FieldPath::parse(name);
        // The sample inventory keeps cluster settings in k8s-cluster.yml.
        let usual = files(CLUSTER).iter().find(|file| file.origin.path.ends_with("k8s-cluster.yml"));
        if let Some(file) = usual.or(files(CLUSTER).first()).or(files("all").first()) {
            let first_line =
                file.node().entries().next().map_or_else(|| file.origin.location(), |(key, _)| file.locate(key));
            let location = Place { excerpt: None, ..first_line };
            return Some(Home { location, target: Target::Yaml(file.origin.clone(), Dialect::Ansible), path });
        }
        let new_file = Origin::of_file(&inventory.directory.join("group_vars").join(CLUSTER).join("k8s-cluster.yml"));
        Some(Home {
            location: inventory.files.first()?.location(),
            target: Target::Yaml(new_file, Dialect::Ansible),
            path,
        })
    }

    fn release(&self) -> Option<Version> {
        self.release
    }
}
