//! Rules that are written in Rhai. `docs/writing-rules.md` describes what they see.

mod api;
mod engine;
mod guards;
mod handles;
mod helpers;
mod program;
mod report;
mod shipped;
mod watchdog;

use std::cell::LazyCell;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use rhai::{Dynamic, Engine};

use self::engine::Call;
use self::handles::{ClusterHandle, ObjectHandle};
use self::program::Program;
use self::shipped::{SHIPPED, Shipped};
use super::{Found, Meta, Options, Rule, Tier, Violation};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::display_path;
use crate::base::words::{code, did_you_mean};
use crate::finding::Level;
use crate::kube::{Object, Workload};
use crate::simulate::Simulation;
use crate::workspace::Workspace;

pub use self::api::describe;

const HOOKS: [&str; 3] = ["check_object", "check_workload", "check_cluster"];
const BUILT_IN: &str = "<built in>";
pub const ENDING: &str = "rhai";
/// A script with this prefix is a helper for `import`, not a rule.
const HELPER_PREFIX: char = '_';

pub struct Script {
    id: String,
    path: String,
    docs: String,
    level: Level,
    tier: Tier,
    options: Options,
    /// A shipped rule is compiled only when it is first needed.
    program: OnceLock<Program>,
    shipped: Option<&'static Shipped>,
    needs_all_objects: bool,
    /// Its `check_workload` asks for replicas, which only the cluster's simulation knows. Other
    /// scripts see each distinct workload once, however many clusters have it.
    sees_placed_workloads: bool,
}

/// The scripts in a directory, sorted. Subdirectories are for helpers.
fn files_in(directory: &Path, workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = workspace.list(directory)?.into_iter().map(|entry| entry.path).collect();
    files.retain(|file| {
        file.extension().is_some_and(|extension| extension == ENDING) && !id_of(file).starts_with([HELPER_PREFIX, '.'])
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
    let mut scripts = Vec::new();
    let watched = LazyCell::new(|| Arc::new(engine::watched(directories, workspace)));
    for directory in directories {
        let before = scripts.len();
        for file in &files_in(directory, workspace)? {
            let id = id_of(file);
            let contents = workspace.read(file)?;
            if !is_valid_id(&id) {
                return Err(Diagnostic::in_file(file, "a rule's name may hold only letters, digits, `-` and `_`"));
            }
            let tier =
                SHIPPED.iter().find(|shipped| shipped.id == id).map_or(Tier::Independent, |shipped| shipped.tier);
            scripts.extend(Script::compile(&watched, id, display_path(file), tier, contents.as_str(), None)?);
        }
        if scripts.len() == before {
            return Err(Diagnostic::in_file(directory, "no rule here")
                .help(format!("a rule is a NAME.rhai that defines one of {}", HOOKS.join(", "))));
        }
    }
    // A script's level and options are plain constants above its first function, and an engine with
    // no library is enough to read those.
    let bare_engine = Arc::new(Engine::new_raw());
    for shipped in &SHIPPED {
        if scripts.iter().all(|script| script.id != shipped.id) {
            let head = shipped.text.split_once("\nfn ").map_or(shipped.text, |(head, _)| head);
            let path = format!("{BUILT_IN}/{}.{ENDING}", shipped.id);
            scripts.extend(Script::compile(
                &bare_engine,
                shipped.id.to_owned(),
                path,
                shipped.tier,
                head,
                Some(shipped),
            )?);
        }
    }
    Ok(scripts)
}

impl Script {
    /// `None` for a file of helper functions.
    fn compile(
        engine: &Arc<Engine>,
        id: String,
        path: String,
        tier: Tier,
        text: &str,
        shipped: Option<&'static Shipped>,
    ) -> Result<Option<Self>> {
        let fail = |cause: String| Diagnostic::new(format!("{path}: {cause}"));
        let program = Program::load(engine, &path, text)?;
        let constants = &program.constants;
        // A file with no hook is a helper, unless it looks like a rule with a misspelled hook.
        if shipped.is_none() && !program.hooks.contains(&true) {
            let near_miss = program
                .function_names()
                .map(|name| (name, did_you_mean(name, HOOKS)))
                .find(|(_, meant)| !meant.is_empty());
            let is_meant_as_rule =
                constants.contains_key("LEVEL") || program.function_names().all(|name| name.starts_with("check"));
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
        let mentions = |word| shipped.map_or(text, |shipped| shipped.text).contains(word);
        Ok(Some(Self {
            level: level.ok_or_else(|| fail("LEVEL must be \"error\", \"warning\", \"note\" or \"off\"".to_owned()))?,
            options: options.map_err(|_| fail("OPTIONS must be a map".to_owned()))?,
            docs: comment.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n"),
            needs_all_objects: mentions("check_cluster") && (mentions("objects") || program.has_imports),
            sees_placed_workloads: mentions(".replicas"),
            id,
            path,
            tier,
            program: if shipped.is_some() { OnceLock::new() } else { program.into() },
            shipped,
        }))
    }

    fn program(&self) -> Result<&Program> {
        if let Some(program) = self.program.get() {
            return Ok(program);
        }
        static ENGINE: LazyLock<Arc<Engine>> = LazyLock::new(|| Arc::new(engine::new()));
        let program = Program::load(&ENGINE, &self.path, self.shipped.map_or("", |shipped| shipped.text))?;
        Ok(self.program.get_or_init(|| program))
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_shipped(&self) -> bool {
        self.shipped.is_some()
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    fn call_with(&self, hook: &str, handle: ObjectHandle, options: &Arc<Options>) -> Result<Vec<Found>> {
        const OPERATIONS_PER_FIELD: u64 = 1000;
        let object = Arc::clone(&handle.object);
        let call = Call {
            options: Some(Arc::clone(options)),
            subject: Some(handle.clone()),
            ..Call::new(object.root().subtree().len() as u64 * OPERATIONS_PER_FIELD)
        };
        self.program()?.call(hook, Dynamic::from(handle), call, || self.failed_on(&object.id))
    }

    fn failed_on(&self, subject: impl Display) -> String {
        format!("the rule {} failed on {subject}", code(&self.id))
    }
}

impl Rule for Script {
    fn meta(&self) -> Meta<'_> {
        Meta { id: &self.id, level: self.level, tier: self.tier, docs: &self.docs }
    }

    fn check_object(&self, object: &Arc<Object>, options: &Arc<Options>, found: &mut Vec<Violation>) -> Result<()> {
        if self.shipped.is_some_and(|shipped| !(shipped.may_report_object)(object)) {
            return Ok(());
        }
        let program = self.program()?;
        let [on_object, on_workload, _] = program.hooks;
        for (hook, is_due) in
            HOOKS.into_iter().zip([on_object, on_workload && !self.sees_placed_workloads && object.pod().is_some()])
        {
            if !is_due {
                continue;
            }
            let handle = ObjectHandle { object: Arc::clone(object), member: None };
            for reported in self.call_with(hook, handle, options)? {
                if let Found::In(_, violation) = reported {
                    found.push(violation);
                }
            }
        }
        Ok(())
    }

    fn check_cluster(&self, cluster: &Arc<Simulation>, options: &Arc<Options>, found: &mut Vec<Found>) -> Result<()> {
        if self.shipped.is_some_and(|shipped| !(shipped.may_report_cluster)(cluster)) {
            return Ok(());
        }
        let program = self.program()?;
        let [_, on_workload, on_cluster] = program.hooks;
        if on_workload && self.sees_placed_workloads {
            for (index, manifest) in
                cluster.manifests.iter().enumerate().filter(|(_, manifest)| manifest.object.pod().is_some())
            {
                let handle =
                    ObjectHandle { object: Arc::clone(&manifest.object), member: Some((Arc::clone(cluster), index)) };
                match self.call_with("check_workload", handle, options) {
                    Ok(reported) => found.extend(reported),
                    // The API server rejects such an object, and that finding is of more use than the script's error.
                    Err(_) if manifest.object.workload.as_ref().is_some_and(Workload::is_mistyped) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        if on_cluster {
            // Enough for a rule that looks at every pair of objects and nodes.
            const OPERATIONS_PER_PAIR: u64 = 20;
            const OPERATIONS_PER_ITEM: u64 = 2000;
            let size = (cluster.manifests.len() + cluster.nodes.len()) as u64;
            let call = Call {
                options: Some(Arc::clone(options)),
                ..Call::new(size * (OPERATIONS_PER_PAIR * size + OPERATIONS_PER_ITEM))
            };
            let context = || match cluster.unique_name() {
                Some(name) => self.failed_on(format_args!("the cluster {name}")),
                None => self.failed_on("the cluster"),
            };
            found.extend(program.call(
                "check_cluster",
                Dynamic::from(ClusterHandle(Arc::clone(cluster))),
                call,
                context,
            )?);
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
