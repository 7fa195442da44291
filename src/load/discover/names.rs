//! No two clusters share a name: where theirs collide, their paths tell them apart.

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
            by_name.entry(Arc::clone(&name.own)).or_default().push(index);
        }
    }
    let mut taken: BTreeSet<Arc<str>> = by_name.keys().cloned().collect();
    for same_name in by_name.values().filter(|indices| indices.len() > 1) {
        let directories: Vec<PathBuf> = same_name.iter().map(|index| directory_of(&clusters[*index])).collect();
        // Outside a repository the paths are absolute, and what they share says where the machine keeps them.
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

fn qualify(cluster: &mut ClusterFiles, directory: &Path, taken: &mut BTreeSet<Arc<str>>) {
    let Some(name) = &mut cluster.name else { return };
    let qualified =
        [distinctive_part(directory, &name.own), directory].map(|path| format!("{}/{}", slashed(path), name.own));
    let numbered = (2..).map(|number| format!("{}/{number}/{}", slashed(directory), name.own));
    for candidate in qualified.into_iter().chain(numbered) {
        let candidate: Arc<str> = candidate.into();
        if taken.insert(Arc::clone(&candidate)) {
            name.unique = candidate;
            break;
        }
    }
}

/// `us/prod/inventory` tells no more of the cluster `prod` than `us` does.
fn distinctive_part<'a>(directory: &'a Path, name: &str) -> &'a Path {
    let says_nothing =
        |path: &Path| path.ends_with(name) || ADDONS.generic_names.iter().any(|word| path.ends_with(word));
    directory.ancestors().find(|path| !says_nothing(path)).unwrap_or(directory)
}
