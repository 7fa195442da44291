use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::words::{code, list};
use crate::finding::{Level, SourceFault};
use crate::model::{Difference, Disagreement, Witness};
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;

const DOCS: &str = "\
A render disagrees with its spec or inventory

What the source says in a literal is what the next rollout applies, so addonlint judges that and reports the difference here. The render still fills in what the source leaves open, such as a value in Jinja.

The rule reports a request, limit, selector, affinity, toleration, node label or taint that differs. It also reports a setting, addon, group or host that the render has and the source no longer does, and a group or host that the render lacks. A value that is some release's default is not stale. Neither is a render whose stamp shows that the inventory has not changed since.

With a dump of the real Nodes, it reports each label and taint that the source declares and a Node does not have.

## Example

```yaml
kind: InstanceGroup
spec:
  taints:
  - dedicated=batch:NoSchedule # added after the render
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "stale-render", level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let Some(catalog) = cluster.settings.as_ref().map(|settings| settings.catalog()) else { return };
    for disagreement in &cluster.disagreements {
        let Disagreement { subject, source_line, witness_line, nodes, .. } = disagreement;
        let mut problem = problem(disagreement);
        if !nodes.is_empty() {
            problem += &format!(", on {}", list(nodes, "and"));
        }
        let (effect, help, label) = match disagreement.witness {
            Witness::Render => ("the render is out of date, so", &catalog.render_again, "the render"),
            Witness::RealNodes => {
                ("pods are placed by what the Nodes have today, while", &catalog.update_nodes, "the Node")
            }
        };
        let diagnostic = Diagnostic::at(source_line.as_ref().unwrap_or(witness_line), problem)
            .effect(format!("{effect} addonlint judged what {} says", catalog.source))
            .help(help);
        let mut fault = SourceFault::new(subject, diagnostic);
        if source_line.is_some() {
            fault = fault.related(witness_line, label);
        }
        if is_about_a_setting(&disagreement.difference) {
            fault.remedy.settings = vec![subject.clone()];
        }
        fault.object.clone_from(&disagreement.object);
        fault.remedy.source.clone_from(source_line);
        found.push(Found::InSource(fault));
    }
}

fn is_about_a_setting(difference: &Difference) -> bool {
    matches!(
        difference,
        Difference::KubernetesVersion { .. }
            | Difference::ExtraSetting
            | Difference::OtherValue(_)
            | Difference::ExtraAddon
    )
}

fn problem(disagreement: &Disagreement) -> String {
    let subject = &disagreement.subject;
    let witness = match disagreement.witness {
        Witness::Render => "the render",
        Witness::RealNodes => "the running cluster",
    };
    let name = code(subject);
    let node = |is_group: &bool| format!("{} {subject}", if *is_group { "group" } else { "host" });
    let label = |value: &str| code(&format!("{subject}={value}"));
    match &disagreement.difference {
        Difference::KubernetesVersion { source, witness: version } => {
            format!("{witness} is for Kubernetes {version}, not {source}")
        }
        Difference::ExtraSetting => format!("{witness} has a value of {name}, which is no longer set"),
        Difference::OtherValue(Some(value)) => format!("{witness} has {} for {name}", code(value)),
        Difference::OtherValue(None) => format!("{witness} does not have this value of {name}"),
        Difference::ExtraAddon => format!("{witness} has an addon that {name} does not turn on"),
        Difference::ExtraNode { is_group } => format!("only {witness} has the {}", node(is_group)),
        Difference::MissingNode { is_group } => format!("{witness} lacks the {}", node(is_group)),
        Difference::OtherRole { is_group } => format!("{witness} has another role for the {}", node(is_group)),
        Difference::OtherLabel { source, witness: value } => {
            format!("{witness} has the label {}, not {}", label(value), label(source))
        }
        Difference::MissingLabel { value } => format!("{witness} lacks the label {}", label(value)),
        Difference::ExtraLabel => format!("only {witness} has the label {name}"),
        Difference::MissingTaint(taint) => format!("{witness} lacks the taint {}", code(taint)),
        Difference::ExtraTaint(taint) => format!("only {witness} has the taint {}", code(taint)),
    }
}
