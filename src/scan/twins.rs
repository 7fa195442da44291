//! Finds each cluster's counterpart in the base, also where it has moved or got another name.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::discover::Plan;
use crate::workspace::{File, Workspace};

type Likeness<'a> = &'a dyn Fn(&Plan, &Plan) -> bool;

/// For each of `head`, its index among `base`, which is given its name.
pub fn pair(head: &[Plan], base: &mut [Plan], workspaces: [&Workspace; 2]) -> Vec<Option<usize>> {
    let own_name = |plan: &Plan| plan.name.as_ref().map(|name| Arc::clone(&name.own));
    let shares_directory = |a: &Plan, b: &Plan| a.directories.iter().any(|own| b.directories.contains(own));
    let mut pairing = Pairing { head, base, twins: vec![None; head.len()], is_taken: vec![false; base.len()] };

    // Manifests of no cluster are one plan, and unread input another.
    let is_same = |a: &Plan, b: &Plan| {
        shares_directory(a, b) || (a.name.is_none() && a.manifests.is_empty() == b.manifests.is_empty())
    };
    pairing.add(own_name, &|a, b| a.name == b.name && is_same(a, b));
    pairing.add(own_name, &is_same);
    pairing.add(own_name, &|a, b| a.name.is_some() && a.name == b.name);
    pairing.add(own_name, &|a, _| a.name.is_some());
    let distribution = |plan: &Plan| plan.distribution.map(|own| own.catalog().name.as_str());
    pairing.add(distribution, &|a, b| may_be_renamed(a, b) && shares_directory(a, b));
    pairing.add(distribution, &|a, b| may_be_renamed(a, b) && shares_a_file([a, b], workspaces));

    let twins = pairing.twins;
    for (plan, twin) in head.iter().zip(&twins) {
        if let Some(twin) = twin {
            base[*twin].name.clone_from(&plan.name);
        }
    }
    twins
}

struct Pairing<'a> {
    head: &'a [Plan],
    base: &'a [Plan],
    twins: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairing<'_> {
    /// Pairs the plans that are still alone, have one `key` and are alike.
    fn add<K: Ord>(&mut self, key: impl Fn(&Plan) -> K, are_alike: Likeness<'_>) {
        let mut alone: BTreeMap<K, Vec<usize>> = BTreeMap::new();
        for index in (0..self.base.len()).filter(|index| !self.is_taken[*index]) {
            alone.entry(key(&self.base[index])).or_default().push(index);
        }
        for (plan, twin) in self.head.iter().zip(&mut self.twins).filter(|(_, twin)| twin.is_none()) {
            let Some(candidates) = alone.get_mut(&key(plan)) else { continue };
            if let Some(at) = candidates.iter().position(|other| are_alike(plan, &self.base[*other])) {
                let index = candidates.remove(at);
                self.is_taken[index] = true;
                *twin = Some(index);
            }
        }
    }
}

/// Where a cluster's source gives its name, another name is another cluster.
fn may_be_renamed(a: &Plan, b: &Plan) -> bool {
    let is_configured = a.configured_as.is_some() || b.configured_as.is_some();
    a.distribution.is_some_and(|own| is_configured || !own.catalog().names_its_clusters)
}

/// Whether a file directly in the cluster's directory has the same text on both sides.
fn shares_a_file(plans: [&Plan; 2], workspaces: [&Workspace; 2]) -> bool {
    let [now, before] = [0, 1].map(|side| {
        let workspace = workspaces[side];
        let home = plans[side].directories.first().cloned().unwrap_or_default();
        let entries = workspace.list(&home).map(|all| all.into_iter().map(|entry| entry.path).collect());
        let files: Vec<_> = entries.unwrap_or_else(|_| vec![home]);
        files.iter().filter_map(|path| workspace.contents(&File::found(path)).ok()).collect::<Vec<_>>()
    });
    now.iter().any(|own| !own.as_str().is_empty() && before.iter().any(|other| other.as_str() == own.as_str()))
}
