//! Settings that the release in use, or the addon that was chosen, does not read.

use std::collections::BTreeSet;

use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::base::words::{code, list};
use crate::catalog::{Release, ReleaseInUse, Switch, Version, WorkloadEntry};
use crate::finding::{Level, SourceFault};
use crate::model::{Cluster, Lookup, State, Switches};

/// Adds nothing where the catalog names another rule for such settings.
pub fn add_faults(rule: &str, cluster: &Cluster, faults: &mut Vec<SourceFault>) {
    let (Some(switches), Some(in_use)) = (cluster.source_switches(), cluster.release) else { return };
    if switches.settings.catalog().ineffective_rule != rule {
        return;
    }
    let bound = cluster.manifests.iter().flat_map(|manifest| &manifest.settings);
    let proven = bound.filter(|bound| bound.ineffective.is_none()).map(|bound| bound.setting.name.as_str()).collect();
    Finder { switches, in_use, kubernetes: cluster.kubernetes, proven }.add_faults(faults);
}

struct Finder<'a> {
    switches: Switches<'a>,
    in_use: ReleaseInUse,
    kubernetes: Option<Version>,
    /// The settings that a render shows to have worked.
    proven: BTreeSet<&'static str>,
}

impl Finder<'_> {
    /// Adds none on a line that has such a fault already.
    fn add_faults(&self, faults: &mut Vec<SourceFault>) {
        let mut found = Vec::new();
        for entry in self.switches.derived.workload.iter().filter(|entry| !entry.is_budget()) {
            found.extend(self.flag_of_absent_addon(entry));
            let settings = entry.settings.iter().map(|setting| (&setting.name, setting.releases));
            for (name, releases) in
                settings.chain(entry.counted_by.iter().map(|counter| (&counter.name, counter.releases)))
            {
                if releases.contains(self.switches.release) {
                    found.extend(self.of_other_choice(name, entry));
                } else {
                    found.extend(self.of_other_release(name, entry));
                }
            }
        }
        for fault in found {
            let line = |fault: &SourceFault| (fault.diagnostic.place.path().to_owned(), fault.diagnostic.place.line());
            if faults.iter().all(|known| line(known) != line(&fault)) {
                faults.push(fault);
            }
        }
    }

    fn readers(&self, name: &str, release: Release) -> impl Iterator<Item = &'static WorkloadEntry> {
        self.switches.derived.workload.iter().filter(move |entry| {
            entry.settings_in(release).any(|setting| setting.name == name)
                || entry.counted_by.iter().any(|counter| counter.name == name && counter.releases.contains(release))
        })
    }

    fn line_of(&self, name: &str, entry: &WorkloadEntry) -> Option<Place> {
        let Lookup::Set(defined) = self.switches.settings.lookup(name, entry.per_host) else { return None };
        if self.switches.settings.is_referred_to(name) { None } else { Some(defined.value.key_place()) }
    }

    /// Reports a setting that is set, but that only other releases read.
    fn of_other_release(&self, name: &str, entry: &WorkloadEntry) -> Option<SourceFault> {
        let is_read_in = |release| self.readers(name, release).next().is_some();
        let line = self.line_of(name, entry)?;
        let is_turned_off = if entry.is_in(self.switches.release) {
            self.switches.installs(entry) == Some(false)
        } else {
            self.is_switched_off_by_hand(entry)
        };
        if is_turned_off || is_read_in(self.switches.release) || self.proven.contains(name) {
            return None;
        }
        let overruled =
            entry.settings.iter().find(|setting| setting.name == name).and_then(|setting| setting.overruled.as_ref());
        let effect =
            overruled.map_or("it is ignored without a message, so the addon keeps its default", String::as_str);
        Some(self.absent_in_release(name, &line, effect, is_read_in))
    }

    fn is_switched_off_by_hand(&self, entry: &WorkloadEntry) -> bool {
        entry.installed.iter().all(|installation| {
            installation.when.iter().any(|(name, wanted)| {
                matches!(self.switches.state(name), State::Written(_))
                    && self.switches.meets_switch(name, wanted) == Some(false)
            })
        })
    }

    /// Reports a flag that turns on an addon which the release in use does not have.
    fn flag_of_absent_addon(&self, entry: &WorkloadEntry) -> Option<SourceFault> {
        if entry.is_in(self.switches.release) {
            return None;
        }
        let is_read_in = |name: &str, release| {
            let installations = self.switches.derived.workload.iter().flat_map(|other| &other.installed);
            installations
                .filter(|installation| installation.releases.contains(release))
                .any(|installation| installation.when.contains_key(name))
        };
        let installation =
            entry.installed.iter().find(|installation| self.switches.meets(&installation.when) == Some(true))?;
        let mut switches = installation.when.iter().filter(|(_, wanted)| **wanted == Switch::Is(true));
        let (name, _) = switches.find(|(name, _)| !is_read_in(name, self.switches.release))?;
        let effect = format!("{} is not installed", entry.name);
        Some(self.absent_in_release(name, &self.line_of(name, entry)?, &effect, |release| is_read_in(name, release)))
    }

    fn absent_in_release(
        &self,
        name: &str,
        line: &Place,
        effect: &str,
        is_read_in: impl Fn(Release) -> bool,
    ) -> SourceFault {
        let catalog = self.switches.settings.catalog();
        let absence = catalog.absence(self.in_use, self.kubernetes, is_read_in);
        let name = self.switches.settings.spelling(name);
        let diagnostic = Diagnostic::at(line, format!("{} has no effect in {}", code(&name), absence.release));
        let mut fault = SourceFault::in_setting(&name, diagnostic.effect(effect).help(absence.help));
        if absence.is_doubtful {
            fault.ceiling = Level::Note;
        }
        fault
    }

    /// Reports a setting for an addon that was not chosen. One section may serve several addons,
    /// with a field such as `kubeDNS.provider` choosing among them.
    fn of_other_choice(&self, name: &str, entry: &WorkloadEntry) -> Option<SourceFault> {
        let (section, _) = name.rsplit_once('.')?;
        let conditions =
            entry.installed.iter().filter(|installation| installation.releases.contains(self.switches.release));
        let (flag, choices) =
            conditions.flat_map(|installation| &installation.when).find_map(|(flag, wanted)| match wanted {
                Switch::OneOf(choices) if flag.rsplit_once('.')?.0 == section => Some((flag, choices)),
                _ => None,
            })?;
        let line = self.line_of(name, entry)?;
        if self.readers(name, self.switches.release).any(|reader| self.switches.installs(reader) != Some(false)) {
            return None;
        }
        let settings = self.switches.settings;
        let name = settings.spelling(name);
        let choices = list(choices.iter().map(|choice| code(choice)), "or");
        let problem = format!("{} is read only where {} is {choices}", code(&name), code(&settings.spelling(flag)));
        let diagnostic = Diagnostic::at(&line, problem)
            .effect("it is ignored without a message, so the addon keeps its default")
            .help("remove it, or change that choice");
        Some(SourceFault::in_setting(&name, diagnostic))
    }
}
