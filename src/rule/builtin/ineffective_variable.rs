use super::shared::unread_setting;
use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::display_path;
use crate::base::words::{code, did_you_mean, list, nearest};
use crate::catalog::Catalog;
use crate::finding::{Level, SourceFault};
use crate::model::{Cluster, VariableOutcome, WrittenSetting};
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;
use crate::yaml::edit::Change;

const DOCS: &str = "\
An inventory variable that has no effect

Ansible accepts any variable, read or not, so the addon keeps its default and nobody is told. The rule reports a variable of an enabled addon that:

- the release in use does not read, unless it is unchanged from the sample inventory;
- nearly spells one that exists, or has a key that no template reads;
- is set where the first control-plane host does not see it, as the addons are rendered with that host's variables.

It also reports:

- a flag whose `false` is text, and so true;
- a kubeadm patch that names no pod, container or field, or that drops the pod's image;
- a `group_vars` or `host_vars` file that Ansible passes over, because a directory or another file has its name.

Hosts outside the cluster are left alone.

## Example

```yaml
nodelocaldnsdns_memory_requests: 128Mi # now nodelocaldns_memory_requests
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "ineffective-variable", level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

const IGNORED: &str = "Ansible ignores it without a message, so the addon keeps its default";
const PATCH_IGNORED: &str = "kubeadm passes over it, so the pod keeps its default";

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let Some(catalog) = cluster.distribution else { return };
    let mut faults = cluster.variables.iter().filter_map(|variable| fault(variable, &catalog.name)).collect();
    // These come first, as they can say what a request or selector was for.
    unread_setting::add_faults(RULE.meta.id, cluster, &mut faults);
    for fault in cluster.variables.iter().filter_map(|variable| not_read(variable, catalog, cluster)) {
        if faults.iter().all(|known| known.field != fault.field) {
            faults.push(fault);
        }
    }
    found.extend(faults.into_iter().map(Found::InSource));
}

/// Reports a variable that the release does not read. If the release is assumed and another likely
/// one reads it, nothing is reported, since inventories have many such variables.
fn not_read(variable: &WrittenSetting<VariableOutcome>, catalog: &Catalog, cluster: &Cluster) -> Option<SourceFault> {
    let VariableOutcome::NotRead(readers) = &variable.outcome else { return None };
    let absence = catalog.absence(cluster.release?, cluster.kubernetes, |release| readers.contains(&release));
    let help = if readers.is_empty() { "remove it".to_owned() } else { absence.help };
    let diagnostic =
        Diagnostic::at(&variable.place, format!("{} has no effect in {}", code(&variable.name), absence.release));
    (!absence.is_doubtful).then(|| SourceFault::in_setting(&variable.name, diagnostic.effect(IGNORED).help(help)))
}

fn fault(variable: &WrittenSetting<VariableOutcome>, distribution: &str) -> Option<SourceFault> {
    let diagnostic = Diagnostic { place: variable.place.clone(), ..describe(variable, distribution)? };
    let mut fault = SourceFault::in_setting(&variable.name, diagnostic);
    match variable.outcome {
        VariableOutcome::FileIsHiddenBy(_) => fault.remedy.settings.clear(),
        VariableOutcome::Misspelt { meant } => fault.remedy.settings = vec![meant.to_owned()],
        VariableOutcome::Retired { instead, .. } => fault.remedy.settings = instead.to_vec(),
        VariableOutcome::RenamedTo(new) => {
            fault.remedy.settings = vec![new.to_owned()];
            fault.remedy.fix = variable.fix(Change::RenameKey(new.to_owned()));
        }
        _ => {}
    }
    Some(SourceFault { field: variable.identity.clone(), ..fault })
}

fn describe(variable: &WrittenSetting<VariableOutcome>, distribution: &str) -> Option<Diagnostic> {
    let name = code(&variable.name);
    let did_you = |meant: &str| format!("did you mean {}?", code(meant));
    let diagnostic = match &variable.outcome {
        VariableOutcome::NotRead(_) => return None,
        VariableOutcome::FileIsHiddenBy(path) => Diagnostic::new(format!("this file is hidden by {}", display_path(path)))
            .effect("Ansible reads only that, so nothing here has any effect")
            .help("move these variables there"),
        VariableOutcome::RenamedTo(new) => {
            Diagnostic::new(format!("{name} was renamed to {}", code(new))).effect(IGNORED).help("rename it")
        }
        VariableOutcome::Misspelt { meant } => {
            Diagnostic::new(format!("{distribution} has no variable {name}")).effect(IGNORED).help(did_you(meant))
        }
        VariableOutcome::Retired { because, instead } => {
            let instead = list(instead.iter().map(|name| code(name)), "and");
            Diagnostic::new(format!("{name} has no effect: {because}"))
                .effect("Ansible ignores it without a message")
                .help(if instead.is_empty() { "remove it".to_owned() } else { format!("use {instead}") })
        }
        VariableOutcome::NotSeenBy(host) => {
            Diagnostic::new(format!("{name} is not set for {host}, the host that renders the addons"))
                .effect(format!("{distribution} renders them once, with the variables of the first control-plane host, so this value is never used"))
                .help("move it to group_vars/k8s_cluster")
        }
        VariableOutcome::KeyNotRead { path, known } => {
            let key = path.rsplit('.').next().unwrap_or_default().replace('_', "");
            let keys_here = || format!("the keys here are {}", list(known.iter().map(|key| code(key)), "and"));
            Diagnostic::new(format!("{distribution} does not read {}", code(path)))
                .effect(IGNORED)
                .help(nearest(&key, known.iter().copied()).map_or_else(keys_here, did_you))
        }
        VariableOutcome::PatchDropsImage { pod } => Diagnostic::new(format!("a merge patch replaces all the containers of {pod}"))
            .effect("the pod is written with no image and no command, so it never starts")
            .help("use the type `strategic`, which keeps the other fields"),
        VariableOutcome::TextIsTrue(text) => Diagnostic::new(format!("{name} is the text {}, which counts as true", code(text)))
            .effect(format!("{distribution} tests it without the `bool` filter, so the addon is installed"))
            .help("write `False` in an INI file, `false` with no quotes in YAML, or JSON after -e"),
        VariableOutcome::UnknownPatchTarget { target, targets } => Diagnostic::new(format!("kubeadm cannot patch {}", code(target)))
            .effect(PATCH_IGNORED)
            .help(format!("use {}", list(targets.iter().map(|known| code(known)), "or"))),
        VariableOutcome::UnknownPatchField { field, known } => {
            Diagnostic::new(format!("a pod has no field {} here{}", code(field), did_you_mean(field, known.iter().copied())))
                .effect(PATCH_IGNORED)
                .help("correct it, or remove it")
        }
        VariableOutcome::UnknownPatchContainer { pod, container } => Diagnostic::new(format!("{pod} has no container {}", code(container)))
            .effect("the patch adds one with no image, so the kubelet refuses the pod")
            .help(format!("name it {}", code(pod))),
    };
    Some(diagnostic)
}
