//! Inventory variables that kubespray never reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::playbook::PLAYBOOK;
use super::settings::{InventorySettings, edit_point, why_unknown};
use super::{DERIVED, LABELS, TAINTS};
use crate::ansible::{HiddenFile, HostVariables, Lookup, Variable};
use crate::base::text::Place;
use crate::base::words::nearest;
use crate::catalog::Switch;
use crate::model::{Settings, VariableOutcome, WrittenSetting};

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

pub fn find(settings: &InventorySettings) -> Vec<WrittenSetting<VariableOutcome>> {
    let inventory = &settings.inventory;
    let templates = settings.templates();
    let seen_by_renderer = settings.variables(false);

    let scopes = settings.scopes_of_cluster();
    let hidden = inventory.hidden.iter().filter(|file| scopes.iter().any(|scope| scope.name == file.scope));
    let mut found: Vec<WrittenSetting<VariableOutcome>> = hidden.map(hidden_file).collect();
    found.extend(switches_in_text(settings, &seen_by_renderer));
    found.extend(refused_choices(&seen_by_renderer));
    for layer in settings.layers_of_cluster() {
        let is_seen_by_renderer = seen_by_renderer.layers.iter().any(|seen| std::ptr::eq(*seen, layer));
        for variable in layer.defined.values() {
            let outcome = match KNOWN.get(variable.name.as_str()) {
                None => former_or_meant(&variable.name),
                Some(ReadOn::FirstControlPlaneHost) if !is_seen_by_renderer => {
                    unseen(variable, settings, &seen_by_renderer)
                }
                Some(_) => None,
            };
            // A variable that another one uses is the user's own.
            if let Some(outcome) = outcome
                && !templates.iter().any(|text| text.contains(&variable.name))
            {
                found.push(written(variable, outcome));
            }
        }
    }
    found
}

fn written(variable: &Variable, outcome: VariableOutcome) -> WrittenSetting<VariableOutcome> {
    let edit_point = Some(edit_point(variable));
    WrittenSetting { edit_point, ..WrittenSetting::new(variable.value.key_place(), &variable.name, outcome) }
}

fn hidden_file(hidden: &HiddenFile) -> WrittenSetting<VariableOutcome> {
    let place = Place::of_file(&hidden.path);
    WrittenSetting::new(place.clone(), place.file_name(), VariableOutcome::FileIsHiddenBy(hidden.hidden_by.clone()))
}

/// What a variable that no release reads once was, or was meant to be.
fn former_or_meant(name: &str) -> Option<VariableOutcome> {
    if let Some(retired) = PLAYBOOK.retired.iter().find(|retired| retired.names.iter().any(|old| old == name)) {
        return Some(VariableOutcome::Retired { because: &retired.because, instead: &retired.instead });
    }
    if let Some(new) = PLAYBOOK.renamed.get(name) {
        return Some(VariableOutcome::RenamedTo(new));
    }
    Some(VariableOutcome::Misspelt { meant: nearest(name, KNOWN.keys().copied())? })
}

fn unseen(
    variable: &Variable,
    settings: &InventorySettings,
    seen_by_renderer: &HostVariables<'_>,
) -> Option<VariableOutcome> {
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
    Some(VariableOutcome::NotSeenBy(renderer.to_owned()))
}

/// Values that kubespray refuses. No addon is predicted for one, so the cluster would look clean.
fn refused_choices(variables: &HostVariables<'_>) -> Vec<WrittenSetting<VariableOutcome>> {
    let mut found = Vec::new();
    for (name, choices) in &PLAYBOOK.choices {
        let Lookup::Defined(variable) = variables.lookup(name) else { continue };
        let value = variables.resolve(&variable.value);
        let Some(chosen) = value.node().as_str() else { continue };
        if why_unknown(value.node()).is_some() || choices.iter().any(|choice| choice == chosen) {
            continue;
        }
        found.push(written(variable, VariableOutcome::RefusedChoice { chosen: chosen.to_owned(), choices }));
    }
    found
}

/// Switches that read as off, and are on.
fn switches_in_text(
    settings: &InventorySettings,
    variables: &HostVariables<'_>,
) -> Vec<WrittenSetting<VariableOutcome>> {
    let conditions = DERIVED.workload.iter().flat_map(|entry| &entry.installed).flat_map(|own| &own.when);
    let switches: BTreeSet<&String> =
        conditions.filter(|(_, wanted)| matches!(wanted, Switch::Is(_))).map(|(name, _)| name).collect();
    let mut found = Vec::new();
    for name in switches {
        let Lookup::Defined(variable) = variables.lookup(name) else { continue };
        let value = variable.value.node();
        if matches!(value.text().to_lowercase().as_str(), "false" | "no" | "off") && settings.is_on(name, value) {
            found.push(written(variable, VariableOutcome::TextIsTrue(value.text().to_owned())));
        }
    }
    found
}
