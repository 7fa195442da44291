use serde_json::{Map, Value};

use super::shared::labels;
use super::shared::types::{Area, undecodable, wrong_type};
use super::{Builtin, Check, misplaced_field};
use crate::base::words::code;
use crate::finding::Level;
use crate::kube::{Object, Pod, label};
use crate::rule::{Meta, Suggestion, Tier, Violation};
use crate::yaml::{Node, emit};

const DOCS: &str = "\
A nodeSelector that is rejected, or that loses a label in silence

A nodeSelector is a map from label keys to strings. The API server rejects anything else: `key=value` as one string, a list, an unquoted `true`, `yes` or `1`, and keys or values that are no valid labels.

Two faults pass without a word. `kubectl apply` drops a label that has no value, so the pods are not pinned at all. And YAML rewrites keys such as `on` or `010`.

## Example

```yaml
nodeSelector:
  node-role.kubernetes.io/infra:  # dropped; write \"\"
  dedicated: true                 # rejected; write \"true\"
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "invalid-node-selector", level: Level::Error, tier: Tier::Validity, docs: DOCS },
    check: Check::Pod(check),
};

fn check(object: &Object, pod: Pod<'_>, found: &mut Vec<Violation>) {
    let Some(selector) = pod.spec.get("nodeSelector") else { return };
    let swallowed: Vec<Node<'_>> = misplaced_field::swallowed_by_selector(pod).collect();
    let is_swallowed = |node| swallowed.iter().any(|key| key.id() == node || key.value().id() == node);
    let mut violations = Vec::new();
    for (node, problem) in undecodable(object, Area::NodeSelector) {
        let violation = wrong_type(object, node, problem);
        violations.push(match pairs_in(node) {
            Some(pairs) if node.id() == selector.id() => violation
                .help(format!("write {}", code(&emit::flow_entries(&pairs))))
                .suggest(Suggestion::Set(node.path_from(pod.spec), pairs.into())),
            _ => violation,
        });
    }
    labels::check_map(pod, selector, "the pods can land on nodes without it", &mut violations);
    found.extend(violations.into_iter().filter(|violation| !is_swallowed(violation.node)));
}

/// Reads `a=b,c=d` as a command line has it, or a list of such pairs.
fn pairs_in(node: Node<'_>) -> Option<Map<String, Value>> {
    let texts: Vec<&str> =
        node.as_str().map_or_else(|| node.items().map(Node::as_str).collect(), |text| Some(vec![text]))?;
    let pair = |text: &str| {
        let (key, value) = text.split_once(['=', ':'])?;
        let (key, value) = (key.trim(), value.trim().trim_matches(['"', '\'']));
        if label::label_problem(key, value).is_some() { None } else { Some((key.to_owned(), value.into())) }
    };
    texts
        .iter()
        .flat_map(|text| text.split(','))
        .map(pair)
        .collect::<Option<Map<_, _>>>()
        .filter(|pairs| !pairs.is_empty())
}
