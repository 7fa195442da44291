//! Standard output, standard error and progress.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice, StripStream};
use indicatif::{ProgressBar, ProgressStyle};

use super::Status;
use crate::diagnostic::{Error, InFile, Result};
use crate::discover::NO_OBJECT;
use crate::output;
use crate::report::{FileOutcome, Report};
use crate::text::{absolute, display_path, forget_input, is_input};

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
        Some(file) => Box::new(
            file.parent().map(std::fs::create_dir_all).transpose().and_then(|_| File::create(file)).in_file(file)?,
        ),
    };
    let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(BUFFER_BYTES, sink));
    let mut out = if has_colour && !keeps_colour { Box::new(StripStream::new(buffered)) } else { buffered };
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(file
                .map_or_else(|| Error::new(format!("standard output: {cause}")), |file| Error::in_file(file, &cause)))
        }
        _ => Ok(Status::Clean),
    }
}

pub fn refuse_to_overwrite_input(file: &Path, report: &Report) -> Result<()> {
    // An earlier report holds no object, and may be replaced.
    let is_no_input = |input: &&FileOutcome| input.skipped == Some(NO_OBJECT) && *input.path == display_path(file);
    if report.files.iter().any(|input| is_no_input(&input)) {
        forget_input(&absolute(file));
    }
    if is_input(file) {
        return Err(Error::in_file(file, "this is one of the files that were read").hint("write somewhere else"));
    }
    Ok(())
}

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Status> {
    emit(None, true, write)
}

pub fn error(error: &Error) {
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
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }
}
