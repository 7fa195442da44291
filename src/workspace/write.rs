//! Writing a file so that it is never seen half written.

use std::io::{self, Write};
use std::path::Path;

/// Keeps the file's mode, and writes through a symbolic link.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(existing) = path.canonicalize() else { return write_new(path, bytes) };
    let metadata = existing.metadata()?;
    let mut file = tempfile::NamedTempFile::new_in(existing.parent().unwrap_or(&existing))?;
    file.write_all(bytes)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can give a file away, and for anyone else it is theirs already.
        _ = fchown(file.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    file.persist(&existing).map(drop).map_err(|error| error.error)
}

/// Fails with `AlreadyExists` rather than overwrite anything.
pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(directory) = path.parent() {
        std::fs::create_dir_all(directory)?;
    }
    std::fs::File::create_new(path)?.write_all(bytes)
}
