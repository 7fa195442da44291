//! From the paths given to one plan for each cluster. Plans hold paths, never contents.

mod names;
mod pair;
mod program;
mod survey;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
pub use survey::TEST_CASE_ENDING;

use self::program::UnreadProgram;
pub use self::survey::KUSTOMIZATIONS;
use self::survey::Survey;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::absolute;
use crate::catalog::ADDONS;
use crate::config::{ClusterConfig, Config};
use crate::distro::{self, Definition, Distribution, FilePart, FoundCluster, NamedSources, Search};
use crate::finding::SourceFault;
use crate::model::ClusterName;
use crate::report::{FileOutcome, Log};
use crate::workspace::{File, Workspace};

/// The files of one cluster.
#[derive(Default)]
pub struct Plan {
    /// `None` for manifests that belong to no known cluster.
    pub name: Option<ClusterName>,
    /// The clusters that such manifests might belong to.
    pub candidates: BTreeSet<Arc<str>>,
    pub distribution: Option<&'static dyn Distribution>,
    /// Its `[[cluster]]`, among those of the config.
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
    pub unchecked: Vec<SourceFault>,
    /// A flag or the config names it.
    is_named: bool,
}

pub struct Discovery {
    pub plans: Vec<Plan>,
    /// Holds the files that no plan lints.
    pub log: Log,
}

struct Surveyed {
    file: File,
    survey: Survey,
}

struct Discoverer<'a> {
    config: &'a Config,
    workspace: &'a Workspace,
    log: Log,
    /// Further names of the files that were found.
    links: Vec<PathBuf>,
    programs: Vec<UnreadProgram>,
    unchecked: Vec<SourceFault>,
}

/// What some files turned out to hold.
#[derive(Default)]
struct Sorted {
    plans: Vec<Plan>,
    /// The dump of Nodes that the user named.
    named_dump: Option<Plan>,
    /// Manifests that no plan has yet.
    manifests: Vec<File>,
}

impl Plan {
    fn of(found: FoundCluster, distribution: &'static dyn Distribution) -> Self {
        let name: Arc<str> = found.name.into();
        let mut plan = Self {
            name: Some(ClusterName { unique: Arc::clone(&name), own: name }),
            distribution: Some(distribution),
            directories: found.directories,
            manifests: found.manifests,
            is_named: found.is_named,
            ..Self::default()
        };
        if found.is_dump {
            plan.dump = Some(found.definition);
        } else {
            plan.definition = Some(found.definition);
        }
        plan
    }

    /// Takes the Nodes of a plan that has nothing else.
    fn take_dump(&mut self, other: Self) {
        self.dump = other.dump;
        self.directories.extend(other.directories);
        self.manifests.extend(other.manifests);
    }
}

pub fn discover(paths: &[PathBuf], config: &Config, workspace: &Workspace) -> Result<Discovery> {
    let mut discoverer = Discoverer {
        config,
        workspace,
        log: Log::default(),
        links: Vec::new(),
        programs: Vec::new(),
        unchecked: Vec::new(),
    };
    let mut files = discoverer.survey_all(paths);
    let mut plans = Vec::new();
    let mut configured = BTreeSet::new();
    for (index, cluster) in config.facts.clusters.iter().enumerate() {
        let own: Vec<&Surveyed> = files.iter().filter(|own| cluster.holds(own.file.path())).collect();
        if !own.is_empty() {
            configured.extend(own.iter().map(|own| own.file.place.path().to_owned()));
            let own = discoverer.configured_plans(cluster, own).into_iter();
            plans.extend(own.map(|plan| Plan { configured_as: Some(index), ..plan }));
        }
    }
    files.retain(|own| !configured.contains(own.file.place.path()));
    discoverer.links.retain(|link| !config.facts.clusters.iter().any(|cluster| cluster.holds(link)));

    let mut sorted = discoverer.sort(&files.iter().collect::<Vec<_>>(), &config.named, &discoverer.links.clone());
    // A cluster that a flag names is at home in every directory given.
    let given: Vec<PathBuf> = paths.iter().map(|path| absolute(path)).collect();
    let loose = pair::manifests_with_clusters(&mut sorted.plans, sorted.manifests, &given);
    plans.extend(sorted.plans);
    plans.extend(loose);
    if let Some(dump) = sorted.named_dump {
        discoverer.log.notices.extend(pair::named_dump_with_cluster(dump, &mut plans, config.named.nodes.as_deref()));
    }
    names::make_unique(&mut plans);
    for plan in &mut plans {
        plan.manifests.sort_by(|a, b| (a.file.place.path(), a.bytes.start).cmp(&(b.file.place.path(), b.bytes.start)));
    }

    let Discoverer { log, programs, mut unchecked, .. } = discoverer;
    let has_cluster = |name| plans.iter().filter_map(|plan| plan.distribution).any(|own| own.catalog().name == name);
    for program in programs.into_iter().filter(|program| !program.fallback_for.is_some_and(has_cluster)) {
        unchecked.push(program.fault);
    }
    if !unchecked.is_empty() {
        plans.push(Plan { unchecked, ..Plan::default() });
    }
    Ok(Discovery { plans, log })
}

impl Discoverer<'_> {
    /// Looks into every file, and returns those that a plan may need.
    fn survey_all(&mut self, paths: &[PathBuf]) -> Vec<Surveyed> {
        let Self { config, workspace, log, .. } = self;
        let reason_to_skip = |path: &Path| {
            if config.exclude.cover(path) {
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

        let surveys: Vec<Result<Survey, Diagnostic>> =
            walk.files.par_iter().map(|file| survey::survey(file, workspace)).collect();
        let patches: BTreeSet<PathBuf> = surveys.iter().flatten().flat_map(|survey| survey.patches.clone()).collect();
        let mut files = Vec::new();
        for (file, survey) in walk.files.into_iter().zip(surveys) {
            match survey {
                Err(error) => log.failures.push(error),
                Ok(Survey { skipped: Some(reason), program, .. }) => {
                    log.skip(&file, reason);
                    self.programs.extend(program.map(|program| *program));
                }
                Ok(_) if !file.is_named && patches.contains(file.path()) => log.skip(&file, "a kustomize patch"),
                Ok(survey) => files.push(Surveyed { file, survey }),
            }
        }
        files
    }

    /// Lets each distribution find its clusters among the files.
    fn sort(&mut self, files: &[&Surveyed], named: &NamedSources, links: &[PathBuf]) -> Sorted {
        let search = Search { workspace: self.workspace, named, links, extra_variables: &self.config.extra_variables };
        let mut sorted = Sorted::default();
        let mut skipped = BTreeSet::new();
        for (index, distribution) in distro::ALL.iter().enumerate() {
            let own = files.iter().filter(|own| own.survey.defines_for.contains(&index));
            let own: Vec<File> = own.map(|own| own.file.clone()).collect();
            let found = distribution.find_clusters(&own, &search);
            for cluster in found.clusters {
                if cluster.is_named && cluster.is_dump {
                    sorted.named_dump = Some(Plan::of(cluster, *distribution));
                } else {
                    sorted.plans.push(Plan::of(cluster, *distribution));
                }
            }
            skipped.extend(found.skipped.iter().map(|file| file.place.path().to_owned()));
            self.log.files.extend(found.skipped.into_iter().map(FileOutcome::from));
            self.log.failures.extend(found.failures);
            self.log.notices.extend(found.notices);
            self.unchecked.extend(found.unchecked);
        }
        let parts = sorted.plans.iter().flat_map(|plan| &plan.manifests);
        let taken: BTreeSet<&str> = parts.map(|part| part.file.place.path()).collect();
        for Surveyed { file, survey } in files {
            if skipped.contains(file.place.path()) {
                continue;
            }
            if !survey.may_hold_manifests {
                self.log.files.push(FileOutcome { place: file.place.clone(), skipped: None });
            } else if !taken.contains(file.place.path()) {
                sorted.manifests.push(file.clone());
            }
        }
        sorted
    }

    /// The cluster itself comes first. Any other that its files define stays a cluster.
    fn configured_plans(&mut self, cluster: &ClusterConfig, files: Vec<&Surveyed>) -> Vec<Plan> {
        let mut in_spec = self.survey_all(cluster.spec.as_slice());
        let is_new = |new: &Surveyed| files.iter().all(|own| own.file.path() != new.file.path());
        in_spec.retain(|new| !new.survey.defines_for.is_empty() && is_new(new));
        let all: Vec<&Surveyed> = in_spec.iter().chain(files).collect();
        let Sorted { mut plans, named_dump, manifests } = self.sort(&all, &cluster.named, &[]);

        let has_its_name = |plan: &Plan| plan.name.as_ref().is_some_and(|name| *name.own == *cluster.name);
        let own = (0..plans.len()).min_by_key(|index| {
            let plan = &plans[*index];
            (plan.definition.is_none(), !plan.is_named, !has_its_name(plan))
        });
        let mut plan = own.map(|index| plans.remove(index)).unwrap_or_default();
        for dump in plans.extract_if(.., |other| other.definition.is_none()).chain(named_dump) {
            plan.take_dump(dump);
        }
        let name: Arc<str> = cluster.name.as_str().into();
        plan.name = Some(ClusterName { unique: Arc::clone(&name), own: name });
        plan.is_named = false;
        plan.is_all_rendered = cluster.distribution.is_some();
        plan.distribution = cluster.distribution.or(plan.distribution);
        plan.directories.extend(cluster.manifests.iter().cloned());
        plan.manifests.extend(manifests.iter().map(FilePart::whole));
        plans.insert(0, plan);
        plans
    }
}
