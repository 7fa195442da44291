//! What became of each file, and what the user must be told about the reading.

use std::path::Path;

use super::Evidence;
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind};
use crate::base::text::Place;
use crate::workspace::{File, SkippedFile};

/// All that a scan has to say besides its findings.
#[derive(Debug, Default)]
pub struct Log {
    pub files: Vec<FileOutcome>,
    pub notices: Vec<Notice>,
    /// What could not be read. With any of these, the findings are incomplete.
    pub failures: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct FileOutcome {
    pub place: Place,
    /// Why it was not read, if so.
    pub skipped: Option<&'static str>,
    /// What its documents were taken for.
    pub evidence: Vec<Evidence>,
}

/// Reasons to skip a file that more than one place knows.
pub mod skip {
    pub const BINARY: &str = "binary";
    pub const BLANK: &str = "blank";
    pub const NOT_YAML: &str = "neither YAML nor JSON";
    pub const NO_OBJECT: &str = "no Kubernetes object in it";
    pub const OPAQUE: &str = "encrypted, or a pointer of Git LFS";
    pub const PROGRAM: &str = "it would have to be run";
    pub const LEFT_TO_RENDER: &str = "it is the input of a render that did not come to read it";
    pub const TEMPLATE: &str = "an unrendered template";

    /// Whether the file was skipped for what it holds, rather than for its name or by the config.
    pub fn is_for_content(reason: &str) -> bool {
        [LEFT_TO_RENDER, NOT_YAML, NO_OBJECT, OPAQUE, PROGRAM, TEMPLATE].contains(&reason)
    }
}

impl Log {
    /// A file that the user named is never skipped in silence.
    pub fn skip(&mut self, file: &File, reason: &'static str) {
        if file.is_named {
            let problem = format!("not checked: {reason}");
            let next_step = "name a manifest, a Cluster spec or an inventory";
            self.notices.push(Notice::new(NoticeKind::SkippedFile, &file.place, problem, next_step));
        }
        self.files.push(FileOutcome { place: file.place.clone(), skipped: Some(reason), evidence: Vec::new() });
    }

    pub(super) fn read(&mut self, file: &File, evidence: Vec<Evidence>) {
        self.files.push(FileOutcome { place: file.place.clone(), skipped: None, evidence });
    }

    pub fn append(&mut self, other: Self) {
        self.files.extend(other.files);
        self.notices.extend(other.notices);
        self.failures.extend(other.failures);
    }

    /// The files that were of any use. An earlier report is not among them.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        let holds_nothing = |reason| [skip::BINARY, skip::BLANK, skip::NOT_YAML, skip::NO_OBJECT].contains(&reason);
        self.files
            .iter()
            .filter(move |file| !file.skipped.is_some_and(holds_nothing))
            .filter_map(|file| file.place.file())
    }
}

impl From<SkippedFile> for FileOutcome {
    fn from(file: SkippedFile) -> Self {
        Self { place: file.place, skipped: Some(file.reason), evidence: Vec::new() }
    }
}
