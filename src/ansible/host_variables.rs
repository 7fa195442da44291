//! The value that a variable has for one host: which definition wins, and what it refers to.

use std::cell::Cell;

use serde_json::Value;

use super::{Variable, Variables, python};
use crate::base::text::{Place, placeholder};
use crate::yaml::{Kind, Located, Node};

/// Variables may refer to one another in a ring, or so that their text doubles at each step.
const MOST_REFERENCES: usize = 200;
const LONGEST_TEXT: usize = 64 << 10;

pub struct HostVariables<'a> {
    /// The places that give the host its variables, weakest first.
    pub layers: Vec<&'a Variables>,
    pub merges_hashes: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    Defined(&'a Variable),
    /// This file cannot be read, and may hold a definition that outranks all readable ones.
    MaybeIn(&'a Place),
    Undefined,
}

struct Resolver<'a> {
    variables: &'a HostVariables<'a>,
    references_left: Cell<usize>,
}

impl<'a> HostVariables<'a> {
    /// The definition that wins.
    pub fn lookup(&self, name: &str) -> Lookup<'a> {
        for layer in self.layers.iter().rev() {
            if let Some(variable) = layer.defined.get(name) {
                return Lookup::Defined(variable);
            }
            if let Some(file) = &layer.unread {
                return Lookup::MaybeIn(file);
            }
        }
        Lookup::Undefined
    }

    /// The definitions that make up the value, weakest first: one, unless maps are merged.
    pub fn definitions(&self, name: &str) -> Vec<&'a Variable> {
        let Lookup::Defined(winner) = self.lookup(name) else { return Vec::new() };
        if !self.merges_hashes || !winner.value.node().is_map() {
            return vec![winner];
        }
        // Each layer is merged in itself first, so a scalar within one stops no more than that.
        let mut definitions = Vec::new();
        for layer in &self.layers {
            let Some(last) = layer.defined.get(name) else { continue };
            if !last.value.node().is_map() {
                definitions.clear();
                continue;
            }
            let earlier: Vec<&Variable> = layer.replaced.iter().filter(|definition| definition.name == name).collect();
            let first_map =
                earlier.iter().rposition(|definition| !definition.value.node().is_map()).map_or(0, |index| index + 1);
            definitions.extend(&earlier[first_map..]);
            definitions.push(last);
        }
        definitions
    }

    /// The value as it is written, references and all.
    pub fn written(&self, name: &str) -> Option<Located> {
        let definitions = self.definitions(name);
        let winner = &definitions.last()?.value;
        if definitions.len() == 1 {
            return Some(winner.clone());
        }
        let mut merged = Value::Null;
        for definition in definitions {
            merge_hash(&mut merged, definition.value.node().to_json());
        }
        Located::derived(&merged, &winner.place()).ok()
    }

    /// If `value` is only a reference, such as `{{ a }}`, the value of `a`. Otherwise `value`
    /// itself.
    pub fn follow(&self, value: &Located) -> Located {
        self.resolver().follow(value)
    }

    /// The value with each plain reference and each placeholder's default filled in. Logic stays.
    pub fn resolve(&self, value: &Located) -> Located {
        self.resolver().resolve(value)
    }

    fn resolver(&self) -> Resolver<'_> {
        Resolver { variables: self, references_left: Cell::new(MOST_REFERENCES) }
    }
}

fn merge_hash(base: &mut Value, addition: Value) {
    match (base, addition) {
        (Value::Object(base), Value::Object(addition)) => {
            for (key, value) in addition {
                merge_hash(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, addition) => *base = addition,
    }
}

impl Resolver<'_> {
    fn follow(&self, value: &Located) -> Located {
        value.node().as_str().and_then(|text| self.referent(text)).unwrap_or_else(|| value.clone())
    }

    /// The value that `{{ a }}`, `{{ a.b }}` or `{{ a['b'] }}` names.
    fn referent(&self, reference: &str) -> Option<Located> {
        let expression = reference.strip_prefix("{{")?.strip_suffix("}}")?.trim();
        if !expression.chars().all(|c| c.is_ascii_alphanumeric() || "_.[]'\"".contains(c)) {
            return None;
        }
        self.references_left.set(self.references_left.get().checked_sub(1)?);
        let mut steps = expression.split(['.', '[', ']']).filter(|step| !step.is_empty());
        let mut value = self.follow(&self.variables.written(steps.next()?)?);
        let mut subscripts = expression.match_indices(['.', '[']).map(|(_, mark)| mark == "[");
        for step in steps {
            let is_quoted = step.starts_with(['"', '\'']);
            let is_subscript = subscripts.next()?;
            let part = match step.parse() {
                Ok(index) => value.node().items().nth(index)?,
                // `a[b]` takes its key from a further variable.
                Err(_) if is_subscript && !is_quoted => return None,
                Err(_) => value.node().entry(step.trim_matches(['"', '\'']))?,
            };
            value = self.follow(&value.to(part));
        }
        Some(value)
    }

    fn resolve(&self, value: &Located) -> Located {
        let value = self.follow(value);
        if !value.node().subtree().any(|part| placeholder::is_in(part.text())) {
            return value;
        }
        let filled = self.filled(value.node());
        if filled == value.node().to_json() {
            return value;
        }
        Located::derived(&filled, &value.place()).unwrap_or(value)
    }

    fn filled(&self, node: Node<'_>) -> Value {
        match node.kind() {
            Kind::Map => {
                node.entries().map(|(key, value)| (self.filled_text(key.text()), self.filled(value))).collect()
            }
            Kind::List => node.items().map(|item| self.filled(item)).collect(),
            Kind::String => match self.referent(node.text()) {
                Some(value) => self.filled(value.node()),
                None => self.filled_text(node.text()).into(),
            },
            _ => node.to_json(),
        }
    }

    fn filled_text(&self, text: &str) -> String {
        let mut filled = String::new();
        let mut copied = 0;
        for reference in placeholder::all_in(text) {
            let Some(value) = self.referent(&text[reference.range.clone()]) else { continue };
            let node = value.node();
            if !node.kind().is_scalar() || placeholder::is_encrypted(node.text()) || filled.len() > LONGEST_TEXT {
                continue;
            }
            filled.push_str(&text[copied..reference.range.start]);
            filled.push_str(&self.filled_text(&python::str(node)));
            copied = reference.range.end;
        }
        placeholder::with_defaults(&(filled + &text[copied..])).into_owned()
    }
}
