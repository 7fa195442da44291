//! Takes the addons through admission and scheduling, and opens the ledgers.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::placement::Placer;
use super::replicas::{self, Trial};
use super::{Admission, Cluster, Manifest, Tie, WORTH_A_THREAD, ledger};
use crate::kube::Scheduling;

impl Cluster {
    pub fn rehearse(&mut self) {
        let pods = self.admit();
        self.running = self.surely_running();
        if self.nodes.is_empty() {
            return;
        }
        let placer = Placer::new(self);
        // The work for each manifest grows with the nodes.
        let all = self.manifests.par_iter().zip(pods).with_min_len(WORTH_A_THREAD / (1 + self.nodes.len() / 100));
        self.placements = all.map(|(manifest, pod)| Some(placer.place(manifest, pod?))).collect();

        self.ledgers = ledger::open(self);
        self.ledger_of = vec![0; self.nodes.len()];
        for (index, ledger) in self.ledgers.iter().enumerate() {
            for node in &ledger.nodes {
                self.ledger_of[*node] = index;
            }
        }
        for index in 0..self.manifests.len() {
            self.schedule_replicas(index);
        }
    }

    /// The pod of each manifest that is an addon.
    fn admit(&mut self) -> Vec<Option<Arc<Scheduling>>> {
        let admission = Admission::new(self);
        let pods = self.manifests.iter().map(|manifest| admission.admitted(manifest)).collect();
        let manifests = self.manifests.iter().enumerate();
        self.refusals = manifests.filter_map(|(index, own)| Some((index, admission.refusal(own)?))).collect();
        pods
    }

    fn surely_running(&self) -> Vec<usize> {
        let keeps_running = |manifest: &Manifest| {
            let object = &manifest.object;
            let has_ended = matches!(object.root().str_at(&["status", "phase"]), Some("Succeeded" | "Failed"));
            object.addon.is_some() && object.workload.as_ref().is_some_and(|own| !own.is_job()) && !has_ended
        };
        let mut seen = BTreeSet::new();
        let mut running = Vec::new();
        for (index, manifest) in self.manifests.iter().enumerate() {
            let directory = if self.is_mixed { Some(manifest.start.directory()) } else { None };
            if keeps_running(manifest)
                && manifest.is_applied_as_it_is(self.kubernetes)
                && !self.refusals.contains_key(&index)
                && seen.insert((&manifest.object.id, manifest.object.is_fragment(), directory))
            {
                running.push(index);
            }
        }
        running
    }

    /// The replicas of a pinned addon are entered in their ledger, so the next finds less room.
    fn schedule_replicas(&mut self, index: usize) {
        let Some(addon) = self.addon(index) else { return };
        let Some(wanted) = addon.placement.replicas else { return };
        let trial = if self.is_running(index) { Trial::BesideOtherAddons } else { Trial::OnEmptyNodes };
        let scheduled = replicas::count(self, addon, wanted, trial);
        let first_home = addon.placement.verdicts.possible().next();
        if let Some(node) = first_home {
            let claims = self.ledgers[self.ledger_of[node]].claims.iter_mut();
            for claim in claims.filter(|claim| claim.manifest == index && claim.tie == Tie::Pinned) {
                claim.pods = scheduled.max(1);
            }
        }
        if let Some(placement) = &mut self.placements[index] {
            placement.scheduled = Some(scheduled);
        }
    }
}
