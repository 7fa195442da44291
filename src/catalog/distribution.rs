//! The shape of `kops.toml` and `kubespray.toml`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

use super::{Range, Version};
use crate::kube::ObjectId;
use crate::yaml::FieldPath;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Distro {
    pub name: String,
    /// What users edit, as it reads in a sentence.
    pub source: String,
    /// What lasts where there is no setting for a request.
    pub remedies: String,
    file_prefixes: Vec<String>,
    file_names: Vec<String>,
    /// In the name of a Terraform data file, these show that it declares no nodes or settings.
    manifest_marks: Vec<String>,
    /// Labels that the distribution puts on what it renders.
    pub object_labels: Vec<String>,
    /// The values of switches that are left unset.
    pub defaults: BTreeMap<String, toml::Value>,
    /// Prefixes of v1alpha2 paths, and what they became.
    pub v1alpha3: BTreeMap<String, String>,
    pub nodeup: BTreeMap<String, String>,
    pub cloud_labels: CloudLabels,
    pub old_groups: BTreeMap<String, String>,
    pub role: Vec<Role>,
    pub host_list: Vec<HostList>,
    pub renamed: BTreeMap<String, String>,
    pub retired: Vec<Retired>,
    fixed: BTreeMap<String, Vec<String>>,
    pub workload: Vec<WorkloadEntry>,
}

/// Node labels that depend on the cloud.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CloudLabels {
    /// Holds the group's name, and is set unasked on `group_name_clouds`.
    pub group_name: String,
    pub group_name_clouds: Vec<String>,
    /// An instance tag with this prefix becomes a label.
    pub tag_prefix: String,
}

/// Switches and the values that they must have. `true` also accepts a section that is present.
pub type Condition = BTreeMap<String, toml::Value>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Role {
    pub names: Vec<String>,
    #[serde(flatten)]
    pub kubernetes: Range,
    pub size: Option<u32>,
    pub labels: Vec<String>,
    pub maybe_labels: Vec<String>,
    pub taints: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostList {
    pub variable: String,
    pub default_group: Option<String>,
    pub when: Condition,
    pub labels: Vec<String>,
    pub taints: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retired {
    pub names: Vec<String>,
    pub because: String,
    pub since: Option<Version>,
    pub instead: Vec<String>,
}

/// A workload that has settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkloadEntry {
    pub name: String,
    /// Other workloads that are rendered from the same settings.
    also: Vec<String>,
    pub kind: String,
    namespace: Option<String>,
    pub when: Condition,
    /// The scheduling fields that no setting changes, as YAML. Given only where they are known
    /// well enough to place the workload from its source alone.
    pub pod: Option<String>,
    /// A static pod with no manifest in the output.
    pub built_on_node: bool,
    /// Rendered with each host's own variables.
    pub per_host: bool,
    #[serde(rename = "nodeSelector")]
    node_selector: Option<Setting>,
    tolerations: Option<Setting>,
    affinity: Option<Setting>,
    pub containers: BTreeMap<String, ContainerEntry>,
    #[serde(skip)]
    settings: OnceLock<Vec<(FieldPath, &'static Setting)>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContainerEntry {
    /// One setting for the whole block.
    resources: Option<Setting>,
    requests: BTreeMap<String, Setting>,
    limits: BTreeMap<String, Setting>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setting {
    /// A variable, or a v1alpha2 path.
    pub name: String,
    /// As YAML.
    pub default: Option<String>,
    /// A figure to use where the distribution has no default.
    pub upstream: Option<Upstream>,
    /// Written into the template as text, and read as YAML only afterwards.
    pub pasted: bool,
    /// Adds to what the template has.
    pub appends: bool,
    pub breaks_if_empty: bool,
    /// The value that leaves the field out.
    pub omitted_if: Option<String>,
    /// A second variable that adds to this one.
    pub extended_by: Option<String>,
    pub since: Option<Version>,
    pub dead: Option<Dead>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    pub value: String,
    pub source: String,
}

/// Releases in which a setting has no effect.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dead {
    pub since: Version,
    pub before: Version,
    pub because: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Known<'a> {
    WithSettings(&'a WorkloadEntry),
    Fixed,
}

impl Distro {
    /// What follows the resource type in the name of a Terraform data file.
    pub fn terraform_name<'a>(&self, file_name: &'a str) -> Option<&'a str> {
        let name = self.file_prefixes.iter().find_map(|prefix| file_name.strip_prefix(prefix))?;
        name.strip_suffix("_content").or_else(|| name.strip_suffix("_source"))
    }

    /// Rule out a nodeupconfig first, as its group may have any name.
    pub fn holds_only_manifests(&self, file_name: &str) -> bool {
        self.terraform_name(file_name).is_some_and(|name| self.manifest_marks.iter().any(|mark| name.contains(mark)))
    }

    /// Where `path` lies after one of the `moves`, if any applies to it.
    pub fn moved(moves: &BTreeMap<String, String>, path: &str) -> Option<String> {
        moves.iter().find_map(|(old, new)| Some(format!("{new}{}", path.strip_prefix(old)?)))
    }

    pub fn wrote_file(&self, file_name: &str) -> bool {
        self.terraform_name(file_name).is_some() || self.file_names.iter().any(|name| name == file_name)
    }

    pub fn knows(&self, id: &ObjectId) -> Option<Known<'_>> {
        let named =
            self.workload.iter().filter(|entry| entry.is_called(id.name()) && entry.namespace() == id.namespace());
        let entry = named.min_by_key(|entry| entry.kind != id.kind);
        let is_fixed =
            || self.fixed.get(id.namespace()).is_some_and(|names| names.iter().any(|name| name == id.name()));
        entry.map(Known::WithSettings).or_else(|| is_fixed().then_some(Known::Fixed))
    }

    pub fn roles(&self, name: &str, kubernetes: Option<Version>) -> impl Iterator<Item = &Role> {
        self.role
            .iter()
            .filter(move |role| role.names.iter().any(|known| known == name) && role.kubernetes.contains(kubernetes))
    }
}

impl WorkloadEntry {
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("kube-system")
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.also.iter().any(|other| other == name)
    }

    /// Each setting, with the path below the pod spec that it fills.
    pub fn settings(&'static self) -> &'static [(FieldPath, &'static Setting)] {
        self.settings.get_or_init(|| self.list_settings())
    }

    fn list_settings(&self) -> Vec<(FieldPath, &Setting)> {
        let own =
            [("nodeSelector", &self.node_selector), ("tolerations", &self.tolerations), ("affinity", &self.affinity)];
        let mut all: Vec<_> =
            own.into_iter().filter_map(|(field, setting)| Some((FieldPath::parse(field), setting.as_ref()?))).collect();
        for (name, container) in &self.containers {
            let resources = FieldPath::parse(&format!("containers[name={name}].resources"));
            all.extend(container.resources.iter().map(|setting| (resources.clone(), setting)));
            for (section, settings) in [("requests", &container.requests), ("limits", &container.limits)] {
                all.extend(
                    settings.iter().map(|(resource, setting)| (resources.clone().key(section).key(resource), setting)),
                );
            }
        }
        all
    }
}
