//! Runs helm or kustomize in a temporary directory, with no credentials and with limits.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use tempfile::TempDir;

use super::Stop;
use crate::base::diagnostic::Diagnostic;
use crate::base::words::shorten;

pub const OUTPUT_BYTES: usize = 32 << 20;
const MEMORY_BYTES: u64 = 1 << 30;
const REASON_CHARACTERS: usize = 400;

/// A download needs these to get out of a company's network. No template runs during one.
const NETWORK_VARIABLES: [&str; 7] =
    ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR", "SYSTEMROOT"];

/// The working directory and the home of one run. It is removed when this is dropped.
pub struct Sandbox {
    directory: TempDir,
    time_limit: Duration,
    pub may_download: bool,
}

impl Sandbox {
    pub(super) fn new(time_limit: Duration) -> Result<Self, Stop> {
        Ok(Self { directory: TempDir::with_prefix("addonlint-")?, time_limit, may_download: false })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Returns what the program printed.
    pub(super) fn run(&self, program: &str, arguments: &[String]) -> Result<String, Stop> {
        let mut errors = tempfile::tempfile_in(self.path())?;
        let mut command = Command::new(find_on_path(program)?);
        command.args(arguments).current_dir(self.path()).env_clear().env("HELM_NO_PLUGINS", "1");
        command.envs(["HOME", "TMPDIR", "APPDATA", "TEMP"].map(|name| (name, self.path())));
        if self.may_download {
            command.envs(NETWORK_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        }
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn();
        let mut child = spawned.map_err(|cause| Diagnostic::new(format!("{program} could not be started: {cause}")))?;
        limit_memory(&child);
        let output = self.read_output(&mut child, program);
        if output.is_err() {
            _ = child.kill();
        }
        let (status, output) = (child.wait()?, output?);
        if status.success() {
            return Ok(String::from_utf8_lossy(&output).into_owned());
        }
        let mut message = Vec::new();
        errors.rewind()?;
        errors.take(OUTPUT_BYTES as u64).read_to_end(&mut message)?;
        let message = String::from_utf8_lossy(&message);
        // Both programs refuse with status 1. Go itself ends with 2 when it is out of memory.
        if status.code() != Some(1) {
            let problem = format!("{program} crashed, or needed more than {} MiB of memory", MEMORY_BYTES >> 20);
            return Err(Diagnostic::new(problem).help("look for a loop in the template").into());
        }
        Err(Stop::Refused(self.reason_in(&message)))
    }

    fn read_output(&self, child: &mut Child, program: &str) -> Result<Vec<u8>, Stop> {
        let (sender, receiver) = mpsc::channel();
        if let Some(pipe) = child.stdout.take() {
            std::thread::spawn(move || {
                let mut output = Vec::new();
                sender.send(pipe.take(OUTPUT_BYTES as u64 + 1).read_to_end(&mut output).map(|_| output))
            });
        }
        let output = receiver.recv_timeout(self.time_limit).map_err(|_| too_slow(program, self.time_limit))??;
        if output.len() > OUTPUT_BYTES {
            return Err(Diagnostic::new(format!("{program} printed more than {} MiB", OUTPUT_BYTES >> 20)).into());
        }
        Ok(output)
    }

    /// The error on one line, without the warnings before it or the advice on flags after it. The
    /// temporary path is left out, so that two runs give the same text.
    fn reason_in(&self, message: &str) -> String {
        let error = message.split_once("Error: ").map_or(message, |(_, error)| error);
        let error = error.split("Use --debug").next().unwrap_or(error);
        let mut reason = error.split_whitespace().collect::<Vec<_>>().join(" ");
        for directory in self.path().canonicalize().iter().map(PathBuf::as_path).chain([self.path()]) {
            reason = reason.replace(&format!("{}/", directory.display()), "");
        }
        shorten(&reason, REASON_CHARACTERS).into_owned()
    }
}

pub fn too_slow(what: &str, time_limit: Duration) -> Diagnostic {
    Diagnostic::new(format!("{what} did not finish within {} s", time_limit.as_secs()))
        .help("look for a loop in the template, or raise --render-timeout")
}

/// A relative entry of PATH is passed over, as it would find a program of the repository.
fn find_on_path(program: &str) -> Result<PathBuf, Diagnostic> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&path).map(|directory| directory.join(program));
    candidates
        .find_map(|file| {
            Some(file.with_extension(std::env::consts::EXE_EXTENSION))
                .filter(|file| file.is_absolute() && file.is_file())
        })
        .ok_or_else(|| Diagnostic::new(format!("{program} is not on PATH")).help("install it, or leave out --render"))
}

/// Go reserves far more address space than it uses, so the limit is on data and not on that.
#[cfg(target_os = "linux")]
fn limit_memory(child: &Child) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let limit = Rlimit { current: Some(MEMORY_BYTES), maximum: Some(MEMORY_BYTES) };
    // This fails only if the child has ended, or already has a lower limit.
    _ = prlimit(Some(Pid::from_child(child)), Resource::Data, limit);
}

/// Other systems cannot limit a running process, so only the time limit holds there.
#[cfg(not(target_os = "linux"))]
fn limit_memory(_: &Child) {}
