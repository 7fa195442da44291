//! What the flags and the config say about which files to read, and whose they are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::catalog::Versions;
use crate::distro::{Distribution, NamedSources};
use crate::kube::usage::Usage;
use crate::render::{HelmEntry, Renderer, spec_template};
use crate::workspace::Globs;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub exclude: &'a Globs,
    pub clusters: &'a [ClusterConfig],
    pub named: &'a NamedSources,
    /// As given to `-e`.
    pub extra_variables: &'a [String],
    pub helm: &'a [HelmEntry],
    /// `None` without `--render`.
    pub renderer: Option<&'a Arc<Renderer>>,
}

/// A `[[cluster]]` of the config.
pub struct ClusterConfig {
    pub name: String,
    pub manifests: Vec<PathBuf>,
    pub spec: Option<PathBuf>,
    /// What fills in the spec, if that is a template.
    pub template_inputs: spec_template::Inputs,
    pub named: NamedSources,
    pub distribution: Option<&'static dyn Distribution>,
    /// With those of the flags, and of the top of the config.
    pub versions: Versions,
    /// From its own `usage` key.
    pub usage: Arc<Usage>,
}

impl ClusterConfig {
    pub fn holds(&self, file: &Path) -> bool {
        self.manifests.iter().chain(&self.spec).any(|path| file.starts_with(path))
            || self.named.hold(file)
            || self.template_inputs.holds(file)
    }
}
