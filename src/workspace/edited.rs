//! The disk as it would be after some edits, so that they can be checked before they are written.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::storage::{Disk, Entry, Kind, Opened, Storage};

/// The new bytes of each file, by its real path, so that every link to it sees them.
pub type EditedFiles = BTreeMap<PathBuf, Vec<u8>>;

struct Edited(EditedFiles);

impl Workspace {
    pub fn with_edits(&self, files: EditedFiles) -> Self {
        self.sharing_inputs(Box::new(Edited(files)))
    }
}

/// The real path that a file has, or would have once it is created.
pub fn real_path_of(path: &Path) -> PathBuf {
    match (Disk.real_path(path), path.parent(), path.file_name()) {
        (Err(_), Some(directory), Some(name)) => real_path_of(directory).join(name),
        (real, ..) => real.unwrap_or_else(|_| path.to_owned()),
    }
}

impl Edited {
    /// The edited files at or below a real path.
    fn below<'a>(&'a self, real: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.0.range(real.to_owned()..).map(|(path, _)| path.as_path()).take_while(move |path| path.starts_with(real))
    }
}

impl Storage for Edited {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        Disk.kind(path).or_else(|error| {
            let real = real_path_of(path);
            let first = self.below(&real).next().ok_or(error)?;
            Ok(if first == real { Kind::File } else { Kind::Directory })
        })
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let real = real_path_of(directory);
        let edited: BTreeSet<&OsStr> =
            self.below(&real).filter_map(|path| path.strip_prefix(&real).ok()?.iter().next()).collect();
        let mut entries = match Disk.list(directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !edited.is_empty() => Vec::new(),
            entries => entries?,
        };
        for path in edited.into_iter().map(|name| directory.join(name)) {
            if entries.iter().all(|entry| entry.path != path) {
                entries.push(Entry { kind: self.kind(&path)?, path });
            }
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> io::Result<Opened> {
        match self.0.get(&real_path_of(path)) {
            Some(bytes) => Ok(Opened { size: bytes.len() as u64, reader: Box::new(io::Cursor::new(bytes.clone())) }),
            None => Disk.open(path),
        }
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.kind(path).map(|_| real_path_of(path))
    }
}
