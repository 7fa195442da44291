//! The release that a repository mentions in its Makefiles, Dockerfiles, scripts and workflows.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use regex_lite::Regex;
use wildmatch::WildMatch;

use crate::base::text::{Position, absolute, repository_root};
use crate::catalog::Catalog;
use crate::model::ReleaseEvidence;
use crate::workspace::{File, Kind, Workspace};

/// The files that may pin a release. A leading `*` covers both `Makefile` and `makefile`.
const FILE_NAMES: [&str; 16] = [
    "*akefile",
    "*.mk",
    "*ockerfile*",
    "Containerfile",
    "*.sh",
    "*.bash",
    "*ustfile",
    "Taskfile.y*ml",
    "Jenkinsfile",
    ".gitlab-ci.yml",
    ".tool-versions",
    "*mise.toml",
    "*.env",
    ".envrc",
    "*compose.y*ml",
    "galaxy.yml",
];
/// Subdirectories that are searched for [`FILE_NAMES`] too.
const SCRIPT_DIRECTORIES: [&str; 6] = ["bin", "ci", "docker", "hack", "script", "scripts"];
/// Subdirectories in which any file may be a CI job, whatever its name.
const JOB_DIRECTORIES: [&str; 2] = [".github/workflows", ".circleci"];
/// Each costs a pass over the file, so this bounds the work for a long script.
const MOST_VERSION_VARIABLES: usize = 100;

/// The clusters of a fleet share the directories above them, so each is searched once.
#[derive(Default)]
pub struct Pins(Mutex<HashMap<(PathBuf, &'static str), Vec<ReleaseEvidence>>>);

impl Pins {
    /// The release that is pinned in the nearest directory with a pin. If the pins there disagree,
    /// there is no answer.
    pub fn around(
        &self,
        directory: &Path,
        catalog: &'static Catalog,
        workspace: &Workspace,
    ) -> Option<ReleaseEvidence> {
        // Search up to the root of the repository. Without one, stop at the working directory, or
        // else at the parent.
        let working_directory = absolute(Path::new(""));
        let outside_repository = Some(&*working_directory).filter(|above| directory.starts_with(above));
        let root = repository_root(directory).or(outside_repository).or(directory.parent())?;
        for directory in directory.ancestors().take_while(|above| above.starts_with(root)) {
            let mut searched = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let key = (directory.to_owned(), catalog.name.as_str());
            let pins = searched.entry(key).or_insert_with(|| pins_in(directory, catalog, workspace));
            if let Some(first) = pins.first() {
                return pins.iter().all(|pin| pin.version.line == first.version.line).then(|| first.clone());
            }
        }
        None
    }
}

fn pins_in(directory: &Path, catalog: &Catalog, workspace: &Workspace) -> Vec<ReleaseEvidence> {
    let patterns = FILE_NAMES.map(WildMatch::new);
    let may_pin = |file: &File| patterns.iter().any(|pattern| pattern.matches(file.name()));
    let entries = workspace.list(directory).unwrap_or_default();
    let may_exist = |name: &&&str| entries.iter().any(|entry| directory.join(name).starts_with(&entry.path));
    let files_in = |name: &&str| workspace.list(&directory.join(name)).unwrap_or_default();

    let beside = entries.iter().filter(|entry| entry.kind == Kind::File).map(|entry| File::found(&entry.path));
    let scripts = SCRIPT_DIRECTORIES.iter().filter(may_exist).flat_map(files_in).map(|entry| File::found(&entry.path));
    let jobs = JOB_DIRECTORIES.iter().filter(may_exist).flat_map(files_in).map(|entry| File::found(&entry.path));
    let files = beside.chain(scripts).filter(may_pin).chain(jobs).filter(|file| workspace.is_file(file.path()));
    files.flat_map(|file| pins_of(&file, catalog, workspace)).collect()
}

fn pins_of(file: &File, catalog: &Catalog, workspace: &Workspace) -> Vec<ReleaseEvidence> {
    let Ok(contents) = workspace.contents(file) else { return Vec::new() };
    // Blank out comments rather than dropping them, so that line numbers stay right.
    let lines = contents.as_str().lines().map(|line| if line.trim_start().starts_with('#') { "" } else { line });
    let text = lines.collect::<Vec<_>>().join("\n").to_ascii_lowercase();
    if !text.contains(&catalog.name) {
        return Vec::new();
    }
    let text = with_versions_filled_in(&text);
    let mut pins = Vec::new();
    for pattern in &catalog.release_pins {
        let pattern = Regex::new(pattern).expect("the tests use every pattern");
        for found in pattern.captures_iter(&text).filter_map(|captures| captures.get(1)) {
            let place = file.place.at(Position::START.advance(&text, 0..found.start()));
            pins.extend(found.as_str().parse().map(|version| ReleaseEvidence { version, place, is_mention: true }));
        }
    }
    pins
}

/// A variable with a general name, such as `IMAGE_TAG`, shows whose version it holds only where it
/// is used. `text` is in lower case, and keeps its line numbers.
fn with_versions_filled_in(text: &str) -> String {
    let assignment = Regex::new(r#"(\w+) *[:?]?= *["']?(v?\d+\.\d[\d.]*)"#).expect("the pattern is fixed");
    let mut filled_in = text.to_owned();
    for captures in assignment.captures_iter(text).take(MOST_VERSION_VARIABLES) {
        let (_, [name, version]) = captures.extract();
        for reference in [format!("${{{name}}}"), format!("$({name})")] {
            filled_in = filled_in.replace(&reference, version);
        }
    }
    filled_in
}
