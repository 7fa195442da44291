//! `# addonlint: ignore[rule] reason` comments.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::finding::Level;
use crate::report::Report;
use crate::rule::Registry;
use crate::text::{Origin, Text, line_bounds};

pub const MARKER: &str = "addonlint:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ignore {
    pub comment: Origin,
    lines: RangeInclusive<u32>,
    /// Empty if the comment is malformed or gives no reason.
    rules: Vec<String>,
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_blank(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.starts_with(['#', ';']) || line == "---"
}

impl Ignore {
    /// Reads the comment whose [`MARKER`] is at `offset`. It covers its own line or, if it stands
    /// alone, the next one, with all that is indented below. Above an object's first line it
    /// covers the whole object.
    pub fn at(text: &Text, origin: &Origin, offset: usize, is_object: bool) -> Option<Self> {
        let all = text.as_str();
        let line = line_bounds(all, offset);
        let code = all[line.start..offset].trim_end().strip_suffix(['#', ';'])?;
        let directive = all[offset + MARKER.len()..line.end].trim().strip_prefix("ignore")?;
        let (names, reason) = directive.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or_default();
        let rules = names.split(',').filter(|_| !reason.trim().is_empty()).map(|name| name.trim().to_owned()).collect();

        let comment = origin.at(text.position(origin.start, offset));
        let mut lines = (comment.start.line..).zip(all[line.start..].lines()).filter(|(_, line)| !is_blank(line));
        let (first, head) = lines.next().unwrap_or((comment.start.line, ""));
        let covers_all = is_object && is_blank(code) && all[..line.start].lines().all(is_blank);
        // A list may stand as far left as its key.
        let is_item = |line: &str| line.trim_start().starts_with("- ");
        let is_below = |line: &str| {
            indentation(line) > indentation(head)
                || (indentation(line) == indentation(head) && is_item(line) && !is_item(head))
        };
        let last =
            lines.take_while(|(_, line)| covers_all || is_below(line)).last().map_or(first, |(number, _)| number);
        Some(Self { lines: comment.start.line..=last, comment, rules })
    }
}

pub fn apply(report: &mut Report, ignores: &[Ignore], rules: &Registry) {
    let mut by_file: BTreeMap<&str, Vec<(&Ignore, bool)>> = BTreeMap::new();
    ignores.iter().for_each(|ignore| by_file.entry(&ignore.comment.path).or_default().push((ignore, false)));
    report.findings.retain(|finding| {
        let mut is_kept = true;
        for place in finding.places() {
            for (ignore, is_used) in by_file.get_mut(place.path()).into_iter().flatten() {
                if ignore.lines.contains(&place.line()) && ignore.rules.iter().any(|rule| **rule == *finding.rule) {
                    (is_kept, *is_used) = (false, true);
                }
            }
        }
        is_kept
    });
    for (ignore, is_used) in by_file.into_values().flatten() {
        let levels: Result<Vec<Level>, String> =
            ignore.rules.iter().map(|id| Ok(rules.all()[rules.index_of(id)?].level)).collect();
        let remark = match levels {
            Ok(levels) if levels.is_empty() => {
                "this comment ignores nothing; write `# addonlint: ignore[rule] reason`".to_owned()
            }
            Ok(levels) if !is_used && !levels.contains(&Level::Off) => "this ignore comment is unused".to_owned(),
            Ok(_) => continue,
            Err(unknown) => unknown,
        };
        report.notices.push(format!("{}: {remark}", ignore.comment.location()));
    }
}
