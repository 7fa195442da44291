//! The labels and taints with which the kubelet registers its node, from its flags.

use super::settings::why_unknown;
use crate::ansible::{self, HostVariables};
use crate::catalog::split_label;
use crate::kube::label;
use crate::model::{NodeGroup, NodeSettingOutcome, Origin, Unknown, WrittenSetting};
use crate::yaml::{Located, Node};

const LABELS: &str = "--node-labels";
const TAINTS: &str = "--register-with-taints";

/// A file that cannot be read may set these flags too, but so seldom does that it must not make
/// every label unknown.
/// Returns the flags on which the kubelet exits.
pub fn apply(
    node: &mut NodeGroup,
    name: &str,
    variables: &HostVariables<'_>,
) -> Vec<WrittenSetting<NodeSettingOutcome>> {
    let ansible::Lookup::Defined(variable) = variables.lookup(name) else { return Vec::new() };
    let written = variables.follow(&variable.value);
    let mut flags: Vec<Located> = written.node().items().map(|item| variables.resolve(&written.to(item))).collect();
    if written.node().kind().is_scalar() {
        flags.push(written);
    }
    let mut faults = Vec::new();
    for flag in &flags {
        apply_flag(node, name, flag);
        faults.extend(fault_in(flag.node()).map(|outcome| WrittenSetting::new(flag.place(), name, outcome)));
    }
    faults
}

fn fault_in(flag: Node<'_>) -> Option<NodeSettingOutcome> {
    if why_unknown(flag).is_some() {
        return None;
    }
    let mut labels = values_of(LABELS, flag.text()).map(split_label);
    let of_label = |(key, value)| match label::label_problem(key, value) {
        Some(problem) => Some(NodeSettingOutcome::InvalidKubeletFlag(problem)),
        None => label::is_forbidden_to_kubelet(key).then(|| NodeSettingOutcome::ForbiddenToKubelet(key.to_owned())),
    };
    let of_taint = |taint| label::parse_taint(taint).err().map(NodeSettingOutcome::InvalidKubeletFlag);
    labels.find_map(of_label).or_else(|| values_of(TAINTS, flag.text()).find_map(of_taint))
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
