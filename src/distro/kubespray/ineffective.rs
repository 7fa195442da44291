//! Inventory variables that kubespray never reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::playbook::PLAYBOOK;
use super::settings::{InventorySettings, edit_point, why_unknown};
use super::{DERIVED, LABELS, TAINTS};
use crate::ansible::{HiddenFile, HostVariables, Lookup, Variable};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::{Place, display_path};
use crate::base::words::{code, list, nearest};
use crate::catalog::Switch;
use crate::finding::{Edit, Fix, SourceFault, rule_id};
use crate::model::Settings;
use crate::yaml::edit::Change;

const IGNORED: &str = "Ansible ignores it without a message, so the addon keeps its default";

#[derive(Clone, Copy, PartialEq, Eq)]
enum ReadOn {
    EachHost,
    FirstControlPlaneHost,
}

/// The settings of any release.
static KNOWN: LazyLock<BTreeMap<&'static str, ReadOn>> = LazyLock::new(|| {
    let mut known = BTreeMap::from([(LABELS, ReadOn::EachHost), (TAINTS, ReadOn::EachHost)]);
    for entry in &DERIVED.workload {
        let read_on = if entry.per_host { ReadOn::EachHost } else { ReadOn::FirstControlPlaneHost };
        for setting in entry.settings.iter().filter(|setting| !setting.name.contains(['.', '/'])) {
            known.insert(&setting.name, read_on);
        }
    }
    known
});

/// Whether a file of variables sets one of the addons'.
pub fn sets_known_variable(text: &str) -> bool {
    let mut names = text.lines().filter_map(|line| line.split_once(':')).map(|(name, _)| name);
    names.any(|name| {
        (KNOWN.contains_key(name) && ![LABELS, TAINTS].contains(&name))
            || PLAYBOOK.telling_switches.iter().any(|switch| switch == name)
    })
}

pub fn find(settings: &InventorySettings) -> Vec<SourceFault> {
    let inventory = &settings.inventory;
    let templates = settings.templates();
    let seen_by_renderer = settings.variables(false);

    let scopes = settings.scopes_of_cluster();
    let hidden = inventory.hidden.iter().filter(|file| scopes.iter().any(|scope| scope.name == file.scope));
    let mut faults: Vec<SourceFault> = hidden.map(hidden_file).collect();
    faults.extend(switches_in_text(settings, &seen_by_renderer));
    faults.extend(refused_choices(&seen_by_renderer));
    for layer in settings.layers_of_cluster() {
        let is_seen_by_renderer = seen_by_renderer.layers.iter().any(|seen| std::ptr::eq(*seen, layer));
        for variable in layer.defined.values() {
            let fault = match KNOWN.get(variable.name.as_str()) {
                None => retired(variable).or_else(|| misnamed(variable)),
                Some(ReadOn::FirstControlPlaneHost) if !is_seen_by_renderer => {
                    unseen(variable, settings, &seen_by_renderer)
                }
                Some(_) => None,
            };
            // A variable that another one uses is the user's own.
            if fault.is_some() && !templates.iter().any(|text| text.contains(&variable.name)) {
                faults.extend(fault);
            }
        }
    }
    faults
}

fn fault(variable: &Variable, setting: &str, mut diagnostic: Diagnostic) -> SourceFault {
    diagnostic.place = variable.value.key_place();
    let fault = SourceFault::in_setting(rule_id::INEFFECTIVE_VARIABLE, setting, diagnostic);
    SourceFault { field: variable.name.clone(), ..fault }
}

fn hidden_file(hidden: &HiddenFile) -> SourceFault {
    let place = Place::of_file(&hidden.path);
    let diagnostic = Diagnostic::at(&place, format!("this file is hidden by {}", display_path(&hidden.hidden_by)))
        .effect("Ansible reads only that, so nothing here has any effect")
        .help("move these variables there");
    let mut fault = SourceFault::new(rule_id::INEFFECTIVE_VARIABLE, place.file_name(), diagnostic);
    fault.remedy.source = Some(place);
    fault
}

fn misnamed(variable: &Variable) -> Option<SourceFault> {
    let name = variable.name.as_str();
    if let Some(new) = PLAYBOOK.renamed.get(name) {
        let diagnostic = Diagnostic::new(format!("{} was renamed to {}", code(name), code(new)));
        let mut fault = fault(variable, new, diagnostic.effect(IGNORED).help("rename it"));
        fault.remedy.fix = Fix::Edits(vec![Edit { at: edit_point(variable), change: Change::RenameKey(new.clone()) }]);
        return Some(fault);
    }
    let meant = nearest(name, KNOWN.keys().copied())?;
    let diagnostic = Diagnostic::new(format!("kubespray has no variable {}", code(name)));
    Some(fault(variable, meant, diagnostic.effect(IGNORED).help(format!("did you mean {}?", code(meant)))))
}

fn retired(variable: &Variable) -> Option<SourceFault> {
    let retired = PLAYBOOK.retired.iter().find(|retired| retired.names.contains(&variable.name))?;
    let instead = list(retired.instead.iter().map(|name| code(name)), "and");
    let diagnostic = Diagnostic::new(format!("{} has no effect: {}", code(&variable.name), retired.because))
        .effect("Ansible ignores it without a message")
        .help(if instead.is_empty() { "remove it".to_owned() } else { format!("use {instead}") });
    let mut fault = fault(variable, &variable.name, diagnostic);
    fault.remedy.settings.clone_from(&retired.instead);
    Some(fault)
}

fn unseen(
    variable: &Variable,
    settings: &InventorySettings,
    seen_by_renderer: &HostVariables<'_>,
) -> Option<SourceFault> {
    let renderer = settings.inventory.host_name(settings.renderer?);
    // What `-e` overrides is overridden everywhere.
    if settings.inventory.extra.defined.contains_key(&variable.name) {
        return None;
    }
    if let Lookup::Defined(winner) = seen_by_renderer.lookup(&variable.name)
        && winner.value.node().same_value(variable.value.node())
    {
        return None;
    }
    let problem = format!("{} is not set for {renderer}, the host that renders the addons", code(&variable.name));
    let diagnostic = Diagnostic::new(problem)
        .effect("kubespray renders them once, with the variables of the first control-plane host, so this value is never used")
        .help("move it to group_vars/k8s_cluster");
    Some(fault(variable, &variable.name, diagnostic))
}

/// Values that kubespray refuses. No addon is predicted for one, so the cluster would look clean.
fn refused_choices(variables: &HostVariables<'_>) -> Vec<SourceFault> {
    let mut faults = Vec::new();
    for (name, choices) in &PLAYBOOK.choices {
        let Lookup::Defined(variable) = variables.lookup(name) else { continue };
        let value = variables.resolve(&variable.value);
        let Some(chosen) = value.node().as_str() else { continue };
        if why_unknown(value.node()).is_some() || choices.iter().any(|choice| choice == chosen) {
            continue;
        }
        let help = match nearest(chosen, choices.iter().map(String::as_str)) {
            Some(meant) => format!("did you mean {}?", code(meant)),
            None => "use one of the values that your kubespray's sample inventory lists".to_owned(),
        };
        let diagnostic = Diagnostic::new(format!("kubespray has no {} called {}", code(name), code(chosen)))
            .effect("the playbook stops at its first checks, and installs nothing")
            .help(help);
        faults.push(fault(variable, name, diagnostic));
    }
    faults
}

/// Switches that read as off, and are on.
fn switches_in_text(settings: &InventorySettings, variables: &HostVariables<'_>) -> Vec<SourceFault> {
    let conditions = DERIVED.workload.iter().flat_map(|entry| &entry.installed).flat_map(|own| &own.when);
    let switches: BTreeSet<&String> =
        conditions.filter(|(_, wanted)| matches!(wanted, Switch::Is(_))).map(|(name, _)| name).collect();
    let mut faults = Vec::new();
    for name in switches {
        let Lookup::Defined(variable) = variables.lookup(name) else { continue };
        let value = variable.value.node();
        if matches!(value.text().to_lowercase().as_str(), "false" | "no" | "off") && settings.is_on(name, value) {
            let diagnostic =
                Diagnostic::new(format!("{} is the text {}, which counts as true", code(name), code(value.text())))
                    .effect("kubespray tests it without the `bool` filter, so the addon is installed")
                    .help("write `False` in an INI file, `false` with no quotes in YAML, or JSON after -e");
            faults.push(fault(variable, name, diagnostic));
        }
    }
    faults
}
