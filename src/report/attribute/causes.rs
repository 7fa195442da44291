//! The lines that contribute to a violation. With `--base`, a change to any of them may be its
//! cause.

use std::collections::BTreeSet;

use crate::base::text::Place;
use crate::catalog::Range;
use crate::finding::Violation;
use crate::kube::SCHEDULING_FIELDS;
use crate::model::{Manifest, NodeGroup};
use crate::rule::Tier;
use crate::simulate::{RESOURCES, Reason, Simulation, Verdict};

/// Each place covers its line and the block below it. The likeliest causes come first.
pub fn of(cluster: &Simulation, manifest: &Manifest, violation: &Violation, tier: Tier) -> Vec<Place> {
    if tier.is_simulated() {
        return of_simulation(cluster, manifest, violation);
    }
    let fields = violation.fields_in(&manifest.object);
    let settings = manifest.settings.iter().filter(|bound| fields.iter().any(|field| field.overlaps(&bound.field)));
    let lines = settings.filter_map(|bound| Some(bound.lookup.defined()?.value.key_place()));
    let version = kubernetes_line(cluster).filter(|_| violation.kubernetes != Range::default());
    lines.chain(version).chain(line_of_prediction(manifest)).collect()
}

fn kubernetes_line(cluster: &Simulation) -> Option<Place> {
    let source = cluster.source()?;
    Some(source.lookup(source.catalog().kubernetes_version.as_ref()?, false).defined()?.value.key_place())
}

fn of_simulation(cluster: &Simulation, manifest: &Manifest, violation: &Violation) -> Vec<Place> {
    let mut lines = Vec::new();
    let mut eligible_nodes: Vec<&NodeGroup> = cluster.nodes.iter().collect();
    if let Some(addon) = cluster.placed().find(|addon| std::ptr::eq(addon.manifest, manifest)) {
        let verdicts = &addon.placement.verdicts;
        lines.extend(
            eligible_nodes
                .iter()
                .zip(verdicts.iter())
                .filter_map(|(node, verdict)| excluding_line(node, verdict))
                .cloned(),
        );
        eligible_nodes = verdicts.possible().map(|node| &cluster.nodes[node]).collect();
    }
    lines.extend(fields_of(manifest).into_iter().chain(line_of_prediction(manifest)));

    let parts: BTreeSet<&str> = violation.parts.iter().map(String::as_str).collect();
    let concerned = || cluster.nodes.iter().filter(|node| parts.is_empty() || parts.contains(node.name.as_str()));
    // Every addon contributes to a lack of room, and so does the size of the nodes.
    if RESOURCES.iter().any(|resource| parts.contains(resource)) {
        lines.extend(concerned().flat_map(|node| node.sized_by.values()).map(|setting| setting.line.clone()));
        for addon in cluster.running_workloads() {
            lines.extend(fields_of(addon.manifest));
            lines.push(addon.manifest.start.clone());
        }
    }
    lines.extend(eligible_nodes.iter().flat_map(|node| node.size_lines.iter().cloned()));
    lines.extend(concerned().filter_map(|node| node.origin.place().cloned()));
    lines.dedup();
    lines
}

/// The source line at which a predicted addon is reported, usually the flag that turns it on.
fn line_of_prediction(manifest: &Manifest) -> Option<Place> {
    if manifest.is_predicted() { Some(manifest.start.clone()) } else { None }
}

/// The line of the taint or label that keeps a pod off the node.
fn excluding_line<'a>(node: &'a NodeGroup, verdict: &Verdict) -> Option<&'a Place> {
    let Verdict::Excluded(reason) = verdict else { return None };
    if let Reason::Taint { key, .. } = reason {
        return node.taints.iter().find(|node_taint| node_taint.taint.key == *key)?.origin.place();
    }
    node.labels.get(reason.label_key()?)?.origin.place()
}

/// Where the source, or else the manifest, says where the addon runs and what it takes.
fn fields_of(manifest: &Manifest) -> Vec<Place> {
    let settings = manifest.settings.iter().filter_map(|bound| bound.lookup.defined());
    let mut lines: Vec<Place> = settings.map(|defined| defined.value.key_place()).collect();
    if !manifest.is_predicted()
        && let Some(pod) = manifest.object.pod()
    {
        let of_pod = SCHEDULING_FIELDS.into_iter().chain(["tolerations", "topologySpreadConstraints", "hostNetwork"]);
        let mut nodes: Vec<_> = of_pod.filter_map(|field| pod.spec.get(field)).collect();
        for container in pod.containers() {
            nodes.extend(["resources", "ports"].into_iter().filter_map(|field| container.node.get(field)));
        }
        nodes.extend(
            ["replicas", "strategy"].into_iter().filter_map(|field| manifest.object.root().dig(&["spec", field])),
        );
        lines.extend(nodes.into_iter().filter_map(|node| Some(manifest.place_of(node.key()?.id(), None))));
    }
    lines
}
