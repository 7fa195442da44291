//! The release of kubespray that a repository holds, or that it tells Ansible or git to install.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::DERIVED;
use super::playbook::PLAYBOOK;
use super::project::{NAME, document_at, enclosing};
use super::settings::InventorySettings;
use crate::base::text::{Place, absolute, repository_root};
use crate::catalog::{GivenVersion, Release, embedded};
use crate::model::{ReleaseEvidence, Settings};
use crate::workspace::{File, Kind, Workspace};
use crate::yaml::Node;

/// For each release, how the ids of its commits begin.
static COMMITS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| embedded!("distro/kubespray/commits"));

const REQUIREMENTS: [&str; 3] = ["requirements.yml", "requirements.yaml", "collections/requirements.yml"];
/// A checkout may lie directly in one of these, under any name.
const VENDOR_DIRECTORIES: [&str; 6] = ["ext", "external", "submodules", "third_party", "upstream", "vendor"];
const INSTALLED_COLLECTION: &str = "collections/ansible_collections/kubernetes_sigs/kubespray";
/// A directory with more entries holds a fleet of inventories, and is not searched for a checkout.
const MOST_SIBLINGS: usize = 40;

/// A checkout is what really runs, so it outranks the rest wherever it lies.
pub fn around(inventory_directory: &Path, workspace: &Workspace) -> Option<ReleaseEvidence> {
    let directories = enclosing(inventory_directory, workspace);
    let in_checkout =
        |directory: &&Path| checkouts_in(directory, workspace).iter().find_map(|path| of_checkout(path, workspace));
    directories
        .iter()
        .find_map(in_checkout)
        .or_else(|| of_submodule(inventory_directory, workspace))
        .or_else(|| directories.iter().find_map(|directory| of_requirements(directory, workspace)))
}

/// A wrapper playbook may clone the release that a variable names.
pub fn in_variable(settings: &InventorySettings) -> Option<ReleaseEvidence> {
    let lookup = settings.lookup("kubespray_version", false);
    let value = &lookup.defined()?.value;
    let version = value.node().raw().trim_matches(['"', '\'']).trim_start_matches("release-").parse().ok()?;
    Some(ReleaseEvidence { version, place: value.place(), is_mention: true })
}

fn checkouts_in(directory: &Path, workspace: &Workspace) -> Vec<PathBuf> {
    let subdirectories = |directory: &Path| -> Vec<PathBuf> {
        let entries = workspace.list(directory).unwrap_or_default().into_iter();
        entries.filter(|entry| entry.kind != Kind::File).map(|entry| entry.path).collect()
    };
    let mut candidates = vec![directory.to_owned(), directory.join(NAME)];
    // Outside a repository, the neighbours of the working directory are other projects.
    if repository_root(directory).is_some() || directory.starts_with(absolute(Path::new(""))) {
        let siblings = subdirectories(directory);
        let vendored = siblings.iter().filter(|path| VENDOR_DIRECTORIES.iter().any(|name| path.ends_with(name)));
        candidates.extend(vendored.flat_map(|path| subdirectories(path)));
        candidates.extend(
            siblings.iter().any(|path| path.ends_with("collections")).then(|| directory.join(INSTALLED_COLLECTION)),
        );
        if siblings.len() <= MOST_SIBLINGS {
            candidates.extend(siblings);
        }
    }
    candidates
}

fn of_checkout(directory: &Path, workspace: &Workspace) -> Option<ReleaseEvidence> {
    let path = directory.join("galaxy.yml");
    let galaxy = document_at(&path, workspace)?;
    // The owner's own collection may have the word in its name too, and has versions of its own.
    let is_upstream = galaxy.root().str_at(&["name"]) == Some(NAME)
        && galaxy.root().str_at(&["namespace"]).is_none_or(|namespace| namespace == "kubernetes_sigs");
    let named = version_of(galaxy.root()).filter(|_| is_upstream)?;
    release_before(named, directory, workspace).or_else(|| Some(ReleaseEvidence::certain(named, Place::of_file(&path))))
}

/// Right after a release, upstream writes the number of the next one into galaxy.yml. So a copy of
/// its main branch names a release that it does not hold yet, and is nearer to the one before. Its
/// checksums show that: they are in their old place, or lack the newest Kubernetes of that release.
fn release_before(named: GivenVersion, checkout: &Path, workspace: &Workspace) -> Option<ReleaseEvidence> {
    let named = Release { line: named.line, patch: named.patch.filter(|patch| *patch == 0)? };
    let [_, newest_kubernetes] = DERIVED.releases.kubernetes_of(named)?;
    let checksums = PLAYBOOK.checksums.iter().find(|checksums| workspace.is_file(&checkout.join(&checksums.path)))?;
    let file = File::found(&checkout.join(&checksums.path));
    let installs_newest = workspace.contents(&file).ok()?.as_str().contains(&format!("{newest_kubernetes}."));
    if installs_newest && checksums.releases.contains(named) {
        return None;
    }
    let previous = DERIVED.releases.all().rfind(|release| *release < named)?;
    let version = GivenVersion { line: previous.line, patch: None };
    Some(ReleaseEvidence { version, place: file.place, is_mention: true })
}

fn of_requirements(directory: &Path, workspace: &Workspace) -> Option<ReleaseEvidence> {
    let names_kubespray = |entry: &Node<'_>| {
        ["name", "source", "src"].iter().any(|field| entry.str_at(&[field]).is_some_and(|name| name.contains(NAME)))
    };
    REQUIREMENTS.iter().map(|name| directory.join(name)).find_map(|path| {
        let requirements = document_at(&path, workspace)?;
        let root = requirements.root();
        let entry = root
            .items_at(&["collections"])
            .chain(root.items_at(&["roles"]))
            .chain(root.items())
            .find(names_kubespray)?;
        Some(ReleaseEvidence::certain(version_of(entry)?, Place::of_file(&path)))
    })
}

fn version_of(entry: Node<'_>) -> Option<GivenVersion> {
    let version = entry.get("version")?.raw().trim_matches(['"', '\'', '=']);
    // A branch such as release-2.27 holds that line too.
    version.trim_start_matches("release-").parse().ok().or_else(|| release_of_commit(version))
}

/// For a submodule that is not checked out. Its `branch` in .gitmodules is often stale, so only its
/// commit counts.
fn of_submodule(directory: &Path, workspace: &Workspace) -> Option<ReleaseEvidence> {
    let root = repository_root(directory)?;
    let modules = File::found(&root.join(".gitmodules"));
    let contents = workspace.contents(&modules).ok()?;
    let section = contents.as_str().split("[submodule").find(|section| section.contains(NAME))?;
    let path = section.lines().find_map(|line| line.trim().strip_prefix("path")?.trim_start().strip_prefix('='))?;
    let version = release_of_commit(&workspace.submodule_commit(root, path.trim())?)?;
    Some(ReleaseEvidence { version, place: modules.place, is_mention: true })
}

fn release_of_commit(commit: &str) -> Option<GivenVersion> {
    let has_it = |starts: &&String| starts.split_whitespace().any(|start| commit.starts_with(start));
    COMMITS.iter().find(|(_, starts)| has_it(starts))?.0.parse().ok()
}
