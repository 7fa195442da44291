//! A compiled script, and how its parts are run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rhai::{AST, ASTNode, CallFnOptions, Dynamic, Engine, EvalAltResult, Expr, Scope, Stmt};

use super::engine::{Call, Constants};
use super::guards::Fallible;
use super::watchdog::Watch;
use super::{BUILT_IN, HOOKS};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::rule::Found;

pub struct Program {
    engine: Arc<Engine>,
    path: String,
    ast: AST,
    /// Which of [`HOOKS`] it defines.
    pub hooks: [bool; 3],
    pub has_imports: bool,
    /// Its top level sets up more than plain constants, so it runs before each call.
    needs_top_level: bool,
    pub constants: Arc<Constants>,
}

impl Program {
    /// Compiles it and runs its top level.
    pub fn load(engine: &Arc<Engine>, path: &str, text: &str) -> Result<Self> {
        // Rhai is slow to pass over comments, and a rule's documentation is much of its text.
        let documentation = text.split_inclusive('\n').take_while(|line| line.starts_with("//!"));
        let (lines, bytes) = documentation.fold((0, 0), |(lines, bytes), line| (lines + 1, bytes + line.len()));
        let code = ["\n".repeat(lines).as_str(), &text[bytes..]].concat();
        let mut ast = engine.compile(code).map_err(|error| located(path, &error.into(), "it does not compile"))?;
        ast.set_source(path);
        if let Some(odd) =
            ast.iter_functions().find(|function| HOOKS.contains(&function.name) && function.params.len() != 1)
        {
            return Err(Diagnostic::new(format!("{path}: {} must take one argument", odd.name)));
        }
        let (mut has_imports, mut has_qualified_names) = (false, false);
        ast.walk(&mut |nodes| {
            match nodes.last() {
                Some(ASTNode::Stmt(Stmt::Import(..))) => has_imports = true,
                Some(ASTNode::Expr(Expr::Variable(variable, ..))) => has_qualified_names |= !variable.2.is_empty(),
                _ => {}
            }
            true
        });
        let program = Self {
            engine: Arc::clone(engine),
            path: path.to_owned(),
            hooks: HOOKS.map(|hook| ast.iter_functions().any(|function| function.name == hook)),
            ast,
            has_imports,
            needs_top_level: has_imports || has_qualified_names,
            constants: Arc::default(),
        };
        let mut scope = Scope::new();
        let context = || "it does not load".to_owned();
        program.guarded(Call::new(0), context, || engine.run_ast_with_scope(&mut scope, &program.ast))?;
        let constants = scope.iter().filter(|(_, is_constant, _)| *is_constant);
        Ok(Self {
            constants: Arc::new(constants.map(|(name, _, value)| (name.to_owned(), value)).collect()),
            ..program
        })
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.ast.iter_functions().map(|function| function.name)
    }

    /// `context` is what an error starts with.
    pub fn call(&self, hook: &str, argument: Dynamic, call: Call, context: impl Fn() -> String) -> Result<Vec<Found>> {
        let constants = if self.needs_top_level { None } else { Some(Arc::clone(&self.constants)) };
        self.guarded(Call { constants, ..call }, context, || {
            let options = CallFnOptions::new().eval_ast(self.needs_top_level).rewind_scope(false);
            self.engine
                .call_fn_with_options::<Dynamic>(options, &mut Scope::new(), &self.ast, hook, (argument,))
                .map(drop)
        })
    }

    fn guarded(
        &self,
        call: Call,
        context: impl Fn() -> String,
        script: impl FnOnce() -> Fallible<()>,
    ) -> Result<Vec<Found>> {
        if self.path.starts_with(BUILT_IN) {
            let (outcome, found) = call.run(script);
            return outcome.map(|()| found).map_err(|error| located(&self.path, &error, &context()));
        }
        let watch = Watch::start(&self.path, context());
        let call = Call { watch: Some(Arc::clone(&watch)), ..call };
        match call.run(|| catch_unwind(AssertUnwindSafe(script))) {
            (Ok(Ok(())), found) => Ok(found),
            // Rhai forgets where a limit was reached.
            (Ok(Err(error)), _) if error.unwrap_inner().is_system_exception() && !is_syntax_error(&error) => {
                Err(watch.error(&cause(error.unwrap_inner())))
            }
            (Ok(Err(error)), _) => Err(located(&self.path, &error, &context())),
            (Err(_), _) => Err(watch.error("Rhai cannot do this; does a value hold itself?")),
        }
    }
}

fn is_syntax_error(error: &EvalAltResult) -> bool {
    matches!(error.unwrap_inner(), EvalAltResult::ErrorParsing(..))
}

/// Names the innermost place, which may be in an imported helper.
fn located(path: &str, error: &EvalAltResult, context: &str) -> Diagnostic {
    let (mut error, mut path, mut position) = (error, path, error.position());
    while let EvalAltResult::ErrorInFunctionCall(_, source, inner, _) | EvalAltResult::ErrorInModule(source, inner, _) =
        error
    {
        if !inner.position().is_none() {
            (path, position) = (if source.is_empty() { path } else { source }, inner.position());
        }
        error = inner;
    }
    let place =
        position.line().map_or_else(String::new, |line| format!(":{line}:{}", position.position().unwrap_or(1)));
    Diagnostic::new(format!("{path}{place}: {context}: {}", cause(error)))
}

fn cause(error: &EvalAltResult) -> String {
    match error {
        EvalAltResult::ErrorTerminated(reason, _) | EvalAltResult::ErrorRuntime(reason, _) => reason.to_string(),
        EvalAltResult::ErrorFunctionNotFound(signature, _) if signature.contains("(()") => {
            format!("{signature} was called on a missing field; compare it with () first")
        }
        other => other
            .to_string()
            .replace(&format!(" ({})", other.position()), "")
            .replace("addonlint::rule::script::handles::", ""),
    }
}
