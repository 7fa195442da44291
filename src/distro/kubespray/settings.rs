//! An inventory's variables, as kubespray's templates see them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::patches::{self, Patches};
use super::playbook::PLAYBOOK;
use super::stamp::Stamp;
use super::{CATALOG, CLUSTER, CLUSTER_PARTS, CONTROL_PLANE, DERIVED, ETCD, WORKERS};
use crate::ansible::{self, HostVariables, Inventory, Scope, Variable, Variables, is_jinja, python};
use crate::base::text::{Place, placeholder};
use crate::catalog::{Catalog, ReleaseInUse, Version};
use crate::finding::{EditPoint, Target};
use crate::model::{Defined, Description, Etcd, InsertionPoint, Lookup, Settings, Unknown, UnknownReason};
use crate::workspace::Workspace;
use crate::yaml::{Dialect, FieldPath, Kind, Located, Node, emit};

/// Where the sample inventory keeps the cluster's settings.
const USUAL_FILE: &str = "k8s-cluster.yml";

/// Ansible's own variable for the hosts of each group.
const HOSTS_OF: &str = "groups";
/// kubespray's variable for the members of the group `etcd`.
const ETCD_HOSTS: &str = "etcd_hosts";

const DEFAULT_POD_PREFIX: u32 = 18;
const DEFAULT_NODE_PREFIX: u32 = 24;
const DEFAULT_MAX_PODS: u32 = 110;

pub struct InventorySettings {
    pub inventory: Inventory,
    /// The first control-plane host, with whose variables the addons are rendered.
    pub renderer: Option<usize>,
    worker: Option<usize>,
    stamp: Option<Arc<Stamp>>,
    patches: Patches,
}

impl InventorySettings {
    pub fn new(inventory: Inventory, stamp: Option<Arc<Stamp>>) -> Self {
        let is_literal = |host: &usize| !placeholder::is_in(inventory.host_name(*host));
        let first = |group| inventory.members(group).first().copied().filter(is_literal);
        Self { renderer: first(CONTROL_PLANE), worker: first(WORKERS), inventory, stamp, patches: Patches::default() }
    }

    pub fn read_patches(&mut self, workspace: &Workspace, description: &mut Description) {
        self.patches = Patches::read(&self.variables(false), self.directory(), workspace, description);
    }

    /// The files of the patch directory, once [`Self::read_patches`] has read them.
    pub fn patch_files(&self) -> Vec<PathBuf> {
        self.patches.files.clone()
    }

    pub fn etcd(&self) -> Option<Etcd> {
        let hosts = self.inventory.members(ETCD);
        let place = self.inventory.host_place(*hosts.first()?);
        Some(Etcd {
            name: ETCD.to_owned(),
            members: hosts.into_iter().map(|host| self.inventory.host_name(host).to_owned()).collect(),
            place,
        })
    }

    /// What Ansible calls `inventory_dir`.
    pub fn directory(&self) -> &Path {
        self.inventory.variable_sources.directories.last().map_or(Path::new(""), PathBuf::as_path)
    }

    pub fn variables(&self, per_host: bool) -> HostVariables<'_> {
        // Kubelet settings are read on each host; addons are rendered once.
        let host = if per_host { self.worker.or(self.renderer) } else { self.renderer };
        match host {
            Some(host) => self.inventory.variables_of_host(host),
            None => self.inventory.variables_of_groups(&with_old_names(&[CLUSTER, CONTROL_PLANE])),
        }
    }

    /// The groups and hosts that kubespray's plays reach. The others are for other roles.
    pub fn scopes_of_cluster(&self) -> Vec<&Scope> {
        let mut hosts = [CLUSTER, ETCD].map(|group| self.inventory.members(group)).concat();
        hosts.sort_unstable();
        hosts.dedup();
        self.inventory.scopes_of(&hosts, &with_old_names(&[&CLUSTER_PARTS[..], &[CLUSTER, ETCD]].concat()))
    }

    pub fn layers_of_cluster(&self) -> Vec<&Variables> {
        self.scopes_of_cluster().into_iter().flat_map(Scope::layers).chain([&self.inventory.extra]).collect()
    }

    /// The text of every value that holds Jinja.
    pub fn templates(&self) -> Vec<&str> {
        let everywhere = self.inventory.scopes().flat_map(Scope::layers).chain([&self.inventory.extra]);
        let values = everywhere.flat_map(|layer| layer.defined.values()).map(|variable| variable.value.node());
        values.flat_map(Node::subtree).filter(|part| is_jinja(*part)).map(Node::text).collect()
    }

    pub fn kubernetes(&self) -> Option<Version> {
        let lookup = self.lookup("kube_version", false);
        Version::parse(lookup.defined()?.value.node().raw().trim_matches(['"', '\'']))
    }

    /// An inventory that names no version gets the newest that its release has.
    pub fn default_kubernetes(&self, in_use: ReleaseInUse) -> Option<Version> {
        let is_known = !in_use.is_assumed && in_use.line == in_use.checked_as.line;
        let is_unset = matches!(self.lookup("kube_version", false), Lookup::Unset);
        if is_known && is_unset {
            DERIVED.releases.kubernetes_of(in_use.checked_as).map(|[_, newest]| newest)
        } else {
            None
        }
    }

    pub fn traits(&self) -> BTreeMap<&'static str, Value> {
        let control_plane = self.inventory.members(CONTROL_PLANE).len();
        let hosts = self.inventory.members(CLUSTER).len();
        let number = |name: &str, default: u32| match self.lookup(name, false) {
            Lookup::Set(defined) => defined.value.node().text().rsplit('/').next()?.parse().ok(),
            Lookup::Unset => Some(default),
            Lookup::Unknown(_) => None,
        };
        let node_prefix = number("kube_network_node_prefix", DEFAULT_NODE_PREFIX);
        // Each node gets one block of the pod range, and no pod gets a block's first or last address.
        let blocks =
            || 1_usize.checked_shl(node_prefix?.saturating_sub(number("kube_pods_subnet", DEFAULT_POD_PREFIX)?));
        let addresses = || Some(1_u32.checked_shl(32_u32.checked_sub(node_prefix?)?)?.saturating_sub(2));
        let pods = number("kubelet_max_pods", DEFAULT_MAX_PODS);
        BTreeMap::from([
            ("more hosts than blocks", blocks().is_some_and(|blocks| hosts > blocks).into()),
            (
                "more pods than addresses",
                addresses().zip(pods).is_some_and(|(addresses, pods)| pods > addresses).into(),
            ),
            ("one node", (hosts == 1).into()),
            ("no plain workers", (hosts > 0 && hosts == control_plane).into()),
            ("control-plane hosts", control_plane.max(1).into()),
        ])
    }

    /// The inventory does not hold what `-e` gave to the render, unless it is given again.
    fn given_to_render(&self, variable: &str) -> Option<Unknown> {
        let stamp = self.stamp.as_ref().filter(|stamp| stamp.extra_variables.iter().any(|name| name == variable))?;
        if self.inventory.extra.defined.contains_key(variable) {
            return None;
        }
        Some(Unknown::new(variable, UnknownReason::ExtraVariable, stamp.place.clone()))
    }

    /// The definition of a variable that wins, or why none can be read.
    pub fn definition<'a>(
        &self,
        name: &str,
        variables: &HostVariables<'a>,
    ) -> Result<Option<&'a Variable>, Box<Unknown>> {
        if let Some(unknown) = self.given_to_render(name) {
            return Err(Box::new(unknown));
        }
        match variables.lookup(name) {
            ansible::Lookup::Defined(variable) => Ok(Some(variable)),
            ansible::Lookup::Undefined => Ok(None),
            ansible::Lookup::MaybeIn(file) => {
                Err(Box::new(Unknown::new(name, UnknownReason::EncryptedFile, file.clone())))
            }
        }
    }
}

fn with_old_names(groups: &[&'static str]) -> Vec<&'static str> {
    let old = PLAYBOOK.old_groups.iter().filter(|(_, new)| groups.contains(&new.as_str()));
    old.map(|(old, _)| old.as_str()).chain(groups.iter().copied()).collect()
}

/// Why a value cannot be known without running Ansible, if so.
pub fn why_unknown(value: Node<'_>) -> Option<UnknownReason> {
    for part in value.subtree() {
        if part.is_vault() || placeholder::is_encrypted(part.text()) {
            return Some(UnknownReason::Encrypted);
        }
        if is_jinja(part) {
            return Some(UnknownReason::Jinja);
        }
        if placeholder::is_in(part.text()) {
            return Some(UnknownReason::Placeholder);
        }
    }
    value.uncertain_part().map(|_| UnknownReason::Template)
}

/// The part of a value at `path`, or the unknown value that may hold it.
pub fn value_below(variables: &HostVariables<'_>, mut value: Located, path: &FieldPath) -> Option<Located> {
    for step in &path.0 {
        value = variables.follow(&value);
        match value.node().follow(std::slice::from_ref(step)) {
            (part, []) => value = value.to(part),
            (whole, _) if whole.kind().is_scalar() && why_unknown(whole).is_some() => break,
            _ => return None,
        }
    }
    Some(value)
}

/// What a value amounts to once its references are filled in.
pub fn judged(name: &str, value: Located, edit: Result<EditPoint, &'static str>) -> Lookup {
    let Some(reason) = why_unknown(value.node()) else {
        return Lookup::Set(Defined { value, edit, unknown_part: None });
    };
    let unknown = Unknown::new(name, reason, value.key_place());
    if value.node().kind().is_scalar() {
        Lookup::Unknown(unknown)
    } else {
        Lookup::Set(Defined::in_part(value, unknown))
    }
}

pub fn edit_point(variable: &Variable) -> EditPoint {
    let start = variable.value.start.clone();
    if variable.value.is_in_file {
        EditPoint { target: Target::Yaml(start, Dialect::Ansible), path: variable.value.path() }
    } else {
        EditPoint { target: Target::Ini(start), path: FieldPath::default().key(&variable.name) }
    }
}

impl Settings for InventorySettings {
    fn catalog(&self) -> &'static Catalog {
        &CATALOG
    }

    fn spelling(&self, name: &str) -> String {
        name.split('/').next().unwrap_or(name).to_owned()
    }

    fn snippet(&self, name: &str, value: Value) -> Value {
        match patches::Field::parse(name) {
            Some(field) => self.patches.snippet(&field, value),
            None => emit::nest(&FieldPath::parse(name).0, value),
        }
    }

    /// Each variable has its value for each group or host that sets it, under the key `@NAME`.
    fn written(&self) -> Value {
        let mut written = json!({});
        let scopes = self
            .scopes_of_cluster()
            .into_iter()
            .flat_map(|scope| scope.layers().map(|layer| (scope.name.as_str(), layer)));
        for (scope, layer) in scopes.chain([("-e", &self.inventory.extra)]) {
            // `k8s-cluster` and `k8s_cluster` have the same hosts, so the renaming changes no value.
            let scope = scope.replace('-', "_");
            // How Ansible reaches a host has no bearing on the cluster.
            for variable in layer.defined.values().filter(|variable| !variable.name.starts_with("ansible_")) {
                written[&variable.name][format!("@{scope}")] = variable.value.node().to_json();
            }
        }
        for group in [CONTROL_PLANE, WORKERS] {
            let members: BTreeSet<&str> =
                self.inventory.members(group).into_iter().map(|host| self.inventory.host_name(host)).collect();
            written[HOSTS_OF][group] = json!(members);
        }
        // Its own name keeps this from the addons that only count their nodes.
        let etcd_hosts: BTreeSet<&str> =
            self.inventory.members(ETCD).into_iter().map(|host| self.inventory.host_name(host)).collect();
        written[ETCD_HOSTS] = json!(etcd_hosts);
        written
    }

    fn lookup(&self, name: &str, per_host: bool) -> Lookup {
        let variables = self.variables(per_host);
        if let Some(field) = patches::Field::parse(name) {
            return self.patches.lookup(&field, &variables);
        }
        let (variable_name, below) = name.split_once('.').unwrap_or((name, ""));
        let variable = match self.definition(variable_name, &variables) {
            Ok(Some(variable)) => variable,
            Ok(None) => return Lookup::Unset,
            Err(unknown) => return Lookup::Unknown(Unknown { what: name.to_owned(), ..*unknown }),
        };
        let below = FieldPath::parse(below);
        let whole = variables.written(variable_name).unwrap_or_else(|| variable.value.clone());
        let Some(value) = value_below(&variables, whole, &below) else { return Lookup::Unset };
        let value = variables.resolve(&value);
        let is_as_written =
            Arc::ptr_eq(&value.document, &variable.value.document) && variable.value.node().contains(value.node().id());
        let edit = if variable.value.start.file().is_none() {
            Err("it is given on the command line")
        } else if is_as_written {
            Ok(edit_point(variable).join(&below.0))
        } else {
            Err("its value comes from other variables")
        };
        judged(name, value, edit)
    }

    fn insertion_point(&self, name: &str) -> Option<InsertionPoint> {
        if patches::Field::parse(name).is_some() {
            return None;
        }
        let inventory = &self.inventory;
        // Files beside the last inventory source outrank those beside earlier ones.
        let files = |group| {
            let beside = inventory.group_scope(group).map(|scope| scope.beside.as_slice()).unwrap_or_default();
            beside.iter().rev().map(|layer| layer.files.as_slice()).find(|files| !files.is_empty()).unwrap_or_default()
        };
        let edit = |file: &Place| EditPoint {
            target: Target::Yaml(file.clone(), Dialect::Ansible),
            path: FieldPath::parse(name),
        };
        let is_plain = |file: &&Located| file.node().get("sops").is_none();
        let usual = files(CLUSTER).iter().find(|file| file.start.file_name() == USUAL_FILE);
        if let Some(file) = usual.into_iter().chain(files(CLUSTER)).chain(files("all")).find(is_plain) {
            let first_line = file.node().entries().next().map_or(file.start.clone(), |(key, _)| file.place_of(key));
            return Some(InsertionPoint { place: first_line.without_excerpt(), edit: edit(&file.start) });
        }
        let directory = inventory.variable_sources.directories.last()?;
        let new_file = Place::of_file(&directory.join("group_vars").join(CLUSTER).join(USUAL_FILE));
        Some(InsertionPoint { place: inventory.texts.first()?.file.clone(), edit: edit(&new_file) })
    }

    fn interpolate(&self, value: Node<'_>) -> String {
        python::printed(value)
    }

    fn is_referred_to(&self, name: &str) -> bool {
        self.templates().iter().any(|text| text.contains(name))
    }

    /// As in a `when:`, where any text is true.
    fn is_on(&self, name: &str, value: Node<'_>) -> bool {
        if PLAYBOOK.bool_filtered.iter().any(|filtered| filtered == name) {
            return matches!(value.text().to_lowercase().as_str(), "true" | "yes" | "on" | "1");
        }
        match value.kind() {
            Kind::String => !value.text().is_empty(),
            Kind::Bool | Kind::Int | Kind::Float => !matches!(value.text(), "false" | "0"),
            Kind::Null | Kind::List | Kind::Map => !value.is_empty(),
        }
    }
}
