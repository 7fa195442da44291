//! The disk, with one file or directory in place of another.

use std::io;
use std::path::{Path, PathBuf};

use super::storage::{Disk, Entry, Kind, Opened, Storage};

pub struct StandIn {
    /// Each path that is shown, and the real one behind it. The first that applies counts.
    replacements: Vec<(PathBuf, PathBuf)>,
}

impl StandIn {
    /// A file comes with its own directory, because an inventory takes its variables from there.
    pub fn new(shown: PathBuf, real: PathBuf) -> Self {
        let directories = shown.parent().zip(real.parent()).filter(|_| !real.is_dir());
        let directories = directories.map(|(shown, real)| (shown.to_owned(), real.to_owned()));
        Self { replacements: [(shown, real)].into_iter().chain(directories).collect() }
    }

    fn shown(&self, real: &Path) -> PathBuf {
        self.replacements
            .iter()
            .find_map(|(shown, behind)| moved(real, behind, shown))
            .unwrap_or_else(|| real.to_owned())
    }
}

fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let rest = path.strip_prefix(from).ok()?;
    Some(if rest.as_os_str().is_empty() { to.to_owned() } else { to.join(rest) })
}

impl Storage for StandIn {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        Disk.kind(&self.on_disk(path))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = Disk.list(&self.on_disk(directory))?;
        let (shown_file, real_file) = &self.replacements[0];
        for entry in &mut entries {
            let is_stand_in = entry.path == *real_file && shown_file.parent() == Some(directory);
            entry.path = if is_stand_in {
                shown_file.clone()
            } else {
                directory.join(entry.path.file_name().unwrap_or_default())
            };
        }
        // Where both files lie in one directory, it would now list the shown name twice.
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        entries.dedup_by(|a, b| a.path == b.path);
        Ok(entries)
    }

    fn open(&self, path: &Path) -> io::Result<Opened> {
        Disk.open(&self.on_disk(path))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.shown(&Disk.real_path(&self.on_disk(path))?))
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        self.replacements.iter().find_map(|(shown, real)| moved(path, shown, real)).unwrap_or_else(|| path.to_owned())
    }
}
