//! Guards against mistakes in scripts. They are no sandbox.

use std::time::Duration;

use cpu_time::ThreadTime;
use rhai::{Array, Dynamic, Engine, EvalAltResult, FnPtr, ImmutableString, Map, Position};

pub const CHECK_EVERY: u64 = 16;
const BASE_OPERATIONS: u64 = 20_000_000;
/// Some operations copy a whole value, so their count alone does not bound the time. The clock is
/// the thread's own, so a busy machine does not run it down.
const BASE_TIME: Duration = Duration::from_secs(4);
const NANOSECONDS_PER_EXTRA_OPERATION: u64 = 200;
const STRING_BYTES: usize = 8 << 20;
const COLLECTION_ITEMS: usize = 300_000;
const CALL_DEPTH: usize = 48;
const EXPRESSION_DEPTH: usize = 128;
const JSON_DEPTH: usize = 1000;
pub const REPORTS_PER_CALL: usize = 100_000;

pub type Fallible<T> = Result<T, Box<EvalAltResult>>;

/// An error that `try` cannot catch.
pub fn fatal<T>(reason: impl Into<String>) -> Fallible<T> {
    Err(EvalAltResult::ErrorTerminated(reason.into().into(), Position::NONE).into())
}

pub struct Budget {
    allowance: u64,
    /// Started late, as nearly all calls end before the clock is worth reading.
    started: Option<ThreadTime>,
}

impl Budget {
    pub fn new(allowance: u64) -> Self {
        Self { allowance, started: None }
    }

    pub fn check_operations(&self, operations: u64) -> Option<&'static str> {
        if operations > BASE_OPERATIONS + self.allowance {
            return Some("it ran past its limit of operations; is there an endless loop?");
        }
        None
    }

    pub fn check_time(&mut self) -> Option<&'static str> {
        let allowed = BASE_TIME + Duration::from_nanos(self.allowance.saturating_mul(NANOSECONDS_PER_EXTRA_OPERATION));
        if self.started.get_or_insert_with(ThreadTime::now).elapsed() > allowed {
            return Some("it ran past its limit of CPU time; is there an endless loop?");
        }
        None
    }
}

pub fn set_limits(engine: &mut Engine) {
    engine.set_max_string_size(STRING_BYTES).set_max_array_size(COLLECTION_ITEMS).set_max_map_size(COLLECTION_ITEMS);
    // Set here because Rhai's defaults differ between debug and release builds.
    engine.set_max_call_levels(CALL_DEPTH).set_max_expr_depths(EXPRESSION_DEPTH, EXPRESSION_DEPTH);
    engine.disable_symbol("eval");
}

/// Replaces the Rhai functions that could crash the process before the watchdog acts, or that wait
/// without using the CPU time that it measures.
pub fn replace_functions(engine: &mut Engine) {
    engine.register_fn("to_json", to_json);
    engine.register_fn("sleep", |_: i64| fatal::<()>("a rule cannot sleep"));
    engine.register_fn("sleep", |_: f64| fatal::<()>("a rule cannot sleep"));
    engine.register_fn("replace", |text: &mut ImmutableString, find: &str, with: &str| replace(text, find, with));
    engine.register_fn("replace", |text: &mut ImmutableString, find: char, with: &str| {
        replace(text, &find.to_string(), with)
    });
}

/// Rhai's own checks the size only after it has allocated the result.
fn replace(text: &mut ImmutableString, find: &str, with: &str) -> Fallible<()> {
    if text.matches(find).count().saturating_mul(with.len()) > STRING_BYTES {
        return Err(EvalAltResult::ErrorDataTooLarge("Length of string".to_owned(), Position::NONE).into());
    }
    *text = text.replace(find, with).into();
    Ok(())
}

/// Rhai's own follows a closure into the map that holds it, without end.
fn to_json(map: &mut Map) -> Fallible<String> {
    if map.values().any(|value| is_deeper_than(value, JSON_DEPTH)) {
        return Err("this map holds itself, or nests too deep for JSON".into());
    }
    Ok(rhai::format_map_as_json(map))
}

fn is_deeper_than(value: &Dynamic, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return true };
    if value.is_locked() {
        true
    } else if let Some(map) = value.read_lock::<Map>() {
        map.values().any(|inner| is_deeper_than(inner, depth))
    } else if let Some(items) = value.read_lock::<Array>() {
        items.iter().any(|inner| is_deeper_than(inner, depth))
    } else if let Some(closure) = value.read_lock::<FnPtr>() {
        closure.iter_curry().any(|inner| is_deeper_than(inner, depth))
    } else {
        false
    }
}
