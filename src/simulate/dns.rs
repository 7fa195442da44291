//! The addresses that the parts of cluster DNS use, from the manifests or else from the source.

use std::net::IpAddr;

use crate::base::text::placeholder;
use crate::kube::Object;
use crate::model::{Checker, Cluster, Manifest, Role};
use crate::yaml::{self, Node};

const SERVICE_NAMES: [&str; 2] = ["kube-dns", "coredns"];
const KUBELET_CONFIG: &str = "KubeletConfiguration";
const PROXY_CONFIG: &str = "KubeProxyConfiguration";

pub struct DnsAddresses<'a> {
    /// What the kubelet gives pods as their resolver.
    pub kubelet: Option<String>,
    pub service: Option<String>,
    /// The Service among the manifests, by its index, with its `clusterIP`.
    pub written_service: Option<(usize, Node<'a>)>,
    pub service_range: Option<String>,
    pub proxy_mode: Option<String>,
}

/// A node-local cache that takes addresses on each node.
pub struct Cache<'a> {
    pub manifest: usize,
    /// The argument that lists the addresses.
    pub argument: Node<'a>,
    pub addresses: Vec<&'a str>,
}

/// Whether the object is a ConfigMap with the configuration of the kubelet or of kube-proxy.
pub fn holds_component_config(object: &Object) -> bool {
    [KUBELET_CONFIG, PROXY_CONFIG].iter().any(|kind| config_text(object, kind).is_some())
}

fn config_text<'a>(object: &'a Object, kind: &str) -> Option<&'a str> {
    if !object.is("", "ConfigMap") || !object.is_in_system_namespace() {
        return None;
    }
    object.root().entries_at(&["data"]).map(|(_, value)| value.text()).find(|text| text.contains(kind))
}

/// Whether the manifest surely reaches the cluster, and the user rather than the distribution wrote it.
fn is_the_users(manifest: &Manifest) -> bool {
    manifest.role != Role::Render && !manifest.is_conditional
}

impl<'a> DnsAddresses<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let checker = cluster.source_switches().and_then(Checker::new);
        let in_source = |name: &str| checker?.text(name);
        let in_config = |kind: &str, pointer: &str| {
            let text = cluster.manifests.iter().find_map(|manifest| config_text(&manifest.object, kind))?;
            let config = yaml::to_json(text);
            config.pointer(pointer)?.as_str().filter(|value| !placeholder::is_in(value)).map(str::to_owned)
        };
        let written_service = cluster.manifests.iter().enumerate().find_map(|(index, manifest)| {
            let object = &manifest.object;
            let is_dns = object.is("", "Service")
                && object.is_in_system_namespace()
                && SERVICE_NAMES.contains(&object.id.name());
            let address = object.root().dig(&["spec", "clusterIP"]).filter(|_| is_dns && is_the_users(manifest))?;
            address.text().parse::<IpAddr>().is_ok().then_some((index, address))
        });
        Self {
            kubelet: in_config(KUBELET_CONFIG, "/clusterDNS/0").or_else(|| in_source("kubelet DNS address")),
            service: written_service
                .map(|(_, address)| address.text().to_owned())
                .or_else(|| in_source("DNS Service address")),
            written_service,
            service_range: in_source("Service range"),
            proxy_mode: in_config(PROXY_CONFIG, "/mode").or_else(|| in_source("kube-proxy mode")),
        }
    }
}

/// The node-local caches that the user installs. A distribution's cache is left out, since the
/// distribution computes its addresses.
pub fn caches(cluster: &Cluster) -> impl Iterator<Item = Cache<'_>> {
    cluster.manifests.iter().enumerate().filter_map(|(index, manifest)| {
        let object = &manifest.object;
        if object.addon.as_ref()?.family.as_deref() != Some("nodelocaldns") || !is_the_users(manifest) {
            return None;
        }
        let containers = object.pod()?.containers().map(|container| container.node);
        let words: Vec<Node<'_>> =
            containers.flat_map(|node| node.items_at(&["command"]).chain(node.items_at(&["args"]))).collect();
        // Cilium can redirect the Service to the cache, which then takes no address itself.
        if words.iter().any(|word| word.text().ends_with("-setupinterface=false")) {
            return None;
        }
        let at = words.iter().position(|word| word.text().trim_start_matches('-').starts_with("localip"))?;
        let argument = if words[at].text().contains('=') { words[at] } else { *words.get(at + 1)? };
        let addresses: Vec<&str> = argument.text().rsplit('=').next()?.split(',').map(str::trim).collect();
        let is_literal = addresses.iter().all(|address| address.parse::<IpAddr>().is_ok());
        is_literal.then_some(Cache { manifest: index, argument, addresses })
    })
}
