//! The Rhai engine, and the state of the one call that a thread has under way.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Once};

use rhai::debugger::{DebuggerCommand, DebuggerEvent};
use rhai::{Dynamic, Engine};

use super::guards::{self, Budget};
use super::handles::ObjectHandle;
use super::helpers::Helpers;
use super::watchdog::Watch;
use super::{api, report};
use crate::base::words::printable;
use crate::rule::{Found, Options, Violation};
use crate::workspace::Workspace;

thread_local! {
    static CURRENT: RefCell<Option<Call>> = const { RefCell::new(None) };
}

pub type Constants = BTreeMap<String, Dynamic>;

pub struct Call {
    pub budget: Budget,
    pub watch: Option<Arc<Watch>>,
    /// The rule's top-level constants. `None` if its top level runs before each call and sets them.
    pub constants: Option<Arc<Constants>>,
    pub options: Option<Arc<Options>>,
    /// The object that is being checked, if it is one.
    pub subject: Option<ObjectHandle>,
    pub found: Vec<Found>,
    /// The first field of each predicted addon that the script read, and that is not predicted.
    pub unpredicted_reads: Vec<(ObjectHandle, String)>,
}

impl Call {
    /// `allowance` is the number of operations that the size of the input adds to the budget.
    pub fn new(allowance: u64) -> Self {
        Self {
            budget: Budget::new(allowance),
            watch: None,
            constants: None,
            options: None,
            subject: None,
            found: Vec::new(),
            unpredicted_reads: Vec::new(),
        }
    }

    pub fn run<T>(self, script: impl FnOnce() -> T) -> (T, Vec<Found>) {
        CURRENT.set(Some(self));
        let outcome = script();
        (outcome, CURRENT.take().map(Self::into_found).unwrap_or_default())
    }

    /// Returns what the script reported. If it read a field that is not predicted, its silence
    /// about that addon proves nothing. A violation with no message tells the filter, which prints
    /// a notice.
    fn into_found(mut self) -> Vec<Found> {
        for (handle, field) in self.unpredicted_reads {
            let violation = Violation { unpredicted_field: Some(field), ..Violation::new(handle.object.root(), "") };
            self.found.push(Found::In(handle.index(), violation));
        }
        self.found
    }

    pub fn unpredicted_read_of(&self, handle: &ObjectHandle) -> Option<String> {
        let mut reads = self.unpredicted_reads.iter();
        reads.find(|(other, _)| Arc::ptr_eq(&other.object, &handle.object)).map(|(_, field)| field.clone())
    }

    /// Runs `action` on this thread's current call. `None` if no script is running.
    pub fn with<T>(action: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        CURRENT.with_borrow_mut(|call| action(call.as_mut()?))
    }
}

/// An engine without the watchdog, for the shipped rules.
pub fn new() -> Engine {
    let mut engine = Engine::new();
    engine.register_global_module(api::module().into());
    engine.register_global_module(report::module().into());
    // Threads would share the interner, and Rhai sleeps for 10 ms whenever it finds a lock taken.
    engine.set_max_strings_interned(0);
    api::name_types(&mut engine);
    guards::set_limits(&mut engine);
    engine.on_progress(|operations| {
        if !operations.is_multiple_of(guards::CHECK_EVERY) {
            return None;
        }
        Call::with(|call| call.budget.check_operations(operations)).map(Dynamic::from)
    });
    let print = |text: &str| _ = writeln!(anstream::stderr(), "script: {}", printable(text));
    engine.on_print(print).on_debug(move |text, _, _| print(text));
    // Rhai hides top-level constants from functions, which surprises everyone.
    #[expect(deprecated, reason = "marked so only to say that the API may change")]
    engine.on_var(|name, index, context| {
        if index != 0 || context.scope().contains(name) {
            return Ok(None);
        }
        // These are the constants of the file that defines the running function.
        Ok(match &context.global_runtime_state().constants {
            Some(constants) => constants.read().ok().and_then(|constants| constants.get(name).cloned()),
            None => Call::with(|call| call.constants.as_ref()?.get(name).cloned()),
        })
    });
    engine
}

/// An engine for users' scripts. It reports each step to the watchdog, through Rhai's debugger
/// hook.
pub fn watched(rule_directories: &[PathBuf], workspace: &Arc<Workspace>) -> Engine {
    let mut engine = new();
    guards::replace_functions(&mut engine);
    engine.set_module_resolver(Helpers::new(rule_directories, workspace));
    #[expect(deprecated, reason = "marked so only to say that the API may change")]
    engine.register_debugger(
        |_, debugger| debugger,
        |_, event, _, path, position| {
            // Leaving a function on an error would hide where the error was.
            if !matches!(event, DebuggerEvent::Start | DebuggerEvent::Step) {
                return Ok(DebuggerCommand::StepInto);
            }
            let overrun = Call::with(|call| {
                let is_time_to_look = call.watch.as_ref()?.step(path, position);
                if is_time_to_look { call.budget.check_time() } else { None }
            });
            overrun.map_or(Ok(DebuggerCommand::StepInto), guards::fatal)
        },
    );
    hide_panics_of_scripts();
    engine
}

/// Keeps a panic inside a user's script off stderr, since it is reported as an error of the script.
fn hide_panics_of_scripts() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let is_watched = |call: &Option<Call>| call.as_ref().is_some_and(|call| call.watch.is_some());
            if !CURRENT.with(|current| current.try_borrow().is_ok_and(|call| is_watched(&call))) {
                print(panic);
            }
        }));
    });
}
