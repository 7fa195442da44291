//! Takes out the findings that the user has accepted, and tells which acceptances are unused.

pub mod baseline;
mod inline;

pub use inline::{Ignore, MARKER};
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::civil::Date;
use k8s_openapi::jiff::tz::Offset;
use wildmatch::WildMatch;

use crate::config::{Exemption, Settings};
use crate::finding::Finding;
use crate::report::Report;

pub fn exempt(report: &mut Report, ignores: &[Ignore], settings: &Settings) {
    let before = report.findings.len();
    let today = today();
    let mut current = Vec::new();
    for exemption in &settings.exemptions {
        match exemption.expires.filter(|last_day| *last_day < today) {
            Some(last_day) => report.notices.push(format!("{}: this exemption expired on {last_day}", exemption.place)),
            None => current.push((exemption, report.findings.iter().any(|finding| covers(exemption, finding)))),
        }
    }
    let could_apply = |exemption: &Exemption| {
        settings.rules.enabled().any(|(_, rule)| matches(exemption.rule.as_ref(), Some(&rule.id)))
    };
    let unused = current.iter().filter(|(exemption, is_used)| !is_used && could_apply(exemption));
    report.notices.extend(unused.map(|(exemption, _)| format!("{}: this exemption is unused", exemption.place)));
    inline::apply(report, ignores, &settings.rules);
    report.findings.retain(|finding| !current.iter().any(|(exemption, _)| covers(exemption, finding)));
    report.summary.exempted = before - report.findings.len();
}

/// In UTC, so that a laptop and CI agree.
fn today() -> Date {
    let seconds = std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64);
    Offset::UTC.to_datetime(Timestamp::from_second(seconds).unwrap_or_default()).date()
}

fn matches(pattern: Option<&WildMatch>, text: Option<&str>) -> bool {
    pattern.is_none_or(|pattern| text.is_some_and(|text| pattern.matches(text)))
}

fn covers(exemption: &Exemption, finding: &Finding) -> bool {
    let names = || {
        finding
            .object
            .iter()
            .flat_map(|id| [id.name().to_owned(), format!("{}/{}", id.namespace(), id.name()), id.to_string()])
    };
    let files = || finding.places().filter_map(|location| location.origin.file.as_deref());
    matches(exemption.rule.as_ref(), Some(&finding.rule))
        && matches(exemption.cluster.as_ref(), finding.cluster.as_deref())
        && matches(exemption.container.as_ref(), finding.container.as_deref())
        && exemption.workload.as_ref().is_none_or(|pattern| names().any(|name| pattern.matches(&name)))
        && exemption.path.as_ref().is_none_or(|globs| files().any(|file| globs.cover(file)))
}
