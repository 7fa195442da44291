//! Patterns that select files.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use crate::base::text::{absolute, relative_to};

/// Patterns as in a `.gitignore` beside the config file.
#[derive(Debug)]
pub struct Globs {
    pub base: PathBuf,
    pub patterns: Gitignore,
}

impl Globs {
    /// Whether the path, or a directory that it is in, matches.
    pub fn cover(&self, path: &Path) -> bool {
        if self.patterns.is_empty() {
            return false;
        }
        let relative = relative_to(&absolute(path), &self.base);
        !relative.has_root() && self.patterns.matched_path_or_any_parents(relative, true).is_ignore()
    }
}
