//! From paths to each cluster's objects: finds the files, reads them, and says what each one is.

mod cache;
mod cluster;
pub mod discover;
mod document;
mod file;
mod kustomize;
mod log;
mod options;
mod owners;
mod redefinitions;
mod rendered;
mod role;
mod split;
mod template;
mod unread;
mod unreadable;

use std::ops::AddAssign;
use std::sync::Arc;

use crate::base::diagnostic::Result;
use crate::catalog::Recognizer;
use crate::distro::Pins;
use crate::kube::Object;
use crate::model::{Checks, RuntimeLabels};
use crate::workspace::Workspace;

pub use self::cache::Cache;
pub use self::cluster::Loaded;
pub use self::log::{FileOutcome, Log, skip};
pub use self::options::{ClusterConfig, Options};
pub use self::role::Evidence;
pub use self::split::SharedFiles;

pub struct Loader<'a> {
    pub workspace: &'a Workspace,
    pub recognizer: &'a Recognizer,
    pub runtime_labels: &'a RuntimeLabels,
    pub cache: &'a Cache,
    pub shared_files: &'a SharedFiles,
    pub pins: &'a Pins,
    /// Sees each distinct object once, right after it is parsed. Most objects, such as CRDs, are
    /// needed no further, and freeing their trees at once is what keeps memory flat.
    pub examine: &'a (dyn Fn(&Arc<Object>) -> Result<Examined> + Sync),
    /// Called after each file, to show progress.
    pub count_file: &'a (dyn Fn() + Sync),
}

pub struct Examined {
    pub checks: Checks,
    /// Whether a later stage needs the object.
    pub is_needed: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub objects: usize,
    pub workloads: usize,
    pub addons: usize,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.objects += other.objects;
        self.workloads += other.workloads;
        self.addons += other.addons;
    }
}
