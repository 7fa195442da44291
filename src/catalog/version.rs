//! Release lines, such as Kubernetes 1.24.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    major: u32,
    minor: u32,
}

impl Version {
    /// Reads `1.34`, `v1.34.0`, or a download URL that ends in one.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim_end_matches('/').rsplit('/').next()?.trim_start_matches('v').split(['.', '-', '+']);
        Some(Self { major: numbers.next()?.parse().ok()?, minor: numbers.next()?.parse().ok()? })
    }
}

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

#[derive(Clone, Copy, Debug, Default, Deserialize)]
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
