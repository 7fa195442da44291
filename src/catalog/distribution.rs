//! The shape of a distribution's `catalog.toml`: its addons, and the setting behind each field.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::Value;

use super::{Range, Version};
use crate::kube::{Object, ObjectId};
use crate::yaml::{self, FieldPath};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    pub name: String,
    /// The release that the entries describe.
    pub release: Option<Version>,
    /// What users edit, as it reads in a sentence.
    pub source: String,
    /// How to get a fresh render.
    pub render_again: String,
    /// How to get what a template of its source stands for.
    pub render_template: String,
    /// Programs that define its clusters or addons, and that we do not run.
    pub program: Vec<Program>,
    /// How to make an unknown value known.
    pub resolve_unknown: String,
    /// What lasts where there is no setting for a request.
    pub remedies: String,
    /// Labels that the distribution puts on what it renders.
    object_labels: Vec<String>,
    /// The setting that holds the Kubernetes version.
    pub kubernetes_version: Option<String>,
    /// The values of switches that are left unset.
    pub defaults: BTreeMap<String, Value>,
    pub role: Vec<Role>,
    /// Workloads with no setting at all, by namespace.
    fixed: BTreeMap<String, Vec<String>>,
    pub workload: Vec<WorkloadEntry>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    /// Of the file's name.
    pub endings: Vec<String>,
    /// The file holds all of these, outside comments.
    pub marks: Vec<String>,
    /// The line with the first mark ends in the name of an addon's chart.
    pub names_chart: bool,
    /// It may only apply a source that lies elsewhere, so it counts only where none is found.
    pub is_fallback: bool,
    pub problem: String,
    pub help: String,
}

/// Switches, and the value that each must have.
pub type Condition = BTreeMap<String, Switch>;

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Switch {
    /// On or off. A section that is present is on.
    Is(bool),
    OneOf(Vec<String>),
}

/// What the nodes of a role get without being asked.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Role {
    pub names: Vec<String>,
    #[serde(flatten)]
    pub kubernetes: Range,
    /// The number of nodes in a group that gives none.
    pub size: Option<u32>,
    pub labels: Vec<String>,
    pub taints: Vec<String>,
    /// Keys of labels and taints that only a render can show.
    pub maybe_labels: Vec<String>,
    pub maybe_taints: Vec<String>,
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
    /// When it is installed. Empty for always.
    pub when: Condition,
    /// The scheduling fields that no setting changes. Given only where they are known well enough
    /// to place the workload from its source alone.
    pub pod: Option<Yaml>,
    /// Fields that the template adds to `pod` under a condition.
    pub addition: Vec<Addition>,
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
    settings: OnceLock<Vec<SettingField>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    pub when: Condition,
    pub pod: Yaml,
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
    /// A variable, or the path of a field.
    pub name: String,
    pub default: Option<Yaml>,
    /// The defaults of other releases.
    pub former: Vec<Yaml>,
    /// What some release's template writes into the field by itself: the keys of tolerations, or
    /// paths within an affinity. `*` is anything.
    pub stock: Vec<String>,
    /// A figure to use where the distribution has no default.
    pub upstream: Option<Upstream>,
    /// Written into the template as text, and read as YAML only afterwards.
    pub interpolated: bool,
    /// Adds to what the template has.
    pub appends: bool,
    pub breaks_if_empty: bool,
    /// Zero, or an empty list, counts as unset.
    pub empty_means_default: bool,
    /// The value that leaves the field out.
    pub omitted_if: Option<String>,
    /// A second variable that adds to this one.
    pub extended_by: Option<String>,
    pub since: Option<Version>,
    pub ignored: Option<Ignored>,
}

/// A setting, and the path below the pod spec that it fills.
#[derive(Clone, Debug)]
pub struct SettingField {
    pub field: FieldPath,
    pub setting: &'static Setting,
}

/// A value that the catalog gives as YAML text.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Yaml {
    pub text: String,
    value: OnceLock<Value>,
}

impl From<String> for Yaml {
    fn from(text: String) -> Self {
        Self { text, value: OnceLock::new() }
    }
}

impl Yaml {
    pub fn value(&self) -> &Value {
        self.value.get_or_init(|| yaml::to_json(&self.text))
    }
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
pub struct Ignored {
    pub since: Version,
    pub before: Version,
    pub because: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Known<'a> {
    WithSettings(&'a WorkloadEntry),
    Fixed,
}

impl Catalog {
    pub fn knows(&self, id: &ObjectId) -> Option<Known<'_>> {
        let named =
            self.workload.iter().filter(|entry| entry.is_called(id.name()) && entry.namespace() == id.namespace());
        if let Some(entry) = named.min_by_key(|entry| entry.kind != id.kind) {
            return Some(Known::WithSettings(entry));
        }
        let is_fixed = self.fixed.get(id.namespace())?.iter().any(|name| name == id.name());
        if is_fixed { Some(Known::Fixed) } else { None }
    }

    /// Whether the object carries a label that the distribution puts on what it renders.
    pub fn has_labelled(&self, object: &Object) -> bool {
        self.object_labels.iter().any(|key| object.label(key).is_some())
    }

    /// The same, for text that may not parse.
    pub fn has_labelled_text(&self, text: &str) -> bool {
        self.object_labels.iter().any(|key| text.contains(key))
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

    /// Whether enough is known to say where it runs, with no render.
    pub fn is_placeable(&self) -> bool {
        self.pod.is_some() || self.built_on_node
    }

    pub fn settings(&'static self) -> &'static [SettingField] {
        self.settings.get_or_init(|| self.list_settings())
    }

    fn list_settings(&'static self) -> Vec<SettingField> {
        let mut all = Vec::new();
        let own =
            [("nodeSelector", &self.node_selector), ("tolerations", &self.tolerations), ("affinity", &self.affinity)];
        for (field, setting) in own {
            if let Some(setting) = setting {
                all.push(SettingField { field: FieldPath::parse(field), setting });
            }
        }
        for (name, container) in &self.containers {
            let resources = FieldPath::parse(&format!("containers[name={name}].resources"));
            if let Some(setting) = &container.resources {
                all.push(SettingField { field: resources.clone(), setting });
            }
            for (section, settings) in [("requests", &container.requests), ("limits", &container.limits)] {
                for (resource, setting) in settings {
                    all.push(SettingField { field: resources.clone().key(section).key(resource), setting });
                }
            }
        }
        all
    }
}
