//! Selectors against labels and tolerations against taints, with "unknown" as a third answer.
//!
//! Mirrors `nodeaffinity` and `corev1` in component-helpers 0.34.

use k8s_openapi::api::core::v1::{NodeSelectorRequirement, NodeSelectorTerm, PodAffinityTerm, Taint, Toleration};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::kube::{Scheduling, label};
use crate::model::{Label, NodeGroup};

/// Ordered so that `min` is "and" and `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer<'a> {
    No,
    /// It depends on this label, whose value is unknown.
    Unknown(&'a str),
    Yes,
}

impl From<bool> for Answer<'_> {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

/// The value of a `Gt` or `Lt`, if the scheduler can use it.
pub fn integer_operand(value: &str) -> Option<i64> {
    value.parse().ok()
}

pub fn requirement_holds(operator: &str, values: &[String], label: Option<&str>) -> bool {
    let is_listed = label.is_some_and(|label| values.iter().any(|value| value == label));
    let numbers = || Some((integer_operand(label?)?, integer_operand(values.first()?)?));
    match operator {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => label.is_some(),
        "DoesNotExist" => label.is_none(),
        "Gt" => numbers().is_some_and(|(actual, bound)| actual > bound),
        "Lt" => numbers().is_some_and(|(actual, bound)| actual < bound),
        _ => false,
    }
}

pub fn has_label<'a>(node: &NodeGroup, key: &'a str, value: &str) -> Answer<'a> {
    match node.label(key) {
        Label::Unknown => Answer::Unknown(key),
        label => (label == Label::Is(value)).into(),
    }
}

/// Whether the API server accepts the requirement, and the scheduler then fails to parse it.
pub fn is_unparsable(requirement: &NodeSelectorRequirement) -> bool {
    let compares = matches!(requirement.operator.as_str(), "Gt" | "Lt");
    requirement
        .values
        .iter()
        .flatten()
        .any(|value| label::value_problem(value).is_some() || (compares && integer_operand(value).is_none()))
}

pub fn meets<'a>(node: &NodeGroup, requirement: &'a NodeSelectorRequirement) -> Answer<'a> {
    let values = requirement.values.as_deref().unwrap_or_default();
    match node.label(&requirement.key) {
        Label::Is(value) => requirement_holds(&requirement.operator, values, Some(value)).into(),
        Label::Absent => requirement_holds(&requirement.operator, values, None).into(),
        Label::Unknown if is_unparsable(requirement) => Answer::No,
        Label::Unknown if node.surely_has(&requirement.key) && requirement.operator == "DoesNotExist" => Answer::No,
        Label::Unknown if node.surely_has(&requirement.key) && requirement.operator == "Exists" => Answer::Yes,
        Label::Unknown => Answer::Unknown(&requirement.key),
    }
}

pub fn matches_term<'a>(node: &NodeGroup, term: &'a NodeSelectorTerm) -> Answer<'a> {
    // A group has a size, and the names of its nodes are not known until they exist.
    let by_name = |field: &NodeSelectorRequirement| match node.size {
        Some(_) => Answer::Unknown("metadata.name"),
        None => {
            requirement_holds(&field.operator, field.values.as_deref().unwrap_or_default(), Some(&node.name)).into()
        }
    };
    let expressions = term.match_expressions.iter().flatten().map(|requirement| meets(node, requirement));
    expressions.chain(term.match_fields.iter().flatten().map(by_name)).min().unwrap_or(Answer::No)
}

pub fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    // A toleration with no key, or no effect, matches every key or effect.
    let covers = |tolerated: &Option<String>, actual: &str| {
        tolerated.as_deref().is_none_or(|tolerated| tolerated.is_empty() || tolerated == actual)
    };
    covers(&toleration.effect, &taint.effect)
        && covers(&toleration.key, &taint.key)
        && (toleration.operator.as_deref() == Some("Exists")
            || toleration.value.as_deref().unwrap_or("") == taint.value.as_deref().unwrap_or(""))
}

pub fn selects<'a>(selector: &LabelSelector, label: impl Fn(&str) -> Option<&'a str>) -> bool {
    let mut expressions = selector.match_expressions.iter().flatten();
    selector.match_labels.iter().flatten().all(|(key, value)| label(key) == Some(value))
        && expressions.all(|expression| {
            requirement_holds(
                &expression.operator,
                expression.values.as_deref().unwrap_or_default(),
                label(&expression.key),
            )
        })
}

/// Whether a term, written in a pod of `own_namespace`, selects this pod of `namespace`.
pub fn term_selects(term: &PodAffinityTerm, term_namespace: &str, namespace: &str, pod: &Scheduling) -> bool {
    let listed = term.namespaces.as_deref().unwrap_or_default();
    let namespace_label = |key: &str| if key == "kubernetes.io/metadata.name" { Some(namespace) } else { None };
    let in_scope = match &term.namespace_selector {
        None if listed.is_empty() => namespace == term_namespace,
        selector => {
            listed.iter().any(|name| name == namespace)
                || selector.as_ref().is_some_and(|selector| selects(selector, namespace_label))
        }
    };
    in_scope && term.label_selector.as_ref().is_some_and(|selector| selects(selector, |key| pod.label(key)))
}
