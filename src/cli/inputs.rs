//! The arguments that every scanning command takes.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::console::{self, Progress};
use crate::base::diagnostic::Result;
use crate::base::words::count;
use crate::catalog::{GivenVersion, Versions};
use crate::config::{self, BaseConfig, Config, Flags};
use crate::distro::NamedSources;
use crate::load::Evidence;
use crate::output;
use crate::render::Renderer;
use crate::report::Report;
use crate::scan::{self, Base, Request};
use crate::workspace::{BaseFiles, Workspace};

const SMALL_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct RuleSources {
    /// The config file [default: the nearest addonlint.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Load more Rhai rules; repeatable
    #[arg(long = "rules", value_name = "DIR")]
    rule_directories: Vec<PathBuf>,
}

impl RuleSources {
    pub fn load(&self) -> Result<Config> {
        config::load(&self.flags(), &Arc::new(Workspace::on_disk()))
    }

    fn flags(&self) -> Flags {
        Flags { config: self.config.clone(), rule_directories: self.rule_directories.clone(), ..Flags::default() }
    }
}

#[derive(clap::Args)]
pub struct Inputs {
    /// Files and directories; - is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// Nodes, as `kubectl get nodes -o yaml` prints them
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,
    /// A kubespray inventory; repeat it to merge several into one cluster
    #[arg(long, short, value_name = "PATH")]
    inventory: Vec<PathBuf>,
    /// As for ansible-playbook: KEY=VALUE, JSON or @FILE; repeatable
    #[arg(long, short, value_name = "VARS")]
    extra_vars: Vec<String>,
    /// The release of kops in use, such as 1.31 or 1.31.2
    #[arg(long, value_name = "VERSION")]
    kops_version: Option<GivenVersion>,
    /// The release of kubespray in use, such as 2.28
    #[arg(long, value_name = "VERSION")]
    kubespray_version: Option<GivenVersion>,
    /// The cluster's version of Kubernetes
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<GivenVersion>,
    /// Measured use, from `kubectl top pods -A --containers` or a PodMetricsList; repeatable
    #[arg(long, value_name = "FILE")]
    usage: Vec<PathBuf>,
    /// Also render Helm charts, kustomizations and kops templates; runs helm and kustomize on a copy
    #[arg(long)]
    render: bool,
    /// With --render: download nothing
    #[arg(long)]
    offline: bool,
    /// With --render: where downloaded charts are kept [default: ~/.cache/addonlint/charts]
    #[arg(long, value_name = "DIR")]
    chart_cache: Option<PathBuf>,
    /// With --render: how long one render or download may take
    #[arg(long, value_name = "SECONDS", default_value_t = 30, hide_short_help = true)]
    render_timeout: u32,
    /// Both sides of a comparison, and each trial of `fix`, share one.
    #[arg(skip)]
    renderer: OnceLock<Arc<Renderer>>,
    #[command(flatten)]
    rule_sources: RuleSources,
    /// Run only this rule, even if it is off; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Treat every workload as an addon
    #[arg(long)]
    all_workloads: bool,
    /// Threads [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Show each finding and notice in full, and say what each file was taken for
    #[arg(long, short)]
    pub verbose: bool,
    /// Check identical documents anew each time; the result is the same
    #[arg(long, hide_short_help = true)]
    no_reuse: bool,
}

impl Inputs {
    /// `None` for one thread on each core, which one small file does not repay.
    pub fn jobs(&self) -> Option<NonZeroUsize> {
        let is_small = |path: &PathBuf| {
            path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() < SMALL_FILE_BYTES)
        };
        match &self.paths[..] {
            [only] if self.jobs.is_none() && !self.render && is_small(only) => Some(NonZeroUsize::MIN),
            _ => self.jobs,
        }
    }

    fn versions(&self) -> Versions {
        let mut versions =
            Versions { kubernetes: self.kubernetes_version.map(|given| given.line), ..Versions::default() };
        for (name, given) in [("kops", self.kops_version), ("kubespray", self.kubespray_version)] {
            versions.releases.extend(given.map(|given| (name.to_owned(), given)));
        }
        versions
    }

    fn flags(&self) -> Flags {
        let time_limit = Duration::from_secs(self.render_timeout.into());
        let renderer = || Arc::new(Renderer::new(self.offline, self.chart_cache.clone(), time_limit));
        Flags {
            renderer: self.render.then(|| Arc::clone(self.renderer.get_or_init(renderer))),
            only: self.only.clone(),
            named: NamedSources { inventories: self.inventory.clone(), nodes: self.nodes.clone() },
            extra_variables: self.extra_vars.clone(),
            all_workloads: self.all_workloads,
            versions: self.versions(),
            usage: self.usage.clone(),
            ..self.rule_sources.flags()
        }
    }

    pub fn open(&self) -> Result<Job<'_>> {
        self.open_with(&self.flags())
    }

    /// `--only` then turns its rules on, and turns none off.
    pub fn open_with_all_rules(&self) -> Result<Job<'_>> {
        self.open_with(&Flags { only: Vec::new(), also: self.only.clone(), ..self.flags() })
    }

    fn open_with(&self, flags: &Flags) -> Result<Job<'_>> {
        let workspace = Arc::new(Workspace::on_disk());
        Ok(Job { inputs: self, config: config::load(flags, &workspace)?, workspace })
    }
}

/// The inputs, with their config loaded.
pub struct Job<'a> {
    inputs: &'a Inputs,
    pub config: Config,
    pub workspace: Arc<Workspace>,
}

impl Job<'_> {
    pub fn scan(&self, request: Request<'_>) -> Result<Report> {
        self.scan_in(&self.workspace, request)
    }

    pub fn scan_in(&self, workspace: &Workspace, request: Request<'_>) -> Result<Report> {
        self.scan_with(&self.config, workspace, request)
    }

    fn scan_with(&self, config: &Config, workspace: &Workspace, request: Request<'_>) -> Result<Report> {
        let progress = Progress::new();
        let update = |done, total| progress.update(done, total);
        let Inputs { paths, no_reuse, .. } = self.inputs;
        scan::scan(config, workspace, &Request { paths, no_reuse: *no_reuse, progress: Some(&update), ..request })
    }

    /// `base` is a git revision or a directory.
    pub fn scan_against(&self, base: &str, request: Request<'_>) -> Result<Report> {
        let Inputs { paths, nodes, usage, extra_vars, .. } = self.inputs;
        let variables = extra_vars.iter().filter_map(|argument| argument.strip_prefix('@')).map(PathBuf::from);
        let given: Vec<PathBuf> = nodes.iter().chain(usage).cloned().chain(variables).collect();
        let BaseFiles { workspace, paths, absent_changes, notice } = self.workspace.base(base, paths, &given)?;
        let workspace = Arc::new(workspace);
        let flags = self.inputs.flags();
        let BaseConfig { config, former } = config::load_for_base(&flags, &self.workspace, &workspace)?;
        let base = Base {
            config: &config,
            workspace: &workspace,
            paths: &paths,
            absent_changes: &absent_changes,
            former: former.as_ref(),
        };
        // A rule that the change turns off or lowers still runs, so that the plan can show what that hides.
        let with_former_rules = former
            .as_ref()
            .map(|former| config::load_with_former_rules(&flags, &self.workspace, former))
            .transpose()?;
        let config = with_former_rules.as_ref().unwrap_or(&self.config);
        let mut report = self.scan_with(config, &self.workspace, Request { base: Some(base), ..request })?;
        if let Some(loss) = workspace.first_loss() {
            return Err(loss);
        }
        report.log.notices.extend(notice);
        for file in report.base.iter().flat_map(|base| base.log.inputs()) {
            workspace.mark_as_input(file);
        }
        Ok(report)
    }

    /// Compares the same files under the config of `base`.
    pub fn scan_against_config(&self, base: &Config, request: Request<'_>) -> Result<Report> {
        let base = Base {
            config: base,
            workspace: &self.workspace,
            paths: &self.inputs.paths,
            absent_changes: &[],
            former: None,
        };
        self.scan(Request { base: Some(base), ..request })
    }

    pub fn refuse_to_overwrite(&self, file: &Path, report: &Report) -> Result<()> {
        self.workspace.refuse_to_overwrite(file, report.log.inputs())
    }

    /// For a command that does not read the config's baseline.
    pub fn refuse_to_overwrite_any(&self, file: &Path, report: &Report) -> Result<()> {
        if let Some(baseline) = &self.config.baseline {
            self.workspace.mark_as_input(baseline);
        }
        self.refuse_to_overwrite(file, report)
    }

    /// Prints all that is no result. Returns whether the scan was complete.
    pub fn print_log(&self, report: &Report) -> bool {
        if self.inputs.verbose {
            for file in &report.log.files {
                match file.skipped {
                    Some(reason) => console::say("skipped", &format!("{}: {reason}", file.place.path())),
                    None => {
                        let role =
                            |evidence: &Evidence| format!("{}, as {}", evidence.role().name(), evidence.described());
                        let roles: Vec<String> = file.evidence.iter().map(role).collect();
                        console::say("read", &format!("{}: {}", file.place.path(), roles.join("; ")));
                    }
                }
            }
            for (reason, number) in &report.withheld.counts {
                console::say("withheld", &format!("{} {}", count(*number, "finding"), reason.described()));
            }
        }
        for line in output::notice_lines(&report.log.notices, self.inputs.verbose) {
            console::say("notice", &line);
        }
        for failure in &report.log.failures {
            console::error(failure);
        }
        report.log.failures.is_empty()
    }
}
