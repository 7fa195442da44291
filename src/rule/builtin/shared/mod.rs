//! What several rules have in common.

pub mod exclusion;
pub mod known_faults;
pub mod labels;
mod node_cause;
pub mod replicas;
mod selector;
pub mod types;
pub mod unknown_field;
pub mod unknown_source_field;
pub mod unread_setting;
pub mod validator;

use crate::base::words::{code, list, nearest};
use crate::kube::Pod;
use crate::rule::{Suggestion, Violation};
use crate::yaml::Node;

/// The text of a string field: empty if it is absent, `None` if it is mistyped and so reported
/// already.
pub fn text_of<'a>(parent: Node<'a>, field: &str) -> Option<&'a str> {
    parent.get(field).map_or(Some(""), Node::as_str)
}

/// The field if it is there, else its parent.
pub fn field_or_parent<'a>(parent: Node<'a>, field: &str) -> Node<'a> {
    parent.entry(field).unwrap_or(parent)
}

/// A field whose value is not one of `choices`.
pub fn not_one_of(pod: Pod<'_>, parent: Node<'_>, field: &str, choices: &[&str]) -> Violation {
    let node = field_or_parent(parent, field);
    let help = format!("use {}", list(choices.iter().map(|choice| code(choice)), "or"));
    let Some(value) = parent.str_at(&[field]) else {
        return Violation::rejected(node, format!("the {field} is missing")).help(help);
    };
    let violation = Violation::rejected(node, format!("{} is no {field}", code(value)));
    match nearest(value, choices.iter().copied()) {
        Some(meant) if meant.eq_ignore_ascii_case(value) => violation
            .help(format!("write {}", code(meant)))
            .suggest(Suggestion::Set(node.path_from(pod.spec), meant.into())),
        Some(meant) => violation.help(format!("did you mean {}?", code(meant))),
        None => violation.help(help),
    }
}
