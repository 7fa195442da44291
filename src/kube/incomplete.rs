//! What an object itself shows to be left open.

use super::{Object, Problem, SCHEDULING_FIELDS};
use crate::yaml::FieldPath;

impl Object {
    /// Whether it may get fields that it does not show, so that their absence is no fault.
    pub fn may_have_further_fields(&self) -> bool {
        let Some(workload) = &self.workload else { return false };
        // Where a field is misspelt or mistyped, that is likely the one that seems absent.
        let has_mismatch = workload.mismatches.iter().any(|mismatch| {
            let node = self.node(mismatch.node).value();
            !node.is_null() && !node.is_unknown() && !matches!(mismatch.problem, Problem::NotAQuantity)
        });
        has_mismatch || self.is_fragment() || self.document.logic.is_some()
    }

    /// The fields of the pod that bear on its requests or its place, and that the template leaves open.
    pub fn templated_fields(&self) -> Vec<FieldPath> {
        let mut fields = Vec::new();
        let Some(pod) = self.pod().filter(|_| self.document.has_placeholders) else { return fields };
        for field in SCHEDULING_FIELDS {
            if pod.spec.get(field).map_or(pod.spec.may_gain(field), |value| value.uncertain_part().is_some()) {
                fields.push(FieldPath::default().key(field));
            }
        }
        for owner in pod.containers().map(|container| container.node) {
            for section in ["requests", "limits"] {
                for resource in ["cpu", "memory"] {
                    let below = FieldPath::parse("resources").key(section).key(resource);
                    let (nearest, missing) = owner.follow(&below.0);
                    let may_gain =
                        missing.first().and_then(|step| step.as_key()).is_some_and(|key| nearest.may_gain(key));
                    if nearest.is_unknown() || may_gain {
                        fields.push(owner.path_from(pod.spec).join(&below.0));
                    }
                }
            }
        }
        fields
    }
}
