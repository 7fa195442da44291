//! Gets a remote chart from the cache, or else with `helm pull`.

use std::io::Write;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Chart;
use crate::base::diagnostic::{Diagnostic, InFile};
use crate::base::words::code;
use crate::render::process::Sandbox;
use crate::render::{Renderer, Stop, memo};
use crate::workspace::write_atomically;

pub(in crate::render) fn chart(
    repository: &str,
    name: &str,
    version: &str,
    renderer: &Renderer,
) -> Result<Arc<Chart>, Stop> {
    let remote = Remote { repository: repository.trim_end_matches('/'), name, version };
    renderer
        .downloads
        .get_or_run(memo::key_of([remote.repository, name, version]), || remote.get(renderer).map(Arc::new))
}

struct Remote<'a> {
    repository: &'a str,
    name: &'a str,
    version: &'a str,
}

impl Remote<'_> {
    fn get(&self, renderer: &Renderer) -> Result<Chart, Stop> {
        let cached = renderer.chart_cache.as_deref().map(|cache| self.paths_in(cache)).unwrap_or_default();
        // A version range may match a newer release at any time, so its cached copy is used only
        // when offline.
        if renderer.is_offline || self.is_exact() {
            let mut archives = cached.iter().filter_map(|path| std::fs::read(path).ok());
            if let Some(chart) = archives.find_map(|archive| Chart::from_archive(&archive)) {
                return Ok(chart);
            }
        }
        if renderer.is_offline {
            let state = if cached.iter().any(|path| path.exists()) { "is damaged in" } else { "is not in" };
            return Err(Stop::NotRendered {
                reason: format!("{} {state} the chart cache", self.file_name()),
                help: "run once without --offline, or put that file into the directory of --chart-cache",
            });
        }
        let archive = self.pull(renderer)?;
        let chart = Chart::from_archive(&archive).ok_or_else(|| self.failure("the archive is damaged"))?;
        if let Some(path) = cached.first() {
            // Another run may be reading or writing the same file.
            std::fs::create_dir_all(path.parent().unwrap_or(path)).in_file(path)?;
            write_atomically(path, |file| file.write_all(&archive)).in_file(path)?;
        }
        Ok(chart)
    }

    fn is_exact(&self) -> bool {
        let numbers = self.version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        numbers.split('.').count() == 3 && numbers.split('.').all(|number| number.parse::<u64>().is_ok())
    }

    /// As `helm pull` names it, with a range spelled so that it cannot lead out of the cache.
    fn file_name(&self) -> String {
        let version = if self.version.is_empty() { "latest" } else { self.version };
        let is_plain = |character: char| character.is_ascii_alphanumeric() || ".+-".contains(character);
        format!("{}-{version}.tgz", self.name).replace(|character| !is_plain(character), "_")
    }

    /// Downloads are kept apart by repository, so that one cannot pass for another's chart. A file
    /// at the top of the cache was put there by hand, and serves for any repository.
    fn paths_in(&self, cache: &Path) -> Vec<PathBuf> {
        let digest = memo::key_of([self.repository, self.name, self.version]);
        let directory: String = digest[..12].iter().map(|byte| format!("{byte:02x}")).collect();
        let bare_version = self.version.trim_start_matches('v');
        let mut paths = vec![cache.join(directory).join(self.file_name())];
        for version in [bare_version, &format!("v{bare_version}")] {
            paths.push(cache.join(Remote { version, ..*self }.file_name()));
        }
        paths
    }

    fn pull(&self, renderer: &Renderer) -> Result<Vec<u8>, Stop> {
        let (scheme, address) = self.repository.split_once("://").unwrap_or_default();
        let mut arguments =
            vec!["pull".to_owned(), "--destination=pulled".to_owned(), format!("--version={}", self.version)];
        match (scheme, is_loopback(address)) {
            // helm would take a name that is a URL or a path in place of the repository.
            _ if self.name.contains(':') || self.name.starts_with(['/', '.']) => {
                return Err(Stop::not_rendered(format!("{} is no name of a chart", code(self.name))));
            }
            ("https", _) | ("http", true) => {
                arguments.extend([format!("--repo={}", self.repository), "--".to_owned(), self.name.to_owned()]);
            }
            ("oci", is_loopback) => {
                arguments.extend(is_loopback.then(|| "--plain-http".to_owned()));
                arguments.push(format!("{}/{}", self.repository, self.name));
            }
            _ => {
                let reason = "its repository is neither https nor OCI".to_owned();
                return Err(Stop::NotRendered { reason, help: "use https, or put the chart into the cache by hand" });
            }
        }
        let mut sandbox = Sandbox::new(renderer.time_limit)?;
        sandbox.may_download = true;
        let pulled = sandbox.path().join("pulled");
        std::fs::create_dir(&pulled)?;
        match sandbox.run("helm", &arguments) {
            Err(Stop::Refused(reason)) => return Err(self.failure(&reason)),
            outcome => outcome?,
        };
        let archive = pulled.read_dir()?.next().ok_or_else(|| self.failure("helm saved no file"))?;
        Ok(std::fs::read(archive?.path())?)
    }

    fn failure(&self, reason: &str) -> Stop {
        // helm quotes the URL, which may hold a password.
        // In `https://user:password@host/path`, the authority follows the second slash.
        let authority = self.repository.split('/').nth(2).unwrap_or_default();
        let login = authority.rsplit_once('@').map(|(login, _)| login);
        let reason = login.map_or(reason.to_owned(), |login| reason.replace(login, "…"));
        let problem = format!("{} could not be downloaded: {reason}", self.file_name());
        Diagnostic::new(problem)
            .help("check its repository and version, or put it into the cache and use --offline")
            .into()
    }
}

/// `address` is a URL without its scheme.
fn is_loopback(address: &str) -> bool {
    let authority = address.split('/').next().unwrap_or_default();
    let host =
        authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(authority, |(host, _)| host);
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_literal_loopback_address_may_use_plain_http() {
        assert_eq!(["127.0.0.1:8080/charts", "localhost", "[::1]:5000"].map(is_loopback), [true; 3]);
        let others =
            ["127.0.0.1.example.com", "127.0.0.1:80@example.com", "example.com/127.0.0.1", "localhost.example.com"];
        assert_eq!(others.map(is_loopback), [false; 4]);
    }

    #[test]
    fn no_name_or_version_leads_out_of_the_cache() {
        let remote = Remote { repository: "https://example.com", name: "../a", version: ">=1 /b" };
        assert_eq!(remote.file_name(), ".._a-__1__b.tgz");
        assert!(!remote.is_exact() && Remote { version: "v1.2.3-rc.1", ..remote }.is_exact());
    }
}
