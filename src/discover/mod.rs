//! From the paths given to one plan for each cluster. Only paths are kept, never contents.

mod group;
mod survey;
mod walk;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
pub use survey::{NO_OBJECT, TEMPLATE, TEST_CASE_ENDING};
pub use walk::Input;

use self::survey::{Claim, Content, Survey};
use crate::catalog::Distro;
use crate::config::{ClusterSettings, Settings};
use crate::diagnostic::{Error, Result};
use crate::distro::kubespray::VARIABLE_DIRECTORIES;
use crate::report::FileOutcome;
use crate::text::{absolute, within_project};

/// The files of one cluster.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// `None` for manifests that belong to no known cluster.
    pub name: Option<String>,
    /// The clusters that such manifests might belong to.
    pub candidates: BTreeSet<String>,
    /// Picks this cluster's objects from a file that declares several.
    pub kops_name: Option<String>,
    /// To be linted. Those with kops objects or Nodes serve as sources too.
    pub files: Vec<Arc<Input>>,
    /// Read only for their kops objects and Nodes.
    pub borrowed: Vec<Arc<Input>>,
    pub nodeups: Vec<Arc<Input>>,
    pub inventory: Option<PathBuf>,
    pub stamp: Option<PathBuf>,
    /// Outranks any other nodes.
    pub node_dump: Option<Arc<Input>>,
    pub distro: Option<&'static Distro>,
}

#[derive(Debug, Default)]
pub struct Discovery {
    pub plans: Vec<Plan>,
    /// The files that no plan lints.
    pub files: Vec<FileOutcome>,
    pub notices: Vec<String>,
    pub failures: Vec<Error>,
}

impl Discovery {
    pub fn skip(&mut self, input: &Input, reason: &'static str) {
        self.notices.extend(input.is_named.then(|| format!("{} was not checked: {reason}", input.origin.path)));
        self.files.push(FileOutcome { path: Arc::clone(&input.origin.path), skipped: Some(reason) });
    }
}

pub fn discover(paths: &[PathBuf], settings: &Settings) -> Result<Discovery> {
    let mut discovery = Discovery::default();
    let mut files = survey_all(paths, settings, &mut discovery);
    for cluster in &settings.clusters {
        let plan = configured_plan(cluster, &files, settings, &mut discovery)?;
        discovery.plans.extend(plan);
    }
    files.retain(|(input, _)| !settings.clusters.iter().any(|cluster| belongs(input, cluster)));
    if settings.nodes.is_some() {
        files.iter_mut().for_each(|(_, survey)| survey.claims.retain(|claim| *claim != Claim::Nodes));
    }
    if let Some(inventory) = &settings.inventory {
        inventory.metadata().map_err(|cause| Error::in_file(inventory, cause))?;
        let mut plan =
            Plan { name: Some(name_after(inventory)), inventory: Some(inventory.clone()), ..Plan::default() };
        files.iter().for_each(|(input, survey)| plan.add(input, survey));
        discovery.plans.push(plan);
    } else {
        discovery.plans.extend(group::plans(&files));
    }
    if let Some(path) = &settings.nodes {
        let dump = Arc::new(Input::named(path)?);
        for plan in &mut discovery.plans {
            plan.name.get_or_insert_with(|| name_after(path));
            plan.node_dump = Some(Arc::clone(&dump));
        }
    }
    Ok(discovery)
}

/// Looks into every file, and returns those that a plan may need.
fn survey_all(paths: &[PathBuf], settings: &Settings, discovery: &mut Discovery) -> Vec<(Arc<Input>, Survey)> {
    let inputs = walk::walk(paths, &settings.exclude, discovery);
    let surveys: Vec<Result<Survey>> = inputs.par_iter().map(survey::survey).collect();
    let patches: BTreeSet<PathBuf> = surveys.iter().flatten().flat_map(|survey| survey.patches.clone()).collect();
    let inventories: BTreeSet<PathBuf> =
        surveys.iter().flatten().flat_map(|survey| &survey.claims).filter_map(Claim::inventory_directory).collect();
    let has_inventory = |directory: &Path| {
        inventories.contains(directory)
            || settings.inventory.as_ref().is_some_and(|path| absolute(path).starts_with(directory))
    };
    let mut files = Vec::new();
    for (input, survey) in inputs.into_iter().zip(surveys) {
        let Ok(survey) = survey.map_err(|error| discovery.failures.push(error)) else { continue };
        match &survey.content {
            Content::Other(reason) => discovery.skip(&input, reason),
            Content::Variables(directory) if !has_inventory(directory) => {
                discovery.skip(&input, "Ansible variables with no kubespray inventory beside them")
            }
            Content::Manifests if !input.is_named && patches.contains(input.path()) => {
                discovery.skip(&input, "a kustomize patch")
            }
            content => {
                if *content != Content::Manifests {
                    discovery.files.push(FileOutcome { path: Arc::clone(&input.origin.path), skipped: None });
                }
                files.push((Arc::new(input), survey));
            }
        }
    }
    files
}

impl Plan {
    fn add(&mut self, input: &Arc<Input>, survey: &Survey) {
        match survey.content {
            Content::Manifests => self.files.push(Arc::clone(input)),
            Content::Nodeup => self.nodeups.push(Arc::clone(input)),
            Content::Stamp => self.stamp = Some(input.path().to_owned()),
            Content::Inventory | Content::Variables(_) | Content::Other(_) => {}
        }
    }
}

fn belongs(input: &Input, cluster: &ClusterSettings) -> bool {
    let variables = cluster
        .inventory
        .iter()
        .filter_map(|path| path.parent())
        .flat_map(|directory| VARIABLE_DIRECTORIES.map(|name| directory.join(name)));
    let sources = [&cluster.spec, &cluster.inventory, &cluster.nodes].into_iter().flatten();
    cluster.manifests.iter().chain(sources).cloned().chain(variables).any(|path| input.path().starts_with(path))
}

/// `None` if none of the cluster's files is among those given.
fn configured_plan(
    cluster: &ClusterSettings,
    files: &[(Arc<Input>, Survey)],
    settings: &Settings,
    discovery: &mut Discovery,
) -> Result<Option<Plan>> {
    let own: Vec<_> = files.iter().filter(|(input, _)| belongs(input, cluster)).collect();
    if own.is_empty() {
        return Ok(None);
    }
    let inventory = settings.inventory.clone().or_else(|| cluster.inventory.clone());
    let mut plan = Plan { name: Some(cluster.name.clone()), inventory, distro: cluster.distro, ..Plan::default() };
    own.iter().for_each(|(input, survey)| plan.add(input, survey));
    plan.node_dump = cluster.nodes.as_deref().map(Input::named).transpose()?.map(Arc::new);
    let mut beside = Discovery::default();
    let specs = survey_all(cluster.spec.as_slice(), settings, &mut beside);
    discovery.failures.extend(beside.failures);
    let names: Vec<&str> = specs.iter().flat_map(|(_, survey)| &survey.claims).filter_map(Claim::kops_name).collect();
    plan.kops_name = names.contains(&cluster.name.as_str()).then(|| cluster.name.clone());
    let is_new = |input: &Input| plan.files.iter().all(|own| own.path() != input.path());
    plan.borrowed = specs
        .into_iter()
        .filter(|(input, survey)| survey.content == Content::Manifests && is_new(input))
        .map(|(input, _)| input)
        .collect();
    Ok(Some(plan))
}

/// A cluster with no name of its own takes the last telling part of its inventory's or dump's path.
fn name_after(path: &Path) -> String {
    const GENERIC: [&str; 5] = ["inventory", "inventories", "hosts", "nodes", "rendered"];
    let own = within_project(path);
    let own = if path.is_dir() { own } else { own.with_extension("") };
    let parts =
        own.components().rev().filter_map(|part| if let Component::Normal(name) = part { name.to_str() } else { None });
    parts.into_iter().find(|name| !GENERIC.contains(name)).unwrap_or("cluster").to_owned()
}
