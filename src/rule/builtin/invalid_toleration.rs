//! Mirrors `ValidateTolerations` in Kubernetes 1.34.

use super::shared::types::{Area, wrong_types};
use super::shared::unknown_field::unknown_fields;
use super::shared::{field_or_parent, labels, not_one_of, text_of};
use super::{Builtin, Check};
use crate::base::words::code;
use crate::finding::Level;
use crate::kube::{Object, Pod, label};
use crate::rule::{Meta, Tier, Violation};
use crate::yaml::Node;

const DOCS: &str = "\
A toleration that the API server rejects

The operator is `Equal` or `Exists`, and `Exists` takes no value. Only `Exists` may go without a key. The effect is `NoSchedule`, `PreferNoSchedule`, `NoExecute` or left out, and `tolerationSeconds` needs `NoExecute`. Keys and values follow the syntax of labels.

## Example

```yaml
tolerations:
- key: dedicated=gpu:NoSchedule # rejected; this is a taint's syntax
- {key: dedicated, value: gpu, effect: NoSchedule}
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "invalid-toleration", level: Level::Error, tier: Tier::Validity, docs: DOCS },
    check: Check::Pod(check),
};

fn check(object: &Object, pod: Pod<'_>, found: &mut Vec<Violation>) {
    found.extend(wrong_types(object, Area::Tolerations));
    let misspelled: Vec<Node<'_>> =
        unknown_fields(object).map(|unknown| unknown.key).filter(|key| !key.value().is_null()).collect();
    for toleration in pod.spec.items_at(&["tolerations"]).filter(|item| item.is_map() || item.is_null()) {
        if !misspelled.iter().any(|key| toleration.contains(key.id())) {
            check_toleration(pod, toleration, found);
        }
    }
}

fn check_toleration(pod: Pod<'_>, toleration: Node<'_>, found: &mut Vec<Violation>) {
    let [Some(key), Some(operator), Some(value), Some(effect)] =
        ["key", "operator", "value", "effect"].map(|field| text_of(toleration, field))
    else {
        return;
    };
    let at = |field| field_or_parent(toleration, field);
    if key == "*" {
        found.push(
            Violation::rejected(at("key"), "`*` is no wildcard here")
                .help("to tolerate every key, leave it out and write `operator: Exists`"),
        );
    } else if key.contains(['=', ':']) {
        found.push(
            Violation::rejected(at("key"), format!("{} is a taint's syntax, not a key", code(key)))
                .help("split it into `key`, `value` and `effect`"),
        );
    } else if !key.is_empty() {
        labels::check_key(at("key"), key, found);
    }
    match operator {
        "Exists" if !value.is_empty() => found.push(
            Violation::rejected(at("value"), "Exists takes no value").help("remove it, or use the operator Equal"),
        ),
        "Exists" => {}
        "Equal" | "" if key.is_empty() => {
            found.push(
                Violation::rejected(at("operator"), "a toleration with no key needs the operator Exists")
                    .help("add a key, or write `operator: Exists`"),
            );
        }
        "Equal" | "" => labels::check_value(at("value"), found),
        _ => found.push(not_one_of(pod, toleration, "operator", &["Equal", "Exists"])),
    }
    if !effect.is_empty() && !label::TAINT_EFFECTS.contains(&effect) {
        found.push(not_one_of(pod, toleration, "effect", &label::TAINT_EFFECTS));
    } else if let Some(seconds) = toleration.get("tolerationSeconds")
        && effect != "NoExecute"
    {
        found.push(
            Violation::rejected(seconds, "tolerationSeconds needs the effect NoExecute")
                .help("write `effect: NoExecute`, or remove the seconds"),
        );
    }
}
