//! Takes out the findings that the user has accepted, or that another finding explains.

pub mod baseline;
mod cascade;
mod inline;

pub use cascade::gives_way;
pub use inline::{Ignore, MARKER};
use jiff::Timestamp;
use jiff::tz::Offset;
use wildmatch::WildMatch;

use crate::config::{Config, Exemption};
use crate::diagnostic::{Notice, NoticeKind};
use crate::finding::Finding;
use crate::report::Report;
use crate::words::list;

pub fn exempt(report: &mut Report, ignores: Vec<Ignore>, config: &Config) {
    let before = report.findings.len();
    // In UTC, so that a laptop and CI agree.
    let today = Offset::UTC.to_datetime(Timestamp::now()).date();
    let mut current = Vec::new();
    for exemption in &config.exemptions {
        if let Some(last_day) = exemption.expires
            && last_day < today
        {
            let problem = format!("this exemption expired on {last_day}");
            let notice = Notice::new(NoticeKind::UnusedSuppression, &exemption.place, problem, "renew it or remove it");
            report.log.notices.push(notice);
            continue;
        }
        let could_apply = config.rules.enabled().any(|(_, rule)| matches(exemption.rule.as_ref(), Some(&rule.id)));
        if could_apply && !report.findings.iter().any(|finding| covers(exemption, finding)) {
            report.log.notices.push(unused(exemption, report));
        }
        current.push(exemption);
    }
    inline::apply(report, ignores, &config.rules);
    report.findings.retain(|finding| !current.iter().any(|exemption| covers(exemption, finding)));
    report.summary.exempted = before - report.findings.len();
}

fn unused(exemption: &Exemption, report: &Report) -> Notice {
    let names = report.clusters.iter().map(|cluster| &cluster.name);
    let namesakes = names.filter(|name| {
        exemption.cluster.as_ref().is_some_and(|pattern| pattern.matches(&name.own) && !pattern.matches(&name.unique))
    });
    let namesakes = list(namesakes.map(|name| &name.unique), "or");
    let next_step = if namesakes.is_empty() {
        "remove it".to_owned()
    } else {
        format!("several clusters share that name, so write {namesakes}")
    };
    Notice::new(NoticeKind::UnusedSuppression, &exemption.place, "this exemption is unused", next_step)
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
    let files = || finding.places().filter_map(|place| place.file());
    matches(exemption.rule.as_ref(), Some(&finding.rule))
        && matches(exemption.cluster.as_ref(), finding.cluster.as_deref())
        && matches(exemption.container.as_ref(), finding.container.as_deref())
        && exemption.workload.as_ref().is_none_or(|pattern| names().any(|name| pattern.matches(&name)))
        && exemption.path.as_ref().is_none_or(|globs| files().any(|file| globs.cover(file)))
}
