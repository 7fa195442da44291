//! The findings that a change hides by also adding an exemption, lowering a rule or excluding a
//! file. They stay accepted, but are listed so that a reviewer sees them.

use std::collections::BTreeSet;
use std::path::Path;

use super::exemptions;
use crate::config::{Config, Former, LoweredRule};
use crate::finding::{Finding, Identity, Level};
use crate::report::Report;

#[derive(Clone, Debug)]
pub struct Hidden {
    /// Such as "an exemption in addonlint.toml".
    pub by: String,
    pub what: HiddenThing,
}

#[derive(Clone, Debug)]
pub enum HiddenThing {
    Finding(Box<Finding>),
    /// The path of a file or directory that is no longer read.
    Excluded(String),
}

impl Hidden {
    pub fn finding(finding: &Finding, by: String) -> Self {
        Self { by, what: HiddenThing::Finding(Box::new(finding.clone())) }
    }
}

/// Fills `head.hidden`. Call it after exemptions were applied to both reports. A rule that the
/// change lowered ran at its former level, so this also lowers its findings to the current one.
pub fn record(head: &mut Report, base: &mut Report, config: &Config, former: Option<&Former>) {
    let exempt_before: BTreeSet<Identity> = base.exempt.iter().map(Finding::identity).collect();
    // With the same config, only a finding that was not exempt before can be newly hidden.
    for finding in head.exempt.iter().filter(|finding| former.is_some() || !exempt_before.contains(&finding.identity()))
    {
        let exemption = exemptions::first_covering(&config.exemptions, finding);
        let is_newly_exempt = match exemption {
            Some(_) => former.is_some_and(|former| exemptions::first_covering(&former.exemptions, finding).is_none()),
            None => !exempt_before.contains(&finding.identity()),
        };
        if is_newly_exempt || (!finding.is_old() && finding.causes_outage) {
            let by = match exemption {
                Some(exemption) => format!("an exemption in {}", exemption.place.path()),
                None => {
                    format!("an ignore comment in {}", finding.remedy.source.as_ref().unwrap_or(finding.place()).path())
                }
            };
            head.hidden.push(Hidden::finding(finding, by));
        }
    }
    let Some(former) = former else { return };
    for rule in &former.lowered {
        let by = format!("{} = \"{}\" in {}", rule.id, rule.to, former.file.path());
        let lowered = head.findings.iter().filter(|finding| finding.rule == rule.id && finding.level > rule.to);
        head.hidden.extend(lowered.map(|finding| Hidden::finding(finding, by.clone())));
        lower(head, rule);
        lower(base, rule);
    }
    let is_newly_excluded = |path: &Path| config.exclude.cover(path) && !former.exclude.cover(path);
    for file in
        head.log.files.iter().filter(|file| file.skipped.is_some() && file.place.file().is_some_and(is_newly_excluded))
    {
        let what = HiddenThing::Excluded(file.place.path().to_owned());
        head.hidden.push(Hidden { by: format!("`exclude` in {}", former.file.path()), what });
    }
}

fn lower(report: &mut Report, rule: &LoweredRule) {
    for finding in report.findings.iter_mut().filter(|finding| finding.rule == rule.id) {
        finding.level = finding.level.min(rule.to);
    }
    report.findings.retain(|finding| finding.level != Level::Off);
    report.rules.retain_mut(|docs| {
        if docs.id == rule.id {
            docs.level = rule.to;
        }
        docs.level != Level::Off
    });
}
