//! The arguments that every scanning command takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::console::{self, Progress};
use crate::config::{self, Flags, Settings};
use crate::diagnostic::Result;
use crate::report::Report;
use crate::scan::{self, Request};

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
    pub fn flags(&self) -> Flags {
        Flags { config: self.config.clone(), rule_directories: self.rule_directories.clone(), ..Flags::default() }
    }
}

#[derive(clap::Args)]
pub struct Inputs {
    /// Files and directories; - is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Nodes, as `kubectl get nodes -o yaml` prints them
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,
    /// A kubespray inventory
    #[arg(long, value_name = "PATH")]
    inventory: Option<PathBuf>,
    #[command(flatten)]
    rule_sources: RuleSources,
    /// Run only this rule, even if it is off; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    only: Vec<String>,
    /// Treat every workload as an addon
    #[arg(long)]
    all_workloads: bool,
    /// Threads [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Say which files were read, and which were skipped and why
    #[arg(long, short)]
    verbose: bool,
    /// Check identical documents anew each time; the result is the same
    #[arg(long, hide_short_help = true)]
    no_reuse: bool,
}

impl Inputs {
    /// `None` for one thread on each core, which one small file does not repay.
    pub fn jobs(&self) -> Option<NonZeroUsize> {
        let is_small = |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() < SMALL_FILE_BYTES);
        self.jobs.or_else(|| matches!(&self.paths[..], [only] if is_small(only)).then_some(NonZeroUsize::MIN))
    }

    pub fn settings(&self) -> Result<Settings> {
        let (only, nodes, inventory) = (self.only.clone(), self.nodes.clone(), self.inventory.clone());
        config::load(&Flags { only, nodes, inventory, all_workloads: self.all_workloads, ..self.rule_sources.flags() })
    }

    pub fn scan(&self, settings: &Settings, request: Request<'_>) -> Result<Report> {
        let progress = Progress::new();
        let update = |done, total| progress.update(done, total);
        scan::scan(
            settings,
            &Request { paths: &self.paths, no_reuse: self.no_reuse, progress: Some(&update), ..request },
        )
    }

    /// Prints all that is no result. Returns whether the scan was complete.
    pub fn remark_on(&self, report: &Report) -> bool {
        for file in report.files.iter().filter(|_| self.verbose) {
            match file.skipped {
                Some(reason) => console::say("skipped", &format!("{}: {reason}", file.path)),
                None => console::say("read", &file.path),
            }
        }
        report.notices.iter().for_each(|notice| console::say("notice", notice));
        report.failures.iter().for_each(console::error);
        report.failures.is_empty()
    }
}
