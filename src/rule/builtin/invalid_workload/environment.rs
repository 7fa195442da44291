//! A container's environment variables.

use crate::base::words::{code, did_you_mean};
use crate::kube::Container;
use crate::rule::builtin::shared::validator::{Name, Validator};
use crate::yaml::Node;

const SOURCES: [&str; 5] = ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"];
const RESOURCES: [&str; 6] = [
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];
const POD_FIELDS: [&str; 10] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.host",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub fn check(validator: &mut Validator<'_>, container: Container<'_>) {
    for variable in container.node.items_at(&["env"]) {
        validator.required(variable, "name", "this variable");
        let is_allowed = |c: char| (' '..='~').contains(&c) && c != '=';
        if let Some(name) = variable.get("name").filter(|name| !name.text().chars().all(is_allowed)) {
            // It may be a whole `NAME=secret`, so the message does not repeat it.
            validator.refuse(
                name,
                "the name of this variable holds `=`, or is not printable ASCII",
                "put its value under `value`",
            );
        }
        let Some(source) = variable.get("valueFrom") else { continue };
        if variable.get("value").is_some_and(|value| !value.text().is_empty()) {
            validator.refuse(source, "this variable has both `value` and `valueFrom`", "keep one of them");
        }
        value_source(validator, source);
    }
    for source in container.node.items_at(&["envFrom"]) {
        validator.exactly_one(source, &["configMapRef", "secretRef"], "this source");
        for (_, reference) in source.entries().filter(|(_, reference)| reference.is_map()) {
            validator.required(reference, "name", "this reference");
        }
    }
}

fn value_source(validator: &mut Validator<'_>, source: Node<'_>) {
    validator.exactly_one(source, &SOURCES, "this valueFrom");
    for (key, reference) in source.entries() {
        match key.text() {
            "configMapKeyRef" | "secretKeyRef" => {
                validator.required(reference, "name", "this reference");
                validator.name(reference, "name", Name::Subdomain);
                validator.required(reference, "key", "this reference");
            }
            "fieldRef" => pod_field(validator, reference),
            "resourceFieldRef" => {
                validator.required(reference, "resource", "this reference");
                if !reference.str_at(&["resource"]).is_some_and(|resource| resource.contains(".hugepages-")) {
                    validator.one_of(reference, "resource", &RESOURCES);
                }
            }
            _ => {}
        }
    }
}

fn pod_field(validator: &mut Validator<'_>, reference: Node<'_>) {
    let is_known = |path: &str| {
        let is_one_key = ["metadata.labels['", "metadata.annotations['"].iter().any(|start| path.starts_with(start));
        POD_FIELDS.contains(&path) || (is_one_key && path.ends_with("']"))
    };
    if validator.required(reference, "fieldPath", "this reference")
        && let Some(path) = reference.get("fieldPath").filter(|path| !path.as_str().is_none_or(is_known))
    {
        let problem = format!("a variable cannot be read from {}", code(path.text()));
        validator.refuse(
            path,
            problem,
            format!("name a field of the downward API{}", did_you_mean(path.text(), POD_FIELDS)),
        );
    }
}
