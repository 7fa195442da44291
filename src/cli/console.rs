//! Standard output, standard error and progress.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anstream::adapter::StripBytes;
use anstream::{AutoStream, ColorChoice};
use indicatif::{ProgressBar, ProgressStyle};

use super::Status;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::output;
use crate::workspace::write_atomically;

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
    let write_to = |sink: &mut dyn Write| {
        let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, sink);
        if has_colour && !keeps_colour {
            write(&mut WithoutColour { sink: &mut buffered, state: StripBytes::new() })?;
        } else {
            write(&mut buffered)?;
        }
        buffered.flush()
    };
    let outcome = match file {
        None if keeps_colour => write_to(&mut anstream::stdout()),
        None => write_to(&mut io::stdout()),
        Some(file) => write_atomically(file, |file| write_to(file)),
    };
    match outcome {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(file.map_or_else(
            || Diagnostic::new(format!("standard output: {cause}")),
            |file| Diagnostic::in_file(file, &cause),
        )),
        _ => Ok(Status::Clean),
    }
}

/// anstream's own stream takes no borrowed writer.
struct WithoutColour<'a> {
    sink: &'a mut dyn Write,
    state: StripBytes,
}

impl Write for WithoutColour<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for text in self.state.strip_next(bytes) {
            self.sink.write_all(text)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// The columns that a table may take in `file`, or else on standard output.
pub fn width(file: Option<&Path>) -> usize {
    const WHEN_PIPED: usize = 100;
    let terminal = terminal_size::terminal_size_of(io::stdout()).filter(|_| file.is_none());
    terminal.map_or(WHEN_PIPED, |(columns, _)| columns.0.into())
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
                ProgressStyle::with_template("checking {wide_bar} {pos}/{len}")
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
            };
            let bar = self.bar.get_or_init(|| ProgressBar::new(0).with_style(style()));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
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
