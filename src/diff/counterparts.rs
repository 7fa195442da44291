//! Finds each cluster's counterpart in the base, also where it has moved or got another name.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::load::discover::ClusterFiles;
use crate::workspace::{File, Workspace};

type Likeness<'a> = &'a dyn Fn(&ClusterFiles, &ClusterFiles) -> bool;

/// For each of `head`, its index among `base`, which is given its name.
pub fn pair(head: &[ClusterFiles], base: &mut [ClusterFiles], workspaces: [&Workspace; 2]) -> Vec<Option<usize>> {
    let own_name = |files: &ClusterFiles| files.name.as_ref().map(|name| Arc::clone(&name.own));
    let shares_directory =
        |a: &ClusterFiles, b: &ClusterFiles| a.directories.iter().any(|own| b.directories.contains(own));
    let mut pairing = Pairing { head, base, counterparts: vec![None; head.len()], is_taken: vec![false; base.len()] };

    // Manifests of no cluster are one plan, and unread input another.
    let is_same = |a: &ClusterFiles, b: &ClusterFiles| {
        shares_directory(a, b) || (a.name.is_none() && a.manifests.is_empty() == b.manifests.is_empty())
    };
    pairing.add(own_name, &|a, b| a.name == b.name && is_same(a, b));
    pairing.add(own_name, &is_same);
    pairing.add(own_name, &|a, b| a.name.is_some() && a.name == b.name);
    pairing.add(own_name, &|a, _| a.name.is_some());
    let distribution = |files: &ClusterFiles| files.distribution.map(|own| own.catalog().name.as_str());
    pairing.add(distribution, &|a, b| may_be_renamed(a, b) && shares_directory(a, b));
    pairing.add(distribution, &|a, b| may_be_renamed(a, b) && shares_a_file([a, b], workspaces));

    let counterparts = pairing.counterparts;
    for (files, counterpart) in head.iter().zip(&counterparts) {
        if let Some(counterpart) = counterpart {
            base[*counterpart].name.clone_from(&files.name);
        }
    }
    counterparts
}

struct Pairing<'a> {
    head: &'a [ClusterFiles],
    base: &'a [ClusterFiles],
    counterparts: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairing<'_> {
    /// Pairs the plans that are still alone, have one `key` and are alike.
    fn add<K: Ord>(&mut self, key: impl Fn(&ClusterFiles) -> K, are_alike: Likeness<'_>) {
        let mut alone: BTreeMap<K, Vec<usize>> = BTreeMap::new();
        for index in (0..self.base.len()).filter(|index| !self.is_taken[*index]) {
            alone.entry(key(&self.base[index])).or_default().push(index);
        }
        for (files, counterpart) in
            self.head.iter().zip(&mut self.counterparts).filter(|(_, counterpart)| counterpart.is_none())
        {
            let Some(candidates) = alone.get_mut(&key(files)) else { continue };
            if let Some(at) = candidates.iter().position(|other| are_alike(files, &self.base[*other])) {
                let index = candidates.remove(at);
                self.is_taken[index] = true;
                *counterpart = Some(index);
            }
        }
    }
}

/// Where a cluster's source gives its name, another name is another cluster.
fn may_be_renamed(a: &ClusterFiles, b: &ClusterFiles) -> bool {
    let is_configured = a.configured_as.is_some() || b.configured_as.is_some();
    a.distribution.is_some_and(|own| is_configured || !own.catalog().names_its_clusters)
}

/// Whether a file directly in the cluster's directory has the same text on both sides.
fn shares_a_file(clusters: [&ClusterFiles; 2], workspaces: [&Workspace; 2]) -> bool {
    let [now, before] = [0, 1].map(|side| {
        let workspace = workspaces[side];
        let home = clusters[side].directories.first().cloned().unwrap_or_default();
        let entries = workspace.list(&home).map(|all| all.into_iter().map(|entry| entry.path).collect());
        let files: Vec<_> = entries.unwrap_or_else(|_| vec![home]);
        files.iter().filter_map(|path| workspace.contents(&File::found(path)).ok()).collect::<Vec<_>>()
    });
    now.iter().any(|own| !own.as_str().is_empty() && before.iter().any(|other| other.as_str() == own.as_str()))
}
