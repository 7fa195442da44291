//! Resolves `import`, within the rule directories only.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rhai::{Dynamic, Engine, EvalAltResult, Module, ModuleResolver, Position, Scope, Shared};

use super::ENDING;
use super::guards::Fallible;
use crate::base::text::display_path;
use crate::workspace::Workspace;

const IMPORT_DEPTH: usize = 16;

pub struct Helpers {
    directories: Vec<PathBuf>,
    workspace: Arc<Workspace>,
    loaded: Mutex<HashMap<PathBuf, Shared<Module>>>,
}

impl Helpers {
    pub fn new(rule_directories: &[PathBuf], workspace: &Arc<Workspace>) -> Self {
        let directories = rule_directories.iter().map(|directory| workspace.real_path(directory)).collect();
        Self { directories, workspace: Arc::clone(workspace), loaded: Mutex::default() }
    }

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
