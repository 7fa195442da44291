//! The Rhai rules that come with addonlint.
//!
//! A call into Rhai costs more than all the Rust rules together, and so does starting its engine for
//! one small file. So each script that is on by default has a quick test here for the input on which
//! it may report anything. The tests in `rules/` would fail if one of these left out too much.

use crate::kube::{Object, label};
use crate::model::Label;
use crate::rule::Tier;
use crate::simulate::Simulation;

pub struct Shipped {
    pub id: &'static str,
    pub text: &'static str,
    pub tier: Tier,
    pub may_report_object: fn(&Object) -> bool,
    pub may_report_cluster: fn(&Simulation) -> bool,
}

macro_rules! script {
    ($id:literal) => {
        Shipped {
            id: $id,
            text: include_str!(concat!("../../../rules/", $id, ".rhai")),
            tier: Tier::Independent,
            may_report_object: |_| true,
            may_report_cluster: |_| true,
        }
    };
}

pub static SHIPPED: [Shipped; 9] = [
    script!("critical-priority"),
    script!("daemonset-budget"),
    Shipped {
        tier: Tier::Advice,
        may_report_object: may_select_an_old_label,
        may_report_cluster: |_| false,
        ..script!("deprecated-node-label")
    },
    script!("dns-in-one-zone"),
    script!("dns-on-spot-nodes"),
    script!("guaranteed-qos"),
    Shipped {
        tier: Tier::Absence,
        may_report_object: is_core_addon_without_selector,
        may_report_cluster: |cluster| {
            cluster.nodes.iter().any(|node| node.label("kubernetes.io/os") == Label::Is("windows"))
        },
        ..script!("missing-node-selector")
    },
    script!("single-dns-replica"),
    script!("unpinned-image"),
];

fn may_select_an_old_label(object: &Object) -> bool {
    let Some(pod) = object.addon_pod() else { return false };
    let sections =
        ["nodeSelector", "affinity", "topologySpreadConstraints"].into_iter().filter_map(|field| pod.spec.get(field));
    let mut scalars = sections.flat_map(|section| section.subtree()).filter(|node| node.kind().is_scalar());
    scalars.any(|scalar| scalar.text().contains("beta.") || scalar.text() == label::MASTER)
}

fn is_core_addon_without_selector(object: &Object) -> bool {
    let has_selector = object.workload.as_ref().is_some_and(|workload| !workload.scheduling.node_selector.is_empty());
    object.addon.as_ref().is_some_and(|addon| addon.is_core) && !has_selector
}
