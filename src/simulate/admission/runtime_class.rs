//! Mirrors the RuntimeClass plugin, which adds a class's selector, tolerations and overhead.

use std::sync::Arc;

use super::{Admission, Applicant, because_of};
use crate::base::words::{code, list};
use crate::finding::Violation;
use crate::kube::{Quantity, Scheduling};
use crate::yaml::Node;

fn class_name(applicant: Applicant<'_>) -> Option<Node<'_>> {
    applicant.pod.spec.get("runtimeClassName").filter(|name| !name.is_unknown() && !name.text().is_empty())
}

impl Admission<'_> {
    pub(super) fn add_runtime_class(&self, applicant: Applicant<'_>, scheduling: &mut Arc<Scheduling>) {
        let Some(name) = class_name(applicant) else { return };
        let Some(class) = self.named("RuntimeClass", name.text(), applicant.manifest) else { return };
        let class = class.object.root();
        let pod = Arc::make_mut(scheduling);
        let mut selector = pod.node_selector.to_vec();
        for (key, value) in class.entries_at(&["scheduling", "nodeSelector"]) {
            if !value.is_unknown() && selector.iter().all(|(pod_key, _)| pod_key != key.text()) {
                selector.push((key.text().to_owned(), value.text().to_owned()));
            }
        }
        pod.node_selector = selector.into();
        // The DaemonSet controller chooses nodes by the template, before admission.
        if applicant.manifest.object.id.kind != "DaemonSet" {
            let added = class.items_at(&["scheduling", "tolerations"]);
            let added = added.filter_map(|item| serde_json::from_value(item.to_json()).ok());
            pod.tolerations = pod.tolerations.iter().cloned().chain(added).collect();
        }
        for (resource, overhead) in class.entries_at(&["overhead", "podFixed"]) {
            pod.set_request(resource.text(), pod.request(resource.text()) + Quantity::of(overhead).unwrap_or_default());
        }
    }

    pub(super) fn by_runtime_class(&self, applicant: Applicant<'_>) -> Option<Violation> {
        let name = class_name(applicant)?;
        let Some(class) = self.named("RuntimeClass", name.text(), applicant.manifest) else {
            return self.missing_class(applicant, name);
        };
        class.object.root().entries_at(&["scheduling", "nodeSelector"]).find_map(|(key, wanted)| {
            let pod_value = applicant.pod.spec.dig(&["nodeSelector", key.text()])?;
            if pod_value.text() == wanted.text() || pod_value.is_unknown() || wanted.is_unknown() {
                return None;
            }
            let pair = |value: Node<'_>| code(&format!("{}={}", key.text(), value.text()));
            let problem = format!("it selects {}, and its RuntimeClass {}", pair(pod_value), pair(wanted));
            Some(because_of(
                applicant.refused(pod_value, problem, "leave the label to the RuntimeClass"),
                class,
                wanted,
            ))
        })
    }

    /// Reports a class that does not exist. If the files hold no RuntimeClass at all, we assume
    /// that the classes are installed some other way, and report nothing.
    fn missing_class(&self, applicant: Applicant<'_>, name: Node<'_>) -> Option<Violation> {
        let classes = self.of_kind("RuntimeClass");
        let classes: Vec<_> = classes.filter(|class| self.cluster.are_together(applicant.manifest, class)).collect();
        let may_be_any = classes.iter().any(|class| class.object.root().uncertain_part().is_some());
        if classes.is_empty() || applicant.manifest.is_predicted() || may_be_any {
            return None;
        }
        let known = list(classes.iter().map(|class| code(class.object.id.name())), "or");
        let problem = format!("there is no RuntimeClass {}", code(name.text()));
        Some(applicant.refused(name, problem, format!("add it, or use {known}")))
    }
}
