//! Writing a file so that it is never seen half written.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Lets `write` fill a new file, which takes the place of `path` once it is whole. Keeps the
/// mode and owner, and writes through a symbolic link. A pipe or device is written directly.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let Some(target) = replaceable(path) else { return write(&mut File::options().append(true).open(path)?) };
    let directory = target.parent().unwrap_or(&target);
    fs::create_dir_all(directory)?;
    let existing = target.metadata().ok();
    if existing.is_some() {
        // Fail if the file is read-only. A rename needs only the directory's permission, and would
        // replace it anyway.
        File::options().append(true).open(&target)?;
    }
    let mut file = match tempfile::Builder::new().make_in(directory, |name| create(name, existing.as_ref())) {
        // The file is writable but its directory is not, so no temporary file can be made there.
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied && existing.is_some() => {
            return write_in_place(&target, write);
        }
        file => file?,
    };
    if let Some(existing) = &existing
        && !takes_owner(file.as_file(), existing)
    {
        return write_in_place(&target, write);
    }
    write(file.as_file_mut())?;
    file.as_file().sync_all()?;
    match file.persist(&target) {
        // A file that is bind-mounted by itself, as into a container, cannot be replaced by a
        // rename.
        Err(failed) if failed.error.kind() == io::ErrorKind::ResourceBusy => {
            io::copy(&mut failed.file.reopen()?, &mut File::create(&target)?).map(drop)
        }
        outcome => outcome.map(drop).map_err(|failed| failed.error),
    }
}

/// Where the links from `path` lead, if a plain file or nothing is there.
fn replaceable(path: &Path) -> Option<PathBuf> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return None;
    }
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MOST_LINKS {
        // These name a file that is open already, such as standard output.
        if path.starts_with("/dev/fd") || path.starts_with("/proc") {
            return None;
        }
        let Ok(next) = path.read_link() else { return Some(path) };
        path = path.parent()?.join(next);
    }
    None
}

fn create(path: &Path, existing: Option<&Metadata>) -> io::Result<File> {
    let file = File::create_new(path)?;
    if let Some(existing) = existing {
        file.set_permissions(existing.permissions())?;
    }
    Ok(file)
}

#[cfg(unix)]
fn takes_owner(file: &File, existing: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    fchown(file, Some(existing.uid()), Some(existing.gid())).is_ok()
}

#[cfg(not(unix))]
fn takes_owner(_: &File, _: &Metadata) -> bool {
    true
}

/// The old content stays until the new is whole.
fn write_in_place(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new()?;
    write(draft.as_file_mut())?;
    io::copy(&mut draft.reopen()?, &mut File::create(path)?).map(drop)
}

/// Fails with `AlreadyExists` rather than overwrite anything.
pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(directory) = path.parent() {
        fs::create_dir_all(directory)?;
    }
    File::create_new(path)?.write_all(bytes)
}
