//! Lists the files under the paths given, each once.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::Discovery;
use crate::config::Globs;
use crate::diagnostic::{Error, InFile, Result};
use crate::report::FileOutcome;
use crate::text::{Origin, Text, absolute, decode, display_path, read_limited, read_text};

const STDIN: &str = "<stdin>";
/// Directories of a kops state store that hold keys.
const STATE_STORE_SECRETS: [&str; 2] = ["pki", "secrets"];

#[derive(Debug)]
pub struct Input {
    pub origin: Origin,
    /// Given on the command line, not found in a directory.
    pub is_named: bool,
    /// The contents of a pipe, which can be read only once.
    pub piped: Option<Arc<Text>>,
}

impl Input {
    pub fn named(path: &Path) -> Result<Self> {
        let drain = |reader: &mut dyn Read| {
            let mut bytes = Vec::new();
            read_limited(reader, 0, &mut bytes).map(|()| Some(Arc::new(Text::new(decode(bytes)))))
        };
        let (origin, piped) = if path == Path::new("-") {
            (Origin::unsaved(STDIN), drain(&mut io::stdin()).map_err(|cause| Error::new(format!("{STDIN}: {cause}")))?)
        } else if path.metadata().in_file(path)?.is_file() {
            (Origin::of_file(&absolute(path)), None)
        } else {
            (
                Origin::unsaved(&path.to_string_lossy()),
                open_pipe(path).and_then(|mut pipe| drain(&mut pipe)).in_file(path)?,
            )
        };
        Ok(Self { origin, is_named: true, piped })
    }

    /// Absolute; empty for a pipe.
    pub fn path(&self) -> &Path {
        self.origin.file.as_deref().unwrap_or(Path::new(""))
    }

    pub fn file_name(&self) -> &str {
        self.origin.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn text(&self) -> Result<Arc<Text>> {
        let read = || read_text(self.path()).map(|text| Arc::new(Text::new(text))).in_file(self.path());
        self.piped.clone().map_or_else(read, Ok)
    }
}

/// A plain `open` would wait for ever on a pipe that has no writer.
#[cfg(unix)]
fn open_pipe(path: &Path) -> io::Result<File> {
    use rustix::fs::{Mode, OFlags, fcntl_setfl, open};
    let pipe = open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    fcntl_setfl(&pipe, OFlags::empty())?;
    Ok(pipe.into())
}

#[cfg(not(unix))]
fn open_pipe(path: &Path) -> io::Result<File> {
    File::open(path)
}

struct Walker<'a> {
    exclude: &'a Globs,
    discovery: &'a mut Discovery,
    inputs: Vec<Input>,
    /// The real paths of the files and directories that were taken.
    taken: BTreeSet<PathBuf>,
    links: Vec<PathBuf>,
}

/// Sorted by path. `.gitignore` is not honoured, as rendered output is often ignored.
pub fn walk(paths: &[PathBuf], exclude: &Globs, discovery: &mut Discovery) -> Vec<Input> {
    let mut walker = Walker { exclude, discovery, inputs: Vec::new(), taken: BTreeSet::new(), links: Vec::new() };
    let (directories, files): (BTreeSet<&PathBuf>, BTreeSet<&PathBuf>) = paths.iter().partition(|path| path.is_dir());
    // Named files come first, and links last, so that a file reached twice keeps its best name.
    for path in files {
        match Input::named(path) {
            Ok(input) if input.piped.is_some() || walker.take(path).is_some() => walker.inputs.push(input),
            Ok(_) => {}
            Err(error) => walker.discovery.failures.push(error),
        }
    }
    directories.into_iter().for_each(|directory| walker.directory(&absolute(directory)));
    while !walker.links.is_empty() {
        let mut links = std::mem::take(&mut walker.links);
        links.sort();
        links.iter().for_each(|link| walker.link(link));
    }
    walker.inputs.sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
    walker.inputs
}

impl Walker<'_> {
    /// The real path, unless it has been taken already.
    fn take(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        (!real.ancestors().any(|ancestor| self.taken.contains(ancestor))).then_some(())?;
        self.taken.insert(real.clone());
        Some(real)
    }

    fn skip(&mut self, path: &Path, reason: &'static str) {
        self.discovery.files.push(FileOutcome { path: display_path(path).into(), skipped: Some(reason) });
    }

    fn found(&mut self, path: &Path) {
        self.inputs.push(Input { origin: Origin::of_file(path), is_named: false, piped: None });
    }

    fn link(&mut self, link: &Path) {
        match link.metadata() {
            Ok(target) if target.is_dir() => self.directory(link),
            Ok(target) if !target.is_file() => self.skip(link, "not a regular file"),
            Ok(_) if self.take(link).is_some() => self.found(link),
            Ok(_) => {}
            Err(_) => {
                self.discovery.notices.push(format!("{} is a link that leads nowhere", display_path(link)));
                self.skip(link, "a broken link");
            }
        }
    }

    fn directory(&mut self, root: &Path) {
        let Some(real_root) = self.take(root) else { return };
        let overlaps = self.taken.iter().any(|other| *other != real_root && other.starts_with(&real_root));
        let mut entries = WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry.map_err(|error| self.discovery.failures.push(walk_error(root, &error))) else {
                continue;
            };
            let (path, kind, name) = (entry.path(), entry.file_type(), entry.file_name());
            let is_taken =
                overlaps && path.strip_prefix(root).is_ok_and(|below| self.taken.contains(&real_root.join(below)));
            let holds_keys = STATE_STORE_SECRETS.iter().any(|known| name == *known) && is_in_state_store(path);
            if name == ".git" || is_taken || holds_keys || self.exclude.cover(path) {
                if name != ".git" && !is_taken {
                    self.skip(
                        path,
                        if holds_keys { "the keys of a kops state store" } else { "excluded by the config" },
                    );
                }
                if kind.is_dir() {
                    entries.skip_current_dir();
                }
            } else if kind.is_symlink() {
                self.links.push(path.to_owned());
            } else if kind.is_file() {
                self.found(path);
            } else if !kind.is_dir() {
                self.skip(path, "not a regular file");
            }
        }
    }
}

fn is_in_state_store(path: &Path) -> bool {
    ["cluster-completed.spec", "instancegroup", "igconfig"].iter().any(|sibling| path.with_file_name(sibling).exists())
}

fn walk_error(root: &Path, error: &walkdir::Error) -> Error {
    Error::in_file(
        error.path().unwrap_or(root),
        error.io_error().map_or_else(|| error.to_string(), ToString::to_string),
    )
}
