//! The few shapes that most of the API server's checks have.
//!
//! A value of the wrong type has been reported already, so these pass over it.

use std::ops::RangeInclusive;

use crate::base::words::{code, list, nearest};
use crate::kube::{Object, label};
use crate::rule::Violation;
use crate::yaml::{FieldPath, Node};

pub const NOT_NEGATIVE: RangeInclusive<i64> = 0..=i64::MAX;
pub const POSITIVE: RangeInclusive<i64> = 1..=i64::MAX;

pub struct Validator<'a> {
    pub object: &'a Object,
    pub found: &'a mut Vec<Violation>,
}

#[derive(Clone, Copy)]
pub enum Name {
    /// As of a container, a volume or a namespace.
    DnsLabel,
    /// As of most objects.
    Subdomain,
}

impl Validator<'_> {
    pub fn refuse(&mut self, node: Node<'_>, problem: impl Into<String>, help: impl Into<String>) -> &mut Violation {
        self.found.push_mut(Violation::rejected(node, problem).help(help))
    }

    /// A field that must be there, and is not.
    pub fn lacks(&mut self, parent: Node<'_>, field: &str, problem: impl Into<String>, help: impl Into<String>) {
        let in_pod = self.object.pod_path(parent).map(|path| path.key(field));
        let violation = self.refuse(parent, problem, help);
        violation.below = FieldPath::default().key(field);
        violation.fields.extend(in_pod);
        violation.unless_supplied(field);
    }

    /// Whether a field that must have some text has it. `owner` reads as "this container".
    pub fn required(&mut self, parent: Node<'_>, field: &str, owner: &str) -> bool {
        let is_absent = parent.is_map() && parent.get(field).is_none_or(|value| value.as_str() == Some(""));
        if is_absent {
            self.lacks(parent, field, format!("{owner} has no {field}"), format!("add {}", code(field)));
        }
        !is_absent
    }

    /// An empty text stands for the default.
    pub fn one_of(&mut self, parent: Node<'_>, field: &str, choices: &[&str]) {
        let Some(node) = parent.get(field) else { return };
        let Some(value) = node.as_str().filter(|value| !value.is_empty() && !choices.contains(value)) else { return };
        let help = match nearest(value, choices.iter().copied()) {
            Some(meant) => format!("did you mean {}?", code(meant)),
            None => format!("use {}", list(choices.iter().map(|choice| code(choice)), "or")),
        };
        self.refuse(node, format!("{} is no {field}", code(value)), help);
    }

    pub fn within(&mut self, parent: Node<'_>, field: &str, range: RangeInclusive<i64>) {
        let Some(node) = parent.get(field) else { return };
        let Some(number) = node.as_int().filter(|number| !range.contains(number)) else { return };
        let help = match *range.end() {
            i64::MAX => format!("write {} or more", range.start()),
            most => format!("write a number from {} to {most}", range.start()),
        };
        self.refuse(node, format!("{field} cannot be {number}"), help);
    }

    pub fn name(&mut self, parent: Node<'_>, field: &str, syntax: Name) {
        let Some(node) = parent.get(field) else { return };
        let Some(name) = node.as_str().filter(|name| !name.is_empty()) else { return };
        let (is_valid, help) = match syntax {
            Name::DnsLabel => (label::is_dns_label(name), "use up to 63 lower-case letters, digits and `-`"),
            Name::Subdomain => (label::is_subdomain(name), "use up to 253 lower-case letters, digits, `-` and `.`"),
        };
        if !is_valid {
            self.refuse(
                node,
                format!("{} is no valid {field}", code(name)),
                format!("{help}, with a letter or digit at each end"),
            );
        }
    }

    /// Each of `items` has its own value of `field`.
    pub fn unique<'n>(&mut self, items: impl Iterator<Item = Node<'n>>, field: &str, plural: &str) {
        let mut values: Vec<Node<'_>> =
            items.filter_map(|item| item.get(field)).filter(|value| !value.text().is_empty()).collect();
        values.sort_by_key(|value| value.text());
        for pair in values.windows(2).filter(|pair| pair[0].text() == pair[1].text()) {
            let problem = format!("two {plural} have the {field} {}", code(pair[1].text()));
            let violation = Violation::rejected(pair[1], problem).help("change one of them");
            self.found.push(violation.nearby(pair[0], "the other one"));
        }
    }

    /// `owner` reads as "this probe".
    pub fn exactly_one(&mut self, parent: Node<'_>, fields: &[&str], owner: &str) {
        let choices = || list(fields.iter().map(|field| code(field)), "or");
        let mut given = parent.entries().filter(|(key, value)| fields.contains(&key.text()) && !value.is_null());
        match (given.next(), given.next()) {
            (None, _) if parent.is_map() => {
                self.lacks(parent, fields[0], format!("{owner} has no {}", choices()), "add one of those");
            }
            (Some((first, _)), Some((second, _))) => {
                let problem = format!("{owner} has both {} and {}", code(first.text()), code(second.text()));
                self.refuse(second, problem, "keep one of them");
            }
            _ => {}
        }
    }
}
