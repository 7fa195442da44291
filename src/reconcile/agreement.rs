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
            return !is_emptied && defaults.any(|default| includes(default, &self.split_off_stock(rendered).rest));
        };
        let rendered = self.rendered.unwrap_or(&Value::Null);
        includes(rendered, written) && includes(self.predicted, &self.split_off_stock(rendered).rest)
    }

    /// What the next render will have.
    pub fn updated(&self) -> Value {
        let mut value = self.split_off_stock(self.rendered.unwrap_or(&Value::Null)).stock;
        if let (Some(stock), Some(predicted)) = (value.as_array_mut(), self.predicted.as_array()) {
            stock.retain(|item| !predicted.iter().any(|other| is_same(item, other)));
        }
        if !self.predicted.is_null() {
            emit::merge(&mut value, self.predicted.clone());
        }
        value
    }

    /// What a template writes by itself gives way to the source's value, unless that appends.
    fn split_off_stock(&self, rendered: &Value) -> Split {
        let mut split = Split { stock: Value::Null, rest: rendered.clone() };
        let stock = &self.setting.stock;
        if stock.is_empty() || (self.written.is_some_and(|written| !written.is_null()) && !self.setting.appends) {
            return split;
        }
        if let Some(tolerations) = split.rest.as_array_mut() {
            let is_stock = |toleration: &mut Value| stock.iter().any(|key| key == "*" || toleration["key"] == *key);
            split.stock = tolerations.extract_if(.., is_stock).collect();
            return split;
        }
        for path in stock.iter().map(|path| FieldPath::parse(path)) {
            if let Some(part) = path.entry_in(&mut split.rest).map(Value::take)
                && !part.is_null()
            {
                emit::merge(&mut split.stock, emit::nest(&path.0, part));
            }
        }
        split
    }
}

struct Split {
    stock: Value,
    rest: Value,
}

/// Rendering drops these.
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
        (Value::Array(own), Value::Array(items)) => items.iter().all(|item| own.iter().any(|own| is_same(own, item))),
        _ => whole == part || amount(whole).is_some_and(|own| Some(own) == amount(part)),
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
