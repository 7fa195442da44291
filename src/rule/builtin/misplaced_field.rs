use super::invalid_resources::is_nested_section;
use super::shared::types::{Area, undecodable};
use super::shared::unknown_field::{self, Meant, belongs, unknown_fields};
use super::{Builtin, Check};
use crate::base::words::code;
use crate::finding::Level;
use crate::kube::{Object, Pod, label};
use crate::rule::{Meta, Tier, Violation};
use crate::yaml::{FieldPath, Node};

const DOCS: &str = "\
A scheduling or resource field at the wrong level, in the wrong case or misspelled

`kubectl apply` refuses an unknown field. With validation off, it drops the field, and the addon runs without its selector or requests.

A pod field that is indented under `nodeSelector` is accepted either way. It becomes a label that no node has.

## Example

```yaml
spec:
  nodeSelector: # belongs under spec.template.spec
    pool: infra
  template:
    spec:
      containers:
      - resources:
          request: # write requests
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "misplaced-field", level: Level::Error, tier: Tier::Validity, docs: DOCS },
    check: Check::Object(check),
};

/// Pod fields that nobody would choose as a node label.
pub(super) const POD_FIELDS: [&str; 20] = [
    "affinity",
    "automountServiceAccountToken",
    "containers",
    "dnsConfig",
    "dnsPolicy",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "imagePullSecrets",
    "initContainers",
    "priorityClassName",
    "restartPolicy",
    "runtimeClassName",
    "schedulerName",
    "securityContext",
    "serviceAccountName",
    "terminationGracePeriodSeconds",
    "tolerations",
    "topologySpreadConstraints",
    "volumes",
];

pub(super) fn swallowed_by_selector(pod: Pod<'_>) -> impl Iterator<Item = Node<'_>> {
    pod.spec
        .entries_at(&["nodeSelector"])
        .filter(|(key, value)| POD_FIELDS.contains(&key.text()) && !value.is_null())
        .map(|(key, _)| key)
}

fn check(object: &Object, found: &mut Vec<Violation>) {
    found.extend(unknown_fields(object).filter_map(|unknown| Some(misplaced(unknown.key, unknown.meant?))));
    for key in undecodable(object, Area::Resources)
        .filter(|(node, _)| is_nested_section(*node))
        .filter_map(|(node, _)| node.key())
    {
        found.extend(belongs(object, key, key.text()).map(|meant| misplaced(key, meant)));
    }
    for key in object.pod().into_iter().flat_map(swallowed_by_selector) {
        let problem = format!("{} is indented under nodeSelector", code(key.text()));
        let violation = match key.value().as_str().filter(|value| label::value_problem(value).is_none()) {
            Some(_) => Violation::silent(key, problem, "it becomes a label that no node has, so the pods run nowhere"),
            None => Violation::rejected(key, problem),
        };
        found.push(
            violation
                .help("line it up with nodeSelector")
                .field(FieldPath::parse("nodeSelector"))
                .field(FieldPath::default().key(key.text())),
        );
    }
}

fn misplaced(key: Node<'_>, Meant { name, location, field }: Meant) -> Violation {
    let (problem, help) = match location {
        None => (format!("{} is misspelled", code(key.text())), format!("write {}", code(&name))),
        Some(location) => {
            (format!("{} is at the wrong level", code(key.text())), format!("{name} belongs under {location}"))
        }
    };
    unknown_field::violation(key, problem).help(help).field(field)
}
