//! The names, labels and annotations of a workload and of its pod template.

use crate::base::words::code;
use crate::kube::{Pod, Workload, label};
use crate::rule::builtin::shared::validator::{Name, Validator};
use crate::yaml::Node;

/// A Job's name becomes a label, and a CronJob adds 11 characters to its own.
const LONGEST_NAMES: [(&str, usize); 2] = [("Job", 63), ("CronJob", 52)];
const MOST_ANNOTATION_BYTES: usize = 256 << 10;

pub fn check(validator: &mut Validator<'_>, workload: &Workload, pod: Pod<'_>) {
    let root = validator.object.root();
    let Some(metadata) = root.get("metadata") else {
        return validator.lacks(root, "metadata", format!("this {} has no name", workload.kind), "add `metadata.name`");
    };
    if metadata.get("generateName").is_none() {
        validator.required(metadata, "name", &format!("this {}", workload.kind));
    }
    // The name of a StatefulSet becomes that of its pods' hosts.
    validator.name(metadata, "name", if workload.kind == "StatefulSet" { Name::DnsLabel } else { Name::Subdomain });
    validator.name(metadata, "namespace", Name::DnsLabel);
    let has_manual_selector = root.dig(&["spec", "manualSelector"]).and_then(Node::as_bool) == Some(true);
    if let Some((_, most)) = LONGEST_NAMES.iter().find(|(kind, _)| *kind == workload.kind && !has_manual_selector)
        && let Some(name) = metadata.get("name").filter(|name| name.text().len() > *most)
    {
        validator.refuse(name, format!("the name of a {} has {most} characters at most", workload.kind), "shorten it");
    }

    labels_and_annotations(validator, metadata);
    if let Some(of_template) = pod.spec.parent().and_then(|template| template.get("metadata"))
        && of_template.id() != metadata.id()
    {
        labels_and_annotations(validator, of_template);
    }
}

fn labels_and_annotations(validator: &mut Validator<'_>, metadata: Node<'_>) {
    validator.labels(metadata.get("labels"));
    let Some(annotations) = metadata.get("annotations") else { return };
    let mut bytes = 0;
    for (key, value) in annotations.entries().filter(|(_, value)| !value.is_null()) {
        bytes += key.text().len() + value.text().len();
        if let Some(fault) = label::key_problem(&key.text().to_lowercase()) {
            let problem = format!("the annotation key {} {fault}", code(key.text()));
            validator.refuse(key, problem, "use letters, digits, `-`, `_` and `.`, after an optional `prefix/`");
        }
    }
    if bytes > MOST_ANNOTATION_BYTES {
        validator.refuse(annotations, "these annotations are larger than 256 KiB", "move the data to a ConfigMap");
    }
}
