//! One of a script's check functions, ready to run.

use rhai::{AST, ASTNode, Dynamic, Engine, Scope};

use super::guards::Fallible;

const ARGUMENT: &str = "addonlint_argument";

/// The function's body as a program of its own. When a limit stops a function that was called
/// from Rust, Rhai forgets the line; in a program it keeps it.
pub struct Hook(AST);

impl Hook {
    /// `needs_top_level` is for scripts whose top-level statements set up more than constants.
    pub fn of(engine: &Engine, script: &AST, name: &str, needs_top_level: bool) -> Option<Self> {
        let function = script.iter_functions().find(|function| function.name == name)?;
        let mut body = Vec::new();
        script.clone_functions_only().retain_functions(|_, _, own, _| own == name).walk(&mut |path| {
            if let [ASTNode::Stmt(statement)] = path {
                body.push((*statement).clone());
            }
            true
        });
        // The body finds its parameter as the last variable that was declared before it.
        let binding = engine.compile(format!("let {} = {ARGUMENT};", function.params.first()?)).ok()?;
        let top_level = if needs_top_level { script.statements() } else { &[] };
        let statements = top_level.iter().chain(binding.statements()).cloned().chain(body);
        Some(Self(AST::new_with_source(statements, script.shared_lib().clone(), script.source()?)))
    }

    pub fn run(&self, engine: &Engine, argument: Dynamic) -> Fallible<()> {
        engine.run_ast_with_scope(Scope::new().push_dynamic(ARGUMENT, argument), &self.0)
    }
}
