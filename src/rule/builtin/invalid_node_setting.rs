use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::words::code;
use crate::catalog::NodeSettingEffects;
use crate::finding::{Level, SourceFault};
use crate::model::{NodeSettingOutcome, WrittenSetting};
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;
use crate::yaml::Kind;
use crate::yaml::edit::Change;

const DOCS: &str = "\
A node label or taint that is invalid, skipped or changed on its way to the node

Addons are placed by what the nodes really get, which is not always what an InstanceGroup or inventory says:

- kops lets through labels and taints that the node then cannot have.
- A Node cannot have two taints with one key and effect, and kops adds the taint of a role itself.
- The kubelet exits on a `--node-labels` key under `kubernetes.io` or `k8s.io`, except for a few.
- Since 2.27, kubespray leaves out a host that is only in groups with old names, such as `kube-node`.
- kubespray skips `node_labels` that is no mapping and `node_taints` that is no list, without a message.
- kubespray prints label values as Python does: `true` becomes `True`, and null becomes `None`.
- Ansible replaces `node_labels` whole, so a small group can lose all its labels to a larger one.

## Example

```yaml
node_labels:
  infra: true # the nodes get infra=True; write \"true\"
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "invalid-node-setting", level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

const KUBELET_EXITS: &str = "the kubelet exits, so these nodes never join";
const TAINTS_FORM: &str = "write a list of `key=value:Effect` strings";

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let Some(catalog) = cluster.distribution else { return };
    for setting in &cluster.node_settings {
        let diagnostic =
            Diagnostic { place: setting.place.clone(), ..describe(setting, &catalog.node_setting_effects) };
        let mut fault =
            SourceFault { field: setting.identity.clone(), ..SourceFault::in_setting(&setting.name, diagnostic) };
        if let NodeSettingOutcome::LabelIsNoString { written, .. }
        | NodeSettingOutcome::LabelIsReprinted { written, .. } = &setting.outcome
        {
            fault.remedy.fix = setting.fix(Change::Set(written.as_str().into()));
        }
        found.push(Found::InSource(fault));
    }
}

fn describe(setting: &WrittenSetting<NodeSettingOutcome>, effects: &NodeSettingEffects) -> Diagnostic {
    match &setting.outcome {
        NodeSettingOutcome::WrongType { section, found, wanted } => {
            Diagnostic::new(format!("{section} is {}, not {}", found.described(), wanted.described()))
                .effect(&effects.wrong_type)
                .help(if *wanted == Kind::Map { "write `key: value` pairs" } else { TAINTS_FORM })
        }
        NodeSettingOutcome::InvalidLabel(problem) => Diagnostic::new(format!("this node label is invalid: {problem}"))
            .effect(&effects.invalid_label)
            .help("use letters, digits, `-`, `_` and `.`"),
        NodeSettingOutcome::InvalidTaint(problem) => Diagnostic::new(format!("this taint is invalid: {problem}"))
            .effect(&effects.invalid_taint)
            .help(TAINTS_FORM),
        NodeSettingOutcome::LabelIsNoString { key, found, written } => {
            Diagnostic::new(format!("the node label {} is {}, not a string", code(key), found.described()))
                .effect(&effects.wrong_type)
                .help(format!("quote it: \"{written}\""))
        }
        NodeSettingOutcome::LabelIsReprinted { key, written, printed } => {
            let label = |value: &str| code(&format!("{key}={value}"));
            Diagnostic::new(format!("the nodes get the label {}, not {}", label(printed), label(written)))
                .effect(
                    "Ansible prints the value as Python does, so a selector for the value as written matches no node",
                )
                .help(format!("quote it: \"{written}\""))
        }
        NodeSettingOutcome::ForbiddenToKubelet(key) => {
            Diagnostic::new(format!("the kubelet may not set the label {}", code(key)))
                .effect(KUBELET_EXITS)
                .help("set it with `node_labels`, or use a key under node.kubernetes.io")
        }
        NodeSettingOutcome::InvalidKubeletFlag(problem) => {
            Diagnostic::new(format!("this flag is invalid: {problem}")).effect(KUBELET_EXITS).help("correct it")
        }
        NodeSettingOutcome::RepeatedTaint(taint) => {
            Diagnostic::new(format!("the nodes get two taints with the key and effect of {}", code(taint)))
                .effect("the API server refuses such a Node, so these nodes never join")
                .help("remove this one; the taint of a role is added by itself")
        }
        NodeSettingOutcome::HostOutsideCluster(host) => {
            Diagnostic::new(format!("{host} is only in groups with old names, and so not in `k8s_cluster`"))
                .effect("no play installs Kubernetes on such a host")
                .help("rename the groups to `kube_control_plane`, `kube_node` and `k8s_cluster`")
        }
        NodeSettingOutcome::ReplacedBy(winner) => {
            Diagnostic::new(format!("this {} is replaced by the one at {winner}", setting.name))
                .effect("Ansible does not merge the two, so these hosts get none of what is written here")
                .help("make this group a child of the other, or move the value to host_vars")
        }
    }
}
