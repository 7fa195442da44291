//! GitHub identifies an alert by its rule, file and line, so findings that share those are merged
//! into one alert.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Locate, message_with_snippet};
use crate::base::words::{count, list, printable};
use crate::finding::Finding;

const MOST_LISTED: usize = 20;

pub struct Alert<'a> {
    /// Never empty. The first is the most pressing, and gives the level and the place.
    pub findings: Vec<&'a Finding>,
    /// The index of the first finding in the report.
    pub index: usize,
}

/// The worst come first, and among those the new ones.
pub fn of(findings: &[Finding], locate: Locate) -> Vec<Alert<'_>> {
    let mut order: Vec<usize> = (0..findings.len()).collect();
    order.sort_by_key(|index| Reverse((findings[*index].level, findings[*index].is_new)));
    let mut alerts: Vec<Alert<'_>> = Vec::new();
    let mut alert_of = HashMap::new();
    for index in order {
        let finding = &findings[index];
        let place = locate.alert(finding);
        let alert_index = *alert_of.entry((&finding.rule, place.path(), place.line())).or_insert(alerts.len());
        match alerts.get_mut(alert_index) {
            Some(alert) => alert.findings.push(finding),
            None => alerts.push(Alert { findings: vec![finding], index }),
        }
    }
    alerts
}

impl<'a> Alert<'a> {
    pub fn first(&self) -> &'a Finding {
        self.findings[0]
    }

    pub fn message(&self) -> String {
        if let [only] = self.findings[..] {
            return message_with_snippet(only);
        }
        // A cramped view shows only the first sentence.
        let mut parts = vec![format!("{} findings on this line: {}.", self.findings.len(), printable(&self.names()))];
        parts.extend(self.findings.iter().take(MOST_LISTED).map(|finding| message_with_snippet(finding)));
        if self.findings.len() > MOST_LISTED {
            parts
                .push(format!("`addonlint check` shows {}.", count(self.findings.len() - MOST_LISTED, "more finding")));
        }
        parts.join("\n\n")
    }

    fn names(&self) -> String {
        let name = |finding: &&'a Finding| finding.object.as_ref().map_or(finding.field.as_str(), |id| id.name());
        let mut names: Vec<&str> = self.findings.iter().map(name).collect();
        names.dedup();
        list(names, "and")
    }
}
