//! The shape of a distribution's `fields.toml`: the fields that its source objects have.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Lifetime;
use crate::yaml::{FieldPath, Kind, Node};

/// By the kind of object.
pub type SourceFields = BTreeMap<String, Fields>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    /// The fields that each section has in any release, by the section's path.
    /// Where a section is a list, these are the fields of each item.
    pub sections: BTreeMap<String, Section>,
    /// The fields that every release accepts and then drops.
    #[serde(default)]
    pub dropped: Vec<FieldPath>,
    /// Sorted by path. A field that came back has a further row.
    #[serde(default)]
    pub not_in_all: Vec<DatedField>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DatedField {
    pub path: FieldPath,
    pub releases: Lifetime,
}

pub type Section = BTreeMap<String, FieldType>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldType {
    Any,
    Boolean,
    Integer,
    String,
    List,
    Map,
}

impl FieldType {
    /// Null stands for a field that is left out, and so suits every type.
    pub fn admits(self, value: Node<'_>) -> bool {
        value.is_null()
            || match self {
                Self::Any => true,
                Self::Boolean => value.kind() == Kind::Bool,
                Self::Integer => value.as_int().is_some(),
                Self::String => value.kind() == Kind::String,
                Self::List => value.kind() == Kind::List,
                Self::Map => value.is_map(),
            }
    }

    pub fn admits_unquoted(self, text: &str) -> bool {
        (self == Self::Boolean && text.parse::<bool>().is_ok())
            || (self == Self::Integer && text.parse::<i64>().is_ok())
    }

    pub fn described(self) -> &'static str {
        match self {
            Self::Any => "any value",
            Self::Boolean => "a boolean",
            Self::Integer => "a whole number",
            Self::String => "a string",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

impl Fields {
    /// Each map of the object that is a known section, with the path and the fields of that section.
    pub fn sections_in<'a>(&'a self, object: Node<'a>) -> Vec<(&'a str, &'a Section, Node<'a>)> {
        let mut found = Vec::new();
        let mut waiting: Vec<(String, Node<'a>)> =
            object.get("spec").map(|spec| ("spec".to_owned(), spec)).into_iter().collect();
        while let Some((path, node)) = waiting.pop() {
            waiting.extend(node.items().map(|item| (path.clone(), item)));
            if let Some((path, section)) = self.sections.get_key_value(&path).filter(|_| node.is_map()) {
                found.push((path.as_str(), section, node));
            } else if !self.has_section_below(&path) {
                continue;
            }
            let collections = node.entries().filter(|(_, value)| !value.kind().is_scalar());
            waiting.extend(collections.map(|(key, value)| (format!("{path}.{}", key.text()), value)));
        }
        found
    }

    fn has_section_below(&self, path: &str) -> bool {
        self.sections.range(path.to_owned()..).next().is_some_and(|(next, _)| next.starts_with(path))
    }
}
