//! The shape of `playbook.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::catalog::{Condition, Version, embedded};

pub static PLAYBOOK: LazyLock<Playbook> = LazyLock::new(|| embedded!("distro/kubespray/playbook"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Playbook {
    pub file_names: Vec<String>,
    pub old_groups: BTreeMap<String, String>,
    pub host_list: Vec<HostList>,
    pub renamed: BTreeMap<String, String>,
    pub retired: Vec<Retired>,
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
    pub since: Option<Version>,
    pub instead: Vec<String>,
}
