//! Finds each cluster's counterpart in the base, also where it has moved or got another name.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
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
    pairing.add_by_shared_file(workspaces);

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
    /// Pairs the clusters that are still alone, where a file in their directories has the same text.
    fn add_by_shared_file(&mut self, [now, before]: [&Workspace; 2]) {
        let mut by_text: HashMap<String, VecDeque<usize>> = HashMap::new();
        let has_unpaired_head = self.counterparts.contains(&None);
        for index in (0..self.base.len()).filter(|index| has_unpaired_head && !self.is_taken[*index]) {
            for text in texts_of(&self.base[index], before) {
                by_text.entry(text).or_default().push_back(index);
            }
        }
        for (files, counterpart) in self.head.iter().zip(&mut self.counterparts) {
            if counterpart.is_some() || by_text.is_empty() {
                continue;
            }
            let mut texts = texts_of(files, now);
            // A file that many clusters have says little about which of them this is.
            texts.sort_by_key(|text| by_text.get(text).map_or(usize::MAX, VecDeque::len));
            *counterpart = texts.iter().find_map(|text| {
                let candidates = by_text.get_mut(text)?;
                while candidates.pop_front_if(|index| self.is_taken[*index]).is_some() {}
                candidates
                    .iter()
                    .copied()
                    .find(|index| !self.is_taken[*index] && may_be_renamed(files, &self.base[*index]))
            });
            if let Some(index) = counterpart {
                self.is_taken[*index] = true;
            }
        }
    }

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
    let Some((catalog, other)) = a.distribution.zip(b.distribution).map(|(a, b)| (a.catalog(), b.catalog())) else {
        return false;
    };
    catalog.name == other.name && (is_configured || !catalog.names_its_clusters)
}

/// Those of the files directly in the cluster's directory.
fn texts_of(cluster: &ClusterFiles, workspace: &Workspace) -> Vec<String> {
    let Some(directory) = cluster.directories.first() else { return Vec::new() };
    let entries = workspace.list(directory).map(|all| all.into_iter().map(|entry| entry.path).collect());
    let paths: Vec<PathBuf> = entries.unwrap_or_else(|_| vec![directory.clone()]);
    let contents = paths.iter().filter_map(|path| workspace.contents(&File::found(path)).ok());
    contents.map(|contents| contents.as_str().to_owned()).filter(|text| !text.is_empty()).collect()
}
