//! Bounds a call of a user's script from another thread, whatever function the call is in.
//!
//! Rhai checks its own limits between steps, and only on the values that it knows how to measure.
//! A step that never returns cannot be interrupted, so the watchdog ends the process.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use rhai::Position;

use crate::base::diagnostic::Diagnostic;
use crate::base::limits::SCRIPT_BYTES;
use crate::base::words::printable;

const ROUND: Duration = Duration::from_millis(10);
const LONGEST_STEP: Duration = Duration::from_secs(4);

/// The smallest that Linux has. With larger pages, a script is charged too little, never too much.
const PAGE_BYTES: usize = 4096;
/// Where a thread's own memory cannot be told, the limit leaves room for all the other threads.
const PROCESS_BYTES: usize = 16 * SCRIPT_BYTES;

thread_local! {
    /// The file in which Linux counts the pages that this thread has touched for the first time.
    static THREAD_STATISTICS: Option<Arc<Path>> =
        std::fs::canonicalize("/proc/thread-self/stat").ok().map(Arc::from);
}

static WATCHED: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

/// One call, and where it stands. It is watched for as long as it lives.
pub struct Watch {
    /// What its errors start with.
    context: String,
    path: Mutex<String>,
    line: AtomicU32,
    column: AtomicU32,
    /// Set by each step, and cleared by each round of the watchdog.
    has_stepped: AtomicBool,
}

struct Entry {
    watch: Weak<Watch>,
    thread_statistics: Option<Arc<Path>>,
    /// That of the process, and that of the call's thread, in the first round that saw the call.
    first_memory: Option<(usize, Option<usize>)>,
    last_step: Option<Moment>,
}

/// A step is too long only if both clocks say so. Wall time also passes while a busy machine runs
/// other processes, and the process's CPU time also grows with its other threads.
#[derive(Clone, Copy)]
struct Moment {
    wall: Instant,
    cpu: ProcessTime,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watch {
    pub fn start(path: &str, context: String) -> Arc<Self> {
        static WATCHDOG: Once = Once::new();
        // Without the thread, Rhai's own limits still hold.
        WATCHDOG.call_once(|| _ = std::thread::Builder::new().spawn(patrol));
        let watch = Arc::new(Self {
            context,
            path: Mutex::new(path.to_owned()),
            line: AtomicU32::new(0),
            column: AtomicU32::new(0),
            has_stepped: AtomicBool::new(true),
        });
        let mut watched = lock(&WATCHED);
        watched.retain(|entry| entry.watch.strong_count() > 0);
        watched.push(Entry {
            watch: Arc::downgrade(&watch),
            thread_statistics: THREAD_STATISTICS.with(Clone::clone),
            first_memory: None,
            last_step: None,
        });
        watch
    }

    /// Returns whether this is the first step since the watchdog last looked.
    pub fn step(&self, path: Option<&str>, position: Position) -> bool {
        if let (Some(path), Some(line)) = (path, position.line()) {
            let mut known = lock(&self.path);
            if *known != path {
                path.clone_into(&mut known);
            }
            self.line.store(line as u32, Relaxed);
            self.column.store(position.position().unwrap_or(1) as u32, Relaxed);
        }
        !self.has_stepped.swap(true, Relaxed)
    }

    /// At the last step.
    pub fn error(&self, cause: &str) -> Diagnostic {
        let path = lock(&self.path);
        Diagnostic::new(match self.line.load(Relaxed) {
            0 => format!("{path}: {}: {cause}", self.context),
            line => format!("{path}:{line}:{}: {}: {cause}", self.column.load(Relaxed), self.context),
        })
    }
}

/// All the memory that a thread has ever taken from the system, going by its minor page faults.
fn bytes_touched(statistics: &Path) -> Option<usize> {
    // The count is the eighth field after the thread's name, which may itself hold spaces.
    let text = std::fs::read_to_string(statistics).ok()?;
    Some(text.rsplit_once(") ")?.1.split(' ').nth(7)?.parse::<usize>().ok()? * PAGE_BYTES)
}

impl Entry {
    /// Other threads parse files meanwhile, so the process's growth alone proves nothing. Nor does
    /// the thread's count alone, as that never falls.
    fn has_outgrown_its_limit(&mut self, process_bytes: usize) -> bool {
        let thread_bytes = self.thread_statistics.as_deref().and_then(bytes_touched);
        let (first_of_process, first_of_thread) = *self.first_memory.get_or_insert((process_bytes, thread_bytes));
        let growth = process_bytes.saturating_sub(first_of_process);
        match thread_bytes.zip(first_of_thread) {
            Some((now, first)) => growth.min(now - first) > SCRIPT_BYTES,
            None => growth > PROCESS_BYTES,
        }
    }

    fn fault(&mut self, memory: usize, now: Moment) -> Option<Diagnostic> {
        let watch = self.watch.upgrade()?;
        if self.has_outgrown_its_limit(memory) {
            return Some(watch.error("it ran past its limit of memory; does a value grow without end?"));
        }
        if watch.has_stepped.swap(false, Relaxed) {
            self.last_step = Some(now);
        }
        let since = self.last_step?;
        if (now.wall - since.wall).min(now.cpu.duration_since(since.cpu)) > LONGEST_STEP {
            return Some(watch.error("it ran past its limit of CPU time, in a call that does not return"));
        }
        None
    }
}

fn patrol() {
    loop {
        std::thread::sleep(ROUND);
        let memory = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem);
        let now = Moment { wall: Instant::now(), cpu: ProcessTime::now() };
        if let Some(error) = lock(&WATCHED).iter_mut().find_map(|entry| entry.fault(memory, now)) {
            _ = writeln!(std::io::stderr(), "error: {}", printable(&error.problem));
            std::process::exit(2);
        }
    }
}
