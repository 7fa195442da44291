//! Joins an addon's fields to the settings that fill them in the release in use.

use crate::base::words::code;
use crate::catalog::{Catalog, ReleaseInUse, Setting};
use crate::kube::Object;
use crate::model::{BoundSetting, Lookup, Manifest, Origin, Switches, Template};
use crate::yaml::{FieldPath, Node, Step};

pub struct Binder<'a> {
    pub template: Template,
    pub catalog: &'static Catalog,
    pub in_use: ReleaseInUse,
    pub switches: Option<Switches<'a>>,
}

impl Binder<'_> {
    /// Pairs each field with the setting that fills it. If only another release has a setting for a
    /// field, that one is bound and marked as ineffective, so that a finding can name it.
    pub fn bind(&self, manifest: Option<&Manifest>) -> Vec<BoundSetting> {
        let entry = self.template.entry;
        let object = manifest.map(|manifest| &*manifest.object);
        let container = object.and_then(|object| self.lone_container(object));
        let mut all = Vec::new();
        for candidates in entry.settings.chunk_by(|a, b| a.field == b.field) {
            let setting = self.choose(candidates);
            let mut field = setting.field.clone();
            if let (Some(step), Some(container)) = (field.0.get_mut(1), &container) {
                step.clone_from(container);
            }
            all.push(BoundSetting {
                ineffective: self.why_ineffective(setting, &field, object),
                field,
                setting,
                name: self.spelling(setting),
                lookup: self.lookup(setting),
                origin: manifest.map(origin_of_read).unwrap_or_default(),
            });
        }
        all
    }

    /// Among the settings of one field, the one that decides its value.
    fn choose(&self, candidates: &'static [Setting]) -> &'static Setting {
        let is_read = |setting: &&Setting| {
            setting.releases.contains(self.template.release)
                && self.switches.is_none_or(|switches| switches.meets(&setting.when) != Some(false))
        };
        // The lowest rank wins. A setting that outranks the others does so only while it is set.
        let rank = |setting: &&Setting| match setting.outranks {
            true if !matches!(self.lookup(setting), Lookup::Unset) => 0,
            false => 1,
            true => 2,
        };
        candidates.iter().filter(is_read).min_by_key(rank).unwrap_or(&candidates[candidates.len() - 1])
    }

    fn lookup(&self, setting: &Setting) -> Lookup {
        let per_host = self.template.entry.per_host;
        self.switches.map_or(Lookup::Unset, |switches| switches.settings.lookup(&setting.name, per_host))
    }

    fn spelling(&self, setting: &Setting) -> String {
        self.switches.map_or_else(|| setting.name.clone(), |switches| switches.settings.spelling(&setting.name))
    }

    /// The path step to the pod's only container, if the catalog's settings name only one too. They
    /// are then the same container, even if the release has renamed it.
    fn lone_container(&self, object: &Object) -> Option<Step> {
        let mut named = self.template.entry.settings.iter().filter_map(|setting| setting.field.0.get(1));
        let first = named.next()?;
        let containers: Vec<Node<'_>> = object.pod()?.spec.items_at(&["containers"]).collect();
        let [only] = containers[..] else { return None };
        if named.any(|other| other != first) {
            return None;
        }
        Some(only.str_at(&["name"]).map_or(Step::Index(0), |name| Step::Named(name.to_owned())))
    }

    fn why_ineffective(&self, setting: &Setting, field: &FieldPath, render: Option<&Object>) -> Option<String> {
        let name = || code(&self.spelling(setting));
        if let Some(added_in) = setting.added_in
            && self.in_use.lowest_line < added_in
        {
            return Some(format!("{} would set this, but came only in {added_in}", name()));
        }
        let is_read = match (render, &setting.overruled) {
            // The release is only a guess, so trust the render: the setting is overruled if its key
            // appears twice there.
            (Some(render), Some(_)) if self.in_use.is_assumed => !has_duplicate_key(render, field),
            _ => setting.releases.contains(self.template.release),
        };
        if is_read {
            return None;
        }
        let same_name = || self.template.entry.settings.iter().filter(|other| other.name == setting.name);
        let releases = self
            .catalog
            .derived()?
            .releases
            .describe(|release| same_name().any(|other| other.releases.contains(release)));
        let because = setting.overruled.as_ref().map(|because| format!(": before, {because}")).unwrap_or_default();
        Some(format!("{} would set this, but works only in {} {releases}{because}", name(), self.catalog.name))
    }
}

fn has_duplicate_key(object: &Object, field: &FieldPath) -> bool {
    let mut repeated = object.document.duplicates.iter().map(|duplicate| object.node(duplicate.kept));
    repeated.any(|key| object.pod_path(key).as_ref() == Some(field))
}

fn origin_of_read(manifest: &Manifest) -> Origin {
    let start = manifest.start.clone();
    if manifest.object.is_live() { Origin::Live(start) } else { Origin::Render(start) }
}
