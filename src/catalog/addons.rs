//! Tells system addons from other workloads.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use wildmatch::WildMatch;

use super::{KOPS, KUBESPRAY, embedded};
use crate::kube::{Addon, Object, StaticPod};

pub static ADDONS: LazyLock<Addons> = LazyLock::new(|| embedded!("catalog/addons"));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addons {
    namespaces: Vec<String>,
    priority_classes: Vec<String>,
    labels: Vec<String>,
    pub kubelet_labels: Vec<String>,
    pub runtime_labels: Vec<String>,
    pub transient_taints: Vec<String>,
    pub self_sufficient_nodes: Vec<String>,
    addon: Vec<AddonEntry>,
    static_pods: BTreeMap<String, StaticPod>,
    fragments: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AddonEntry {
    pub family: Option<String>,
    pub core: bool,
    pub per_node: Option<String>,
    pub names: Vec<String>,
    pub namespace: Option<String>,
    pub pod_labels: Vec<String>,
}

/// `key=value`, or a key with an empty value.
pub fn split_label(label: &str) -> (&str, &str) {
    label.split_once('=').unwrap_or((label, ""))
}

#[derive(Debug)]
pub struct Recognizer {
    entries: Vec<(AddonEntry, Vec<WildMatch>)>,
    all_workloads: bool,
}

impl Recognizer {
    pub fn new(configured: Vec<AddonEntry>, all_workloads: bool) -> Self {
        let with_patterns = |entry: AddonEntry| {
            let patterns = entry.names.iter().map(|name| WildMatch::new(name)).collect();
            (entry, patterns)
        };
        Self { entries: ADDONS.addon.iter().cloned().chain(configured).map(with_patterns).collect(), all_workloads }
    }

    /// Fills in `object.addon`, and names a fragment after the pod that it joins.
    pub fn recognize(&self, object: &mut Object) {
        let host = fragment_host(object);
        if let Some(host) = host {
            object.id.name = Some(host.to_owned());
            object.id.namespace = ADDONS.namespaces.first().cloned();
        }
        let Some(workload) = &object.workload else { return };
        let has_pod_label = |label: &String| {
            let (key, value) = split_label(label);
            workload.scheduling.label(key) == Some(value)
        };
        let matching = self.entries.iter().filter(|(entry, names)| {
            entry.namespace.as_ref().is_none_or(|namespace| WildMatch::new(namespace).matches(object.id.namespace()))
                && (names.iter().any(|name| name.matches(object.id.name()))
                    || entry.pod_labels.iter().any(has_pod_label))
        });
        let entries: Vec<&AddonEntry> = matching.map(|(entry, _)| entry).collect();
        if entries.is_empty() && !self.all_workloads && !is_marked(object) {
            return;
        }
        let is_bare_pod = workload.kind == "Pod" && workload.scheduling.node_name.is_none();
        let static_pod =
            ADDONS.static_pods.iter().find(|(name, _)| is_bare_pod && WildMatch::new(name).matches(object.id.name()));
        object.addon = Some(Addon {
            family: entries.iter().find_map(|entry| entry.family.clone()),
            is_core: entries.iter().any(|entry| entry.core),
            per_node: entries.iter().find_map(|entry| entry.per_node.clone()).filter(|_| workload.replicas.is_none()),
            static_pod: static_pod.map(|(_, place)| *place),
            is_fragment: host.is_some(),
        });
    }
}

fn fragment_host(object: &Object) -> Option<&'static str> {
    let pod = object.pod().filter(|_| object.id.name.is_none() && object.id.kind == "Pod")?;
    ADDONS.fragments.get(pod.containers().next()?.node.str_at(&["name"])?).map(String::as_str)
}

fn is_marked(object: &Object) -> bool {
    let priority_class = object.pod().and_then(|pod| pod.spec.str_at(&["priorityClassName"]));
    let on_pods = |key: &str| object.workload.as_ref().is_some_and(|workload| workload.scheduling.label(key).is_some());
    ADDONS.namespaces.iter().any(|namespace| namespace == object.id.namespace())
        || ADDONS.priority_classes.iter().any(|class| Some(class.as_str()) == priority_class)
        || ADDONS.labels.iter().any(|key| object.root().dig(&["metadata", "labels", key]).is_some() || on_pods(key))
        || [&*KOPS, &*KUBESPRAY]
            .iter()
            .any(|distro| object.id.namespace.is_some() && distro.knows(&object.id).is_some())
}
