//! An addon that no manifest shows, worked out from the source.

use super::Reconciler;
use crate::base::diagnostic::Result;
use crate::base::text::Place;
use crate::catalog::{ReleaseInUse, Switch, WorkloadEntry};
use crate::kube::ObjectId;
use crate::model::{
    BoundSetting, Lookup, Manifest, Origin, Provenance, Redefined, Redefinition, Role, State, Switches, Template,
};
use crate::reconcile::agreement::Field;
use crate::reconcile::bind::Binder;
use crate::reconcile::{predict, template};
use crate::yaml::{FieldPath, Node};

impl Reconciler<'_> {
    pub(super) fn add_predicted(
        &mut self,
        entry: &'static WorkloadEntry,
        switches: &Switches<'_>,
        in_use: ReleaseInUse,
    ) -> Result<()> {
        let settings = switches.settings;
        let is_installed = switches.installs(entry);
        if is_installed == Some(false) {
            return Ok(());
        }
        let template = Template { entry, release: switches.release };
        let namespace = template::namespace(template, switches);
        let id = ObjectId { kind: entry.kind.clone(), namespace: Some(namespace), name: Some(entry.name.clone()) };
        if self
            .cluster
            .manifests
            .iter()
            .any(|manifest| manifest.template.is_some() && is_same_addon(manifest, entry, &id))
        {
            return Ok(());
        }
        if is_installed.is_none() {
            self.note_unknown_flags(entry, switches);
        }
        let binder = Binder { template, catalog: settings.catalog(), in_use, switches: Some(*switches) };
        let mut bound = binder.bind(None);
        let effective = bound.iter().filter(|bound| bound.ineffective.is_none());
        let first_value =
            effective.filter_map(|bound| bound.lookup.defined()).map(|defined| defined.value.place()).next();
        // With no spec or inventory, we have only the settings that the render kept. Those do not
        // show which addons are turned on.
        let knows_flags = self.description.source.is_some() || entry.built_on_node;
        // With `networking: ${CNI}`, any network plugin might be installed. Predict only the addons
        // that would be installed if the value were unset.
        let is_likely = is_installed.is_some() || switches.ignoring_unknowns().installs(entry) == Some(true);
        if first_value.is_none() && !(knows_flags && is_likely) {
            return Ok(());
        }
        let is_default = first_value.is_none() && !is_turned_on_in_source(entry, switches);
        let is_judged = first_value.is_some() || !entry.judged_only_if_set;
        let Some(start) = first_value.or_else(|| line_for_addon(entry, switches)) else { return Ok(()) };

        let mut written = template::write(template, switches, |_| true);
        let has_container = |field: &FieldPath| {
            field.0.len() == 1 || !FieldPath(field.0[..2].to_vec()).value_in(&written.facts["pod"]).is_null()
        };
        bound.retain(|bound| has_container(&bound.field));
        if entry.built_on_node && self.description.source.is_some() {
            self.fill_in_from_recorded(&mut bound);
        }
        let mut pod = predict::pod(entry, written.facts["pod"].take(), &bound, settings);
        self.add_breaking_values(&mut pod, entry);
        for (bound, field) in bound.iter_mut().zip(&pod.fields) {
            bound.origin = field.origin.clone();
            if let Origin::Unknown(unknown) = &field.origin
                && !field.breaks_file
            {
                self.cluster.unknowns.push((**unknown).clone());
            }
        }
        let has_unknown_part =
            bound.iter().filter_map(|setting| setting.lookup.defined()).any(|defined| defined.unknown_part.is_some());
        let unknown_fields = std::mem::take(&mut written.unknown_fields);
        let object = predict::manifest(entry, &id, written, pod.spec, settings.catalog());
        let manifest = Manifest {
            provenance: Provenance::Predicted { is_judged, unknown_fields },
            installer: Some(settings.catalog()),
            template: Some(template),
            settings: bound,
            is_conditional: is_installed.is_none() || self.description.is_conditional,
            role: Role::Render,
            ..self.objects.predicted(&object, has_unknown_part, &start)?
        };
        // A release older than the catalog may have had other addons on by default. So for such a
        // release, predict a default addon only if it is a static pod or of a known family.
        let is_essential = manifest.object.is_static_pod()
            || manifest.object.addon.as_ref().is_some_and(|addon| addon.family.is_some());
        if in_use.is_older && is_default && !is_essential {
            return Ok(());
        }
        if entry.built_on_node && self.description.source.is_some() {
            self.compare_with_recorded(&manifest);
        }
        self.add_unless_replaced(manifest, entry, switches);
        Ok(())
    }

    /// Adds the prediction, unless the user has a manifest of the same object. That manifest is
    /// then checked instead, and the pipeline checks the prediction in a second run with
    /// `predicts_all`.
    fn add_unless_replaced(&mut self, prediction: Manifest, entry: &WorkloadEntry, switches: &Switches<'_>) {
        let id = &prediction.object.id;
        let is_replacement = |manifest: &Manifest| is_same_addon(manifest, entry, id);
        if self.predicts_all {
            self.cluster.manifests.retain(|manifest| !is_replacement(manifest));
        }
        let Some(replacement) = self.cluster.manifests.iter().find(|manifest| is_replacement(manifest)) else {
            return self.cluster.manifests.push(prediction);
        };
        self.has_replaced_prediction = true;
        // Only the distribution can put a static pod on a node. A user's manifest of one is
        // therefore a copy, and not a second definition.
        let is_certain = !replacement.is_conditional && !prediction.is_conditional && self.description.source.is_some();
        if is_certain && !replacement.object.is_static_pod() && !replacement.object.is_fragment() {
            let name = replacement.object.root().dig(&["metadata", "name"]).unwrap_or(replacement.object.root());
            self.cluster.redefinitions.push(Redefinition {
                subject: Redefined::Installed {
                    id: replacement.object.id.clone(),
                    distribution: &switches.settings.catalog().name,
                },
                first: line_for_addon(entry, switches).unwrap_or(prediction.start),
                later: replacement.place_of(name.id(), None),
            });
        }
    }

    fn note_unknown_flags(&mut self, entry: &WorkloadEntry, switches: &Switches<'_>) {
        for name in entry.installed.iter().flat_map(|installation| installation.when.keys()) {
            if let Lookup::Unknown(unknown) = switches.settings.lookup(name, false) {
                self.cluster.unknowns.push(unknown);
            }
        }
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
}

/// The kind does not count for a workload, as another release may have rendered it as another kind.
fn is_same_addon(manifest: &Manifest, entry: &WorkloadEntry, id: &ObjectId) -> bool {
    let object = &manifest.object;
    let is_same_kind = match manifest.template {
        _ if entry.is_budget() => object.id.kind == id.kind,
        Some(template) => !template.entry.is_budget(),
        None => object.id.kind == id.kind,
    };
    is_same_kind
        && !manifest.is_predicted()
        && object.id.name == id.name
        && object.id.namespace == id.namespace
        && object.is_fragment() == entry.is_fragment
}

fn is_turned_on_in_source(entry: &WorkloadEntry, switches: &Switches<'_>) -> bool {
    let mut conditions = entry.installed.iter().flat_map(|installation| &installation.when);
    let is_chosen = |name: &String| {
        !switches.settings.catalog().required_switches.contains(name)
            && matches!(switches.state(name), State::Written(_))
    };
    conditions.any(|(name, wanted)| matches!(wanted, Switch::Is(true) | Switch::OneOf(_)) && is_chosen(name))
}

/// The source line at which to report a predicted addon: the flag that turns it on, or else the
/// section in which its settings would go.
fn line_for_addon(entry: &WorkloadEntry, switches: &Switches<'_>) -> Option<Place> {
    let settings = switches.settings;
    let conditions = entry
        .installed
        .iter()
        .map(|installation| &installation.when)
        .filter(|when| switches.meets(when) != Some(false));
    for name in conditions.flat_map(|when| when.keys().rev()) {
        if let Lookup::Set(flag) = settings.lookup(name, false) {
            return Some(flag.value.key_place());
        }
    }
    // An addon with no setting at all would have its section beside the Kubernetes version.
    let beside_version = settings.catalog().kubernetes_version.as_ref().map(|name| match name.rsplit_once('.') {
        Some((section, _)) => format!("{section}.{}", entry.name),
        None => entry.name.clone(),
    });
    // A sidecar that is merged into a static pod goes with that pod's settings.
    let parts = [entry].into_iter().chain(switches.derived.called(&entry.name));
    let first_setting = parts.flat_map(|part| part.settings_in(switches.release)).map(|setting| &setting.name).take(1);
    first_setting.chain(&beside_version).find_map(|name| settings.insertion_point(name)).map(|point| point.place)
}
