//! When a change repairs a broken file, the findings that the file hid are not counted as new.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::Place;
use crate::finding::rule_id;
use crate::report::Report;

/// Only what the base could not see is excused: the object in a document that did not parse, or a
/// cluster of which it had no nodes or no source. An outage is never excused, since nothing shows that it is old.
pub fn excuse(head: &mut Report, base: &Report) {
    let broken_now: BTreeSet<&str> = broken(head).map(|(place, _)| place.path()).collect();
    let was_there: BTreeSet<&str> = base.log.files.iter().map(|file| file.place.path()).collect();
    let is_repaired = |place: &Place| was_there.contains(place.path()) && !broken_now.contains(place.path());
    let repaired: Vec<(&Place, Option<&str>)> = broken(base).filter(|(place, _)| is_repaired(place)).collect();
    if repaired.is_empty() {
        return;
    }
    let is_in_repaired = |file: &Place| repaired.iter().any(|(place, _)| place.path() == file.path());
    let had_nodes =
        |name: &Arc<str>| base.clusters.iter().any(|cluster| cluster.name.unique == *name && cluster.nodes > 0);
    let had_no_source = |name: &Arc<str>| {
        let mut clusters = head.clusters.iter().filter(|cluster| cluster.name.unique == *name);
        clusters.any(|cluster| repaired.iter().any(|(_, object)| *object == Some(&cluster.name.unqualified)))
    };
    let unseen = head
        .files_of
        .iter()
        .filter(|(name, files)| files.iter().any(is_in_repaired) && (!had_nodes(name) || had_no_source(name)));
    let with_nodes = |name: &&Arc<str>| head.clusters.iter().any(|cluster| cluster.name.unique == **name);
    head.uncompared = unseen.map(|(name, _)| name).filter(with_nodes).cloned().collect();

    let mut is_any_excused = false;
    for finding in head.findings.iter_mut().filter(|finding| !finding.is_old() && !finding.causes_outage) {
        let was_hidden_by = |(place, name): &(&Place, Option<&str>)| {
            finding.places().any(|other| other.path() == place.path())
                && name.is_none_or(|name| finding.object.as_ref().is_some_and(|id| id.name() == name))
        };
        if finding.cluster.as_ref().is_some_and(|name| head.uncompared.contains(name))
            || repaired.iter().any(was_hidden_by)
        {
            finding.is_new = Some(false);
            is_any_excused = true;
        }
    }
    for (place, _) in repaired.iter().filter(|_| is_any_excused) {
        let problem = "the base could not read this file, so the findings that it hid count as old, except for outages";
        let notice =
            Notice::new(NoticeKind::BrokenBase, &place.whole_file(), problem, "check without --only-new to see them");
        head.log.notices.push(notice);
    }
}

/// Each place that could not be read, with the name of the object that seems to be there.
fn broken(report: &Report) -> impl Iterator<Item = (&Place, Option<&str>)> {
    let invalid = report
        .findings
        .iter()
        .filter(|finding| *finding.rule == *rule_id::INVALID_YAML && finding.remedy.settings.is_empty());
    let documents = invalid.map(|finding| {
        (finding.place(), Some(finding.field.as_str()).filter(|name| *name != finding.place().file_name()))
    });
    documents.chain(report.log.failures.iter().map(|failure| (&failure.place, None)))
}
