//! Groups files into clusters, from the deepest directories up.
//!
//! In each directory, the parts that plainly make one cluster are joined. If that leaves exactly
//! one cluster, it takes the manifests that no deeper directory has taken.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::survey::{Claim, Content, Survey};
use super::{Input, Plan, name_after};
use crate::text::display_path;

type File = (Arc<Input>, Survey);

/// Files that are known to describe one cluster.
#[derive(Default)]
struct Piece {
    plan: Plan,
    /// The kops cluster's name, or the inventory's directory.
    key: Option<String>,
    is_kops: bool,
    /// What it has of the things that a cluster has only one of.
    slots: BTreeSet<String>,
    /// The directory of its first file.
    home: PathBuf,
    has_manifests: bool,
}

#[derive(Default)]
struct Directory<'a> {
    pieces: Vec<Piece>,
    unclaimed: Vec<&'a File>,
    children: BTreeMap<&'a OsStr, Directory<'a>>,
}

pub fn plans(files: &[File]) -> Vec<Plan> {
    let mut root = Directory::default();
    let claims = || files.iter().flat_map(|(_, survey)| &survey.claims);
    let mut inventories: BTreeSet<PathBuf> =
        claims().filter(|claim| matches!(claim, Claim::Inventory(_))).filter_map(Claim::inventory_directory).collect();
    for file @ (input, survey) in files {
        let home = if let Content::Variables(directory) = &survey.content {
            directory
        } else {
            input.path().parent().unwrap_or(Path::new(""))
        };
        let directory = home.iter().fold(&mut root, |directory, name| directory.children.entry(name).or_default());
        let is_covered = matches!(survey.claims[..], [Claim::Variables(_)]) && !inventories.insert(home.to_owned());
        if survey.claims.is_empty() && survey.content == Content::Manifests {
            directory.unclaimed.push(file);
        } else if !is_covered {
            directory.pieces.extend(pieces_of(file, home));
        }
    }
    let (pieces, unclaimed) = root.settle();
    let loose = (!unclaimed.is_empty()).then(|| Plan {
        files: unclaimed.iter().map(|(input, _)| Arc::clone(input)).collect(),
        candidates: pieces.iter().map(Piece::name).collect(),
        ..Plan::default()
    });
    pieces.into_iter().map(|piece| Plan { name: Some(piece.name()), ..piece.plan }).chain(loose).collect()
}

/// One piece for each cluster that the file declares. The first lints the file.
fn pieces_of((input, survey): &File, home: &Path) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    for claim in &survey.claims {
        let key = claim
            .kops_name()
            .map(str::to_owned)
            .or_else(|| claim.inventory_directory().map(|directory| display_path(&directory)));
        // An object that names no cluster goes with the one before it.
        let known = pieces.iter().rposition(|piece| key.is_none() || piece.key.is_none() || piece.key == key);
        if known.is_none() {
            pieces.push(Piece { home: home.to_owned(), ..Piece::default() });
        }
        let at = known.unwrap_or(pieces.len() - 1);
        let piece = &mut pieces[at];
        piece.key = piece.key.take().or(key);
        let slot = match claim {
            Claim::Kops { slot, .. } => {
                (piece.is_kops, piece.plan.kops_name) = (true, piece.key.clone());
                slot
            }
            Claim::Nodes => "nodes",
            Claim::Stamp(inventory) => {
                piece.plan.name = Some(name_after(inventory));
                "stamp"
            }
            Claim::Inventory(path) | Claim::Variables(path) => {
                (piece.plan.name, piece.plan.inventory) = (Some(name_after(path)), Some(path.clone()));
                "inventory"
            }
        };
        piece.slots.insert(slot.to_owned());
    }
    if let Some((first, others)) = pieces.split_first_mut() {
        first.plan.add(input, survey);
        others.iter_mut().for_each(|other| other.plan.borrowed.push(Arc::clone(input)));
    }
    pieces
}

impl Piece {
    fn name(&self) -> String {
        self.plan.kops_name.clone().or_else(|| self.plan.name.clone()).unwrap_or_else(|| name_after(&self.home))
    }

    fn absorb(&mut self, other: Self) {
        let (own, plan) = (&mut self.plan, other.plan);
        own.files.extend(plan.files);
        own.borrowed.extend(plan.borrowed);
        own.nodeups.extend(plan.nodeups);
        own.name = own.name.take().or(plan.name);
        own.kops_name = own.kops_name.take().or(plan.kops_name);
        own.inventory = own.inventory.take().or(plan.inventory);
        own.stamp = own.stamp.take().or(plan.stamp);
        self.key = self.key.take().or(other.key);
        self.is_kops |= other.is_kops;
        self.has_manifests |= other.has_manifests;
        self.slots.extend(other.slots);
    }

    fn is_kubespray(&self) -> bool {
        self.plan.inventory.is_some() || self.plan.stamp.is_some()
    }
}

/// Sorts pieces into classes, and joins each class for which `is_one` holds.
fn join_by<K: Ord>(
    pieces: Vec<Piece>,
    class: impl Fn(usize, &Piece) -> K,
    is_one: impl Fn(&[Piece]) -> bool,
) -> Vec<Piece> {
    let mut classes: BTreeMap<K, Vec<Piece>> = BTreeMap::new();
    for (index, piece) in pieces.into_iter().enumerate() {
        classes.entry(class(index, &piece)).or_default().push(piece);
    }
    let join = |mut class: Vec<Piece>| {
        if class.len() > 1 && is_one(&class) {
            let rest = class.split_off(1);
            rest.into_iter().for_each(|other| class[0].absorb(other));
        }
        class
    };
    classes.into_values().flat_map(join).collect()
}

fn are_complementary(pieces: &[Piece]) -> bool {
    let mut seen = BTreeSet::new();
    pieces.iter().flat_map(|piece| &piece.slots).all(|slot| seen.insert(slot))
}

impl<'a> Directory<'a> {
    fn settle(self) -> (Vec<Piece>, Vec<&'a File>) {
        // Side by side, kops objects with one name are one cluster, and so are Node objects.
        let side_by_side =
            |index, piece: &Piece| (piece.is_kubespray().then_some(index), piece.is_kops, piece.key.clone());
        let (mut pieces, mut unclaimed) = (join_by(self.pieces, side_by_side, |_| true), self.unclaimed);
        for child in self.children.into_values() {
            let (below, loose) = child.settle();
            pieces.extend(below);
            unclaimed.extend(loose);
        }
        pieces = join_by(
            pieces,
            |index, piece| (piece.key.is_none().then_some(index), piece.key.clone()),
            are_complementary,
        );
        let are_compatible = |all: &[Piece]| {
            are_complementary(all)
                && all.iter().filter(|piece| piece.has_manifests).count() <= 1
                && all
                    .iter()
                    .filter(|piece| piece.is_kops)
                    .filter_map(|piece| piece.key.as_ref())
                    .collect::<BTreeSet<_>>()
                    .len()
                    <= 1
                && !(all.iter().any(|piece| piece.is_kops) && all.iter().any(Piece::is_kubespray))
        };
        pieces = join_by(pieces, |_, _| (), are_compatible);
        if let [only] = &mut pieces[..] {
            only.has_manifests |= !unclaimed.is_empty();
            unclaimed.drain(..).for_each(|(input, survey)| only.plan.add(input, survey));
        }
        (pieces, unclaimed)
    }
}
