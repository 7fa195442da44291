//! The one type for telling the user of a problem. A finding or a notice holds one, and as an
//! error it means that the job could not be done.

use std::fmt::{self, Display};
use std::path::Path;

use serde::Serialize;

use super::limits::Limit;
use crate::base::text::Place;

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Its texts are clauses, with no capital or full stop.
#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
pub struct Diagnostic {
    pub place: Place,
    /// What is wrong.
    pub problem: String,
    /// What will happen to the cluster.
    pub effect: Option<String>,
    /// What to do next.
    pub help: Option<String>,
    /// The input is too large. Unlike after a syntax error, reading must not go on.
    pub is_over_limit: bool,
}

impl Diagnostic {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), ..Self::default() }
    }

    pub fn at(place: &Place, problem: impl Display) -> Self {
        Self { place: place.clone(), ..Self::new(problem.to_string()) }
    }

    pub fn over(limit: Limit, place: &Place) -> Self {
        Self { is_over_limit: true, ..Self::at(place, limit) }
    }

    pub fn in_file(path: &Path, problem: impl Display) -> Self {
        Self::at(&Place::of_file(path), problem)
    }

    pub fn effect(mut self, effect: impl Into<String>) -> Self {
        self.effect = Some(effect.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn sort_key(&self) -> impl Ord {
        (self.place.sort_key(), &self.problem)
    }
}

/// The place and the problem.
impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.place.is_nowhere() {
            write!(f, "{}: ", self.place)?;
        }
        f.write_str(&self.problem)
    }
}

/// Names the file in an error that came from using it.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T> InFile<T> for std::io::Result<T> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Diagnostic::in_file(path, cause))
    }
}

impl<T> InFile<T> for serde_json::Result<T> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Diagnostic::in_file(path, cause))
    }
}

/// Something that could not be checked, or that the user may want to tidy. It fails no run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub kind: NoticeKind,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoticeKind {
    SkippedFile,
    /// Text that was not checked in full, and that no rule reports.
    UncheckedText,
    UnknownValue,
    UnknownRelease,
    AmbiguousCluster,
    NoNodes,
    NoAddons,
    /// An exemption, comment or baseline entry that has expired or accepts nothing.
    UnusedSuppression,
    UnusedOverride,
    /// A `[[policy]]` or an `[[addon]]` that matches nothing.
    UnusedEntry,
    /// An addon is not predicted, or a script needs a field that a predicted one does not have.
    NotPredicted,
    Baseline,
    BrokenBase,
}

impl Notice {
    pub fn new(kind: NoticeKind, place: &Place, problem: impl Display, next_step: impl Into<String>) -> Self {
        Self { kind, diagnostic: Diagnostic::at(place, problem).help(next_step) }
    }
}

impl Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.diagnostic, self.diagnostic.help.as_deref().unwrap_or_default())
    }
}
