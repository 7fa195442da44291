//! The labels and taints that each host of an inventory ends up with.
//!
//! Mirrors the `node-label` and `node-taint` roles of kubespray 2.32.

use std::collections::{BTreeMap, BTreeSet};

use super::{CLUSTER, LABELS, Settings, TAINTS, WORKERS, edit_target};
use crate::ansible::{self, Variable, Variables, python};
use crate::catalog::{HostList, KUBESPRAY, Version, split_label};
use crate::cluster::{Knowledge, NodeGroup, SourceFault, SourceFaultKind, Spot};
use crate::distro::{Declared, Lookup, RuntimeLabels, Source, source_fault};
use crate::finding::{Edit, Fix};
use crate::kube::label;
use crate::text::Place;
use crate::words::code;
use crate::yaml::edit::Change;
use crate::yaml::{Kind, Node};

const TASK_FAILS: &str = "kubectl refuses it, so the playbook fails at this host";

/// Keyed by position, as many hosts share one definition.
#[derive(Default)]
struct Remarks {
    faults: BTreeMap<String, SourceFault>,
    notices: BTreeSet<String>,
}

/// Adds what kubeadm and kubespray give to a host that is in these groups.
pub fn add_roles(node: &mut NodeGroup, is_in: impl Fn(&str) -> bool, kubernetes: Option<Version>) {
    for role in KUBESPRAY
        .role
        .iter()
        .filter(|role| role.kubernetes.contains(kubernetes) && role.names.iter().any(|name| is_in(name)))
    {
        node.add_labels(&role.labels);
        if !is_in(WORKERS) {
            node.add_taints(&role.taints);
        }
    }
}

pub fn declare(source: &Settings, runtime_labels: &RuntimeLabels) -> Declared {
    let inventory = &source.inventory;
    let kubernetes = match source.lookup("kube_version", false) {
        Lookup::Set(version) => Version::parse(version.value.node().raw().trim_matches(['"', '\''])),
        _ => None,
    };
    let groups = KUBESPRAY.role.iter().flat_map(|role| &role.names).map(String::as_str).chain([WORKERS]);
    let members: BTreeMap<&str, BTreeSet<usize>> =
        groups.map(|group| (group, inventory.members(group).into_iter().collect())).collect();
    let host_lists = host_lists(source);
    let mut remarks = Remarks::default();
    let hosts: Vec<(usize, Vec<&Variables>)> =
        inventory.members(CLUSTER).into_iter().map(|host| (host, inventory.layers_of_host(host))).collect();
    let mut nodes = Vec::new();
    for (host, layers) in &hosts {
        let name = match ansible::Lookup::of("kube_override_hostname", layers) {
            ansible::Lookup::Defined(name) if name.opacity().is_none() && !name.value.node().text().is_empty() => {
                name.value.node().text()
            }
            _ => inventory.host_name(*host),
        };
        let mut node = NodeGroup::declared(name, runtime_labels);
        node.spot = inventory.host_location(*host).map(Spot::Located);
        node.labels.insert(label::HOSTNAME.to_owned(), name.to_lowercase());
        add_roles(&mut node, |group| members.get(group).is_some_and(|members| members.contains(host)), kubernetes);
        for (list, hosts) in &host_lists {
            match hosts {
                Some(hosts) if !hosts.contains(inventory.host_name(*host)) => {}
                Some(_) => {
                    node.add_labels(&list.labels);
                    node.add_taints(&list.taints);
                }
                None => node.maybe_labels.extend(list.labels.iter().map(|label| split_label(label).0.to_owned())),
            }
        }
        remarks.read(&mut node, LABELS, layers);
        remarks.read(&mut node, TAINTS, layers);
        nodes.push(node);
    }
    [LABELS, TAINTS].into_iter().for_each(|name| remarks.find_overridden(name, &hosts));
    Declared {
        nodes,
        faults: remarks.faults.into_values().collect(),
        notices: remarks.notices.into_iter().collect(),
        ..Declared::default()
    }
}

/// The lists that are switched on, each with its hosts where those can be read.
fn host_lists(source: &Settings) -> Vec<(&'static HostList, Option<BTreeSet<String>>)> {
    let inventory = &source.inventory;
    let with_hosts = |list: &'static HostList| {
        let is_on = source.meets(&list.when);
        let hosts = match source.lookup(&list.variable, false) {
            Lookup::Set(hosts) => Some(hosts.value.node().items().map(|host| host.text().to_owned()).collect()),
            Lookup::Opaque { .. } => None,
            Lookup::Unset => Some(
                list.default_group
                    .iter()
                    .flat_map(|group| inventory.members(group))
                    .map(|host| inventory.host_name(host).to_owned())
                    .collect(),
            ),
        };
        (is_on != Some(false)).then(|| (list, is_on.and(hosts)))
    };
    KUBESPRAY.host_list.iter().filter_map(with_hosts).collect()
}

fn spot(variable: &Variable, part: Node<'_>) -> Spot {
    variable.ini.clone().map_or_else(|| Spot::Node(variable.value.to(part)), Spot::Located)
}

impl Remarks {
    fn report(&mut self, variable: &Variable, part: Node<'_>, wording: [&str; 3]) -> &mut SourceFault {
        let mut fault = source_fault(SourceFaultKind::NodeSetting, variable.locate(part), &variable.name, wording);
        fault.field = format!("{}/{}", variable.name, part.path_from(variable.value.node()));
        self.faults.entry(format!("{} {}", fault.location, fault.field)).or_insert(fault)
    }

    fn doubt(&mut self, at: &Place, name: &str, because: &str) {
        self.notices.insert(format!(
            "{at}: {name} {because}, so it counts as unknown; `addonlint render kubespray` resolves it"
        ));
    }

    fn read(&mut self, node: &mut NodeGroup, name: &str, layers: &[&Variables]) {
        let mut give_up = |node: &mut NodeGroup, at: Place, because| {
            self.doubt(&at, name, because);
            if name == LABELS { node.knowledge = Knowledge::Partial } else { node.taints_unknown = true }
        };
        let variable = match ansible::Lookup::of(name, layers) {
            ansible::Lookup::Undefined => return,
            ansible::Lookup::MaybeIn(vault) => return give_up(node, vault.location(), "may be in this encrypted file"),
            ansible::Lookup::Defined(variable) => variable,
        };
        let value = variable.value.node();
        let (wanted, form) = if name == LABELS {
            (Kind::Map, "write `key: value` pairs")
        } else {
            (Kind::List, "write a list of `key=value:Effect` strings")
        };
        match variable.opacity() {
            Some(because) if value.kind() != Kind::Map || value.entries().any(|(key, _)| key.text().contains("{{")) => {
                give_up(node, variable.locate_name(), because);
            }
            _ if value.kind() != wanted && !value.is_empty() => {
                let problem = format!("{name} is {}, not {}", value.kind().described(), wanted.described());
                self.report(
                    variable,
                    value,
                    [&problem, "kubespray skips it without a message, so the nodes get none of it", form],
                );
            }
            _ => {}
        }
        if name == LABELS {
            value.entries().for_each(|(key, value)| self.read_label(node, variable, key, value));
        } else {
            value
                .items()
                .filter(|item| !item.text().contains("{{") && !item.is_vault())
                .for_each(|item| self.read_taint(node, variable, item));
        }
    }

    fn read_label(&mut self, node: &mut NodeGroup, variable: &Variable, key: Node<'_>, value: Node<'_>) {
        let (name, text) = (python::str(key), python::str(value));
        if let Some(because) = (Variable { value: variable.value.to(value), ..variable.clone() })
            .opacity()
            .or(name.contains("{{").then_some("holds Jinja"))
        {
            self.doubt(&variable.locate(key), &format!("the label {}", code(&name)), because);
            return node.maybe_labels.push(name);
        }
        if let Some(fault) = label::label_problem(&name, &text) {
            self.report(
                variable,
                value,
                [&format!("this node label is invalid: {fault}"), TASK_FAILS, "use letters, digits, `-`, `_` and `.`"],
            );
            return;
        }
        node.set_label(&name, &text, spot(variable, value));
        let meant = if value.is_null() { "" } else { value.raw() };
        if value.kind() != Kind::String && meant != text && variable.ini.is_none() {
            let problem = format!(
                "the nodes get the label {}, not {}",
                code(&format!("{name}={text}")),
                code(&format!("{name}={meant}"))
            );
            let effect =
                "Ansible prints the value as Python does, so a selector for the value as written matches no node";
            let (target, path) = edit_target(variable);
            self.report(variable, value, [&problem, effect, &format!("quote it: \"{meant}\"")]).remedy.fix =
                Fix::Edits(vec![Edit { target, path: path.key(key.text()), change: Change::Set(meant.into()) }]);
        }
    }

    fn read_taint(&mut self, node: &mut NodeGroup, variable: &Variable, item: Node<'_>) {
        // kubectl reads a trailing `-` as "remove this taint".
        if item.text().ends_with('-') {
            return;
        }
        match item.as_str().ok_or_else(|| "it is not a string".to_owned()).and_then(label::parse_taint) {
            Ok(taint) => node.declare_taint(taint, Some(spot(variable, item))),
            Err(fault) => {
                _ = self.report(
                    variable,
                    item,
                    [&format!("this taint is invalid: {fault}"), TASK_FAILS, "write `key=value:Effect`"],
                )
            }
        }
    }

    /// Ansible replaces such a variable whole. A small group that loses to a large one is an accident.
    fn find_overridden(&mut self, name: &str, hosts: &[(usize, Vec<&Variables>)]) {
        let definitions = |layers: &'_ [&'_ Variables]| {
            layers.iter().filter_map(|layer| layer.defined.get(name)).map(std::ptr::from_ref).collect::<Vec<_>>()
        };
        let mut reach: BTreeMap<*const Variable, usize> = BTreeMap::new();
        hosts
            .iter()
            .flat_map(|(_, layers)| definitions(layers))
            .for_each(|variable| *reach.entry(variable).or_default() += 1);
        for (_, layers) in hosts {
            let mut all = layers.iter().rev().filter_map(|layer| layer.defined.get(name));
            let Some(winner) = all.next().filter(|winner| winner.opacity().is_none()) else { continue };
            let is_narrower =
                |loser: &&Variable| reach[&std::ptr::from_ref(*loser)] < reach[&std::ptr::from_ref(winner)];
            for loser in all
                .filter(is_narrower)
                .filter(|loser| !loser.value.node().is_empty() && !loser.value.node().same_value(winner.value.node()))
            {
                let problem = format!("this {name} is replaced by the one at {}", winner.locate_name());
                let effect = "Ansible does not merge the two, so these hosts get none of what is written here";
                self.report(
                    loser,
                    loser.value.node(),
                    [&problem, effect, "make this group a child of the other, or move the value to host_vars"],
                );
            }
        }
    }
}
