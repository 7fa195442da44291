//! One interface to what users edit, such as a Cluster spec or an inventory.

use serde_json::Value;

use super::Unknown;
use crate::base::text::Place;
use crate::catalog::{Catalog, Setting};
use crate::finding::EditPoint;
use crate::yaml::{FieldPath, Kind, Located, Node, emit};

pub trait Settings: Send + Sync {
    fn catalog(&self) -> &'static Catalog;

    /// The catalog's name for a setting, as this source must spell it.
    fn spelling(&self, name: &str) -> String {
        name.to_owned()
    }

    /// What to write in the source to give a setting this value.
    fn snippet(&self, name: &str, value: Value) -> Value {
        emit::nest(&FieldPath::parse(&self.spelling(name)).0, value)
    }

    /// The definition that wins. A `per_host` setting is looked up for a worker.
    fn lookup(&self, name: &str, per_host: bool) -> Lookup;

    /// Where a setting that is not there would go. `None` if there is no place for it.
    fn insertion_point(&self, name: &str) -> Option<InsertionPoint>;

    /// All that the user wrote, as one tree whose top-level keys start the settings' names.
    fn written(&self) -> Value;

    /// Why no line of this source is the one to edit, if so.
    fn why_not_editable(&self) -> Option<String> {
        None
    }

    /// The text that a template makes of a value.
    fn interpolate(&self, value: Node<'_>) -> String {
        value.text().to_owned()
    }

    /// The value as the distribution passes it on to the field that `setting` fills.
    fn decoded(&self, _setting: &Setting, value: Node<'_>) -> Value {
        value.to_json()
    }

    /// Whether a switch with this value is on.
    fn is_on(&self, _name: &str, value: Node<'_>) -> bool {
        value.kind() == Kind::Map || value.as_bool() == Some(true) || value.as_int().is_some_and(|count| count > 0)
    }

    /// Whether another setting refers to it, which makes it the user's own.
    fn is_referred_to(&self, _name: &str) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub enum Lookup {
    Set(Defined),
    Unknown(Unknown),
    Unset,
}

impl Lookup {
    pub fn defined(&self) -> Option<&Defined> {
        if let Self::Set(defined) = self { Some(defined) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Defined {
    pub value: Located,
    /// Or why `fix` cannot edit it.
    pub edit: Result<EditPoint, &'static str>,
    /// In a collection, a part that is unknown. The rest can still be checked.
    pub unknown_part: Option<Box<Unknown>>,
}

impl Defined {
    pub fn in_part(value: Located, unknown: Unknown) -> Self {
        Self { value, edit: Err("a part of its value is unknown"), unknown_part: Some(Box::new(unknown)) }
    }
}

#[derive(Clone, Debug)]
pub struct InsertionPoint {
    /// The nearest line that exists.
    pub place: Place,
    pub edit: EditPoint,
}
