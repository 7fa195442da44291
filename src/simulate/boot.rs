//! Simulates the order in which a new cluster comes up. Each step starts the addons whose needs are
//! met. Those provide services, such as the pod network, that let more addons start in the next
//! step. `catalog/boot.toml` says what each addon needs and provides.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Taint;

use super::placement::Candidate;
use super::{PlacedAddon, Simulation};
use crate::catalog::{BOOT, Provider};
use crate::kube::label::{parse_taint, show_taint};

/// Why an addon needs a service.
#[derive(Clone, Debug, PartialEq)]
pub enum Why {
    Inherent,
    NotOnHostNetwork,
    Taint(Taint),
    DnsPolicy,
}

#[derive(Clone, Debug)]
pub struct Need {
    /// An index into the catalog's services.
    pub service: usize,
    pub why: Why,
}

/// One link of a deadlock: an addon that gives a service, and what it waits for.
pub struct Wait<'a> {
    pub addon: PlacedAddon<'a>,
    pub gives: usize,
    pub need: Need,
}

pub struct Deadlock<'a> {
    /// Each waits for the next, and the last for the first.
    pub cycle: Vec<Wait<'a>>,
    pub nodes: Vec<usize>,
}

struct ProviderAddon<'a> {
    addon: PlacedAddon<'a>,
    provider: &'static Provider,
    gives: Vec<usize>,
}

/// Nodes with the same providers and startup taints, which therefore boot in the same order.
struct NodeKind {
    nodes: Vec<usize>,
    /// The providers that may run there.
    providers: Vec<usize>,
    /// Each taint that a node starts with, and the service that takes it off.
    taints: Vec<(Taint, usize)>,
    /// For each service, the step after which it is available. `None` while it is missing.
    available_after: Vec<Option<u32>>,
}

pub struct Boot<'a> {
    cluster: &'a Simulation,
    providers: Vec<ProviderAddon<'a>>,
    kinds: Vec<NodeKind>,
    kind_of: Vec<usize>,
}

impl<'a> Boot<'a> {
    pub fn of(cluster: &'a Simulation) -> Self {
        let mut providers = Vec::new();
        for addon in cluster.placed().filter(|addon| addon.placement.replicas != Some(0)) {
            if let Some(provider) = BOOT.provider(&addon.manifest.object) {
                let gives = provider.gives.iter().map(|name| BOOT.service_called(name)).collect();
                providers.push(ProviderAddon { addon, provider, gives });
            }
        }
        let mut boot = Self { cluster, providers, kinds: Vec::new(), kind_of: Vec::new() };
        let mut known = BTreeMap::new();
        for (index, node) in cluster.nodes.iter().enumerate() {
            let may_run =
                |provider_addon: &usize| !boot.providers[*provider_addon].addon.placement.verdicts[index].is_excluded();
            let providers: Vec<usize> = (0..boot.providers.len()).filter(may_run).collect();
            let taints: Vec<String> = node.startup_taints.iter().map(show_taint).collect();
            let kind = *known.entry((providers.clone(), taints)).or_insert(boot.kinds.len());
            if kind == boot.kinds.len() {
                boot.kinds.push(boot.new_kind(providers, &node.startup_taints));
            }
            boot.kinds[kind].nodes.push(index);
            boot.kind_of.push(kind);
        }
        let mut step = 1;
        while boot.advance(step) {
            step += 1;
        }
        boot
    }

    fn new_kind(&self, providers: Vec<usize>, declared: &[Taint]) -> NodeKind {
        let mut kind = NodeKind { nodes: Vec::new(), providers, taints: Vec::new(), available_after: Vec::new() };
        for (index, service) in BOOT.service.iter().enumerate() {
            let is_awaited = self.providers_of(index, &kind).next().is_some();
            // If no known addon provides a service, assume that something else does from the start.
            kind.available_after.push(if is_awaited { None } else { Some(0) });
            let always = service.taints.iter().filter_map(|text| parse_taint(text).ok());
            let also = declared.iter().filter(|taint| service.lifts.contains(&taint.key)).cloned();
            kind.taints.extend(always.chain(also).map(|taint| (taint, index)));
        }
        kind
    }

    /// The indices of the providers that could bring the service to a node of this kind.
    fn providers_of(&self, service: usize, kind: &NodeKind) -> impl Iterator<Item = usize> {
        (0..self.providers.len()).filter(move |index| {
            let ProviderAddon { addon, provider, gives } = &self.providers[*index];
            let reaches = if provider.is_per_node {
                kind.providers.contains(index)
            } else {
                !addon.placement.verdicts.exclude_all()
            };
            gives.contains(&service) && reaches
        })
    }

    /// Starts every provider whose needs are met. Returns whether any service became available.
    fn advance(&mut self, step: u32) -> bool {
        let mut started = Vec::new();
        for (index, kind) in self.kinds.iter().enumerate() {
            let can_start = |provider_addon: &&usize| self.unmet(**provider_addon, kind).is_empty();
            started.extend(kind.providers.iter().filter(can_start).map(|provider_addon| (*provider_addon, index)));
        }
        let mut has_changed = false;
        for (provider_addon, started_on) in started {
            let ProviderAddon { provider, gives, .. } = &self.providers[provider_addon];
            let served = if provider.is_per_node { started_on..started_on + 1 } else { 0..self.kinds.len() };
            for kind in &mut self.kinds[served] {
                for service in gives {
                    has_changed |= kind.available_after[*service].is_none();
                    kind.available_after[*service].get_or_insert(step);
                }
            }
        }
        has_changed
    }

    fn unmet(&self, provider_addon: usize, kind: &NodeKind) -> Vec<Need> {
        let ProviderAddon { addon, provider, .. } = self.providers[provider_addon];
        let mut needs = self.needs(addon, Some(provider), kind);
        needs.retain(|need| kind.available_after[need.service].is_none());
        needs
    }

    /// The services that the addon waits for on this kind of node. A field whose value is unknown
    /// adds no need, so that it cannot cause a false deadlock.
    fn needs(&self, addon: PlacedAddon<'_>, provider: Option<&Provider>, kind: &NodeKind) -> Vec<Need> {
        let PlacedAddon { manifest, placement, index } = addon;
        let mut needs = Vec::new();
        let Some(pod) = manifest.object.pod() else { return needs };
        if !self.cluster.is_running(index) || manifest.object.is_fragment() {
            return needs;
        }
        if !manifest.object.is_static_pod() && !manifest.is_unknown("tolerations") {
            let candidate = Candidate::of(addon);
            for (taint, service) in kind.taints.iter().filter(|(taint, _)| candidate.is_repelled_by(taint)) {
                needs.push(Need { service: *service, why: Why::Taint(taint.clone()) });
            }
        }
        if manifest.is_unknown("hostNetwork") {
            return needs;
        }
        let policy = pod.spec.str_at(&["dnsPolicy"]).unwrap_or("ClusterFirst");
        let uses_cluster_dns =
            policy == "ClusterFirstWithHostNet" || (policy == "ClusterFirst" && !placement.pod.host_network);
        let needs_dns = provider.is_some_and(|provider| provider.resolves_names)
            && uses_cluster_dns
            && !manifest.is_unknown("dnsPolicy");
        for (service, definition) in BOOT.service.iter().enumerate() {
            if definition.is_pod_network && !placement.pod.host_network {
                needs.push(Need { service, why: Why::NotOnHostNetwork });
            } else if definition.is_dns && needs_dns {
                needs.push(Need { service, why: Why::DnsPolicy });
            }
        }
        let distribution = self.cluster.settings.as_deref().map(|settings| settings.catalog()).or(manifest.installer);
        for need in provider.iter().flat_map(|provider| &provider.needs) {
            if distribution.is_none_or(|catalog| !need.except_in.contains(&catalog.name)) {
                needs.push(Need { service: BOOT.service_called(&need.service), why: Why::Inherent });
            }
        }
        needs
    }

    /// The step in which the addon starts on that node, from 1 on. `None` if it never does.
    pub fn step_of(&self, addon: PlacedAddon<'_>, node: usize) -> Option<u32> {
        let kind = &self.kinds[self.kind_of[node]];
        let provider = self
            .providers
            .iter()
            .find(|provider_addon| provider_addon.addon.index == addon.index)
            .map(|provider_addon| provider_addon.provider);
        let mut last = 0;
        for need in self.needs(addon, provider, kind) {
            last = last.max(kind.available_after[need.service]?);
        }
        Some(last + 1)
    }

    /// The services that a node gets from an addon, each with the step that brings it.
    pub fn arrivals(&self, node: usize) -> impl Iterator<Item = (&'static str, u32)> {
        let services = BOOT.service.iter().zip(&self.kinds[self.kind_of[node]].available_after);
        services.filter_map(|(service, step)| Some((service.name.as_str(), step.filter(|step| *step > 0)?)))
    }

    /// Each cycle of addons that wait for one another, once. An addon that waits for a cycle
    /// without being part of it, as CoreDNS does, is left out.
    pub fn deadlocks(&self) -> Vec<Deadlock<'a>> {
        let mut found: BTreeMap<BTreeSet<usize>, Deadlock<'a>> = BTreeMap::new();
        for (index, kind) in self.kinds.iter().enumerate() {
            for service in (0..BOOT.service.len()).filter(|service| kind.available_after[*service].is_none()) {
                let cycle = self.cycle_from(service, index);
                let members = cycle.iter().map(|wait| wait.addon.index).collect();
                found.entry(members).or_insert(Deadlock { cycle, nodes: Vec::new() }).nodes.extend(&kind.nodes);
            }
        }
        let mut deadlocks: Vec<Deadlock<'a>> =
            found.into_values().filter(|deadlock| !deadlock.cycle.is_empty()).collect();
        for deadlock in &mut deadlocks {
            deadlock.nodes.sort_unstable();
            deadlock.nodes.dedup();
        }
        deadlocks
    }

    /// Follows a missing service to the provider with the fewest unmet needs, then follows one of
    /// those needs, and so on until a service repeats. Empty if the chain ends without a cycle.
    fn cycle_from(&self, mut service: usize, mut kind: usize) -> Vec<Wait<'a>> {
        let mut path: Vec<Wait<'a>> = Vec::new();
        loop {
            if let Some(start) = path.iter().position(|wait| wait.gives == service) {
                return path.split_off(start);
            }
            let mut candidates = Vec::new();
            for provider_addon in self.providers_of(service, &self.kinds[kind]) {
                let is_eligible = |other: &usize| {
                    self.kinds[*other].providers.contains(&provider_addon)
                        && (*other == kind || !self.providers[provider_addon].provider.is_per_node)
                };
                let eligible_nodes = (0..self.kinds.len()).filter(is_eligible);
                candidates.extend(eligible_nodes.map(|eligible_kind| {
                    (provider_addon, eligible_kind, self.unmet(provider_addon, &self.kinds[eligible_kind]))
                }));
            }
            let Some((provider_addon, eligible_kind, unmet)) =
                candidates.into_iter().min_by_key(|(_, _, unmet)| unmet.len())
            else {
                return Vec::new();
            };
            // Prefer a need that closes the cycle, so that the finding names as few addons as
            // possible.
            let closes = |need: &Need| need.service == service || path.iter().any(|wait| wait.gives == need.service);
            let Some(need) = unmet.into_iter().min_by_key(|need| (need.service != service, !closes(need))) else {
                return Vec::new();
            };
            let gives = std::mem::replace(&mut service, need.service);
            path.push(Wait { addon: self.providers[provider_addon].addon, gives, need });
            kind = eligible_kind;
        }
    }

    /// DaemonSets that the whole cluster waits for, and that no node can run.
    pub fn stranded(&self) -> impl Iterator<Item = (PlacedAddon<'a>, usize)> {
        let daemon_sets = self.providers.iter().filter(|provider_addon| {
            provider_addon.addon.placement.replicas.is_none() && !provider_addon.provider.is_per_node
        });
        daemon_sets.filter_map(|provider_addon| {
            let is_missing = |service: &&usize| {
                !BOOT.service[**service].taints.is_empty()
                    && self.kinds.iter().all(|kind| self.providers_of(**service, kind).next().is_none())
            };
            Some((provider_addon.addon, *provider_addon.gives.iter().find(is_missing)?))
        })
    }
}
