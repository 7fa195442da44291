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

struct Draft {
    layout: Layout,
    stamp: Option<Arc<Stamp>>,
    is_named: bool,
    /// Further inventories of the same machines.
    alternatives: Vec<Layout>,
}

/// What was found of one directory.
#[derive(Default)]
struct Candidate<'a> {
    inventories: Vec<&'a Path>,
    variables: Vec<&'a File>,
    /// The user named one of these files.
    is_named: bool,
}

/// A directory that may hold a cluster with no control plane in view.
struct Hostless<'a> {
    directory: &'a Path,
    candidate: &'a Candidate<'a>,
    siblings: Siblings,
}

struct Finder<'a> {
    workspace: &'a Workspace,
    links: &'a [PathBuf],
    drafts: Vec<Draft>,
    /// The sources of the drafts, and the directories of their variables.
    taken: BTreeSet<PathBuf>,
    found: Found,
}

/// The directory whose `group_vars` or `host_vars` hold the file.
pub fn owner_of_variables(path: &Path) -> Option<&Path> {
    let mut directories = path.ancestors().skip(1).take(4);
    directories.find(|directory| directory.ends_with("group_vars") || directory.ends_with("host_vars"))?.parent()
}

pub fn clusters(files: &[File], search: &Search<'_>) -> Found {
    let workspace = search.workspace;
    let mut finder =
        Finder { workspace, links: search.links, drafts: Vec::new(), taken: BTreeSet::new(), found: Found::default() };
    if !search.named.inventories.is_empty() {
        match Layout::named(&search.named.inventories, workspace) {
            Ok(layout) => finder.add(layout).is_named = true,
            Err(error) => finder.found.failures.push(error),
        }
    }
    let candidates = finder.candidates(files);
    let configs = files.iter().filter(|file| file.name() == CONFIG_NAME);
    let mut configs: Vec<Config> = configs.filter_map(|file| project::config_in(file.directory(), workspace)).collect();
    configs.extend(candidates.keys().map(|directory| project::config_for(directory, workspace)));
    configs.dedup();
    for config in &configs {
        finder.add_configured(config, &candidates);
    }

    let mut hostless = Vec::new();
    for (directory, candidate) in &candidates {
        match source::siblings_in(directory, workspace) {
            Ok(siblings) if siblings.of_cluster.iter().any(|source| source.has_control_plane) => {
                finder.add_each_control_plane(candidate, &siblings.of_cluster);
            }
            Ok(siblings) => hostless.push(Hostless { directory, candidate, siblings }),
            Err(error) => finder.found.failures.push(error),
        }
    }
    for file in files.iter().filter(|file| file.name() == stamp::FILE_NAME) {
        match Stamp::read(file.path(), workspace) {
            Ok(stamp) => finder.add_stamp(stamp),
            Err(error) => finder.found.failures.push(error),
        }
    }
    // Those with sources come first, as the others may only hold their playbook's variables.
    hostless.sort_by_key(|own| (own.siblings.of_cluster.is_empty(), project::has_playbook(own.directory, workspace)));
    let has_filled_inventory = !finder.drafts.is_empty();
    for own in hostless {
        finder.add_hostless(own, has_filled_inventory);
    }
    finder.skip_the_rest(files);

    let Finder { drafts, mut found, .. } = finder;
    let names_files =
        |file: &File| workspace.contents(file).is_ok_and(|contents| named_files::may_be_in(contents.as_str()));
    let has_flags = !search.named.inventories.is_empty() || !search.extra_variables.is_empty();
    let may_name_files = has_flags || files.iter().any(|file| file.is_named) || files.par_iter().any(names_files);
    found.clusters = drafts.into_par_iter().map(|draft| finish(draft, may_name_files, search)).collect();
    found
}

impl<'a> Finder<'a> {
    fn add(&mut self, layout: Layout) -> &mut Draft {
        self.taken.extend(layout.sources.iter().map(|source| source.path.clone()));
        self.taken.extend(layout.variables.directories.iter().chain(&layout.variables.playbook_directory).cloned());
        self.drafts.push_mut(Draft { layout, stamp: None, is_named: false, alternatives: Vec::new() })
    }

    fn candidates(&self, files: &'a [File]) -> BTreeMap<&'a Path, Candidate<'a>> {
        let mut candidates: BTreeMap<&Path, Candidate<'_>> = BTreeMap::new();
        for file in files {
            let candidate = if let Some(owner) = owner_of_variables(file.path()) {
                let candidate = candidates.entry(owner).or_default();
                candidate.variables.push(file);
                candidate
            } else if [stamp::FILE_NAME, CONFIG_NAME].contains(&file.name()) || patches::is_patch_file(file) {
                continue;
            } else {
                let candidate = candidates.entry(file.directory()).or_default();
                candidate.inventories.push(file.path());
                candidate
            };
            candidate.is_named |= file.is_named;
        }
        // A file that is linked into a second directory makes a cluster there too, with its variables.
        let inventories: BTreeSet<PathBuf> = if self.links.is_empty() {
            BTreeSet::new()
        } else {
            candidates.values().flat_map(|own| &own.inventories).map(|path| self.workspace.real_path(path)).collect()
        };
        for link in self.links.iter().filter(|link| inventories.contains(&self.workspace.real_path(link))) {
            if let Some(directory) = link.parent().filter(|own| self.workspace.exists(&own.join("group_vars"))) {
                candidates.entry(directory).or_default().inventories.push(link);
            }
        }
        candidates
    }

    fn add_configured(&mut self, config: &Config, candidates: &BTreeMap<&Path, Candidate<'_>>) {
        let paths: Vec<PathBuf> = config.inventory.iter().filter(|path| self.workspace.exists(path)).cloned().collect();
        let is_in_view = |path: &PathBuf| path.ancestors().take(2).any(|own| candidates.contains_key(own));
        if !paths.iter().any(is_in_view) {
            return;
        }
        let Ok(mut layout) = Layout::named(&paths, self.workspace) else { return };
        let control_planes: Vec<&Source> = layout.sources.iter().filter(|source| source.has_control_plane).collect();
        // A directory of clusters is only a default that `-i` narrows.
        let is_one_cluster = control_planes.len() == 1 || control_planes.iter().all(|own| paths.contains(&own.path));
        let is_found = |source: &Source| {
            let candidate = source.path.parent().and_then(|directory| candidates.get(directory));
            candidate.is_some_and(|own| own.inventories.contains(&source.path.as_path()) || !own.variables.is_empty())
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

    fn add_each_control_plane(&mut self, candidate: &Candidate<'_>, siblings: &[Source]) {
        let mut mains: Vec<&Source> =
            siblings.iter().filter(|own| own.has_control_plane && !own.is_shipped()).collect();
        if mains.iter().any(|main| !is_sample(&main.path)) {
            mains.retain(|main| !is_sample(&main.path) || candidate.is_named);
        }
        // The first inventory of some machines names their cluster, and a copy should not rename it.
        mains.sort_by_key(|main| {
            !ADDONS.generic_names.iter().any(|name| main.path.file_stem().is_some_and(|stem| stem == name.as_str()))
        });
        let has_several = mains.iter().any(|main| !main.has_machines_of(mains[0]));
        // Whoever names only variables, or a file of workers, means the clusters that they are part of.
        let is_in_view = |source: &Source| candidate.inventories.contains(&source.path.as_path());
        if mains.iter().any(|main| is_in_view(main)) || (!candidate.is_named && candidate.variables.is_empty()) {
            mains.retain(|main| is_in_view(main));
        }
        let joins = |source: &Source| {
            let is_stub = source.is_static() && source.has_cluster_groups && source.is_empty();
            !source.has_control_plane && source.kind != SourceKind::Template && !is_stub && !is_sample(&source.path)
        };
        for main in &mains {
            if !self.taken.contains(&main.path) {
                let sources = siblings.iter().filter(|own| own.path == main.path || joins(own)).cloned().collect();
                let layout = Layout::of(&main.path, sources, self.workspace);
                let is_same_cluster = |draft: &&mut Draft| {
                    let is_sibling = |source: &Source| source.path.parent() == main.path.parent();
                    !draft.is_named
                        && draft.layout.sources.iter().any(|source| is_sibling(source) && source.has_machines_of(main))
                };
                if let Some(draft) = self.drafts.iter_mut().find(is_same_cluster) {
                    self.taken.extend(layout.sources.iter().map(|source| source.path.clone()));
                    draft.alternatives.push(layout);
                } else {
                    self.add(Layout { shares_directory: has_several, ..layout });
                }
            }
        }
        for template in siblings.iter().filter(|own| own.kind == SourceKind::Template && is_in_view(own)) {
            let is_filled_in = siblings
                .iter()
                .any(|own| own.has_control_plane && own.path.file_prefix() == template.path.file_prefix());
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

    fn add_hostless(&mut self, hostless: Hostless<'_>, has_filled_inventory: bool) {
        let Hostless { directory, candidate, siblings } = hostless;
        let sources = siblings.of_cluster;
        if self.taken.contains(directory) || sources.iter().any(|source| self.taken.contains(&source.path)) {
            return;
        }
        let main = sources.iter().find(|source| source.has_cluster_groups && source.is_static());
        let main = main.map_or(directory, |main| &main.path).to_owned();
        let has_static_hosts = sources.iter().any(|source| source.is_static() && !source.hosts.is_empty());
        let declares_groups = sources.iter().any(|source| source.has_cluster_groups);
        let is_unfilled = !sources.is_empty() && !has_static_hosts && sources.iter().all(Source::is_static);
        if is_sample(directory) && !has_static_hosts && !candidate.is_named {
            return;
        }
        if candidate.variables.is_empty() && !has_static_hosts && !self.workspace.exists(&directory.join("group_vars"))
        {
            for source in sources.iter().filter(|source| source.has_cluster_groups && !source.is_static()) {
                self.add_unread(source);
            }
            return;
        }
        if !declares_groups && (siblings.has_foreign_hosts || !self.has_cluster_variables(candidate)) {
            return;
        }
        if sources.is_empty() && self.is_linked_from_cluster(directory) {
            self.taken.insert(directory.to_owned());
            return;
        }
        let is_beside_playbook = sources.is_empty() && project::has_playbook(directory, self.workspace);
        if has_filled_inventory && (is_unfilled || is_beside_playbook) {
            let Some(first) = candidate.variables.first() else { return };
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

    /// The hosts of such variables may be made later.
    fn has_cluster_variables(&self, candidate: &Candidate<'_>) -> bool {
        let is_for_cluster = |file: &&File| {
            let below = owner_of_variables(file.path()).and_then(|owner| file.path().strip_prefix(owner).ok());
            let name = below.unwrap_or(file.path()).to_string_lossy().replace('-', "_");
            name.contains(CLUSTER)
                || source::mentions_groups(&name)
                || self.workspace.contents(file).is_ok_and(|own| ineffective::sets_known_variable(own.as_str()))
        };
        candidate.is_named || candidate.variables.iter().any(is_for_cluster)
    }

    fn is_linked_from_cluster(&self, directory: &Path) -> bool {
        let real = self.workspace.real_path(directory);
        let is_in_cluster =
            |link: &&PathBuf| owner_of_variables(&link.join("file")).is_some_and(|owner| owner != directory);
        self.links.iter().filter(is_in_cluster).any(|link| self.workspace.real_path(link).starts_with(&real))
    }

    fn add_stamp(&mut self, stamp: Stamp) {
        let workspace = self.workspace;
        let paths = stamp.inventory_paths();
        let is_its_source = |source: &Source| {
            let is_named = paths.iter().any(|path| source.path == *path || source.path.parent() == Some(path));
            is_named && source.has_control_plane
        };
        let has_room = |draft: &Draft| draft.stamp.is_none();
        let owner = self.drafts.iter().position(|own| has_room(own) && own.layout.sources.iter().any(is_its_source));
        let owner = owner.or_else(|| self.drafts.iter().position(|own| has_room(own) && own.is_named));
        if owner.is_none() {
            self.add(Layout::named(&paths, workspace).unwrap_or_else(|_| Layout::gone(&paths[0])));
        }
        let last = self.drafts.len() - 1;
        let draft = &mut self.drafts[owner.unwrap_or(last)];
        if paths.len() > 1
            && !draft.is_named
            && let Ok(layout) = Layout::named(&paths, workspace)
        {
            self.taken.extend(layout.sources.iter().map(|source| source.path.clone()));
            draft.layout = layout;
        }
        draft.stamp = Some(Arc::new(stamp));
    }

    fn skip_the_rest(&mut self, files: &[File]) {
        for file in files.iter().filter(|file| file.name() != stamp::FILE_NAME) {
            let reason = match owner_of_variables(file.path()) {
                Some(owner) if self.taken.contains(owner) => continue,
                Some(_) => "Ansible variables of no kubespray cluster",
                None if self.taken.contains(file.path()) => continue,
                None if file.name() == CONFIG_NAME && !self.drafts.is_empty() => continue,
                None if file.name() == CONFIG_NAME => "the Ansible config of no kubespray cluster",
                None if patches::is_patch_file(file) => "a kubeadm patch, which counts where an inventory names it",
                None if file.directory().ancestors().take(3).any(|own| project::is_checkout(own, self.workspace)) => {
                    SHIPPED
                }
                None => "an inventory that is unfilled, a sample, or not among the sources named",
            };
            self.found.skipped.push(SkippedFile { place: file.place.clone(), reason });
        }
    }
}

fn finish(draft: Draft, may_name_files: bool, search: &Search<'_>) -> FoundCluster {
    let layout = draft.layout;
    let is_directory = layout.variables.directories.contains(&layout.main);
    let name = name_after(&if is_directory { layout.main.clone() } else { layout.main.with_extension("") });
    let home = if is_directory || layout.shares_directory { Some(&*layout.main) } else { layout.main.parent() };
    let mut directories: Vec<PathBuf> = home.map(Path::to_owned).into_iter().collect();
    directories.extend(layout.variables.directories.iter().cloned());
    directories.extend(draft.stamp.as_ref().map(|stamp| stamp.directory().to_owned()));
    directories.dedup();
    let definition = KubesprayCluster {
        layout,
        alternatives: draft.alternatives,
        stamp: draft.stamp,
        extra_variables: search.extra_variables.to_vec(),
    };
    let (named_manifests, named_patches) =
        if may_name_files { definition.named_files(search.workspace) } else { Default::default() };
    FoundCluster {
        is_named: draft.is_named,
        named_manifests,
        named_patches,
        ..FoundCluster::new(name, directories, definition)
    }
}
