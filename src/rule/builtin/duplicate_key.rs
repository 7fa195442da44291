use super::{Builtin, Check};
use crate::base::words::code;
use crate::finding::Level;
use crate::kube::Object;
use crate::rule::{Meta, Tier, Violation};
use crate::yaml::{Node, NodeId};

const DOCS: &str = "\
A key is given twice, so that a value is lost

kubectl and the API server take the last value and say nothing, even with strict validation. Maps are replaced, not merged. Where a `---` is missing between two objects, the first is lost whole.

kubespray v2.17 to v2.31 render dns-autoscaler with two `nodeSelector` keys, so its selector variable has no effect there.

Where both values are equal, nothing is lost yet, and the finding is a note. A `<<` merge that overrides a key written above it is a warning.

## Example

```yaml
nodeSelector:
  pool: infra # lost
tolerations: []
nodeSelector:
  kubernetes.io/os: linux
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "duplicate-key", level: Level::Error, tier: Tier::Syntax, docs: DOCS },
    check: Check::Object(check),
};

fn check(object: &Object, found: &mut Vec<Violation>) {
    let (root, all) = (object.root(), &object.document.duplicates);
    let first = all.partition_point(|duplicate| duplicate.kept < root.id());
    let pair = |(lost, kept): (NodeId, NodeId)| (object.node(lost), object.node(kept));
    let duplicates = all[first..]
        .iter()
        .take_while(|duplicate| root.contains(duplicate.kept))
        .map(|duplicate| pair((duplicate.lost, duplicate.kept)));
    let is_top = |key: Node<'_>| key.parent().is_some_and(|parent| parent.id() == root.id());

    let repeats = |name| duplicates.clone().any(|(_, kept)| is_top(kept) && kept.text() == name);
    let joins_objects = repeats("kind") && repeats("metadata");
    if let Some((lost, kept)) = duplicates.clone().find(|(_, kept)| is_top(*kept))
        && joins_objects
    {
        let violation = Violation::silent(
            kept,
            "a second object starts here with no `---` before it",
            "its keys replace those of the first, which is never applied",
        );
        found.push(violation.nearby(lost, "this object is lost").help("put a `---` line between them"));
    }
    found.extend(
        duplicates.filter(|(_, kept)| !(joins_objects && is_top(*kept))).map(|(lost, kept)| repeated(lost, kept)),
    );
}

fn repeated(lost: Node<'_>, kept: Node<'_>) -> Violation {
    let name = code(kept.text());
    if lost.value().same_value(kept.value()) {
        let violation = Violation::silent(
            kept,
            format!("{name} is given twice, with the same value"),
            "a change to the first will be lost",
        );
        return violation.nearby(lost, "first given here").help("remove one").at_most(Level::Note);
    }
    if kept.is_merged() {
        let violation = Violation::silent(
            lost,
            format!("{name} is overridden by the `<<` below it"),
            "kubectl applies merges in order, so this value is lost",
        );
        return violation.nearby(kept, "this value wins").help("put `<<` first").at_most(Level::Warning);
    }
    let violation =
        Violation::silent(kept, format!("{name} is given twice"), "the last value replaces the first without a word");
    violation.nearby(lost, "this one is discarded").help("join them into one")
}
