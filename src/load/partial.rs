//! Manifests that something else completes, so that what they lack is no fault.

use super::Loader;
use crate::base::diagnostic::{Notice, NoticeKind};
use crate::kube::{Object, Problem};
use crate::load::discover::KUSTOMIZATIONS;
use crate::model::Manifest;
use crate::workspace::Workspace;

/// How far above a resource its kustomization is looked for.
const KUSTOMIZATION_LEVELS: usize = 3;

/// Whether the object itself shows that its fields may be elsewhere.
pub fn seems_partial(object: &Object) -> bool {
    let Some(workload) = &object.workload else { return false };
    // What it lacks is likely the field that is misspelt, or mistyped.
    let has_mismatch = workload.mismatches.iter().any(|mismatch| {
        let node = object.node(mismatch.node).value();
        !node.is_null() && !node.is_unknown() && !matches!(mismatch.problem, Problem::NotAQuantity)
    });
    has_mismatch || has_the_shape_of_a_patch(object) || object.is_fragment() || object.document.logic.is_some()
}

fn has_the_shape_of_a_patch(object: &Object) -> bool {
    object.api_version == "apps/v1"
        && object.root().dig(&["spec", "selector"]).is_none()
        && object.root().dig(&["spec", "template", "spec"]).is_some()
        && object.root().dig(&["spec", "template", "metadata", "labels"]).is_none()
}

impl Loader<'_> {
    /// For a manifest that only its shape shows to be a patch.
    pub(super) fn taken_for_a_patch(&self, manifest: &Manifest) -> Option<Notice> {
        let object = &manifest.object;
        if !has_the_shape_of_a_patch(object)
            || object.document.logic.is_some()
            || is_completed_elsewhere(manifest, self.workspace)
        {
            return None;
        }
        let problem = format!("{} has no selector and no pod labels, so it was read as a patch", object.id.name());
        let next_step = "if it is a whole workload, add both, as the API server refuses it without them";
        Some(Notice::new(NoticeKind::UncheckedText, &manifest.start, problem, next_step))
    }
}

pub fn is_completed_elsewhere(manifest: &Manifest, workspace: &Workspace) -> bool {
    if manifest.is_predicted() {
        return true;
    }
    let Some(file) = manifest.start.file() else { return false };
    let mut own_names = file.iter().rev().take(2).map(|name| name.to_string_lossy().to_lowercase());
    let is_patch =
        |name: String| name.split(|c: char| !c.is_alphabetic()).any(|word| ["patch", "patches"].contains(&word));
    let mut directories = file.ancestors().skip(1).take(KUSTOMIZATION_LEVELS);
    own_names.any(is_patch)
        || directories.any(|directory| KUSTOMIZATIONS.iter().any(|name| workspace.exists(&directory.join(name))))
}
