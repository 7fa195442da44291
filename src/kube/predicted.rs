//! Which fields a predicted workload has. Any other may or may not be in the real one.

use super::Object;
use crate::yaml::{FieldPath, Step};

const OF_POD: [&str; 7] = [
    "affinity",
    "hostNetwork",
    "nodeName",
    "nodeSelector",
    "priorityClassName",
    "tolerations",
    "topologySpreadConstraints",
];
const OF_CONTAINER: [&str; 3] = ["name", "resources", "restartPolicy"];
const OF_CONTROLLER: [&str; 4] = ["replicas", "selector", "strategy", "updateStrategy"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prediction {
    /// The field is as the cluster will have it, and so is its absence.
    Whole,
    /// Only some of what is below it is predicted, as for a container.
    Partial,
    Unknown,
}

impl Object {
    /// `field` starts at the top of the object.
    pub fn prediction_of(&self, field: &FieldPath) -> Prediction {
        // A budget has so few fields that all are predicted.
        let Some(workload) = self.workload.as_ref().filter(|_| self.is_predicted) else { return Prediction::Whole };
        let keys: Vec<&str> = field.0.iter().filter_map(Step::as_key).collect();
        match (keys.strip_prefix(workload.pod_spec_path), &keys[..]) {
            (Some([] | ["containers" | "initContainers"]), _) => Prediction::Partial,
            (Some(["containers" | "initContainers", key, ..]), _) if OF_CONTAINER.contains(key) => Prediction::Whole,
            (Some([key, ..]), _) if OF_POD.contains(key) => Prediction::Whole,
            (Some(_), _) => Prediction::Unknown,
            (None, ["metadata"] | ["spec", "template", "metadata"]) => Prediction::Partial,
            (None, keys) if workload.pod_spec_path.starts_with(keys) => Prediction::Partial,
            (
                None,
                ["apiVersion" | "kind"]
                | ["metadata", "name" | "namespace"]
                | ["spec", "template", "metadata", "labels", ..],
            ) => Prediction::Whole,
            (None, ["spec", key, ..]) if OF_CONTROLLER.contains(key) => Prediction::Whole,
            (None, _) => Prediction::Unknown,
        }
    }
}
