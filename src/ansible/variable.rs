//! One definition of a variable, and the scopes that hold them.

use std::collections::BTreeMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::yaml::{Located, Node};

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub value: Located,
}

impl Variable {
    /// The variables of a YAML map.
    pub fn all_in(map: &Located) -> impl Iterator<Item = Self> {
        map.node().entries().map(|(name, value)| Self { name: name.text().to_owned(), value: map.to(value) })
    }
}

/// Whether the value is a string that Ansible would fill in.
pub fn is_jinja(value: Node<'_>) -> bool {
    value.as_str().is_some_and(|text| text.contains("{{") || text.contains("{%"))
}

/// The variables that one place gives to one group or host.
#[derive(Debug, Default)]
pub struct Variables {
    pub defined: BTreeMap<String, Variable>,
    /// The definitions that a later one replaced, in order.
    pub replaced: Vec<Variable>,
    /// The plain files that they came from, in the order in which Ansible loads them.
    pub files: Vec<Located>,
    /// A file that is encrypted whole or does not parse, and so may define anything.
    pub unread: Option<Place>,
    /// Why files could not be read.
    pub errors: Vec<Diagnostic>,
    /// Where files that are templates have logic.
    pub logic: Vec<Place>,
}

impl Variables {
    pub fn add(&mut self, variables: impl IntoIterator<Item = Variable>) {
        for variable in variables {
            self.replaced.extend(self.defined.insert(variable.name.clone(), variable));
        }
    }
}
