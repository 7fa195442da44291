//! The commands that print documentation.

use clap::CommandFactory;

use super::inputs::RuleSources;
use super::{Cli, Status, console};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::config;
use crate::output::{self, ViewFormat};
use crate::report::RuleDocs;

#[derive(clap::Args)]
pub struct RulesArgs {
    #[command(flatten)]
    sources: RuleSources,
    /// How to print them; markdown is the full reference
    #[arg(long, value_enum, default_value_t = ViewFormat::Text)]
    format: ViewFormat,
}

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// A rule id, such as missing-requests
    rule: String,
    #[command(flatten)]
    sources: RuleSources,
}

pub fn rules(args: &RulesArgs) -> Result<Status> {
    let rules: Vec<RuleDocs> = args.sources.load()?.rules.all().iter().map(RuleDocs::of).collect();
    console::print(|out| output::rules::write(args.format, &rules, out))
}

pub fn explain(args: &ExplainArgs) -> Result<Status> {
    let rules = args.sources.load()?.rules;
    let rule = &rules.all()
        [rules.index_of(&args.rule).map_err(|cause| Diagnostic::new(cause).help("`addonlint rules` lists them"))?];
    console::print(|out| output::rules::explain(&RuleDocs::of(rule), &rule.options, out))
}

pub fn schema() -> Result<Status> {
    console::print(|out| out.write_all(config::schema().as_bytes()))
}

pub fn completions(shell: clap_complete::Shell) -> Result<Status> {
    // Into memory first: the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "addonlint", &mut script);
    console::emit(None, false, |out| out.write_all(&script))
}

/// One page, with a section for each command's options.
pub fn man() -> Result<Status> {
    console::emit(None, false, |out| {
        let mut command = Cli::command().disable_help_subcommand(true);
        command.build();
        clap_mangen::Man::new(command.clone()).render(out)?;
        let leaves = command.get_subcommands().flat_map(|subcommand| {
            if subcommand.has_subcommands() { subcommand.get_subcommands().collect() } else { vec![subcommand] }
        });
        for leaf in leaves.filter(|leaf| leaf.get_arguments().count() > 1) {
            let mut options = Vec::new();
            clap_mangen::Man::new(leaf.clone()).render_options_section(&mut options)?;
            let heading = format!(".SH \"{}\"", leaf.get_bin_name().unwrap_or(leaf.get_name()).to_uppercase());
            out.write_all(String::from_utf8_lossy(&options).replace(".SH OPTIONS", &heading).as_bytes())?;
        }
        Ok(())
    })
}
