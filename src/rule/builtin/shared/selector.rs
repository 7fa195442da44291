//! Labels and label selectors. Mirrors `meta/v1/validation` in apimachinery 0.34.

use super::validator::Validator;
use super::{field_or_parent, labels, text_of};
use crate::yaml::Node;

impl Validator<'_> {
    pub fn labels(&mut self, map: Option<Node<'_>>) {
        for (key, value) in map.into_iter().flat_map(Node::entries).filter(|(_, value)| !value.is_null()) {
            labels::check_key(key, key.text(), self.found);
            labels::check_value(value, self.found);
        }
    }

    pub fn label_selector(&mut self, selector: Node<'_>) {
        self.labels(selector.get("matchLabels"));
        for expression in selector.items_at(&["matchExpressions"]).filter(|expression| expression.is_map()) {
            if let Some(key) = text_of(expression, "key") {
                labels::check_key(field_or_parent(expression, "key"), key, self.found);
            }
            self.required(expression, "operator", "this expression");
            self.one_of(expression, "operator", &["In", "NotIn", "Exists", "DoesNotExist"]);
            let values = field_or_parent(expression, "values");
            match (expression.str_at(&["operator"]), values.items().next()) {
                (Some(operator @ ("In" | "NotIn")), None) => {
                    self.refuse(values, format!("{operator} needs at least one value"), "add `values`");
                }
                (Some(operator @ ("Exists" | "DoesNotExist")), Some(_)) => {
                    self.refuse(values, format!("{operator} takes no values"), "remove them");
                }
                _ => {}
            }
            for value in values.items() {
                labels::check_value(value, self.found);
            }
        }
    }
}
