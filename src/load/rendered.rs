//! Adds the output of `--render` to a cluster's objects.

use super::discover::ClusterFiles;
use super::role::{Evidence, FileEvidence};
use super::{Loaded, Loader};
use crate::base::diagnostic::Result;
use crate::distro::FilePart;
use crate::model::{Ignore, Role};
use crate::render::{Rendered, RenderedFile};

impl Loader<'_> {
    /// Fails only for a broken script.
    pub fn add_rendered(&self, rendered: &Rendered, files: &ClusterFiles, loaded: &mut Loaded) -> Result<()> {
        for RenderedFile { file, charts, may_have_placeholders, deployed_by, .. } in &rendered.files {
            let evidence =
                FileEvidence { is_given: true, is_complete: !may_have_placeholders, ..FileEvidence::default() };
            let mut read = self.file(&FilePart::whole(file), evidence)?;
            if !file.place.is_generated() {
                loaded.log.read(file, read.evidence.clone());
            }
            // The cluster was described from its own files before anything was rendered.
            read.manifests.retain(|manifest| manifest.role != Role::Source);
            for manifest in &mut read.manifests {
                manifest.deployed_by = Some(deployed_by);
                manifest.chart = charts.iter().find(|chart| chart.renders(&manifest.object.id)).cloned();
                manifest.installer = manifest.installer.filter(|_| manifest.chart.is_none());
            }
            loaded.add_file(read, files);
        }
        for file in &rendered.unbuilt {
            let read = self.file(&FilePart::whole(file), FileEvidence::default())?;
            loaded.log.read(file, read.evidence.clone());
            loaded.add_file(read, files);
        }
        for file in &rendered.inputs {
            loaded.log.read(file, vec![Evidence::RenderInput]);
            // Findings point at these files, so their ignore comments count.
            let contents = self.workspace.contents(file);
            if file.is_yaml()
                && let Ok(contents) = contents
            {
                loaded.ignores.extend(Ignore::all_in(&contents.text, &file.place));
            }
        }
        loaded.unread.extend_from_slice(&rendered.unread);
        loaded.refused_renders.extend_from_slice(&rendered.refused);
        loaded.unread_keys.extend_from_slice(&rendered.unread_keys);
        loaded.log.failures.extend_from_slice(&rendered.failures);
        Ok(())
    }
}
