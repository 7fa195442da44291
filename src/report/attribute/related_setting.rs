//! The settings behind replicas, ports, strategies and budgets, which no field is bound to.

use crate::base::text::Place;
use crate::base::words::code;
use crate::catalog::{Fact, scalar_text};
use crate::finding::{RelatedSetting, Remedy};
use crate::model::{Cluster, Manifest, Settings};
use crate::yaml::FieldPath;

/// Adds the related settings to the remedy: those that the source sets or, if it sets none, all.
pub fn name_settings(
    cluster: &Cluster,
    related_settings: &[RelatedSetting],
    remedy: &mut Remedy,
    setting_line: &mut Option<Place>,
) {
    let Some(settings) = cluster.settings.as_deref() else { return };
    let mut names: Vec<&str> = Vec::new();
    for name in related_settings.iter().flat_map(|related| settings_of(related, cluster, settings)) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let line_of = |name: &str| settings.lookup(name, false).defined().map(|defined| defined.value.place());
    if let Some(line) = names.iter().find_map(|name| line_of(name)) {
        let is_optional = |name: &str| {
            related_settings
                .iter()
                .all(|related| !matches!(related, RelatedSetting::Setting(required) if required == name))
        };
        names.retain(|name| line_of(name).is_some() || !is_optional(name));
        remedy.source = Some(line.clone()).filter(|_| settings.why_not_editable().is_none());
        *setting_line = Some(line);
    }
    if !names.is_empty() {
        remedy.note = None;
        remedy.settings.splice(0..0, names.iter().map(|name| settings.spelling(name)));
    }
    let group = related_settings.iter().find_map(|related| match related {
        RelatedSetting::GroupSize(node) => Some(&cluster.nodes[*node]),
        _ => None,
    });
    if let Some(group) = group
        && let Some(name) = &settings.catalog().group_size_setting
        && remedy.settings.is_empty()
    {
        remedy.note = Some(format!("a larger {} makes room", code(&group.name)));
        remedy.settings.push(name.clone());
        remedy.source = group.size_lines.last().cloned();
        setting_line.clone_from(&remedy.source);
    }
}

fn settings_of<'a>(related: &'a RelatedSetting, cluster: &Cluster, settings: &dyn Settings) -> Vec<&'a str> {
    match related {
        RelatedSetting::Setting(name) => vec![name],
        RelatedSetting::GroupSize(_) => Vec::new(),
        RelatedSetting::Replicas(manifest) => {
            let Some(template) = cluster.manifests[*manifest].template else { return Vec::new() };
            let counters =
                template.entry.counted_by.iter().filter(|counter| counter.releases.contains(template.release));
            counters.map(|counter| counter.name.as_str()).collect()
        }
        RelatedSetting::Fact { manifest, field, value } => {
            behind_field(&cluster.manifests[*manifest], field, value.as_deref(), settings)
        }
    }
}

/// The parameters that the template writes there, then the flags that make it do so.
fn behind_field(
    manifest: &Manifest,
    field: &FieldPath,
    value: Option<&str>,
    settings: &dyn Settings,
) -> Vec<&'static str> {
    let (Some(template), Some(derived)) = (manifest.template, settings.catalog().derived()) else { return Vec::new() };
    let is_there = |fact: &&Fact| fact.releases.contains(template.release) && fact.field.overlaps(field);
    let facts = template.entry.facts().iter().filter(is_there);
    let has_value = |name: &&str| {
        let written = settings.lookup(name, false).defined().map(|defined| defined.value.node().text().to_owned());
        let mut defaults = derived.defaults_of(name).filter(|default| default.releases.contains(template.release));
        value.is_none() || written.or_else(|| scalar_text(&defaults.next()?.value)).as_deref() == value
    };
    let is_set = |name: &&str| settings.lookup(name, false).defined().is_some();
    let parameters = facts.clone().flat_map(Fact::parameters).filter(has_value);
    parameters.chain(facts.flat_map(|fact| fact.when.keys()).map(String::as_str).filter(is_set)).collect()
}
