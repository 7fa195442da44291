//! All that differs between one cluster and its counterpart in the base, field by field.
//!
//! This is worked out while both are in memory, since a report keeps little of a cluster.

mod fields;
mod nodes;
mod settings;
mod sides;
mod steps;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::Version;
use crate::kube::ObjectId;
use crate::model::{Cluster, Loss, Manifest};
use crate::simulate::Simulation;

pub use self::fields::FieldChange;
pub use self::nodes::NodeDetails;
pub use self::sides::Sides;
pub use self::steps::Step;

#[derive(Debug, Default)]
pub struct Details {
    pub kubernetes: Option<FieldChange>,
    /// Only those that both sides have, and that change.
    pub workloads: BTreeMap<ObjectId, Vec<FieldChange>>,
    /// Only those that are new or that change, by name.
    pub nodes: BTreeMap<String, NodeDetails>,
    /// Settings that some addon reads, and whose effect is not predicted.
    pub undecided_settings: Vec<FieldChange>,
    /// Settings that no addon is known to read.
    pub other_settings: Vec<FieldChange>,
    /// Objects beside the addons, such as their ConfigMaps, each with "added", "removed" or "changed".
    pub objects: Vec<(ObjectId, &'static str)>,
    pub steps: Vec<Step>,
    /// Whether the base, or the head, has unknown values that the other side lacks.
    pub has_own_unknowns: Sides<()>,
    /// The workloads with a field that is known in the base, and unknown in the head.
    pub with_new_unknown_fields: BTreeSet<ObjectId>,
    /// The zones and nodes that `--without` removes.
    pub losses: Vec<Loss>,
}

impl Details {
    pub fn between<'a>(before: &'a Simulation, now: &'a Simulation) -> Self {
        let settings = settings::changed(before, now);
        let mut details =
            Self { workloads: workloads::changes(before, now), losses: now.losses.clone(), ..Self::default() };
        details.kubernetes = FieldChange::of_texts("Kubernetes", kubernetes_of(before), kubernetes_of(now));
        details.nodes = nodes::changes(before, now, &settings, details.kubernetes.is_some());
        settings::assign(settings, before, now, &mut details);
        details.objects = workloads::other_objects(before, now);
        // `--without` simulates an outage. Nobody rolls that out, so there are no manual steps to
        // list.
        if now.losses.is_empty() {
            details.steps = steps::by_hand(before, now, &details);
        }
        details.has_own_unknowns =
            Sides { before: has_further_unknowns(before, now), after: has_further_unknowns(now, before) };
        let unknown_fields = |cluster: &'a Simulation| -> BTreeSet<(&'a ObjectId, String)> {
            let of_manifest = |manifest: &'a Manifest| {
                manifest.unknown_fields().map(|field| (&manifest.object.id, field.to_string()))
            };
            cluster.manifests.iter().flat_map(of_manifest).collect()
        };
        details.with_new_unknown_fields =
            unknown_fields(now).difference(&unknown_fields(before)).map(|(id, _)| (*id).clone()).collect();
        details
    }
}

/// As it is written, since a patch release replaces the nodes too.
fn kubernetes_of(cluster: &Cluster) -> Option<String> {
    let written = || {
        let settings = cluster.settings.as_ref()?;
        let lookup = settings.lookup(settings.catalog().kubernetes_version.as_ref()?, false);
        let text = lookup.defined()?.value.node().raw().trim_matches(['"', '\'']).trim_start_matches('v').to_owned();
        Some(text).filter(|text| Version::parse(text) == cluster.kubernetes)
    };
    written().or_else(|| cluster.kubernetes.map(|version| version.to_string()))
}

fn has_further_unknowns(cluster: &Cluster, other: &Cluster) -> Option<()> {
    let known: BTreeSet<&str> = other.unknowns.iter().map(|unknown| unknown.what.as_str()).collect();
    cluster.unknowns.iter().any(|unknown| !known.contains(unknown.what.as_str())).then_some(())
}
