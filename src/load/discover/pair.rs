//! Gives manifests and dumps of Nodes to their clusters.
//!
//! Each goes to the nearest enclosing directory that holds one cluster's files, at any depth.
//! Where that directory holds several clusters, nothing is guessed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ClusterFiles;
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::Place;
use crate::base::words::list;
use crate::distro::{self, FilePart};
use crate::workspace::File;

/// For each directory, the plans with files in it or below it.
struct ClustersByDirectory(BTreeMap<PathBuf, BTreeSet<usize>>);

impl ClustersByDirectory {
    fn of(clusters: &[ClusterFiles], given: &[PathBuf]) -> Self {
        let mut by_directory: BTreeMap<PathBuf, BTreeSet<usize>> = BTreeMap::new();
        for (index, cluster) in clusters.iter().enumerate() {
            let also_in = if cluster.is_named { given } else { &[] };
            for directory in cluster.directories.iter().chain(also_in).flat_map(|directory| directory.ancestors()) {
                by_directory.entry(directory.to_owned()).or_default().insert(index);
            }
        }
        Self(by_directory)
    }

    /// Those of the nearest directory that has at least this many.
    fn around(&self, directory: &Path, at_least: usize) -> Option<&BTreeSet<usize>> {
        directory.ancestors().filter_map(|directory| self.0.get(directory)).find(|clusters| clusters.len() >= at_least)
    }
}

/// Returns the plan for the manifests that belong to no one cluster, if there are any.
pub fn manifests_with_clusters(
    clusters: &mut Vec<ClusterFiles>,
    manifests: Vec<File>,
    given: &[PathBuf],
) -> Option<ClusterFiles> {
    join_dumps(clusters, &manifests, given);
    let by_directory = ClustersByDirectory::of(clusters, given);
    let everyone: BTreeSet<usize> = (0..clusters.len()).collect();
    let mut loose = ClusterFiles::default();
    let mut candidates = BTreeSet::new();
    for file in manifests {
        let around = by_directory.around(file.directory(), 1).unwrap_or(&everyone);
        match owner_among(around, &file, clusters) {
            Some(owner) => clusters[owner].manifests.push(FilePart::whole(&file)),
            None => {
                candidates.insert(around);
                loose.manifests.push(FilePart::whole(&file));
            }
        }
    }
    for index in candidates.into_iter().flatten() {
        loose.candidates.extend(clusters[*index].name.as_ref().map(|name| Arc::clone(&name.own)));
    }
    if loose.manifests.is_empty() { None } else { Some(loose) }
}

/// Among several, the one that can have written the file, or else the one that a flag names.
fn owner_among(candidates: &BTreeSet<usize>, file: &File, clusters: &[ClusterFiles]) -> Option<usize> {
    if candidates.len() <= 1 {
        return candidates.first().copied();
    }
    if let Some(renderer) = distro::renderer_of(file.name()) {
        let is_its_own = |index: &&usize| {
            clusters[**index].distribution.is_some_and(|own| own.catalog().name == renderer.catalog().name)
        };
        if let [only] = candidates.iter().filter(is_its_own).take(2).collect::<Vec<_>>()[..] {
            return Some(*only);
        }
    }
    candidates.iter().copied().find(|index| clusters[*index].is_named)
}

/// A dump is that of the one cluster beside it, unless each of the two has manifests of its own.
fn join_dumps(clusters: &mut Vec<ClusterFiles>, manifests: &[File], given: &[PathBuf]) {
    if clusters.iter().all(|cluster| cluster.definition.is_some()) {
        return;
    }
    let by_directory = ClustersByDirectory::of(clusters, given);
    let near_manifests = manifests.iter().filter_map(|file| by_directory.around(file.directory(), 1));
    let with_manifests: BTreeSet<usize> =
        near_manifests.filter(|clusters| clusters.len() == 1).flatten().copied().collect();
    let mut owner_of = BTreeMap::new();
    for (index, dump) in clusters.iter().enumerate().filter(|(_, cluster)| cluster.definition.is_none()) {
        let Some(around) = by_directory.around(&dump.directories[0], 2) else { continue };
        if let [owner] = around.iter().copied().filter(|other| *other != index).take(2).collect::<Vec<_>>()[..]
            && clusters[owner].definition.is_some()
            && !(with_manifests.contains(&owner) && with_manifests.contains(&index))
        {
            owner_of.insert(index, owner);
        }
    }
    for (dump, owner) in &owner_of {
        let dump = std::mem::take(&mut clusters[*dump]);
        clusters[*owner].take_dump(dump);
    }
    clusters.retain(|cluster| cluster.name.is_some());
}

/// `--nodes` describes one cluster, and so replaces the nodes of none where there are several.
pub fn named_dump_with_cluster(
    dump: ClusterFiles,
    clusters: &mut Vec<ClusterFiles>,
    path: Option<&Path>,
) -> Option<Notice> {
    let with_name: Vec<usize> = (0..clusters.len()).filter(|index| clusters[*index].name.is_some()).collect();
    let owner = match with_name[..] {
        [only] => Some(only),
        _ => with_name.iter().copied().find(|index| clusters[*index].is_named),
    };
    if let Some(owner) = owner {
        clusters[owner].dump = dump.dump;
        return None;
    }
    match clusters.iter_mut().find(|cluster| cluster.name.is_none()) {
        Some(loose) => *loose = ClusterFiles { manifests: std::mem::take(&mut loose.manifests), ..dump },
        None if with_name.is_empty() => clusters.push(dump),
        None => {}
    }
    if with_name.is_empty() {
        return None;
    }
    let names = list(with_name.iter().filter_map(|index| clusters[*index].name.as_ref()).map(|name| &name.own), "and");
    let problem = format!("--nodes describes one cluster, so {names} keep their own nodes");
    let next_step = "check that cluster alone, or give its [[cluster]] `nodes` in the config";
    Some(Notice::new(NoticeKind::AmbiguousCluster, &path.map(Place::of_file).unwrap_or_default(), problem, next_step))
}
