//! Admission webhooks that block the very pods that they need in order to answer.
//!
//! Mirrors the matching of `admission/plugin/webhook` in the API server. What is unknown is taken
//! not to match.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::selects;
use crate::kube::{Object, decode};
use crate::model::{Cluster, Manifest};
use crate::yaml::Node;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// A webhook that fails closed, and must admit a pod before its own server can answer.
pub struct BlockingWebhook<'a> {
    /// The index of its configuration among the cluster's manifests.
    pub configuration: usize,
    pub webhook: Node<'a>,
    pub server: &'a Manifest,
    /// The server itself, or else the network plugin.
    pub blocked: &'a Manifest,
}

pub fn is_configuration(object: &Object) -> bool {
    object.id.kind.ends_with("WebhookConfiguration") && object.api_version == "admissionregistration.k8s.io/v1"
}

/// At most one for each configuration.
pub fn blocking(cluster: &Cluster) -> impl Iterator<Item = BlockingWebhook<'_>> {
    let manifests = cluster.manifests.iter().enumerate();
    let configurations = manifests.filter(|(_, manifest)| is_configuration(&manifest.object));
    configurations.filter_map(|(configuration, manifest)| {
        let webhooks = manifest.object.root().items_at(&["webhooks"]);
        webhooks.filter(|webhook| fails_closed_on_new_pods(*webhook)).find_map(|webhook| {
            let server = server_of(webhook, manifest, cluster)?;
            let needs_network = !server.object.pod()?.is_on_host_network();
            let plugins = cluster.manifests.iter().filter(|other| needs_network && other.object.is_network_plugin());
            let blocked = [server].into_iter().chain(plugins).find(|workload| sees(webhook, workload, cluster))?;
            Some(BlockingWebhook { configuration, webhook, server, blocked })
        })
    })
}

fn fails_closed_on_new_pods(webhook: Node<'_>) -> bool {
    let lists = |rule: Node<'_>, field: &str, value: &str| {
        rule.items_at(&[field]).any(|item| [value, "*", "*/*"].contains(&item.text()))
    };
    let covers_new_pods = |rule: Node<'_>| {
        lists(rule, "apiGroups", "")
            && lists(rule, "apiVersions", "v1")
            && lists(rule, "resources", "pods")
            && lists(rule, "operations", "CREATE")
            && rule.str_at(&["scope"]) != Some("Cluster")
    };
    webhook.uncertain_part().is_none()
        && webhook.str_at(&["failurePolicy"]).is_none_or(|policy| policy == "Fail")
        && webhook.items_at(&["matchConditions"]).next().is_none()
        && webhook.items_at(&["rules"]).any(covers_new_pods)
}

/// The workload behind the webhook's Service.
fn server_of<'a>(webhook: Node<'_>, configuration: &Manifest, cluster: &'a Cluster) -> Option<&'a Manifest> {
    let target = webhook.dig(&["clientConfig", "service"])?;
    let (name, namespace) = (target.str_at(&["name"])?, target.str_at(&["namespace"])?);
    let in_namespace = cluster.manifests.iter().filter(|manifest| {
        manifest.object.id.namespace() == namespace && cluster.are_together(manifest, configuration)
    });
    let service =
        in_namespace.clone().find(|manifest| manifest.object.is("", "Service") && manifest.object.id.name() == name)?;
    let selector = service.object.root().dig(&["spec", "selector"]).filter(|selector| !selector.is_empty())?;
    in_namespace.into_iter().find(|manifest| {
        let Some(workload) = &manifest.object.workload else { return false };
        selector.entries().all(|(key, value)| workload.scheduling.label(key.text()) == Some(value.text()))
    })
}

/// Whether the API server sends the workload's new pods to the webhook.
fn sees(webhook: Node<'_>, manifest: &Manifest, cluster: &Cluster) -> bool {
    let Some(workload) = manifest.object.workload.as_ref().filter(|_| !manifest.object.is_static_pod()) else {
        return false;
    };
    let selector = |field: &str| webhook.get(field).map(|node| decode::<LabelSelector>(node).0).unwrap_or_default();
    let (by_namespace, by_pod) = (selector("namespaceSelector"), selector("objectSelector"));

    let name = manifest.object.id.namespace();
    let mut objects = cluster.manifests.iter().map(|other| &other.object);
    let namespace = objects.find(|object| object.is("", "Namespace") && object.id.name() == name);
    let knows_namespace_labels = namespace.is_some() || keys_of(&by_namespace).all(|key| key == NAME_LABEL);
    // A prediction lacks the labels that the distribution adds to all its pods.
    let knows_pod_labels = !manifest.is_predicted() || keys_of(&by_pod).next().is_none();
    knows_namespace_labels
        && knows_pod_labels
        && selects(&by_namespace, |key| if key == NAME_LABEL { Some(name) } else { namespace?.label(key) })
        && selects(&by_pod, |key| workload.scheduling.label(key))
}

fn keys_of(selector: &LabelSelector) -> impl Iterator<Item = &String> {
    let of_expressions = selector.match_expressions.iter().flatten().map(|expression| &expression.key);
    selector.match_labels.iter().flatten().map(|(key, _)| key).chain(of_expressions)
}
