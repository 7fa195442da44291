//! Lists the files under the paths given, each once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{File, Kind, Workspace};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind};
use crate::base::text::{Place, absolute};

const NOT_REGULAR: &str = "not a regular file";

#[derive(Debug, Default)]
pub struct Walk {
    /// Sorted by path.
    pub files: Vec<File>,
    /// Symbolic links to those files and to their directories.
    pub links: Vec<PathBuf>,
    pub skipped: Vec<SkippedFile>,
    pub notices: Vec<Notice>,
    pub failures: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct SkippedFile {
    pub place: Place,
    pub reason: &'static str,
}

/// Gives the reason to leave a file or directory out, if there is one.
pub type Filter<'a> = dyn Fn(&Path) -> Option<&'static str> + 'a;

struct Walker<'a> {
    workspace: &'a Workspace,
    filter: &'a Filter<'a>,
    walk: Walk,
    /// The real paths of the directories that were entered, and of the files that were named or
    /// reached through a link.
    taken: BTreeSet<PathBuf>,
    waiting_links: Vec<PathBuf>,
}

impl Workspace {
    /// `.gitignore` is not honoured, as rendered output is often ignored.
    pub fn walk(&self, paths: &[PathBuf], filter: &Filter<'_>) -> Walk {
        let mut walker = Walker {
            workspace: self,
            filter,
            walk: Walk::default(),
            taken: BTreeSet::new(),
            waiting_links: Vec::new(),
        };
        let (directories, files): (BTreeSet<&PathBuf>, BTreeSet<&PathBuf>) =
            paths.iter().partition(|path| self.is_directory(path));
        // Named files come first, and links last, so that a file reached twice keeps its best name.
        for path in files {
            walker.named_file(path);
        }
        for directory in directories.into_iter().map(|directory| absolute(directory)).collect::<BTreeSet<_>>() {
            walker.directory(&directory, &self.real_path(&directory));
        }
        while !walker.waiting_links.is_empty() {
            let mut links = std::mem::take(&mut walker.waiting_links);
            links.sort();
            for link in links {
                walker.link(link);
            }
        }
        walker.walk.files.sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
        walker.walk
    }
}

impl Walker<'_> {
    fn skip(&mut self, path: &Path, reason: &'static str) {
        self.walk.skipped.push(SkippedFile { place: Place::of_file(path), reason });
    }

    fn named_file(&mut self, path: &Path) {
        match self.workspace.named_file(path) {
            Ok(file) if file.is_piped() || self.taken.insert(self.workspace.real_path(path)) => {
                self.walk.files.push(file);
            }
            Ok(_) => self.walk.links.push(absolute(path)),
            Err(error) => self.walk.failures.push(error),
        }
    }

    fn link(&mut self, link: PathBuf) {
        let Ok(kind) = self.workspace.kind(&link) else {
            let place = Place::of_file(&link);
            let notice = Notice::new(NoticeKind::SkippedFile, &place, "this link leads nowhere", "fix it or remove it");
            self.walk.notices.push(notice);
            return self.skip(&link, "a broken link");
        };
        let real = self.workspace.real_path(&link);
        if real.ancestors().any(|ancestor| self.taken.contains(ancestor)) {
            self.walk.links.push(link);
        } else if kind == Kind::Directory {
            self.directory(&link, &real);
        } else if kind == Kind::File {
            self.taken.insert(real);
            self.walk.files.push(File::found(&link));
        } else {
            self.skip(&link, NOT_REGULAR);
        }
    }

    fn directory(&mut self, directory: &Path, real: &Path) {
        if !self.taken.insert(real.to_owned()) {
            return;
        }
        let entries = match self.workspace.list(directory) {
            Ok(entries) => entries,
            Err(error) => return self.walk.failures.push(error),
        };
        // Paths sort by their parts, so whatever was taken below this directory comes next.
        let has_taken_entries = self.taken.range(real.to_owned()..).nth(1).is_some_and(|next| next.starts_with(real));
        for entry in entries {
            let name = entry.path.file_name().unwrap_or_default();
            if name == ".git" || (has_taken_entries && self.taken.contains(&real.join(name))) {
                continue;
            }
            if let Some(reason) = (self.filter)(&entry.path) {
                self.skip(&entry.path, reason);
                continue;
            }
            match entry.kind {
                Kind::File => self.walk.files.push(File::found(&entry.path)),
                Kind::Directory => self.directory(&entry.path, &real.join(name)),
                Kind::Link => self.waiting_links.push(entry.path),
                Kind::Special => self.skip(&entry.path, NOT_REGULAR),
            }
        }
    }
}
