//! Paths to fields, such as `spec.containers[name=dns].resources`.

use std::fmt::{self, Display};

use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Key(String),
    Index(usize),
    /// The list item with this `name`. Unlike an index it survives reordering.
    Named(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "String")]
pub struct FieldPath(pub Vec<Step>);

impl From<String> for FieldPath {
    fn from(text: String) -> Self {
        Self::parse(&text)
    }
}

impl FieldPath {
    /// Reads the printed form. A key with a dot in it cannot be written this way.
    pub fn parse(text: &str) -> Self {
        let parts = text.split(['.', '[']).filter(|part| !part.is_empty());
        let steps = parts.map(|part| match part.strip_suffix(']') {
            None => Step::Key(part.to_owned()),
            Some(item) => {
                item.parse().map_or_else(|_| Step::Named(item.trim_start_matches("name=").to_owned()), Step::Index)
            }
        });
        Self(steps.collect())
    }

    pub fn key(mut self, key: &str) -> Self {
        self.0.push(Step::Key(key.to_owned()));
        self
    }

    pub fn join(mut self, rest: &[Step]) -> Self {
        self.0.extend_from_slice(rest);
        self
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// The value at this path, or null.
    pub fn value_in<'a>(&self, root: &'a Value) -> &'a Value {
        let mut value = root;
        for step in &self.0 {
            value = match step {
                Step::Key(key) => &value[key],
                Step::Index(index) => &value[index],
                Step::Named(name) => {
                    let mut items = value.as_array().into_iter().flatten();
                    items.find(|item| item["name"] == name.as_str()).unwrap_or(&Value::Null)
                }
            };
        }
        value
    }

    /// The value at this path, with the maps on the way made where they are missing.
    pub fn entry_in<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        let mut value = root;
        for step in &self.0 {
            if value.is_null() && step.as_key().is_some() {
                *value = Value::Object(serde_json::Map::new());
            }
            value = match step {
                Step::Key(key) => value.as_object_mut()?.entry(key).or_insert(Value::Null),
                Step::Index(index) => value.get_mut(index)?,
                Step::Named(name) => value.as_array_mut()?.iter_mut().find(|item| item["name"] == name.as_str())?,
            };
        }
        Some(value)
    }

    /// Whether one of the two is, or lies within, the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }
}

impl Step {
    pub fn as_key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) | Self::Named(_) => None,
        }
    }
}

impl Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if key.contains(['.', '[']) => write!(f, "[{key:?}]")?,
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Named(name) => write!(f, "[name={name}]")?,
            }
        }
        Ok(())
    }
}
