//! What several rules ask of an addon's replicas.

use crate::base::words::list;
use crate::finding::RelatedSetting;
use crate::model::Manifest;
use crate::simulate::{PlacedAddon, Simulation};
use crate::yaml::Node;

/// What keeps its replicas apart, as in "its host port 53". `None` if only their size does.
pub fn constraints(addon: PlacedAddon<'_>) -> Option<String> {
    let pod = &addon.placement.pod;
    let mut limits = Vec::new();
    if requires(addon, "podAntiAffinity") {
        limits.push("its required anti-affinity".to_owned());
    }
    if requires(addon, "podAffinity") {
        limits.push("its required pod affinity".to_owned());
    }
    if let Some(port) = pod.host_ports.first() {
        limits.push(format!("its host port {port}"));
    }
    if pod.spread.iter().any(|constraint| constraint.when_unsatisfiable == "DoNotSchedule") {
        limits.push("its DoNotSchedule spread".to_owned());
    }
    if limits.is_empty() { None } else { Some(list(limits, "and")) }
}

pub fn requires(addon: PlacedAddon<'_>, affinity: &str) -> bool {
    let pod = addon.manifest.object.pod();
    pod.is_some_and(|pod| pod.spec.dig(&["affinity", affinity, crate::kube::REQUIRED]).is_some())
}

pub fn related(addon: PlacedAddon<'_>) -> RelatedSetting {
    RelatedSetting::Replicas(addon.placement.autoscaler.unwrap_or(addon.index))
}

/// A group of workers that can run the addon, and whose size the source gives.
pub fn group_to_grow(cluster: &Simulation, addon: PlacedAddon<'_>) -> Option<RelatedSetting> {
    let can_grow =
        |node: &usize| !cluster.nodes[*node].is_control_plane() && !cluster.nodes[*node].size_lines.is_empty();
    addon.placement.verdicts.possible().find(can_grow).map(RelatedSetting::GroupSize)
}

/// The spec of the HorizontalPodAutoscaler that scales it.
pub fn horizontal_autoscaler<'a>(cluster: &'a Simulation, manifest: &Manifest) -> Option<Node<'a>> {
    let id = &manifest.object.id;
    let is_autoscaler = |index: &usize| cluster.manifests[*index].object.id.kind == "HorizontalPodAutoscaler";
    let all =
        cluster.horizontal_autoscalers.get_or_init(|| (0..cluster.manifests.len()).filter(is_autoscaler).collect());
    let all = all.iter().map(|index| &cluster.manifests[*index]);
    let mut specs = all
        .filter(|autoscaler| cluster.is_subject_to(manifest, autoscaler))
        .filter_map(|autoscaler| autoscaler.object.root().get("spec"));
    specs.find(|spec| {
        let target = |field| spec.str_at(&["scaleTargetRef", field]);
        target("kind") == Some(&id.kind) && target("name") == Some(id.name())
    })
}

/// How many replicas the addon with this manifest has. `None` for a DaemonSet, and where it depends
/// on a placeholder or on an autoscaler whose answer is unknown.
pub fn fixed_count(cluster: &Simulation, index: usize) -> Option<u32> {
    let manifest = &cluster.manifests[index];
    if let Some(addon) = cluster.addon(index).filter(|addon| addon.placement.autoscaler.is_some()) {
        return addon.placement.replicas;
    }
    let family = |manifest: &Manifest, name: &str| {
        manifest.object.addon.as_ref().is_some_and(|addon| addon.family.as_deref() == Some(name))
    };
    let is_scaled = family(manifest, "coredns")
        && !manifest.object.is_live()
        && cluster.manifests.iter().any(|other| family(other, "dns-autoscaler"));
    if is_scaled || manifest.is_unknown("replicas") || horizontal_autoscaler(cluster, manifest).is_some() {
        return None;
    }
    manifest.object.workload.as_ref()?.replicas
}
