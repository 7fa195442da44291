//! Finds the skipped files that another file names, as a helmfile or a script names a chart's values.
//!
//! The naming file may be in any language, so this takes each word that could be a path. If a word
//! is mistaken for one, the worst result is a plan that says it cannot tell.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use crate::base::text::{absolute, placeholder, slashed, up_to_repository_root};
use crate::workspace::{File, Workspace};

const VALUES_EXTENSIONS: [&str; 5] = [".yaml", ".yml", ".json", ".gotmpl", ".tpl"];

/// The files that a scan skipped for what they hold.
pub struct SkippedFiles<'a>(pub BTreeSet<&'a Path>);

impl<'a> SkippedFiles<'a> {
    /// The file at `path`, or all those in the directory at `path`.
    pub fn at(&self, path: &Path) -> Vec<&'a Path> {
        let from_there = self.0.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_there.copied().take_while(|file| file.starts_with(path)).collect()
    }

    /// The values files that `file` names, and the files of each chart that it names.
    pub fn named_in(&self, file: &File, workspace: &Workspace) -> Vec<&'a Path> {
        let Ok(contents) = workspace.contents(file) else { return Vec::new() };
        // A parameter before a slash, such as Argo CD's `$values/`, may stand for no directory at all.
        let text = placeholder::as_wildcards(contents.as_str()).replace("*/", "*");
        let words = path_like_words(&text);

        // A path may start at the file, at any directory above it, or at a chart that the file names.
        let mut starts: BTreeSet<PathBuf> = up_to_repository_root(file.directory()).map(Path::to_owned).collect();
        let is_chart = |directory: &PathBuf| self.0.contains(&*directory.join("Chart.yaml"));
        let charts: Vec<PathBuf> = joined(&starts, &words).filter(is_chart).collect();
        let mut named: Vec<&Path> = charts.iter().flat_map(|chart| self.at(chart)).collect();
        starts.extend(charts);

        let values_files =
            words.into_iter().filter(|word| VALUES_EXTENSIONS.iter().any(|extension| word.ends_with(extension)));
        for path in joined(&starts, &values_files.collect()) {
            let text = slashed(&path);
            if text.contains('*') {
                let pattern = WildMatch::new(&text);
                named.extend(self.0.iter().filter(|skipped| pattern.matches(&slashed(skipped))));
            } else {
                named.extend(self.0.get(&*path));
            }
        }
        named
    }
}

fn joined(starts: &BTreeSet<PathBuf>, words: &BTreeSet<&str>) -> impl Iterator<Item = PathBuf> {
    starts.iter().flat_map(move |start| words.iter().map(move |word| absolute(&start.join(word))))
}

/// The words outside comments that have a slash or a dot. A leading slash is dropped, as Argo CD
/// means the root of the repository by it.
fn path_like_words(text: &str) -> BTreeSet<&str> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or(line));
    let words = lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"'=,;()[]{}".contains(c)));
    words.filter(|word| word.contains(['/', '.'])).map(|word| word.trim_start_matches('/')).collect()
}
