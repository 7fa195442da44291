//! Release lines, such as Kubernetes 1.24 or kubespray 2.31.

use std::fmt::{self, Display};

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version(u32, u32);

impl Version {
    /// Reads `1.34`, `v1.34.0`, or a download URL that ends in one.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim_end_matches('/').rsplit('/').next()?.trim_start_matches('v').split(['.', '-', '+']);
        Some(Self(numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or(text)
    }
}

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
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
        let version = version.unwrap_or(Version(u32::MAX, 0));
        self.since.is_none_or(|since| since <= version) && self.before.is_none_or(|before| version < before)
    }
}
