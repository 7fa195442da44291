//! The settings of the source that change, and what each of them is known to do.

use std::collections::BTreeSet;

use super::fields::{Difference, differences};
use super::{Details, FieldChange};
use crate::kube::ObjectId;
use crate::model::{Cluster, Lookup, Manifest};
use crate::yaml::{FieldPath, Step};

/// By the name of the setting.
pub fn changed(before: &Cluster, now: &Cluster) -> Vec<FieldChange> {
    let (Some(old), Some(new)) = (before.source(), now.source()) else { return Vec::new() };
    let (old, new) = (old.written(), new.written());
    let change = |difference: Difference<'_>| {
        // The steps after an `@` say for which hosts a variable is set, and are no part of its name.
        let is_name = |step: &&Step| !step.as_key().is_some_and(|key| key.starts_with('@'));
        let name = FieldPath(difference.path.0.iter().filter(is_name).cloned().collect()).to_string();
        // A variable may be a secret as a whole, whatever the keys within it are called.
        let is_in_variable = difference.path.0.len() > 2 && !is_name(&&difference.path.0[1]);
        if is_in_variable {
            FieldChange::without_values(&name)
        } else {
            FieldChange::of_setting(&name, difference.before, difference.after)
        }
    };
    let mut changes: Vec<FieldChange> = differences(&old, &new).into_iter().map(change).collect();
    changes.dedup();
    changes
}

/// Whether `name` is the setting, or a part of it.
pub fn is_within(name: &str, setting: &str) -> bool {
    name.strip_prefix(setting).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Adds each setting to the workloads that read it, or else to one of the cluster's two lists. A
/// setting whose effect the plan already shows is left out.
pub fn assign(changes: Vec<FieldChange>, before: &Cluster, now: &Cluster, details: &mut Details) {
    let Some(source) = now.source().filter(|_| !changes.is_empty()) else { return };
    let catalog = source.catalog();
    let Some(images) = catalog.images() else { return };
    let old_ids: BTreeSet<&ObjectId> = installed(before).map(|manifest| &manifest.object.id).collect();
    let new_ids: BTreeSet<&ObjectId> = installed(now).map(|manifest| &manifest.object.id).collect();

    for change in changes {
        let is_changed_setting = |setting: &str| {
            let spelt = source.spelling(setting.split('/').next().unwrap_or(setting));
            is_within(&change.field, &spelt) || is_within(&spelt, &change.field)
        };
        let mut is_shown =
            catalog.kubernetes_version.as_deref().is_some_and(is_changed_setting) && details.kubernetes.is_some();
        is_shown |= catalog.running_cluster.node_settings.iter().any(|name| is_changed_setting(name))
            && !details.nodes.is_empty();
        let gone = installed(before).filter(|manifest| !new_ids.contains(&manifest.object.id));
        for manifest in installed(now).chain(gone) {
            let id = &manifest.object.id;
            let inputs = images
                .addon
                .get(id.name())
                .into_iter()
                .flat_map(|image| image.image_settings.iter().chain(&image.other_settings));
            let is_read = inputs.into_iter().any(|name| is_changed_setting(name));
            if !(old_ids.contains(id) && new_ids.contains(id)) {
                is_shown |= is_read
                    || switches_of(manifest)
                        .any(|switch| is_changed_setting(switch) || is_beside(&change.field, switch));
            } else if is_predicted_by(manifest, &is_changed_setting)
                && installed(before).any(|old| old.object.id == *id && is_predicted_by(old, &is_changed_setting))
            {
                is_shown = true;
            } else if is_read
                || manifest
                    .settings
                    .iter()
                    .any(|bound| bound.ineffective.is_none() && is_changed_setting(&bound.setting.name))
            {
                details.workloads.entry(id.clone()).or_default().push(change.clone());
                is_shown = true;
            }
        }
        if is_shown {
            continue;
        }
        let mut of_addons = images.addon_settings.iter().chain(&catalog.running_cluster.addon_settings);
        let may_matter = of_addons.any(|name| is_changed_setting(name))
            || source.is_referred_to(change.field.split(['.', '[']).next().unwrap_or_default());
        if may_matter { &mut details.undecided_settings } else { &mut details.other_settings }.push(change);
    }
}

fn installed(cluster: &Cluster) -> impl Iterator<Item = &Manifest> {
    cluster.manifests.iter().filter(|manifest| manifest.template.is_some() && manifest.object.workload.is_some())
}

fn switches_of(manifest: &Manifest) -> impl Iterator<Item = &str> {
    let installations = manifest.template.into_iter().flat_map(|template| &template.entry.installed);
    installations.flat_map(|installation| installation.when.keys()).map(String::as_str)
}

/// Whether both are in the section of one addon, as `spec.metricsServer.insecure` is beside `enabled`.
fn is_beside(name: &str, switch: &str) -> bool {
    switch.strip_suffix(".enabled").is_some_and(|section| is_within(name, section))
}

/// Whether the setting has a known value that the workload's spec or its replicas show.
fn is_predicted_by(manifest: &Manifest, is_changed_setting: &dyn Fn(&str) -> bool) -> bool {
    let mut bound = manifest
        .settings
        .iter()
        .filter(|bound| bound.ineffective.is_none() && is_changed_setting(&bound.setting.name))
        .peekable();
    bound.peek().is_some() && bound.all(|bound| !matches!(bound.lookup, Lookup::Unknown(_)))
}
