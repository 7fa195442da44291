//! Paths from the root of the repository, as code hosts want them, wherever the command ran.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::report::Report;
use crate::text::{Place, absolute, relative_to, repository_root, slashed};

/// By the path that is shown.
pub struct RepositoryPaths<'a>(HashMap<&'a str, PathBuf>);

impl<'a> RepositoryPaths<'a> {
    pub fn new(report: &'a Report) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| absolute(path));
        let here = real(Path::new("."));
        let own_root = repository_root(&here);
        let workspace = std::env::var_os("GITHUB_WORKSPACE").map(|path| real(Path::new(&path)));
        let from_root = |file: &Path| {
            // An alert on a symbolic link cannot be shown, so name its target.
            let file = real(file);
            let holds_it = |root: &&Path| file.starts_with(root);
            let root = own_root.filter(holds_it).or_else(|| repository_root(&file));
            relative_to(&file, root.or(workspace.as_deref().filter(holds_it)).or(own_root).unwrap_or(&here))
        };
        let places =
            report.findings.iter().flat_map(|it| it.places().chain(it.related.iter().map(|related| &related.location)));
        let files: HashMap<&str, &Path> =
            places.filter_map(|at| Some((at.path(), at.origin.file.as_deref()?))).collect();
        Self(files.into_par_iter().map(|(shown, file)| (shown, from_root(file))).collect())
    }

    pub fn of(&self, location: &Place) -> &Path {
        self.0.get(location.path()).map_or(Path::new("stdin"), PathBuf::as_path)
    }

    pub fn text(&self, location: &Place) -> String {
        slashed(self.of(location))
    }
}
