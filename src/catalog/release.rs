//! The releases of a distribution, and the choice of one for a cluster.

use std::fmt::{self, Display};

use serde::Deserialize;

use super::{GivenVersion, Version};
use crate::base::words::list;

/// A tag of the distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Release {
    pub line: Version,
    pub patch: u32,
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let given: GivenVersion = text.parse()?;
        Ok(Self { line: given.line, patch: given.patch.unwrap_or(0) })
    }
}

impl Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.line, self.patch)
    }
}

/// The releases that have something.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lifetime {
    since: Option<Release>,
    before: Option<Release>,
}

impl Lifetime {
    pub fn has_start(self) -> bool {
        self.since.is_some()
    }

    pub fn contains(self, release: Release) -> bool {
        self.since.is_none_or(|since| since <= release) && self.before.is_none_or(|before| release < before)
    }
}

/// Oldest first, and never empty.
#[derive(Debug, Deserialize)]
pub struct Releases(Vec<KnownRelease>);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownRelease {
    version: Release,
    /// The oldest that it installs, and the newest.
    kubernetes: [Version; 2],
    /// It has no tag yet.
    #[serde(default)]
    is_preview: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReleaseInUse {
    /// The release line that is shown to the user.
    pub line: Version,
    /// The nearest release that the catalog knows, whose data is used.
    pub checked_as: Release,
    pub is_assumed: bool,
    /// The cluster runs a release from before the catalog's first.
    pub is_older: bool,
    /// The oldest line that the cluster may really run, where `line` is only a stand-in.
    pub lowest_line: Version,
}

impl KnownRelease {
    fn installs(&self, kubernetes: Option<Version>) -> bool {
        let [oldest, newest] = self.kubernetes;
        kubernetes.is_none_or(|version| (oldest..=newest).contains(&version))
    }
}

impl Releases {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Release> + Clone {
        self.0.iter().map(|known| known.version)
    }

    /// The tagged releases that can install this version of Kubernetes.
    pub fn fitting(&self, kubernetes: Option<Version>) -> impl DoubleEndedIterator<Item = Release> {
        self.0.iter().filter(move |known| !known.is_preview && known.installs(kubernetes)).map(|known| known.version)
    }

    /// The oldest and the newest version of Kubernetes that the release can install.
    pub fn kubernetes_of(&self, release: Release) -> Option<[Version; 2]> {
        self.0.iter().find(|known| known.version == release).map(|known| known.kubernetes)
    }

    /// Whether a release from before the catalog may install this version of Kubernetes too.
    pub fn may_predate(&self, kubernetes: Version) -> bool {
        kubernetes < self.0[0].kubernetes[1]
    }

    pub fn choose(&self, given: Option<GivenVersion>, kubernetes: Option<Version>) -> ReleaseInUse {
        let oldest = self.0[0].version;
        if let Some(GivenVersion { line, patch }) = given {
            let wanted = Release { line, patch: patch.unwrap_or(u32::MAX) };
            let checked_as = self.all().rfind(|release| *release <= wanted).unwrap_or(oldest);
            return ReleaseInUse {
                line,
                checked_as,
                is_assumed: false,
                is_older: line < oldest.line,
                lowest_line: line,
            };
        }
        let too_old = kubernetes.filter(|version| *version < self.0[0].kubernetes[0]);
        let checked_as = match self.fitting(kubernetes).next_back() {
            Some(newest) => newest,
            None if too_old.is_some() => oldest,
            None => self.0[self.0.len() - 1].version,
        };
        // A distribution that is numbered like Kubernetes installs no version newer than itself.
        let lowest_line = too_old.filter(|version| version.major == oldest.line.major).unwrap_or(checked_as.line);
        ReleaseInUse { line: checked_as.line, checked_as, is_assumed: true, is_older: too_old.is_some(), lowest_line }
    }

    /// Names the releases that have something, as in "2.24 to 2.27 and 2.31 or later".
    pub fn describe(&self, has_it: impl Fn(Release) -> bool) -> String {
        let mut runs = Vec::new();
        let mut end = 0;
        for run in self.0.chunk_by(|a, b| has_it(a.version) == has_it(b.version)) {
            end += run.len();
            let first = run[0].version;
            let last = run[run.len() - 1].version;
            if !has_it(first) {
                continue;
            }
            let from = if first.patch == 0 { first.line.to_string() } else { first.to_string() };
            runs.push(match self.0.get(end) {
                None => format!("{from} or later"),
                Some(_) if first.patch == 0 && first.line == last.line && self.0[end].version.patch == 0 => from,
                Some(next) if next.version.patch == 0 && first.line != last.line => format!("{from} to {}", last.line),
                Some(_) => format!("{from} to {last}"),
            });
        }
        list(runs, "and")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn releases() -> Releases {
        let known = |version, oldest, newest| json!({"version": version, "kubernetes": [oldest, newest]});
        let mut all = json!([
            known("2.1.0", "1.20", "1.22"),
            known("2.1.4", "1.20", "1.22"),
            known("2.2.0", "1.21", "1.23"),
            known("2.3.0", "1.22", "1.24"),
        ]);
        all[3]["is_preview"] = true.into();
        serde_json::from_value(all).unwrap()
    }

    #[test]
    fn a_given_release_is_checked_as_the_nearest_that_is_known() {
        let checked_as = |given: &str| releases().choose(given.parse().ok(), None).checked_as.to_string();
        assert_eq!(
            ["2.1", "v2.1.3", "2.1.9", "1.9", "3.0"].map(checked_as),
            ["2.1.4", "2.1.0", "2.1.4", "2.1.0", "2.3.0"]
        );
    }

    #[test]
    fn the_newest_tag_that_fits_is_assumed() {
        let assumed = |kubernetes| releases().choose(None, Version::parse(kubernetes)).checked_as.to_string();
        assert_eq!(["", "1.20", "1.22", "1.10", "1.24"].map(assumed), ["2.2.0", "2.1.4", "2.2.0", "2.1.0", "2.3.0"]);
    }

    #[test]
    fn a_patch_number_is_named_only_where_it_matters() {
        let described = |wanted: &[&str]| releases().describe(|release| wanted.contains(&&*release.to_string()));
        assert_eq!(described(&["2.1.0", "2.1.4", "2.2.0"]), "2.1 to 2.2");
        assert_eq!(described(&["2.1.0", "2.1.4", "2.3.0"]), "2.1 and 2.3 or later");
        assert_eq!(described(&["2.1.4", "2.2.0", "2.3.0"]), "2.1.4 or later");
    }

    #[test]
    fn only_numbers_are_a_version() {
        for text in ["latest", "1", "1.x", "1.2.3.4", "1.31-rc", "", "v"] {
            assert!(text.parse::<GivenVersion>().is_err(), "{text}");
        }
        assert_eq!("1.34.0-beta.1".parse::<GivenVersion>().unwrap().patch, Some(0));
    }
}
