//! The shape of `playbook.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::catalog::{Condition, Lifetime, embedded};

pub static PLAYBOOK: LazyLock<Playbook> = LazyLock::new(|| embedded!("distro/kubespray/playbook"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Playbook {
    pub file_names: Vec<String>,
    pub common_file_names: Vec<String>,
    pub checkout_marks: Vec<String>,
    pub shipped_directories: Vec<String>,
    pub checksums: Vec<ChecksumsFile>,
    pub shipped_inventory: ShippedInventory,
    pub sample_words: Vec<String>,
    pub not_inventories: Vec<String>,
    pub telling_switches: Vec<String>,
    pub bool_filtered: Vec<String>,
    pub kubelet_flags: Vec<KubeletFlags>,
    pub old_groups_fail: Lifetime,
    pub addon_variables: Vec<AddonPrefixes>,
    pub patch_targets: Vec<String>,
    pub pod_security: PodSecurity,
    pub old_groups: BTreeMap<String, String>,
    pub host_list: Vec<HostList>,
    pub renamed: BTreeMap<String, String>,
    pub retired: Vec<Retired>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChecksumsFile {
    pub path: String,
    pub releases: Lifetime,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShippedInventory {
    pub directory: String,
    pub host: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PodSecurity {
    pub switches: Vec<String>,
    pub plugins: String,
    pub level: Words,
    pub namespaces: Words,
    pub runtime_classes: Words,
}

/// A variable that holds a word or a list of them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    pub name: String,
    pub default: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostList {
    pub variable: String,
    pub default_group: Option<String>,
    pub when: Condition,
    pub labels: Vec<String>,
    pub taints: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retired {
    pub names: Vec<String>,
    pub because: String,
    pub instead: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KubeletFlags {
    pub variable: String,
    pub group: String,
    #[serde(default)]
    pub releases: Lifetime,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddonPrefixes {
    pub prefixes: Vec<String>,
    #[serde(default)]
    pub when: Condition,
}
