//! The shape of `boot.toml`.

use std::sync::LazyLock;

use serde::Deserialize;
use wildmatch::WildMatch;

use super::addons::repositories;
use super::embedded;
use crate::kube::Object;

pub static BOOT: LazyLock<Boot> = LazyLock::new(|| embedded!("catalog/boot"));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Boot {
    pub service: Vec<Service>,
    provider: Vec<Provider>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    pub name: String,
    /// Every pod that is not on the host's network needs it.
    pub is_pod_network: bool,
    pub is_dns: bool,
    /// Every new node has these until the service is there.
    pub taints: Vec<String>,
    /// The keys of further taints that the service removes, if a node is declared with them.
    pub lifts: Vec<String>,
    /// What happens without it.
    pub loss: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// An addon is this provider if any of the next four fields matches it. `addons.toml` defines
    /// `family` and `per_node`.
    names: Vec<Pattern>,
    images: Vec<Pattern>,
    family: Option<String>,
    per_node: Option<String>,
    pub gives: Vec<String>,
    /// It serves only the node that it runs on.
    pub is_per_node: bool,
    /// What it needs besides the needs that can be read from its manifest.
    pub needs: Vec<Need>,
    /// It calls an outside API by name, and so needs the DNS that its `dnsPolicy` chooses.
    pub resolves_names: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Need {
    pub service: String,
    /// The distributions that meet this need in some other way.
    pub except_in: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(from = "String")]
struct Pattern(WildMatch);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(WildMatch::new(&text))
    }
}

impl Boot {
    pub fn service_called(&self, name: &str) -> usize {
        self.service.iter().position(|service| service.name == name).expect("the tests load every catalog")
    }

    pub fn provider(&self, object: &Object) -> Option<&Provider> {
        let (addon, workload) = (object.addon.as_ref()?, object.workload.as_ref()?);
        let images = repositories(object, workload);
        let is_same = |wanted: &Option<String>, other: &Option<String>| wanted.is_some() && wanted == other;
        self.provider.iter().find(|provider| {
            let is_provider = provider.names.iter().any(|name| name.0.matches(object.id.name()))
                || provider.images.iter().any(|pattern| images.iter().any(|image| pattern.0.matches(image)))
                || is_same(&provider.family, &addon.family)
                || is_same(&provider.per_node, &addon.per_node);
            is_provider && (!provider.is_per_node || workload.replicas.is_none())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::label::parse_taint;

    #[test]
    fn every_service_and_taint_that_is_named_exists() {
        for provider in &BOOT.provider {
            for name in provider.gives.iter().chain(provider.needs.iter().map(|need| &need.service)) {
                assert!(BOOT.service.iter().any(|service| service.name == *name), "{name}");
            }
        }
        assert!(BOOT.service.iter().flat_map(|service| &service.taints).all(|taint| parse_taint(taint).is_ok()));
    }
}
