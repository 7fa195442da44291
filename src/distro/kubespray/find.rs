//! Sorts inventories, variables and render stamps into clusters.
//!
//! What a flag or an `ansible.cfg` names together is one cluster. Elsewhere a file with a control
//! plane of its own is a cluster, and one without joins its siblings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::describe::{KubesprayCluster, Layout};
use super::source::{self, Siblings, Source, SourceKind, is_sample};
use super::stamp::{self, Stamp};
use super::{CLUSTER, SHIPPED, ineffective, named_files, patches, project};
use crate::ansible::{CONFIG_NAME, Config};
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::catalog::ADDONS;
use crate::distro::{Found, FoundCluster, Search, name_after};
use crate::workspace::{File, SkippedFile, Workspace};

/// How many directories above a variable file to search for `group_vars` or `host_vars`. Ansible
/// allows nesting, as in `group_vars/all/network/cni.yml`, but real inventories stay shallow.
const MAX_VARIABLE_DEPTH: usize = 4;
/// kubespray ships its inventories in `inventory/NAME`, so the checkout is at most the third of the
/// directories at and above such a file.
const SHIPPED_INVENTORY_DEPTH: usize = 3;

/// The inventory sources and the render stamp that have been assigned to one cluster so far.
struct CandidateCluster {
    layout: Layout,
    stamp: Option<Arc<Stamp>>,
    is_named: bool,
    /// Further inventories of the same machines.
    alternatives: Vec<Layout>,
}

/// The scanned inventory files of one directory, and the files in its `group_vars` and `host_vars`.
#[derive(Default)]
struct DirectoryFiles<'a> {
    inventories: Vec<&'a Path>,
    variables: Vec<&'a File>,
    /// The user named one of these files.
    is_named: bool,
}

/// A directory in which no file lists a control-plane host. It may still hold a cluster, for example
/// one whose hosts come from a script.
struct Hostless<'a> {
    directory: &'a Path,
    in_directory: &'a DirectoryFiles<'a>,
    siblings: Siblings,
}

struct Finder<'a> {
    workspace: &'a Workspace,
    links: &'a [PathBuf],
    clusters: Vec<CandidateCluster>,
    /// The sources of the clusters, and the directories of their variables.
    taken: BTreeSet<PathBuf>,
    found: Found,
}

/// The directory whose `group_vars` or `host_vars` hold the file.
pub fn owner_of_variables(path: &Path) -> Option<&Path> {
    // This is asked of every file, and a search of the text is far cheaper than splitting the path.
    if !path.to_string_lossy().contains("_vars") {
        return None;
    }
    let mut directories = path.ancestors().skip(1).take(MAX_VARIABLE_DEPTH);
    directories.find(|directory| directory.ends_with("group_vars") || directory.ends_with("host_vars"))?.parent()
}

pub fn clusters(files: &[File], search: &Search<'_>) -> Found {
    let workspace = search.workspace;
    let mut finder = Finder {
        workspace,
        links: search.links,
        clusters: Vec::new(),
        taken: BTreeSet::new(),
        found: Found::default(),
    };
    if !search.named.inventories.is_empty() {
        match Layout::named(&search.named.inventories, workspace) {
            Ok(layout) => finder.add(layout).is_named = true,
            Err(error) => finder.found.failures.push(error),
        }
    }
    let by_directory = finder.group_by_directory(files);
    let configs = files.iter().filter(|file| file.name() == CONFIG_NAME);
    let mut configs: Vec<Config> = configs.filter_map(|file| project::config_in(file.directory(), workspace)).collect();
    configs.extend(by_directory.keys().map(|directory| project::config_for(directory, workspace)));
    configs.dedup();
    for config in &configs {
        finder.add_configured(config, &by_directory);
    }

    let mut hostless = Vec::new();
    for (directory, in_directory) in &by_directory {
        match source::siblings_in(directory, workspace) {
            Ok(siblings) if siblings.of_cluster.iter().any(|source| source.has_control_plane) => {
                finder.add_each_control_plane(in_directory, &siblings.of_cluster);
            }
            Ok(siblings) => hostless.push(Hostless { directory, in_directory, siblings }),
            Err(error) => finder.found.failures.push(error),
        }
    }
    for file in files.iter().filter(|file| file.name() == stamp::FILE_NAME) {
        match Stamp::read(file.path(), workspace) {
            Ok(stamp) => finder.add_stamp(stamp),
            Err(error) => finder.found.failures.push(error),
        }
    }
    // Directories with inventory sources come first. One with only variables may then turn out to be
    // the playbook directory of such a cluster, rather than a cluster itself.
    hostless
        .sort_by_key(|entry| (entry.siblings.of_cluster.is_empty(), project::has_playbook(entry.directory, workspace)));
    let has_filled_inventory = !finder.clusters.is_empty();
    for entry in hostless {
        finder.add_hostless(entry, has_filled_inventory);
    }
    finder.skip_the_rest(files);

    let Finder { clusters, mut found, .. } = finder;
    // Loading an inventory to find the manifests that it names is slow, so search the text first.
    let names_files =
        |file: &File| workspace.contents(file).is_ok_and(|contents| named_files::may_be_in(contents.as_str()));
    let has_flags = !search.named.inventories.is_empty() || !search.extra_variables.is_empty();
    let may_name_files = has_flags || files.iter().any(|file| file.is_named) || files.par_iter().any(names_files);
    found.clusters = clusters.into_par_iter().map(|cluster| finish(cluster, may_name_files, search)).collect();
    found
}

impl<'a> Finder<'a> {
    fn add(&mut self, layout: Layout) -> &mut CandidateCluster {
        self.taken.extend(layout.sources.iter().map(|source| source.path.clone()));
        self.taken.extend(layout.variables.directories.iter().chain(&layout.variables.playbook_directory).cloned());
        self.clusters.push_mut(CandidateCluster { layout, stamp: None, is_named: false, alternatives: Vec::new() })
    }

    fn group_by_directory(&self, files: &'a [File]) -> BTreeMap<&'a Path, DirectoryFiles<'a>> {
        let mut by_directory: BTreeMap<&Path, DirectoryFiles<'_>> = BTreeMap::new();
        for file in files {
            let in_directory = if let Some(owner) = owner_of_variables(file.path()) {
                let in_directory = by_directory.entry(owner).or_default();
                in_directory.variables.push(file);
                in_directory
            } else if [stamp::FILE_NAME, CONFIG_NAME].contains(&file.name()) || patches::is_patch_file(file) {
                continue;
            } else {
                let in_directory = by_directory.entry(file.directory()).or_default();
                in_directory.inventories.push(file.path());
                in_directory
            };
            in_directory.is_named |= file.is_named;
        }
        // A file that is linked into a second directory makes a cluster there too, with its variables.
        let inventories: BTreeSet<PathBuf> = if self.links.is_empty() {
            BTreeSet::new()
        } else {
            by_directory
                .values()
                .flat_map(|in_directory| &in_directory.inventories)
                .map(|path| self.workspace.real_path(path))
                .collect()
        };
        for link in self.links.iter().filter(|link| inventories.contains(&self.workspace.real_path(link))) {
            if let Some(directory) = link.parent().filter(|parent| self.workspace.exists(&parent.join("group_vars"))) {
                by_directory.entry(directory).or_default().inventories.push(link);
            }
        }
        by_directory
    }

    /// Adds the sources in the `inventory` key of an `ansible.cfg`, if they make up one new cluster.
    fn add_configured(&mut self, config: &Config, by_directory: &BTreeMap<&Path, DirectoryFiles<'_>>) {
        let paths: Vec<PathBuf> = config.inventory.iter().filter(|path| self.workspace.exists(path)).cloned().collect();
        let is_scanned = |path: &PathBuf| {
            by_directory.contains_key(path.as_path())
                || path.parent().is_some_and(|parent| by_directory.contains_key(parent))
        };
        if !paths.iter().any(is_scanned) {
            return;
        }
        let Ok(mut layout) = Layout::named(&paths, self.workspace) else { return };
        let control_planes: Vec<&Source> = layout.sources.iter().filter(|source| source.has_control_plane).collect();
        // `inventory = clusters/` may cover several clusters, of which the user picks one with `-i`.
        // Several control planes are one cluster only if the config lists each file.
        let is_one_cluster =
            control_planes.len() == 1 || control_planes.iter().all(|source| paths.contains(&source.path));
        let is_found = |source: &Source| {
            let in_directory = source.path.parent().and_then(|directory| by_directory.get(directory));
            in_directory.is_some_and(|in_directory| {
                in_directory.inventories.contains(&source.path.as_path()) || !in_directory.variables.is_empty()
            })
        };
        let is_new = |source: &Source| !self.taken.contains(&source.path) && !source.is_shipped();
        let is_filled = |source: &Source| source.has_cluster_groups && !(source.is_static() && source.hosts.is_empty());
        if is_one_cluster
            && control_planes.iter().all(|source| is_new(source))
            && layout.sources.iter().any(|source| is_filled(source) && is_new(source) && is_found(source))
        {
            layout.variables.merges_hashes = config.merges_hashes;
            self.add(layout);
        }
    }

    /// Adds a cluster for each file of a directory that has a control plane. Files with the same
    /// machines are alternatives for one cluster, and files with no control plane join every cluster.
    fn add_each_control_plane(&mut self, in_directory: &DirectoryFiles<'_>, siblings: &[Source]) {
        let mut mains: Vec<&Source> =
            siblings.iter().filter(|sibling| sibling.has_control_plane && !sibling.is_shipped()).collect();
        // Ignore a sample that lies beside a real inventory, unless the user named a file here.
        if mains.iter().any(|main| !is_sample(&main.path)) {
            mains.retain(|main| !is_sample(&main.path) || in_directory.is_named);
        }
        // The first file names the cluster. Generic names sort first, so that adding `prod/copy.ini`
        // beside `prod/hosts.ini` does not rename the cluster from `prod` to `copy`.
        mains.sort_by_key(|main| {
            !ADDONS.generic_names.iter().any(|name| main.path.file_stem().is_some_and(|stem| stem == name.as_str()))
        });
        let has_several = mains.iter().any(|main| !main.has_machines_of(mains[0]));
        // Keep only the inventories that are in the scan. But a user who passes only variables, or a
        // file of workers, means the clusters that those belong to, so then all are kept.
        let is_scanned = |source: &Source| in_directory.inventories.contains(&source.path.as_path());
        if mains.iter().any(|main| is_scanned(main)) || (!in_directory.is_named && in_directory.variables.is_empty()) {
            mains.retain(|main| is_scanned(main));
        }
        let joins = |source: &Source| {
            let is_stub = source.is_static() && source.has_cluster_groups && source.is_empty();
            !source.has_control_plane && source.kind != SourceKind::Template && !is_stub && !is_sample(&source.path)
        };
        for main in &mains {
            if !self.taken.contains(&main.path) {
                let sources =
                    siblings.iter().filter(|sibling| sibling.path == main.path || joins(sibling)).cloned().collect();
                let layout = Layout::of(&main.path, sources, self.workspace);
                let is_same_cluster = |cluster: &&mut CandidateCluster| {
                    let is_sibling = |source: &Source| source.path.parent() == main.path.parent();
                    !cluster.is_named
                        && cluster
                            .layout
                            .sources
                            .iter()
                            .any(|source| is_sibling(source) && source.has_machines_of(main))
                };
                if let Some(cluster) = self.clusters.iter_mut().find(is_same_cluster) {
                    self.taken.extend(layout.sources.iter().map(|source| source.path.clone()));
                    cluster.alternatives.push(layout);
                } else {
                    self.add(Layout { shares_directory: has_several, ..layout });
                }
            }
        }
        // Report a template of an inventory as unread, unless its output lies beside it.
        for template in siblings.iter().filter(|sibling| sibling.kind == SourceKind::Template && is_scanned(sibling)) {
            let is_filled_in = siblings
                .iter()
                .any(|sibling| sibling.has_control_plane && sibling.path.file_prefix() == template.path.file_prefix());
            if !is_filled_in && !is_sample(&template.path) {
                self.add_unread(template);
            }
        }
    }

    fn add_unread(&mut self, source: &Source) {
        if self.taken.insert(source.path.clone()) {
            self.found.unread.extend(source.unread());
        }
    }

    /// Adds a cluster for a directory with no control-plane host, if its files look like kubespray's.
    fn add_hostless(&mut self, hostless: Hostless<'_>, has_filled_inventory: bool) {
        let Hostless { directory, in_directory, siblings } = hostless;
        let sources = siblings.of_cluster;
        if self.taken.contains(directory) || sources.iter().any(|source| self.taken.contains(&source.path)) {
            return;
        }
        let main = sources.iter().find(|source| source.has_cluster_groups && source.is_static());
        let main = main.map_or(directory, |main| &main.path).to_owned();
        let has_static_hosts = sources.iter().any(|source| source.is_static() && !source.hosts.is_empty());
        let declares_groups = sources.iter().any(|source| source.has_cluster_groups);
        let is_unfilled = !sources.is_empty() && !has_static_hosts && sources.iter().all(Source::is_static);
        if is_sample(directory) && !has_static_hosts && !in_directory.is_named {
            return;
        }
        // With neither hosts nor variables, there is nothing to check.
        if in_directory.variables.is_empty()
            && !has_static_hosts
            && !self.workspace.exists(&directory.join("group_vars"))
        {
            for source in sources.iter().filter(|source| source.has_cluster_groups && !source.is_static()) {
                self.add_unread(source);
            }
            return;
        }
        // This is an Ansible inventory for something other than kubespray.
        if !declares_groups && (siblings.has_foreign_hosts || !self.has_cluster_variables(in_directory)) {
            return;
        }
        // These are shared variables, which are checked with the clusters that link to them.
        if sources.is_empty() && self.is_linked_from_cluster(directory) {
            self.taken.insert(directory.to_owned());
            return;
        }
        let is_beside_playbook = sources.is_empty() && project::has_playbook(directory, self.workspace);
        if has_filled_inventory && (is_unfilled || is_beside_playbook) {
            let Some(first) = in_directory.variables.first() else { return };
            let problem = if is_unfilled {
                "the inventory of these variables has no host, so they were not checked"
            } else {
                "kubespray never sees these variables, as no play beside them runs its roles"
            };
            let next_step = "move them beside an inventory with hosts, or name their directory with --inventory";
            self.found.notices.push(Notice::new(NoticeKind::SkippedFile, &first.place, problem, next_step));
            return;
        }
        self.add(Layout::of(&main, sources, self.workspace));
    }

    /// Whether the variables look like kubespray's. They then count as a cluster even with no hosts,
    /// because the inventory may be generated later.
    fn has_cluster_variables(&self, in_directory: &DirectoryFiles<'_>) -> bool {
        let is_for_cluster = |file: &&File| {
            let below = owner_of_variables(file.path()).and_then(|owner| file.path().strip_prefix(owner).ok());
            let name = below.unwrap_or(file.path()).to_string_lossy().replace('-', "_");
            name.contains(CLUSTER)
                || source::mentions_groups(&name)
                || self
                    .workspace
                    .contents(file)
                    .is_ok_and(|contents| ineffective::sets_known_variable(contents.as_str()))
        };
        in_directory.is_named || in_directory.variables.iter().any(is_for_cluster)
    }

    /// Whether the `group_vars` or `host_vars` of another directory has a symlink into this one.
    fn is_linked_from_cluster(&self, directory: &Path) -> bool {
        let real = self.workspace.real_path(directory);
        // The link may itself be `group_vars`, so ask about an imaginary file below it.
        let is_in_cluster =
            |link: &&PathBuf| owner_of_variables(&link.join("file")).is_some_and(|owner| owner != directory);
        self.links.iter().filter(is_in_cluster).any(|link| self.workspace.real_path(link).starts_with(&real))
    }

    /// Gives a render stamp to the cluster whose inventory it records, or else to the one that the
    /// user named. Failing both, the stamp starts a cluster.
    fn add_stamp(&mut self, stamp: Stamp) {
        let workspace = self.workspace;
        let paths = stamp.inventory_paths();
        let is_stamped_source = |source: &Source| {
            let is_named = paths.iter().any(|path| source.path == *path || source.path.parent() == Some(path));
            is_named && source.has_control_plane
        };
        let lacks_stamp = |cluster: &CandidateCluster| cluster.stamp.is_none();
        let owner = self
            .clusters
            .iter()
            .position(|cluster| lacks_stamp(cluster) && cluster.layout.sources.iter().any(is_stamped_source));
        let owner = owner.or_else(|| self.clusters.iter().position(|cluster| lacks_stamp(cluster) && cluster.is_named));
        if owner.is_none() {
            self.add(Layout::named(&paths, workspace).unwrap_or_else(|_| Layout::gone(&paths[0])));
        }
        let last = self.clusters.len() - 1;
        let cluster = &mut self.clusters[owner.unwrap_or(last)];
        // The render merged several inventories, so the cluster consists of all of them.
        if paths.len() > 1
            && !cluster.is_named
            && let Ok(layout) = Layout::named(&paths, workspace)
        {
            self.taken.extend(layout.sources.iter().map(|source| source.path.clone()));
            cluster.layout = layout;
        }
        cluster.stamp = Some(Arc::new(stamp));
    }

    fn is_in_checkout(&self, file: &File) -> bool {
        let mut directories = file.directory().ancestors().take(SHIPPED_INVENTORY_DEPTH);
        directories.any(|directory| project::is_checkout(directory, self.workspace))
    }

    /// Records why each file that no cluster took was skipped.
    fn skip_the_rest(&mut self, files: &[File]) {
        for file in files.iter().filter(|file| file.name() != stamp::FILE_NAME) {
            let reason = match owner_of_variables(file.path()) {
                Some(owner) if self.taken.contains(owner) => continue,
                Some(_) => "Ansible variables of no kubespray cluster",
                None if self.taken.contains(file.path()) => continue,
                None if file.name() == CONFIG_NAME && !self.clusters.is_empty() => continue,
                None if file.name() == CONFIG_NAME => "the Ansible config of no kubespray cluster",
                None if patches::is_patch_file(file) => "a kubeadm patch, which counts where an inventory names it",
                None if self.is_in_checkout(file) => SHIPPED,
                None => "an inventory that is unfilled, a sample, or not among the sources named",
            };
            self.found.skipped.push(SkippedFile { place: file.place.clone(), reason });
        }
    }
}

fn finish(cluster: CandidateCluster, may_name_files: bool, search: &Search<'_>) -> FoundCluster {
    let layout = cluster.layout;
    let is_directory = layout.variables.directories.contains(&layout.main);
    let name = name_after(&if is_directory { layout.main.clone() } else { layout.main.with_extension("") });
    let location = if is_directory || layout.shares_directory { Some(&*layout.main) } else { layout.main.parent() };
    let mut directories: Vec<PathBuf> = location.map(Path::to_owned).into_iter().collect();
    directories.extend(layout.variables.directories.iter().cloned());
    directories.extend(cluster.stamp.as_ref().map(|stamp| stamp.directory().to_owned()));
    directories.dedup();
    let definition = KubesprayCluster {
        layout,
        alternatives: cluster.alternatives,
        stamp: cluster.stamp,
        extra_variables: search.extra_variables.to_vec(),
    };
    let (named_manifests, named_patches) =
        if may_name_files { definition.named_files(search.workspace) } else { Default::default() };
    FoundCluster {
        is_named: cluster.is_named,
        named_manifests,
        named_patches,
        ..FoundCluster::new(name, directories, definition)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distro::tests::clusters_among;

    const HOST_A: &str = "[kube_control_plane]\na\n";
    const HOST_B: &str = "[kube_control_plane]\nb\n";

    fn names_among(files: &[(&str, &str)]) -> Vec<String> {
        let descriptions = clusters_among(files, clusters);
        descriptions.iter().map(|description| description.split(' ').next().unwrap().to_owned()).collect()
    }

    #[test]
    fn a_file_of_workers_joins_the_inventory_beside_it() {
        assert_eq!(names_among(&[("prod/hosts.ini", HOST_A), ("prod/workers.ini", "[kube_node]\nb\n")]), ["prod"]);
    }

    #[test]
    fn each_control_plane_in_a_directory_is_a_cluster() {
        assert_eq!(names_among(&[("eu.ini", HOST_A), ("us.ini", HOST_B)]), ["eu", "us"]);
    }

    #[test]
    fn a_copy_of_an_inventory_neither_adds_nor_renames_a_cluster() {
        assert_eq!(names_among(&[("prod/copy.ini", HOST_A), ("prod/hosts.ini", HOST_A)]), ["prod"]);
    }

    #[test]
    fn the_files_that_ansible_cfg_lists_are_one_cluster() {
        let config = "[defaults]\ninventory = eu.ini,us.ini\n";
        assert_eq!(names_among(&[("ansible.cfg", config), ("eu.ini", HOST_A), ("us.ini", HOST_B)]), ["us"]);
    }
}
