//! Works out what a source would render, so that the rules for manifests serve for sources too.

use serde_json::{Value, json};

use super::template::Written;
use crate::catalog::{ADDONS, Catalog, Setting, WorkloadEntry};
use crate::kube::ObjectId;
use crate::model::{BoundSetting, Breakage, BreakingValue, Lookup, Origin, Settings, Unknown, UnknownReason};
use crate::yaml::{self, Dialect, Node, emit};

/// The pod spec that a source gives, as far as the catalog knows it.
pub struct PredictedPod {
    pub spec: Value,
    /// One for each setting that it was made from, in the same order.
    pub fields: Vec<PredictedField>,
    pub breaking_values: Vec<BreakingValue>,
}

pub struct PredictedField {
    /// What the source itself puts into the field. Null if that is nothing.
    pub written: Value,
    /// Where the field's value is from.
    pub origin: Origin,
    pub breaks_file: bool,
}

/// What a setting's value becomes in the manifest.
enum Rendering {
    Value(Value),
    Omitted,
    AsIfUnset,
    /// The file is then no valid YAML.
    Broken(Breakage),
}

/// `template` is the pod spec without what the settings give it.
pub fn pod(entry: &WorkloadEntry, template: Value, settings: &[BoundSetting], source: &dyn Settings) -> PredictedPod {
    let mut pod = PredictedPod { spec: template, fields: Vec::new(), breaking_values: Vec::new() };
    for bound in settings {
        let mut field = PredictedField { written: Value::Null, origin: Origin::Default, breaks_file: false };
        if bound.ineffective.is_none() {
            if !pod.apply(bound, &bound.lookup, source, &mut field) {
                pod.apply_default(bound);
            }
            if let Some(name) = &bound.setting.extended_by {
                pod.apply(bound, &source.lookup(name, entry.per_host), source, &mut field);
            }
        }
        pod.fields.push(field);
    }
    pod
}

impl PredictedPod {
    /// Returns whether the source's value takes the place of the default.
    fn apply(
        &mut self,
        bound: &BoundSetting,
        lookup: &Lookup,
        source: &dyn Settings,
        field: &mut PredictedField,
    ) -> bool {
        let defined = match lookup {
            Lookup::Set(defined) => defined,
            Lookup::Unset => return false,
            Lookup::Unknown(unknown) => {
                field.origin = Origin::Unknown(Box::new(unknown.clone()));
                return true;
            }
        };
        match render(bound.setting, defined.value.node(), source) {
            Rendering::AsIfUnset => return false,
            Rendering::Omitted => {}
            Rendering::Value(value) => {
                emit::merge(&mut self.spec, emit::nest(&bound.field.0, value.clone()));
                emit::merge(&mut field.written, value);
            }
            Rendering::Broken(_) if defined.unknown_part.is_some() => {}
            Rendering::Broken(breakage) => {
                self.breaking_values.push(BreakingValue {
                    setting: bound.name.clone(),
                    place: defined.value.place(),
                    distribution: &source.catalog().name,
                    breakage,
                });
                field.breaks_file = true;
                // Mark the field as unknown, so that no other rule reports on the broken value.
                let unknown = Unknown::new(&bound.name, UnknownReason::Placeholder, defined.value.place());
                field.origin = Origin::Unknown(Box::new(unknown));
            }
        }
        if let Some(unknown) = &defined.unknown_part {
            field.origin = Origin::Unknown(unknown.clone());
        } else if field.origin == Origin::Default {
            field.origin = Origin::Source(defined.value.place());
        }
        true
    }

    fn apply_default(&mut self, bound: &BoundSetting) {
        if let Some(default) = &bound.setting.default {
            emit::merge(&mut self.spec, emit::nest(&bound.field.0, default.clone()));
        }
    }
}

pub fn manifest(entry: &WorkloadEntry, id: &ObjectId, written: Written, pod: Value, catalog: &Catalog) -> Value {
    let Value::Object(mut spec) = written.facts else { return Value::Null };
    let labels = spec.remove("labels");
    for key in ["namespace", "pod", "unknown"] {
        spec.remove(key);
    }
    let mut metadata = json!({"name": id.name, "namespace": id.namespace});
    if entry.is_budget() {
        let api_version = spec.remove("apiVersion").unwrap_or("policy/v1".into());
        return object(api_version, entry, metadata, spec.into());
    }
    // Its name and namespace alone would not show that it is an addon.
    if !catalog.installs(id) {
        metadata["labels"] = json!({&ADDONS.predicted_label: "true"});
    }
    if entry.is_fragment {
        metadata = json!({});
    }
    if entry.kind == "Pod" {
        return object("v1".into(), entry, metadata, pod);
    }
    if !entry.kind.ends_with("Job") {
        spec.insert("selector".to_owned(), json!({"matchLabels": labels}));
    }
    spec.insert("template".to_owned(), Value::from_iter([("metadata", json!({"labels": labels})), ("spec", pod)]));
    let api_version = if entry.kind.ends_with("Job") { "batch/v1" } else { "apps/v1" };
    let spec = if entry.kind == "CronJob" { json!({"jobTemplate": {"spec": spec}}) } else { spec.into() };
    object(api_version.into(), entry, metadata, spec)
}

/// Moves its parts in, where `json!` would copy them.
fn object(api_version: Value, entry: &WorkloadEntry, metadata: Value, spec: Value) -> Value {
    Value::from_iter([
        ("apiVersion", api_version),
        ("kind", entry.kind.as_str().into()),
        ("metadata", metadata),
        ("spec", spec),
    ])
}

fn render(setting: &Setting, value: Node<'_>, source: &dyn Settings) -> Rendering {
    if setting.interpolated {
        return interpolate(setting, value, source);
    }
    if setting.empty_means_default && value.is_empty() {
        Rendering::AsIfUnset
    } else if !value.is_empty() {
        Rendering::Value(source.decoded(setting, value))
    } else if setting.breaks_if_empty {
        Rendering::Broken(Breakage::EmptyTolerations)
    } else {
        Rendering::Omitted
    }
}

fn interpolate(setting: &Setting, value: Node<'_>, source: &dyn Settings) -> Rendering {
    if value.as_str().is_some() && value.as_str() == setting.omitted_if.as_deref() {
        return Rendering::Omitted;
    }
    // Paste the text into a small document as the template would, and see whether that parses. The
    // `next` key shows whether the text swallowed the lines after it.
    let is_selector = setting.default.as_ref().is_some_and(Value::is_object);
    let separator = if is_selector { "\n        " } else { " " };
    let text = format!("spec:\n      field:{separator}{}\n      next: 1\n", source.interpolate(value));
    if let Ok(document) = yaml::parse(&text, Dialect::Kubectl)
        && let Some(spec) = document.root().get("spec")
        && let (Some(field), Some(_)) = (spec.entry("field"), spec.get("next"))
    {
        return Rendering::Value(field.to_json());
    }
    Rendering::Broken(if is_selector { Breakage::SelectorAsText } else { Breakage::UnquotedText })
}
