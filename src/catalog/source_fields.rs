//! The shape of a distribution's `fields.toml`: the fields that its source objects have.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Lifetime;
use crate::yaml::FieldPath;

/// By the kind of object.
pub type SourceFields = BTreeMap<String, Fields>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    /// The fields that each section has in any release, by the section's path.
    pub sections: BTreeMap<String, Vec<String>>,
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
