//! Every read of a user's file goes through here. Nothing here knows what a file means.

mod base;
mod contents;
mod edited;
mod git;
mod globs;
mod revision;
mod stand_in;
mod storage;
#[cfg(test)]
mod tests;
mod walk;
mod write;

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use base::BaseFiles;
pub use contents::Contents;
pub use edited::real_path_of;
pub use git::default_branch;
pub use globs::Globs;
use storage::{Disk, Opened, Storage};
pub use storage::{Entry, Kind};
pub use walk::SkippedFile;
pub use write::{write_atomically, write_new};

use crate::base::diagnostic::{Diagnostic, InFile, Result};
use crate::base::limits::{FILE_BYTES, Limit};
use crate::base::text::{Place, absolute};

const TEMPLATE_EXTENSIONS: [&str; 9] = ["j2", "jinja", "jinja2", "tpl", "tmpl", "gotmpl", "template", "tftpl", "erb"];
const STDIN: &str = "<stdin>";
/// How much of a file is read to decide what it is. Enough to get past a licence header.
pub const HEAD_BYTES: usize = 16 << 10;
/// Once this much text is cached, further files are read again when needed. That keeps memory flat
/// however many clusters there are.
const CACHE_BYTES: usize = 1 << 20;

pub struct Workspace {
    storage: Box<dyn Storage>,
    cache: Mutex<TextCache>,
    /// Shared with the workspace of the base, if there is one.
    inputs: Arc<Mutex<Inputs>>,
}

#[derive(Default)]
struct TextCache {
    texts: HashMap<PathBuf, Contents>,
    bytes: usize,
}

#[derive(Default)]
struct Inputs {
    /// A pipe can be read only once.
    pipes: HashMap<PathBuf, Contents>,
    /// The files that no command may overwrite.
    files: Vec<PathBuf>,
}

/// A file to scan.
#[derive(Clone, Debug)]
pub struct File {
    pub place: Place,
    /// Given on the command line, not found in a directory.
    pub is_named: bool,
    /// The text of a pipe, or text that was generated. Neither can be read from the storage.
    held: Option<Contents>,
}

impl File {
    pub fn found(path: &Path) -> Self {
        Self { place: Place::of_file(path), is_named: false, held: None }
    }

    /// `place` is from [`Place::generated`].
    pub fn generated(place: Place, text: &str) -> Self {
        Self { place, is_named: false, held: Some(Contents::decode(text.as_bytes())) }
    }

    /// Absolute; empty for a pipe.
    pub fn path(&self) -> &Path {
        self.place.file().unwrap_or(Path::new(""))
    }

    /// Empty for a pipe.
    pub fn directory(&self) -> &Path {
        self.place.directory().unwrap_or(Path::new(""))
    }

    pub fn name(&self) -> &str {
        self.place.file_name()
    }

    /// The part of its name after the last dot, or an empty string.
    pub fn extension(&self) -> &str {
        self.name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    /// Whether its name says that it is filled in before use, as `a.yaml.j2` and `a.tmpl.yaml` do.
    pub fn is_named_as_template(&self) -> bool {
        self.name().split('.').skip(1).any(|part| TEMPLATE_EXTENSIONS.contains(&part))
    }

    pub fn is_yaml(&self) -> bool {
        ["yaml", "yml"].contains(&self.extension())
    }

    pub fn is_piped(&self) -> bool {
        self.place.file().is_none()
    }
}

impl Workspace {
    pub fn on_disk() -> Self {
        Self { storage: Box::new(Disk), cache: Mutex::default(), inputs: Arc::default() }
    }

    /// Follows links.
    pub fn kind(&self, path: &Path) -> Result<Kind> {
        self.storage.kind(&absolute(path)).in_file(path)
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.storage.kind(&absolute(path)).is_ok()
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.storage.kind(&absolute(path)).is_ok_and(|kind| kind == Kind::File)
    }

    pub fn is_directory(&self, path: &Path) -> bool {
        self.storage.kind(&absolute(path)).is_ok_and(|kind| kind == Kind::Directory)
    }

    /// The path with no link in it, or as it is if it leads nowhere.
    pub fn real_path(&self, path: &Path) -> PathBuf {
        let path = absolute(path);
        self.storage.real_path(&path).unwrap_or(path)
    }

    /// Sorted by name.
    pub fn list(&self, directory: &Path) -> Result<Vec<Entry>> {
        let mut entries = self.storage.list(&absolute(directory)).in_file(directory)?;
        entries.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(entries)
    }

    /// A file that the user named. `-` is standard input.
    pub fn named_file(&self, path: &Path) -> Result<File> {
        let is_stdin = path == Path::new("-");
        if !is_stdin && self.kind(path)? == Kind::File {
            return Ok(File { is_named: true, ..File::found(path) });
        }
        let place = if is_stdin { Place::unsaved(STDIN) } else { Place::unsaved(&path.to_string_lossy()) };
        if let Some(contents) = locked(&self.inputs).pipes.get(path) {
            return Ok(File { place, is_named: true, held: Some(contents.clone()) });
        }
        let opened = if is_stdin {
            // The shell may have opened it on a file.
            self.mark_as_input(Path::new("/dev/stdin"));
            Ok(Opened { reader: Box::new(io::stdin()), size: 0 })
        } else {
            self.storage.open(&absolute(path))
        };
        let contents =
            opened.and_then(|opened| read_rest(opened, Vec::new())).map_err(|cause| Diagnostic::at(&place, cause))?;
        locked(&self.inputs).pipes.insert(path.to_owned(), contents.clone());
        Ok(File { place, is_named: true, held: Some(contents) })
    }

    /// Reads a file and marks it as an input, which protects it from being overwritten.
    pub fn read(&self, path: &Path) -> Result<Contents> {
        self.mark_as_input(path);
        self.contents(&File::found(path))
    }

    /// Reads a file without marking it as an input, since it may turn out to be irrelevant.
    pub fn contents(&self, file: &File) -> Result<Contents> {
        if let Some(contents) = self.cached(file) {
            return Ok(contents);
        }
        let opened = self.storage.open(file.path()).in_file(file.path())?;
        let contents = read_rest(opened, Vec::new()).in_file(file.path())?;
        self.keep(file, &contents);
        Ok(contents)
    }

    /// For a file that is handed to another program as it is.
    pub fn bytes(&self, path: &Path) -> Result<Vec<u8>> {
        self.mark_as_input(path);
        self.storage.open(path).and_then(|opened| read_bytes(opened, Vec::new())).in_file(path)
    }

    /// Reads the start of a file, and the rest only if that `is_wanted`. Most such files are of no
    /// interest, so the caller says which to [`keep`](Self::keep).
    pub fn contents_if(&self, file: &File, is_wanted: impl FnOnce(&str) -> bool) -> Result<Option<Contents>> {
        if let Some(contents) = self.cached(file) {
            let head = &contents.as_str()[..contents.as_str().floor_char_boundary(HEAD_BYTES)];
            return Ok(if is_wanted(head) { Some(contents) } else { None });
        }
        let mut opened = self.storage.open(file.path()).in_file(file.path())?;
        let mut bytes = Vec::with_capacity(HEAD_BYTES.min(opened.size as usize + 1));
        opened.reader.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut bytes).in_file(file.path())?;
        let head = Contents::decode(&bytes);
        if !is_wanted(head.as_str()) {
            return Ok(None);
        }
        if bytes.len() < HEAD_BYTES {
            return Ok(Some(head));
        }
        read_rest(opened, bytes).map(Some).in_file(file.path())
    }

    fn cached(&self, file: &File) -> Option<Contents> {
        file.held.clone().or_else(|| locked(&self.cache).texts.get(file.path()).cloned())
    }

    /// Caches the text to spare a second read, unless the cache is full.
    pub fn keep(&self, file: &File, contents: &Contents) {
        let mut cache = locked(&self.cache);
        let has_room = cache.bytes < CACHE_BYTES && file.held.is_none();
        if has_room && cache.texts.insert(file.path().to_owned(), contents.clone()).is_none() {
            cache.bytes += contents.as_str().len();
        }
    }

    /// The error for the first file that exists in the storage but could not be read. Most callers
    /// skip a file that they cannot open, so this is the only sure way to learn that a scan was
    /// incomplete.
    pub fn first_loss(&self) -> Option<Diagnostic> {
        self.storage.first_loss()
    }

    /// The commit that git's index records for a submodule. Reading it starts no process.
    pub fn submodule_commit(&self, repository: &Path, submodule: &str) -> Option<String> {
        // An entry of the index ends with its object's 20 bytes, two bytes of flags, and its path.
        const ID_BYTES: usize = 20;
        let index = std::fs::read(repository.join(".git/index")).ok()?;
        let flags_and_path = [&(submodule.len() as u16).to_be_bytes(), submodule.as_bytes(), b"\0"].concat();
        let end = memchr::memmem::find(&index, &flags_and_path)?;
        Some(index.get(end.checked_sub(ID_BYTES)?..end)?.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    pub fn mark_as_input(&self, path: &Path) {
        locked(&self.inputs).files.push(self.storage.on_disk(&absolute(path)));
    }

    /// Fails if `target` is, by whatever path or link, an input or one of the `scanned` files.
    pub fn refuse_to_overwrite<'a>(&self, target: &Path, mut scanned: impl Iterator<Item = &'a Path>) -> Result<()> {
        let Some(identity) = storage::identity(target) else { return Ok(()) };
        let is_target =
            |input: &Path| storage::identity(input).is_some_and(|input_identity| input_identity == identity);
        if locked(&self.inputs).files.iter().any(|input| is_target(input)) || scanned.any(is_target) {
            let problem = "this is one of the files that were read";
            return Err(Diagnostic::in_file(target, problem).help("write somewhere else"));
        }
        Ok(())
    }
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Appends to the `bytes` that were read already.
fn read_rest(opened: Opened, bytes: Vec<u8>) -> io::Result<Contents> {
    Ok(Contents::decode(&read_bytes(opened, bytes)?))
}

fn read_bytes(opened: Opened, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    if opened.size <= FILE_BYTES {
        bytes.reserve_exact((opened.size as usize).saturating_sub(bytes.len()));
        opened.reader.take(FILE_BYTES + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
    }
    if opened.size.max(bytes.len() as u64) > FILE_BYTES {
        return Err(io::Error::other(Limit::FileSize));
    }
    Ok(bytes)
}
