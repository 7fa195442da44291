//! Each addon once: its render brought up to date with the source, or else a prediction.

mod parameters;
mod predicted;
mod read;
mod unreadable;

use super::{Disagreements, ObjectBuilder};
use crate::base::diagnostic::Result;
use crate::catalog::{Catalog, ReleaseInUse, Versions};
use crate::model::{Cluster, Description, Manifest, Switches};

pub struct Reconciler<'a> {
    pub description: &'a Description,
    /// The flags of the source or, if there is none, of the render.
    pub switches: Option<Switches<'a>>,
    pub versions: &'a Versions,
    pub objects: ObjectBuilder<'a>,
    pub predicts_all: bool,
    pub has_replaced_prediction: bool,
    pub cluster: &'a mut Cluster,
    pub disagreements: &'a mut Disagreements,
}

impl Reconciler<'_> {
    pub fn reconcile(&mut self, manifests: Vec<Manifest>) -> Result<()> {
        for manifest in manifests {
            self.add_read(manifest)?;
        }
        if let (Some(switches), Some(in_use)) = (self.switches, self.description.release) {
            for entry in &switches.derived.workload {
                self.add_predicted(entry, &switches, in_use)?;
            }
            self.suspect_unknown_settings(&switches);
        }
        Ok(())
    }

    /// The cluster's release. Without a source none is known, so one is chosen from the catalog of
    /// whichever distribution installed the manifest.
    fn release_of(&self, catalog: &Catalog) -> Option<ReleaseInUse> {
        let given = self.versions.releases.get(&catalog.name).copied();
        self.description
            .release
            .or_else(|| Some(catalog.derived()?.releases.choose(given, self.description.kubernetes)))
    }
}
