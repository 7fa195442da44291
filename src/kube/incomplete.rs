//! Tells whether an object is incomplete, because a template or a merge may still add to it.

use super::{Object, Problem, SCHEDULING_FIELDS};
use crate::yaml::FieldPath;

impl Object {
    /// Whether the real object may have fields that this one lacks. If so, a missing field is no
    /// fault.
    pub fn may_have_further_fields(&self) -> bool {
        let Some(workload) = &self.workload else { return false };
        // With `resource:` for `resources:`, the typo is the fault, and not the missing requests.
        let has_mismatch = workload.mismatches.iter().any(|mismatch| {
            let node = self.node(mismatch.node).value();
            !node.is_null() && !node.is_unknown() && !matches!(mismatch.problem, Problem::NotAQuantity)
        });
        has_mismatch || self.is_fragment() || self.document.logic.is_some()
    }

    /// The pod's scheduling fields, requests and limits that a template placeholder may fill in.
    pub fn templated_fields(&self) -> Vec<FieldPath> {
        let mut fields = Vec::new();
        let Some(pod) = self.pod().filter(|_| self.document.has_placeholders) else { return fields };
        for field in SCHEDULING_FIELDS {
            if pod.spec.get(field).map_or(pod.spec.may_gain(field), |value| value.uncertain_part().is_some()) {
                fields.push(FieldPath::default().key(field));
            }
        }
        for container_node in pod.containers().map(|container| container.node) {
            for section in ["requests", "limits"] {
                for resource in ["cpu", "memory"] {
                    let below = FieldPath::parse("resources").key(section).key(resource);
                    let (nearest, missing) = container_node.follow(&below.0);
                    let may_gain =
                        missing.first().and_then(|step| step.as_key()).is_some_and(|key| nearest.may_gain(key));
                    if nearest.is_unknown() || may_gain {
                        fields.push(container_node.path_from(pod.spec).join(&below.0));
                    }
                }
            }
        }
        fields
    }
}
