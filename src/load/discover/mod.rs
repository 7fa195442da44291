//! Sorts the files below the paths given into clusters.

mod classify;
mod cluster_files;
mod installations;
mod names;
mod pair;
mod program;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use self::classify::FileClass;
use self::installations::Installation;
use self::program::UnreadProgram;
use super::kustomize::{self, Patches};
use super::{ClusterConfig, Evidence, FileOutcome, Log, Options};
use crate::base::diagnostic::Result;
use crate::base::text::absolute;
use crate::catalog::ADDONS;
use crate::distro::{self, FilePart, NamedSources, Search};
use crate::load::skip;
use crate::model::{ClusterName, Unread, UnreadCause};
use crate::render::{HelmEntry, Rendered, Roots, spec_template};
use crate::workspace::{File, Workspace};

pub use self::classify::TEST_CASE_SUFFIX;
pub use self::cluster_files::ClusterFiles;

pub struct Discovery {
    pub clusters: Vec<ClusterFiles>,
    /// Covers every file except the clusters' manifests, which are logged later, when they are read.
    pub log: Log,
}

struct Classified {
    file: File,
    class: FileClass,
}

struct Discoverer<'a> {
    options: Options<'a>,
    workspace: &'a Workspace,
    log: Log,
    /// Symbolic links to the files and directories that were found.
    links: Vec<PathBuf>,
    programs: Vec<UnreadProgram>,
    unread: Vec<Unread>,
    patches: Patches,
    installations: Vec<Installation>,
    /// `None` without `--render`.
    roots: Option<Arc<Roots>>,
}

/// What some files turned out to hold.
#[derive(Default)]
struct Sorted {
    clusters: Vec<ClusterFiles>,
    /// The dump of Nodes that the user named.
    named_dump: Option<ClusterFiles>,
    /// Manifests that no cluster has yet.
    manifests: Vec<File>,
}

pub fn discover(paths: &[PathBuf], options: Options<'_>, workspace: &Workspace) -> Result<Discovery> {
    let mut discoverer = Discoverer {
        options,
        workspace,
        log: Log::default(),
        links: Vec::new(),
        programs: Vec::new(),
        unread: Vec::new(),
        patches: Patches::default(),
        installations: Vec::new(),
        roots: None,
    };
    let given: Vec<PathBuf> = paths.iter().map(|path| absolute(path)).collect();
    let found = discoverer.walk(paths);
    let releases = releases_within(&given, options.helm);
    discoverer.roots = options.renderer.map(|_| Arc::new(Roots::find(&found, &releases, given.clone(), workspace)));
    let mut files = discoverer.classify_all(found);
    let mut clusters = discoverer.take_configured_clusters(&mut files);

    let links = std::mem::take(&mut discoverer.links);
    let mut sorted = discoverer.sort(&files.iter().collect::<Vec<_>>(), options.named, &links);
    let mut manifests = pair::with_links(sorted.manifests, &links, workspace);
    pair::named_manifests_with_clusters(clusters.iter_mut().chain(&mut sorted.clusters), &mut manifests, workspace);
    let loose = pair::manifests_with_clusters(&mut sorted.clusters, manifests, &given);
    clusters.extend(sorted.clusters.into_iter().chain(loose));
    if let Some(dump) = sorted.named_dump {
        discoverer.log.notices.extend(pair::named_dump_with_cluster(
            dump,
            &mut clusters,
            options.named.nodes.as_deref(),
        ));
    }
    names::make_unique(&mut clusters);

    let Discoverer { mut log, programs, mut unread, patches, installations, roots, .. } = discoverer;
    match &roots {
        Some(roots) => log.failures.extend(pair::roots_with_clusters(&mut clusters, &roots.all, &given)),
        None => unread.extend(releases.iter().map(|entry| {
            Unread::new(
                &entry.release.place,
                UnreadCause::Chart(entry.release.chart.name().to_owned()),
                "run with --render",
            )
        })),
    }
    let undescribed =
        installations.into_iter().filter(|found| !options.helm.iter().any(|entry| found.is_described_by(entry)));
    unread.extend(undescribed.map(|installation| installation.unread()));
    let patches = Arc::new(patches.finish());
    for cluster in &mut clusters {
        cluster.patches = Arc::clone(&patches);
        cluster.all_roots.clone_from(&roots);
        cluster.manifests.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        cluster.manifests.dedup_by(|a, b| a.sort_key() == b.sort_key());
    }
    let distributions = || clusters.iter().filter_map(|cluster| cluster.distribution);
    let has_cluster = |name| distributions().any(|distribution| distribution.catalog().name == name);
    let programs = programs.into_iter().filter(|program| !program.fallback_for.is_some_and(has_cluster));
    unread.extend(programs.map(|program| program.unread));
    // A file that a source names is reported with that cluster.
    unread.retain(|unread| {
        !unread.place.file().is_some_and(|path| clusters.iter().any(|cluster| cluster.applies_as_it_is(path)))
    });
    if !unread.is_empty() {
        clusters.push(ClusterFiles { unread, ..ClusterFiles::default() });
    }
    Ok(Discovery { clusters, log })
}

/// The `[[helm]]` entries whose config file, chart or values lie within the given paths. An entry
/// that names its cluster is always kept, so that it is rendered whenever that cluster is checked.
fn releases_within(given: &[PathBuf], entries: &[HelmEntry]) -> Vec<HelmEntry> {
    let is_given = |file: &Path| given.iter().any(|path| file.starts_with(path));
    entries.iter().filter(|entry| entry.cluster.is_some() || entry.release.paths().any(is_given)).cloned().collect()
}

impl Discoverer<'_> {
    fn walk(&mut self, paths: &[PathBuf]) -> Vec<File> {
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
        self.patches.read(&kustomize::in_or_above(&walk.files, paths, workspace), workspace);

        walk.files
    }

    /// Looks into every file, and returns those that a cluster may need.
    fn classify_all(&mut self, found: Vec<File>) -> Vec<Classified> {
        let Self { workspace, log, .. } = self;
        let classes: Vec<Result<FileClass>> =
            found.par_iter().map(|file| classify::classify(file, workspace)).collect();
        let mut files = Vec::new();
        for (file, mut class) in found.into_iter().zip(classes) {
            self.installations.extend(class.iter_mut().flat_map(|class| std::mem::take(&mut class.installations)));
            if class.as_ref().is_ok_and(|class| class.may_deploy) {
                self.patches.read_deployers(&file, self.roots.is_some(), workspace);
            }
            match class {
                Ok(class)
                    if class.defines_for.is_empty()
                        && self.roots.as_ref().is_some_and(|roots| roots.covers(&file, workspace)) =>
                {
                    let reason = class.skipped.filter(|_| class.program.is_none()).unwrap_or(skip::LEFT_TO_RENDER);
                    log.files.push(FileOutcome { place: file.place, skipped: Some(reason), evidence: Vec::new() });
                }
                Err(error) => log.failures.push(error),
                Ok(FileClass { skipped: Some(reason), program, .. }) => {
                    log.skip(&file, reason);
                    self.programs.extend(program.map(|program| *program));
                }
                // A patch of a Cluster or a Node defines no cluster.
                Ok(_) if self.patches.names(file.path()) => {
                    files.push(Classified { file, class: FileClass::manifests() })
                }
                Ok(class) => files.push(Classified { file, class }),
            }
        }
        files
    }

    /// Takes the files that a `[[cluster]]` holds out of `files`.
    fn take_configured_clusters(&mut self, files: &mut Vec<Classified>) -> Vec<ClusterFiles> {
        let configs = self.options.clusters;
        let mut clusters = Vec::new();
        for (index, config) in configs.iter().enumerate() {
            let held: Vec<&Classified> = files.iter().filter(|found| config.holds(found.file.path())).collect();
            if !held.is_empty() {
                let found = self.configured_clusters(config, held).into_iter();
                clusters.extend(found.map(|cluster| ClusterFiles { configured_as: Some(index), ..cluster }));
            }
        }
        let is_configured = |path: &Path| configs.iter().any(|config| config.holds(path));
        files.retain(|found| !is_configured(found.file.path()));
        self.links.retain(|link| !is_configured(link));
        clusters
    }

    /// Lets each distribution find its clusters among the files.
    fn sort(&mut self, files: &[&Classified], named: &NamedSources, links: &[PathBuf]) -> Sorted {
        let search = Search { workspace: self.workspace, named, links, extra_variables: self.options.extra_variables };
        let mut sorted = Sorted::default();
        let mut skipped = BTreeSet::new();
        for (index, distribution) in distro::ALL.iter().enumerate() {
            let defining = files.iter().filter(|found| found.class.defines_for.contains(&index));
            let defining: Vec<File> = defining.map(|found| found.file.clone()).collect();
            let found = distribution.find_clusters(&defining, &search);
            for mut cluster in found.clusters {
                self.patches.add_files(std::mem::take(&mut cluster.named_patches));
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
        for Classified { file, class } in files.iter().filter(|found| !skipped.contains(found.file.place.path())) {
            if !class.may_hold_manifests {
                self.log.read(file, vec![Evidence::DefinesCluster]);
            } else if !taken.contains(file.place.path()) {
                sorted.manifests.push(file.clone());
            }
        }
        sorted
    }

    /// A template that cannot be filled in stays as it is, so that its literals are still checked.
    fn fill_in_templates(&self, files: Vec<File>, config: &ClusterConfig, outcome: &mut Rendered) -> Vec<File> {
        let inputs = &config.template_inputs;
        let Some(renderer) = self.options.renderer.filter(|_| !inputs.is_empty()) else { return files };
        let fill_in = |file: File| {
            let is_template = self.workspace.contents(&file).is_ok_and(|text| text.as_str().contains("{{"));
            is_template
                .then(|| spec_template::fill_in(&file, inputs, renderer, self.workspace, outcome))
                .flatten()
                .unwrap_or(file)
        };
        files.into_iter().filter(|file| !inputs.holds(file.path())).map(fill_in).collect()
    }

    /// Builds the cluster that a `[[cluster]]` describes, followed by any others that its files define.
    fn configured_clusters(&mut self, config: &ClusterConfig, mut files: Vec<&Classified>) -> Vec<ClusterFiles> {
        // The spec may lie outside the paths given.
        let found = self.walk(config.spec.as_slice());
        let mut filled_in = Rendered::default();
        let found = self.fill_in_templates(found, config, &mut filled_in);
        let mut in_spec = self.classify_all(found);
        // The output takes the place of its template.
        files.retain(|known| {
            !in_spec.iter().any(|new| new.file.place.is_generated() && new.file.path() == known.file.path())
        });
        let is_new = |new: &Classified| files.iter().all(|known| known.file.path() != new.file.path());
        in_spec.retain(|new| !new.class.defines_for.is_empty() && is_new(new));
        let all: Vec<&Classified> = in_spec.iter().chain(files).collect();
        let Sorted { mut clusters, named_dump, manifests } = self.sort(&all, &config.named, &[]);

        let has_its_name =
            |cluster: &ClusterFiles| cluster.name.as_ref().is_some_and(|name| *name.unqualified == *config.name);
        // The files may define several clusters. Prefer one with a spec or inventory, then one that
        // the config points at, then one with the configured name.
        let likeliest = (0..clusters.len()).min_by_key(|index| {
            let cluster = &clusters[*index];
            (cluster.definition.is_none(), !cluster.is_named, !has_its_name(cluster))
        });
        let mut cluster = likeliest.map(|index| clusters.remove(index)).unwrap_or_default();
        for dump in clusters.extract_if(.., |other| other.definition.is_none()).chain(named_dump) {
            cluster.take_dump(dump);
        }
        let name: Arc<str> = config.name.as_str().into();
        cluster.name = Some(ClusterName { unique: Arc::clone(&name), unqualified: name });
        cluster.is_named = false;
        cluster.filled_in = filled_in;
        cluster.is_all_rendered = config.distribution.is_some();
        cluster.distribution = config.distribution.or(cluster.distribution);
        cluster.directories.extend(config.manifests.iter().cloned());
        cluster.manifests.extend(manifests.iter().map(FilePart::whole));
        clusters.insert(0, cluster);
        clusters
    }
}
