//! The files with findings as code hosts know them, wherever the command ran.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::line_hash;
use crate::base::text::{Place, relative_to, repository_root};
use crate::finding::Finding;
use crate::report::{HostedFile, Report};
use crate::workspace::{File, Workspace};

/// `alert_of` gives the place whose line is to be hashed, if any is.
pub fn describe_hosted_files(
    report: &mut Report,
    workspace: &Workspace,
    alert_of: impl Fn(&Finding) -> Option<&Place>,
) {
    let mut files: BTreeMap<&str, Wanted<'_>> = BTreeMap::new();
    for finding in &report.findings {
        for place in finding.places().chain(finding.related.iter().map(|related| &related.place)) {
            if let Some(path) = place.file() {
                files.entry(place.path()).or_insert(Wanted { path, lines: BTreeSet::new() });
            }
        }
        if let Some(alert) = alert_of(finding)
            && let Some(wanted) = files.get_mut(alert.path())
        {
            wanted.lines.insert(alert.line());
        }
    }
    let roots = Roots::new(workspace);
    let describe = |(shown, Wanted { path, lines }): (&str, Wanted<'_>)| {
        // An alert on a symbolic link cannot be shown, so name its target.
        let mut file = HostedFile { path: roots.path_of(&workspace.real_path(path)), line_hashes: Default::default() };
        if !lines.is_empty()
            && let Ok(contents) = workspace.contents(&File::found(path))
        {
            file.line_hashes = line_hash::of_lines(contents.encode(contents.as_str()), &lines);
        }
        (shown.to_owned(), file)
    };
    report.hosted_files = files.into_par_iter().map(describe).collect();
}

struct Wanted<'a> {
    path: &'a Path,
    lines: BTreeSet<u32>,
}

struct Roots {
    working_directory: PathBuf,
    current_repository: Option<PathBuf>,
    github_workspace: Option<PathBuf>,
}

impl Roots {
    fn new(workspace: &Workspace) -> Self {
        let working_directory = workspace.real_path(Path::new("."));
        Self {
            current_repository: repository_root(&working_directory).map(Path::to_owned),
            github_workspace: std::env::var_os("GITHUB_WORKSPACE").map(|path| workspace.real_path(Path::new(&path))),
            working_directory,
        }
    }

    fn path_of(&self, file: &Path) -> PathBuf {
        let holds_file = |root: &&Path| file.starts_with(root);
        let current_repository = self.current_repository.as_deref();
        let root = current_repository
            .filter(holds_file)
            .or_else(|| repository_root(file))
            .or(self.github_workspace.as_deref().filter(holds_file))
            .or(current_repository);
        relative_to(file, root.unwrap_or(&self.working_directory))
    }
}
