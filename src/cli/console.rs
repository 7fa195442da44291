//! Standard output, standard error and progress.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice, StripStream};
use indicatif::{ProgressBar, ProgressStyle};

use super::Status;
use crate::diagnostic::{Diagnostic, InFile, Result};
use crate::output;

const BUFFER_BYTES: usize = 64 << 10;
const QUIET_TIME: Duration = Duration::from_millis(300);

/// Prints results, to `file` or standard output. A closed pipe is no error.
pub fn emit(
    file: Option<&Path>,
    has_colour: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Status> {
    let file = file.filter(|file| *file != Path::new("-"));
    let keeps_colour = file.is_none() && AutoStream::choice(&io::stdout()) != ColorChoice::Never;
    let sink: Box<dyn Write> = match file {
        None if keeps_colour => Box::new(anstream::stdout()),
        None => Box::new(io::stdout()),
        Some(file) => Box::new(create(file).in_file(file)?),
    };
    let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(BUFFER_BYTES, sink));
    let mut out = if has_colour && !keeps_colour { Box::new(StripStream::new(buffered)) } else { buffered };
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(file.map_or_else(
            || Diagnostic::new(format!("standard output: {cause}")),
            |file| Diagnostic::in_file(file, &cause),
        )),
        _ => Ok(Status::Clean),
    }
}

fn create(file: &Path) -> io::Result<File> {
    if let Some(directory) = file.parent() {
        std::fs::create_dir_all(directory)?;
    }
    File::create(file)
}

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Status> {
    emit(None, true, write)
}

pub fn error(error: &Diagnostic) {
    _ = output::write_error(error, &mut anstream::stderr());
}

pub fn say(label: &str, text: &str) {
    _ = output::write_notice(label, text, &mut anstream::stderr());
}

/// A bar that appears on a terminal, once a scan has gone on for a while.
pub struct Progress {
    started: Option<Instant>,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new() -> Self {
        Self { started: io::stderr().is_terminal().then(Instant::now), bar: OnceLock::new() }
    }

    pub fn update(&self, done: usize, total: usize) {
        if self.started.is_some_and(|started| started.elapsed() > QUIET_TIME) {
            let style = || {
                ProgressStyle::with_template("checking {wide_bar} {pos}/{len} files")
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
            };
            self.bar.get_or_init(|| ProgressBar::new(total as u64).with_style(style())).set_position(done as u64);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
        }
    }
}
