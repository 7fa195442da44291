//! The workspace that `--base` names. Its files have the paths of their counterparts, so that the
//! two sides get the same names and places.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Workspace;
use super::git::Repository;
use super::revision::Revision;
use super::stand_in::StandIn;
use super::storage::{Disk, Entry, Kind, Opened, Storage};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind, Result};
use crate::base::text::{Place, absolute, display_path, repository_root};
use crate::base::words::code;

pub struct BaseFiles {
    pub workspace: Workspace,
    /// Those of the paths given that it has.
    pub paths: Vec<PathBuf>,
    /// What has changed within those paths, and is not in the work tree to be compared.
    pub absent_changes: Vec<PathBuf>,
    pub notice: Option<Notice>,
}

/// Takes from the disk those of `files` that `tracked` lacks.
struct WithUntracked {
    tracked: Revision,
    files: Vec<PathBuf>,
}

impl Workspace {
    /// `given` are the files that flags name, which serve both sides unless they are committed.
    pub fn base(&self, base: &str, paths: &[PathBuf], given: &[PathBuf]) -> Result<BaseFiles> {
        if base.trim().is_empty() {
            let help = "if it comes from `git merge-base`, that failed; fetch more history, and give BRANCH... instead";
            return Err(Diagnostic::new("--base is empty").help(help));
        }
        let is_saved = |path: &&PathBuf| self.is_file(path) || self.is_directory(path);
        let saved: Vec<PathBuf> = paths.iter().filter(is_saved).cloned().collect();
        let start = absolute(saved.first().map_or(Path::new(""), |first| first));
        let repository = repository_root(&start).map(|root| Repository { root: root.to_owned() });
        let is_like_paths = self.is_directory(Path::new(base)) || self.is_file(Path::new(base));
        let commit = repository.as_ref().map_or(Ok(None), |repository| repository.commit_of(base));
        let (mut absent_changes, mut notice) = (Vec::new(), None);
        let refuse = |problem: &str| Diagnostic::new(format!("--base {}: {problem}", code(base)));

        let storage: Box<dyn Storage> = match (repository, commit) {
            (_, Ok(Some(_))) if is_like_paths => {
                let help = format!("write ./{base} for the path, or {base}~0 for the revision");
                return Err(refuse("this is both a path and a revision").help(help));
            }
            _ if is_like_paths && paths.len() > 1 => {
                return Err(refuse("a directory stands for one path").help("give one path, or a git revision"));
            }
            // Standard input has no path that the base could replace.
            _ if is_like_paths && saved.is_empty() => {
                let workspace = self.sharing_inputs(Box::new(Disk));
                return Ok(BaseFiles { workspace, paths: vec![base.into()], absent_changes, notice });
            }
            _ if is_like_paths && self.is_directory(Path::new(base)) != self.is_directory(&start) => {
                return Err(refuse("a directory stands for a directory, and a file for a file"));
            }
            _ if is_like_paths => Box::new(StandIn::new(start, self.real_path(Path::new(base)))),
            (None, _) => return Err(refuse("this is no directory, and the files are in no git repository")),
            (_, Err(cause)) => return Err(refuse(&cause.to_string())),
            (Some(repository), Ok(None)) => {
                return Err(refuse("this clone has no such revision").help(how_to_fetch(base, &repository)));
            }
            (Some(repository), Ok(Some(commit))) => {
                if let Some(outside) = saved.iter().find(|path| !absolute(path).starts_with(&repository.root)) {
                    return Err(refuse(&format!("{} is not in the same repository", display_path(outside))));
                }
                let mut tracked = Revision::open(&repository, &commit).map_err(|cause| refuse(&cause.to_string()))?;
                absent_changes = std::mem::take(&mut tracked.absent_changes);
                absent_changes.retain(|changed| saved.iter().any(|path| changed.starts_with(absolute(path))));
                if base != "HEAD" && !base.contains("...") && repository.is_ahead_of_head(&commit) {
                    let problem = format!("{} has commits that HEAD lacks, and those show here in reverse", code(base));
                    let next_step = format!("for this branch's own changes, give --base {base}...");
                    notice = Some(Notice::new(NoticeKind::BrokenBase, &Place::default(), problem, next_step));
                }
                Box::new(WithUntracked { tracked, files: given.iter().map(|file| absolute(file)).collect() })
            }
        };
        let workspace = self.sharing_inputs(storage);
        Ok(BaseFiles {
            paths: saved.into_iter().filter(|path| workspace.exists(path)).collect(),
            workspace,
            absent_changes,
            notice,
        })
    }

    pub(super) fn sharing_inputs(&self, storage: Box<dyn Storage>) -> Self {
        Self { storage, cache: Default::default(), inputs: Arc::clone(&self.inputs) }
    }
}

fn how_to_fetch(revision: &str, repository: &Repository) -> String {
    let name = revision.split(['~', '^']).next().and_then(|start| start.split("...").next()).unwrap_or(revision);
    let is_shallow = repository.is_shallow();
    if is_shallow && name != revision {
        return format!("the clone is shallow; run `git fetch --unshallow`, and fetch {name} if the clone lacks it");
    }
    let wanted = match name.strip_prefix("origin/") {
        Some(branch) => format!("{branch}:refs/remotes/origin/{branch}"),
        None if name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) => name.to_owned(),
        None => format!("{name}:{name}"),
    };
    format!("check the name, or run `git fetch {}origin {wanted}`", if is_shallow { "--depth=1 " } else { "" })
}

impl WithUntracked {
    fn holder_of(&self, path: &Path) -> &dyn Storage {
        let is_untracked = self.files.iter().any(|file| file == path) && self.tracked.kind(path).is_err();
        if is_untracked { &Disk } else { &self.tracked }
    }
}

impl Storage for WithUntracked {
    fn first_loss(&self) -> Option<Diagnostic> {
        self.tracked.first_loss()
    }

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
