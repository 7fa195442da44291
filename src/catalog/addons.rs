//! Tells system addons from other workloads.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use wildmatch::WildMatch;

use super::embedded;
use crate::kube::{Addon, Object, ObjectId, StaticPod, Workload};

pub static ADDONS: LazyLock<Addons> = LazyLock::new(|| embedded!("catalog/addons"));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addons {
    pub namespaces: Vec<String>,
    priority_classes: Vec<String>,
    labels: Vec<String>,
    pub kubelet_labels: Vec<String>,
    pub runtime_labels: Vec<String>,
    pub transient_taints: Vec<String>,
    pub self_sufficient_nodes: Vec<String>,
    pub group_name_labels: Vec<String>,
    pub on_demand_labels: Vec<String>,
    pub generic_names: Vec<String>,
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
    matchers: Vec<Matcher>,
    all_workloads: bool,
    /// Whether some distribution installs the workload.
    is_installed: fn(&ObjectId) -> bool,
}

#[derive(Debug)]
struct Matcher {
    entry: AddonEntry,
    names: Vec<WildMatch>,
    namespace: Option<WildMatch>,
}

impl Matcher {
    fn new(entry: AddonEntry) -> Self {
        let names = entry.names.iter().map(|name| WildMatch::new(name)).collect();
        Self { names, namespace: entry.namespace.as_deref().map(WildMatch::new), entry }
    }

    fn matches(&self, id: &ObjectId, workload: &Workload) -> bool {
        if self.namespace.as_ref().is_some_and(|namespace| !namespace.matches(id.namespace())) {
            return false;
        }
        let mut labels = self.entry.pod_labels.iter().map(|label| split_label(label));
        self.names.iter().any(|name| name.matches(id.name()))
            || labels.any(|(key, value)| workload.scheduling.label(key) == Some(value))
    }
}

impl Recognizer {
    pub fn new(configured: Vec<AddonEntry>, all_workloads: bool, is_installed: fn(&ObjectId) -> bool) -> Self {
        let matchers = ADDONS.addon.iter().cloned().chain(configured).map(Matcher::new).collect();
        Self { matchers, all_workloads, is_installed }
    }

    /// Fills in `object.addon`, and names a fragment after the pod that it joins.
    pub fn recognize(&self, object: &mut Object) {
        let host = fragment_host(object);
        if let Some(host) = host {
            object.id.name = Some(host.to_owned());
            object.id.namespace = ADDONS.namespaces.first().cloned();
        }
        let Some(workload) = &object.workload else { return };
        let matching = self.matchers.iter().filter(|matcher| matcher.matches(&object.id, workload));
        let entries: Vec<&AddonEntry> = matching.map(|matcher| &matcher.entry).collect();
        let is_addon = !entries.is_empty()
            || self.all_workloads
            || is_marked(object, workload)
            || (object.id.namespace.is_some() && (self.is_installed)(&object.id));
        if !is_addon {
            return;
        }
        let mut addon = Addon {
            family: entries.iter().find_map(|entry| entry.family.clone()),
            is_core: entries.iter().any(|entry| entry.core),
            is_fragment: host.is_some(),
            ..Addon::default()
        };
        if workload.replicas.is_none() {
            addon.per_node = entries.iter().find_map(|entry| entry.per_node.clone());
        }
        if workload.kind == "Pod" && workload.scheduling.node_name.is_none() {
            let known = ADDONS.static_pods.iter().find(|(name, _)| WildMatch::new(name).matches(object.id.name()));
            addon.static_pod = known.map(|(_, nodes)| *nodes);
        }
        object.addon = Some(addon);
    }
}

fn fragment_host(object: &Object) -> Option<&'static str> {
    if object.id.name.is_some() || object.id.kind != "Pod" {
        return None;
    }
    let container = object.pod()?.containers().next()?;
    ADDONS.fragments.get(container.node.str_at(&["name"])?).map(String::as_str)
}

fn is_marked(object: &Object, workload: &Workload) -> bool {
    let priority_class = object.pod().and_then(|pod| pod.spec.str_at(&["priorityClassName"]));
    let has_label = |key: &str| {
        object.root().dig(&["metadata", "labels", key]).is_some() || workload.scheduling.label(key).is_some()
    };
    ADDONS.namespaces.iter().any(|namespace| namespace == object.id.namespace())
        || ADDONS.priority_classes.iter().any(|class| Some(class.as_str()) == priority_class)
        || ADDONS.labels.iter().any(|key| has_label(key))
}
