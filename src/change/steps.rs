//! What a running cluster does not do by itself. The rest of a plan describes a new cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::Taint;

use super::Details;
use crate::base::words::list;
use crate::catalog::{Catalog, Version};
use crate::kube::{Object, ObjectId, label};
use crate::model::{Cluster, Label, NodeGroup, NodeTaint, Settings};
use crate::simulate::{PlacedAddon, Simulation, tolerates};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub text: String,
    /// The addon that it removes. If the plan cannot tell that this goes, the step is left out.
    pub removes: Option<ObjectId>,
    /// The addons that have no eligible node until this step is done.
    pub strands: Vec<String>,
}

impl Step {
    fn new(text: String) -> Self {
        Self { text, removes: None, strands: Vec::new() }
    }
}

pub fn by_hand(before: &Simulation, now: &Simulation, details: &Details) -> Vec<Step> {
    let mut steps: Vec<Step> =
        details.workloads.keys().filter_map(|id| autoscaler_parameters(id, before, now)).collect();
    let Some(catalog) = now.source().filter(|_| before.has_source).map(Settings::catalog) else { return steps };
    let facts = &catalog.running_cluster;
    steps.extend(skipped_versions("Kubernetes", before.kubernetes.zip(now.kubernetes)));
    if facts.upgrades_one_release_at_a_time {
        let known_line =
            |cluster: &Cluster| cluster.release.filter(|in_use| !in_use.is_assumed).map(|in_use| in_use.line);
        steps.extend(skipped_versions(&catalog.name, known_line(before).zip(known_line(now))));
    }
    if facts.keeps_taints_and_labels {
        steps.extend(leftover_taints(before, now, catalog));
        steps.extend(leftover_labels(before, now, catalog));
    }
    steps.extend(leftover_addons(before, now, catalog));

    let remaining: BTreeSet<&String> = now.nodes.iter().map(|node| &node.name).collect();
    let gone =
        before.nodes.iter().filter(|node| node.origin.source_line().is_some() && !remaining.contains(&node.name));
    let gone = list(gone.map(|node| &node.name), "and");
    if !gone.is_empty() && !now.nodes.is_empty() {
        steps.push(Step::new(format!("{} does not remove {gone} by itself: {}", catalog.name, facts.remove_node)));
    }
    let replaced = list(details.nodes.iter().filter(|(_, node)| node.is_replaced).map(|(name, _)| name), "and");
    if !replaced.is_empty() {
        steps.push(Step::new(format!("the machines of {replaced} must be replaced: {}", facts.replace_nodes)));
    }
    steps
}

fn skipped_versions(product: &str, upgrade: Option<(Version, Version)>) -> Option<Step> {
    let (from, to) = upgrade?;
    let skipped = list(from.skipped_on_the_way_to(to), "and");
    let text = format!("{product} does not support skipping from {from} to {to}: upgrade through {skipped} first");
    (!skipped.is_empty()).then(|| Step::new(text))
}

/// The nodes that both sides have, each with its index in the head.
fn remaining<'a>(before: &'a Cluster, now: &'a Cluster) -> impl Iterator<Item = (usize, &'a NodeGroup, &'a NodeGroup)> {
    let old: BTreeMap<&str, &NodeGroup> = before.nodes.iter().map(|node| (node.name.as_str(), node)).collect();
    now.nodes.iter().enumerate().filter_map(move |(index, node)| Some((index, *old.get(node.name.as_str())?, node)))
}

/// A taint with a new value overwrites the old one, so only one whose key or effect goes is left.
fn leftover_taints(before: &Cluster, now: &Simulation, catalog: &Catalog) -> Vec<Step> {
    let mut by_taint: BTreeMap<String, (&Taint, Vec<usize>)> = BTreeMap::new();
    for (index, old, new) in remaining(before, now).filter(|(_, _, new)| new.unknown_taints.is_none()) {
        for NodeTaint { taint, .. } in old.taints.iter().filter(|taint| taint.origin.source_line().is_some()) {
            if !new.taints.iter().any(|kept| kept.has_key_and_effect_of(taint)) {
                by_taint.entry(label::show_taint(taint)).or_insert((taint, Vec::new())).1.push(index);
            }
        }
    }
    let step = |(shown, (taint, nodes)): (String, (&Taint, Vec<usize>))| {
        let repels = |addon: &PlacedAddon<'_>| {
            taint.effect != "PreferNoSchedule"
                && !addon.placement.pod.tolerations.iter().any(|toleration| tolerates(toleration, taint))
        };
        let repelled = now.running_addons().filter(|addon| !addon.manifest.object.is_static_pod()).filter(repels);
        let has_no_other_node = |addon: &PlacedAddon<'_>| {
            let mut eligible = addon.placement.verdicts.possible().peekable();
            eligible.peek().is_some() && eligible.all(|node| nodes.binary_search(&node).is_ok())
        };
        let strands: Vec<String> =
            repelled.filter(has_no_other_node).map(|addon| addon.short_name().to_owned()).collect();
        let command = format!("kubectl taint nodes {} {}:{}-", names(now, &nodes), taint.key, taint.effect);
        let mut text = format!("{} never removes a taint, so `{shown}` stays until you run `{command}`", catalog.name);
        if !strands.is_empty() {
            text += &format!("; until then, new pods of {} stay Pending", list(&strands, "and"));
        }
        Step { strands, ..Step::new(text) }
    };
    by_taint.into_iter().map(step).collect()
}

fn leftover_labels(before: &Cluster, now: &Cluster, catalog: &Catalog) -> Vec<Step> {
    let mut by_key: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, old, new) in remaining(before, now) {
        let declared = old.labels.iter().filter(|(_, label)| label.origin.source_line().is_some());
        for (key, _) in declared.filter(|(key, _)| new.label(key) == Label::Absent) {
            by_key.entry(key).or_default().push(index);
        }
    }
    let step = |(key, nodes): (&str, Vec<usize>)| {
        let command = format!("kubectl label nodes {} {key}-", names(now, &nodes));
        Step::new(format!("{} never removes a label, so `{key}` stays until you run `{command}`", catalog.name))
    };
    by_key.into_iter().map(step).collect()
}

/// For a command line. With many nodes, that would be too long to read.
fn names(cluster: &Cluster, nodes: &[usize]) -> String {
    const MOST_NAMED: usize = 8;
    let names: Vec<&str> = nodes.iter().map(|node| cluster.nodes[*node].name.as_str()).collect();
    if names.len() > MOST_NAMED { format!("{} …", names[..MOST_NAMED].join(" ")) } else { names.join(" ") }
}

/// The removed addons that keep running until someone deletes them. Static pods and Jobs do not
/// count: the former stop when their file goes, and the latter have finished.
fn leftover_addons(before: &Cluster, now: &Cluster, catalog: &Catalog) -> Vec<Step> {
    let kept: BTreeSet<&ObjectId> = now.manifests.iter().map(|manifest| &manifest.object.id).collect();
    let installed =
        before.manifests.iter().filter(|manifest| manifest.installer.is_some()).map(|manifest| &manifest.object);
    let keeps_running = |object: &Object| ["DaemonSet", "Deployment", "StatefulSet"].contains(&object.id.kind.as_str());
    let step = |object: &Arc<Object>| {
        let id = &object.id;
        let command = format!("kubectl -n {} delete {}/{}", id.namespace(), id.kind.to_lowercase(), id.name());
        let text = if object.is_network_plugin() {
            format!(
                "{} leaves the old network plugin running beside a new one: run `{command}`, and remove its files from each node",
                catalog.name
            )
        } else {
            format!("{} does not uninstall an addon: if {} still runs, run `{command}`", catalog.name, id.name())
        };
        Step { removes: Some(id.clone()), ..Step::new(text) }
    };
    installed.filter(|object| keeps_running(object) && !kept.contains(&object.id)).map(step).collect()
}

/// cluster-proportional-autoscaler copies `--default-params` into its ConfigMap only if that is absent.
fn autoscaler_parameters(id: &ObjectId, before: &Cluster, now: &Cluster) -> Option<Step> {
    let flag = |cluster: &Cluster, name: &str| {
        let pod = cluster.manifests.iter().find(|manifest| manifest.object.id == *id)?.object.pod()?;
        let mut words = pod
            .containers()
            .flat_map(|container| container.node.items_at(&["command"]).chain(container.node.items_at(&["args"])));
        words.find_map(|word| word.text().strip_prefix(name)).map(str::to_owned)
    };
    if flag(before, "--default-params=")? == flag(now, "--default-params=")? {
        return None;
    }
    let config_map = flag(now, "--configmap=").unwrap_or_else(|| id.name().to_owned());
    let command = format!("kubectl -n {} delete configmap {config_map}", id.namespace());
    Some(Step::new(format!(
        "{} reads its parameters only once, so the new ones apply only after `{command}`",
        id.name()
    )))
}
