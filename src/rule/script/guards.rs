//! Guards against mistakes in scripts. They are no sandbox.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cpu_time::ThreadTime;
use rhai::{Dynamic, Engine, EvalAltResult, ImmutableString, Module, ModuleResolver, Position, Scope, Shared};

use super::ENDING;
use crate::text::display_path;
use crate::workspace::Workspace;

pub const CHECK_EVERY: u64 = 16;
const BASE_OPERATIONS: u64 = 20_000_000;
/// Some operations copy a whole value, so their count alone does not bound the time. The clock is
/// the thread's own, so a busy machine does not run it down.
const BASE_TIME: Duration = Duration::from_secs(4);
const NANOSECONDS_PER_EXTRA_OPERATION: u64 = 200;
const STRING_BYTES: usize = 8 << 20;
const COLLECTION_ITEMS: usize = 300_000;
const CALL_DEPTH: usize = 48;
const IMPORT_DEPTH: usize = 16;
pub const REPORTS_PER_CALL: usize = 100_000;

pub type Fallible<T> = Result<T, Box<EvalAltResult>>;

/// An error that `try` cannot catch.
pub fn fatal<T>(reason: impl Into<String>) -> Fallible<T> {
    Err(EvalAltResult::ErrorTerminated(reason.into().into(), Position::NONE).into())
}

pub struct Budget {
    allowance: u64,
    checks: u64,
    /// Started late, as nearly all calls end before the clock is worth reading.
    started: Option<ThreadTime>,
}

impl Budget {
    pub fn new(allowance: u64) -> Self {
        Self { allowance, checks: 0, started: None }
    }

    pub fn exceeded(&mut self, operations: u64) -> Option<&'static str> {
        self.checks += 1;
        if operations > BASE_OPERATIONS + self.allowance {
            return Some("it ran past its limit of operations; is there an endless loop?");
        }
        if !self.checks.is_multiple_of(32) {
            return None;
        }
        let allowed = BASE_TIME + Duration::from_nanos(self.allowance.saturating_mul(NANOSECONDS_PER_EXTRA_OPERATION));
        if self.started.get_or_insert_with(ThreadTime::now).elapsed() > allowed {
            return Some("it ran past its limit of CPU time; does a value grow without end?");
        }
        None
    }
}

pub fn install(engine: &mut Engine, rule_directories: &[PathBuf], workspace: &Arc<Workspace>) {
    engine.set_max_string_size(STRING_BYTES).set_max_array_size(COLLECTION_ITEMS).set_max_map_size(COLLECTION_ITEMS);
    // Set here because Rhai's defaults differ between debug and release builds.
    engine.set_max_call_levels(CALL_DEPTH).set_max_expr_depths(128, 128);
    engine.disable_symbol("eval");
    engine.register_fn("sleep", |_: i64| fatal::<()>("a rule cannot sleep"));
    engine.register_fn("sleep", |_: f64| fatal::<()>("a rule cannot sleep"));
    engine.register_fn("replace", |text: &mut ImmutableString, find: &str, with: &str| replace(text, find, with));
    engine.register_fn("replace", |text: &mut ImmutableString, find: char, with: &str| {
        replace(text, &find.to_string(), with)
    });
    let directories = rule_directories.iter().map(|directory| workspace.real_path(directory)).collect();
    engine.set_module_resolver(Helpers { directories, workspace: Arc::clone(workspace), loaded: Mutex::default() });
}

/// Rhai's own checks the size only after it has allocated the result.
fn replace(text: &mut ImmutableString, find: &str, with: &str) -> Fallible<()> {
    if text.matches(find).count().saturating_mul(with.len()) > STRING_BYTES {
        return Err(EvalAltResult::ErrorDataTooLarge("Length of string".to_owned(), Position::NONE).into());
    }
    *text = text.replace(find, with).into();
    Ok(())
}

/// Resolves `import` within the rule directories only.
struct Helpers {
    directories: Vec<PathBuf>,
    workspace: Arc<Workspace>,
    loaded: Mutex<HashMap<PathBuf, Shared<Module>>>,
}

impl Helpers {
    fn find(&self, importer: Option<&str>, name: &str) -> Option<PathBuf> {
        let file = PathBuf::from(format!("{}.{ENDING}", name.trim_end_matches(".rhai")));
        if file.components().any(|part| matches!(part, Component::RootDir | Component::Prefix(_))) {
            return None;
        }
        let beside = importer.and_then(|importer| Path::new(importer).parent());
        let candidates = beside
            .into_iter()
            .chain(self.directories.iter().map(PathBuf::as_path))
            .map(|base| self.workspace.real_path(&base.join(&file)));
        candidates.into_iter().find(|path| {
            self.workspace.is_file(path) && self.directories.iter().any(|directory| path.starts_with(directory))
        })
    }
}

impl ModuleResolver for Helpers {
    fn resolve(
        &self,
        engine: &Engine,
        importer: Option<&str>,
        name: &str,
        position: Position,
    ) -> Fallible<Shared<Module>> {
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
        let refuse = |reason: String| Box::new(EvalAltResult::ErrorTerminated(Dynamic::from(reason), position));
        let path = self
            .find(importer, name)
            .ok_or_else(|| refuse(format!("cannot import {name:?}: it is not in the rule directories")))?;
        let loaded = || self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = loaded().get(&path) {
            return Ok(Shared::clone(module));
        }
        if DEPTH.get() >= IMPORT_DEPTH {
            return Err(refuse(format!("cannot import {name:?}: the imports form a circle")));
        }
        let shown = display_path(&path);
        let in_module =
            |error: Box<EvalAltResult>| Box::new(EvalAltResult::ErrorInModule(shown.clone(), error, position));
        let mut ast = engine
            .compile(self.workspace.read(&path).map_err(|error| refuse(error.to_string()))?.as_str())
            .map_err(|error| in_module(error.into()))?;
        ast.set_source(shown.as_str());
        DEPTH.set(DEPTH.get() + 1);
        let module = Module::eval_ast_as_new(Scope::new(), &ast, engine);
        DEPTH.set(DEPTH.get() - 1);
        Ok(Shared::clone(loaded().entry(path).or_insert(module.map_err(in_module)?.into())))
    }
}
