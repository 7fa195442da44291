//! The labels and taints that each host of an inventory ends up with.
//!
//! Mirrors the `node-label` and `node-taint` roles of kubespray 2.32.

use std::collections::{BTreeMap, BTreeSet};

use super::playbook::{HostList, KubeletFlags, PLAYBOOK};
use super::settings::{InventorySettings, edit_point, why_unknown};
use super::{CATALOG, CLUSTER, LABELS, TAINTS, WORKERS, kubelet_flags};
use crate::ansible::{self, HostVariables, Variable, python};
use crate::base::words::code;
use crate::catalog::{Version, split_label};
use crate::kube::label;
use crate::model::{
    Description, Lookup, NodeGroup, NodeSettingOutcome, Origin, RuntimeLabels, Settings, Switches, Unknown,
    WrittenSetting,
};
use crate::yaml::{FieldPath, Kind, Node};

/// The labels and taints that do not work as written. Keyed by place, so that a definition that many
/// hosts share is reported once.
#[derive(Default)]
struct Faults(BTreeMap<String, WrittenSetting<NodeSettingOutcome>>);

/// A list of hosts whose feature is turned on, or may be.
struct ActiveList {
    list: &'static HostList,
    /// `None` if the hosts, or whether the feature is on, are unknown.
    hosts: Option<BTreeSet<String>>,
}

/// Adds what kubeadm and kubespray give to a host that is in these groups.
pub fn add_roles(node: &mut NodeGroup, is_in: impl Fn(&str) -> bool, kubernetes: Option<Version>) {
    for role in &CATALOG.role {
        if role.kubernetes.contains(kubernetes) && role.names.iter().any(|name| is_in(name)) {
            node.add_labels(&role.labels, &Origin::Default);
            // A control-plane host that is also a worker is not tainted.
            if !is_in(WORKERS) {
                node.add_taints(&role.taints, &Origin::Default);
            }
        }
    }
}

pub fn describe(settings: &InventorySettings, runtime_labels: &RuntimeLabels, description: &mut Description) {
    let inventory = &settings.inventory;
    let groups = CATALOG.role.iter().flat_map(|role| &role.names).map(String::as_str).chain([WORKERS]);
    let members: BTreeMap<&str, BTreeSet<usize>> =
        groups.map(|group| (group, inventory.members(group).into_iter().collect())).collect();
    let lists = active_lists(settings, description);
    let mut faults = Faults::default();
    let mut hosts = Vec::new();
    for host in inventory.members(CLUSTER) {
        let variables = inventory.variables_of_host(host);
        let name = &node_name(&variables).unwrap_or_else(|| inventory.host_name(host).to_owned());
        let mut node = NodeGroup::declared(name, Origin::Source(inventory.host_place(host)), runtime_labels);
        node.set_label(label::HOSTNAME, &name.to_lowercase(), Origin::Default);
        let is_in = |group: &str| members.get(group).is_some_and(|members| members.contains(&host));
        add_roles(&mut node, is_in, description.kubernetes);
        for list in &lists {
            list.apply(&mut node, inventory.host_name(host));
        }
        let is_read = |flags: &&KubeletFlags| {
            (flags.group == CLUSTER || is_in(&flags.group))
                && description.release.is_none_or(|in_use| flags.releases.contains(in_use.checked_as))
        };
        for flags in PLAYBOOK.kubelet_flags.iter().filter(is_read) {
            let refused = kubelet_flags::apply(&mut node, &flags.variable, &variables);
            faults.0.extend(refused.into_iter().map(|fault| (fault.place.to_string(), fault)));
        }
        faults.read_labels(&mut node, settings, &variables);
        faults.read_taints(&mut node, settings, &variables);
        description.source_nodes.push(node);
        hosts.push(variables);
    }
    for name in [LABELS, TAINTS] {
        faults.find_overridden(name, &hosts);
    }
    description.node_settings.extend(faults.0.into_values());
}

fn node_name(variables: &HostVariables<'_>) -> Option<String> {
    let ansible::Lookup::Defined(variable) = variables.lookup("kube_override_hostname") else { return None };
    let name = variables.resolve(&variable.value);
    let name = name.node();
    if why_unknown(name).is_some() || name.text().is_empty() { None } else { Some(name.text().to_owned()) }
}

fn active_lists(settings: &InventorySettings, description: &Description) -> Vec<ActiveList> {
    let Some(switches) = Switches::new(settings, description) else { return Vec::new() };
    let inventory = &settings.inventory;
    let mut lists = Vec::new();
    for list in &PLAYBOOK.host_list {
        let hosts = match (switches.meets(&list.when), settings.lookup(&list.variable, false)) {
            (Some(false), _) => continue,
            (None, _) | (_, Lookup::Unknown(_)) => None,
            (_, Lookup::Set(hosts)) if hosts.unknown_part.is_some() => None,
            (_, Lookup::Set(hosts)) => Some(hosts.value.node().items().map(|host| host.text().to_owned()).collect()),
            (_, Lookup::Unset) => {
                let members = list.default_group.iter().flat_map(|group| inventory.members(group));
                Some(members.map(|host| inventory.host_name(host).to_owned()).collect())
            }
        };
        lists.push(ActiveList { list, hosts });
    }
    lists
}

impl ActiveList {
    fn apply(&self, node: &mut NodeGroup, host: &str) {
        let HostList { labels, taints, .. } = self.list;
        match &self.hosts {
            Some(hosts) if hosts.contains(host) => {
                node.add_labels(labels, &Origin::Default);
                node.add_taints(taints, &Origin::Default);
            }
            Some(_) => {}
            None => {
                node.maybe_labels.extend(labels.iter().map(|label| split_label(label).0.to_owned()));
                node.maybe_taints.extend(taints.iter().map(|taint| split_label(taint).0.to_owned()));
            }
        }
    }
}

impl Faults {
    fn report(
        &mut self,
        variable: &Variable,
        part: Node<'_>,
        outcome: NodeSettingOutcome,
    ) -> &mut WrittenSetting<NodeSettingOutcome> {
        let place = variable.value.place_of(part);
        let identity = format!("{}/{}", variable.name, part.path_from(variable.value.node()));
        let entry = self.0.entry(format!("{place} {identity}"));
        entry.or_insert(WrittenSetting { identity, ..WrittenSetting::new(place, &variable.name, outcome) })
    }

    /// The definitions of the variable that apply to a host. If one is not of the `wanted` kind, it is
    /// reported and none is returned. Fails if the variable's value is unknown.
    fn definitions_of_kind(
        &mut self,
        name: &str,
        wanted: Kind,
        settings: &InventorySettings,
        variables: &HostVariables<'_>,
    ) -> Result<Vec<Variable>, Box<Unknown>> {
        if settings.definition(name, variables)?.is_none() {
            return Ok(Vec::new());
        }
        let follow =
            |definition: &Variable| Variable { name: name.to_owned(), value: variables.follow(&definition.value) };
        let definitions: Vec<Variable> = variables.definitions(name).into_iter().map(follow).collect();
        let Some(variable) = definitions.iter().find(|definition| definition.value.node().kind() != wanted) else {
            return Ok(definitions);
        };
        let value = variable.value.node();
        if let Some(reason) = why_unknown(value) {
            return Err(Box::new(Unknown::new(name, reason, variable.value.key_place())));
        }
        if !value.is_empty() {
            self.report(
                variable,
                value,
                NodeSettingOutcome::WrongType { section: name.to_owned(), found: value.kind(), wanted },
            );
        }
        Ok(Vec::new())
    }

    fn read_labels(&mut self, node: &mut NodeGroup, settings: &InventorySettings, variables: &HostVariables<'_>) {
        match self.definitions_of_kind(LABELS, Kind::Map, settings, variables) {
            Ok(definitions) => {
                for variable in &definitions {
                    for (key, _) in variable.value.node().entries() {
                        self.read_label(node, variable, key, variables);
                    }
                }
            }
            Err(unknown) => node.unknown_labels = Some(unknown),
        }
    }

    fn read_label(&mut self, node: &mut NodeGroup, variable: &Variable, key: Node<'_>, variables: &HostVariables<'_>) {
        let value = key.value();
        let resolved = variables.resolve(&variable.value.to(value));
        let name = python::str(key);
        let text = python::str(resolved.node());
        let unknown = |reason| Unknown::new(format!("the label {}", code(&name)), reason, variable.value.place_of(key));
        if let Some(reason) = why_unknown(key) {
            node.unknown_labels = Some(Box::new(unknown(reason)));
            return;
        }
        if let Some(reason) = why_unknown(resolved.node()) {
            return node.set_unknown_label(&name, unknown(reason));
        }
        if let Some(problem) = label::label_problem(&name, &text) {
            self.report(variable, value, NodeSettingOutcome::InvalidLabel(problem.to_string()));
            return;
        }
        let label = node.set_label(&name, &text, Origin::Source(variable.value.place_of(value)));
        // Ansible prints a non-string as Python does, so `true` reaches the node as `True`.
        let meant = if value.is_null() { "" } else { value.raw() };
        if value.kind() != Kind::String && meant != text && variable.value.is_in_file {
            label.was = Some(meant.into());
            let outcome = NodeSettingOutcome::LabelIsReprinted { key: name, written: meant.to_owned(), printed: text };
            let at = edit_point(variable).join(&FieldPath::default().key(key.text()).0);
            self.report(variable, value, outcome).edit_point = Some(at);
        }
    }

    fn read_taints(&mut self, node: &mut NodeGroup, settings: &InventorySettings, variables: &HostVariables<'_>) {
        match self.definitions_of_kind(TAINTS, Kind::List, settings, variables) {
            Ok(definitions) => {
                for variable in &definitions {
                    for item in variable.value.node().items() {
                        self.read_taint(node, variable, item, variables);
                    }
                }
            }
            Err(unknown) => node.unknown_taints = Some(unknown),
        }
    }

    fn read_taint(
        &mut self,
        node: &mut NodeGroup,
        variable: &Variable,
        written: Node<'_>,
        variables: &HostVariables<'_>,
    ) {
        let place = variable.value.place_of(written);
        let resolved = variables.resolve(&variable.value.to(written));
        let item = resolved.node();
        if let Some(reason) = why_unknown(item) {
            node.unknown_taints = Some(Box::new(Unknown::new("a taint", reason, place)));
            return;
        }
        // kubectl reads a trailing `-` as "remove this taint".
        if item.text().ends_with('-') {
            return;
        }
        match label::parse_taint_item(item) {
            Ok(taint) => node.declare_taint(taint, Origin::Source(place)),
            Err(problem) => _ = self.report(variable, written, NodeSettingOutcome::InvalidTaint(problem.to_string())),
        }
    }

    /// Reports a definition that another group overrides. Ansible replaces such a variable rather
    /// than merging it, and it is usually a mistake when a large group's value replaces a small
    /// group's.
    fn find_overridden(&mut self, name: &str, hosts: &[HostVariables<'_>]) {
        let mut host_counts: BTreeMap<*const Variable, usize> = BTreeMap::new();
        for variable in hosts.iter().flat_map(|host| &host.layers).filter_map(|layer| layer.defined.get(name)) {
            *host_counts.entry(variable).or_default() += 1;
        }
        let host_count = |variable: &Variable| host_counts[&std::ptr::from_ref(variable)];
        for host in hosts {
            let mut strongest_first = host.layers.iter().rev().filter_map(|layer| layer.defined.get(name));
            let Some(winner) = strongest_first.next() else { continue };
            if why_unknown(winner.value.node()).is_some() || (host.merges_hashes && winner.value.node().is_map()) {
                continue;
            }
            for loser in strongest_first.filter(|loser| host_count(loser) < host_count(winner)) {
                let value = loser.value.node();
                if value.is_empty() || value.same_value(winner.value.node()) {
                    continue;
                }
                self.report(loser, value, NodeSettingOutcome::ReplacedBy(winner.value.key_place()));
            }
        }
    }
}
