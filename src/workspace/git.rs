//! git's plumbing. These commands read objects only: no index, hook or filter.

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

    /// The id of the tree that a revision names, if this clone has it.
    pub fn tree_of(&self, revision: &str) -> io::Result<Option<String>> {
        let id =
            self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])?;
        Ok(id.map(|id| format!("{}^{{tree}}", id.trim())))
    }

    pub fn is_shallow(&self) -> bool {
        self.ask(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer.as_deref() == Some("true\n"))
    }

    /// At every depth, directories included.
    pub fn entries(&self, tree: &str) -> io::Result<Vec<TreeEntry>> {
        let listing = self.ask(&["ls-tree", "-r", "-t", "-z", "--full-tree", tree])?;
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
        let size = size.ok_or_else(|| io::Error::other("this clone lacks the file's contents"))?;
        // A line break follows the contents.
        let mut answer = (&mut batch.answers).take(size + 1);
        if size > FILE_BYTES {
            io::copy(&mut answer, &mut io::sink())?;
            return Err(io::Error::other(Limit::FileSize));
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
