//! git's plumbing. These commands read objects only: no index, hook or filter.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::base::limits::{FILE_BYTES, Limit};

pub struct Repository {
    pub root: PathBuf,
}

/// One line of `git ls-tree`.
pub struct TreeEntry {
    pub mode: String,
    pub id: String,
    /// From the root.
    pub path: String,
}

/// One line of `git ls-files --stage`.
pub struct IndexEntry {
    pub id: String,
    pub is_submodule: bool,
    /// A sparse checkout leaves it out of the work tree.
    pub is_skipped: bool,
}

pub const SUBMODULE_MODE: &str = "160000";

/// That of the remote `origin`, or else the branch that is checked out.
pub fn default_branch(root: &Path) -> Option<String> {
    let repository = Repository { root: root.to_owned() };
    let target_of = |name| repository.ask(&["symbolic-ref", "--quiet", "--short", name]).ok().flatten();
    let of_remote =
        target_of("refs/remotes/origin/HEAD").and_then(|name| Some(name.strip_prefix("origin/")?.to_owned()));
    let usual =
        || ["main", "master"].into_iter().find(|name| repository.commit_of(name).is_ok_and(|commit| commit.is_some()));
    Some(of_remote.or_else(|| usual().map(str::to_owned)).or_else(|| target_of("HEAD"))?.trim().to_owned())
}

/// A running `git cat-file --batch`.
pub struct Blobs(Mutex<Batch>);

struct Batch {
    process: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Repository {
    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // In a hook, these would point a submodule's git at the outer repository.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(variable);
        }
        // A partial clone fetches what it lacks, and must not wait for a password to do so.
        command.env("GIT_TERMINAL_PROMPT", "0");
        command.current_dir(&self.root).args(arguments).stdin(Stdio::null());
        command
    }

    /// `None` if git fails with no message, as it does for a name that it does not know.
    fn ask(&self, arguments: &[&str]) -> io::Result<Option<String>> {
        let answer = self.git(arguments).output();
        let answer = answer.map_err(|cause| io::Error::other(format!("cannot run git: {cause}")))?;
        if answer.status.success() {
            return Ok(Some(String::from_utf8_lossy(&answer.stdout).into_owned()));
        }
        match String::from_utf8_lossy(&answer.stderr).lines().next() {
            Some(complaint) => Err(io::Error::other(format!("git says: {complaint}"))),
            None => Ok(None),
        }
    }

    /// The id of the commit that a revision names, if this clone has it. `A...B` names the commit at
    /// which the two parted, and either may be left out for `HEAD`, as in `git diff`.
    pub fn commit_of(&self, revision: &str) -> io::Result<Option<String>> {
        let id = if let Some((left, right)) = revision.split_once("...") {
            let side = |name: &str| self.commit_of(if name.is_empty() { "HEAD" } else { name });
            let (Some(left), Some(right)) = (side(left)?, side(right)?) else { return Ok(None) };
            self.ask(&["merge-base", &left, &right])?
        } else {
            self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])?
        };
        Ok(id.map(|id| id.trim().to_owned()))
    }

    /// Whether the commit has changes that `HEAD` lacks. A shallow clone cannot tell.
    pub fn is_ahead_of_head(&self, commit: &str) -> bool {
        self.commit_of(&format!("{commit}...")).is_ok_and(|parting| parting.is_some_and(|parting| parting != commit))
    }

    /// The entries of the index that are no plain files of the work tree, by their paths from the root.
    pub fn submodules_and_skipped_files(&self) -> io::Result<HashMap<String, IndexEntry>> {
        let listing = self.ask(&["-c", "core.fsmonitor=false", "ls-files", "-t", "--stage", "-z"])?.unwrap_or_default();
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let mut facts = facts.split(' ');
            let (is_skipped, is_submodule) = (facts.next()? == "S", facts.next()? == SUBMODULE_MODE);
            let id = facts.next().filter(|_| is_skipped || is_submodule)?.to_owned();
            Some((path.to_owned(), IndexEntry { id, is_submodule, is_skipped }))
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    pub fn is_shallow(&self) -> bool {
        self.ask(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer.as_deref() == Some("true\n"))
    }

    /// At every depth, directories included.
    pub fn entries(&self, commit: &str) -> io::Result<Vec<TreeEntry>> {
        let listing = self.ask(&["ls-tree", "-r", "-t", "-z", "--full-tree", commit])?;
        let listing = listing.ok_or_else(|| io::Error::other("git cannot list its files"))?;
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let [mode, _, id] = facts.split(' ').collect::<Vec<_>>()[..] else { return None };
            Some(TreeEntry { mode: mode.to_owned(), id: id.to_owned(), path: path.to_owned() })
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    pub fn blobs(&self) -> io::Result<Blobs> {
        let mut command = self.git(&["cat-file", "--batch"]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (Some(questions), Some(answers)) = (process.stdin.take(), process.stdout.take()) else {
            return Err(io::Error::other("git has no pipes"));
        };
        Ok(Blobs(Mutex::new(Batch { process, questions, answers: BufReader::new(answers) })))
    }

    pub fn is_at(directory: &Path) -> bool {
        directory.join(".git").exists()
    }
}

impl Blobs {
    pub fn read(&self, id: &str) -> io::Result<Vec<u8>> {
        let mut batch = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        batch.questions.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        batch.answers.read_line(&mut header)?;
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or_else(|| io::Error::other("git does not have it"))?;
        // A line break follows the contents.
        let mut answer = (&mut batch.answers).take(size + 1);
        if size > FILE_BYTES {
            io::copy(&mut answer, &mut io::sink())?;
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, Limit::FileSize));
        }
        let mut bytes = vec![0; size as usize + 1];
        answer.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
