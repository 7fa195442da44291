//! The rules that are written in Rust: one file each, with its documentation.

mod addon_policy;
mod duplicate_key;
mod invalid_node_affinity;
mod invalid_node_selector;
mod invalid_resources;
mod invalid_toleration;
mod invalid_workload;
mod invalid_yaml;
mod misplaced_field;
mod missing_requests;
mod pending_replicas;
mod shared;
mod source_faults;
mod suspicious_quantity;
mod uncovered_nodes;
mod unschedulable_addon;

use std::sync::Arc;

pub use addon_policy::Policy;

use super::{Found, Meta, Options, Rule, Violation};
use crate::cluster::Cluster;
use crate::diagnostic::Result;
use crate::kube::{Object, Pod};

pub fn all(policies: Vec<Policy>) -> Vec<Box<dyn Rule>> {
    vec![
        Box::new(addon_policy::AddonPolicy(policies)),
        Box::new(duplicate_key::RULE),
        Box::new(invalid_node_affinity::RULE),
        Box::new(invalid_node_selector::RULE),
        Box::new(invalid_resources::RULE),
        Box::new(invalid_toleration::RULE),
        Box::new(invalid_workload::RULE),
        Box::new(invalid_yaml::InvalidYaml),
        Box::new(misplaced_field::RULE),
        Box::new(missing_requests::RULE),
        Box::new(missing_requests::INIT_RULE),
        Box::new(pending_replicas::RULE),
        Box::new(source_faults::INEFFECTIVE_VARIABLE),
        Box::new(source_faults::INVALID_NODE_SETTING),
        Box::new(suspicious_quantity::RULE),
        Box::new(uncovered_nodes::RULE),
        Box::new(unschedulable_addon::RULE),
    ]
}

/// A rule that is one function.
struct Builtin {
    meta: Meta<'static>,
    check: Check,
}

enum Check {
    Object(fn(&Object, &mut Vec<Violation>)),
    Pod(fn(&Object, Pod<'_>, &mut Vec<Violation>)),
    Cluster(fn(&Cluster, &mut Vec<Found>)),
}

impl Rule for Builtin {
    fn meta(&self) -> Meta<'_> {
        self.meta
    }

    fn check_object(&self, object: &Arc<Object>, _: &Arc<Options>, found: &mut Vec<Violation>) -> Result<()> {
        match (&self.check, object.pod()) {
            (Check::Object(check), _) => check(object, found),
            (Check::Pod(check), Some(pod)) => check(object, pod, found),
            _ => {}
        }
        Ok(())
    }

    fn check_cluster(&self, cluster: &Arc<Cluster>, _: &Arc<Options>, found: &mut Vec<Found>) -> Result<()> {
        if let Check::Cluster(check) = self.check {
            check(cluster, found);
        }
        Ok(())
    }
}
