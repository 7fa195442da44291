//! One interface to what users edit, such as a Cluster spec or an inventory.

use serde_json::Value;

use super::{Unknown, UnknownReason};
use crate::catalog::{Catalog, Condition, Switch};
use crate::finding::EditPoint;
use crate::text::Place;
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

    /// Why no line of this source is the one to edit, if so.
    fn why_not_editable(&self) -> Option<String> {
        None
    }

    /// The text that a template makes of a value.
    fn interpolate(&self, value: Node<'_>) -> String {
        value.text().to_owned()
    }

    /// Whether a switch with this value is on.
    fn is_on(&self, _name: &str, value: Node<'_>) -> bool {
        value.kind() == Kind::Map || value.as_bool() == Some(true)
    }

    /// Whether the switches have these values. `None` if that hangs on an unknown one.
    fn meets(&self, condition: &Condition) -> Option<bool> {
        let mut answer = Some(true);
        for (name, wanted) in condition {
            match self.meets_switch(name, wanted) {
                Some(true) => {}
                Some(false) => return Some(false),
                None => answer = None,
            }
        }
        answer
    }

    fn meets_switch(&self, name: &str, wanted: &Switch) -> Option<bool> {
        let default = || self.catalog().defaults.get(name).unwrap_or(&Value::Null);
        Some(match (self.lookup(name, false), wanted) {
            (Lookup::Set(defined), Switch::Is(on)) => self.is_on(name, defined.value.node()) == *on,
            (Lookup::Set(defined), Switch::OneOf(choices)) => {
                let value = defined.value.node();
                let is_chosen = choices.iter().any(|choice| is_choice(value, choice));
                if !is_chosen && choices.iter().any(|choice| value.may_gain(choice)) {
                    return None;
                }
                is_chosen
            }
            (Lookup::Unknown(unknown), _) if unknown.reason != UnknownReason::EncryptedFile => return None,
            // People encrypt secrets, not switches. To doubt each would hide every error.
            (_, Switch::Is(on)) => (*default() == true) == *on,
            (_, Switch::OneOf(choices)) => choices.iter().any(|choice| default() == choice),
        })
    }
}

/// A choice is made by its name, or by a section of that name.
fn is_choice(value: Node<'_>, choice: &str) -> bool {
    value.text().eq_ignore_ascii_case(choice)
        || value.entry(choice).is_some_and(|section| !section.is_null() || section.is_unknown())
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
