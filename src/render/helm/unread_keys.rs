//! The resource and scheduling keys in the user's values that the chart never reads.

use serde_json::Value;

use super::RenderedRelease;
use super::keys::{self, Candidate, Field};
use crate::base::words::nearest;
use crate::model::UnreadKey;
use crate::render::values;
use crate::yaml::{FieldPath, Step};

/// Higher than any marker of `keys::candidates`, so that the two sets cannot be confused.
const FIRST_MARKER: usize = 90_001;

impl RenderedRelease {
    /// A key that the chart's defaults have, or that a template names, may be read under some
    /// switch. Only the others are suspects, so most releases need no marker render for this.
    pub fn unread_keys(&self) -> Vec<UnreadKey> {
        let mut suspects = keys::candidates(&self.values.merged);
        suspects.extend(misspelt_keys(&self.values.merged));
        suspects.retain(|suspect| !suspect.key.value_in(&self.values.merged).is_null() && !self.is_known(&suspect.key));
        suspects.sort_by(|a, b| a.key.cmp(&b.key));
        suspects.dedup_by(|a, b| a.key == b.key);
        let Some(render) = Some(&suspects).filter(|all| !all.is_empty()).and_then(|all| self.render_marked(all)) else {
            return Vec::new();
        };
        let known = keys::candidates(self.defaults());
        suspects.retain(|suspect| !render.iter().any(|object| suspect.has_landed_in(object)));
        let report = |suspect: &Candidate| {
            let alike = known.iter().filter(|candidate| candidate.field == suspect.field);
            let mut alternatives: Vec<String> = alike.map(|candidate| candidate.key.to_string()).collect();
            let key = suspect.key.to_string();
            alternatives.sort_by_key(|alternative| strsim::levenshtein(alternative, &key));
            Some(UnreadKey {
                place: self.values.key_line(&suspect.key)?,
                chart: self.template.chart.name.clone(),
                key,
                alternatives,
            })
        };
        suspects.iter().filter_map(report).collect()
    }

    fn is_known(&self, key: &FieldPath) -> bool {
        let Some((Step::Key(name), parents)) = key.0.split_last() else { return true };
        let section = FieldPath(parents.to_vec()).value_in(self.defaults());
        let parent = parents.last().and_then(Step::as_key).unwrap_or("Values");
        let is_named = |suffix| self.template.chart.templates_mention(&format!(".{parent}.{name}{suffix}"));
        // A section that is empty by default takes entries of the user's choosing, as `extraObjects` does.
        let is_in_free_section = (1..key.0.len()).any(|length| {
            FieldPath(key.0[..length].to_vec()).value_in(self.defaults()).as_object().is_some_and(|map| map.is_empty())
        });
        section.get(name).is_some() || is_in_free_section || [' ', '.', ')', '}'].into_iter().any(is_named)
    }
}

fn misspelt_keys(values: &Value) -> Vec<Candidate> {
    let mut found = Vec::new();
    for (path, _) in values::leaves(values) {
        let names = path.0.iter().map_while(Step::as_key).take_while(|name| Field::of_key(name).is_none());
        let meant = names.enumerate().find_map(|(index, name)| {
            Some((index, Field::of_key(nearest(name, Field::NAMES.map(|(name, _)| name))?)?))
        });
        if let Some((index, field)) = meant {
            found.push(Candidate {
                key: FieldPath(path.0[..=index].to_vec()),
                field,
                marker: FIRST_MARKER + found.len(),
            });
        }
    }
    found
}
