//! The fields in which two values differ, and how much of each may be shown.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use serde_json::{Map, Value};

use super::Sides;
use crate::base::text::secret;
use crate::catalog::scalar_text;
use crate::kube::Quantity;
use crate::yaml::{FieldPath, Step, emit};

const LONGEST_VALUE: usize = 70;
pub const UNKNOWN: &str = "unknown";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldChange {
    pub field: String,
    /// Both are `None` where the values may be secret, or are too long to be of use.
    pub values: Sides<String>,
}

/// A field that is absent is null.
pub struct Difference<'a> {
    pub path: FieldPath,
    pub before: &'a Value,
    pub after: &'a Value,
}

impl FieldChange {
    /// `None` if the two are the same.
    pub fn of_texts(field: &str, before: Option<String>, after: Option<String>) -> Option<Self> {
        (before != after).then(|| Self { field: field.to_owned(), values: Sides { before, after } })
    }

    pub fn without_values(field: &str) -> Self {
        Self { field: field.to_owned(), values: Sides::default() }
    }

    /// Shows only scalars that cannot be secrets. `last_key` is the name that would give one away.
    pub fn of_setting(field: &str, before: &Value, after: &Value) -> Self {
        let last_key = field.rsplit('.').next().unwrap_or(field);
        let is_version =
            ["version", "image", "image_tag"].iter().any(|suffix| last_key.to_lowercase().ends_with(suffix));
        let may_show = |value: &Value| {
            value.is_null()
                || scalar_text(value)
                    .is_some_and(|text| is_version || secret::is_surely_harmless(&format!("{last_key}: {text}")))
        };
        if !may_show(before) || !may_show(after) {
            return Self::without_values(field);
        }
        Self { field: field.to_owned(), values: Sides { before: shown(before), after: shown(after) } }
    }
}

impl Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.values.before, &self.values.after) {
            (Some(before), Some(after)) => write!(f, "{} {before} → {after}", self.field),
            (None, Some(after)) => write!(f, "+ {} {after}", self.field),
            (Some(before), None) => write!(f, "− {} {before}", self.field),
            (None, None) => write!(f, "{} will change", self.field),
        }
    }
}

/// `None` for null.
pub fn shown(value: &Value) -> Option<String> {
    let text = scalar_text(value).or_else(|| (!value.is_null()).then(|| emit::flow(value)))?;
    let text = if text.is_empty() { "\"\"" } else { &text[..secret::showable_length(&text)] };
    // Cut the start rather than the end, because two long image names usually differ in their tags.
    let excess = text.chars().count().saturating_sub(LONGEST_VALUE);
    Some(if excess == 0 { text.to_owned() } else { format!("…{}", text.chars().skip(excess).collect::<String>()) })
}

/// Goes into maps, and into lists whose items have names. Any other list differs as a whole.
pub fn differences<'a>(before: &'a Value, after: &'a Value) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    add_differences(FieldPath::default(), before, after, &mut found);
    found
}

fn add_differences<'a>(path: FieldPath, before: &'a Value, after: &'a Value, found: &mut Vec<Difference<'a>>) {
    if before == after || is_same_amount(&path, before, after) {
        return;
    }
    let known = found.len();
    if [before, after].iter().all(|value| value.is_object() || value.is_null()) {
        let keys: BTreeSet<&String> =
            [before, after].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
        for key in keys {
            add_differences(path.clone().key(key), &before[key], &after[key], found);
        }
        // An empty map that comes or goes may be a switch, as `calico: {}` is.
        if found.len() > known || !(before.is_null() || after.is_null()) {
            return;
        }
    } else if let (Some(old), Some(new)) = (by_name(before), by_name(after)) {
        let names: BTreeSet<&str> = old.keys().chain(new.keys()).copied().collect();
        for name in names {
            let item = path.clone().join(&[Step::Named(name.to_owned())]);
            match (old.get(name), new.get(name)) {
                (Some(before), Some(after)) => add_differences(item, before, after, found),
                (before, after) => {
                    let [before, after] = [before, after].map(|value| value.copied().unwrap_or(&Value::Null));
                    found.push(Difference { path: item, before, after });
                }
            }
        }
        let order = |list: &'a Value| list.as_array().into_iter().flatten().map(|item| &item["name"]);
        if found.len() > known || order(before).eq(order(after)) {
            return;
        }
    }
    found.push(Difference { path, before, after });
}

/// `None` unless it is a list in which each item has a name of its own.
fn by_name(list: &Value) -> Option<BTreeMap<&str, &Value>> {
    let items = list.as_array()?;
    let named: BTreeMap<&str, &Value> = items.iter().filter_map(|item| Some((item["name"].as_str()?, item))).collect();
    (named.len() == items.len()).then_some(named)
}

fn is_same_amount(path: &FieldPath, before: &Value, after: &Value) -> bool {
    let amount = |value: &Value| Quantity::parse(&scalar_text(value)?).ok();
    path.0.iter().any(|step| step.as_key() == Some("resources"))
        && amount(before).is_some_and(|before| Some(before) == amount(after))
}
