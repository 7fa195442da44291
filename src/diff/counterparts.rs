//! Finds each cluster's counterpart in the base, also where it has moved or got another name.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use crate::load::discover::ClusterFiles;
use crate::workspace::{File, Workspace};

type Likeness<'a> = &'a dyn Fn(&ClusterFiles, &ClusterFiles) -> bool;

/// For each cluster of `head`, the index of its counterpart in `base`. The counterpart takes the
/// head's name.
pub fn pair(head: &[ClusterFiles], base: &mut [ClusterFiles], workspaces: [&Workspace; 2]) -> Vec<Option<usize>> {
    let unqualified_name = |files: &ClusterFiles| files.name.as_ref().map(|name| Arc::clone(&name.unqualified));
    let shares_directory =
        |a: &ClusterFiles, b: &ClusterFiles| a.directories.iter().any(|directory| b.directories.contains(directory));
    let mut pairing = Pairing { head, base, counterparts: vec![None; head.len()], is_taken: vec![false; base.len()] };

    // The manifests of no cluster and the unread input are two separate nameless entries, which
    // must not be paired with each other.
    let is_same = |a: &ClusterFiles, b: &ClusterFiles| {
        shares_directory(a, b) || (a.name.is_none() && a.manifests.is_empty() == b.manifests.is_empty())
    };
    pairing.add(unqualified_name, &|a, b| a.name == b.name && is_same(a, b));
    pairing.add(unqualified_name, &is_same);
    pairing.add(unqualified_name, &|a, b| a.name.is_some() && a.name == b.name);
    pairing.add(unqualified_name, &|a, _| a.name.is_some());
    let distribution =
        |files: &ClusterFiles| files.distribution.map(|distribution| distribution.catalog().name.as_str());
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
    /// Pairs the unpaired clusters whose directories hold a file with identical text.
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
            // Try the rarest texts first, because a file that many clusters share identifies none
            // of them.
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

    /// Pairs the unpaired clusters that have the same `key` and pass `are_alike`.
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

/// The texts of the files directly in the cluster's directory.
fn texts_of(cluster: &ClusterFiles, workspace: &Workspace) -> Vec<String> {
    let Some(directory) = cluster.directories.first() else { return Vec::new() };
    let entries = workspace.list(directory).map(|all| all.into_iter().map(|entry| entry.path).collect());
    let paths: Vec<PathBuf> = entries.unwrap_or_else(|_| vec![directory.clone()]);
    let contents = paths.iter().filter_map(|path| workspace.contents(&File::found(path)).ok());
    contents.map(|contents| contents.as_str().to_owned()).filter(|text| !text.is_empty()).collect()
}
