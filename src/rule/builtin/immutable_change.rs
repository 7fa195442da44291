use std::collections::BTreeMap;

use serde_json::Value;

use super::{Builtin, Check};
use crate::base::words::code;
use crate::catalog::{Immutable, KUBERNETES};
use crate::finding::Level;
use crate::kube::{ObjectId, Quantity};
use crate::model::{Cluster, Manifest};
use crate::rule::{Found, Meta, Tier, Violation};
use crate::simulate::Simulation;
use crate::yaml::{FieldPath, Node, emit};

const DOCS: &str = "\
A change that the API server refuses as an update

The new manifest is valid alone, and works on a new cluster. Where the old object exists, `kubectl apply` fails and the rollout stops half-way. The rule runs only with `--base`.

It knows a workload's selector, a StatefulSet's service, policy and claim templates, a Job's image and command, a Service's `clusterIP`, a Secret's type, immutable ConfigMaps and Secrets, `roleRef`, and the fixed fields of a StorageClass, CSIDriver, PriorityClass, RuntimeClass and IngressClass. It leaves out what Helm, Argo CD or Flux is told to make anew.

## Example

```yaml
kind: DaemonSet
spec:
  selector:
    matchLabels:
      app: log-agent
      tier: node # added; put it among the pod's labels only
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "immutable-change", level: Level::Error, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

type ById<'a> = BTreeMap<&'a ObjectId, Vec<(usize, &'a Manifest)>>;

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let Some(base) = &cluster.base else { return };
    let before = applied(base);
    for (id, now) in applied(cluster) {
        let Some(earlier) = before.get(id) else { continue };
        for (index, new) in &now {
            // An object may be defined once for each environment. Compare the definitions in the
            // same file, unless each side has only one.
            let is_only_definition = earlier.len() == 1 && now.len() == 1;
            let is_counterpart = |old: &Manifest| is_only_definition || old.start.path() == new.start.path();
            let Some((_, old)) = earlier.iter().find(|(_, old)| is_counterpart(old)) else { continue };
            let mut fields = KUBERNETES.immutable_in(&new.object);
            found.extend(
                fields.find_map(|field| refusal(field, old, new)).map(|violation| Found::In(*index, violation)),
            );
        }
    }
}

fn applied(cluster: &Cluster) -> ById<'_> {
    let mut by_id = ById::new();
    for (index, manifest) in cluster.manifests.iter().enumerate() {
        let object = &manifest.object;
        let has = |key: &String| object.root().dig(&["metadata", "annotations", key]).is_some();
        if KUBERNETES.immutable_in(object).next().is_some()
            && object.id.name.is_some()
            && !manifest.is_predicted()
            && manifest.is_applied_as_it_is(cluster.kubernetes)
            && !KUBERNETES.recreating_annotations.iter().any(has)
        {
            by_id.entry(&object.id).or_default().push((index, manifest));
        }
    }
    by_id
}

fn refusal(field: &Immutable, old: &Manifest, new: &Manifest) -> Option<Violation> {
    let in_old = |path: &String| old.object.root().find(&FieldPath::parse(path));
    if field.unless.as_ref().is_some_and(|path| in_old(path).is_some())
        || field.only_if.as_ref().is_some_and(|path| in_old(path).and_then(Node::as_bool) != Some(true))
    {
        return None;
    }
    let keys: Vec<&str> = field.path.split('.').collect();
    let (before, now) = (values(old.object.root(), &keys, field)?, values(new.object.root(), &keys, field)?);
    let differs = |at: &usize| before.get(*at).map(|stored| &stored.value) != now.get(*at).map(|stored| &stored.value);
    let at = (0..before.len().max(now.len())).find(differs)?;
    let (was, current) = (before.get(at).map_or(&Value::Null, |stored| &stored.value), now.get(at));
    // The server assigns such a field, as it does `clusterIP`. Leaving it out keeps the assigned
    // value, and a value that is new may be the assigned one.
    if field.is_assigned
        && current.is_none_or(|current| current.value.is_null() || (was.is_null() && current.value != "None"))
    {
        return None;
    }

    let name = code(&field.path.replace(".*", "[]"));
    let problem = match was {
        _ if new.object.is_secret_kind() || field.only_if.is_some() => format!("its {name} cannot be changed"),
        Value::Null => format!("its {name} cannot be changed, and was not set"),
        was => format!("its {name} cannot be changed, and was {}", code(&emit::flow(was))),
    };
    let marked = current.map_or(new.object.root(), |current| first_difference(current.nearest, was));
    let violation =
        Violation::rejected(marked, problem).effect("kubectl apply is refused as an update, so the rollout will fail");
    let way_out = match new.object.workload {
        Some(_) => "delete it before the rollout, which stops its pods",
        None => "delete it before the rollout",
    };
    Some(violation.help(format!("keep the old value, give the {} a new name, or {way_out}", new.object.id.kind)))
}

/// A value as the server compares it.
struct Stored<'a> {
    value: Value,
    /// The field, or else what would hold it.
    nearest: Node<'a>,
}

/// One for each item of the lists on the way. `None` if a template decides any.
fn values<'a>(node: Node<'a>, keys: &[&str], field: &Immutable) -> Option<Vec<Stored<'a>>> {
    let Some((key, rest)) = keys.split_first() else {
        let quantity = Quantity::of(node).ok().filter(|_| field.is_quantity);
        let value = quantity.map_or_else(|| without_empty_parts(node.to_json()), |amount| amount.exact().into());
        let value = if value.is_null() { field.default.clone() } else { value };
        return node.uncertain_part().is_none().then(|| vec![Stored { value, nearest: node }]);
    };
    match node.get(key) {
        _ if node.is_unknown() || node.may_gain(key) => None,
        _ if *key == "*" => Some(
            node.items()
                .map(|item| values(item, rest, field))
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
        ),
        Some(child) => values(child, rest, field),
        None if rest.contains(&"*") => Some(Vec::new()),
        None => Some(vec![Stored { value: field.default.clone(), nearest: node }]),
    }
}

/// To the server, an empty list or map is one that is not there.
fn without_empty_parts(value: Value) -> Value {
    match value {
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Array(items) => items.into_iter().map(without_empty_parts).collect(),
        Value::Object(entries) => {
            let kept = entries.into_iter().map(|(key, part)| (key, without_empty_parts(part)));
            let kept: serde_json::Map<_, _> = kept.filter(|(_, part)| !part.is_null()).collect();
            if kept.is_empty() { Value::Null } else { kept.into() }
        }
        scalar => scalar,
    }
}

/// The innermost entry that is not as it was.
fn first_difference<'a>(node: Node<'a>, was: &Value) -> Node<'a> {
    let mut entries = node.entries().filter(|_| was.is_object());
    match entries.find(|(key, value)| without_empty_parts(value.to_json()) != was[key.text()]) {
        Some((key, value)) => first_difference(value, &was[key.text()]),
        None => node,
    }
}
