//! Each addon once: its render brought up to date with the source, or else a prediction.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::agreement::Field;
use super::predict::{self, PredictedPod};
use super::{Disagreements, Load};
use crate::catalog::{Catalog, Known, SettingField, Version, WorkloadEntry};
use crate::cluster::{BoundSetting, Cluster, Description, Lookup, Manifest, Origin, Provenance, Settings};
use crate::diagnostic::Result;
use crate::finding::SourceFault;
use crate::kube::Object;
use crate::text::Place;
use crate::words::code;
use crate::yaml::{Dialect, FieldPath, Node, Step, emit};

/// Text that should have held an object, and does not parse.
#[derive(Clone)]
pub struct UnreadableManifest {
    pub fault: SourceFault,
    /// The name of the object that it seems to hold.
    pub name: Option<String>,
}

struct Reconciler<'a> {
    description: &'a Description,
    /// Those of the source or, failing that, of the render.
    settings: Option<&'a dyn Settings>,
    unreadable: Vec<UnreadableManifest>,
    load: &'a Load<'a>,
    cluster: &'a mut Cluster,
    disagreements: &'a mut Disagreements,
    /// The settings whose values some workload of the cluster has.
    checked_settings: BTreeSet<&'static str>,
    rendered_entries: Vec<&'static WorkloadEntry>,
}

pub fn reconcile(
    description: &Description,
    manifests: Vec<Manifest>,
    unreadable: Vec<UnreadableManifest>,
    load: &Load<'_>,
    cluster: &mut Cluster,
    disagreements: &mut Disagreements,
) -> Result<()> {
    let mut reconciler = Reconciler {
        description,
        settings: description.source.as_deref().or(description.rendered_settings.last().map(Box::as_ref)),
        unreadable,
        load,
        cluster,
        disagreements,
        checked_settings: BTreeSet::new(),
        rendered_entries: Vec::new(),
    };
    for manifest in manifests {
        reconciler.add_read(manifest)?;
    }
    if let Some(settings) = reconciler.settings {
        for entry in &settings.catalog().workload {
            reconciler.add_predicted(entry, settings)?;
        }
        reconciler.name_unknown_settings_of_unreadable(settings);
    }
    reconciler.cluster.faults.extend(reconciler.unreadable.into_iter().map(|unreadable| unreadable.fault));
    Ok(())
}

impl Reconciler<'_> {
    fn add_read(&mut self, mut manifest: Manifest) -> Result<()> {
        let is_in_render = self
            .description
            .render_directory
            .as_ref()
            .is_some_and(|directory| manifest.start.file().is_some_and(|file| file.starts_with(directory)));
        let is_evidently_rendered = manifest.installer.is_some() || is_in_render;
        let catalog = self.settings.map(Settings::catalog).or(manifest.installer);
        let known = match catalog {
            Some(catalog) if manifest.object.workload.is_some() => catalog.knows(&manifest.object.id),
            _ => None,
        };
        manifest.installer = known.and(catalog);
        let Some(Known::WithSettings(entry)) = known else {
            self.cluster.manifests.push(manifest);
            return Ok(());
        };

        if let Some(source) = self.description.source.as_deref()
            && source.meets(&entry.when) == Some(false)
        {
            if is_evidently_rendered {
                self.record_disabled(&manifest, entry, source);
            } else {
                // The user runs an addon of this name themselves.
                manifest.installer = None;
                self.cluster.manifests.push(manifest);
            }
            return Ok(());
        }
        manifest.settings = self.bind(entry, Some(&manifest));
        if !manifest.object.is_fragment() {
            self.rendered_entries.push(entry);
            self.checked_settings.extend(entry.settings().iter().map(|own| own.setting.name.as_str()));
            if let Some(source) = self.description.source.as_deref() {
                manifest = self.update(manifest, entry, source)?;
            }
        }
        self.cluster.manifests.push(manifest);
        Ok(())
    }

    fn record_disabled(&mut self, manifest: &Manifest, entry: &WorkloadEntry, source: &dyn Settings) {
        let object = &manifest.object;
        let is_to_blame = |name: &&String| !source.meets_switch(name, &entry.when[*name]).unwrap_or(true);
        let Some(switch) = entry.when.keys().find(is_to_blame) else { return };
        let line = source.lookup(switch, false).defined().map(|defined| defined.value.place());
        let name = source.spelling(switch);
        let problem = format!("the render has an addon that {} does not turn on", code(&name));
        let rendered = place_in(manifest, object.root().dig(&["metadata", "name"]).unwrap_or(object.root()));
        let disagreement = self.disagreements.add(&name, problem, line.as_ref(), &rendered);
        disagreement.object.get_or_insert_with(|| object.id.clone());
        disagreement.settings = vec![name];
    }

    /// The entry's settings, with the fields that they fill in this very manifest.
    fn bind(&self, entry: &'static WorkloadEntry, manifest: Option<&Manifest>) -> Vec<BoundSetting> {
        let object = manifest.map(|manifest| &*manifest.object);
        let container = object.and_then(|object| lone_container(object, entry));
        let mut all = Vec::new();
        for SettingField { field, setting } in entry.settings() {
            let mut field = field.clone();
            if let (Some(step), Some(container)) = (field.0.get_mut(1), &container) {
                step.clone_from(container);
            }
            let mut bound = BoundSetting {
                field,
                setting,
                name: self.settings.map_or_else(|| setting.name.clone(), |settings| settings.spelling(&setting.name)),
                lookup: self.settings.map_or(Lookup::Unset, |settings| settings.lookup(&setting.name, entry.per_host)),
                origin: manifest.map(origin_of_read).unwrap_or_default(),
                ineffective: None,
            };
            bound.ineffective = why_ineffective(&bound, object, self.cluster.release);
            all.push(bound);
        }
        all
    }

    /// Puts the source's values in place of those that are out of date.
    fn update(&mut self, render: Manifest, entry: &WorkloadEntry, source: &dyn Settings) -> Result<Manifest> {
        let Some(pod) = render.object.pod() else { return Ok(render) };
        let mut predicted = predict::pod(entry, &render.settings, source);
        let mut changes = BTreeMap::new();
        let mut settings = render.settings.clone();
        for (bound, own) in settings.iter_mut().zip(&predicted.fields) {
            let container = FieldPath(bound.field.0.iter().take(2).cloned().collect());
            let has_container = bound.field.0.len() == 1 || pod.spec.find(&container).is_some();
            if bound.ineffective.is_some() || !has_container || matches!(own.origin, Origin::Unknown(_)) {
                continue;
            }
            if render.checks.unknown_fields.iter().any(|unknown| unknown.overlaps(&bound.field)) {
                continue;
            }
            let rendered = pod.spec.find(&bound.field).map(Node::to_json);
            let field = Field {
                setting: bound.setting,
                rendered: rendered.as_ref(),
                predicted: bound.field.value_in(&predicted.spec),
                written: own.origin.source_line().map(|_| &own.written),
            };
            if !field.is_up_to_date() {
                let place = place_in(&render, pod.spec.follow(&bound.field.0).0);
                self.record_setting(bound, &field, own.origin.source_line(), &place, &render.object);
                changes.insert(bound.field.clone(), field.updated());
                bound.origin = own.origin.clone();
            }
        }
        self.add_faults(&mut predicted, entry);
        // No template asks for no replicas, so the next rollout brings some back.
        let is_scaled_down = render.object.workload.as_ref().is_some_and(|workload| workload.replicas == Some(0));
        if changes.is_empty() && !is_scaled_down {
            return Ok(render);
        }

        let mut updated = render.object.root().to_json();
        let pod_path = pod.spec.path_from(render.object.root());
        for (field, value) in changes {
            set(&mut updated, &pod_path.clone().join(&field.0), value);
        }
        if is_scaled_down {
            set(&mut updated, &FieldPath::parse("spec.replicas"), Value::Null);
        }
        let loaded = (self.load)(&updated, dialect(render.object.document.has_placeholders), &render.start)?;
        Ok(Manifest {
            installer: render.installer,
            settings,
            provenance: Provenance::Updated(Box::new(render)),
            ..loaded
        })
    }

    fn record_setting(
        &mut self,
        bound: &BoundSetting,
        field: &Field<'_>,
        line: Option<&Place>,
        render: &Place,
        object: &Object,
    ) {
        let name = code(&bound.name);
        let problem = match (line, field.rendered) {
            (None, _) => format!("the render has a value of {name}, which is no longer set"),
            (Some(_), Some(Value::String(old))) => format!("the render has {} for {name}", code(old)),
            (Some(_), _) => format!("the render does not have this value of {name}"),
        };
        let disagreement = self.disagreements.add(&bound.name, problem, line, render);
        disagreement.object.get_or_insert_with(|| object.id.clone());
        disagreement.settings = vec![bound.name.clone()];
    }

    fn add_predicted(&mut self, entry: &'static WorkloadEntry, settings: &dyn Settings) -> Result<()> {
        let is_installed = settings.meets(&entry.when);
        if is_installed == Some(false) || self.rendered_entries.iter().any(|own| std::ptr::eq(*own, entry)) {
            return Ok(());
        }
        let mut bound = self.bind(entry, None);
        let is_set = |bound: &&BoundSetting| bound.ineffective.is_none() && bound.lookup.defined().is_some();
        // Several workloads may share a setting, and one is enough to check it.
        let has_unchecked_value =
            bound.iter().filter(is_set).any(|bound| !self.checked_settings.contains(bound.setting.name.as_str()));
        // What records only some settings cannot tell that an addon is installed.
        let is_complete = self.description.source.is_some() || entry.built_on_node;
        if !(has_unchecked_value || (entry.is_placeable() && is_complete)) {
            return Ok(());
        }
        let first_value = bound.iter().filter(is_set).find_map(|bound| bound.lookup.defined());
        let start = match first_value {
            Some(defined) => defined.value.place(),
            None => match bound.first().and_then(|bound| settings.insertion_point(&bound.setting.name)) {
                Some(point) => point.place,
                None => return Ok(()),
            },
        };
        self.checked_settings.extend(entry.settings().iter().map(|own| own.setting.name.as_str()));

        if entry.built_on_node && self.description.source.is_some() {
            self.fill_in_from_recorded(&mut bound);
        }
        let mut pod = predict::pod(entry, &bound, settings);
        self.add_faults(&mut pod, entry);
        for (bound, field) in bound.iter_mut().zip(&pod.fields) {
            bound.origin = field.origin.clone();
            if let (Origin::Unknown(unknown), false) = (&field.origin, field.breaks_file) {
                self.cluster.unknowns.push((**unknown).clone());
            }
        }
        for switch in entry.when.keys() {
            if let Lookup::Unknown(unknown) = settings.lookup(switch, false) {
                self.cluster.unknowns.push(unknown);
            }
        }
        let has_unknown_part =
            bound.iter().filter_map(|own| own.lookup.defined()).any(|own| own.unknown_part.is_some());
        let manifest = Manifest {
            provenance: Provenance::Predicted { is_placeable: entry.is_placeable() },
            installer: Some(settings.catalog()),
            settings: bound,
            is_conditional: is_installed.is_none() || self.description.is_conditional,
            ..(self.load)(&pod.into_manifest(entry), dialect(has_unknown_part), &start)?
        };
        if entry.built_on_node && self.description.source.is_some() {
            self.compare_with_recorded(&manifest);
        }
        self.cluster.manifests.push(manifest);
        Ok(())
    }

    /// The value that the render records for a setting, if it records that part of the source.
    fn recorded(&self, name: &str) -> Option<Lookup> {
        let render = self.description.rendered_settings.iter().find(|render| render.insertion_point(name).is_some())?;
        Some(render.lookup(name, false))
    }

    fn fill_in_from_recorded(&self, settings: &mut [BoundSetting]) {
        for bound in settings.iter_mut().filter(|bound| matches!(bound.lookup, Lookup::Unknown(_))) {
            match self.recorded(&bound.setting.name) {
                Some(Lookup::Set(mut defined)) => {
                    defined.edit = Err("the source has no literal value for it");
                    bound.lookup = Lookup::Set(defined);
                }
                Some(Lookup::Unset | Lookup::Unknown(_)) | None => {}
            }
        }
    }

    /// A pod that is built on the node has no manifest in the render, but its settings are there.
    fn compare_with_recorded(&mut self, manifest: &Manifest) {
        let Some(pod) = manifest.object.pod() else { return };
        for bound in manifest.settings.iter().filter(|bound| !matches!(bound.origin, Origin::Unknown(_))) {
            let Some(recorded) = self.recorded(&bound.setting.name) else { continue };
            let rendered = recorded.defined().map(|defined| defined.value.node().to_json());
            let predicted = pod.spec.find(&bound.field).map(Node::to_json).unwrap_or_default();
            let line = bound.origin.source_line();
            let field = Field {
                setting: bound.setting,
                rendered: rendered.as_ref(),
                predicted: &predicted,
                written: line.map(|_| &predicted),
            };
            if field.is_up_to_date() {
                continue;
            }
            let place = match recorded.defined() {
                Some(defined) => Some(defined.value.place()),
                None => {
                    let mut renders = self.description.rendered_settings.iter();
                    renders.find_map(|render| render.insertion_point(&bound.setting.name)).map(|point| point.place)
                }
            };
            self.record_setting(bound, &field, line, &place.unwrap_or_default(), &manifest.object);
        }
    }

    /// A file that a setting broke is one fault, seen in two places.
    fn add_faults(&mut self, pod: &mut PredictedPod, entry: &WorkloadEntry) {
        for fault in pod.faults.drain(..) {
            let mut is_seen_in_render = false;
            for unreadable in self.unreadable.iter_mut().filter(|unreadable| unreadable.is_of(entry)) {
                let own = &mut unreadable.fault;
                own.remedy.settings.extend_from_slice(&fault.remedy.settings);
                own.remedy.source = own.remedy.source.take().or(fault.remedy.source.clone());
                own.remedy.note = Some(fault.diagnostic.problem.clone());
                own.diagnostic.help.clone_from(&fault.diagnostic.help);
                is_seen_in_render = true;
            }
            if !is_seen_in_render {
                self.cluster.faults.push(fault);
            }
        }
    }

    /// Where no literal value breaks a file, the unknown ones may be to blame.
    fn name_unknown_settings_of_unreadable(&mut self, settings: &dyn Settings) {
        for unreadable in self.unreadable.iter_mut().filter(|unreadable| unreadable.fault.remedy.settings.is_empty()) {
            let mut lines = Vec::new();
            for entry in entries_of(settings.catalog(), unreadable) {
                for SettingField { setting, .. } in entry.settings() {
                    if let Lookup::Unknown(unknown) = settings.lookup(&setting.name, entry.per_host)
                        && let Some(line) = unknown.definition()
                    {
                        unreadable.fault.remedy.settings.push(setting.name.clone());
                        lines.push(line.clone());
                    }
                }
            }
            if let [only] = &lines[..] {
                unreadable.fault.remedy.source = Some(only.clone());
            }
        }
    }
}

impl UnreadableManifest {
    fn is_of(&self, entry: &WorkloadEntry) -> bool {
        self.name.as_ref().is_some_and(|name| entry.is_called(name))
    }
}

fn entries_of(catalog: &'static Catalog, unreadable: &UnreadableManifest) -> Vec<&'static WorkloadEntry> {
    catalog.workload.iter().filter(|entry| unreadable.is_of(entry)).collect()
}

fn dialect(has_placeholders: bool) -> Dialect {
    if has_placeholders { Dialect::Template } else { Dialect::Json }
}

fn origin_of_read(manifest: &Manifest) -> Origin {
    let start = manifest.start.clone();
    if manifest.object.is_live() { Origin::Live(start) } else { Origin::Render(start) }
}

fn place_in(manifest: &Manifest, node: Node<'_>) -> Place {
    manifest.object.locate(&manifest.start, node.mark())
}

/// A lone container is the one that the catalog means, whatever it is called.
fn lone_container(object: &Object, entry: &WorkloadEntry) -> Option<Step> {
    if entry.containers.len() != 1 || object.is_fragment() {
        return None;
    }
    let containers: Vec<Node<'_>> = object.pod()?.spec.items_at(&["containers"]).collect();
    let [only] = containers[..] else { return None };
    Some(only.str_at(&["name"]).map_or(Step::Index(0), |name| Step::Named(name.to_owned())))
}

/// Going by the release or, in a render, by a key that the template repeats.
fn why_ineffective(bound: &BoundSetting, object: Option<&Object>, release: Option<Version>) -> Option<String> {
    if let Some(ignored) = &bound.setting.ignored {
        let is_repeated = |object: &Object| {
            let mut repeated = object.document.duplicates.iter().map(|duplicate| object.node(duplicate.kept));
            repeated.any(|key| object.pod_path(key).as_ref() == Some(&bound.field))
        };
        let is_ignored = release.is_some_and(|release| (ignored.since..ignored.before).contains(&release));
        if is_ignored || object.is_some_and(is_repeated) {
            let name = code(&bound.name);
            let (since, before, because) = (ignored.since, ignored.before, &ignored.because);
            return Some(format!("{name} has no effect from v{since} until v{before}: {because}; upgrade to fix it"));
        }
    }
    let since = bound.setting.since?;
    if release? < since {
        Some(format!("{} would set this, but came only in v{since}", code(&bound.name)))
    } else {
        None
    }
}

/// Null removes the field. Whatever stands in the way is malformed, and out of date too.
fn set(root: &mut Value, path: &FieldPath, value: Value) {
    let Some((last, parents)) = path.0.split_last() else { return };
    let Some(parent) = FieldPath(parents.to_vec()).entry_in(root) else { return };
    if let (Some(entries), Some(key)) = (parent.as_object_mut(), last.as_key()) {
        entries.remove(key);
    }
    if !value.is_null() {
        emit::merge(parent, emit::nest(std::slice::from_ref(last), value));
    }
}
