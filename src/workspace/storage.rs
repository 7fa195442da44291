//! Where a workspace's files are kept.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::diagnostic::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    Link,
    /// A pipe, socket or device.
    Special,
}

pub struct Entry {
    pub path: PathBuf,
    pub kind: Kind,
}

pub struct Opened {
    pub reader: Box<dyn Read>,
    pub size: u64,
}

/// A tree of files, such as the disk or a git revision. Paths are absolute.
pub trait Storage: Send + Sync {
    /// Follows links.
    fn kind(&self, path: &Path) -> io::Result<Kind>;

    /// In any order. Does not follow the links among the entries.
    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>>;

    fn open(&self, path: &Path) -> io::Result<Opened>;

    /// The path with no link in it.
    fn real_path(&self, path: &Path) -> io::Result<PathBuf>;

    /// The file on the disk that is served for this path.
    fn on_disk(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn first_loss(&self) -> Option<Diagnostic> {
        None
    }
}

pub struct Disk;

impl Kind {
    fn of(is_file: bool, is_directory: bool, is_link: bool) -> Self {
        if is_file {
            Self::File
        } else if is_directory {
            Self::Directory
        } else if is_link {
            Self::Link
        } else {
            Self::Special
        }
    }
}

impl Storage for Disk {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        let metadata = path.metadata()?;
        Ok(Kind::of(metadata.is_file(), metadata.is_dir(), false))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in WalkDir::new(directory).min_depth(1).max_depth(1) {
            let entry = entry.map_err(|error| error.into_io_error().unwrap_or_else(|| io::Error::other("a loop")))?;
            let file_type = entry.file_type();
            entries.push(Entry {
                kind: Kind::of(file_type.is_file(), file_type.is_dir(), file_type.is_symlink()),
                path: entry.into_path(),
            });
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> io::Result<Opened> {
        let file = open_without_waiting(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            wait_on_reads(&file)?;
        }
        Ok(Opened { size: metadata.len(), reader: Box::new(file) })
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }
}

/// A plain `open` would wait for ever on a pipe that has no writer.
#[cfg(unix)]
fn open_without_waiting(path: &Path) -> io::Result<fs::File> {
    use rustix::fs::{Mode, OFlags, open};
    Ok(open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

#[cfg(unix)]
fn wait_on_reads(pipe: &fs::File) -> io::Result<()> {
    Ok(rustix::fs::fcntl_setfl(pipe, rustix::fs::OFlags::empty())?)
}

#[cfg(not(unix))]
fn open_without_waiting(path: &Path) -> io::Result<fs::File> {
    fs::File::open(path)
}

#[cfg(not(unix))]
fn wait_on_reads(_: &fs::File) -> io::Result<()> {
    Ok(())
}

/// What two names of one file on the disk share. `None` for what is no regular file.
#[cfg(unix)]
pub fn identity(path: &Path) -> Option<impl PartialEq + use<>> {
    use std::os::unix::fs::MetadataExt;
    let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
    Some((metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
pub fn identity(path: &Path) -> Option<impl PartialEq + use<>> {
    path.canonicalize().ok()
}
