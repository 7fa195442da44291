//! Reads the files that a render needs, and none from outside the repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Stop;
use super::memo::{self, Key};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::{absolute, display_path, repository_root};
use crate::workspace::{Kind, Workspace};

const MOST_BYTES: usize = 128 << 20;
const MOST_FILES: usize = 20_000;

/// Files held in memory, by their relative paths.
#[derive(Clone, Default)]
pub struct FileSet {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    bytes: usize,
}

impl FileSet {
    pub(super) fn insert(&mut self, path: PathBuf, bytes: Vec<u8>) -> Result<(), Stop> {
        self.bytes += bytes.len();
        self.files.insert(path, bytes);
        if self.bytes > MOST_BYTES || self.files.len() > MOST_FILES {
            return Err(Diagnostic::new(format!("it has over {} MiB or {MOST_FILES} files", MOST_BYTES >> 20)).into());
        }
        Ok(())
    }

    /// How many more bytes it takes to pass the limit.
    pub fn room(&self) -> u64 {
        (MOST_BYTES + 1).saturating_sub(self.bytes) as u64
    }

    pub fn digest(&self) -> Key {
        memo::key_of(self.files.iter().flat_map(|(path, bytes)| [path.as_os_str().as_encoded_bytes(), bytes]))
    }

    pub fn write_to(&self, directory: &Path) -> std::io::Result<()> {
        for (path, bytes) in &self.files {
            let path = directory.join(path);
            std::fs::create_dir_all(path.parent().unwrap_or(directory))?;
            std::fs::write(path, bytes)?;
        }
        Ok(())
    }
}

/// The part of the workspace that a render may read.
#[derive(Clone)]
pub struct Repository<'a> {
    pub workspace: &'a Workspace,
    pub root: PathBuf,
}

impl<'a> Repository<'a> {
    /// Without git, the outermost of the `given` paths and the working directory that holds `directory`.
    pub fn around(directory: &Path, given: &[PathBuf], workspace: &'a Workspace) -> Self {
        let working_directory = absolute(Path::new(""));
        let holders = given.iter().chain([&working_directory]).filter(|path| directory.starts_with(path));
        let root = repository_root(directory).or(holders.min().map(PathBuf::as_path)).unwrap_or(directory);
        Self { workspace, root: root.to_owned() }
    }

    /// Returns the path below the root. `.git` counts as outside, since it may hold a token.
    pub(super) fn confine<'p>(&self, path: &'p Path) -> Result<&'p Path, Stop> {
        let real_path = self.workspace.real_path(path);
        let is_inside = real_path
            .strip_prefix(self.workspace.real_path(&self.root))
            .is_ok_and(|below| below.iter().all(|name| !name.eq_ignore_ascii_case(".git")));
        path.strip_prefix(&self.root).ok().filter(|_| is_inside).ok_or_else(|| Stop::NotRendered {
            reason: format!("{} leads out of the repository", display_path(path)),
            help: "keep what a render reads inside the repository",
        })
    }

    pub(super) fn read(&self, file: &Path) -> Result<Vec<u8>, Stop> {
        self.confine(file)?;
        if !self.workspace.is_file(file) {
            return Err(Stop::not_rendered(format!("there is no file {}", display_path(file))));
        }
        Ok(self.workspace.bytes(file)?)
    }

    /// Every file at any depth, through the links that stay inside the repository.
    pub(super) fn files_below(&self, directory: &Path) -> Result<Vec<PathBuf>, Stop> {
        let mut files = Vec::new();
        let mut waiting = vec![directory.to_owned()];
        let mut entries_seen = 0;
        while let Some(directory) = waiting.pop() {
            self.confine(&directory)?;
            for entry in self.workspace.list(&directory)?.into_iter().filter(|entry| !entry.path.ends_with(".git")) {
                entries_seen += 1;
                match self.workspace.kind(&entry.path) {
                    Ok(Kind::File) => files.push(entry.path),
                    Ok(Kind::Directory) => waiting.push(entry.path),
                    Ok(Kind::Link | Kind::Special) | Err(_) => {}
                }
            }
            // Links that form a loop end here too.
            if entries_seen > MOST_FILES {
                return Err(Diagnostic::new(format!("it has over {MOST_FILES} files")).into());
            }
        }
        files.sort();
        Ok(files)
    }

    /// Finds a path that Flux or Argo CD gives from the root of a git repository. That root may be
    /// any directory above `declared_in`, as when one repository was copied into another.
    pub fn find(&self, path: &str, declared_in: &Path) -> Option<PathBuf> {
        let directories = declared_in.ancestors().take_while(|directory| directory.starts_with(&self.root));
        let candidates = directories.map(|directory| absolute(&directory.join(path.trim_start_matches('/'))));
        candidates.filter(|candidate| self.workspace.exists(candidate)).last()
    }
}
