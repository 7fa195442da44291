//! The lines that a change added or edited, which alone can show an alert in a pull request.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use super::Side;
use crate::base::text::{Hunk, Place, Position, hunks};
use crate::finding::Finding;
use crate::rule::Registry;
use crate::workspace::{File, Workspace};

/// Past this many lines between the first difference and the last, all of them count as changed.
const MOST_COMPARED: usize = 20_000;

pub struct ChangedLines<'a> {
    head: &'a Workspace,
    base: &'a Workspace,
    /// The files of each cluster, on either side.
    files_of: BTreeMap<Arc<str>, Vec<Place>>,
    /// Those of the base that are gone. A new file may be one of them, renamed or split.
    removed: Vec<Place>,
    /// Read when the first new file is met.
    removed_lines: OnceCell<RemovedLines>,
    diffs: BTreeMap<String, Diff>,
}

#[derive(Default)]
struct RemovedLines {
    files: Vec<Vec<String>>,
    /// For each line, the files that have it.
    files_with: HashMap<String, Vec<usize>>,
}

#[derive(Default)]
struct Diff {
    /// The file's lines in the head. Line numbers start at 1.
    lines: Vec<String>,
    /// Without comments and blank lines.
    touched: BTreeSet<u32>,
    /// The number of runs of changed lines, including runs that were only deleted.
    hunks: usize,
}

fn lines_in(workspace: &Workspace, path: &Path) -> Option<Vec<String>> {
    let contents = workspace.contents(&File::found(path)).ok()?;
    Some(contents.as_str().replace("\r\n", "\n").split(['\n', '\r']).map(|line| line.trim_end().to_owned()).collect())
}

pub fn is_significant(line: &str) -> bool {
    !line.trim_start().starts_with(['#', ';']) && !["", "---"].contains(&line)
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

impl<'a> ChangedLines<'a> {
    pub fn new(head: &Side<'a>, base: &Side<'a>) -> Self {
        let mut files_of = head.report.files_of.clone();
        for (cluster, files) in &base.report.files_of {
            let known = files_of.entry(Arc::clone(cluster)).or_default();
            known.extend(files.iter().cloned());
            known.sort_by(|a, b| a.path().cmp(b.path()));
            known.dedup_by(|a, b| a.path() == b.path());
        }
        let still_there: BTreeSet<&str> = head.report.log.files.iter().map(|file| file.place.path()).collect();
        let read = base.report.log.files.iter().filter(|file| file.skipped.is_none());
        let removed = read.map(|file| &file.place).filter(|file| !still_there.contains(file.path())).cloned().collect();
        Self {
            head: head.workspace,
            base: base.workspace,
            files_of,
            removed,
            removed_lines: OnceCell::new(),
            diffs: BTreeMap::new(),
        }
    }

    /// The first of the finding's lines that the change touched. Failing that, if the change is
    /// one edit to the cluster, that edit.
    pub fn cause_of(&mut self, finding: &Finding, causes: &[Place], rules: &Registry) -> Option<Place> {
        let places_of_finding =
            finding.remedy.source.iter().chain([finding.place()]).chain(&finding.remedy.setting_line);
        let exact = places_of_finding.chain(finding.related.iter().map(|other| &other.place)).chain(causes);
        for place in exact.clone() {
            if self.diff(place).touched.contains(&place.line()) {
                return Some(place.clone());
            }
        }
        for place in causes {
            if let Some(line) = self.diff(place).touched_below(place.line()) {
                return Some(self.diff(place).place_of(line, place));
            }
        }
        // Any line can take a node from an addon. Other faults have their causes among the lines above,
        // so one that is new without them has only become visible, as with another release.
        rules.index_of(&finding.rule).ok().filter(|rule| rules.tier(*rule).is_simulated())?;
        let files = self.files_of.get(finding.cluster.as_ref()?)?.clone();
        let mut edited = files.iter().filter(|file| self.diff(file).hunks > 0).collect::<Vec<_>>().into_iter();
        let file = edited.next()?;
        // With several edited files, we cannot tell which is to blame.
        if edited.next().is_some() {
            return None;
        }
        let diff = self.diff(file);
        if diff.hunks == 1 { Some(diff.place_of(*diff.touched.first()?, file)) } else { None }
    }

    fn diff(&mut self, file: &Place) -> &Diff {
        if !self.diffs.contains_key(file.path()) {
            let diff = file.file().map(|path| self.compare(path)).unwrap_or_default();
            self.diffs.insert(file.path().to_owned(), diff);
        }
        &self.diffs[file.path()]
    }

    fn compare(&self, path: &Path) -> Diff {
        let Some(now) = lines_in(self.head, path) else { return Diff { hunks: 1, ..Diff::default() } };
        if let Some(before) = lines_in(self.base, path) {
            return Diff::between(&before, now);
        }
        let removed = self
            .removed_lines
            .get_or_init(|| RemovedLines::of(self.removed.iter().filter_map(|file| lines_in(self.base, file.file()?))));
        Diff::between(removed.origin_of(&now).unwrap_or_default(), now)
    }
}

impl RemovedLines {
    fn of(files: impl Iterator<Item = Vec<String>>) -> Self {
        let mut removed = Self { files: files.collect(), ..Self::default() };
        for (index, lines) in removed.files.iter().enumerate() {
            for line in lines.iter().collect::<BTreeSet<_>>() {
                removed.files_with.entry(line.clone()).or_default().push(index);
            }
        }
        removed
    }

    /// The file that has most of these lines, if one has over half. Only the files with one of the
    /// rarest lines are tried, or moving many files would cost their number squared.
    fn origin_of(&self, lines: &[String]) -> Option<&[String]> {
        const MOST_TRIED: usize = 8;
        let mut holders: Vec<&Vec<usize>> = lines.iter().filter_map(|line| self.files_with.get(line)).collect();
        holders.sort_by_key(|files| files.len());
        let mut tried = BTreeSet::new();
        let candidates = holders.into_iter().flatten().filter(|index| tried.insert(**index)).take(MOST_TRIED);
        let wanted: BTreeSet<&String> = lines.iter().collect();
        let in_common = |file: &[String]| file.iter().filter(|line| wanted.contains(line)).count();
        candidates
            .map(|index| &self.files[*index][..])
            .max_by_key(|file| in_common(file))
            .filter(|file| 2 * in_common(file) > lines.len())
    }
}

impl Diff {
    fn between(before: &[String], now: Vec<String>) -> Self {
        let mut diff = Self::default();
        let start = before.iter().zip(&now).take_while(|(old, new)| old == new).count();
        let end =
            before[start..].iter().rev().zip(now[start..].iter().rev()).take_while(|(old, new)| old == new).count();
        let (old, new) = (&before[start..before.len() - end], &now[start..now.len() - end]);
        let whole = Hunk { old: 0..old.len(), new: 0..new.len() };
        let hunks = if old.len() + new.len() <= MOST_COMPARED { hunks(old, new) } else { vec![whole] };
        for Hunk { old: gone, new: added } in hunks {
            let touched: Vec<usize> = added.filter(|index| is_significant(&new[*index])).collect();
            diff.hunks += usize::from(!touched.is_empty() || old[gone].iter().any(|line| is_significant(line)));
            diff.touched.extend(touched.into_iter().map(|index| (start + index + 1) as u32));
        }
        Self { lines: now, ..diff }
    }

    /// The first changed line within the value of the key on `line`.
    fn touched_below(&self, line: u32) -> Option<u32> {
        let touched = *self.touched.range(line..).next()?;
        let key = self.lines.get(line as usize - 1)?;
        // YAML allows the items of a list to have the same indentation as their key.
        let is_within = |text: &String| {
            let is_item =
                indentation(text) == indentation(key) && key.ends_with(':') && text.trim_start().starts_with("- ");
            !is_significant(text) || indentation(text) > indentation(key) || is_item
        };
        self.lines[line as usize..touched as usize].iter().all(is_within).then_some(touched)
    }

    /// With no excerpt, as any line may hold a secret.
    fn place_of(&self, line: u32, file: &Place) -> Place {
        let text = &self.lines[line as usize - 1];
        let mut place =
            file.at(Position { line, column: text.chars().take_while(|c| c.is_whitespace()).count() as u32 + 1 });
        place.width = text.trim_start().chars().count() as u32;
        place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(before: &str, now: &str) -> Diff {
        let lines = |text: &str| text.split('|').map(str::to_owned).collect::<Vec<_>>();
        Diff::between(&lines(before), lines(now))
    }

    #[test]
    fn comments_are_no_change_and_a_deletion_touches_no_line() {
        let changed = diff("a: 1|b: 1|c: 1|d: 1|e: 1", "# why|a: 1|b: 2|c: 1|e: 1");
        assert_eq!((changed.touched, changed.hunks), (BTreeSet::from([3]), 2));
    }

    #[test]
    fn a_key_stands_for_its_value_and_no_further() {
        let changed = diff("a:|- x|b:|  c: 1|d: 1", "a:|- x|- y|b:|  c: 1|d: 2");
        assert_eq!([1, 4, 6].map(|line| changed.touched_below(line)), [Some(3), None, Some(6)]);
    }
}
