//! Times addonlint beside conftest, its own parser and a plain read. `docs/performance.md` has the method.
#![expect(clippy::print_stdout, reason = "the figures are this program's result")]

mod charts;
mod conftest;
mod generate;
mod growth;
mod measure;

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;

use crate::conftest::Conftest;
use crate::generate::LIST_BYTES;
use crate::measure::{Job, side_by_side};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PROGRAM: &str = env!("CARGO_BIN_EXE_addonlint");

#[derive(Parser)]
struct Args {
    /// Time these directories, instead of generated input
    directories: Vec<PathBuf>,
    /// The policy for conftest
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/fleet/requests.rego"))]
    policy: PathBuf,
    /// How many turns each program gets, at most
    #[arg(long, default_value = "5")]
    rounds: std::num::NonZeroUsize,
    /// Only write the generated input to this directory, to profile with
    #[arg(long, value_name = "DIR")]
    generate: Option<PathBuf>,
    /// Only time how the cost grows, which needs no conftest
    #[arg(long)]
    growth: bool,
    /// Only time --render beside helm on the charts in this directory, which needs no conftest
    #[arg(long, value_name = "DIR")]
    charts: Option<PathBuf>,
    /// Only time this other build of addonlint beside ours, which needs no conftest
    #[arg(long, value_name = "PROGRAM")]
    against: Option<PathBuf>,
    /// Only read the directories; this is a floor that is timed
    #[arg(long, hide = true)]
    read: bool,
    /// Only run the YAML parser over the directories; this is a floor that is timed
    #[arg(long, hide = true)]
    parse: bool,
    /// Cargo passes this
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

/// As in addonlint, so that the floors are fair.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let args = Args::parse();
    if args.read {
        return args
            .directories
            .iter()
            .flat_map(|directory| files_in(directory))
            .try_for_each(|file| Ok(_ = std::fs::read(file)?));
    }
    if args.parse {
        return args.directories.iter().try_for_each(|directory| parse_only(directory));
    }
    if let Some(directory) = &args.generate {
        for direction in growth::DIRECTIONS {
            grown(direction, directory)?;
        }
        return Ok(generate::all(directory)?);
    }
    let scratch = tempfile::tempdir()?;
    if args.growth {
        return time_growth(&args, scratch.path());
    }
    if let Some(charts) = &args.charts {
        return charts::against_helm(charts, scratch.path(), args.rounds.get());
    }
    if let Some(other) = &args.against {
        return against_build(&args, other, scratch.path());
    }
    let mut compared = args.directories.clone();
    for directory in &compared {
        match files_in(directory).nth(1) {
            None => one_file(&args, directory)?,
            Some(_) => against_conftest(&args, &directory.display().to_string(), directory)?,
        }
    }
    if compared.is_empty() {
        generate::all(scratch.path())?;
        compared = fleets(&args, scratch.path())?;
        extremes(&args, scratch.path())?;
        time_growth(&args, scratch.path())?;
    }
    // Last, as a child's peak memory counts that of this process, which grows here.
    println!();
    for directory in compared {
        let containers = Conftest::new(&directory, &args.policy)?.agreement()?;
        let name = directory.file_name().unwrap_or_default().display();
        println!("{name}: both tools found the same {containers} containers without requests");
    }
    Ok(())
}

fn files_in(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(directory).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn addonlint(directory: &Path, flags: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.current_dir(directory).args(["check", "--fail-on=never"]).args(flags);
    command
}

fn sarif(name: &'static str, directory: &Path, flags: &[&str]) -> Job {
    Job { name, commands: vec![addonlint(directory, &[&["--format=sarif"], flags].concat())] }
}

/// This program again, with `--read` or `--parse`.
fn floor(name: &'static str, flag: &str, directory: &Path) -> Result<Job> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(flag).arg(directory);
    Ok(Job { name, commands: vec![command] })
}

/// Reads every file, and takes the parser's events of each distinct object. It keeps none of them.
fn parse_only(directory: &Path) -> Result<()> {
    let (hasher, mut seen) = (foldhash::fast::FixedState::default(), HashSet::new());
    for file in files_in(directory) {
        let Ok(text) = String::from_utf8(std::fs::read(file)?) else { continue };
        let is_object = |document: &&str| !text.starts_with("#!") && document.contains("\nkind: ");
        for document in
            text.split("\n---\n").filter(is_object).filter(|document| seen.insert(hasher.hash_one(document.trim())))
        {
            std::hint::black_box(granit_parser::Parser::new_from_str(document).map_while(|event| event.ok()).count());
        }
    }
    Ok(())
}

fn against_conftest(args: &Args, title: &str, directory: &Path) -> Result<()> {
    let bytes: u64 = files_in(directory).filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    let jobs = [
        Conftest::new(directory, &args.policy)?.job(),
        floor("read and parse only", "--parse", directory)?,
        sarif("addonlint --jobs 1", directory, &["--jobs=1"]),
        sarif("addonlint --jobs 2", directory, &["--jobs=2"]),
    ];
    let title = format!("{title} ({:.2} MB)", bytes as f64 / 1e6);
    let [conftest, parser, one_thread, two_threads] = side_by_side(&title, args.rounds.get(), jobs)?;
    println!(
        "  two threads: {:.1} times less CPU than conftest (the parser alone: {:.1}), {:.2} times as fast as one",
        conftest.cpu / two_threads.cpu,
        conftest.cpu / parser.cpu,
        one_thread.wall / two_threads.wall
    );
    Ok(())
}

fn against_build(args: &Args, other: &Path, scratch: &Path) -> Result<()> {
    let mut directories = args.directories.clone();
    if directories.is_empty() {
        generate::all(scratch)?;
        let fleets = generate::KINDS.iter().flat_map(|kind| generate::SIZES.map(|size| format!("{kind}-{size}")));
        let others = ["one-file", "many-files", "many-nodes"].map(str::to_owned);
        directories.extend(fleets.chain(others).map(|name| scratch.join(name)));
    }
    for directory in directories {
        let this_build = sarif("this build", &directory, &["--jobs=2"]);
        let mut command = Command::new(other);
        command.current_dir(&directory).args(this_build.commands[0].get_args());
        let jobs = [Job { name: "the other build", commands: vec![command] }, this_build];
        let title = directory.file_name().unwrap_or_default().to_string_lossy();
        let [other_build, this_build] = side_by_side(&title, args.rounds.get(), jobs)?;
        println!(
            "  {:.2} times its CPU, {:.2} times its memory",
            this_build.cpu / other_build.cpu,
            this_build.peak_mb / other_build.peak_mb
        );
    }
    Ok(())
}

/// Returns the fleets on which to compare the findings.
fn fleets(args: &Args, scratch: &Path) -> Result<Vec<PathBuf>> {
    let mut compared = Vec::new();
    for kind in generate::KINDS {
        let fleet = |clusters: usize| scratch.join(format!("{kind}-{clusters}"));
        for clusters in generate::SIZES {
            against_conftest(args, &format!("Fleet of {clusters}, {kind}"), &fleet(clusters))?;
        }
        let jobs = [sarif("100 clusters", &fleet(100), &[]), sarif("1000 clusters", &fleet(1000), &[])];
        let [small, large] = side_by_side(&format!("Growth, {kind}"), args.rounds.get(), jobs)?;
        println!("  ten times the input takes {:.1} times the CPU", large.cpu / small.cpu);
        against_base(args, kind, &fleet(100))?;
        compared.push(fleet(100));
    }
    Ok(compared)
}

/// Commits a copy of the fleet, and changes none of its files and then all.
fn against_base(args: &Args, kind: &str, fleet: &Path) -> Result<()> {
    let copy = tempfile::tempdir()?;
    let shell = |script: &str| -> Result<()> {
        let status = Command::new("sh").args(["-ec", script, "sh"]).arg(fleet).current_dir(&copy).status()?;
        if status.success() { Ok(()) } else { Err(format!("`{script}` failed").into()) }
    };
    shell(
        "cp -r \"$1\"/. .; git init -q; git add .; git -c user.name=bench -c user.email=bench@example.com commit -qm base; git gc -q",
    )?;
    for (what, change) in
        [("no cluster", ":"), ("every document", "sed -i 's/^metadata:/& # changed/' */*.yaml */data/*_content")]
    {
        shell(change)?;
        let jobs = [sarif("plain", copy.path(), &[]), sarif("--base HEAD", copy.path(), &["--base=HEAD"])];
        let [plain, both] = side_by_side(&format!("100 clusters, {kind}, {what} changed"), args.rounds.get(), jobs)?;
        println!("  --base takes {:.2} times the CPU", both.cpu / plain.cpu);
    }
    Ok(())
}

/// Names the only file in `directory`, as a user would.
fn one_file(args: &Args, directory: &Path) -> Result<()> {
    let file = files_in(directory).next().ok_or("no file here")?;
    let name = file.strip_prefix(directory)?.to_string_lossy();
    let jobs = [Conftest::new(directory, &args.policy)?.job(), sarif("addonlint", directory, &[&name])];
    let [conftest, addonlint] = side_by_side("One file", args.rounds.get(), jobs)?;
    println!("  {:.1} times less CPU than conftest", conftest.cpu / addonlint.cpu);
    Ok(())
}

fn extremes(args: &Args, scratch: &Path) -> Result<()> {
    let [many, wide] = ["many-files", "many-nodes"].map(|name| scratch.join(name));
    one_file(args, &scratch.join("one-file"))?;
    against_conftest(args, "One cluster of 3000 files", &many)?;

    let jobs = [sarif("nodes alone", &wide, &["nodes.yaml"]), sarif("nodes and addons", &wide, &[])];
    let [parsing, all] = side_by_side("5000 nodes and 50 addons", args.rounds.get(), jobs)?;
    println!("  placement takes {:.2} s of CPU", all.cpu - parsing.cpu);

    let unrelated = scratch.join("unrelated");
    let jobs = [floor("plain read", "--read", &unrelated)?, sarif("addonlint", &unrelated, &["--jobs=2"])];
    let [read, addonlint] = side_by_side("50,000 unrelated files", args.rounds.get(), jobs)?;
    println!("  {:.1} times the CPU of a plain read", addonlint.cpu / read.cpu);

    let [list] = side_by_side("One 100 MB List", args.rounds.get(), [sarif("addonlint", scratch, &["list.yaml"])])?;
    println!("  peak memory is {:.1} times the file", list.peak_mb * 1e6 / LIST_BYTES as f64);
    Ok(())
}

/// Writes the small and the large input of a direction.
fn grown(direction: &growth::Direction, parent: &Path) -> Result<[Job; 2]> {
    let job = |name, size: usize| -> Result<Job> {
        let directory = parent.join(format!("{}-{size}", direction.name));
        direction.write(&directory, size)?;
        let mut command = Command::new(PROGRAM);
        command.current_dir(directory).args(direction.arguments.split(' '));
        Ok(Job { name, commands: vec![command] })
    };
    Ok([job("small", direction.size)?, job("ten times as large", direction.size * 10)?])
}

fn time_growth(args: &Args, scratch: &Path) -> Result<()> {
    for direction in growth::DIRECTIONS {
        let title = format!("Growth in {}, from {}", direction.name, direction.size);
        let [small, large] = side_by_side(&title, args.rounds.get(), grown(direction, scratch)?)?;
        println!("  ten times the input takes {:.1} times the CPU", large.cpu / small.cpu);
    }
    Ok(())
}
