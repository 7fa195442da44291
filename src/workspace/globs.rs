//! Patterns that select files.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use crate::base::text::{absolute, relative_to};

/// Patterns as in a `.gitignore`, each set with the directory of the config file that has it.
#[derive(Debug, Default)]
pub struct Globs(pub Vec<(PathBuf, Gitignore)>);

impl Globs {
    /// Whether the path, or a directory that it is in, matches.
    pub fn cover(&self, path: &Path) -> bool {
        self.0.iter().filter(|(_, patterns)| !patterns.is_empty()).any(|(directory, patterns)| {
            let relative = relative_to(&absolute(path), directory);
            !relative.has_root() && patterns.matched_path_or_any_parents(relative, true).is_ignore()
        })
    }
}
