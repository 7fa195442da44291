//! Accepts the findings that an ignore comment covers.

use std::collections::BTreeSet;

use crate::base::diagnostic::{Notice, NoticeKind};
use crate::finding::Level;
use crate::model::Ignore;
use crate::report::Report;
use crate::rule::Registry;

/// Marks the findings that a comment covers, and gives a notice for each comment that covers none.
pub fn cover(report: &mut Report, mut ignores: Vec<Ignore>, rules: &Registry, is_covered: &mut [bool]) {
    // Clusters may share a file.
    ignores.sort_by(|a, b| a.comment.sort_key().cmp(&b.comment.sort_key()));
    ignores.dedup();
    if ignores.is_empty() {
        return;
    }
    let mut by_line = BTreeSet::new();
    for (index, finding) in report.findings.iter().enumerate() {
        by_line.extend(finding.places().map(|place| (place.path(), place.line(), index)));
    }
    for ignore in &ignores {
        let path = ignore.comment.path();
        let mut is_used = false;
        for (_, _, index) in by_line.range((path, *ignore.lines.start(), 0)..=(path, *ignore.lines.end(), usize::MAX)) {
            if ignore.rules.iter().any(|rule| **rule == *report.findings[*index].rule) {
                is_covered[*index] = true;
                is_used = true;
            }
        }
        let notice =
            |problem: &str, next_step| Notice::new(NoticeKind::UnusedSuppression, &ignore.comment, problem, next_step);
        let levels: Result<Vec<Level>, String> =
            ignore.rules.iter().map(|id| Ok(rules.all()[rules.index_of(id)?].level)).collect();
        report.log.notices.push(match levels {
            Ok(levels) if levels.is_empty() => {
                notice("this comment ignores nothing", "write `# addonlint: ignore[rule] reason`")
            }
            Ok(levels) if !is_used && !levels.contains(&Level::Off) => {
                notice("this ignore comment is unused", "remove it")
            }
            Ok(_) => continue,
            Err(unknown) => notice(&unknown, "`addonlint rules` lists them"),
        });
    }
}
