//! One definition of a variable, and the scopes that hold them.

use std::collections::BTreeMap;

use crate::text::{Origin, Place};
use crate::yaml::{Kind, Located, Node};

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub value: Located,
    /// For a value from an INI file, which has no YAML position: its `name=value` there.
    pub ini: Option<Place>,
}

impl Variable {
    /// The variables of a YAML map.
    pub fn all_in(map: &Located) -> impl Iterator<Item = Self> {
        map.node().entries().map(|(name, value)| Self { name: name.text().to_owned(), value: map.to(value), ini: None })
    }

    /// Locates a part of the value.
    pub fn locate(&self, part: Node<'_>) -> Place {
        self.ini.clone().unwrap_or_else(|| self.value.locate(part))
    }

    pub fn locate_name(&self) -> Place {
        let value = self.value.node();
        self.locate(value.key().unwrap_or(value))
    }

    /// Why the value cannot be known without running Ansible, if so.
    pub fn opacity(&self) -> Option<&'static str> {
        let is_jinja =
            |node: Node<'_>| node.kind() == Kind::String && ["{{", "{%"].iter().any(|mark| node.text().contains(mark));
        self.value.node().subtree().find_map(|node| match node.is_vault() {
            true => Some("is encrypted with vault"),
            false => is_jinja(node).then_some("holds Jinja"),
        })
    }
}

/// The variables that one place gives to one group or host.
#[derive(Debug, Default)]
pub struct Variables {
    pub defined: BTreeMap<String, Variable>,
    /// The plain files that they came from, in the order in which Ansible loads them.
    pub files: Vec<Located>,
    /// A file that is encrypted whole, and so may define anything.
    pub vault: Option<Origin>,
}

impl Variables {
    pub fn add(&mut self, variables: impl IntoIterator<Item = Variable>) {
        self.defined.extend(variables.into_iter().map(|variable| (variable.name.clone(), variable)));
    }
}
