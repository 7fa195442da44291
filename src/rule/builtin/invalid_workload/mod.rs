//! Mirrors `pkg/apis/{core,apps,batch}/validation` in Kubernetes 1.34, a file for each part.

mod containers;
mod controller;
mod environment;
mod metadata;
mod pod;
mod ports;
mod probes;
mod schedule;
mod security;
mod selector;
mod strategy;
mod volumes;

use super::misplaced_field::POD_FIELDS;
use super::shared::field_or_parent;
use super::shared::types::{Area, wrong_types};
use super::shared::unknown_field::{self, unknown_fields};
use super::shared::validator::Validator;
use super::{Builtin, Check, removed_api};
use crate::base::words::code;
use crate::catalog::{KUBERNETES, Range};
use crate::finding::Level;
use crate::kube::{self, Object, Pod, Workload};
use crate::rule::{Meta, Tier, Violation};
use crate::yaml::{FieldPath, Step};

const DOCS: &str = "\
A workload that the API server refuses

Each workload is decoded as Kubernetes 1.34 would decode it, and every mismatch is reported. Scheduling and resource fields have rules of their own.

The cluster's own version, where it is known, decides which API versions and pod fields exist. A field that is behind a feature gate there is a warning.

The server's checks of the selector, names, labels, images, ports, probes, variables, volumes, security context, restart policy, strategy and schedule are repeated too.

A patch, a kustomize base or a template may be completed elsewhere, so nothing is said of what those lack. A workload with neither a selector nor pod labels is read as a patch, and a notice says so.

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

fn check(object: &Object, found: &mut Vec<Violation>) {
    let Some(workload) = &object.workload else { return };
    found.extend(wrong_type_meta(object, workload));
    found.extend(wrong_types(object, Area::Other));
    for unknown in unknown_fields(object).filter(|unknown| unknown.meant.is_none()) {
        let violation = unknown_field::violation(
            unknown.key,
            format!("{} has no field {}", unknown.parent, code(unknown.key.text())),
        );
        let kubernetes = KUBERNETES.versions_without(unknown.parent, unknown.key.text());
        found.push(Violation { kubernetes, ..violation }.help(match unknown.respelled {
            Some(meant) => format!("did you mean {}?", code(meant)),
            None if POD_FIELDS.contains(&unknown.key.text()) && unknown.parent != "PodSpec" => {
                format!("it belongs in the pod's spec, under {}", workload.pod_spec_path.join("."))
            }
            None => format!(
                "remove or move it, unless it comes from a Kubernetes newer than {}, the version that addonlint knows",
                kube::VERSION
            ),
        }));
    }
    if let Some(pod) = object.pod() {
        too_new(pod, found);
        // What is live has been accepted, and an old API version had other defaults.
        if !object.is_live() && object.api_version == workload.api_version {
            validate(&mut Validator { object, found }, workload, pod);
        }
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

fn validate(validator: &mut Validator<'_>, workload: &Workload, pod: Pod<'_>) {
    metadata::check(validator, workload, pod);
    if workload.kind != "Pod" {
        selector::check(validator, workload, pod);
        controller::check(validator, workload, pod);
        strategy::check(validator, workload);
    }
    pod::check(validator, pod);
    containers::check(validator, workload, pod);
    ports::check(validator, workload, pod);
    volumes::check(validator, pod);
    security::check(validator, pod);
    for container in pod.containers() {
        environment::check(validator, container);
        probes::check(validator, container);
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
    if object.api_version == workload.api_version {
        return None;
    }
    let unknown =
        || Violation::rejected(at("apiVersion"), format!("{} has no {}", code(&object.api_version), workload.kind));
    Some(removed_api::removed(object).unwrap_or_else(unknown).help(format!("use {}", code(workload.api_version))))
}

/// Fields that an older Kubernetes refuses, or drops.
fn too_new(pod: Pod<'_>, found: &mut Vec<Violation>) {
    for field in &KUBERNETES.pod_field {
        for key in field.keys_in(pod.spec) {
            let name = code(field.name());
            let refused = Violation::rejected(key, format!("{name} came only in Kubernetes {}", field.added_in));
            let kubernetes = Range { since: None, before: Some(field.added_in) };
            found.push(Violation { kubernetes, ..refused.help("remove it, or upgrade Kubernetes") });
            let Some(on_in) = field.on_by_default_in else { continue };
            let problem = format!("{name} is behind a feature gate until Kubernetes {on_in}");
            let dropped = Violation::silent(key, problem, "the API server drops it while the gate is off")
                .help("turn the gate on, or do without the field")
                .at_most(Level::Warning);
            found.push(Violation { kubernetes: Range { since: Some(field.added_in), before: Some(on_in) }, ..dropped });
        }
    }
}
