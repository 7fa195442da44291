//! The shape of a distribution's `addons.toml`, which `tools/catalog` derives from its tags.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::Value;

use super::{Lifetime, Release, Releases, Version};
use crate::yaml::{FieldPath, Step};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Derived {
    pub releases: Releases,
    /// Sorted by name. The first that applies counts.
    defaults: Vec<DefaultValue>,
    pub workload: Vec<WorkloadEntry>,
}

/// What a switch or a parameter is while it is left unset.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DefaultValue {
    name: String,
    pub value: Value,
    #[serde(default)]
    pub when: Condition,
    #[serde(default)]
    pub releases: Lifetime,
}

/// Switches, and the value that each must have. Besides settings, a switch may be
/// `kubernetes >= VERSION`, or a trait that the distribution works out, such as `one node`.
pub type Condition = BTreeMap<String, Switch>;

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum Switch {
    /// On or off. A section that is present is on.
    Is(bool),
    OneOf(Vec<String>),
    NoneOf {
        not: Vec<String>,
    },
}

/// A workload, or a PodDisruptionBudget, in all the releases that have it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkloadEntry {
    pub name: String,
    pub kind: String,
    pub namespace: String,
    /// A static pod with no manifest in the output.
    pub built_on_node: bool,
    /// A nameless Pod that is merged into the static pod of this name.
    pub is_fragment: bool,
    /// The distribution leaves this workload to another installer, so it is checked only if the
    /// source sets one of its fields.
    pub judged_only_if_set: bool,
    /// Rendered with each host's own variables.
    pub per_host: bool,
    /// The workload is installed if any one of these applies.
    pub installed: Vec<Installation>,
    pub counted_by: Vec<Counter>,
    pub settings: Vec<Setting>,
    /// The range of this workload's facts in the data that `build.rs` embeds.
    facts: Range<usize>,
    #[serde(skip)]
    text_of_facts: &'static str,
    #[serde(skip)]
    parsed_facts: OnceLock<Vec<Fact>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Installation {
    pub when: Condition,
    pub releases: Lifetime,
}

/// A setting that gives the workload's replicas or, for an autoscaler, those of its target.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Counter {
    pub name: String,
    pub releases: Lifetime,
}

/// What the template itself writes. In the value, `${NAME}` stands for that of a setting.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fact {
    /// `pod` and a path below the pod spec; `namespace`; the pods' `labels`; `apiVersion`; a field of `spec`; or
    /// `unknown`, which lists the fields of the pod that an outside chart decides.
    pub field: FieldPath,
    pub value: Value,
    pub when: Condition,
    pub releases: Lifetime,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setting {
    /// A variable, or the path of a field.
    pub name: String,
    /// What it fills, below the pod spec.
    pub field: FieldPath,
    pub releases: Lifetime,
    pub default: Option<Value>,
    /// The template reads the setting only under this condition.
    pub when: Condition,
    /// If the source has this setting, the other setting for the same field is ignored.
    pub outranks: bool,
    /// The defaults of other releases.
    pub former: Vec<Value>,
    /// What some release's template writes into the field by itself: the keys of tolerations, or
    /// paths within an affinity. `*` is anything.
    pub stock: Vec<String>,
    /// Written into the template as text, and read as YAML only afterwards.
    pub interpolated: bool,
    /// Adds to what the template has.
    pub appends: bool,
    pub breaks_if_empty: bool,
    /// An empty list or map counts as unset.
    pub empty_means_default: bool,
    /// The value that leaves the field out.
    pub omitted_if: Option<String>,
    /// A second variable that adds to this one.
    pub extended_by: Option<String>,
    /// The release that brought it, if that is older than all in the catalog.
    pub added_in: Option<Version>,
    /// The other releases write it too, under a key that they repeat. This says so in words.
    pub overruled: Option<String>,
}

impl Derived {
    pub fn with_facts(mut self, facts: &'static str) -> Self {
        for entry in &mut self.workload {
            entry.text_of_facts = &facts[entry.facts.clone()];
        }
        self
    }

    pub fn defaults_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a DefaultValue> {
        let first = self.defaults.partition_point(|default| default.name.as_str() < name);
        self.defaults[first..].iter().take_while(move |default| default.name == name)
    }

    /// The names of all that turns a workload on, or sets a field of one, in any release.
    pub fn setting_names(&self) -> impl Iterator<Item = &str> {
        self.workload.iter().flat_map(|entry| {
            let switches = entry.installed.iter().flat_map(|installation| installation.when.keys());
            switches.chain(entry.settings.iter().map(|setting| &setting.name)).map(String::as_str)
        })
    }

    /// The workloads of this name, in any namespace and release.
    pub fn called<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a WorkloadEntry> {
        self.workload.iter().filter(move |entry| entry.name == name && !entry.is_budget())
    }
}

impl WorkloadEntry {
    pub fn is_budget(&self) -> bool {
        self.kind == "PodDisruptionBudget"
    }

    pub fn is_in(&self, release: Release) -> bool {
        self.installed.iter().any(|installation| installation.releases.contains(release))
    }

    pub fn facts(&self) -> &[Fact] {
        self.parsed_facts
            .get_or_init(|| serde_json::from_str(self.text_of_facts).expect("the tests load every catalog"))
    }

    pub fn has_parameters(&self) -> bool {
        self.text_of_facts.contains("\"${")
    }

    pub fn settings_in(&self, release: Release) -> impl Iterator<Item = &Setting> {
        self.settings.iter().filter(move |setting| setting.releases.contains(release))
    }

    /// What the release gives a field of the pod when nothing is set, as text.
    pub fn default_of(&self, field: &FieldPath, release: Release) -> Option<String> {
        if let Some(setting) = self.settings_in(release).find(|setting| setting.field == *field) {
            return scalar_text(setting.default.as_ref()?);
        }
        let mut facts = self.facts().iter().filter(|fact| fact.releases.contains(release));
        facts.find_map(|fact| {
            let below = field.0.strip_prefix(fact.pod_field()?)?;
            scalar_text(FieldPath(below.to_vec()).value_in(&fact.value))
        })
    }
}

impl Fact {
    /// The settings that are each a whole scalar of its value.
    pub fn parameters(&self) -> Vec<&str> {
        let mut names = Vec::new();
        let mut parts = vec![&self.value];
        while let Some(part) = parts.pop() {
            match part {
                Value::String(text) => names.extend(parameter_in(text)),
                Value::Array(items) => parts.extend(items.iter().rev()),
                Value::Object(entries) => parts.extend(entries.values().rev()),
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
            }
        }
        names
    }

    /// Its path below the pod spec, if it lies there.
    pub fn pod_field(&self) -> Option<&[Step]> {
        let (first, rest) = self.field.0.split_first()?;
        if first.as_key() == Some("pod") { Some(rest) } else { None }
    }
}

/// `None` for null, a list or a map.
pub fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// The name in a text that is one `${NAME}` and no more.
pub fn parameter_in(text: &str) -> Option<&str> {
    text.strip_prefix("${")?.strip_suffix('}').filter(|name| !name.contains('}'))
}
