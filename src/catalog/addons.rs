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
    pub priority_classes: Vec<String>,
    labels: Vec<String>,
    pub predicted_label: String,
    pub kubelet_labels: Vec<String>,
    pub runtime_labels: Vec<String>,
    pub transient_taints: Vec<String>,
    pub self_sufficient_nodes: Vec<String>,
    pub group_name_labels: Vec<String>,
    pub on_demand_labels: Vec<String>,
    pub generic_names: Vec<String>,
    pub foreign_directories: Vec<String>,
    pub label_words: BTreeMap<String, String>,
    pub opaque_files: OpaqueFiles,
    charts: Vec<String>,
    api_groups: Vec<String>,
    pub common_apis: Vec<String>,
    pub release: Vec<Release>,
    pub operator: Vec<Operator>,
    addon: Vec<AddonEntry>,
    upstream: Vec<Upstream>,
    static_pods: BTreeMap<String, StaticPod>,
    fragments: BTreeMap<String, String>,
}

/// A kind of object that installs a Helm chart.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub group: String,
    pub kind: String,
    /// The fields that may name the chart.
    pub charts: Vec<String>,
    /// Where the values are listed, if the chart's name may be a parameter such as `{{ .chart }}`.
    pub parameters: Option<String>,
    /// How to have its pods checked.
    pub help: String,
}

/// A kind of object from which an operator makes an addon's pods.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operator {
    pub group: String,
    pub kind: String,
    pub makes: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AddonEntry {
    pub family: Option<String>,
    pub core: bool,
    pub per_node: Option<String>,
    /// The addon counts as `per_node` only if its pod uses the host network.
    pub per_node_needs_host_network: bool,
    /// A node can do without it.
    pub is_csi_plugin: bool,
    pub names: Vec<String>,
    pub namespace: Option<String>,
    pub pod_labels: Vec<String>,
    /// Without registry and tag.
    pub images: Vec<String>,
}

/// The requests that an addon's makers, or another distribution, give a container.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Upstream {
    addon: String,
    container: String,
    requests: BTreeMap<String, String>,
    source: String,
}

impl Addons {
    /// The request that upstream gives this container, and the name of that upstream.
    pub fn upstream_request(&self, addon: &str, container: &str, resource: &str) -> Option<(&str, &str)> {
        let is_for_container = |upstream: &&Upstream| {
            WildMatch::new(&upstream.container).matches(container) && WildMatch::new(&upstream.addon).matches(addon)
        };
        self.upstream
            .iter()
            .filter(is_for_container)
            .find_map(|upstream| Some((upstream.requests.get(resource)?.as_str(), upstream.source.as_str())))
    }

    /// Whether a change to the object may change what some addon does.
    pub fn may_be_configured_by(&self, object: &Object) -> bool {
        object.is_in_system_namespace() || self.api_groups.iter().any(|group| object.api_group().ends_with(group))
    }

    /// Whether a chart, given by its name, path or URL, is that of an addon.
    pub fn is_chart(&self, reference: &str) -> bool {
        let name = chart_name(reference);
        self.charts.iter().any(|chart| WildMatch::new(chart).matches(name))
    }
}

/// `reference` is a chart's name, path or URL.
pub fn chart_name(reference: &str) -> &str {
    let name = reference.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let name = name.split([':', '@']).next().unwrap_or_default();
    // An archive is called NAME-VERSION.tgz.
    name.strip_suffix(".tgz").and_then(|stem| stem.rsplit_once('-')).map_or(name, |(name, _)| name)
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

    fn matches_image(&self, repository: &str) -> bool {
        let ends_with = |known: &String| {
            repository
                .strip_suffix(known.as_str())
                .is_some_and(|registry| registry.is_empty() || registry.ends_with('/'))
        };
        self.entry.images.iter().any(ends_with)
    }
}

/// The images of a long-running pod, without their tags. Jobs are left out, because a Job may use
/// an addon's image only for the tools in it.
pub(super) fn repositories<'a>(object: &'a Object, workload: &Workload) -> Vec<&'a str> {
    let Some(pod) = object.pod().filter(|_| !workload.is_job()) else { return Vec::new() };
    let mut repositories = Vec::new();
    for image in pod.spec.items_at(&["containers"]).filter_map(|container| container.str_at(&["image"])) {
        let name_start = image.rfind('/').unwrap_or(0);
        repositories.push(&image[..image[name_start..].find([':', '@']).map_or(image.len(), |tag| name_start + tag)]);
    }
    repositories
}

/// The name under which a CSI node plugin registers, from the path of its socket.
fn csi_driver(object: &Object) -> &str {
    let volumes = object.pod().into_iter().flat_map(|pod| pod.spec.items_at(&["volumes"]));
    for path in volumes.filter_map(|volume| volume.str_at(&["hostPath", "path"])) {
        let mut below_plugins = path.split(['/', '\\']).skip_while(|part| *part != "plugins").skip(1);
        if let Some(driver) = below_plugins.find(|part| !part.is_empty()) {
            return driver;
        }
    }
    object.id.name()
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
        // A Helm hook runs once, during an install or upgrade, so no node depends on it.
        if object.root().dig(&["metadata", "annotations", "helm.sh/hook"]).is_some() && !self.all_workloads {
            return;
        }
        let matching = self.matchers.iter().filter(|matcher| matcher.matches(&object.id, workload));
        let mut entries: Vec<&AddonEntry> = matching.map(|matcher| &matcher.entry).collect();
        // Fall back on images only if the name gave no family, because addons bundle one another's
        // images.
        if entries.iter().all(|entry| entry.family.is_none()) {
            let repositories = repositories(object, workload);
            let by_image =
                self.matchers.iter().find(|matcher| repositories.iter().any(|image| matcher.matches_image(image)));
            entries.extend(by_image.map(|matcher| &matcher.entry));
        }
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
            let on_host_network =
                object.pod().and_then(|pod| pod.spec.get("hostNetwork")?.as_bool()).unwrap_or_default();
            let mut serving = entries.iter().filter(|entry| on_host_network || !entry.per_node_needs_host_network);
            addon.per_node = serving.find_map(|entry| entry.per_node.clone());
            if addon.per_node.is_none() && entries.iter().any(|entry| entry.is_csi_plugin) {
                addon.per_node = Some(format!("volumes of {}", csi_driver(object)));
                addon.is_csi_plugin = true;
            }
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

/// Hints for a file whose content cannot be read.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpaqueFiles {
    pub extensions: Vec<String>,
    pub cluster_words: Vec<String>,
    pub secret_words: Vec<String>,
    pub keys: Vec<String>,
}
