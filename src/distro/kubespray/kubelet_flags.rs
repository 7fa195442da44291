//! The labels and taints with which the kubelet registers its node, from its flags.

use super::playbook::PLAYBOOK;
use super::settings::why_unknown;
use crate::ansible::{self, HostVariables};
use crate::catalog::split_label;
use crate::kube::label;
use crate::model::{NodeGroup, Origin, Unknown};
use crate::yaml::Located;

const LABELS: &str = "--node-labels";
const TAINTS: &str = "--register-with-taints";

/// A file that cannot be read may set these flags too, but so seldom does that it must not make
/// every label unknown.
pub fn apply(node: &mut NodeGroup, variables: &HostVariables<'_>) {
    for name in &PLAYBOOK.kubelet_flags {
        let ansible::Lookup::Defined(variable) = variables.lookup(name) else { continue };
        let flags = variables.follow(&variable.value);
        if flags.node().kind().is_scalar() {
            apply_flag(node, name, &flags);
        }
        for item in flags.node().items() {
            apply_flag(node, name, &variables.resolve(&flags.to(item)));
        }
    }
}

fn apply_flag(node: &mut NodeGroup, variable: &str, flag: &Located) {
    let text = flag.node().text();
    if let Some(reason) = why_unknown(flag.node()) {
        let unknown = Box::new(Unknown::new(variable, reason, flag.place()));
        let may_be_any = !text.starts_with("--");
        if may_be_any || text.contains(LABELS) {
            node.unknown_labels = Some(unknown.clone());
        }
        if may_be_any || text.contains(TAINTS) {
            node.unknown_taints = Some(unknown);
        }
        return;
    }
    let origin = Origin::Source(flag.place());
    for label in values_of(LABELS, text) {
        let (key, value) = split_label(label);
        node.set_label(key, value, origin.clone()).bypasses_render = true;
    }
    for taint in values_of(TAINTS, text).filter_map(|taint| label::parse_taint(taint).ok()) {
        node.taints_beyond_render.push(taint.key.clone());
        node.declare_taint(taint, origin.clone());
    }
}

/// The comma-separated values of each `FLAG=VALUES` or `FLAG VALUES` in the text.
fn values_of<'a>(flag: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let lists = text.split(flag).skip(1).filter_map(|rest| rest.strip_prefix(['=', ' '])?.split_whitespace().next());
    lists.flat_map(|list| list.trim_matches(['"', '\'']).split(',')).filter(|value| !value.is_empty())
}
