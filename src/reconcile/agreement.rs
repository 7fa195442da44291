//! Whether a rendered field is what the source would give, in this release or another.

use serde_json::{Map, Value};

use crate::catalog::Setting;
use crate::kube::Quantity;
use crate::yaml::{FieldPath, emit};

/// One field that a setting fills.
pub struct Field<'a> {
    pub setting: &'a Setting,
    /// `None` where the render does not have the field at all.
    pub rendered: Option<&'a Value>,
    /// With what the template and the default add.
    pub predicted: &'a Value,
    /// What the source itself writes. `None` where it leaves the setting alone.
    pub written: Option<&'a Value>,
}

impl Field<'_> {
    pub fn is_up_to_date(&self) -> bool {
        let Some(written) = self.written else {
            // Older releases have fewer defaults, so an absent field tells nothing.
            let Some(rendered) = self.rendered else { return true };
            let mut defaults = self.setting.former.iter().chain([self.predicted]);
            let is_emptied = rendered.is_null() && !self.predicted.is_null();
            return !is_emptied && defaults.any(|default| includes(default, &self.split_off_defaults(rendered).rest));
        };
        let rendered = self.rendered.unwrap_or(&Value::Null);
        includes(rendered, written) && includes(self.predicted, &self.split_off_defaults(rendered).rest)
    }

    /// What the next render will have.
    pub fn updated(&self) -> Value {
        let mut value = self.split_off_defaults(self.rendered.unwrap_or(&Value::Null)).defaults;
        if let (Some(defaults), Some(predicted)) = (value.as_array_mut(), self.predicted.as_array()) {
            defaults.retain(|item| !predicted.iter().any(|other| is_same(item, other)));
        }
        if !self.predicted.is_null() {
            emit::merge(&mut value, self.predicted.clone());
        }
        value
    }

    /// Splits a rendered value into what the template writes by default, and the rest. A value in
    /// the source replaces those defaults, unless the setting appends to them.
    fn split_off_defaults(&self, rendered: &Value) -> Split {
        let mut split = Split { defaults: Value::Null, rest: rendered.clone() };
        let defaults = &self.setting.stock;
        if defaults.is_empty() || (self.written.is_some_and(|written| !written.is_null()) && !self.setting.appends) {
            return split;
        }
        if let Some(tolerations) = split.rest.as_array_mut() {
            let is_default =
                |toleration: &mut Value| defaults.iter().any(|key| key == "*" || toleration["key"] == *key);
            split.defaults = tolerations.extract_if(.., is_default).collect();
            return split;
        }
        for path in defaults.iter().map(|path| FieldPath::parse(path)) {
            if let Some(part) = path.entry_in(&mut split.rest).map(Value::take)
                && !part.is_null()
            {
                emit::merge(&mut split.defaults, emit::nest(&path.0, part));
            }
        }
        split
    }
}

struct Split {
    defaults: Value,
    rest: Value,
}

/// Whether the value is null or empty, so that a render leaves it out.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.values().all(is_blank),
        _ => false,
    }
}

fn is_same(a: &Value, b: &Value) -> bool {
    includes(a, b) && includes(b, a)
}

/// Whether `whole` has all that `part` has. Quantities count by their amounts.
pub fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        _ if is_blank(part) => true,
        (Value::Object(_), Value::Object(entries)) => includes_entries(whole, entries),
        (Value::Array(available), Value::Array(wanted)) => {
            wanted.iter().all(|item| available.iter().any(|other| is_same(other, item)))
        }
        _ => whole == part || amount(whole).is_some_and(|quantity| Some(quantity) == amount(part)),
    }
}

fn includes_entries(whole: &Value, entries: &Map<String, Value>) -> bool {
    // In a toleration, an empty value and no value are the same.
    let is_dropped = |key: &str, value: &Value| matches!(key, "value" | "effect" | "key") && value == "";
    entries.iter().all(|(key, value)| is_dropped(key, value) || includes(&whole[key], value))
}

fn amount(value: &Value) -> Option<Quantity> {
    match value {
        Value::String(text) if text.starts_with(|c: char| c.is_ascii_digit() || c == '.') => Quantity::parse(text).ok(),
        Value::Number(number) => Quantity::parse(&number.to_string()).ok(),
        _ => None,
    }
}
