//! `--render`: makes manifests of Helm charts, kustomizations and kops templates.
//!
//! The repository is not trusted. helm and kustomize see only a copy of the files that they need,
//! and run with an empty environment and with limits. Each line of their output leads back to the
//! line that the user wrote, so that no finding points into generated text.

mod copy;
mod deploy;
mod generated;
mod helm;
mod kustomize;
mod memo;
mod process;
mod readers;
mod roots;
pub mod spec_template;
mod values;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use self::deploy::{Rendered, RenderedFile, deploy};
use self::helm::Chart;
pub use self::helm::{ChartReference, Release};
pub use self::kustomize::{FILE_NAMES as KUSTOMIZATION_FILES, is_literal_target};
use self::memo::Memo;
pub use self::readers::{is_read_as_release, may_declare};
pub use self::roots::{HelmEntry, Root, Roots};
pub use self::values::{Assignment, ValuesSource};
use crate::base::diagnostic::Diagnostic;
use crate::catalog::Version;
use crate::workspace::Workspace;

/// What the flags say about rendering, and the work that clusters and both sides of a plan share.
pub struct Renderer {
    is_offline: bool,
    chart_cache: Option<PathBuf>,
    /// For one run of a program, or of a kops template.
    time_limit: Duration,
    downloads: Memo<Arc<Chart>>,
    /// The objects that a program printed, by the digest of its input.
    outputs: Memo<Arc<[Value]>>,
}

impl Renderer {
    /// With no `chart_cache`, charts are kept in the user's cache directory.
    pub fn new(is_offline: bool, chart_cache: Option<PathBuf>, time_limit: Duration) -> Self {
        let from_environment = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let user_cache = from_environment.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        Self {
            is_offline,
            chart_cache: chart_cache.or_else(|| Some(user_cache?.join("addonlint/charts"))),
            time_limit,
            downloads: Memo::default(),
            outputs: Memo::default(),
        }
    }
}

impl std::fmt::Debug for Renderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Renderer").field("chart_cache", &self.chart_cache).finish_non_exhaustive()
    }
}

/// What the renders of one cluster need.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub renderer: &'a Arc<Renderer>,
    pub workspace: &'a Workspace,
    pub roots: &'a Roots,
    pub kubernetes: Option<Version>,
    /// The cluster is compared with another state of itself, so random fields must not count.
    pub is_compared: bool,
    /// Told when renders are queued, with their number, and when one ends.
    pub on_queued: &'a (dyn Fn(usize) + Sync),
    pub on_done: &'a (dyn Fn() + Sync),
}

/// Why a render gave no manifests.
#[derive(Clone, Debug)]
enum Stop {
    /// It needs something that addonlint does not run or cannot read. This is `unchecked-input`.
    NotRendered { reason: String, help: &'static str },
    /// The program refuses its input, for this reason. This is `render-failed`.
    Refused(String),
    /// The job could not be done, as when the program is missing. This gives exit status 2.
    Failed(Diagnostic),
}

const RENDER_IT_YOURSELF: &str = "render it yourself, and check the output";

impl Stop {
    fn not_rendered(reason: impl Into<String>) -> Self {
        Self::NotRendered { reason: reason.into(), help: RENDER_IT_YOURSELF }
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error)
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(Diagnostic::new(error.to_string()))
    }
}
