//! Finds the line of the values, or else of the template, that each line of the output is from.

use std::sync::Arc;

use serde_json::Value;

use super::engine::Engine;
use crate::base::text::{Place, Text};
use crate::render::values::{self, Values};

/// Each value costs one more run. Beyond this many, a line points at the template.
const MOST_VALUES: usize = 400;

/// `sources` are the template and then its snippets. The result has a place for each line of `output`.
pub fn of_lines(output: &str, engine: &mut Engine, values: &Values, sources: &[(Place, Arc<Text>)]) -> Vec<Place> {
    let mut places = in_template(output, sources);
    // A value that is changed a little shows the lines that it is written into.
    for (key, value) in values::leaves(&values.merged).into_iter().take(MOST_VALUES) {
        let changed: Value = match value {
            Value::String(text) => format!("{text}x").into(),
            Value::Number(number) => (number.as_i64().unwrap_or_default() ^ 1).into(),
            Value::Bool(flag) => (!flag).into(),
            _ => continue,
        };
        let mut changed_values = values.merged.clone();
        values::set(&mut changed_values, &key.0, changed);
        // With another number of lines, the value decided a branch, and the lines do not pair up.
        let other = engine.fill_in(&changed_values).ok().filter(|other| other.lines().count() == places.len());
        let (Some(other), Some(line)) = (other, values.line_of(&key, &[])) else { continue };
        for (place, _) in places.iter_mut().zip(output.lines().zip(other.lines())).filter(|(_, (a, b))| a != b) {
            *place = line.clone();
        }
    }
    places
}

/// Takes the next line of the template that starts as the output's line does. After a loop's last
/// line that may be an earlier one, so the search wraps around.
fn in_template(output: &str, sources: &[(Place, Arc<Text>)]) -> Vec<Place> {
    let mut template_lines = Vec::new();
    for (file, text) in sources {
        let mut offset = 0;
        for line in text.as_str().split_inclusive('\n') {
            let start = offset + line.len() - line.trim_start().len();
            let span = (start..start + line.trim().len()).into();
            template_lines.push((line.trim(), text.locate(file, span, Some(span))));
            offset += line.len();
        }
    }
    let mut current = 0;
    let mut places = Vec::new();
    for line in output.lines().map(str::trim) {
        let gives_it = |index: &usize| match template_lines[*index].0.split_once("{{") {
            Some((literal, _)) => !literal.is_empty() && line.starts_with(literal),
            None => template_lines[*index].0 == line,
        };
        current = (current + 1..template_lines.len()).chain(0..template_lines.len()).find(gives_it).unwrap_or(current);
        places.extend(template_lines.get(current).map(|(_, place)| place.clone()));
    }
    places
}
