//! The workspace that `--base` names. Its files have the paths of their counterparts, so that the
//! two sides get the same names and places.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Workspace;
use super::git::Repository;
use super::revision::Revision;
use super::storage::{Disk, Entry, Kind, Opened, Storage};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::{absolute, display_path, repository_root};
use crate::base::words::code;

pub struct BaseFiles {
    pub workspace: Workspace,
    /// Those of the paths given that it has.
    pub paths: Vec<PathBuf>,
}

/// The disk, with one directory in place of another.
struct StandIn {
    shown: PathBuf,
    real: PathBuf,
}

/// Takes from the disk those of `files` that `tracked` lacks.
struct WithUntracked {
    tracked: Revision,
    files: Vec<PathBuf>,
}

impl Workspace {
    /// `given` are the files that flags name, which serve both sides unless they are committed.
    pub fn base(&self, base: &str, paths: &[PathBuf], given: &[PathBuf]) -> Result<BaseFiles> {
        let is_saved = |path: &&PathBuf| self.is_file(path) || self.is_directory(path);
        let saved: Vec<PathBuf> = paths.iter().filter(is_saved).cloned().collect();
        let start = absolute(saved.first().map_or(Path::new(""), |first| first));
        let repository = repository_root(&start).map(|root| Repository { root: root.to_owned() });
        let is_like_paths = self.is_directory(Path::new(base)) || self.is_file(Path::new(base));
        let tree = repository.as_ref().map_or(Ok(None), |repository| repository.tree_of(base));
        let refuse = |problem: &str| Diagnostic::new(format!("--base {}: {problem}", code(base)));

        let storage: Box<dyn Storage> = match (repository, tree) {
            (_, Ok(Some(_))) if is_like_paths => {
                let help = format!("write ./{base} for the path, or {base}~0 for the revision");
                return Err(refuse("this is both a path and a revision").help(help));
            }
            _ if is_like_paths && paths.len() > 1 => {
                return Err(refuse("a directory stands for one path").help("give one path, or a git revision"));
            }
            // Standard input has no path to stand at.
            _ if is_like_paths && saved.is_empty() => {
                return Ok(BaseFiles { workspace: self.sharing_inputs(Box::new(Disk)), paths: vec![base.into()] });
            }
            _ if is_like_paths && self.is_directory(Path::new(base)) != self.is_directory(&start) => {
                return Err(refuse("a directory stands for a directory, and a file for a file"));
            }
            _ if is_like_paths => Box::new(StandIn { shown: start, real: self.real_path(Path::new(base)) }),
            (None, _) => return Err(refuse("this is no directory, and the files are in no git repository")),
            (_, Err(cause)) => return Err(refuse(&cause.to_string())),
            (Some(repository), Ok(None)) => {
                return Err(refuse("this clone has no such revision").help(how_to_fetch(base, &repository)));
            }
            (Some(repository), Ok(Some(tree))) => {
                if let Some(outside) = saved.iter().find(|path| !absolute(path).starts_with(&repository.root)) {
                    return Err(refuse(&format!("{} is not in the same repository", display_path(outside))));
                }
                let tracked = Revision::open(&repository, &tree).map_err(|cause| refuse(&cause.to_string()))?;
                Box::new(WithUntracked { tracked, files: given.iter().map(|file| absolute(file)).collect() })
            }
        };
        let workspace = self.sharing_inputs(storage);
        Ok(BaseFiles { paths: saved.into_iter().filter(|path| workspace.exists(path)).collect(), workspace })
    }

    pub(super) fn sharing_inputs(&self, storage: Box<dyn Storage>) -> Self {
        Self { storage, kept: Default::default(), inputs: Arc::clone(&self.inputs) }
    }
}

fn how_to_fetch(revision: &str, repository: &Repository) -> String {
    let name = revision.split(['~', '^']).next().unwrap_or(revision);
    let is_shallow = repository.is_shallow();
    if is_shallow && name != revision {
        return "the clone is shallow; run `git fetch --unshallow`".to_owned();
    }
    let wanted = match name.strip_prefix("origin/") {
        Some(branch) => format!("{branch}:refs/remotes/origin/{branch}"),
        None if name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) => name.to_owned(),
        None => format!("{name}:{name}"),
    };
    format!("check the name, or run `git fetch {}origin {wanted}`", if is_shallow { "--depth=1 " } else { "" })
}

fn moved(path: &Path, from: &Path, to: &Path) -> PathBuf {
    match path.strip_prefix(from) {
        Ok(rest) if rest.as_os_str().is_empty() => to.to_owned(),
        Ok(rest) => to.join(rest),
        Err(_) => path.to_owned(),
    }
}

impl Storage for StandIn {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        Disk.kind(&self.on_disk(path))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let real = self.on_disk(directory);
        let shown = |entry: Entry| Entry { path: moved(&entry.path, &real, directory), ..entry };
        Ok(Disk.list(&real)?.into_iter().map(shown).collect())
    }

    fn open(&self, path: &Path) -> io::Result<Opened> {
        Disk.open(&self.on_disk(path))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(moved(&Disk.real_path(&self.on_disk(path))?, &self.real, &self.shown))
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        moved(path, &self.shown, &self.real)
    }
}

impl WithUntracked {
    fn holder_of(&self, path: &Path) -> &dyn Storage {
        let is_untracked = self.files.iter().any(|file| file == path) && self.tracked.kind(path).is_err();
        if is_untracked { &Disk } else { &self.tracked }
    }
}

impl Storage for WithUntracked {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        self.holder_of(path).kind(path)
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        self.tracked.list(directory)
    }

    fn open(&self, path: &Path) -> io::Result<Opened> {
        self.holder_of(path).open(path)
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.holder_of(path).real_path(path)
    }
}
