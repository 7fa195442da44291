//! The config's `[[exempt]]` entries.

use std::collections::HashMap;

use aho_corasick::AhoCorasick;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use wildmatch::WildMatch;

use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::words::list;
use crate::config::{Config, Exemption};
use crate::finding::Finding;
use crate::report::Report;

/// Whether each finding is exempt. Gives a notice for each exemption that is expired or unused.
pub fn cover(report: &mut Report, config: &Config) -> Vec<bool> {
    let mut is_covered = vec![false; report.findings.len()];
    if config.exemptions.is_empty() {
        return is_covered;
    }
    let today = today();
    let expiry = |exemption: &Exemption| exemption.expires.filter(|last_day| *last_day < today);
    let mut is_used = vec![false; config.exemptions.len()];
    let shortlist = Shortlist::new(&config.exemptions);
    for (finding, is_covered) in report.findings.iter().zip(&mut is_covered) {
        let names = names_of(finding);
        for index in shortlist.candidates(finding, &names) {
            let exemption = &config.exemptions[index];
            if expiry(exemption).is_none() && covers(exemption, finding, &names) {
                is_used[index] = true;
                *is_covered = true;
            }
        }
    }
    for (exemption, is_used) in config.exemptions.iter().zip(is_used) {
        let could_apply = || config.rules.enabled().any(|(_, rule)| matches(exemption.rule.as_ref(), Some(&rule.id)));
        if let Some(last_day) = expiry(exemption) {
            let problem = format!("this exemption expired on {last_day}");
            let notice = Notice::new(NoticeKind::UnusedSuppression, &exemption.place, problem, "renew it or remove it");
            report.log.notices.push(notice);
        } else if !is_used && could_apply() {
            report.log.notices.push(unused(exemption, report));
        }
    }
    is_covered
}

/// In UTC, so that a laptop and CI agree.
fn today() -> Date {
    Offset::UTC.to_datetime(Timestamp::now()).date()
}

/// Marks the findings of expired exemptions as new. The base has them too, but `--only-new` would
/// then hide them, and the point of an expiry is that someone looks again.
pub fn count_expired_as_new(report: &mut Report, config: &Config) {
    let today = today();
    for exemption in
        config.exemptions.iter().filter(|exemption| exemption.expires.is_some_and(|last_day| last_day < today))
    {
        for finding in report.findings.iter_mut().filter(|finding| covers(exemption, finding, &names_of(finding))) {
            finding.is_new = Some(true);
        }
    }
}

pub fn first_covering<'a>(exemptions: &'a [Exemption], finding: &Finding) -> Option<&'a Exemption> {
    let names = names_of(finding);
    exemptions.iter().find(|exemption| covers(exemption, finding, &names))
}

/// Avoids trying every exemption on every finding. An exemption is tried only on the findings that
/// contain its rarest literal word.
struct Shortlist {
    /// Pattern `n` is the word of exemption `n`. One with no word gets the empty one, which always
    /// matches.
    words: Option<AhoCorasick>,
    count: usize,
}

impl Shortlist {
    fn new(exemptions: &[Exemption]) -> Self {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for word in exemptions.iter().flat_map(|exemption| &exemption.words) {
            *uses.entry(word).or_default() += 1;
        }
        let rarest = exemptions.iter().map(|exemption| {
            exemption.words.iter().map(String::as_str).min_by_key(|word| uses[word]).unwrap_or_default()
        });
        Self { words: AhoCorasick::new(rarest).ok(), count: exemptions.len() }
    }

    fn candidates(&self, finding: &Finding, names: &[String]) -> Vec<usize> {
        let Some(words) = &self.words else { return (0..self.count).collect() };
        let files = finding.places().filter_map(|place| place.file()).map(|file| file.as_os_str().as_encoded_bytes());
        let texts = [Some(&*finding.rule), finding.cluster.as_deref(), finding.container.as_deref()].into_iter();
        let texts = texts.flatten().chain(names.iter().map(String::as_str)).map(str::as_bytes).chain(files);
        let mut found: Vec<usize> =
            texts.flat_map(|text| words.find_overlapping_iter(text)).map(|found| found.pattern().as_usize()).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

fn unused(exemption: &Exemption, report: &Report) -> Notice {
    let names = report.clusters.iter().map(|cluster| &cluster.name);
    let same_name = names.filter(|name| {
        exemption
            .cluster
            .as_ref()
            .is_some_and(|pattern| pattern.matches(&name.unqualified) && !pattern.matches(&name.unique))
    });
    let same_name = list(same_name.map(|name| &name.unique), "or");
    let next_step = if same_name.is_empty() {
        "remove it".to_owned()
    } else {
        format!("several clusters share that name, so write {same_name}")
    };
    Notice::new(NoticeKind::UnusedSuppression, &exemption.place, "this exemption is unused", next_step)
}

fn matches(pattern: Option<&WildMatch>, text: Option<&str>) -> bool {
    pattern.is_none_or(|pattern| text.is_some_and(|text| pattern.matches(text)))
}

/// The ways to name the finding's workload: `name`, `namespace/name` and `Kind/namespace/name`.
fn names_of(finding: &Finding) -> Vec<String> {
    let Some(id) = &finding.object else { return Vec::new() };
    vec![id.name().to_owned(), format!("{}/{}", id.namespace(), id.name()), id.to_string()]
}

fn covers(exemption: &Exemption, finding: &Finding, names: &[String]) -> bool {
    let files = || finding.places().filter_map(|place| place.file());
    matches(exemption.rule.as_ref(), Some(&finding.rule))
        && matches(exemption.cluster.as_ref(), finding.cluster.as_deref())
        && matches(exemption.container.as_ref(), finding.container.as_deref())
        && exemption.workload.as_ref().is_none_or(|pattern| names.iter().any(|name| pattern.matches(name)))
        && exemption.path.as_ref().is_none_or(|globs| files().any(|file| globs.cover(file)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::diagnostic::Diagnostic;
    use crate::base::text::Place;
    use crate::finding::{Level, SourceFault};
    use crate::kube::ObjectId;

    fn finding_on_coredns() -> Finding {
        let id = ObjectId {
            kind: "Deployment".to_owned(),
            namespace: Some("kube-system".to_owned()),
            name: Some("coredns".to_owned()),
        };
        let fault = SourceFault { object: Some(id), ..SourceFault::new("spec", Diagnostic::new("problem")) };
        Finding::of_source(&"missing-requests".into(), Level::Error, fault)
    }

    fn exemption(workload: &str, words: &[&str]) -> Exemption {
        Exemption {
            place: Place::default(),
            rule: None,
            cluster: None,
            workload: Some(WildMatch::new(workload)),
            container: None,
            path: None,
            expires: None,
            words: words.iter().map(|word| (*word).to_owned()).collect(),
        }
    }

    #[test]
    fn a_workload_is_matched_by_any_of_its_whole_names() {
        let is_covered = |workload| first_covering(&[exemption(workload, &[])], &finding_on_coredns()).is_some();
        for workload in ["coredns", "core*", "kube-system/coredns", "Deployment/kube-system/coredns"] {
            assert!(is_covered(workload), "{workload}");
        }
        for workload in ["dns", "default/coredns", "DaemonSet/kube-system/coredns"] {
            assert!(!is_covered(workload), "{workload}");
        }
    }

    #[test]
    fn an_exemption_for_containers_does_not_cover_a_finding_without_one() {
        let exemptions = [Exemption { container: Some(WildMatch::new("*")), ..exemption("coredns", &[]) }];
        let mut finding = finding_on_coredns();
        assert!(first_covering(&exemptions, &finding).is_none());
        finding.container = Some("main".to_owned());
        assert!(first_covering(&exemptions, &finding).is_some());
    }

    #[test]
    fn the_shortlist_goes_by_the_rarest_word_and_keeps_exemptions_without_words() {
        let shortlist = Shortlist::new(&[
            exemption("calico", &["missing-requests", "calico"]),
            exemption("coredns", &["missing-requests", "coredns"]),
            exemption("*", &[]),
        ]);
        let finding = finding_on_coredns();
        assert_eq!(shortlist.candidates(&finding, &names_of(&finding)), [1, 2]);
    }
}
