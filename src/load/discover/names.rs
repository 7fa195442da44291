//! Makes cluster names unique. Two clusters called `prod` become `eu/prod` and `us/prod`, after their
//! directories.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ClusterFiles;
use crate::base::text::{slashed, within_its_project};
use crate::catalog::ADDONS;

pub fn make_unique(clusters: &mut [ClusterFiles]) {
    let directory_of =
        |cluster: &ClusterFiles| within_its_project(cluster.directories.first().map_or(Path::new(""), |first| first));
    let mut by_name: BTreeMap<Arc<str>, Vec<usize>> = BTreeMap::new();
    for (index, cluster) in clusters.iter().enumerate() {
        if let Some(name) = &cluster.name {
            by_name.entry(Arc::clone(&name.unqualified)).or_default().push(index);
        }
    }
    let mut taken: BTreeSet<Arc<str>> = by_name.keys().cloned().collect();
    for same_name in by_name.values().filter(|indices| indices.len() > 1) {
        let directories: Vec<PathBuf> = same_name.iter().map(|index| directory_of(&clusters[*index])).collect();
        // Outside a repository the paths are absolute. Strip their common prefix, such as `/home/me`,
        // so that the names are the same on every machine.
        let mut above = directories[0].ancestors().skip(1).filter(|above| above.is_absolute());
        let shared = above.find(|above| {
            directories.iter().all(|directory| directory.parent().is_some_and(|parent| parent.starts_with(above)))
        });
        for (index, directory) in same_name.iter().zip(&directories) {
            let directory = shared.and_then(|shared| directory.strip_prefix(shared).ok()).unwrap_or(directory);
            qualify(&mut clusters[*index], directory, &mut taken);
        }
    }
}

/// Gives the cluster the first free name of: the distinctive part of its directory, the whole
/// directory, or the directory and a number, each followed by its unqualified name.
fn qualify(cluster: &mut ClusterFiles, directory: &Path, taken: &mut BTreeSet<Arc<str>>) {
    let Some(name) = &mut cluster.name else { return };
    let qualified = [distinctive_part(directory, &name.unqualified), directory]
        .map(|path| format!("{}/{}", slashed(path), name.unqualified));
    let numbered = (2..).map(|number| format!("{}/{number}/{}", slashed(directory), name.unqualified));
    for candidate in qualified.into_iter().chain(numbered) {
        let candidate: Arc<str> = candidate.into();
        if taken.insert(Arc::clone(&candidate)) {
            name.unique = candidate;
            break;
        }
    }
}

/// Strips trailing parts that are generic or that repeat the name. For the cluster `prod`,
/// `us/prod/inventory` becomes `us`.
fn distinctive_part<'a>(directory: &'a Path, name: &str) -> &'a Path {
    let is_redundant =
        |path: &Path| path.ends_with(name) || ADDONS.generic_names.iter().any(|word| path.ends_with(word));
    directory.ancestors().find(|path| !is_redundant(path)).unwrap_or(directory)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unique_names(clusters: &[(&str, &str)]) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join(".git")).unwrap();
        let mut clusters: Vec<ClusterFiles> = clusters
            .iter()
            .map(|(name, directory)| ClusterFiles::in_directory(name, root.path().join(directory)))
            .collect();
        make_unique(&mut clusters);
        clusters.into_iter().map(|cluster| cluster.name.unwrap().unique.to_string()).collect()
    }

    #[test]
    fn only_clusters_of_the_same_name_get_a_prefix() {
        let clusters = [("prod", "eu/prod/inventory"), ("prod", "us/prod/inventory"), ("dev", "us/dev")];
        assert_eq!(unique_names(&clusters), ["eu/prod", "us/prod", "dev"]);
    }

    #[test]
    fn the_whole_directory_is_used_if_its_distinctive_part_is_taken() {
        let clusters = [("prod", "eu/prod"), ("prod", "eu/prod/inventory")];
        assert_eq!(unique_names(&clusters), ["eu/prod", "eu/prod/inventory/prod"]);
    }
}
