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
    /// A field that only another release has a setting for is bound too, to say so.
    pub fn bind(&self, manifest: Option<&Manifest>) -> Vec<BoundSetting> {
        let entry = self.template.entry;
        let object = manifest.map(|manifest| &*manifest.object);
        let container = object.and_then(|object| self.lone_container(object));
        let mut all = Vec::new();
        for rivals in entry.settings.chunk_by(|a, b| a.field == b.field) {
            let setting = self.choose(rivals);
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
    fn choose(&self, rivals: &'static [Setting]) -> &'static Setting {
        let is_read = |setting: &&Setting| {
            setting.releases.contains(self.template.release)
                && self.switches.is_none_or(|switches| switches.meets(&setting.when) != Some(false))
        };
        let rank = |setting: &&Setting| match setting.outranks {
            true if !matches!(self.lookup(setting), Lookup::Unset) => 0,
            false => 1,
            true => 2,
        };
        rivals.iter().filter(is_read).min_by_key(rank).unwrap_or(&rivals[rivals.len() - 1])
    }

    fn lookup(&self, setting: &Setting) -> Lookup {
        let per_host = self.template.entry.per_host;
        self.switches.map_or(Lookup::Unset, |switches| switches.settings.lookup(&setting.name, per_host))
    }

    fn spelling(&self, setting: &Setting) -> String {
        self.switches.map_or_else(|| setting.name.clone(), |switches| switches.settings.spelling(&setting.name))
    }

    /// A lone container is the one that the catalog means, whatever it is called.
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
            // The render shows what the release only lets us guess.
            (Some(render), Some(_)) if self.in_use.is_assumed => !repeats(render, field),
            _ => setting.releases.contains(self.template.release),
        };
        if is_read {
            return None;
        }
        let namesakes = || self.template.entry.settings.iter().filter(|other| other.name == setting.name);
        let releases = self.catalog.derived()?.releases.describe(|own| namesakes().any(|it| it.releases.contains(own)));
        let because = setting.overruled.as_ref().map(|because| format!(": before, {because}")).unwrap_or_default();
        Some(format!("{} would set this, but works only in {} {releases}{because}", name(), self.catalog.name))
    }
}

fn repeats(object: &Object, field: &FieldPath) -> bool {
    let mut repeated = object.document.duplicates.iter().map(|duplicate| object.node(duplicate.kept));
    repeated.any(|key| object.pod_path(key).as_ref() == Some(field))
}

fn origin_of_read(manifest: &Manifest) -> Origin {
    let start = manifest.start.clone();
    if manifest.object.is_live() { Origin::Live(start) } else { Origin::Render(start) }
}
