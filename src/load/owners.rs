//! In a dump of a live cluster, pods and ReplicaSets repeat their owners.

use std::collections::BTreeSet;

use crate::kube::{Object, ObjectId, Workload};
use crate::model::Manifest;

/// Drops the objects that repeat their owner. If the owner is not in the dump, one of its objects
/// is kept to represent it.
pub fn drop_owned(manifests: &mut Vec<Manifest>) {
    if manifests.iter().all(|manifest| direct_owner(&manifest.object).is_none()) {
        return;
    }
    let mut present: BTreeSet<ObjectId> = manifests.iter().map(|manifest| manifest.object.id.clone()).collect();
    manifests.retain(|manifest| {
        let object = &manifest.object;
        let Some(owner) = direct_owner(object) else { return true };
        let is_retired = object.workload.as_ref().is_some_and(|workload| workload.replicas == Some(0));
        if is_retired || present.contains(&owner) {
            return false;
        }
        present.insert(deployment_of(&owner, object).unwrap_or(owner))
    });
}

fn direct_owner(object: &Object) -> Option<ObjectId> {
    object.workload.as_ref()?;
    let mut references = object.root().items_at(&["metadata", "ownerReferences"]);
    let owner = references.find(|reference| reference.str_at(&["kind"]).is_some_and(Workload::is_kind))?;
    Some(ObjectId {
        kind: owner.str_at(&["kind"])?.to_owned(),
        namespace: object.id.namespace.clone(),
        name: Some(owner.str_at(&["name"])?.to_owned()),
    })
}

/// A ReplicaSet is named after its Deployment and its pods' hash.
fn deployment_of(owner: &ObjectId, pod: &Object) -> Option<ObjectId> {
    if owner.kind != "ReplicaSet" {
        return None;
    }
    let name = owner.name().strip_suffix(pod.label("pod-template-hash")?)?.strip_suffix('-')?;
    Some(ObjectId { kind: "Deployment".to_owned(), name: Some(name.to_owned()), ..owner.clone() })
}
