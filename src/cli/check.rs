use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::inputs::{Inputs, Job};
use super::{Status, console};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind, Result};
use crate::base::text::{Place, absolute};
use crate::base::words::count;
use crate::finding::Level;
use crate::output::{self, Format, Locate};
use crate::report::suppress::baseline::{self, Baseline};
use crate::report::{self, Report};
use crate::scan::Request;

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
    reports: Vec<Output>,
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
    /// Also scan this git revision or directory, and mark the findings that it lacks as new; BRANCH... is where HEAD left that branch
    #[arg(long, value_name = "REF|DIR")]
    base: Option<String>,
    /// Report, and fail on, new findings only
    #[arg(long, requires = "base", conflicts_with = "write_baseline")]
    only_new: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Note,
    Never,
}

impl FailOn {
    pub fn is_reached_by(self, level: Level) -> bool {
        match self {
            Self::Error => level >= Level::Error,
            Self::Warning => level >= Level::Warning,
            Self::Note => level >= Level::Note,
            Self::Never => false,
        }
    }
}

#[derive(Clone)]
struct Output {
    format: Format,
    /// `None` for standard output.
    file: Option<PathBuf>,
}

fn parse_report(text: &str) -> Result<Output, String> {
    let Some((format, file)) = text.split_once('=').filter(|(_, file)| !file.is_empty()) else {
        return Err("write FORMAT=FILE, as in sarif=out.sarif".to_owned());
    };
    let Ok(format) = Format::from_str(format, false) else {
        let values = Format::value_variants().iter().filter_map(Format::to_possible_value);
        let names: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
        return Err(format!("the formats are {}", names.join(", ")));
    };
    Ok(Output { format, file: Some(file.into()) })
}

pub fn run(args: &Args) -> Result<Status> {
    // The process ends next, so nothing is gained by freeing the rules.
    let job = ManuallyDrop::new(args.inputs.open()?);
    let mut outputs = args.reports.clone();
    outputs.push(Output { format: args.format, file: args.output.clone() });
    let writes = |format: Format| outputs.iter().any(|output| output.format == format);
    let request = Request { wants_views: writes(Format::Markdown), ..Request::default() };
    let mut report = match &args.base {
        Some(base) => job.scan_against(base, request)?,
        None => job.scan(request)?,
    };

    if let Some(path) = &args.write_baseline {
        job.refuse_to_overwrite(path, &report)?;
    }
    let baseline_path = args.write_baseline.as_ref().or(args.baseline.as_ref()).or(job.config.baseline.as_ref());
    for file in outputs.iter().filter_map(|output| output.file.as_ref()) {
        if baseline_path.is_some_and(|baseline| absolute(baseline) == absolute(file)) {
            return Err(Diagnostic::in_file(file, "this is the baseline").help("write the report somewhere else"));
        }
        if let Some(path) = baseline_path {
            job.workspace.mark_as_input(path);
        }
        job.refuse_to_overwrite(file, &report)?;
    }
    if let Some(path) = baseline_path {
        accept_baseline(path, args.write_baseline.is_some(), &job, &mut report)?;
    }
    if args.only_new {
        report.keep_only_new();
    }

    if outputs.iter().any(|output| output.format.is_for_code_host()) {
        let wants_hashes = writes(Format::Sarif);
        report::describe_hosted_files(&mut report, &job.workspace, |finding| {
            if wants_hashes { Some(args.locate.alert(finding)) } else { None }
        });
    }
    // If everything failed to load, write no report: an empty one would look like a clean result.
    if report.log.failures.is_empty() || report.summary.objects + report.findings.len() > 0 {
        for Output { format, file } in &outputs {
            let write =
                |out: &mut dyn std::io::Write| output::write(*format, &report, args.locate, args.inputs.verbose, out);
            console::emit(file.as_deref(), *format == Format::Text, write)?;
        }
    }
    if !job.print_log(&report) {
        return Ok(Status::Failed);
    }
    let fails = report.findings.iter().any(|finding| args.fail_on.is_reached_by(finding.level));
    Ok(if fails { Status::Findings } else { Status::Clean })
}

pub fn accept_baseline(path: &Path, writes_it: bool, job: &Job<'_>, report: &mut Report) -> Result<()> {
    let baseline = if !writes_it {
        baseline::read(path, &job.workspace)?
    } else if report.log.failures.is_empty() {
        let baseline = Baseline::of(report);
        baseline.write(path, &job.workspace)?;
        let problem = format!("recorded {}", count(report.findings.len(), "finding"));
        let next_step = "accept them with --baseline, or with `baseline` in the config";
        report.log.notices.push(Notice::new(NoticeKind::Baseline, &Place::of_file(path), problem, next_step));
        baseline
    } else {
        // A baseline from an incomplete scan would lack the findings in the unread files.
        return Ok(());
    };
    baseline::apply(baseline, path, report, &job.config.rules, &job.workspace);
    Ok(())
}
