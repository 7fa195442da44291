//! What a release's template writes by itself, given the cluster's flags.

use serde_json::{Value, json};

use crate::catalog::{Fact, parameter_in};
use crate::model::{State, Switches, Template};
use crate::yaml::{self, FieldPath, emit};

pub struct Written {
    /// Each fact at its field.
    pub facts: Value,
    /// Fields of the pod, or of `spec`.
    pub unknown_fields: Vec<FieldPath>,
}

pub fn write(template: Template, switches: &Switches<'_>, is_wanted: impl Fn(&Fact) -> bool) -> Written {
    let mut written = Written { facts: json!({"pod": {}}), unknown_fields: Vec::new() };
    for fact in template.entry.facts().iter().filter(|fact| fact.releases.contains(template.release) && is_wanted(fact))
    {
        let value = match switches.meets(&fact.when) {
            Some(false) => continue,
            Some(true) => filled_in(&fact.value, switches),
            None => None,
        };
        match (value, fact.pod_field()) {
            (Some(value), _) => emit::merge(&mut written.facts, emit::nest(&fact.field.0, value)),
            (None, Some(field)) => written.unknown_fields.push(FieldPath(field.to_vec())),
            (None, None) => written.unknown_fields.push(fact.field.clone()),
        }
    }
    let left_to_chart = written.facts["unknown"].as_array().into_iter().flatten().filter_map(Value::as_str);
    written.unknown_fields.extend(left_to_chart.map(FieldPath::parse));
    written
}

pub fn namespace(template: Template, switches: &Switches<'_>) -> String {
    let is_namespace = |fact: &Fact| fact.field.0[0].as_key() == Some("namespace");
    let written = write(template, switches, is_namespace);
    written.facts["namespace"].as_str().unwrap_or(&template.entry.namespace).to_owned()
}

/// `None` if one of its parameters has no plain value.
pub fn filled_in(value: &Value, switches: &Switches<'_>) -> Option<Value> {
    Some(match value {
        Value::String(text) => match parameter_in(text) {
            Some(name) => yaml::to_json(&switches.state(name).text()?),
            None => with_parameters(text, switches)?.into(),
        },
        Value::Array(items) => items.iter().map(|item| filled_in(item, switches)).collect::<Option<_>>()?,
        Value::Object(entries) => {
            let entries = entries.iter().map(|(key, part)| Some((key.clone(), filled_in(part, switches)?)));
            Value::Object(entries.collect::<Option<_>>()?)
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    })
}

fn with_parameters(text: &str, switches: &Switches<'_>) -> Option<String> {
    let mut parts = text.split("${");
    let mut filled = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}')?;
        filled += &match switches.state(name) {
            State::Written(defined) => switches.settings.interpolate(defined.value.node()),
            state => state.text()?,
        };
        filled += rest;
    }
    Some(filled)
}
