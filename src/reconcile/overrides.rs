//! Adds the requests of the config's `[[override]]` entries to the manifests. A live object is left
//! as it is, because it shows whether the override was really applied.

use std::collections::BTreeMap;

use super::ObjectBuilder;
use crate::base::diagnostic::Result;
use crate::kube::Role;
use crate::model::{AppliedOverride, Cluster, ClusterName, Manifest, Override, can_be_overridden};
use crate::yaml::emit;

pub fn apply(overrides: &[Override], cluster: &mut Cluster, objects: ObjectBuilder<'_>) -> Result<()> {
    for manifest in cluster.manifests.iter_mut().filter(|manifest| can_be_overridden(&manifest.object)) {
        let applied = applied_to(manifest, overrides, cluster.name.as_ref());
        let object = &manifest.object;
        let Some(pod) = object.pod().filter(|_| !applied.is_empty()) else { continue };
        if !object.is_live() {
            let mut updated = object.root().to_json();
            for container in pod.containers() {
                let for_container =
                    applied.iter().filter(|entry| container.node.str_at(&["name"]) == Some(&entry.container));
                for (resource, amount) in for_container.flat_map(|entry| &entry.requests) {
                    let field = container.node.path_from(object.root()).key("resources").key("requests").key(resource);
                    emit::set(&mut updated, &field, amount.as_str().into());
                }
            }
            *manifest = objects.changed(manifest.clone(), &updated)?;
        }
        cluster.overrides.extend(applied);
    }
    Ok(())
}

/// In the order of the config, so that a later one wins.
fn applied_to(manifest: &Manifest, overrides: &[Override], cluster: Option<&ClusterName>) -> Vec<AppliedOverride> {
    let object = &manifest.object;
    let mut applied = Vec::new();
    for (index, entry) in overrides.iter().enumerate().filter(|(_, entry)| entry.applies_to(cluster, object)) {
        for container in object.pod().into_iter().flat_map(|pod| pod.containers()) {
            let name = container.node.str_at(&["name"]).unwrap_or_default();
            let is_meant =
                entry.container.as_ref().map_or(container.role != Role::Init, |pattern| pattern.matches(name));
            if !is_meant {
                continue;
            }
            let mut requests: BTreeMap<String, String> = entry.requests.clone();
            requests.retain(|resource, _| {
                object.is_live() || container.node.dig(&["resources", "requests", resource]).is_none()
            });
            applied.push(AppliedOverride {
                cluster: cluster.cloned(),
                object: object.id.clone(),
                container: name.to_owned(),
                index,
                requests,
            });
        }
    }
    applied
}
