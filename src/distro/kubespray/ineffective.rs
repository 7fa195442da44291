//! Inventory variables that kubespray never reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::playbook::PLAYBOOK;
use super::settings::{InventorySettings, edit_point, why_unknown};
use super::variables::VARIABLES;
use super::{DERIVED, LABELS, TAINTS};
use crate::ansible::{HiddenFile, HostVariables, Lookup, Variable};
use crate::base::text::Place;
use crate::base::words::nearest;
use crate::catalog::{Release, Switch};
use crate::model::{Description, Settings, Switches, VariableOutcome, WrittenSetting};
use crate::yaml::Node;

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

pub fn find(settings: &InventorySettings, description: &Description) -> Vec<WrittenSetting<VariableOutcome>> {
    let switches = Switches::new(settings, description);
    // A release from before the catalog read other variables.
    let known_release = switches.filter(|_| {
        description.release.is_some_and(|in_use| in_use.line == in_use.checked_as.line && !in_use.is_older)
    });
    let inventory = &settings.inventory;
    let templates = settings.templates();
    let seen_by_renderer = settings.variables(false);

    let scopes = settings.scopes_of_cluster();
    let hidden = inventory.hidden.iter().filter(|file| scopes.iter().any(|scope| scope.name == file.scope));
    let mut found: Vec<WrittenSetting<VariableOutcome>> = hidden.map(hidden_file).collect();
    found.extend(switches_in_text(settings, &seen_by_renderer));
    for layer in settings.layers_of_cluster() {
        let is_seen_by_renderer = seen_by_renderer.layers.iter().any(|seen| std::ptr::eq(*seen, layer));
        for variable in layer.defined.values() {
            let name = variable.name.as_str();
            let of_enabled_addon = known_release.filter(|switches| is_of_enabled_addon(name, switches));
            let is_read_once = KNOWN.get(name) == Some(&ReadOn::FirstControlPlaneHost) || VARIABLES.is_read_once(name);
            let outcome = if is_read_once && !is_seen_by_renderer {
                unseen(variable, settings, &seen_by_renderer)
            } else if KNOWN.contains_key(name) {
                None
            } else {
                former_or_meant(name).or_else(|| not_read(variable, of_enabled_addon?.release))
            };
            if of_enabled_addon.is_some() {
                found.extend(keys_not_read(variable, variable.value.node(), ""));
            }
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

/// For a variable that no release reads: what became of it, or which variable it misspells.
fn former_or_meant(name: &str) -> Option<VariableOutcome> {
    if let Some(retired) = PLAYBOOK.retired.iter().find(|retired| retired.names.iter().any(|old| old == name)) {
        return Some(VariableOutcome::Retired { because: &retired.because, instead: &retired.instead });
    }
    if let Some(new) = PLAYBOOK.renamed.get(name) {
        return Some(VariableOutcome::RenamedTo(new));
    }
    let meant = nearest(name, KNOWN.keys().copied()).filter(|_| !VARIABLES.is_known(name))?;
    Some(VariableOutcome::Misspelt { meant })
}

fn is_of_enabled_addon(name: &str, switches: &Switches<'_>) -> bool {
    let mut addons = PLAYBOOK.addon_variables.iter();
    let addon = addons.find(|addon| addon.prefixes.iter().any(|prefix| name.starts_with(prefix)));
    addon.is_some_and(|addon| switches.meets(&addon.when) == Some(true))
}

fn not_read(variable: &Variable, release: Release) -> Option<VariableOutcome> {
    let name = variable.name.as_str();
    if VARIABLES.is_read(name, release) || VARIABLES.is_from_sample(name, &variable.value.node().to_json()) {
        return None;
    }
    if VARIABLES.is_known(name) {
        let readers = DERIVED.releases.all().filter(|other| VARIABLES.is_read(name, *other));
        return Some(VariableOutcome::NotRead(readers.collect()));
    }
    // Users give their own variables an addon's prefix too, so only a one-character typo counts.
    let is_slip =
        |known: &&str| strsim::osa_distance(name, known) == 1 && !name.ends_with(|c: char| c.is_ascii_digit());
    Some(VariableOutcome::Misspelt { meant: VARIABLES.read_in(release).find(is_slip)? })
}

/// `above` is the path of `map` within the variable, with a dot after each key.
fn keys_not_read(variable: &Variable, map: Node<'_>, above: &str) -> Vec<WrittenSetting<VariableOutcome>> {
    let paths = VARIABLES.paths_in(&variable.name);
    let mut known: Vec<&'static str> =
        paths.iter().filter_map(|path| path.strip_prefix(above)?.split('.').next()).collect();
    known.dedup();
    let mut found = Vec::new();
    for (key, value) in map.entries().filter(|(key, _)| !known.is_empty() && why_unknown(*key).is_none()) {
        let below = format!("{above}{}", key.text());
        if !known.contains(&key.text()) {
            let path = format!("{}.{below}", variable.name);
            let outcome = VariableOutcome::KeyNotRead { path: path.clone(), known: known.clone() };
            found.push(WrittenSetting::new(variable.value.place_of(key), &path, outcome));
        } else if !paths.contains(&below) {
            found.extend(keys_not_read(variable, value, &format!("{below}.")));
        }
    }
    found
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

/// Flags whose value looks false but is text, such as `"false"`, which Ansible treats as true.
fn switches_in_text(
    settings: &InventorySettings,
    variables: &HostVariables<'_>,
) -> Vec<WrittenSetting<VariableOutcome>> {
    let conditions =
        DERIVED.workload.iter().flat_map(|entry| &entry.installed).flat_map(|installation| &installation.when);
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
