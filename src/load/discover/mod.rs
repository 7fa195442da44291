//! From the paths given to one plan for each cluster. Plans hold paths, never contents.

mod classify;
mod names;
mod pair;
mod program;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use self::classify::FileClass;
use self::program::UnreadProgram;
use super::{ClusterConfig, FileOutcome, Log, Options};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::absolute;
use crate::catalog::ADDONS;
use crate::distro::{self, Definition, Distribution, FilePart, FoundCluster, NamedSources, Search};
use crate::model::{ClusterName, Unread};
use crate::workspace::{File, Workspace};

pub use classify::TEST_CASE_ENDING;

pub use self::classify::KUSTOMIZATIONS;

/// The files of one cluster.
#[derive(Default)]
pub struct ClusterFiles {
    /// `None` for manifests that belong to no known cluster.
    pub name: Option<ClusterName>,
    /// The clusters that such manifests might belong to.
    pub candidates: BTreeSet<Arc<str>>,
    pub distribution: Option<&'static dyn Distribution>,
    /// Its `[[config]]`, among those of the config.
    pub configured_as: Option<usize>,
    /// The config says that the distribution rendered all of the manifests.
    pub is_all_rendered: bool,
    /// Those that hold the files that define it.
    pub directories: Vec<PathBuf>,
    pub manifests: Vec<FilePart>,
    pub definition: Option<Arc<dyn Definition>>,
    /// Its real Nodes.
    pub dump: Option<Arc<dyn Definition>>,
    /// Input that belongs to no cluster that could be read.
    pub unread: Vec<Unread>,
    /// A flag or the config names it.
    is_named: bool,
}

pub struct Discovery {
    pub clusters: Vec<ClusterFiles>,
    /// Holds the files that no plan lints.
    pub log: Log,
}

struct Classified {
    file: File,
    classify: FileClass,
}

struct Discoverer<'a> {
    options: Options<'a>,
    workspace: &'a Workspace,
    log: Log,
    /// Further names of the files that were found.
    links: Vec<PathBuf>,
    programs: Vec<UnreadProgram>,
    unread: Vec<Unread>,
}

/// What some files turned out to hold.
#[derive(Default)]
struct Sorted {
    clusters: Vec<ClusterFiles>,
    /// The dump of Nodes that the user named.
    named_dump: Option<ClusterFiles>,
    /// Manifests that no plan has yet.
    manifests: Vec<File>,
}

impl ClusterFiles {
    fn of(found: FoundCluster, distribution: &'static dyn Distribution) -> Self {
        let name: Arc<str> = found.name.into();
        let mut cluster = Self {
            name: Some(ClusterName { unique: Arc::clone(&name), own: name }),
            distribution: Some(distribution),
            directories: found.directories,
            manifests: found.manifests,
            is_named: found.is_named,
            ..Self::default()
        };
        if found.is_dump {
            cluster.dump = Some(found.definition);
        } else {
            cluster.definition = Some(found.definition);
        }
        cluster
    }

    /// Takes the Nodes of a plan that has nothing else.
    fn take_dump(&mut self, other: Self) {
        self.dump = other.dump;
        self.directories.extend(other.directories);
        self.manifests.extend(other.manifests);
    }
}

pub fn discover(paths: &[PathBuf], options: Options<'_>, workspace: &Workspace) -> Result<Discovery> {
    let mut discoverer = Discoverer {
        options,
        workspace,
        log: Log::default(),
        links: Vec::new(),
        programs: Vec::new(),
        unread: Vec::new(),
    };
    let mut files = discoverer.classify_all(paths);
    let mut clusters = Vec::new();
    let mut configured = BTreeSet::new();
    for (index, config) in options.clusters.iter().enumerate() {
        let own: Vec<&Classified> = files.iter().filter(|own| config.holds(own.file.path())).collect();
        if !own.is_empty() {
            configured.extend(own.iter().map(|own| own.file.place.path().to_owned()));
            let own = discoverer.configured_clusters(config, own).into_iter();
            clusters.extend(own.map(|cluster| ClusterFiles { configured_as: Some(index), ..cluster }));
        }
    }
    files.retain(|own| !configured.contains(own.file.place.path()));
    discoverer.links.retain(|link| !options.clusters.iter().any(|config| config.holds(link)));

    let mut sorted = discoverer.sort(&files.iter().collect::<Vec<_>>(), options.named, &discoverer.links.clone());
    // A cluster that a flag names is at home in every directory given.
    let given: Vec<PathBuf> = paths.iter().map(|path| absolute(path)).collect();
    let loose = pair::manifests_with_clusters(&mut sorted.clusters, sorted.manifests, &given);
    clusters.extend(sorted.clusters);
    clusters.extend(loose);
    if let Some(dump) = sorted.named_dump {
        discoverer.log.notices.extend(pair::named_dump_with_cluster(
            dump,
            &mut clusters,
            options.named.nodes.as_deref(),
        ));
    }
    names::make_unique(&mut clusters);
    for cluster in &mut clusters {
        cluster
            .manifests
            .sort_by(|a, b| (a.file.place.path(), a.bytes.start).cmp(&(b.file.place.path(), b.bytes.start)));
    }

    let Discoverer { log, programs, mut unread, .. } = discoverer;
    let has_cluster =
        |name| clusters.iter().filter_map(|cluster| cluster.distribution).any(|own| own.catalog().name == name);
    for program in programs.into_iter().filter(|program| !program.fallback_for.is_some_and(has_cluster)) {
        unread.push(program.unread);
    }
    if !unread.is_empty() {
        clusters.push(ClusterFiles { unread, ..ClusterFiles::default() });
    }
    Ok(Discovery { clusters, log })
}

impl Discoverer<'_> {
    /// Looks into every file, and returns those that a plan may need.
    fn classify_all(&mut self, paths: &[PathBuf]) -> Vec<Classified> {
        let Self { options, workspace, log, .. } = self;
        let reason_to_skip = |path: &Path| {
            if options.exclude.cover(path) {
                return Some("excluded by the config");
            }
            let name = path.file_name()?;
            if ADDONS.foreign_directories.iter().any(|known| name == known.as_str()) {
                return Some("installed by a package manager");
            }
            distro::ALL.iter().find_map(|distribution| distribution.reason_to_skip(path, workspace))
        };
        let walk = workspace.walk(paths, &reason_to_skip);
        log.files.extend(walk.skipped.into_iter().map(FileOutcome::from));
        log.notices.extend(walk.notices);
        log.failures.extend(walk.failures);
        self.links.extend(walk.links);

        let classes: Vec<Result<FileClass, Diagnostic>> =
            walk.files.par_iter().map(|file| classify::classify(file, workspace)).collect();
        let patches: BTreeSet<PathBuf> =
            classes.iter().flatten().flat_map(|classify| classify.patches.clone()).collect();
        let mut files = Vec::new();
        for (file, classify) in walk.files.into_iter().zip(classes) {
            match classify {
                Err(error) => log.failures.push(error),
                Ok(FileClass { skipped: Some(reason), program, .. }) => {
                    log.skip(&file, reason);
                    self.programs.extend(program.map(|program| *program));
                }
                Ok(_) if !file.is_named && patches.contains(file.path()) => log.skip(&file, "a kustomize patch"),
                Ok(classify) => files.push(Classified { file, classify }),
            }
        }
        files
    }

    /// Lets each distribution find its clusters among the files.
    fn sort(&mut self, files: &[&Classified], named: &NamedSources, links: &[PathBuf]) -> Sorted {
        let search = Search { workspace: self.workspace, named, links, extra_variables: self.options.extra_variables };
        let mut sorted = Sorted::default();
        let mut skipped = BTreeSet::new();
        for (index, distribution) in distro::ALL.iter().enumerate() {
            let own = files.iter().filter(|own| own.classify.defines_for.contains(&index));
            let own: Vec<File> = own.map(|own| own.file.clone()).collect();
            let found = distribution.find_clusters(&own, &search);
            for cluster in found.clusters {
                if cluster.is_named && cluster.is_dump {
                    sorted.named_dump = Some(ClusterFiles::of(cluster, *distribution));
                } else {
                    sorted.clusters.push(ClusterFiles::of(cluster, *distribution));
                }
            }
            skipped.extend(found.skipped.iter().map(|file| file.place.path().to_owned()));
            self.log.files.extend(found.skipped.into_iter().map(FileOutcome::from));
            self.log.failures.extend(found.failures);
            self.log.notices.extend(found.notices);
            self.unread.extend(found.unread);
        }
        let parts = sorted.clusters.iter().flat_map(|cluster| &cluster.manifests);
        let taken: BTreeSet<&str> = parts.map(|part| part.file.place.path()).collect();
        for Classified { file, classify } in files {
            if skipped.contains(file.place.path()) {
                continue;
            }
            if !classify.may_hold_manifests {
                self.log.files.push(FileOutcome { place: file.place.clone(), skipped: None });
            } else if !taken.contains(file.place.path()) {
                sorted.manifests.push(file.clone());
            }
        }
        sorted
    }

    /// The cluster itself comes first. Any other that its files define stays a cluster.
    fn configured_clusters(&mut self, config: &ClusterConfig, files: Vec<&Classified>) -> Vec<ClusterFiles> {
        let mut in_spec = self.classify_all(config.spec.as_slice());
        let is_new = |new: &Classified| files.iter().all(|own| own.file.path() != new.file.path());
        in_spec.retain(|new| !new.classify.defines_for.is_empty() && is_new(new));
        let all: Vec<&Classified> = in_spec.iter().chain(files).collect();
        let Sorted { mut clusters, named_dump, manifests } = self.sort(&all, &config.named, &[]);

        let has_its_name = |cluster: &ClusterFiles| cluster.name.as_ref().is_some_and(|name| *name.own == *config.name);
        let own = (0..clusters.len()).min_by_key(|index| {
            let cluster = &clusters[*index];
            (cluster.definition.is_none(), !cluster.is_named, !has_its_name(cluster))
        });
        let mut cluster = own.map(|index| clusters.remove(index)).unwrap_or_default();
        for dump in clusters.extract_if(.., |other| other.definition.is_none()).chain(named_dump) {
            cluster.take_dump(dump);
        }
        let name: Arc<str> = config.name.as_str().into();
        cluster.name = Some(ClusterName { unique: Arc::clone(&name), own: name });
        cluster.is_named = false;
        cluster.is_all_rendered = config.distribution.is_some();
        cluster.distribution = config.distribution.or(cluster.distribution);
        cluster.directories.extend(config.manifests.iter().cloned());
        cluster.manifests.extend(manifests.iter().map(FilePart::whole));
        clusters.insert(0, cluster);
        clusters
    }
}
