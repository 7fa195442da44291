//! The rules that are written in Rust: one file each, with its documentation.

mod addon_policy;
mod blocked_drain;
mod bootstrap_deadlock;
mod conflicting_definition;
mod dns_mismatch;
mod duplicate_key;
mod immutable_change;
mod incompatible_settings;
mod ineffective_field;
mod ineffective_variable;
mod invalid_node_affinity;
mod invalid_node_selector;
mod invalid_node_setting;
mod invalid_object;
mod invalid_resources;
mod invalid_toleration;
mod invalid_topology_spread;
mod invalid_workload;
mod invalid_yaml;
mod lost_quorum;
mod low_request;
mod misplaced_field;
mod missing_requests;
mod overcommitted_node;
mod pending_replicas;
mod port_conflict;
mod refused_setting;
mod rejected_pods;
mod removed_api;
mod render_failed;
mod shared;
mod stale_render;
mod stuck_rollout;
mod suspicious_quantity;
mod tight_limit;
mod unchecked_input;
mod uncovered_nodes;
mod unschedulable_addon;

use std::sync::Arc;

use super::{Found, Meta, Options, Rule, Violation};
use crate::base::diagnostic::Result;
use crate::kube::{Object, Pod};
use crate::simulate::Simulation;

pub use addon_policy::Policy;
pub use unchecked_input::{undecided_error, unread_fault};

pub fn all(policies: Vec<Policy>) -> Vec<Box<dyn Rule>> {
    vec![
        Box::new(addon_policy::AddonPolicy(policies)),
        Box::new(blocked_drain::RULE),
        Box::new(bootstrap_deadlock::RULE),
        Box::new(conflicting_definition::RULE),
        Box::new(dns_mismatch::RULE),
        Box::new(duplicate_key::RULE),
        Box::new(immutable_change::RULE),
        Box::new(incompatible_settings::RULE),
        Box::new(ineffective_field::RULE),
        Box::new(ineffective_variable::RULE),
        Box::new(invalid_node_affinity::RULE),
        Box::new(invalid_node_selector::RULE),
        Box::new(invalid_node_setting::RULE),
        Box::new(invalid_object::RULE),
        Box::new(invalid_resources::RULE),
        Box::new(invalid_toleration::RULE),
        Box::new(invalid_topology_spread::RULE),
        Box::new(invalid_workload::RULE),
        Box::new(invalid_yaml::RULE),
        Box::new(lost_quorum::RULE),
        Box::new(low_request::RULE),
        Box::new(misplaced_field::RULE),
        Box::new(missing_requests::RULE),
        Box::new(missing_requests::INIT_RULE),
        Box::new(overcommitted_node::RULE),
        Box::new(pending_replicas::RULE),
        Box::new(port_conflict::RULE),
        Box::new(refused_setting::RULE),
        Box::new(rejected_pods::RULE),
        Box::new(removed_api::RULE),
        Box::new(render_failed::RULE),
        Box::new(stale_render::RULE),
        Box::new(stuck_rollout::RULE),
        Box::new(suspicious_quantity::RULE),
        Box::new(tight_limit::RULE),
        Box::new(unchecked_input::RULE),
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
    Cluster(fn(&Simulation, &mut Vec<Found>)),
    /// Like `Cluster`, for a rule that looks at no manifest.
    Source(fn(&Simulation, &mut Vec<Found>)),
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

    fn check_cluster(&self, cluster: &Arc<Simulation>, _: &Arc<Options>, found: &mut Vec<Found>) -> Result<()> {
        if let Check::Cluster(check) | Check::Source(check) = self.check {
            check(cluster, found);
        }
        Ok(())
    }

    fn reads_only_source(&self) -> bool {
        matches!(self.check, Check::Source(_))
    }
}
