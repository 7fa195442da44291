//! Writes values as YAML that kubectl and Ansible both read back unchanged.

use serde_json::Value;

use super::{Dialect, FieldPath, Kind, Step, scalar};

pub fn double_quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// A string, bare where that is safe in block and flow context alike.
pub fn string(text: &str) -> String {
    let is_tame = |byte: u8| byte.is_ascii_alphanumeric() || b"._/-".contains(&byte);
    let stays_string = [Dialect::Kubectl, Dialect::Ansible]
        .into_iter()
        .all(|dialect| scalar::resolve(text, dialect).0 == Kind::String);
    let looks_like_date =
        text.split('-').count() == 3 && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    let is_bare = stays_string && !looks_like_date && text.bytes().all(is_tame) && !text.starts_with(['-', '.']);
    if is_bare { text.to_owned() } else { double_quoted(text) }
}

/// A value on one line.
pub fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => format!("{{{}}}", flow_entries(entries)),
        other => other.to_string(),
    }
}

pub fn flow_entries(entries: &serde_json::Map<String, Value>) -> String {
    entries.iter().map(|(key, value)| format!("{}: {}", string(key), flow(value))).collect::<Vec<_>>().join(", ")
}

/// The lines of a value in block style, each level indented by `step` spaces.
pub fn block(value: &Value, step: usize) -> Vec<String> {
    let is_nested = |value: &Value| {
        value.as_object().is_some_and(|map| !map.is_empty()) || value.as_array().is_some_and(|list| !list.is_empty())
    };
    let mut lines = Vec::new();
    match value {
        Value::Object(entries) if is_nested(value) => {
            for (key, value) in entries {
                if is_nested(value) {
                    lines.push(format!("{}:", string(key)));
                    lines.extend(block(value, step).iter().map(|line| format!("{:step$}{line}", "")));
                } else {
                    lines.push(format!("{}: {}", string(key), flow(value)));
                }
            }
        }
        Value::Array(items) if is_nested(value) => {
            for item in items {
                let item_lines = block(item, step).into_iter().enumerate();
                lines
                    .extend(item_lines.map(|(number, line)| format!("{} {line}", if number == 0 { '-' } else { ' ' })));
            }
        }
        other => lines.push(flow(other)),
    }
    lines
}

/// `value`, wrapped so that it lies at `steps`.
pub fn nest(steps: &[Step], value: Value) -> Value {
    steps.iter().rev().fold(value, |mut inner, step| match step {
        Step::Key(key) => Value::from_iter([(key.as_str(), inner)]),
        Step::Index(_) => Value::Array(vec![inner]),
        Step::Named(name) => {
            if let Some(entries) = inner.as_object_mut() {
                entries.insert("name".to_owned(), name.as_str().into());
            }
            Value::Array(vec![inner])
        }
    })
}

/// Maps join key by key, and lists grow, except that items with one name join.
pub fn merge(base: &mut Value, addition: Value) {
    match (base, addition) {
        (Value::Object(base), Value::Object(addition)) => {
            for (key, value) in addition {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(addition)) => {
            for item in addition {
                let has_same_name = |existing: &&mut Value| existing["name"] == item["name"];
                let same_name = if item["name"].is_string() { base.iter_mut().find(has_same_name) } else { None };
                match same_name {
                    Some(existing) => merge(existing, item),
                    None => base.push(item),
                }
            }
        }
        (base, addition) => *base = addition,
    }
}

/// Sets the field, or removes it if `value` is null. A value of the wrong type on the path is
/// replaced.
pub fn set(root: &mut Value, path: &FieldPath, value: Value) {
    let Some((last, parents)) = path.0.split_last() else { return };
    let Some(parent) = FieldPath(parents.to_vec()).entry_in(root) else { return };
    if let (Some(entries), Some(key)) = (parent.as_object_mut(), last.as_key()) {
        entries.remove(key);
    }
    if !value.is_null() {
        merge(parent, nest(std::slice::from_ref(last), value));
    }
}
