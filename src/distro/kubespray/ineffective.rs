//! Inventory variables that kubespray never reads.

use std::collections::BTreeMap;

use super::playbook::PLAYBOOK;
use super::settings::{InventorySettings, edit_point};
use super::{CATALOG, LABELS, TAINTS};
use crate::ansible::{HiddenFile, Lookup, Variable, Variables, is_jinja};
use crate::catalog::Version;
use crate::diagnostic::Diagnostic;
use crate::finding::{Edit, Fix, SourceFault, rule_id};
use crate::text::{Place, display_path};
use crate::words::{code, list, nearest};
use crate::yaml::Node;
use crate::yaml::edit::Change;

const IGNORED: &str = "Ansible ignores it without a message, so the addon keeps its default";

#[derive(Clone, Copy, PartialEq, Eq)]
enum ReadOn {
    EachHost,
    FirstControlPlaneHost,
}

fn known_variables() -> BTreeMap<&'static str, ReadOn> {
    let mut known = BTreeMap::from([(LABELS, ReadOn::EachHost), (TAINTS, ReadOn::EachHost)]);
    for entry in &CATALOG.workload {
        let read_on = if entry.per_host { ReadOn::EachHost } else { ReadOn::FirstControlPlaneHost };
        for own in entry.settings().iter().filter(|own| !own.setting.name.contains('.')) {
            known.insert(&own.setting.name, read_on);
        }
    }
    known
}

pub fn find(settings: &InventorySettings, release: Option<Version>) -> Vec<SourceFault> {
    let inventory = &settings.inventory;
    let known = known_variables();
    let layers: Vec<&Variables> = inventory.scopes().flat_map(|scope| [&scope.inline, &scope.beside]).collect();
    let values = layers.iter().flat_map(|layer| layer.defined.values()).map(|variable| variable.value.node());
    let templates: Vec<&str> = values.flat_map(Node::subtree).filter(|part| is_jinja(*part)).map(Node::text).collect();
    let seen_by_renderer = settings.layers(false);

    let mut faults: Vec<SourceFault> = inventory.hidden.iter().map(hidden_file).collect();
    for layer in layers {
        let is_seen_by_renderer = seen_by_renderer.iter().any(|seen| std::ptr::eq(*seen, layer));
        for variable in layer.defined.values() {
            let fault = match known.get(variable.name.as_str()) {
                None => retired(variable, release).or_else(|| misnamed(variable, &known)),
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

fn misnamed(variable: &Variable, known: &BTreeMap<&'static str, ReadOn>) -> Option<SourceFault> {
    let name = variable.name.as_str();
    if let Some(new) = PLAYBOOK.renamed.get(name) {
        let diagnostic = Diagnostic::new(format!("{} was renamed to {}", code(name), code(new)));
        let mut fault = fault(variable, new, diagnostic.effect(IGNORED).help("rename it"));
        fault.remedy.fix = Fix::Edits(vec![Edit { at: edit_point(variable), change: Change::RenameKey(new.clone()) }]);
        return Some(fault);
    }
    let meant = nearest(name, known.keys().copied())?;
    let diagnostic = Diagnostic::new(format!("kubespray has no variable {}", code(name)));
    Some(fault(variable, meant, diagnostic.effect(IGNORED).help(format!("did you mean {}?", code(meant)))))
}

fn retired(variable: &Variable, release: Option<Version>) -> Option<SourceFault> {
    let retired = PLAYBOOK.retired.iter().find(|retired| retired.names.contains(&variable.name))?;
    if let (Some(since), Some(release)) = (retired.since, release)
        && release < since
    {
        return None;
    }
    let since = retired.since.map(|since| format!(" in v{since}")).unwrap_or_default();
    let instead = list(retired.instead.iter().map(|name| code(name)), "and");
    let diagnostic = Diagnostic::new(format!("{} has no effect: {}{since}", code(&variable.name), retired.because))
        .effect("Ansible ignores it without a message")
        .help(if instead.is_empty() { "remove it".to_owned() } else { format!("use {instead}") });
    let mut fault = fault(variable, &variable.name, diagnostic);
    fault.remedy.settings.clone_from(&retired.instead);
    Some(fault)
}

fn unseen(variable: &Variable, settings: &InventorySettings, seen_by_renderer: &[&Variables]) -> Option<SourceFault> {
    let renderer = settings.inventory.host_name(settings.renderer?);
    if let Lookup::Defined(winner) = Lookup::of(&variable.name, seen_by_renderer)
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
