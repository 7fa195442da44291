//! Mirrors `validateTopologySpreadConstraints` in Kubernetes 1.34.

use super::shared::labels;
use super::shared::types::{Area, wrong_types};
use super::shared::validator::{POSITIVE, Validator};
use super::{Builtin, Check};
use crate::base::words::code;
use crate::finding::Level;
use crate::kube::{Object, Pod};
use crate::rule::{Meta, Tier, Violation};
use crate::yaml::Node;

const DOCS: &str = "\
A topology spread constraint that the API server rejects

Each constraint needs a `maxSkew` of 1 or more, a `topologyKey`, and `whenUnsatisfiable`. `minDomains` goes only with `DoNotSchedule`. One key may appear twice only if `whenUnsatisfiable` differs.

## Example

```yaml
topologySpreadConstraints:
  - maxSkew: 0 # rejected; write 1
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: ScheduleAnyway
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "invalid-topology-spread", level: Level::Error, tier: Tier::Validity, docs: DOCS },
    check: Check::Pod(check),
};

fn check(object: &Object, pod: Pod<'_>, found: &mut Vec<Violation>) {
    found.extend(wrong_types(object, Area::Spread));
    let mut validator = Validator { object, found };
    let constraints = pod.spec.items_at(&["topologySpreadConstraints"]).filter(|constraint| constraint.is_map());
    for constraint in constraints.clone() {
        check_constraint(&mut validator, constraint);
    }
    for action in ["DoNotSchedule", "ScheduleAnyway"] {
        let alike = constraints.clone().filter(|constraint| constraint.str_at(&["whenUnsatisfiable"]) == Some(action));
        validator.unique(alike, "topologyKey", &format!("{action} constraints"));
    }
}

fn check_constraint(validator: &mut Validator<'_>, constraint: Node<'_>) {
    for field in ["maxSkew", "topologyKey", "whenUnsatisfiable"] {
        validator.required(constraint, field, "this constraint");
    }
    validator.within(constraint, "maxSkew", POSITIVE);
    validator.within(constraint, "minDomains", POSITIVE);
    validator.one_of(constraint, "whenUnsatisfiable", &["DoNotSchedule", "ScheduleAnyway"]);
    validator.one_of(constraint, "nodeAffinityPolicy", &["Honor", "Ignore"]);
    validator.one_of(constraint, "nodeTaintsPolicy", &["Honor", "Ignore"]);
    if let Some(domains) = constraint.get("minDomains")
        && constraint.str_at(&["whenUnsatisfiable"]) == Some("ScheduleAnyway")
    {
        validator.refuse(domains, "minDomains goes only with DoNotSchedule", "remove it");
    }
    let selector = constraint.get("labelSelector");
    if let Some(selector) = selector {
        validator.label_selector(selector);
    }
    for key in constraint.items_at(&["matchLabelKeys"]).filter(|key| key.as_str().is_some()) {
        labels::check_key(key, key.text(), validator.found);
        let Some(selector) = selector else {
            validator.refuse(key, "label keys need a labelSelector beside them", "add one");
            return;
        };
        let in_expressions = selector
            .items_at(&["matchExpressions"])
            .filter(|expression| expression.str_at(&["key"]) == Some(key.text()));
        if in_expressions.count() + usize::from(selector.dig(&["matchLabels", key.text()]).is_some()) > 1 {
            validator.refuse(
                key,
                format!("{} is used twice in the labelSelector", code(key.text())),
                "keep one of the uses",
            );
        }
    }
}
