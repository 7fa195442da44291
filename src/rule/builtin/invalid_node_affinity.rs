//! Mirrors `validateAffinity` in Kubernetes 1.34.

use super::shared::types::{Area, wrong_types};
use super::shared::unknown_field::unknown_fields;
use super::shared::{field_or_parent, labels, not_one_of, text_of};
use super::{Builtin, Check};
use crate::base::words::code;
use crate::finding::Level;
use crate::kube::{Object, PREFERRED, Pod, REQUIRED, label};
use crate::rule::{Meta, Tier, Violation};
use crate::simulate::integer_operand;
use crate::yaml::{Kind, Node};

const DOCS: &str = "\
An affinity that is rejected, or that can match nothing

Covers node affinity, pod affinity and pod anti-affinity. The API server rejects unknown operators, values that do not suit the operator, invalid labels, a weight outside 1 to 100, and a term without a topologyKey.

It accepts some terms that the scheduler can never match: an empty term, `Gt` or `Lt` with a value that is no whole number, and expressions that contradict each other. A preferred term that the scheduler cannot parse is worse: it leaves every replica Pending.

## Example

```yaml
matchExpressions:
- key: pool
  operator: Exists
  values: [infra] # rejected; use the operator In
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "invalid-node-affinity", level: Level::Error, tier: Tier::Validity, docs: DOCS },
    check: Check::Pod(check),
};

const NODE_OPERATORS: [&str; 6] = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
const POD_LABEL_OPERATORS: [&str; 4] = ["In", "NotIn", "Exists", "DoesNotExist"];
const FIELD_OPERATORS: [&str; 2] = ["In", "NotIn"];
const MATCHES_NOTHING: &str = "the term matches no node";

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Required,
    Preferred,
    PodLabels,
}

struct Checker<'a, 'f> {
    pod: Pod<'a>,
    /// Maps with an unknown field, which is the reason why a known one is missing.
    misspelled: Vec<Node<'a>>,
    found: &'f mut Vec<Violation>,
}

fn check(object: &Object, pod: Pod<'_>, found: &mut Vec<Violation>) {
    let Some(affinity) = pod.spec.get("affinity") else { return };
    found.extend(wrong_types(object, Area::Affinity));
    let misspelled = unknown_fields(object)
        .filter(|unknown| !unknown.key.value().is_null())
        .filter_map(|unknown| unknown.key.parent())
        .collect();
    let mut checker = Checker { pod, misspelled, found };
    if let Some(required) = affinity.dig(&["nodeAffinity", REQUIRED]).filter(|required| checker.is_sound(*required)) {
        if required.get("nodeSelectorTerms").is_none_or(|terms| terms.kind() == Kind::List && terms.is_empty()) {
            let at = field_or_parent(required, "nodeSelectorTerms");
            checker.found.push(
                Violation::rejected(at, "a required node affinity has no terms")
                    .help("add a term, or remove the affinity"),
            );
        }
        for term in required.items_at(&["nodeSelectorTerms"]) {
            checker.node_term(term, Context::Required);
        }
    }
    for weighted in affinity.items_at(&["nodeAffinity", PREFERRED]) {
        checker.weight(weighted);
        if let Some(term) = weighted.get("preference") {
            checker.node_term(term, Context::Preferred);
        }
    }
    for kind in ["podAffinity", "podAntiAffinity"] {
        for term in affinity.items_at(&[kind, REQUIRED]) {
            checker.pod_term(term);
        }
        for weighted in affinity.items_at(&[kind, PREFERRED]) {
            checker.weight(weighted);
            checker.pod_term(field_or_parent(weighted, "podAffinityTerm"));
        }
    }
}

impl Checker<'_, '_> {
    /// Whether the node is a map, or null, with no fault that is reported already.
    fn is_sound(&self, node: Node<'_>) -> bool {
        (node.is_map() || node.is_null()) && self.misspelled.iter().all(|other| other.id() != node.id())
    }

    fn weight(&mut self, weighted: Node<'_>) {
        let weight =
            weighted.get("weight").map_or(Some(0), Node::as_int).filter(|weight| i32::try_from(*weight).is_ok());
        if self.is_sound(weighted) && weight.is_some_and(|weight| !(1..=100).contains(&weight)) {
            self.found.push(
                Violation::rejected(
                    field_or_parent(weighted, "weight"),
                    "a preferred term needs a weight from 1 to 100",
                )
                .help("write `weight: 100`, or less"),
            );
        }
    }

    fn node_term(&mut self, term: Node<'_>, context: Context) {
        let is_empty = |field| term.get(field).is_none_or(|list| list.kind() == Kind::List && list.is_empty());
        if context == Context::Required
            && self.is_sound(term)
            && is_empty("matchExpressions")
            && is_empty("matchFields")
        {
            self.found.push(
                Violation::silent(term, "this node selector term is empty", MATCHES_NOTHING)
                    .help("add an expression, or remove the term"),
            );
        }
        let before = self.found.len();
        for expression in term.items_at(&["matchExpressions"]) {
            self.expression(expression, context);
        }
        for requirement in term.items_at(&["matchFields"]) {
            self.field_requirement(requirement);
        }
        if context == Context::Required && self.found.len() == before {
            self.contradiction(term);
        }
    }

    fn expression(&mut self, expression: Node<'_>, context: Context) {
        if !self.is_sound(expression) {
            return;
        }
        let (Some(key), Some(operator)) = (text_of(expression, "key"), text_of(expression, "operator")) else { return };
        let operators = if context == Context::PodLabels { &POD_LABEL_OPERATORS[..] } else { &NODE_OPERATORS };
        if !operators.contains(&operator) {
            return self.found.push(not_one_of(self.pod, expression, "operator", operators));
        }
        labels::check_key(field_or_parent(expression, "key"), key, self.found);
        if expression.get("values").is_some_and(|values| values.kind() != Kind::List) {
            return;
        }
        let values: Vec<Node<'_>> = expression.items_at(&["values"]).collect();
        let miscount = match (operator, values.len()) {
            ("In" | "NotIn", 0) => Some(("needs at least one value", "add `values`, or use Exists or DoesNotExist")),
            ("Exists" | "DoesNotExist", 1..) => Some(("takes no values", "remove them, or use In or NotIn")),
            ("Gt" | "Lt", 0 | 2..) => Some(("takes exactly one value", "give one whole number, in quotes")),
            _ => None,
        };
        if let Some((problem, help)) = miscount {
            return self.found.push(
                Violation::rejected(field_or_parent(expression, "values"), format!("{operator} {problem}")).help(help),
            );
        }
        for value in values {
            self.value(value, operator, context);
        }
    }

    fn value(&mut self, value: Node<'_>, operator: &str, context: Context) {
        if value.as_str().is_none() && !value.is_null() {
            return;
        }
        let text = value.text();
        let effect = match context {
            Context::Preferred => {
                "the scheduler cannot parse the term, and leaves replicas Pending whenever it has several nodes to choose from"
            }
            _ => MATCHES_NOTHING,
        };
        match label::value_problem(text) {
            Some(fault) if context == Context::Preferred => {
                self.found.push(
                    Violation::silent(value, format!("the label value {} {fault}", code(text)), effect)
                        .help("write a valid label value"),
                );
            }
            Some(_) => labels::check_value(value, self.found),
            None if matches!(operator, "Gt" | "Lt") && integer_operand(text).is_none() => {
                self.found.push(
                    Violation::silent(
                        value,
                        format!("{operator} compares with {}, which is no whole number", code(text)),
                        effect,
                    )
                    .help("give a whole number"),
                );
            }
            None if value.is_null() => {
                let violation = Violation::silent(
                    value,
                    "this value is null",
                    "it is stored as an empty string, and matches only an empty label",
                );
                self.found.push(violation.help("give a value, or write `\"\"`").at_most(Level::Warning));
            }
            None => {}
        }
    }

    fn field_requirement(&mut self, requirement: Node<'_>) {
        if !self.is_sound(requirement) {
            return;
        }
        let (Some(key), Some(operator)) = (text_of(requirement, "key"), text_of(requirement, "operator")) else {
            return;
        };
        let values: Vec<Node<'_>> = requirement.items_at(&["values"]).collect();
        self.found.push(match values[..] {
            _ if key != "metadata.name" => not_one_of(self.pod, requirement, "key", &["metadata.name"]),
            _ if !FIELD_OPERATORS.contains(&operator) => {
                not_one_of(self.pod, requirement, "operator", &FIELD_OPERATORS)
            }
            _ if requirement.get("values").is_some_and(|values| values.kind() != Kind::List) => return,
            [name] if (name.as_str().is_none() && !name.is_null()) || label::is_subdomain(name.text()) => return,
            [name] => Violation::rejected(name, format!("{} is no node name", code(name.text())))
                .help("use a lower-case DNS name"),
            _ => Violation::rejected(field_or_parent(requirement, "values"), "matchFields takes exactly one value")
                .help("write one term for each node"),
        });
    }

    /// Expressions are joined by "and", so two on one key may leave no value that suits both.
    fn contradiction(&mut self, term: Node<'_>) {
        const MOST_COMPARED: usize = 64;
        let expressions: Vec<Node<'_>> = term.items_at(&["matchExpressions"]).take(MOST_COMPARED).collect();
        let pairs = expressions
            .iter()
            .enumerate()
            .flat_map(|(at, later)| expressions[..at].iter().map(move |earlier| (*earlier, *later)));
        let mut on_one_key = pairs.filter(|(a, b)| a.str_at(&["key"]) == b.str_at(&["key"]));
        if let Some((earlier, later)) = on_one_key.find(|(a, b)| excludes(*a, *b) || excludes(*b, *a)) {
            let violation = Violation::silent(
                field_or_parent(later, "key"),
                "two expressions of this term contradict each other",
                MATCHES_NOTHING,
            );
            self.found.push(
                violation
                    .nearby(field_or_parent(earlier, "key"), "the other one")
                    .help("for \"either\", list both values in one expression, or write two terms"),
            );
        }
    }

    fn pod_term(&mut self, term: Node<'_>) {
        if !self.is_sound(term) {
            return;
        }
        match text_of(term, "topologyKey") {
            Some("") => self.found.push(
                Violation::rejected(field_or_parent(term, "topologyKey"), "this term has no topologyKey")
                    .help("add one, such as `kubernetes.io/hostname`"),
            ),
            Some(key) => labels::check_key(field_or_parent(term, "topologyKey"), key, self.found),
            None => {}
        }
        for selector in ["labelSelector", "namespaceSelector"].into_iter().filter_map(|field| term.get(field)) {
            if let Some(map) = selector.get("matchLabels") {
                labels::check_map(self.pod, map, "the term selects more than was meant", self.found);
            }
            for expression in selector.items_at(&["matchExpressions"]) {
                self.expression(expression, Context::PodLabels);
            }
        }
        for name in term
            .items_at(&["namespaces"])
            .filter(|name| (name.as_str().is_some() || name.is_null()) && !label::is_dns_label(name.text()))
        {
            self.found.push(
                Violation::rejected(name, format!("{} is no namespace name", code(name.text())))
                    .help("use lower-case letters, digits and `-`"),
            );
        }
        for key in term.items_at(&["matchLabelKeys"]) {
            self.label_key(term, key, true);
        }
        for key in term.items_at(&["mismatchLabelKeys"]) {
            self.label_key(term, key, false);
        }
    }

    fn label_key(&mut self, term: Node<'_>, key: Node<'_>, must_match: bool) {
        let Some(selector) = term.get("labelSelector") else {
            return self
                .found
                .push(Violation::rejected(key, "label keys need a labelSelector beside them").help("add one"));
        };
        labels::check_key(key, key.text(), self.found);
        let in_expressions = selector
            .items_at(&["matchExpressions"])
            .filter(|expression| expression.str_at(&["key"]) == Some(key.text()))
            .count();
        let uses = in_expressions + usize::from(selector.dig(&["matchLabels", key.text()]).is_some());
        if must_match && (uses > 1 || term.items_at(&["mismatchLabelKeys"]).any(|other| other.text() == key.text())) {
            self.found.push(
                Violation::rejected(key, format!("{} is used elsewhere in this term too", code(key.text())))
                    .help("keep one of the uses"),
            );
        }
    }
}

/// Whether no label that meets `first` also meets `second`.
fn excludes(first: Node<'_>, second: Node<'_>) -> bool {
    // Bounds the work, which grows with the product of the two lists.
    const MOST_VALUES: usize = 256;
    let is_in_second =
        |value: Node<'_>| second.items_at(&["values"]).take(MOST_VALUES).any(|other| other.text() == value.text());
    let mut values = first.items_at(&["values"]);
    match (first.str_at(&["operator"]), second.str_at(&["operator"])) {
        (Some("In" | "Exists" | "Gt" | "Lt"), Some("DoesNotExist")) => true,
        (Some("In"), Some("In")) => {
            second.items_at(&["values"]).nth(MOST_VALUES).is_none() && !values.any(is_in_second)
        }
        (Some("In"), Some("NotIn")) => values.all(is_in_second),
        _ => false,
    }
}
