//! No two clusters share a name: where theirs collide, their paths tell them apart.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::ClusterFiles;
use crate::base::text::{slashed, within_project};
use crate::catalog::ADDONS;

pub fn make_unique(clusters: &mut [ClusterFiles]) {
    let mut counts: BTreeMap<Arc<str>, usize> = BTreeMap::new();
    for name in clusters.iter().filter_map(|cluster| cluster.name.as_ref()) {
        *counts.entry(Arc::clone(&name.own)).or_default() += 1;
    }
    let mut taken: BTreeSet<Arc<str>> = counts.keys().cloned().collect();
    for cluster in clusters {
        let Some(name) = &mut cluster.name else { continue };
        if counts[&name.own] == 1 {
            continue;
        }
        let directory = within_project(cluster.directories.first().map_or(Path::new(""), |first| first));
        let qualified =
            [distinctive_part(&directory, &name.own), &directory].map(|path| format!("{}/{}", slashed(path), name.own));
        let numbered = (2..).map(|number| format!("{}/{number}/{}", slashed(&directory), name.own));
        for candidate in qualified.into_iter().chain(numbered) {
            let candidate: Arc<str> = candidate.into();
            if taken.insert(Arc::clone(&candidate)) {
                name.unique = candidate;
                break;
            }
        }
    }
}

/// `us/prod/inventory` tells no more of the cluster `prod` than `us` does.
fn distinctive_part<'a>(directory: &'a Path, name: &str) -> &'a Path {
    let says_nothing =
        |path: &Path| path.ends_with(name) || ADDONS.generic_names.iter().any(|word| path.ends_with(word));
    directory.ancestors().find(|path| !says_nothing(path)).unwrap_or(directory)
}
