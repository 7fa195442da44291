//! What kind of inventory source a file is, and which files of a directory belong together.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::playbook::PLAYBOOK;
use super::{CLUSTER, CLUSTER_PARTS, CONTROL_PLANE, ETCD, WORKERS};
use crate::ansible::{CONFIG_NAME, Inventory};
use crate::base::diagnostic::Result;
use crate::base::text::{Place, placeholder};
use crate::model::{Unread, UnreadCause};
use crate::workspace::{Contents, File, Kind, Workspace};
use crate::yaml;

const BACKUP_EXTENSIONS: [&str; 6] = ["bak", "old", "orig", "rej", "retry", "swp"];
pub const RENDER: &str = "check the output of `addonlint render kubespray`, which has Ansible read it";

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub kind: SourceKind,
    /// It declares one of kubespray's groups, or evidently makes them.
    pub has_cluster_groups: bool,
    pub has_control_plane: bool,
    pub hosts: BTreeSet<String>,
    /// The address of each control-plane host and each worker, or its name where it has none.
    pub machines: BTreeSet<String>,
    groups: BTreeSet<String>,
    /// It has variables for all hosts.
    sets_variables: bool,
    is_valid: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Static,
    Template,
    Script,
    Plugin,
    Encrypted,
}

/// The names, old and new, of the groups that make an inventory kubespray's.
fn names_of(group: &str) -> impl Iterator<Item = &str> {
    let old = PLAYBOOK.old_groups.iter().filter(move |(_, new)| *new == group).map(|(old, _)| old.as_str());
    old.chain([group])
}

fn distinctive_groups() -> impl Iterator<Item = &'static str> {
    names_of(CONTROL_PLANE).chain(names_of(WORKERS))
}

pub fn mentions_groups(text: &str) -> bool {
    let is_group_at = |at: usize| distinctive_groups().any(|group| text[at..].starts_with(group));
    memchr::memmem::find_iter(text.as_bytes(), "kube").any(is_group_at)
}

/// Whether a file declares kubespray's groups. A playbook or a manual only mentions them.
pub fn is_inventory(file: &File, text: &str) -> bool {
    if !mentions_groups(text) {
        return false;
    }
    if dynamic_kind(text).is_some() {
        return true;
    }
    let is_group = |name: &str| distinctive_groups().any(|group| group == name);
    let is_section = |line: &str| {
        line.trim_start().strip_prefix('[').and_then(|rest| rest.split([']', ':']).next()).is_some_and(is_group)
    };
    let is_key = |line: &str| {
        let mut keys = line.split([',', '{']).filter_map(|part| part.split_once(':'));
        keys.any(|(key, _)| is_group(key.trim().trim_matches(['"', '\''])))
    };
    let is_yaml = matches!(file.extension(), "yml" | "yaml" | "json");
    // A playbook may write an inventory, but then the sections are indented.
    if is_yaml && text.lines().any(|line| line.starts_with('[') && is_section(line)) {
        return true;
    }
    if !is_yaml
        && !PLAYBOOK.not_inventories.iter().any(|extension| extension == file.extension())
        && !text.starts_with("#!")
        && text.lines().any(is_section)
    {
        return true;
    }
    let is_other_yaml = text.lines().any(|line| line.starts_with("- ") || line.starts_with("apiVersion:"));
    let may_be_yaml = is_yaml || file.extension().is_empty() || file.is_named_as_template() || is_sample(file.path());
    may_be_yaml && !is_other_yaml && text.contains("hosts") && text.lines().any(is_key)
}

/// The kind of a source that only Ansible can read.
fn dynamic_kind(text: &str) -> Option<SourceKind> {
    if text.starts_with("#!") && text.contains("--list") && text.contains("_meta") {
        Some(SourceKind::Script)
    } else if text.starts_with("$ANSIBLE_VAULT;") {
        Some(SourceKind::Encrypted)
    } else if text.lines().any(|line| line.starts_with("plugin:")) {
        Some(SourceKind::Plugin)
    } else {
        None
    }
}

/// Whether the name of a file or directory marks it as something to copy.
pub fn is_sample(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split(['.', '-', '_']).any(|word| PLAYBOOK.sample_words.iter().any(|known| known == word))
}

impl Source {
    pub fn read(path: &Path, workspace: &Workspace) -> Result<Self> {
        let mut source = Self::of(&File::found(path), &workspace.read(path)?);
        // Whatever program is named as the inventory is its script.
        if workspace.read(path)?.as_str().starts_with("#!") {
            source.kind = SourceKind::Script;
        }
        Ok(source)
    }

    fn of(file: &File, contents: &Contents) -> Self {
        let text = contents.as_str();
        let mut source = Self {
            path: file.path().to_owned(),
            kind: dynamic_kind(text).unwrap_or(SourceKind::Static),
            has_cluster_groups: is_inventory(file, text),
            has_control_plane: false,
            hosts: BTreeSet::new(),
            machines: BTreeSet::new(),
            groups: BTreeSet::new(),
            sets_variables: false,
            is_valid: false,
        };
        if source.kind != SourceKind::Static {
            return source;
        }
        let mut inventory = Inventory::new();
        let is_within_limits = inventory.add_source(file.path(), contents.text.clone()).is_ok();
        source.is_valid = is_within_limits && inventory.errors.is_empty() && inventory.warnings.is_empty();
        source.hosts = inventory.host_names().map(str::to_owned).collect();
        source.groups = inventory.group_names().map(str::to_owned).collect();
        source.sets_variables = inventory.group_scope("all").is_some_and(|all| !all.inline.defined.is_empty());

        let address = |host: usize| {
            let variables = inventory.variables_of_host(host);
            let written = ["ansible_host", "ansible_ssh_host", "ip"].iter().find_map(|name| variables.written(name));
            written.map_or_else(|| inventory.host_name(host).to_owned(), |address| address.node().text().to_owned())
        };
        source.machines = distinctive_groups().flat_map(|group| inventory.members(group)).map(address).collect();

        let mut members = distinctive_groups().flat_map(|group| inventory.members(group));
        let has_unknown_hosts = members.any(|host| placeholder::is_in(inventory.host_name(host)));
        let has_logic = !source.is_valid && !yaml::conditional_ranges(text).is_empty();
        if has_unknown_hosts || has_logic || (file.is_named_as_template() && !source.is_valid) {
            source.kind = SourceKind::Template;
            return source;
        }
        let is_unread = !is_within_limits || (!inventory.errors.is_empty() && source.hosts.is_empty());
        source.has_control_plane = names_of(CONTROL_PLANE).any(|group| {
            if is_unread {
                source.has_cluster_groups && text.contains(group)
            } else {
                !inventory.members(group).is_empty()
            }
        });
        source
    }

    pub fn has_machines_of(&self, other: &Self) -> bool {
        let are_known = !self.machines.is_empty() && !self.machines.iter().any(|address| placeholder::is_in(address));
        self.path == other.path || (are_known && self.machines == other.machines)
    }

    pub fn is_static(&self) -> bool {
        self.kind == SourceKind::Static
    }

    /// Whether it declares kubespray's groups and nothing more, as the sample does.
    pub fn is_empty(&self) -> bool {
        let is_default_group = |group: &String| {
            let group = PLAYBOOK.old_groups.get(group).unwrap_or(group).as_str();
            ["all", "ungrouped", CLUSTER, ETCD].contains(&group) || CLUSTER_PARTS.contains(&group)
        };
        self.hosts.is_empty() && !self.sets_variables && self.groups.iter().all(is_default_group)
    }

    /// Whether it is kubespray's own `inventory/local`, as shipped.
    pub fn is_shipped(&self) -> bool {
        let shipped = &PLAYBOOK.shipped_inventory;
        self.path.parent().is_some_and(|directory| directory.ends_with(&shipped.directory))
            && self.hosts.iter().eq([&shipped.host])
    }

    /// Whether this file, which has none of kubespray's groups, adds to the hosts of `other`.
    fn adds_to(&self, other: &Self) -> bool {
        let is_shared = |group: &String| group != "all" && group != "ungrouped" && other.groups.contains(group);
        self.is_valid
            && (self.sets_variables || !self.hosts.is_disjoint(&other.hosts) || self.groups.iter().any(is_shared))
    }

    /// `None` for a source whose hosts can be read.
    pub fn unread(&self) -> Option<Unread> {
        let (cause, help) = match self.kind {
            SourceKind::Static => return None,
            SourceKind::Template => {
                (UnreadCause::InventoryTemplate, "fill it in, and name the result with --inventory")
            }
            SourceKind::Script => (UnreadCause::InventoryScript, RENDER),
            SourceKind::Plugin => (UnreadCause::InventoryPlugin, RENDER),
            SourceKind::Encrypted => (UnreadCause::InventoryEncrypted, RENDER),
        };
        Some(Unread::new(&Place::of_file(&self.path), cause, help))
    }
}

/// The files of one directory that look like inventory sources.
pub struct Siblings {
    /// In Ansible's order.
    pub of_cluster: Vec<Source>,
    /// Some file declares hosts of other groups only.
    pub has_foreign_hosts: bool,
}

/// The inventory sources in a directory. This includes `inventory.ini`: Ansible ignores it when
/// given the directory, but kubespray users pass that file to `-i`.
pub fn siblings_in(directory: &Path, workspace: &Workspace) -> Result<Siblings> {
    let mut sources = Vec::new();
    let mut seen = BTreeSet::new();
    for entry in workspace.list(directory)? {
        let file = File::found(&entry.path);
        let name = file.name();
        let is_leftover = name.starts_with('.') || name.ends_with('~') || BACKUP_EXTENSIONS.contains(&file.extension());
        if is_leftover || name == CONFIG_NAME || !workspace.is_file(file.path()) {
            continue;
        }
        let is_prose_or_code = PLAYBOOK.not_inventories.iter().any(|extension| extension == file.extension());
        let is_wanted = |head: &str| !head.contains('\0') && (!is_prose_or_code || head.starts_with("#!"));
        // The walk reports a file that cannot be read.
        if let Ok(Some(contents)) = workspace.contents_if(&file, is_wanted)
            && !(is_prose_or_code && dynamic_kind(contents.as_str()).is_none())
            && seen.insert(workspace.real_path(file.path()))
        {
            let source = Source::of(&file, &contents);
            // An encrypted file may hold anything, so it counts only if its name suggests an
            // inventory.
            if source.kind != SourceKind::Encrypted || name.contains("host") || name.contains("inventory") {
                sources.push(source);
            }
        }
    }
    let belongs = |source: &Source| {
        let is_dynamic = !source.is_static() && source.kind != SourceKind::Template;
        let mut of_cluster = sources.iter().filter(|other| other.has_cluster_groups);
        source.has_cluster_groups || is_dynamic || of_cluster.any(|other| source.adds_to(other))
    };
    let has_groups = |source: &Source| source.is_valid && !source.hosts.is_empty() && source.groups.len() > 2;
    Ok(Siblings {
        has_foreign_hosts: sources.iter().any(|source| !belongs(source) && has_groups(source)),
        of_cluster: sources.iter().filter(|source| belongs(source)).cloned().collect(),
    })
}

/// What Ansible reads for one `-i`, which is a file or a directory.
pub fn at(path: &Path, workspace: &Workspace) -> Result<Vec<Source>> {
    if workspace.kind(path)? != Kind::Directory {
        return Ok(vec![Source::read(path, workspace)?]);
    }
    let mut sources = siblings_in(path, workspace)?.of_cluster;
    let has_files = !sources.is_empty();
    for entry in workspace.list(path)? {
        let name = entry.path.file_name().unwrap_or_default().to_string_lossy();
        // With no other source in the directory, a program there is its script.
        if !has_files
            && workspace.is_file(&entry.path)
            && let Ok(Some(_)) = workspace.contents_if(&File::found(&entry.path), |head| head.starts_with("#!"))
        {
            sources.push(Source::read(&entry.path, workspace)?);
        }
        let is_for_sources = !name.starts_with('.') && !name.ends_with("_vars") && name != "vars_plugins";
        // One with variables or a control plane of its own is an inventory in its own right.
        if entry.kind == Kind::Directory && is_for_sources && !workspace.exists(&entry.path.join("group_vars")) {
            let below = at(&entry.path, workspace)?;
            let has_control_plane = |sources: &[Source]| sources.iter().any(|source| source.has_control_plane);
            if !(has_control_plane(&below) && has_control_plane(&sources)) {
                sources.extend(below);
            }
        }
    }
    if sources.iter().any(|source| source.has_control_plane && !is_sample(&source.path)) {
        sources.retain(|source| source.kind != SourceKind::Template && !is_sample(&source.path));
    }
    sources.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(sources)
}
