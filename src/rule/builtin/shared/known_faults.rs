//! Findings for the entries of a distribution's `faults.toml` that hold for a cluster.

use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::base::words::{code, list, nearest};
use crate::catalog::{Check, FaultRule, KnownFault, Operator, Release, ReleaseInUse};
use crate::finding::{Level, SourceFault};
use crate::model::{Checker, Cluster, State};

pub fn find(rule: FaultRule, cluster: &Cluster) -> Vec<SourceFault> {
    let (Some(checker), Some(in_use)) = (cluster.source_switches().and_then(Checker::new), cluster.release) else {
        return Vec::new();
    };
    let mut found: Vec<SourceFault> = Vec::new();
    for fault in checker.faults.fault.iter().filter(|fault| fault.rule == rule && holds(fault, &checker)) {
        // Several entries may describe one setting, and the first is the most specific.
        if found.iter().all(|earlier| earlier.field != fault.when[0].name) {
            found.extend(report(fault, &checker, in_use, cluster));
        }
    }
    found
}

fn holds(fault: &KnownFault, checker: &Checker<'_>) -> bool {
    fault.releases.contains(checker.switches.release) && checker.all_hold(&fault.when)
}

fn report(fault: &KnownFault, checker: &Checker<'_>, in_use: ReleaseInUse, cluster: &Cluster) -> Option<SourceFault> {
    // The cluster's release is older than the catalog, so a fault that starts with a later release
    // does not apply to it.
    if in_use.is_older && fault.releases.has_start() {
        return None;
    }
    let settings = checker.switches.settings;
    let subject = &fault.when[0];
    let value = checker.find_match(subject)?.text;
    let mut lines = fault.when.iter().flat_map(|check| lines_of(check, checker));
    let line = lines.next().or_else(|| Some(settings.insertion_point(&subject.name)?.place))?;

    let name = code(&settings.spelling(&subject.name));
    let problem = fault.problem.as_ref().map_or(format!("{name} cannot be {{}}"), String::clone);
    let diagnostic = Diagnostic::at(&line, problem.replace("{}", &code(&value)))
        .effect(fault.effect.as_ref().unwrap_or(&checker.faults.refusal))
        .help(fault.help.clone().unwrap_or_else(|| choices_instead_of(&value, subject)));
    let mut reported = SourceFault { causes_outage: true, ..SourceFault::in_setting(&subject.name, diagnostic) };
    reported.remedy.settings = settings_to_change(fault, checker);
    reported.remedy.note = Some(format!("see {} of {}", fault.source, settings.catalog().name));
    if let Some(other) = lines.find(|other| (other.path(), other.line()) != (line.path(), line.line())) {
        reported = reported.related(&other, "together with this");
    }
    if fault.is_from_reports {
        reported.ceiling = Level::Warning;
    }
    let is_accepted_by = |release: Release| {
        let checker = checker.for_release(release);
        let mut same_subject = checker.faults.fault.iter().filter(|other| other.when[0].name == subject.name);
        !same_subject.any(|other| holds(other, &checker))
    };
    allow_for_other_releases(&mut reported, fault.releases.has_start(), is_accepted_by, cluster);
    Some(reported)
}

/// Lowers a finding that may not hold for the release that the cluster really runs.
pub fn allow_for_other_releases(
    fault: &mut SourceFault,
    is_newly_refused: bool,
    is_accepted_by: impl Fn(Release) -> bool,
    cluster: &Cluster,
) {
    let (Some(in_use), Some(catalog)) = (cluster.release, cluster.distribution) else { return };
    let Some(releases) = catalog.derived().map(|derived| &derived.releases) else { return };
    let accepting = releases.describe(&is_accepted_by);
    let may_be_older = in_use.is_older
        || (in_use.is_assumed && cluster.kubernetes.is_some_and(|version| releases.may_predate(version)));
    let may_be_accepted = in_use.is_assumed
        && (releases.fitting(cluster.kubernetes).any(&is_accepted_by)
            || (is_newly_refused && (may_be_older || cluster.kubernetes.is_none())));
    let is_release_uncertain = in_use.is_assumed
        || in_use.line != in_use.checked_as.line
        || cluster.release_evidence.as_ref().is_some_and(|evidence| evidence.is_mention);

    if may_be_accepted {
        // The user presumably runs this source, which suggests a release that accepts it.
        fault.ceiling = Level::Note;
    } else if may_be_older || (is_release_uncertain && !accepting.is_empty()) {
        fault.ceiling = fault.ceiling.min(Level::Warning);
    }
    if may_be_accepted || !accepting.is_empty() {
        let assumed = if in_use.is_assumed { ", which is assumed" } else { "" };
        fault.diagnostic.problem += &format!(" ({} {}{assumed})", catalog.name, in_use.line);
    }
    let Some(help) = &mut fault.diagnostic.help else { return };
    if may_be_accepted {
        *help += &format!("; if you run another release, set `{}` in the config", catalog.version_key());
    }
    if !accepting.is_empty() {
        *help += &format!("; it works in {} {accepting}", catalog.name);
    }
}

fn lines_of(check: &Check, checker: &Checker<'_>) -> Vec<Place> {
    let of_operand = check.names().skip(1).filter_map(|name| match checker.state(name) {
        State::Written(defined) => Some(defined.value.place()),
        State::Implied(_) | State::Unknown => None,
    });
    checker.find_match(check).and_then(|found| found.place).into_iter().chain(of_operand).collect()
}

/// The settings to name in the finding: the first two that the fault's conditions mention. Later
/// conditions only narrow down where the fault applies.
fn settings_to_change(fault: &KnownFault, checker: &Checker<'_>) -> Vec<String> {
    let is_wrong_alone = fault.problem.is_none() && fault.when[0].operator == Operator::NoneOf;
    let mut names: Vec<&str> = fault.when.iter().flat_map(Check::names).filter(|name| !name.contains(' ')).collect();
    names.dedup();
    names.truncate(if is_wrong_alone { 1 } else { 2 });
    names.into_iter().map(|name| checker.switches.settings.spelling(name)).collect()
}

fn choices_instead_of(value: &str, check: &Check) -> String {
    match nearest(value, check.choices()) {
        Some(meant) => format!("write {}", code(meant)),
        None => format!("use {}", list(check.choices().map(code), "or")),
    }
}
