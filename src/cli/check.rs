use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::inputs::Inputs;
use super::{Status, console};
use crate::diagnostic::Result;
use crate::finding::Level;
use crate::output::{self, Format, Locate};
use crate::scan::Request;
use crate::suppress::baseline;
use crate::text::{display_path, note_input};
use crate::words::count;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Write there instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write this report; repeatable
    #[arg(long = "report", value_name = "FORMAT=FILE", value_parser = parse_report)]
    reports: Vec<(Format, PathBuf)>,
    /// The lowest level that gives exit status 1
    #[arg(long, value_enum, value_name = "LEVEL", default_value_t = FailOn::Error)]
    fail_on: FailOn,
    /// Where SARIF, GitHub and GitLab alerts point
    #[arg(long, value_enum, value_name = "WHERE", default_value_t = Locate::Source)]
    locate: Locate,
    /// Accept the findings recorded in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record today's findings in this file, and accept them
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Note,
    Never,
}

impl FailOn {
    fn is_reached_by(self, level: Level) -> bool {
        match self {
            Self::Error => level >= Level::Error,
            Self::Warning => level >= Level::Warning,
            Self::Note => level >= Level::Note,
            Self::Never => false,
        }
    }
}

fn parse_report(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, file) =
        text.split_once('=').filter(|(_, file)| !file.is_empty()).ok_or("write FORMAT=FILE, as in sarif=out.sarif")?;
    let names = || {
        Format::value_variants()
            .iter()
            .filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned()))
            .collect::<Vec<_>>()
    };
    Ok((Format::from_str(format, false).map_err(|_| format!("the formats are {}", names().join(", ")))?, file.into()))
}

pub fn run(args: &Args) -> Result<Status> {
    // The process ends next, so nothing is gained by freeing the rules.
    let settings = ManuallyDrop::new(args.inputs.settings()?);
    let extra = args.reports.iter().map(|(format, file)| (*format, Some(file.as_path())));
    let outputs: Vec<(Format, Option<&Path>)> = extra.chain([(args.format, args.output.as_deref())]).collect();
    let wants_views = outputs.iter().any(|(format, _)| *format == Format::Markdown);
    let mut report = args.inputs.scan(&settings, Request { wants_views, ..Request::default() })?;
    let baseline = args.baseline.as_ref().or(settings.baseline.as_ref());
    if let (Some(path), None) = (baseline, &args.write_baseline) {
        note_input(path);
    }
    for file in outputs.iter().filter_map(|(_, file)| *file).chain(args.write_baseline.as_deref()) {
        console::refuse_to_overwrite_input(file, &report)?;
    }

    let written = args.write_baseline.as_ref().filter(|_| report.failures.is_empty());
    if let Some(path) = written {
        baseline::write(path, &report.findings)?;
        let (findings, path) = (count(report.findings.len(), "finding"), display_path(path));
        report.notices.push(format!(
            "recorded {findings} in {path}; accept them with --baseline, or with `baseline` in the config"
        ));
    }
    let accepted = if args.write_baseline.is_some() { written } else { baseline };
    accepted.map(|path| baseline::apply(path, &mut report)).transpose()?;

    // A report of nothing would read as a clean one.
    if report.failures.is_empty() || report.summary.objects + report.findings.len() > 0 {
        for (format, file) in outputs {
            console::emit(file, format == Format::Text, |out| output::write(format, &report, args.locate, out))?;
        }
    }
    Ok(match args.inputs.remark_on(&report) {
        false => Status::Failed,
        true if report.findings.iter().any(|finding| args.fail_on.is_reached_by(finding.level)) => Status::Findings,
        true => Status::Clean,
    })
}
