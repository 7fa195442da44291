//! Runs `ansible-playbook`.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

const PROGRAM: &str = "ansible-playbook";
const GRACE: Duration = Duration::from_secs(2);

/// The user's ansible.cfg still counts, for its vault and collection settings. These outrank it,
/// so that nothing is cached or logged, and so that the output can be read.
const SETTINGS: [(&str, &str); 19] = [
    ("ANSIBLE_CACHE_PLUGIN", "memory"),
    ("ANSIBLE_CALLBACKS_ENABLED", "default"),
    ("ANSIBLE_CALLBACK_FORMAT_PRETTY", "true"),
    ("ANSIBLE_CALLBACK_RESULT_FORMAT", "json"),
    ("ANSIBLE_DEPRECATION_WARNINGS", "false"),
    ("ANSIBLE_DISPLAY_OK_HOSTS", "true"),
    ("ANSIBLE_FORCE_COLOR", "false"),
    ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true"),
    ("ANSIBLE_INVENTORY_CACHE", "false"),
    ("ANSIBLE_INVENTORY_ENABLED", "script,auto,yaml,ini,toml"),
    ("ANSIBLE_LOG_PATH", "/dev/null"),
    ("ANSIBLE_NOCOWS", "true"),
    ("ANSIBLE_NO_LOG", "false"),
    ("ANSIBLE_RETRY_FILES_ENABLED", "false"),
    ("ANSIBLE_STDOUT_CALLBACK", "default"),
    ("ANSIBLE_STRATEGY", "linear"),
    ("ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "ignore"),
    ("ANSIBLE_VERBOSITY", "0"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

enum Event {
    Line(String),
    Closed,
    Interrupted,
}

pub struct Runner {
    sender: Sender<Event>,
    events: Receiver<Event>,
    merges_hashes: bool,
}

impl Runner {
    /// From here on, Ctrl-C gives an `Interrupted` error, so that temporary files are removed.
    pub fn new(merges_hashes: bool) -> io::Result<Self> {
        let (sender, events) = mpsc::channel();
        let on_signal = sender.clone();
        ctrlc::set_handler(move || _ = on_signal.send(Event::Interrupted)).map_err(io::Error::other)?;
        Ok(Self { sender, events, merges_hashes })
    }

    /// Returns whether Ansible succeeded. `scratch` takes its temporary files.
    pub fn run(&self, arguments: &[OsString], scratch: &Path, mut on_line: impl FnMut(String)) -> io::Result<bool> {
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(PROGRAM);
        command
            .args(arguments)
            .envs(SETTINGS)
            .env("ANSIBLE_LOCAL_TEMP", scratch)
            .stdout(writer.try_clone()?)
            .stderr(writer);
        if self.merges_hashes {
            command.env("ANSIBLE_HASH_BEHAVIOUR", "merge");
        }
        // A group of its own can be ended whole, but cannot read a password from the terminal.
        let prompts = arguments
            .iter()
            .any(|argument| argument == "--ask-vault-pass" || argument.to_string_lossy().ends_with("prompt"));
        if !prompts {
            command.process_group(0).stdin(Stdio::null());
        }
        let mut child = command.spawn()?;
        drop(command);

        let sender = self.sender.clone();
        std::thread::spawn(move || {
            let lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            for line in lines {
                _ = sender.send(Event::Line(String::from_utf8_lossy(&line).into_owned()));
            }
            _ = sender.send(Event::Closed);
        });
        loop {
            match self.events.recv() {
                Ok(Event::Line(line)) => on_line(line),
                Ok(Event::Closed) => return Ok(child.wait()?.success()),
                Ok(Event::Interrupted) | Err(_) => {
                    self.end(&mut child, !prompts)?;
                    return Err(io::ErrorKind::Interrupted.into());
                }
            }
        }
    }

    /// The child is reaped last, so that its id cannot have passed to another process.
    fn end(&self, child: &mut Child, has_own_group: bool) -> io::Result<()> {
        let (id, signal) = (Pid::from_child(child), if has_own_group { kill_process_group } else { kill_process });
        _ = signal(id, Signal::TERM);
        let deadline = Instant::now() + GRACE;
        while self
            .events
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            .is_ok_and(|event| !matches!(event, Event::Closed))
        {}
        _ = signal(id, Signal::KILL);
        child.wait().map(drop)
    }
}
