//! The command line: one file for each command.

mod check;
mod console;
mod docs;
mod fix;
mod init;
mod inputs;
mod new_rule;
mod plan;
mod render;
mod test;
mod views;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::limits::STACK_BYTES;
use crate::output;

const MOST_THREADS: usize = 256;

/// The commands as `--help` lists them. clap has no headings for commands.
const COMMAND_GROUPS: [(&str, &[&str]); 4] = [
    ("Check", &["check", "plan", "fix"]),
    ("Understand", &["placement", "capacity", "explain", "rules"]),
    ("Set up", &["init", "overrides", "render", "completions"]),
    ("Write your own rules", &["new-rule", "test", "inspect"]),
];

/// Lints the Kubernetes system addons that kops and kubespray render, before rollout
#[derive(Parser)]
#[command(name = "addonlint", version, after_help = "Exit status: 0 clean, 1 findings, 2 the job could not be done.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Lint manifests, kops specs and kubespray inventories
    Check(check::Args),
    /// Show where each addon can run, and why not elsewhere
    Placement(views::PlacementArgs),
    /// Show what the addons request on each node or node group
    Capacity(views::Args),
    /// Edit the spec, inventory or values file, where that brings no new error
    Fix(fix::Args),
    /// Show what a change, or another release, does to each cluster's addons
    Plan(plan::Args),
    /// Print the kubectl commands that put the config's overrides in place
    Overrides(inputs::Inputs),
    /// Render a kubespray inventory's addon manifests with no cluster
    #[command(subcommand)]
    Render(render::Distribution),
    /// List the rules
    Rules(docs::RulesArgs),
    /// Print one rule's documentation
    Explain(docs::ExplainArgs),
    /// Run the test cases of Rhai rules
    Test(test::Args),
    /// Write a Rhai rule and a passing test to start from
    NewRule(new_rule::Args),
    /// Print what a Rhai rule sees of the input, as JSON
    Inspect(inputs::Inputs),
    /// Write a starting config and workflow
    Init(init::Args),
    /// Print the JSON schema of addonlint.toml
    #[command(hide = true)]
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(hide = true)]
    Man,
}

/// How a command ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Clean = 0,
    Findings = 1,
    /// The reasons have been printed.
    Failed = 2,
}

/// Runs the command in the process's arguments, and returns the exit status.
pub fn run() -> ExitCode {
    let matches = with_grouped_help(Cli::command()).get_matches();
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let status = threads(command.jobs()).and_then(|pool| pool.install(|| dispatch(command))).unwrap_or_else(|error| {
        console::error(&error);
        Status::Failed
    });
    ExitCode::from(status as u8)
}

fn with_grouped_help(cli: clap::Command) -> clap::Command {
    let (heading, literal) = (cli.get_styles().get_header(), cli.get_styles().get_literal());
    let mut groups = String::new();
    for (title, names) in COMMAND_GROUPS {
        groups += &format!("{heading}{title}:{heading:#}\n");
        for name in names {
            let about = cli.find_subcommand(name).and_then(clap::Command::get_about).map(ToString::to_string);
            groups += &format!("  {literal}{name:12}{literal:#} {}\n", about.unwrap_or_default());
        }
        groups.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    cli.help_template(template)
}

impl Command {
    fn jobs(&self) -> Option<NonZeroUsize> {
        match self {
            Self::Check(check::Args { inputs, .. })
            | Self::Placement(views::PlacementArgs { view: views::Args { inputs, .. }, .. })
            | Self::Capacity(views::Args { inputs, .. })
            | Self::Fix(fix::Args { inputs, .. })
            | Self::Plan(plan::Args { inputs, .. })
            | Self::Overrides(inputs)
            | Self::Inspect(inputs) => inputs.jobs(),
            // It scans the whole repository.
            Self::Init(_) => None,
            _ => NonZeroUsize::new(1),
        }
    }
}

fn threads(jobs: Option<NonZeroUsize>) -> Result<ThreadPool> {
    let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let pool = pool(jobs.map_or(0, NonZeroUsize::get).min(MOST_THREADS)).or_else(|_| pool(1));
    pool.map_err(|cause| Diagnostic::new(format!("cannot start a thread: {cause}")))
}

fn dispatch(command: Command) -> Result<Status> {
    match command {
        Command::Check(args) => check::run(&args),
        Command::Placement(args) => views::placement(&args),
        Command::Capacity(args) => views::run(&args, output::capacity::write),
        Command::Fix(args) => fix::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Overrides(inputs) => views::overrides(&inputs),
        Command::Render(distribution) => render::run(&distribution),
        Command::Rules(args) => docs::rules(&args),
        Command::Explain(args) => docs::explain(&args),
        Command::Test(args) => test::run(&args),
        Command::NewRule(args) => new_rule::run(&args),
        Command::Inspect(inputs) => views::inspect(&inputs),
        Command::Init(args) => init::run(&args),
        Command::Schema => docs::schema(),
        Command::Completions { shell } => docs::completions(shell),
        Command::Man => docs::man(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_that_is_not_hidden_is_in_one_group() {
        let cli = Cli::command();
        let mut shown: Vec<&str> =
            cli.get_subcommands().filter(|command| !command.is_hide_set()).map(clap::Command::get_name).collect();
        let mut grouped: Vec<&str> = COMMAND_GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        shown.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(shown, grouped);
    }
}
