//! What the repository around an inventory tells: its `ansible.cfg` and its playbook.

use std::path::{Path, PathBuf};

use super::CLUSTER;
use super::playbook::PLAYBOOK;
use super::source::mentions_groups;
use crate::ansible::{CONFIG_NAME, Config};
use crate::base::text::absolute;
use crate::workspace::{File, Workspace};
use crate::yaml::{self, Dialect, Document, Node};

/// How far above an inventory its project may start.
const MOST_LEVELS: usize = 4;
pub const NAME: &str = "kubespray";

pub fn is_checkout(directory: &Path, workspace: &Workspace) -> bool {
    PLAYBOOK.checkout_marks.iter().any(|mark| workspace.exists(&directory.join(mark)))
}

/// The directory and those above it, up to the root of its repository.
pub fn enclosing<'a>(directory: &'a Path, workspace: &Workspace) -> Vec<&'a Path> {
    let mut all = Vec::new();
    for ancestor in directory.ancestors().take(MOST_LEVELS + 1) {
        all.push(ancestor);
        if workspace.exists(&ancestor.join(".git")) {
            break;
        }
    }
    all
}

pub fn config_in(directory: &Path, workspace: &Workspace) -> Option<Config> {
    let path = directory.join(CONFIG_NAME);
    if !workspace.is_file(&path) {
        return None;
    }
    Some(Config::parse(workspace.read(&path).ok()?.as_str(), directory))
}

/// The `ansible.cfg` for an inventory. Ansible reads the one in its working directory, which is
/// probably the inventory's directory or one above it.
pub fn config_for(directory: &Path, workspace: &Workspace) -> Config {
    let here = absolute(Path::new("."));
    let mut directories = enclosing(directory, workspace).into_iter().chain([here.as_path()]);
    directories.find_map(|ancestor| config_in(ancestor, workspace)).unwrap_or_default()
}

pub fn document_at(path: &Path, workspace: &Workspace) -> Option<Document> {
    yaml::parse(workspace.contents(&File::found(path)).ok()?.as_str(), Dialect::Ansible).ok()
}

/// The entries of the playbooks in a directory: plays, and imports of other playbooks.
fn any_entry(directory: &Path, workspace: &Workspace, is_wanted: impl Fn(Node<'_>) -> bool) -> bool {
    let entries = workspace.list(directory).unwrap_or_default();
    let playbooks = entries
        .iter()
        .filter(|entry| entry.path.extension().is_some_and(|extension| extension == "yml" || extension == "yaml"));
    playbooks
        .filter_map(|entry| document_at(&entry.path, workspace))
        .any(|playbook| playbook.root().items().any(&is_wanted))
}

pub fn has_playbook(directory: &Path, workspace: &Workspace) -> bool {
    any_entry(directory, workspace, |entry| {
        entry.entries().any(|(key, _)| key.text() == "hosts" || key.text().ends_with("import_playbook"))
    })
}

/// The directory with variables and with plays that run kubespray's roles. An imported playbook
/// takes its variables from its own directory, so an import does not count.
pub fn playbook_directory(inventory_directories: &[PathBuf], workspace: &Workspace) -> Option<PathBuf> {
    let runs_kubespray = |play: Node<'_>| {
        let targets_cluster =
            play.get("hosts").is_some_and(|hosts| mentions_groups(hosts.raw()) || hosts.raw().contains(CLUSTER));
        play.get("hosts").is_some()
            && (play.raw().contains(NAME) || (targets_cluster && play.raw().contains("kubernetes")))
    };
    for directory in enclosing(inventory_directories.first()?, workspace) {
        for candidate in [directory.to_owned(), directory.join("playbooks")] {
            let has_variables =
                ["group_vars", "host_vars"].iter().any(|name| workspace.is_directory(&candidate.join(name)));
            if has_variables
                && !inventory_directories.contains(&candidate)
                && any_entry(&candidate, workspace, runs_kubespray)
            {
                return Some(candidate);
            }
        }
    }
    None
}
