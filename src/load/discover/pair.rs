//! Gives manifests and dumps of Nodes to their clusters.
//!
//! Each goes to the nearest enclosing directory that holds one cluster's files, at any depth.
//! Where that directory holds several clusters, nothing is guessed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ClusterFiles;
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind};
use crate::base::text::Place;
use crate::base::words::{code, list};
use crate::distro::{self, FilePart};
use crate::model::ClusterName;
use crate::render::{HelmEntry, Root};
use crate::workspace::{File, Workspace};

/// A manifest, and one directory in which it appears. A link makes it appear in a further one.
pub struct Appearance {
    file: File,
    directory: PathBuf,
}

/// Lists each manifest in its own directory, and in each directory that has a symlink to it. The
/// link decides only which cluster gets the manifest; findings point at the real file.
pub fn with_links(manifests: Vec<File>, links: &[PathBuf], workspace: &Workspace) -> Vec<Appearance> {
    let mut appearances = Vec::new();
    if !links.is_empty() {
        let by_real_path: BTreeMap<PathBuf, &File> =
            manifests.iter().map(|file| (workspace.real_path(file.path()), file)).collect();
        for link in links {
            let target = workspace.real_path(link);
            // A link to a directory that holds the link itself would bring in everything around it.
            let Some(directory) =
                link.parent().filter(|directory| !workspace.real_path(directory).starts_with(&target))
            else {
                continue;
            };
            let below = by_real_path.range(target.clone()..).take_while(|(path, _)| path.starts_with(&target));
            appearances
                .extend(below.map(|(_, file)| Appearance { file: (*file).clone(), directory: directory.to_owned() }));
        }
    }
    appearances.extend(manifests.into_iter().map(|file| Appearance { directory: file.directory().to_owned(), file }));
    appearances
}

/// A manifest that a source names belongs to that cluster, wherever it lies, and to no other.
pub fn named_manifests_with_clusters<'a>(
    clusters: impl Iterator<Item = &'a mut ClusterFiles>,
    manifests: &mut Vec<Appearance>,
    workspace: &Workspace,
) {
    let mut named = BTreeSet::new();
    for cluster in clusters {
        for path in &cluster.named_manifests {
            cluster.manifests.push(FilePart::whole(&File::found(path)));
            named.insert(workspace.real_path(path));
        }
    }
    if !named.is_empty() {
        manifests.retain(|manifest| !named.contains(&workspace.real_path(manifest.file.path())));
    }
}

/// For each directory, the clusters with files in it or below it.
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

    /// The clusters of the nearest enclosing directory that has at least this many.
    fn around(&self, directory: &Path, at_least: usize) -> Option<&BTreeSet<usize>> {
        directory.ancestors().filter_map(|directory| self.0.get(directory)).find(|clusters| clusters.len() >= at_least)
    }
}

/// Gives each manifest to its nearest cluster, and returns those that have no single nearest one.
/// A cluster that a flag names counts as being in each of the `given` directories.
pub fn manifests_with_clusters(
    clusters: &mut Vec<ClusterFiles>,
    manifests: Vec<Appearance>,
    given: &[PathBuf],
) -> Option<ClusterFiles> {
    join_dumps(clusters, &manifests, given);
    let by_directory = ClustersByDirectory::of(clusters, given);
    let all_clusters: BTreeSet<usize> = (0..clusters.len()).collect();
    let mut loose = ClusterFiles::default();
    let mut candidates = BTreeSet::new();
    let (mut owned, mut unowned) = (BTreeSet::new(), BTreeMap::new());
    for Appearance { file, directory } in &manifests {
        let around = by_directory.around(directory, 1).unwrap_or(&all_clusters);
        match owner_among(around, file, clusters) {
            Some(owner) => {
                clusters[owner].manifests.push(FilePart::whole(file));
                owned.insert(file.place.path());
            }
            None => _ = unowned.insert(file.place.path(), (file, around)),
        }
    }
    // A symlinked file appears several times. It is loose only if none of those found a cluster.
    for (_, (file, around)) in unowned.into_iter().filter(|(path, _)| !owned.contains(path)) {
        candidates.insert(around);
        loose.manifests.push(FilePart::whole(file));
    }
    for index in candidates.into_iter().flatten() {
        loose.candidates.extend(clusters[*index].name.as_ref().map(|name| Arc::clone(&name.unqualified)));
    }
    if loose.manifests.is_empty() { None } else { Some(loose) }
}

/// Gives each render root to the clusters that its `[[helm]]` entry names, or else to the cluster
/// that a manifest in its directory would go to.
pub fn roots_with_clusters(clusters: &mut Vec<ClusterFiles>, roots: &[Root], given: &[PathBuf]) -> Vec<Diagnostic> {
    let by_directory = ClustersByDirectory::of(clusters, given);
    let named: BTreeSet<usize> = (0..clusters.len()).filter(|index| clusters[*index].name.is_some()).collect();
    let mut failures = Vec::new();
    for root in roots {
        let anchor = root.anchor();
        let around = by_directory.around(anchor.directory(), 1).unwrap_or(&named);
        let owners: Vec<usize> = match root {
            Root::Configured(HelmEntry { release, cluster: Some(pattern) }) => {
                let matching =
                    named.iter().filter(|index| ClusterName::matches(clusters[**index].name.as_ref(), pattern));
                let owners: Vec<usize> = matching.copied().collect();
                // When only a part of the repository is scanned, the cluster may lie outside it. So no
                // match is an error only if the scan covers the config file.
                if owners.is_empty()
                    && given.iter().any(|path| release.place.file().is_some_and(|config| config.starts_with(path)))
                {
                    let problem =
                        format!("no cluster is called {}, so this release was not checked", code(&pattern.to_string()));
                    failures.push(Diagnostic::at(&release.place, problem).help("use a name that the summary shows"));
                }
                owners
            }
            _ => vec![owner_among(around, &anchor, clusters).unwrap_or_else(|| without_cluster(clusters, around))],
        };
        for owner in owners {
            clusters[owner].roots.push(root.clone());
        }
    }
    failures
}

/// The index of the entry for files of no known cluster, which is added if it is missing. Records
/// that those files may belong to one of `candidates`.
fn without_cluster(clusters: &mut Vec<ClusterFiles>, candidates: &BTreeSet<usize>) -> usize {
    let names: Vec<_> =
        candidates.iter().filter_map(|index| Some(Arc::clone(&clusters[*index].name.as_ref()?.unqualified))).collect();
    let index = clusters.iter().position(|cluster| cluster.name.is_none()).unwrap_or_else(|| {
        clusters.push(ClusterFiles::default());
        clusters.len() - 1
    });
    clusters[index].candidates.extend(names);
    index
}

/// Picks the file's cluster. Among several candidates, that is the only one whose distribution writes
/// files of this name, or else the one that a flag names.
fn owner_among(candidates: &BTreeSet<usize>, file: &File, clusters: &[ClusterFiles]) -> Option<usize> {
    if candidates.len() <= 1 {
        return candidates.first().copied();
    }
    if let Some(renderer) = distro::renderer_of(file.name()) {
        let is_of_renderer = |index: &&usize| {
            clusters[**index]
                .distribution
                .is_some_and(|distribution| distribution.catalog().name == renderer.catalog().name)
        };
        if let [only] = candidates.iter().filter(is_of_renderer).take(2).collect::<Vec<_>>()[..] {
            return Some(*only);
        }
    }
    candidates.iter().copied().find(|index| clusters[*index].is_named)
}

/// Merges each dump of Nodes into the single cluster nearest to it. If both have manifests of their
/// own, they are taken to be two clusters.
fn join_dumps(clusters: &mut Vec<ClusterFiles>, manifests: &[Appearance], given: &[PathBuf]) {
    if clusters.iter().all(|cluster| cluster.definition.is_some()) {
        return;
    }
    let by_directory = ClustersByDirectory::of(clusters, given);
    let near_manifests = manifests.iter().filter_map(|manifest| by_directory.around(&manifest.directory, 1));
    let with_manifests: BTreeSet<usize> =
        near_manifests.filter(|clusters| clusters.len() == 1).flatten().copied().collect();
    let mut owner_of = BTreeMap::new();
    for (index, dump) in clusters.iter().enumerate().filter(|(_, cluster)| cluster.definition.is_none()) {
        // Ask for two clusters, because the dump itself counts as one.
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
    // `take` left a nameless entry in place of each merged dump.
    clusters.retain(|cluster| cluster.name.is_some());
}

/// Gives the dump from `--nodes` to the only cluster, or to the one that a flag names. If there is no
/// such cluster, the others keep their own nodes, and the returned notice says so.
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
    let names =
        list(with_name.iter().filter_map(|index| clusters[*index].name.as_ref()).map(|name| &name.unqualified), "and");
    let problem = format!("--nodes describes one cluster, so {names} keep their own nodes");
    let next_step = "check that cluster alone, or give its [[cluster]] `nodes` in the config";
    Some(Notice::new(NoticeKind::AmbiguousCluster, &path.map(Place::of_file).unwrap_or_default(), problem, next_step))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_clusters() -> Vec<ClusterFiles> {
        vec![ClusterFiles::in_directory("eu", "/repo/eu/spec"), ClusterFiles::in_directory("us", "/repo/us/spec")]
    }

    /// Returns the manifests that went to no cluster.
    fn add_manifest(path: &str, clusters: &mut Vec<ClusterFiles>) -> Option<ClusterFiles> {
        let manifests = with_links(vec![File::found(Path::new(path))], &[], &Workspace::on_disk());
        manifests_with_clusters(clusters, manifests, &["/repo".into()])
    }

    fn manifest_counts(clusters: &[ClusterFiles]) -> Vec<usize> {
        clusters.iter().map(|cluster| cluster.manifests.len()).collect()
    }

    #[test]
    fn a_manifest_goes_to_the_cluster_in_the_nearest_enclosing_directory() {
        let mut clusters = two_clusters();
        assert!(add_manifest("/repo/us/addons/dns/a.yaml", &mut clusters).is_none());
        assert_eq!(manifest_counts(&clusters), [0, 1]);
    }

    #[test]
    fn a_manifest_between_two_clusters_goes_to_neither() {
        let mut clusters = two_clusters();
        let loose = add_manifest("/repo/shared/a.yaml", &mut clusters).unwrap();
        assert_eq!(manifest_counts(&clusters), [0, 0]);
        assert_eq!(loose.candidates, BTreeSet::from(["eu".into(), "us".into()]));
    }
}
