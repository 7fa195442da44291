//! Release lines, such as Kubernetes 1.24.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::words::code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    pub major: u32,
    minor: u32,
}

impl Version {
    /// Reads `1.34`, `v1.34.0`, or a download URL that ends in one.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim_end_matches('/').rsplit('/').next()?.trim_start_matches('v').split(['.', '-', '+']);
        Some(Self { major: numbers.next()?.parse().ok()?, minor: numbers.next()?.parse().ok()? })
    }
}

impl Version {
    /// The versions that lie between the two.
    pub fn skipped_on_the_way_to(self, target: Self) -> Vec<Self> {
        let minors = if self.major == target.major { self.minor.saturating_add(1)..target.minor } else { 0..0 };
        minors.take(MOST_SKIPPED).map(|minor| Self { minor, ..self }).collect()
    }
}

/// Bounds the work for a mistyped version such as 1.3400.
const MOST_SKIPPED: usize = 100;

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or(text)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A version as a user or a file gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GivenVersion {
    pub line: Version,
    pub patch: Option<u32>,
}

impl FromStr for GivenVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (core, suffix) = text.split_once(['-', '+']).unwrap_or((text, ""));
        let numbers: Result<Vec<u32>, _> = core.strip_prefix('v').unwrap_or(core).split('.').map(str::parse).collect();
        match numbers.unwrap_or_default()[..] {
            [major, minor] if suffix.is_empty() => Ok(Self { line: Version { major, minor }, patch: None }),
            [major, minor, patch] => Ok(Self { line: Version { major, minor }, patch: Some(patch) }),
            _ => Err(format!("{} is no version; write it as 1.31, 1.31.2 or v1.31.2", code(text))),
        }
    }
}

/// The versions that flags or the config give.
#[derive(Clone, Debug, Default)]
pub struct Versions {
    /// By the name of the distribution.
    pub releases: BTreeMap<String, GivenVersion>,
    pub kubernetes: Option<Version>,
}

impl Versions {
    /// Fills in what these leave open.
    pub fn or(mut self, others: &Self) -> Self {
        for (name, version) in &others.releases {
            self.releases.entry(name.clone()).or_insert(*version);
        }
        Self { kubernetes: self.kubernetes.or(others.kubernetes), ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Range {
    pub since: Option<Version>,
    pub before: Option<Version>,
}

impl Range {
    /// An unknown version counts as the newest.
    pub fn contains(self, version: Option<Version>) -> bool {
        let version = version.unwrap_or(Version { major: u32::MAX, minor: 0 });
        self.since.is_none_or(|since| since <= version) && self.before.is_none_or(|before| version < before)
    }
}
