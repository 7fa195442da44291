//! A manifest that was read, brought up to date with the source.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Reconciler;
use crate::base::diagnostic::Result;
use crate::base::text::Place;
use crate::catalog::{Catalog, Fact, ReleaseInUse, Switch, WorkloadEntry};
use crate::kube::Object;
use crate::model::{BoundSetting, Difference, Manifest, Origin, Role, State, Switches, Template, Witness};
use crate::reconcile::agreement::Field;
use crate::reconcile::bind::Binder;
use crate::reconcile::{predict, template};
use crate::yaml::{FieldPath, Node, emit};

impl Reconciler<'_> {
    /// Adds a manifest from a file. If the distribution installs it, its fields are first bound to
    /// their settings and updated from the source.
    pub(super) fn add_read(&mut self, mut manifest: Manifest) -> Result<()> {
        let catalog = self.switches.map(|switches| switches.settings.catalog()).or(manifest.installer);
        let Some(catalog) = catalog.filter(|catalog| may_be_installed_by(&manifest, catalog)) else {
            self.cluster.manifests.push(Manifest { installer: None, ..manifest });
            return Ok(());
        };
        let Some(binder) = self.binder_for(&manifest.object, catalog) else {
            manifest.installer = Some(catalog).filter(|catalog| catalog.renders_unpredicted(&manifest.object.id));
            if manifest.object.is("policy", "PodDisruptionBudget") {
                manifest = self.update_budget(manifest)?;
            }
            if !(self.predicts_all && manifest.template.is_some()) {
                self.cluster.manifests.push(manifest);
            }
            return Ok(());
        };
        let template = binder.template;
        let source = self.source_to_compare_with(&manifest);
        let source = source.map(|switches| switches.for_release(template.release));
        if let Some(source) = &source
            && let Some(flag) = flag_that_is_off(template, source, binder.in_use)
        {
            if manifest.installer.is_some() {
                self.record_disabled(&manifest, flag, source);
            } else {
                // The live cluster has an addon of this name that the user runs themselves.
                self.cluster.manifests.push(manifest);
            }
            return Ok(());
        }
        if self.predicts_all {
            return Ok(());
        }
        manifest.installer = Some(catalog);
        manifest.template = Some(template);
        manifest.settings = binder.bind(Some(&manifest));
        if let Some(source) = &source {
            manifest = self.update(manifest, template, source)?;
            // In a live cluster, an autoscaler or a person may have changed them.
            if manifest.role == Role::Render {
                manifest = self.update_parameters(manifest, template, source)?;
            }
        }
        self.cluster.manifests.push(manifest);
        Ok(())
    }

    fn update_budget(&mut self, budget: Manifest) -> Result<Manifest> {
        let Some(switches) = self.switches else { return Ok(budget) };
        let id = &budget.object.id;
        let is_this_budget =
            |entry: &&WorkloadEntry| entry.is_budget() && entry.name == id.name() && entry.namespace == id.namespace();
        let mut entries = switches.derived.workload.iter().filter(is_this_budget);
        let Some(entry) = entries.find(|entry| switches.installs(entry) == Some(true)) else { return Ok(budget) };
        let template = Template { entry, release: switches.release };
        let budget = Manifest { template: Some(template), ..budget };
        if self.source_to_compare_with(&budget).is_none() || budget.role == Role::Live {
            return Ok(budget);
        }
        self.update_parameters(budget, template, &switches)
    }
}

impl<'a> Reconciler<'a> {
    /// `None` without a source, and for a fresh render, which outranks what we make of the source.
    fn source_to_compare_with(&self, manifest: &Manifest) -> Option<Switches<'a>> {
        let is_fresh = self.description.is_render_fresh && manifest.role == Role::Render;
        self.switches.filter(|_| self.description.source.is_some() && !is_fresh)
    }

    /// Finds the catalog's template for the workload. If the release in use has none, that of the
    /// next later release is taken, or else that of the latest earlier one.
    fn binder_for(&self, object: &Object, catalog: &'static Catalog) -> Option<Binder<'a>> {
        object.workload.as_ref()?;
        let derived = catalog.derived()?;
        let in_use = self.release_of(catalog)?;
        let mut candidates = Vec::new();
        for entry in derived.called(object.id.name()).filter(|entry| entry.is_fragment == object.is_fragment()) {
            let mut releases = derived.releases.all().filter(|release| entry.is_in(*release));
            let release = if entry.is_in(in_use.checked_as) {
                in_use.checked_as
            } else if let Some(later) = releases.clone().find(|release| *release > in_use.checked_as) {
                later
            } else {
                releases.next_back()?
            };
            let template = Template { entry, release };
            let namespace = object.id.namespace();
            if entry.namespace == namespace
                || self.switches.is_some_and(|switches| template::namespace(template, &switches) == namespace)
            {
                candidates.push(template);
            }
        }
        // Prefer a template of the same kind.
        let template = candidates.into_iter().min_by_key(|candidate| candidate.entry.kind != object.id.kind)?;
        Some(Binder { template, catalog, in_use, switches: self.switches })
    }

    /// Records that the render has an addon which `flag` turns off in the source.
    fn record_disabled(&mut self, manifest: &Manifest, flag: &str, source: &Switches<'_>) {
        let object = &manifest.object;
        let line = source.settings.lookup(flag, false).defined().map(|defined| defined.value.place());
        let name = source.settings.spelling(flag);
        let rendered = place_in(manifest, object.root().dig(&["metadata", "name"]).unwrap_or(object.root()));
        let disagreement =
            self.disagreements.add(Witness::Render, &name, Difference::ExtraAddon, line.as_ref(), &rendered);
        disagreement.object.get_or_insert_with(|| object.id.clone());
    }

    /// Puts the source's values in place of those that are out of date.
    fn update(&mut self, render: Manifest, template: Template, switches: &Switches<'_>) -> Result<Manifest> {
        let entry = template.entry;
        let Some(pod) = render.object.pod() else { return Ok(render) };
        let has_setting = |fact: &Fact| {
            fact.pod_field()
                .is_some_and(|field| entry.settings.iter().any(|setting| setting.field.0.starts_with(field)))
        };
        let mut written = template::write(template, switches, has_setting);
        let mut predicted = predict::pod(entry, written.facts["pod"].take(), &render.settings, switches.settings);
        let mut changes = BTreeMap::new();
        let mut settings = render.settings.clone();
        for (bound, prediction) in settings.iter_mut().zip(&predicted.fields) {
            // The first steps of `containers[name=coredns].resources` name the container.
            const STEPS_TO_CONTAINER: usize = 2;
            let container = FieldPath(bound.field.0.iter().take(STEPS_TO_CONTAINER).cloned().collect());
            let has_container = bound.field.0.len() == 1 || pod.spec.find(&container).is_some();
            if bound.ineffective.is_some() || !has_container || matches!(prediction.origin, Origin::Unknown(_)) {
                continue;
            }
            let mut unknown_fields = render.open_fields.iter().chain(&written.unknown_fields);
            if unknown_fields.any(|unknown| unknown.overlaps(&bound.field)) {
                continue;
            }
            let rendered = pod.spec.find(&bound.field).map(Node::to_json);
            let field = Field {
                setting: bound.setting,
                rendered: rendered.as_ref(),
                predicted: bound.field.value_in(&predicted.spec),
                written: prediction.origin.source_line().map(|_| &prediction.written),
            };
            if !field.is_up_to_date() {
                let place = place_in(&render, pod.spec.follow(&bound.field.0).0);
                self.record_setting(bound, &field, prediction.origin.source_line(), &place, &render.object);
                changes.insert(bound.field.clone(), field.updated());
                bound.origin = prediction.origin.clone();
            }
        }
        self.add_breaking_values(&mut predicted, entry);
        // No template writes `replicas: 0`. Someone scaled it down, and the next rollout undoes
        // that.
        let is_scaled_down = render.object.workload.as_ref().is_some_and(|workload| workload.replicas == Some(0));
        if changes.is_empty() && !is_scaled_down {
            return Ok(render);
        }

        let mut updated = render.object.root().to_json();
        let pod_path = pod.spec.path_from(render.object.root());
        for (field, value) in changes {
            emit::set(&mut updated, &pod_path.clone().join(&field.0), value);
        }
        if is_scaled_down {
            emit::set(&mut updated, &FieldPath::parse("spec.replicas"), Value::Null);
        }
        Ok(Manifest { settings, ..self.objects.changed(render, &updated)? })
    }

    pub(super) fn record_setting(
        &mut self,
        bound: &BoundSetting,
        field: &Field<'_>,
        line: Option<&Place>,
        render: &Place,
        object: &Object,
    ) {
        let difference = match line {
            None => Difference::ExtraSetting,
            Some(_) => Difference::OtherValue(field.rendered.and_then(Value::as_str).map(str::to_owned)),
        };
        let disagreement = self.disagreements.add(Witness::Render, &bound.name, difference, line, render);
        disagreement.object.get_or_insert_with(|| object.id.clone());
    }
}

/// Whether the distribution may have installed it. A live object does not always show its
/// installer, so the caller goes on to compare its name with the catalog.
fn may_be_installed_by(manifest: &Manifest, catalog: &Catalog) -> bool {
    let is_by_another = manifest.installer.is_some_and(|installer| installer.name != catalog.name);
    matches!(manifest.role, Role::Render | Role::Live) && !is_by_another
}

/// The setting because of which the source does not install the addon, if there is one.
fn flag_that_is_off(template: Template, source: &Switches<'_>, in_use: ReleaseInUse) -> Option<&'static str> {
    let installations = template
        .entry
        .installed
        .iter()
        .filter(|installation| in_use.is_assumed || installation.releases.contains(template.release));
    if source.meets_any(installations.clone().map(|installation| &installation.when)) != Some(false) {
        return None;
    }
    let is_to_blame = |name: &str, wanted: &Switch| {
        // A release that the catalog lacks may have had another default.
        let is_certain = match source.state(name) {
            State::Written(_) => true,
            State::Implied(_) => source.is_setting(name) && (!in_use.is_assumed || *wanted == Switch::Is(true)),
            State::Unknown => false,
        };
        is_certain && source.meets_switch(name, wanted) == Some(false)
    };
    let mut blamed = None;
    for installation in installations {
        let (name, _) = installation.when.iter().find(|(name, wanted)| is_to_blame(name, wanted))?;
        blamed = Some(name.as_str());
    }
    blamed
}

fn place_in(manifest: &Manifest, node: Node<'_>) -> Place {
    manifest.object.locate(&manifest.start, node.mark())
}
