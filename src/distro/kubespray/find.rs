//! Sorts inventories, variables and render stamps into clusters.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::describe::KubesprayCluster;
use super::playbook::PLAYBOOK;
use super::stamp::{self, Stamp};
use super::{CLUSTER, CONTROL_PLANE, WORKERS};
use crate::diagnostic::{Diagnostic, Result};
use crate::distro::{Found, FoundCluster, Search, name_after};
use crate::text::absolute;
use crate::workspace::{File, SkippedFile, Workspace};

struct Draft {
    /// An inventory file, or its directory.
    path: PathBuf,
    directory: PathBuf,
    stamp: Option<Arc<Stamp>>,
    is_named: bool,
}

impl Draft {
    fn new(path: &Path, workspace: &Workspace) -> Self {
        let path = absolute(path);
        let directory = if workspace.is_directory(&path) { &path } else { path.parent().unwrap_or(&path) };
        Self { directory: directory.to_owned(), path, stamp: None, is_named: false }
    }

    fn covers(&self, other: &Self) -> bool {
        self.path == other.path
            || (self.directory == other.directory && (self.path == self.directory || other.path == other.directory))
    }
}

/// The directory whose `group_vars` or `host_vars` hold the file.
pub fn owner_of_variables(path: &Path) -> Option<&Path> {
    let mut directories = path.ancestors().skip(1).take(4);
    directories.find(|directory| directory.ends_with("group_vars") || directory.ends_with("host_vars"))?.parent()
}

pub fn clusters(files: &[File], search: &Search<'_>) -> Found {
    let workspace = search.workspace;
    let mut found = Found::default();
    let mut drafts: Vec<Draft> = Vec::new();
    for path in &search.named.inventories {
        match workspace.kind(path) {
            Ok(_) => drafts.push(Draft { is_named: true, ..Draft::new(path, workspace) }),
            Err(error) => found.failures.push(error),
        }
    }
    let (stamps, others): (Vec<&File>, Vec<&File>) = files.iter().partition(|file| file.name() == stamp::FILE_NAME);
    for file in others.iter().filter(|file| owner_of_variables(file.path()).is_none()) {
        let draft = Draft::new(file.path(), workspace);
        if !drafts.iter().any(|known| known.covers(&draft)) {
            drafts.push(draft);
        }
    }
    for file in stamps {
        match Stamp::read(file.path(), workspace) {
            Ok(stamp) => add_stamp(stamp, &mut drafts, workspace),
            Err(error) => found.failures.push(error),
        }
    }
    // The hosts of such variables may come from a script.
    for file in &others {
        let Some(directory) = owner_of_variables(file.path()) else { continue };
        let is_for_cluster =
            file.path().strip_prefix(directory).is_ok_and(|below| below.to_string_lossy().contains(CLUSTER));
        if (is_for_cluster || file.is_named) && drafts.iter().all(|draft| draft.directory != directory) {
            drafts.push(Draft::new(directory, workspace));
        }
    }
    for file in &others {
        if owner_of_variables(file.path()).is_some_and(|owner| drafts.iter().all(|draft| draft.directory != owner)) {
            let reason = "Ansible variables with no kubespray inventory beside them";
            found.skipped.push(SkippedFile { place: file.place.clone(), reason });
        }
    }
    found.clusters = drafts.into_iter().map(finish).collect();
    found
}

fn add_stamp(stamp: Stamp, drafts: &mut Vec<Draft>, workspace: &Workspace) {
    let mut own = Draft::new(&stamp.inventory_path(), workspace);
    let has_room = |draft: &Draft| draft.stamp.is_none();
    let owner = drafts.iter().position(|draft| has_room(draft) && draft.covers(&own));
    match owner.or_else(|| drafts.iter().position(|draft| has_room(draft) && draft.is_named)) {
        Some(owner) => drafts[owner].stamp = Some(Arc::new(stamp)),
        None => {
            own.stamp = Some(Arc::new(stamp));
            drafts.push(own);
        }
    }
}

fn finish(draft: Draft) -> FoundCluster {
    let name = if draft.path == draft.directory {
        name_after(&draft.path)
    } else {
        name_after(&draft.path.with_extension(""))
    };
    let mut directories = vec![draft.directory];
    directories.extend(draft.stamp.as_ref().map(|stamp| stamp.directory().to_owned()));
    FoundCluster {
        name,
        directories,
        manifests: Vec::new(),
        is_named: draft.is_named,
        is_dump: false,
        definition: Arc::new(KubesprayCluster { inventory: draft.path, stamp: draft.stamp }),
    }
}

/// Whether a file declares kubespray's groups. A playbook or template only mentions them.
pub fn is_inventory(path: &Path, text: &str) -> bool {
    let is_group = |name: &str| [CONTROL_PLANE, WORKERS].contains(&name) || PLAYBOOK.old_groups.contains_key(name);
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
pub fn needs_ansible(text: &str) -> bool {
    text.starts_with("#!")
        || text.starts_with("$ANSIBLE_VAULT;")
        || text.lines().any(|line| line.starts_with("plugin:"))
}

/// The inventory sources at `path`, which is one of them or their directory. Given a directory,
/// Ansible itself would pass over kubespray's own `inventory.ini`.
pub fn inventory_sources(path: &Path, workspace: &Workspace) -> Result<Vec<PathBuf>> {
    if workspace.kind(path)? != crate::workspace::Kind::Directory {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in workspace.list(path)?.into_iter().filter(|entry| workspace.is_file(&entry.path)) {
        let contents = workspace.contents(&File::found(&entry.path));
        if contents.is_ok_and(|own| needs_ansible(own.as_str()) || is_inventory(&entry.path, own.as_str())) {
            files.push(entry.path);
        }
    }
    if files.is_empty() && !workspace.is_directory(&path.join("group_vars")) {
        return Err(Diagnostic::in_file(path, "no inventory file and no group_vars here"));
    }
    Ok(files)
}
