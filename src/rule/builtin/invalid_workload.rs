use super::shared::field_or_parent;
use super::shared::types::{Area, wrong_types};
use super::shared::unknown_field::{self, unknown_fields};
use super::{Builtin, Check};
use crate::finding::Level;
use crate::kube::{self, Object, Workload};
use crate::rule::{Meta, Tier, Violation};
use crate::words::code;
use crate::yaml::{FieldPath, Step};

const DOCS: &str = "\
A workload with a wrong type, an unknown field, a removed API version or no containers

Each workload is decoded as Kubernetes 1.34 would decode it, and every mismatch is reported. Scheduling and resource fields have rules of their own.

A field that is unknown here may come from a newer Kubernetes. If so, exempt the finding.

The server's other checks, of names, probes, ports, volumes and the pod selector, are not repeated.

## Example

```yaml
apiVersion: extensions/v1beta1 # removed; use apps/v1
kind: Deployment
spec:
  replicas: \"2\" # a string; remove the quotes
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "invalid-workload", level: Level::Error, tier: Tier::Validity, docs: DOCS },
    check: Check::Object(check),
};

/// With the release that stopped serving each for workloads.
const REMOVED: [(&str, &str); 5] = [
    ("extensions/v1beta1", "1.16"),
    ("apps/v1beta1", "1.16"),
    ("apps/v1beta2", "1.16"),
    ("batch/v2alpha1", "1.21"),
    ("batch/v1beta1", "1.25"),
];

fn check(object: &Object, found: &mut Vec<Violation>) {
    let Some(workload) = &object.workload else { return };
    found.extend(wrong_type_meta(object, workload));
    found.extend(wrong_types(object, Area::Other));
    for unknown in unknown_fields(object).filter(|unknown| unknown.meant.is_none()) {
        let violation = unknown_field::violation(
            unknown.key,
            format!("{} has no field {}", unknown.parent, code(unknown.key.text())),
        );
        found.push(violation.help(match unknown.respelled {
            Some(meant) => format!("did you mean {}?", code(meant)),
            None => format!(
                "remove or move it, unless it comes from a Kubernetes newer than {}, the version that addonlint knows",
                kube::VERSION
            ),
        }));
    }
    // A file that was cut short often still parses.
    if workload.mismatches.is_empty()
        && object.pod().is_none_or(|pod| pod.spec.items_at(&["containers"]).all(|container| container.is_null()))
    {
        let path: Vec<Step> =
            workload.pod_spec_path.iter().chain(&["containers"]).map(|key| Step::Key((*key).to_owned())).collect();
        let (nearest, _) = object.root().follow(&path);
        let violation = Violation::rejected(nearest, format!("this {} has no containers", workload.kind));
        found.push(
            violation.help(format!("add {}; was the file cut short?", FieldPath(path))).field(FieldPath::default()),
        );
    }
}

fn wrong_type_meta(object: &Object, workload: &Workload) -> Option<Violation> {
    let at = |field| field_or_parent(object.root(), field);
    if object.id.kind != workload.kind {
        return Some(
            Violation::rejected(at("kind"), format!("there is no kind {}", code(&object.id.kind)))
                .help(format!("write {}", code(workload.kind))),
        );
    }
    let problem = match REMOVED.iter().find(|(version, _)| *version == object.api_version) {
        _ if object.api_version == workload.api_version => return None,
        Some((version, release)) => format!("{} was removed in Kubernetes {release}", code(version)),
        None => format!("{} has no {}", code(&object.api_version), workload.kind),
    };
    Some(Violation::rejected(at("apiVersion"), problem).help(format!("use {}", code(workload.api_version))))
}
