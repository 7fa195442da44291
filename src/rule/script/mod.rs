//! Rules that are written in Rhai. `docs/writing-rules.md` describes what they see.

mod api;
mod engine;
mod guards;
mod handles;
mod hook;
mod report;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rhai::{AST, Dynamic, Engine, EvalAltResult, Scope};

pub use self::api::describe;
use self::engine::Call;
use self::handles::{ClusterHandle, ObjectHandle};
use self::hook::Hook;
use super::{Found, Meta, Options, Rule, Tier, Violation};
use crate::cluster::Cluster;
use crate::diagnostic::{Diagnostic, Result};
use crate::finding::Level;
use crate::kube::Object;
use crate::text::display_path;
use crate::words::{code, did_you_mean};
use crate::workspace::Workspace;

macro_rules! shipped {
    ($($name:literal: $tier:ident),* $(,)?) => {
        [$(($name, Tier::$tier, include_str!(concat!("../../../rules/", $name, ".rhai")))),*]
    };
}

const SHIPPED: [(&str, Tier, &str); 8] = shipped! {
    "critical-priority": Independent,
    "daemonset-budget": Independent,
    "deprecated-node-label": Advice,
    "dns-on-spot-nodes": Independent,
    "guaranteed-qos": Independent,
    "missing-node-selector": Absence,
    "single-dns-replica": Independent,
    "unpinned-image": Independent,
};

const HOOKS: [&str; 3] = ["check_object", "check_workload", "check_cluster"];
const BUILT_IN: &str = "<built in>";
pub const ENDING: &str = "rhai";
/// A script with this prefix is a helper for `import`, not a rule.
const HELPER_PREFIX: char = '_';

/// Those of [`HOOKS`] that a script defines.
type Hooks = [Option<Hook>; 3];

pub struct Script {
    id: String,
    path: String,
    docs: String,
    level: Level,
    tier: Tier,
    options: Options,
    engine: Arc<Engine>,
    constants: Arc<BTreeMap<String, Dynamic>>,
    hooks: OnceLock<Hooks>,
    /// The text of a shipped rule that is off. Its functions are compiled only if it is turned on.
    deferred: Option<&'static str>,
    needs_all_objects: bool,
}

/// The scripts in a directory, sorted. Subdirectories are for helpers.
fn files_in(directory: &Path, workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = workspace.list(directory)?.into_iter().map(|entry| entry.path).collect();
    files.retain(|file| {
        file.extension().is_some_and(|ending| ending == ENDING) && !id_of(file).starts_with([HELPER_PREFIX, '.'])
    });
    Ok(files)
}

fn id_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn is_valid_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

/// The scripts in `directories`, and the shipped ones that none of those replaces.
pub fn load(directories: &[PathBuf], workspace: &Arc<Workspace>) -> Result<Vec<Script>> {
    let engine = Arc::new(engine::new(directories, workspace));
    let mut scripts = Vec::new();
    for directory in directories {
        let before = scripts.len();
        for file in &files_in(directory, workspace)? {
            let id = id_of(file);
            let contents = workspace.read(file)?;
            if !is_valid_id(&id) {
                return Err(Diagnostic::in_file(file, "a rule's name may hold only letters, digits, `-` and `_`"));
            }
            let tier = SHIPPED.iter().find(|(name, ..)| *name == id).map_or(Tier::Independent, |(_, tier, _)| *tier);
            scripts.extend(Script::compile(&engine, id, display_path(file), tier, contents.as_str(), None)?);
        }
        if scripts.len() == before {
            return Err(Diagnostic::in_file(directory, "no rule here")
                .help(format!("a rule is a NAME.rhai that defines one of {}", HOOKS.join(", "))));
        }
    }
    for (id, tier, text) in SHIPPED {
        if scripts.iter().all(|script| script.id != id) {
            let head = text.split_once("\nfn ").map(|(head, _)| head).filter(|head| head.contains("LEVEL = \"off\""));
            let (path, deferred) = (format!("{BUILT_IN}/{id}.{ENDING}"), head.and(Some(text)));
            scripts.extend(Script::compile(&engine, id.to_owned(), path, tier, head.unwrap_or(text), deferred)?);
        }
    }
    Ok(scripts)
}

fn parse(engine: &Engine, path: &str, text: &str) -> Result<(AST, Hooks)> {
    // Rhai is slow to pass over comments, and a rule's documentation is much of its text.
    let documentation = text.split_inclusive('\n').take_while(|line| line.starts_with("//!"));
    let (lines, bytes) = documentation.fold((0, 0), |(lines, bytes), line| (lines + 1, bytes + line.len()));
    let code = ["\n".repeat(lines).as_str(), &text[bytes..]].concat();
    let mut ast = engine.compile(code).map_err(|error| script_error(path, &error.into(), "it does not compile"))?;
    ast.set_source(path);
    if let Some(odd) =
        ast.iter_functions().find(|function| HOOKS.contains(&function.name) && function.params.len() != 1)
    {
        return Err(Diagnostic::new(format!("{path}: {} must take one argument", odd.name)));
    }
    let needs_top_level = text.contains("import") || text.contains("global");
    let hooks = HOOKS.map(|name| Hook::of(engine, &ast, name, needs_top_level));
    Ok((ast, hooks))
}

impl Script {
    /// `None` for a file of helper functions.
    fn compile(
        engine: &Arc<Engine>,
        id: String,
        path: String,
        tier: Tier,
        text: &str,
        deferred: Option<&'static str>,
    ) -> Result<Option<Self>> {
        let fail = |cause: String| Diagnostic::new(format!("{path}: {cause}"));
        let (ast, hooks) = parse(engine, &path, text)?;
        let near_miss = ast
            .iter_functions()
            .filter(|function| !HOOKS.contains(&function.name))
            .map(|function| (function.name, did_you_mean(function.name, HOOKS)))
            .find(|(_, meant)| !meant.is_empty());
        let mut scope = Scope::new();
        let (outcome, _) = Call::new(0).run(|| engine.run_ast_with_scope(&mut scope, &ast));
        outcome.map_err(|error| script_error(&path, &error, "it does not load"))?;
        let constants: BTreeMap<String, Dynamic> = scope
            .iter()
            .filter(|(_, is_constant, _)| *is_constant)
            .map(|(name, _, value)| (name.to_owned(), value))
            .collect();
        if deferred.is_none() && hooks.iter().all(Option::is_none) {
            let is_meant_as_rule = constants.contains_key("LEVEL")
                || ast.iter_functions().all(|function| function.name.starts_with("check"));
            return match near_miss {
                Some((name, meant)) => Err(fail(format!("{} is never called{meant}", code(name)))),
                None if is_meant_as_rule => Err(fail(format!("it defines none of {}", HOOKS.join(", ")))
                    .help(format!("start a helper's name with `{HELPER_PREFIX}`"))),
                None => Ok(None),
            };
        }
        let level = constants.get("LEVEL").map_or(Some(Level::Warning), |level| Level::parse(&level.to_string()));
        let options = constants.get("OPTIONS").map(api::to_json).map_or(Ok(Options::new()), serde_json::from_value);
        let comment = text.lines().skip_while(|line| line.trim().is_empty()).map_while(|line| line.strip_prefix("//!"));
        let mentions = |word| deferred.unwrap_or(text).contains(word);
        Ok(Some(Self {
            level: level.ok_or_else(|| fail("LEVEL must be \"error\", \"warning\", \"note\" or \"off\"".to_owned()))?,
            options: options.map_err(|_| fail("OPTIONS must be a map".to_owned()))?,
            docs: comment.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n"),
            needs_all_objects: mentions("check_cluster") && (mentions("objects") || mentions("import")),
            engine: Arc::clone(engine),
            constants: Arc::new(constants),
            id,
            path,
            tier,
            hooks: if deferred.is_some() { OnceLock::new() } else { hooks.into() },
            deferred,
        }))
    }

    fn hooks(&self) -> Result<&Hooks> {
        if let Some(hooks) = self.hooks.get() {
            return Ok(hooks);
        }
        let (_, hooks) = parse(&self.engine, &self.path, self.deferred.unwrap_or_default())?;
        Ok(self.hooks.get_or_init(|| hooks))
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_shipped(&self) -> bool {
        self.path.starts_with(BUILT_IN)
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    fn call(&self, hook: &Hook, argument: Dynamic, call: Call, subject: impl FnOnce() -> String) -> Result<Vec<Found>> {
        let call = Call { constants: Some(Arc::clone(&self.constants)), ..call };
        let (outcome, found) = call.run(|| hook.run(&self.engine, argument));
        outcome.map(|()| found).map_err(|error| {
            script_error(&self.path, &error, &format!("the rule {} failed on {}", code(&self.id), subject()))
        })
    }
}

/// Names the innermost place, which may be in an imported helper.
fn script_error(path: &str, error: &EvalAltResult, context: &str) -> Diagnostic {
    let (mut error, mut path, mut position) = (error, path, error.position());
    while let EvalAltResult::ErrorInFunctionCall(_, source, inner, _) | EvalAltResult::ErrorInModule(source, inner, _) =
        error
    {
        if !inner.position().is_none() {
            (path, position) = (if source.is_empty() { path } else { source }, inner.position());
        }
        error = inner;
    }
    let cause = match error {
        EvalAltResult::ErrorTerminated(reason, _) | EvalAltResult::ErrorRuntime(reason, _) => reason.to_string(),
        EvalAltResult::ErrorFunctionNotFound(signature, _) if signature.contains("(()") => {
            format!("{signature} was called on a missing field; compare it with () first")
        }
        other => other
            .to_string()
            .replace(&format!(" ({})", other.position()), "")
            .replace("addonlint::rule::script::handles::", ""),
    };
    let place =
        position.line().map_or_else(String::new, |line| format!(":{line}:{}", position.position().unwrap_or(1)));
    Diagnostic::new(format!("{path}{place}: {context}: {cause}"))
}

impl Rule for Script {
    fn meta(&self) -> Meta<'_> {
        Meta { id: &self.id, level: self.level, tier: self.tier, docs: &self.docs }
    }

    fn check_object(&self, object: &Arc<Object>, options: &Arc<Options>, found: &mut Vec<Violation>) -> Result<()> {
        let [on_object, on_workload, _] = self.hooks()?;
        let on_workload = if object.pod().is_some() { on_workload.as_ref() } else { None };
        for hook in on_object.iter().chain(on_workload) {
            let handle = ObjectHandle { object: Arc::clone(object), member: None };
            let call = Call {
                options: Some(Arc::clone(options)),
                subject: Some(handle.clone()),
                ..Call::new(object.root().subtree().len() as u64 * 1000)
            };
            for reported in self.call(hook, Dynamic::from(handle), call, || object.id.to_string())? {
                if let Found::In(_, violation) = reported {
                    found.push(violation);
                }
            }
        }
        Ok(())
    }

    fn check_cluster(&self, cluster: &Arc<Cluster>, options: &Arc<Options>, found: &mut Vec<Found>) -> Result<()> {
        if let [.., Some(on_cluster)] = self.hooks()? {
            // Enough for a rule that looks at every pair of objects and nodes.
            let size = (cluster.manifests.len() + cluster.nodes.len()) as u64;
            let call = Call { options: Some(Arc::clone(options)), ..Call::new(size * (20 * size + 2000)) };
            let name =
                || cluster.unique_name().map_or_else(|| "the cluster".to_owned(), |name| format!("the cluster {name}"));
            found.extend(self.call(on_cluster, Dynamic::from(ClusterHandle(Arc::clone(cluster))), call, name)?);
        }
        Ok(())
    }

    fn options(&self) -> Options {
        self.options.clone()
    }

    fn needs_all_objects(&self) -> bool {
        self.needs_all_objects
    }
}
