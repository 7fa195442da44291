//! What a render shows of the release that wrote it.

use super::layout::LAYOUT;
use crate::base::diagnostic::Result;
use crate::catalog::{GivenVersion, Version};
use crate::distro::Context;
use crate::model::{Manifest, ReleaseEvidence};
use crate::workspace::File;

/// kops installs no Kubernetes newer than itself, so an older kops is not the one that will apply
/// the spec. That also sets aside the fixed version in the output of kops's own tests.
pub fn in_render(
    version_files: &[File],
    kubernetes: Option<Version>,
    context: &Context<'_>,
) -> Result<Option<ReleaseEvidence>> {
    let mut shown = Vec::new();
    for file in version_files {
        let version = context.workspace.contents(file)?.as_str().trim().parse::<GivenVersion>();
        shown.extend(version.map(|version| ReleaseEvidence::certain(version, file.place.clone())));
    }
    let in_image = |manifest: &Manifest| Some(ReleaseEvidence::certain(image_tag(manifest)?, manifest.start.clone()));
    shown.extend(context.manifests.iter().find_map(in_image));
    Ok(shown.into_iter().find(|evidence| Some(evidence.version.line) >= kubernetes))
}

fn image_tag(manifest: &Manifest) -> Option<GivenVersion> {
    if manifest.object.id.name() != LAYOUT.versioned_image {
        return None;
    }
    let image = manifest.object.pod()?.spec.items_at(&["containers"]).next()?.str_at(&["image"])?;
    let (_, tag) = image.split('@').next()?.rsplit_once(':')?;
    tag.parse().ok()
}
