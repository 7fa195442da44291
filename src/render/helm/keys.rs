//! Finds the values key that sets a field of a workload, with no knowledge of any one chart.
//!
//! Each key that looks like resources, a selector and so on gets a marker of its own, such as a cpu
//! request of `70003m`. One more render shows where the markers land. That render happens only when
//! a finding needs it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::template::Template;
use crate::base::text::Place;
use crate::finding::EditPoint;
use crate::kube::{ObjectId, PREFERRED};
use crate::model::{ChartValues, ValuesKey};
use crate::render::generated::is_same_object;
use crate::render::values::{self, Values};
use crate::yaml::{FieldPath, Step};

const FIRST_MARKER: usize = 70_001;

/// The fields of a workload that have keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Resources,
    NodeSelector,
    Tolerations,
    Affinity,
    Replicas,
}

impl Field {
    /// How the keys for each field end, in any case. The first for a field is its name in a manifest.
    pub const NAMES: [(&str, Self); 6] = [
        ("resources", Self::Resources),
        ("nodeSelector", Self::NodeSelector),
        ("tolerations", Self::Tolerations),
        ("affinity", Self::Affinity),
        ("replicas", Self::Replicas),
        ("replicaCount", Self::Replicas),
    ];

    pub fn of_key(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        Self::NAMES.iter().find(|(suffix, _)| name.ends_with(&suffix.to_lowercase())).map(|(_, field)| *field)
    }

    /// The field in which `path` lies, and the number of steps that lead to it.
    fn along(path: &FieldPath) -> Option<(Self, usize)> {
        path.0.iter().enumerate().find_map(|(index, step)| {
            Self::NAMES.iter().find(|(name, _)| step.as_key() == Some(name)).map(|(_, field)| (*field, index + 1))
        })
    }

    /// A marker must be valid, as the chart may have a schema.
    fn marker(self, number: usize) -> Value {
        let label = format!("marker-{number}");
        match self {
            Self::Resources => json!({"requests": {"cpu": format!("{number}m")}}),
            Self::NodeSelector => json!({label: "true"}),
            Self::Tolerations => json!([{"key": label, "operator": "Exists"}]),
            Self::Affinity => {
                let preference = json!({"matchExpressions": [{"key": label, "operator": "Exists"}]});
                json!({"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": preference}]}})
            }
            Self::Replicas => number.into(),
        }
    }

    fn takes(self, value: &Value) -> bool {
        match self {
            Self::Resources | Self::NodeSelector | Self::Affinity => value.is_object() || value.is_null(),
            Self::Tolerations => value.is_array() || value.is_null(),
            Self::Replicas => value.is_number() || value.is_null(),
        }
    }
}

/// A key that may set a field.
#[derive(Clone)]
pub struct Candidate {
    pub key: FieldPath,
    pub field: Field,
    pub marker: usize,
}

impl Candidate {
    pub fn has_landed_in(&self, value: &Value) -> bool {
        value.to_string().contains(&self.marker.to_string())
    }
}

/// The innermost keys in `values` that are named or shaped like one of the fields.
pub fn candidates(values: &Value) -> Vec<Candidate> {
    let mut found = Vec::new();
    add_candidates(values, &FieldPath::default(), None, &mut found);
    found
}

fn add_candidates(value: &Value, key: &FieldPath, by_name: Option<Field>, found: &mut Vec<Candidate>) {
    let is_section = |name: &str| ["requests", "limits", "claims", "cpu", "memory"].contains(&name);
    let by_shape =
        ["requests", "limits"].iter().any(|section| value.get(section).is_some()).then_some(Field::Resources);
    let field = by_name.or(by_shape).filter(|field| field.takes(value));
    let before = found.len();
    if matches!(field, None | Some(Field::Resources)) {
        for (name, entry) in value.as_object().into_iter().flatten().filter(|(name, _)| !is_section(name)) {
            // In `resources: {driver: {}}`, each map is for one container.
            let inherited = by_name.filter(|_| entry.is_object() && by_shape.is_none());
            add_candidates(entry, &key.clone().key(name), Field::of_key(name).or(inherited), found);
        }
    }
    if let Some(field) = field.filter(|_| !key.0.is_empty() && (found.len() == before || by_shape.is_some())) {
        found.push(Candidate { key: key.clone(), field, marker: FIRST_MARKER + found.len() });
    }
}

pub struct RenderedRelease {
    /// The line that declares it.
    pub place: Place,
    pub objects: Vec<Value>,
    pub(super) template: Template,
    pub(super) values: Values,
    defaults: OnceLock<Value>,
    with_defaults: OnceLock<Value>,
}

impl RenderedRelease {
    pub(super) fn new(place: Place, template: Template, values: Values, objects: Vec<Value>) -> Self {
        Self { place, objects, template, values, defaults: OnceLock::new(), with_defaults: OnceLock::new() }
    }

    pub(super) fn defaults(&self) -> &Value {
        self.defaults.get_or_init(|| self.template.chart.default_values())
    }

    fn with_defaults(&self) -> &Value {
        self.with_defaults.get_or_init(|| {
            let mut all = self.defaults().clone();
            values::merge(&mut all, self.values.merged.clone());
            all
        })
    }

    /// `None` if the chart refuses the markers.
    pub(super) fn render_marked(&self, candidates: &[Candidate]) -> Option<Arc<[Value]>> {
        let mut marked = self.values.merged.clone();
        for Candidate { key, field, marker } in candidates {
            let mut value = key.value_in(&marked).clone();
            values::merge(&mut value, field.marker(*marker));
            values::set(&mut marked, &key.0, value);
        }
        self.template.run(&marked).ok()
    }

    /// Which of the `candidates` sets the field at `path` of `object`.
    fn key_among(&self, candidates: &[Candidate], object: &Value, field: Field, path: &FieldPath) -> Option<FieldPath> {
        let reaches_it = |candidate: &Candidate, render: &[Value]| {
            let same = render.iter().find(|marked| is_same_object(marked, object));
            same.is_some_and(|marked| candidate.has_landed_in(path.value_in(marked)))
        };
        let mut likely: Vec<&Candidate> = candidates.iter().filter(|candidate| candidate.field == field).collect();
        if likely.is_empty() {
            return None;
        }
        // A chart may refuse one marker, such as more than one replica. Each key is then tried alone.
        if let Some(render) = self.render_marked(candidates) {
            likely.retain(|candidate| reaches_it(candidate, &render));
            if let [only] = likely[..] {
                return Some(only.key.clone());
            }
        }
        // A marker may leak through a map that the chart merges into. Of the keys that work alone,
        // the one that reaches the fewest objects is the one meant for this workload.
        let confirmed = likely.into_iter().filter_map(|candidate| {
            let render = self.render_marked(std::slice::from_ref(candidate))?;
            let reach = render.iter().filter(|marked| candidate.has_landed_in(marked)).count();
            reaches_it(candidate, &render).then_some((reach, &candidate.key))
        });
        confirmed.min().map(|(_, key)| key.clone())
    }

    /// The line of the user's values that last set a field, if one did.
    fn written_line(&self, object: &Value, path: &FieldPath) -> Option<Place> {
        let Some((field, steps)) = Field::along(path) else { return self.line_with_same_value(object, path) };
        let (field_path, mut below) = (FieldPath(path.0[..steps].to_vec()), path.0[steps..].to_vec());
        // Only the user's keys are marked, since a container may fall back on another's key.
        let key = self.key_among(&candidates(&self.values.merged), object, field, &field_path)?;
        // The chart may put items of its own before the user's.
        if let Some(Step::Index(index)) = below.first_mut() {
            let item = &field_path.value_in(object)[*index];
            *index = key.value_in(&self.values.merged).as_array()?.iter().position(|written| written == item)?;
        }
        self.values.line_of(&key, &below)
    }

    /// For a field with no marker, such as a priority class, a key of its name and value will do.
    fn line_with_same_value(&self, object: &Value, path: &FieldPath) -> Option<Place> {
        let is_same =
            |(key, value): &(FieldPath, &Value)| key.0.last() == path.0.last() && *value == path.value_in(object);
        self.values.line_of(&values::leaves(&self.values.merged).into_iter().find(is_same)?.0, &[])
    }

    fn fallback_line(&self, key: &FieldPath) -> Place {
        self.values.nearest_line(key).unwrap_or_else(|| self.place.clone())
    }

    /// The line that set a field of the object with this index, or else the last values file.
    pub fn line_of(&self, index: usize, path: &FieldPath) -> Place {
        let written = self.objects.get(index).and_then(|object| self.written_line(object, path));
        written.unwrap_or_else(|| self.fallback_line(&FieldPath::default()))
    }

    /// The place of `key`, in a file where the field `below` it would win.
    fn edit_point(&self, key: &FieldPath, below: &[Step]) -> Result<EditPoint, &'static str> {
        let field = key.clone().join(below);
        let deletes_defaults = |length: usize| {
            let section = FieldPath(field.0[..length].to_vec());
            let has_defaults =
                section.value_in(self.defaults()).as_object().is_some_and(|defaults| !defaults.is_empty());
            has_defaults && section.value_in(&self.values.merged).is_null() && self.values.key_line(&section).is_some()
        };
        if (1..field.0.len()).any(deletes_defaults) {
            return Err("a null deletes the chart's defaults there, and an edit would bring them back");
        }
        let mut edit = self
            .values
            .edit_point(&field)
            .ok_or("the release has no values file to itself in which that key would win")?;
        edit.path.0.truncate(edit.path.0.len() - below.len());
        Ok(edit)
    }

    fn object(&self, id: &ObjectId) -> Option<&Value> {
        self.objects.iter().find(|object| object["kind"] == id.kind && object["metadata"]["name"] == id.name())
    }
}

impl ChartValues for RenderedRelease {
    fn chart_name(&self) -> &str {
        &self.template.chart.name
    }

    fn renders(&self, id: &ObjectId) -> bool {
        self.object(id).is_some()
    }

    fn key_for(&self, id: &ObjectId, path: &FieldPath) -> Option<ValuesKey> {
        let (object, (field, steps)) = (self.object(id)?, Field::along(path)?);
        let field_path = FieldPath(path.0[..steps].to_vec());
        // A key that the user has deleted with a null is still the chart's key.
        let mut all_keys = self.defaults().clone();
        values::merge(&mut all_keys, without_nulls(&self.values.merged));
        let key = self.key_among(&candidates(&all_keys), object, field, &field_path)?;
        let below = path.0[steps..].to_vec();
        Some(ValuesKey {
            written_line: self.written_line(object, path),
            nearest_line: self.fallback_line(&key),
            edit: self.edit_point(&key, &below),
            value: key.value_in(self.with_defaults()).clone(),
            rendered: field_path.value_in(object).clone(),
            name: key,
            below,
        })
    }
}

fn without_nulls(value: &Value) -> Value {
    let Some(entries) = value.as_object() else { return value.clone() };
    entries
        .iter()
        .filter(|(_, entry)| !entry.is_null())
        .map(|(key, entry)| (key.clone(), without_nulls(entry)))
        .collect()
}

impl fmt::Debug for RenderedRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.template.release)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn candidates_are_the_innermost_keys_by_name_or_shape() {
        let values = json!({
            "controller": {"resources": {"driver": {}, "probe": {"limits": {}}}, "replicaCount": 2},
            "initResources": {},
            "sidecar": {"requests": {"cpu": "1m"}},
            "rbac": {"resources": ["pods"]},
            "nodeSelector": {"tolerations": "a label"},
        });
        let mut keys: Vec<String> = candidates(&values).iter().map(|candidate| candidate.key.to_string()).collect();
        keys.sort();
        let in_controller = ["controller.replicaCount", "controller.resources.driver", "controller.resources.probe"];
        assert_eq!(keys, [&in_controller[..], &["initResources", "nodeSelector", "sidecar"]].concat());
    }
}
