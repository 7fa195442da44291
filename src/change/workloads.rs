//! What changes in each workload's spec, and which other objects change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::fields::{self, Difference, UNKNOWN, shown};
use super::{FieldChange, Sides};
use crate::catalog::ADDONS;
use crate::kube::{Object, ObjectId};
use crate::model::{Cluster, Lookup, Manifest, Role};
use crate::render;
use crate::yaml::{FieldPath, Step};

/// The fields whose values say where a pod runs and what it takes. Any other may hold a secret.
const SHOWN_FIELDS: [&str; 16] = [
    "affinity",
    "dnsPolicy",
    "hostNetwork",
    "image",
    "imagePullPolicy",
    "labels",
    "nodeName",
    "nodeSelector",
    "priorityClassName",
    "resources",
    "runtimeClassName",
    "selector",
    "serviceAccountName",
    "strategy",
    "tolerations",
    "updateStrategy",
];

/// A static pod may be there once for each group, and in pieces, so an id can have several manifests.
type ById<'a> = BTreeMap<&'a ObjectId, Vec<&'a Manifest>>;

fn by_id(cluster: &Cluster, is_wanted: impl Fn(&Object) -> bool) -> ById<'_> {
    let mut by_id = ById::new();
    for manifest in cluster.manifests.iter().filter(|manifest| is_wanted(&manifest.object)) {
        by_id.entry(&manifest.object.id).or_default().push(manifest);
    }
    by_id
}

pub fn changes(before: &Cluster, now: &Cluster) -> BTreeMap<ObjectId, Vec<FieldChange>> {
    let old = by_id(before, Object::is_simulated);
    let mut changes = BTreeMap::new();
    for (id, manifests) in by_id(now, Object::is_simulated) {
        let Some(counterparts) = old.get(id) else { continue };
        // Copies that both sides have are left out first, since renaming a file may reorder them.
        let is_in =
            |all: &[&Manifest], manifest: &Manifest| all.iter().any(|other| is_same(&other.object, &manifest.object));
        let gone = counterparts.iter().filter(|manifest| !is_in(&manifests, manifest)).chain(&counterparts[..1]);
        let new = manifests.iter().filter(|manifest| !is_in(counterparts, manifest));
        let mut fields: Vec<FieldChange> = gone.zip(new).flat_map(|(old, new)| between(old, new)).collect();
        if fields.iter().all(|change| !change.field.ends_with("image")) {
            fields.splice(0..0, image_version(counterparts[0], manifests[0], now));
        }
        // A file that nothing deploys any longer is still checked, but the cluster may lose its
        // objects.
        let [was, is] = [counterparts[0], manifests[0]]
            .map(|manifest| Some(manifest.deployed_by.unwrap_or("none known").to_owned()));
        fields.splice(0..0, FieldChange::of_texts("deployer", was, is));
        fields.dedup();
        if !fields.is_empty() {
            changes.insert(id.clone(), fields);
        }
    }
    changes
}

fn is_same(a: &Arc<Object>, b: &Arc<Object>) -> bool {
    Arc::ptr_eq(a, b) || content(a) == content(b)
}

/// Without `metadata` and `status`, which change with each dump and each release of a chart.
fn content(object: &Object) -> Value {
    let entries = object.root().entries().filter(|(key, _)| !["metadata", "status"].contains(&key.text()));
    Value::Object(entries.map(|(key, value)| (key.text().to_owned(), value.to_json())).collect())
}

fn between(before: &Manifest, now: &Manifest) -> Vec<FieldChange> {
    // A prediction has only some fields, so the others would all seem to come or go.
    if before.is_predicted() != now.is_predicted() {
        let installer =
            |manifest: &Manifest| Some(manifest.installer.map_or("a manifest", |catalog| &catalog.name).to_owned());
        return FieldChange::of_texts("installed by", installer(before), installer(now)).into_iter().collect();
    }
    let Some(pod) = now.object.pod() else { return Vec::new() };
    let pod_path = pod.spec.path_from(now.object.root());
    let [old, new] = [before, now].map(|manifest| content(&manifest.object));
    let mut changes = Vec::new();
    for Difference { path, before: old, after: new } in fields::differences(&old, &new) {
        let in_pod = path.0.strip_prefix(&pod_path.0[..]).map(|steps| FieldPath(steps.to_vec()));
        let name = short_name(in_pod.as_ref().unwrap_or(&path), pod.containers().count());
        let value_in = |manifest: &Manifest, value: &Value| {
            let is_unknown = value.is_null()
                && in_pod
                    .as_ref()
                    .is_some_and(|field| manifest.unknown_fields().any(|unknown| unknown.overlaps(field)));
            if is_unknown { Some(UNKNOWN.to_owned()) } else { shown(value) }
        };
        let is_empty = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        match name.as_str() {
            // The plan's grid already shows the replicas, and takes autoscalers into account.
            "replicas" => {}
            // A prediction has only a stand-in for each image. Their versions come from the catalog.
            _ if now.is_predicted() && name.ends_with("image") => {}
            _ if is_empty(old) && is_empty(new) => {}
            "tolerations" if value_in(now, new).as_deref() != Some(UNKNOWN) => changes.extend(tolerations(old, new)),
            _ if path.0.iter().filter_map(Step::as_key).any(|key| SHOWN_FIELDS.contains(&key)) => {
                let change = FieldChange::of_texts(&name, value_in(before, old), value_in(now, new));
                changes.push(change.unwrap_or_else(|| FieldChange::without_values(&name)));
            }
            _ => changes.push(FieldChange::without_values(&name)),
        }
    }
    changes
}

/// Leaves out the steps that every field has, and the name of a container that is the only one.
fn short_name(path: &FieldPath, containers: usize) -> String {
    let steps = match &path.0[..] {
        [Step::Key(list), Step::Named(_), rest @ ..] if list == "containers" && containers == 1 && !rest.is_empty() => {
            rest
        }
        [Step::Key(spec), rest @ ..] if spec == "spec" => rest,
        all => all,
    };
    let name = FieldPath(steps.to_vec()).to_string();
    name.replace(".requiredDuringSchedulingIgnoredDuringExecution", ".required")
        .replace(".preferredDuringSchedulingIgnoredDuringExecution", ".preferred")
}

fn tolerations(before: &Value, after: &Value) -> Vec<FieldChange> {
    let only_in = |tolerations: &Value, other: &Value| -> Vec<Option<String>> {
        let is_in_other = |item: &&Value| other.as_array().is_some_and(|items| items.contains(item));
        tolerations.as_array().into_iter().flatten().filter(|item| !is_in_other(item)).map(shown).collect()
    };
    let gone = only_in(before, after).into_iter().map(|text| FieldChange::of_texts("toleration", text, None));
    let new = only_in(after, before).into_iter().map(|text| FieldChange::of_texts("toleration", None, text));
    let changes: Vec<FieldChange> = gone.chain(new).flatten().collect();
    // Reordering the tolerations also restarts the pods, so it still counts as a change.
    if changes.is_empty() { vec![FieldChange::without_values("tolerations")] } else { changes }
}

/// The version that another release of the distribution brings, unless the source chooses the image.
fn image_version(before: &Manifest, now: &Manifest, cluster: &Cluster) -> Option<FieldChange> {
    let (old, new) = (before.template?.release, now.template?.release);
    let settings = cluster.settings.as_ref().filter(|_| old != new)?;
    let image = settings.catalog().images()?.addon.get(now.object.id.name())?;
    let is_chosen = |name: &String| !name.ends_with("_repo") && !matches!(settings.lookup(name, false), Lookup::Unset);
    if image.image_settings.iter().any(is_chosen) {
        return None;
    }
    FieldChange::of_texts("image", Some(image.version_in(old)?.to_owned()), Some(image.version_in(new)?.to_owned()))
}

/// The changed objects, other than workloads, that may configure an addon. Rendered objects count
/// only if both sides have a render, because a prediction has only workloads.
pub fn other_objects(before: &Cluster, now: &Cluster) -> Vec<(ObjectId, &'static str)> {
    let is_other = |object: &Object| {
        object.workload.is_none()
            && (ADDONS.may_be_configured_by(object) || (now.is_rendered && render::is_read_as_release(object)))
    };
    // If a Helm release was not rendered, its objects are unknown. They must not be listed as
    // removed.
    let lacks_a_render = [before, now].iter().any(|cluster| cluster.not_read().any(|(_, cause)| cause == "render"));
    let [old, new] = [before, now].map(|cluster| by_id(cluster, is_other));
    let has_render = |cluster: &Cluster| {
        cluster.manifests.iter().any(|manifest| manifest.role == Role::Render && !manifest.is_predicted())
    };
    let is_comparable = |manifest: &Manifest| {
        manifest.role != Role::Render || (!manifest.is_predicted() && has_render(before) && has_render(now))
    };
    let ids: BTreeSet<&ObjectId> = old.keys().chain(new.keys()).copied().collect();
    let change_of = |id: &ObjectId| {
        let sides = Sides { before: old.get(id), after: new.get(id) };
        let has_changed = match (sides.before, sides.after) {
            (Some(old), Some(new)) => {
                old[0].is_predicted() == new[0].is_predicted()
                    && !new.iter().all(|manifest| old.iter().any(|other| is_same(&manifest.object, &other.object)))
            }
            (old, new) => old
                .or(new)
                .is_some_and(|only| is_comparable(only[0]) && !(lacks_a_render && only[0].start.is_generated())),
        };
        has_changed.then(|| (id.clone(), sides.change()))
    };
    ids.into_iter().filter_map(change_of).collect()
}
