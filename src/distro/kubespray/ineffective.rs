//! Inventory variables that kubespray never reads.

use std::collections::BTreeMap;

use super::{LABELS, Settings, TAINTS, edit_target};
use crate::ansible::{Lookup, Variable, Variables};
use crate::catalog::KUBESPRAY;
use crate::cluster::{SourceFault, SourceFaultKind};
use crate::distro::source_fault;
use crate::finding::{Edit, Fix};
use crate::text::{Origin, display_path};
use crate::words::{code, list, nearest};
use crate::yaml::edit::Change;

const IGNORED: &str = "Ansible ignores it without a message, so the addon keeps its default";

/// The variables in the catalog, and whether each is read for every host.
fn known_variables() -> BTreeMap<&'static str, bool> {
    let of_workloads = KUBESPRAY
        .workload
        .iter()
        .flat_map(|entry| entry.settings().iter().map(|(_, setting)| (setting.name.as_str(), entry.per_host)));
    of_workloads.filter(|(name, _)| !name.contains('.')).chain([(LABELS, true), (TAINTS, true)]).collect()
}

pub fn find(source: &Settings) -> Vec<SourceFault> {
    let inventory = &source.inventory;
    let known = known_variables();
    let layers: Vec<&Variables> = inventory.scopes().flat_map(|scope| [&scope.inline, &scope.beside]).collect();
    let variables = || layers.iter().flat_map(|layer| layer.defined.values());
    let templates: Vec<&str> = variables()
        .flat_map(|variable| variable.value.node().subtree())
        .map(|part| part.text())
        .filter(|text| text.contains("{{"))
        .collect();
    let seen_by_renderer = source.layers(false);

    let mut faults: Vec<SourceFault> = inventory
        .hidden
        .iter()
        .map(|(hidden, read)| hidden_file(&Origin::of_file(hidden), &display_path(read)))
        .collect();
    for layer in &layers {
        // A variable that another one uses is the user's own.
        for variable in
            layer.defined.values().filter(|variable| !templates.iter().any(|text| text.contains(&variable.name)))
        {
            faults.extend(match known.get(variable.name.as_str()) {
                None => retired(variable, source).or_else(|| misnamed(variable, &known)),
                Some(false) if !seen_by_renderer.iter().any(|seen| std::ptr::eq(*seen, *layer)) => {
                    unseen(variable, source, &seen_by_renderer)
                }
                Some(_) => None,
            });
        }
    }
    faults
}

fn fault(variable: &Variable, setting: &str, wording: [&str; 3]) -> SourceFault {
    SourceFault {
        field: variable.name.clone(),
        ..source_fault(SourceFaultKind::IneffectiveVariable, variable.locate_name(), setting, wording)
    }
}

fn hidden_file(hidden: &Origin, read: &str) -> SourceFault {
    let wording = [
        &format!("this file is hidden by {read}"),
        "Ansible reads only that, so nothing here has any effect",
        "move these variables there",
    ];
    let mut fault = source_fault(
        SourceFaultKind::IneffectiveVariable,
        hidden.location(),
        hidden.path.rsplit('/').next().unwrap_or_default(),
        wording,
    );
    fault.remedy.settings.clear();
    fault
}

fn misnamed(variable: &Variable, known: &BTreeMap<&'static str, bool>) -> Option<SourceFault> {
    let name = variable.name.as_str();
    if let Some(new) = KUBESPRAY.renamed.get(name) {
        let mut fault =
            fault(variable, new, [&format!("{} was renamed to {}", code(name), code(new)), IGNORED, "rename it"]);
        let (target, path) = edit_target(variable);
        fault.remedy.fix = Fix::Edits(vec![Edit { target, path, change: Change::RenameKey(new.clone()) }]);
        return Some(fault);
    }
    let meant = nearest(name, known.keys().copied())?;
    Some(fault(
        variable,
        meant,
        [&format!("kubespray has no variable {}", code(name)), IGNORED, &format!("did you mean {}?", code(meant))],
    ))
}

fn retired(variable: &Variable, source: &Settings) -> Option<SourceFault> {
    let retired = KUBESPRAY.retired.iter().find(|retired| retired.names.contains(&variable.name))?;
    retired.since.zip(source.release).is_none_or(|(since, release)| since <= release).then_some(())?;
    let since = retired.since.map(|since| format!(" in v{since}")).unwrap_or_default();
    let help = match retired.instead.is_empty() {
        true => "remove it".to_owned(),
        false => format!("use {}", list(retired.instead.iter().map(|name| code(name)), "and")),
    };
    let problem = format!("{} has no effect: {}{since}", code(&variable.name), retired.because);
    let mut fault = fault(variable, &variable.name, [&problem, "Ansible ignores it without a message", &help]);
    fault.remedy.settings.clone_from(&retired.instead);
    Some(fault)
}

fn unseen(variable: &Variable, source: &Settings, seen_by_renderer: &[&Variables]) -> Option<SourceFault> {
    let renderer = source.inventory.host_name(source.renderer?);
    if matches!(Lookup::of(&variable.name, seen_by_renderer), Lookup::Defined(winner) if winner.value.node().same_value(variable.value.node()))
    {
        return None;
    }
    let problem = format!("{} is not set for {renderer}, the host that renders the addons", code(&variable.name));
    let effect =
        "kubespray renders them once, with the variables of the first control-plane host, so this value is never used";
    Some(fault(variable, &variable.name, [&problem, effect, "move it to group_vars/k8s_cluster"]))
}
