//! The selector by which a controller knows its pods.

use crate::base::words::code;
use crate::kube::{Pod, Workload};
use crate::rule::builtin::shared::validator::Validator;
use crate::simulate::requirement_holds;
use crate::yaml::Node;

pub fn check(validator: &mut Validator<'_>, workload: &Workload, pod: Pod<'_>) {
    let Some(template) = pod.spec.parent() else { return };
    let Some(spec) = template.parent() else { return };
    let selector = spec.get("selector");
    let is_manual = spec.get("manualSelector").and_then(Node::as_bool) == Some(true);
    match (workload.kind, selector) {
        ("ReplicationController", _) => of_replication_controller(validator, spec, template),
        ("CronJob", Some(selector)) => {
            validator.refuse(selector, "the Jobs of a CronJob get their own selector", "remove it");
        }
        ("Job", Some(selector)) if !is_manual && !selector.is_empty() => {
            validator.refuse(selector, "a Job gets its own selector", "remove it, or write `manualSelector: true`");
        }
        ("CronJob", None) => {}
        ("Job", _) if !is_manual => {}
        (kind, None) => {
            let help = "add `selector.matchLabels`, with the labels of the template";
            validator.lacks(spec, "selector", format!("this {kind} has no selector"), help);
        }
        (kind, Some(selector)) => {
            let before = validator.found.len();
            validator.label_selector(selector);
            let is_empty =
                |part: Node<'_>| part.is_empty() || (part.is_map() && part.entries().all(|(_, value)| value.is_null()));
            if kind != "Job" && selector.is_map() && selector.entries().all(|(_, part)| is_empty(part)) {
                let problem = format!("the selector of this {kind} is empty");
                validator.lacks(selector, "matchLabels", problem, "list the labels of the template");
            } else if validator.found.len() == before {
                matches_labels(validator, selector.get("matchLabels"), template);
                matches_expressions(validator, selector, template);
            }
        }
    }
}

/// Its selector is a plain map, and defaults to the labels of the template.
fn of_replication_controller(validator: &mut Validator<'_>, spec: Node<'_>, template: Node<'_>) {
    let selector = spec.get("selector").filter(|selector| !selector.is_empty());
    if selector.is_none() && template.dig(&["metadata", "labels"]).is_none_or(Node::is_empty) {
        validator.lacks(spec, "selector", "this ReplicationController has no selector", "give the template labels");
    }
    matches_labels(validator, selector, template);
}

fn has_unknown_labels(template: Node<'_>) -> bool {
    let labels = template.dig(&["metadata", "labels"]);
    labels.is_some_and(|labels| !labels.is_map() || labels.uncertain_part().is_some())
}

fn matches_labels(validator: &mut Validator<'_>, wanted: Option<Node<'_>>, template: Node<'_>) {
    if has_unknown_labels(template) {
        return;
    }
    for (key, value) in
        wanted.into_iter().flat_map(Node::entries).filter(|(key, value)| !value.is_null() && !key.is_unknown())
    {
        let template_value = template.dig(&["metadata", "labels", key.text()]);
        if template_value.is_some_and(|template_value| template_value.text() == value.text()) {
            continue;
        }
        let pair = |value: Node<'_>| code(&format!("{}={}", key.text(), value.text()));
        let instead = template_value
            .map_or_else(|| "lacks it".to_owned(), |template_value| format!("has {}", pair(template_value)));
        let problem = format!("the selector asks for {}, and the template {instead}", pair(value));
        validator.refuse(value, problem, "give the template the labels of the selector").absent_key =
            template_value.is_none().then(|| "labels".to_owned());
        return;
    }
}

fn matches_expressions(validator: &mut Validator<'_>, selector: Node<'_>, template: Node<'_>) {
    if has_unknown_labels(template) {
        return;
    }
    for expression in
        selector.items_at(&["matchExpressions"]).filter(|expression| expression.uncertain_part().is_none())
    {
        let (Some(key), Some(operator)) = (expression.str_at(&["key"]), expression.str_at(&["operator"])) else {
            continue;
        };
        let values: Vec<String> = expression.items_at(&["values"]).map(|value| value.text().to_owned()).collect();
        let label = template.dig(&["metadata", "labels", key]).map(Node::text);
        if !requirement_holds(operator, &values, label) {
            let problem = format!("the labels of the template fail the selector's expression on {}", code(key));
            validator.refuse(expression, problem, "change one of them").absent_key =
                label.is_none().then(|| "labels".to_owned());
        }
    }
}
