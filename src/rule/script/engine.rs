//! The Rhai engine, and the state of the one call that a thread has under way.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use rhai::{Dynamic, Engine};

use super::guards::{self, Budget};
use super::handles::ObjectHandle;
use super::{api, report};
use crate::rule::{Found, Options};
use crate::words::printable;
use crate::workspace::Workspace;

thread_local! {
    static CURRENT: RefCell<Option<Call>> = const { RefCell::new(None) };
}

pub struct Call {
    pub budget: Budget,
    pub constants: Option<Arc<BTreeMap<String, Dynamic>>>,
    pub options: Option<Arc<Options>>,
    /// The object that is being checked, if it is one.
    pub subject: Option<ObjectHandle>,
    pub found: Vec<Found>,
}

impl Call {
    /// `allowance` is the number of operations that the size of the input adds to the budget.
    pub fn new(allowance: u64) -> Self {
        Self { budget: Budget::new(allowance), constants: None, options: None, subject: None, found: Vec::new() }
    }

    pub fn run<T>(self, script: impl FnOnce() -> T) -> (T, Vec<Found>) {
        CURRENT.set(Some(self));
        let outcome = script();
        (outcome, CURRENT.take().map(|call| call.found).unwrap_or_default())
    }

    pub fn with<T>(use_it: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        CURRENT.with_borrow_mut(|call| use_it(call.as_mut()?))
    }
}

pub fn new(rule_directories: &[PathBuf], workspace: &Arc<Workspace>) -> Engine {
    let mut engine = Engine::new();
    engine.register_global_module(api::module().into());
    engine.register_global_module(report::module().into());
    // Threads would share the interner, and Rhai sleeps for 10 ms whenever it finds a lock taken.
    engine.set_max_strings_interned(0);
    api::name_types(&mut engine);
    guards::install(&mut engine, rule_directories, workspace);
    engine.on_progress(|operations| {
        if !operations.is_multiple_of(guards::CHECK_EVERY) {
            return None;
        }
        Call::with(|call| call.budget.exceeded(operations)).map(Dynamic::from)
    });
    let print = |text: &str| _ = writeln!(anstream::stderr(), "script: {}", printable(text));
    engine.on_print(print).on_debug(move |text, _, _| print(text));
    // Rhai hides top-level constants from functions, which surprises everyone.
    #[expect(deprecated, reason = "marked so only to say that the API may change")]
    engine.on_var(|name, index, context| {
        let is_unresolved = index == 0 && !context.scope().contains(name);
        Ok(if is_unresolved { Call::with(|call| call.constants.as_ref()?.get(name).cloned()) } else { None })
    });
    engine
}
