//! Gives manifests and dumps of Nodes to their clusters.
//!
//! Each goes to the nearest enclosing directory that holds one cluster's files, at any depth.
//! Where that directory holds several clusters, nothing is guessed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Plan;
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::Place;
use crate::base::words::list;
use crate::distro::{self, FilePart};
use crate::workspace::File;

/// For each directory, the plans with files in it or below it.
struct Residents(BTreeMap<PathBuf, BTreeSet<usize>>);

impl Residents {
    fn of(plans: &[Plan], given: &[PathBuf]) -> Self {
        let mut residents: BTreeMap<PathBuf, BTreeSet<usize>> = BTreeMap::new();
        for (index, plan) in plans.iter().enumerate() {
            let also_in = if plan.is_named { given } else { &[] };
            for directory in plan.directories.iter().chain(also_in).flat_map(|directory| directory.ancestors()) {
                residents.entry(directory.to_owned()).or_default().insert(index);
            }
        }
        Self(residents)
    }

    /// Those of the nearest directory that has at least this many.
    fn around(&self, directory: &Path, at_least: usize) -> Option<&BTreeSet<usize>> {
        directory.ancestors().filter_map(|directory| self.0.get(directory)).find(|plans| plans.len() >= at_least)
    }
}

/// Returns the plan for the manifests that belong to no one cluster, if there are any.
pub fn manifests_with_clusters(plans: &mut Vec<Plan>, manifests: Vec<File>, given: &[PathBuf]) -> Option<Plan> {
    join_dumps(plans, &manifests, given);
    let residents = Residents::of(plans, given);
    let everyone: BTreeSet<usize> = (0..plans.len()).collect();
    let mut loose = Plan::default();
    let mut candidates = BTreeSet::new();
    for file in manifests {
        let around = residents.around(file.directory(), 1).unwrap_or(&everyone);
        match owner_among(around, &file, plans) {
            Some(owner) => plans[owner].manifests.push(FilePart::whole(&file)),
            None => {
                candidates.insert(around);
                loose.manifests.push(FilePart::whole(&file));
            }
        }
    }
    for index in candidates.into_iter().flatten() {
        loose.candidates.extend(plans[*index].name.as_ref().map(|name| Arc::clone(&name.own)));
    }
    if loose.manifests.is_empty() { None } else { Some(loose) }
}

/// Among several, the one that can have written the file, or else the one that a flag names.
fn owner_among(candidates: &BTreeSet<usize>, file: &File, plans: &[Plan]) -> Option<usize> {
    if candidates.len() <= 1 {
        return candidates.first().copied();
    }
    if let Some(renderer) = distro::renderer_of(file.name()) {
        let is_its_own = |index: &&usize| {
            plans[**index].distribution.is_some_and(|own| own.catalog().name == renderer.catalog().name)
        };
        if let [only] = candidates.iter().filter(is_its_own).take(2).collect::<Vec<_>>()[..] {
            return Some(*only);
        }
    }
    candidates.iter().copied().find(|index| plans[*index].is_named)
}

/// A dump is that of the one cluster beside it, unless each of the two has manifests of its own.
fn join_dumps(plans: &mut Vec<Plan>, manifests: &[File], given: &[PathBuf]) {
    if plans.iter().all(|plan| plan.definition.is_some()) {
        return;
    }
    let residents = Residents::of(plans, given);
    let near_manifests = manifests.iter().filter_map(|file| residents.around(file.directory(), 1));
    let with_manifests: BTreeSet<usize> = near_manifests.filter(|plans| plans.len() == 1).flatten().copied().collect();
    let mut owner_of = BTreeMap::new();
    for (index, dump) in plans.iter().enumerate().filter(|(_, plan)| plan.definition.is_none()) {
        let Some(around) = residents.around(&dump.directories[0], 2) else { continue };
        if let [owner] = around.iter().copied().filter(|other| *other != index).take(2).collect::<Vec<_>>()[..]
            && plans[owner].definition.is_some()
            && !(with_manifests.contains(&owner) && with_manifests.contains(&index))
        {
            owner_of.insert(index, owner);
        }
    }
    for (dump, owner) in &owner_of {
        let dump = std::mem::take(&mut plans[*dump]);
        plans[*owner].take_dump(dump);
    }
    plans.retain(|plan| plan.name.is_some());
}

/// `--nodes` describes one cluster, and so replaces the nodes of none where there are several.
pub fn named_dump_with_cluster(dump: Plan, plans: &mut Vec<Plan>, path: Option<&Path>) -> Option<Notice> {
    let clusters: Vec<usize> = (0..plans.len()).filter(|index| plans[*index].name.is_some()).collect();
    let owner = match clusters[..] {
        [only] => Some(only),
        _ => clusters.iter().copied().find(|index| plans[*index].is_named),
    };
    if let Some(owner) = owner {
        plans[owner].dump = dump.dump;
        return None;
    }
    match plans.iter_mut().find(|plan| plan.name.is_none()) {
        Some(loose) => *loose = Plan { manifests: std::mem::take(&mut loose.manifests), ..dump },
        None if clusters.is_empty() => plans.push(dump),
        None => {}
    }
    if clusters.is_empty() {
        return None;
    }
    let names = list(clusters.iter().filter_map(|index| plans[*index].name.as_ref()).map(|name| &name.own), "and");
    let problem = format!("--nodes describes one cluster, so {names} keep their own nodes");
    let next_step = "check that cluster alone, or give its [[cluster]] `nodes` in the config";
    Some(Notice::new(NoticeKind::AmbiguousCluster, &path.map(Place::of_file).unwrap_or_default(), problem, next_step))
}
