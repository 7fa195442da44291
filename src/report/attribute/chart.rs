//! The values key, the line and the edit for a finding on a workload from a Helm chart.

use serde_json::Value;

use super::amount::{self, SuggestedRequest};
use super::{Attribution, Attributor};
use crate::base::words::code;
use crate::finding::{Edit, Fix, Snippet, SnippetKind, Suggestion, Violation};
use crate::model::{ChartValues, Manifest, ValuesKey};
use crate::yaml::edit::Change;
use crate::yaml::{FieldPath, Step, emit};

/// A value to write, at a path below a values key.
struct Entry {
    below: Vec<Step>,
    value: Value,
    /// `fix` does not write a guess, or one way among several.
    is_certain: bool,
}

impl Attributor<'_> {
    /// `fields` are those at fault, below the pod spec.
    pub(super) fn attribute_to_chart(
        &self,
        manifest: &Manifest,
        chart: &dyn ChartValues,
        violation: &Violation,
        fields: &[FieldPath],
    ) -> Attribution {
        let object = &manifest.object;
        let pod_path = object.pod().map(|pod| pod.spec.path_from(object.root())).unwrap_or_default();
        let key_for = |field: &FieldPath| chart.key_for(&object.id, &pod_path.clone().join(&field.0));
        let node_path = object.node(violation.node).path_from(object.root()).join(&violation.below.0);
        let mut attribution = Attribution::default();
        let Some(key) = fields.iter().find_map(key_for).or_else(|| chart.key_for(&object.id, &node_path)) else {
            if matches!(violation.suggestion, Some(Suggestion::Requests { .. })) {
                attribution.has_no_setting = true;
                attribution.remedy.note = Some(format!("the chart {} has no key for this", code(chart.chart_name())));
            }
            return attribution;
        };
        let line = key.written_line.clone().unwrap_or_else(|| key.nearest_line.clone());
        attribution.remedy.settings = vec![key.name.to_string()];
        attribution.remedy.source = Some(line.clone());
        attribution.setting_line = Some(line);

        let (entries, requests) = match &violation.suggestion {
            Some(Suggestion::Requests { accepts_default }) => {
                self.request_entries(manifest, &key, fields, *accepts_default)
            }
            Some(Suggestion::Set(field, value)) => {
                let written = key_for(field)
                    .filter(|key| key.written_line.is_some() && key.below.iter().all(|step| step.as_key().is_some()));
                (
                    written
                        .map(|key| Entry { below: key.below, value: value.clone(), is_certain: true })
                        .into_iter()
                        .collect(),
                    Vec::new(),
                )
            }
            // A list replaces the chart's own, so the snippet repeats all that the pod has now.
            Some(Suggestion::Extend(field, addition))
                if key_for(field).is_some_and(|other| other.name == key.name && other.below.is_empty()) =>
            {
                let mut value = key.rendered.clone();
                emit::merge(&mut value, addition.clone());
                (vec![Entry { below: Vec::new(), value, is_certain: false }], Vec::new())
            }
            _ => (Vec::new(), Vec::new()),
        };
        if !entries.is_empty() {
            attribution.remedy.snippet = Some(snippet(&key, &entries, &requests));
            attribution.remedy.fix = fix(&key, entries, &requests, object.id.name());
        }
        attribution
    }

    fn request_entries(
        &self,
        manifest: &Manifest,
        key: &ValuesKey,
        fields: &[FieldPath],
        accepts_default: bool,
    ) -> (Vec<Entry>, Vec<SuggestedRequest>) {
        let requests = match accepts_default {
            true => self.requests(manifest, fields),
            false => fields.iter().filter_map(|field| self.configured(manifest, field)).collect(),
        };
        let entry_of = |request: &SuggestedRequest| Entry {
            below: FieldPath::parse("requests").key(&request.resource).0,
            value: request.amount.as_str().into(),
            is_certain: !request.is_guess(),
        };
        let mut entries: Vec<Entry> = requests.iter().map(entry_of).collect();
        // What a container takes from another key, or from a preset, is lost once its own key is set.
        let is_certain = entries.iter().any(|entry| entry.is_certain);
        for (section, amounts) in key.rendered.as_object().into_iter().flatten().filter(|_| !requests.is_empty()) {
            for (resource, amount) in amounts.as_object().into_iter().flatten() {
                let below = FieldPath::default().key(section).key(resource).0;
                if key.value[section][resource].is_null() && entries.iter().all(|entry| entry.below != below) {
                    entries.push(Entry { below, value: amount.clone(), is_certain });
                }
            }
        }
        (entries, requests)
    }
}

fn snippet(key: &ValuesKey, entries: &[Entry], requests: &[SuggestedRequest]) -> Snippet {
    let mut shown = Value::Null;
    for entry in entries {
        emit::merge(&mut shown, emit::nest(&key.name.clone().join(&entry.below).0, entry.value.clone()));
    }
    Snippet {
        file: key.edit.as_ref().map_or("the chart's values", |edit| edit.target.start().path()).to_owned(),
        text: emit::block(&shown, 2).join("\n"),
        kind: SnippetKind::Setting,
        credit: (!requests.is_empty()).then(|| amount::credit(requests)),
    }
}

fn fix(key: &ValuesKey, mut entries: Vec<Entry>, requests: &[SuggestedRequest], addon: &str) -> Fix {
    entries.retain(|entry| entry.is_certain);
    match &key.edit {
        _ if entries.is_empty() && requests.is_empty() => Fix::None,
        _ if entries.is_empty() => Fix::Refused(amount::no_amount_for(&key.name.to_string(), addon)),
        Err(reason) => Fix::Refused((*reason).to_owned()),
        Ok(at) => {
            let edit = |entry: Entry| Edit { at: at.clone().join(&entry.below), change: Change::Set(entry.value) };
            Fix::Edits(entries.into_iter().map(edit).collect())
        }
    }
}
