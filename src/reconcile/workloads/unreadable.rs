//! Rendered files that do not parse, and the settings that are to blame.

use super::Reconciler;
use crate::catalog::WorkloadEntry;
use crate::model::{Lookup, Malformed, Switches};
use crate::reconcile::predict::PredictedPod;

impl Reconciler<'_> {
    /// Records the values that make the addon's file invalid YAML. If the render has that broken
    /// file, they are attached to it, so that the fault gives one finding and not two.
    pub(super) fn add_breaking_values(&mut self, pod: &mut PredictedPod, entry: &WorkloadEntry) {
        for value in pod.breaking_values.drain(..) {
            let mut is_seen_in_render = false;
            for malformed in self.cluster.malformed.iter_mut().filter(|malformed| is_render_of(malformed, entry)) {
                malformed.broken_by.push(value.clone());
                is_seen_in_render = true;
            }
            if !is_seen_in_render {
                self.cluster.breaking_values.push(value);
            }
        }
    }

    /// Where no literal value breaks a file, the unknown ones may be to blame.
    pub(super) fn suspect_unknown_settings(&mut self, switches: &Switches<'_>) {
        for malformed in self.cluster.malformed.iter_mut().filter(|malformed| malformed.broken_by.is_empty()) {
            let mut suspects = Vec::new();
            for entry in switches.derived.workload.iter().filter(|entry| is_render_of(malformed, entry)) {
                for setting in entry.settings_in(switches.release) {
                    if let Lookup::Unknown(unknown) = switches.settings.lookup(&setting.name, entry.per_host)
                        && let Some(line) = unknown.definition()
                    {
                        suspects.push((setting.name.clone(), line.clone()));
                    }
                }
            }
            malformed.suspects = suspects;
        }
    }
}

fn is_render_of(malformed: &Malformed, entry: &WorkloadEntry) -> bool {
    malformed.name.as_ref() == Some(&entry.name)
}
