use super::shared::field_or_parent;
use super::{Builtin, Check};
use crate::base::words::code;
use crate::catalog::{KUBERNETES, Range};
use crate::finding::Level;
use crate::kube::Object;
use crate::rule::{Meta, Tier, Violation};

const DOCS: &str = "\
An object has an API version that the cluster's Kubernetes no longer serves

kubectl finds no such kind, so the object is not applied. An addon that comes with it is left half installed.

The cluster's version is that of `--kubernetes-version`, the config, the spec or inventory, or its Nodes. Where none gives one, the finding is a warning. A workload's API version belongs to `invalid-workload`.

## Example

```yaml
apiVersion: policy/v1beta1 # removed in 1.25; use policy/v1
kind: PodDisruptionBudget
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "removed-api", level: Level::Error, tier: Tier::Validity, docs: DOCS },
    check: Check::Object(check),
};

fn check(object: &Object, found: &mut Vec<Violation>) {
    if object.workload.is_none() {
        found.extend(removed(object));
    }
}

pub(super) fn removed(object: &Object) -> Option<Violation> {
    let removal = KUBERNETES.removal_of(&object.api_version, &object.id.kind)?;
    let problem = format!("{} was removed in Kubernetes {}", code(&object.api_version), removal.removed_in);
    let help = match &removal.successor {
        Some(successor) => format!("use {}", code(successor)),
        None => format!("remove it, as no API has a {} any more", object.id.kind),
    };
    let violation = Violation::rejected(field_or_parent(object.root(), "apiVersion"), problem).help(help);
    Some(Violation { kubernetes: Range { since: Some(removal.removed_in), before: None }, ..violation })
}
