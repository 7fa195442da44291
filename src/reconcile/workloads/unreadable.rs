//! Rendered files that do not parse, and the settings that are to blame.

use super::Reconciler;
use crate::catalog::WorkloadEntry;
use crate::model::{Lookup, Switches, UnreadableManifest};
use crate::reconcile::predict::PredictedPod;

impl Reconciler<'_> {
    /// A file that a setting broke is one fault, seen in two places.
    pub(super) fn add_faults(&mut self, pod: &mut PredictedPod, entry: &WorkloadEntry) {
        for fault in pod.faults.drain(..) {
            let mut is_seen_in_render = false;
            for unreadable in self.unreadable.iter_mut().filter(|unreadable| unreadable.is_of(entry)) {
                let own = &mut unreadable.fault;
                own.remedy.settings.extend_from_slice(&fault.remedy.settings);
                own.remedy.source = own.remedy.source.take().or(fault.remedy.source.clone());
                own.remedy.note = Some(fault.diagnostic.problem.clone());
                own.diagnostic.help.clone_from(&fault.diagnostic.help);
                is_seen_in_render = true;
            }
            if !is_seen_in_render {
                self.cluster.faults.push(fault);
            }
        }
    }

    /// Where no literal value breaks a file, the unknown ones may be to blame.
    pub(super) fn name_unknown_settings_of_unreadable(&mut self, switches: &Switches<'_>) {
        for unreadable in self.unreadable.iter_mut().filter(|unreadable| unreadable.fault.remedy.settings.is_empty()) {
            let mut lines = Vec::new();
            for entry in entries_of(switches, unreadable) {
                for setting in entry.settings_in(switches.release) {
                    if let Lookup::Unknown(unknown) = switches.settings.lookup(&setting.name, entry.per_host)
                        && let Some(line) = unknown.definition()
                    {
                        unreadable.fault.remedy.settings.push(setting.name.clone());
                        lines.push(line.clone());
                    }
                }
            }
            if let [only] = &lines[..] {
                unreadable.fault.remedy.source = Some(only.clone());
            }
        }
    }
}

impl UnreadableManifest {
    fn is_of(&self, entry: &WorkloadEntry) -> bool {
        self.name.as_ref() == Some(&entry.name)
    }
}

fn entries_of(switches: &Switches<'_>, unreadable: &UnreadableManifest) -> Vec<&'static WorkloadEntry> {
    switches.derived.workload.iter().filter(|entry| unreadable.is_of(entry)).collect()
}
