//! The name, image and policies of each container.

use crate::base::words::code;
use crate::kube::{PROBES, Pod, Role, Workload};
use crate::rule::builtin::shared::validator::{Name, Validator};

pub fn check(validator: &mut Validator<'_>, workload: &Workload, pod: Pod<'_>) {
    validator.unique(pod.containers().map(|container| container.node), "name", "containers");
    for container in pod.containers() {
        let node = container.node;
        validator.required(node, "name", "this container");
        validator.name(node, "name", Name::DnsLabel);
        validator.required(node, "image", "this container");
        // The API server checks this only on a Pod. For a template, `rejected-pods` reports it.
        if let Some(image) =
            node.get("image").filter(|image| workload.kind == "Pod" && image.text().trim() != image.text())
        {
            validator.refuse(image, "this image has a space at one end", "remove it");
        }
        validator.one_of(node, "imagePullPolicy", &["Always", "IfNotPresent", "Never"]);
        validator.one_of(node, "terminationMessagePolicy", &["File", "FallbackToLogsOnError"]);
        if container.role != Role::Init {
            continue;
        }
        for field in PROBES.into_iter().chain(["lifecycle"]) {
            if let Some(value) = node.get(field) {
                let problem = format!("an init container that runs to its end takes no {}", code(field));
                validator.refuse(value, problem, "remove it, or make a sidecar with `restartPolicy: Always`");
            }
        }
    }
}
