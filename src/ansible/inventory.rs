//! Hosts, groups, and which definition of a variable wins.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::variable::{Variable, Variables};
use super::{HostVariables, ini, vars_files, yaml_source};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::limits::{INVENTORY_HOSTS, Limit};
use crate::base::text::{Place, Text};
use crate::workspace::Workspace;

/// A group or a host, as a holder of variables.
#[derive(Debug, Default)]
pub struct Scope {
    pub name: String,
    /// Written in the inventory file itself.
    pub inline: Variables,
    /// From the `group_vars` or `host_vars` beside each source, in their order.
    pub beside: Vec<Variables>,
    /// From the `group_vars` or `host_vars` beside the playbook.
    pub of_playbook: Variables,
}

impl Scope {
    pub fn layers(&self) -> impl Iterator<Item = &Variables> {
        [&self.inline].into_iter().chain(&self.beside).chain([&self.of_playbook])
    }
}

/// The directories whose `group_vars` and `host_vars` count, and how their maps combine.
#[derive(Clone, Debug, Default)]
pub struct VariableSources {
    /// Those of the inventory's sources, in their order.
    pub directories: Vec<PathBuf>,
    pub playbook_directory: Option<PathBuf>,
    pub merges_hashes: bool,
}

#[derive(Debug, Default)]
struct Group {
    scope: Scope,
    hosts: Vec<usize>,
    children: Vec<usize>,
    parents: Vec<usize>,
    depth: usize,
}

#[derive(Debug, Default)]
struct Host {
    scope: Scope,
    groups: BTreeSet<usize>,
    declared: Option<Place>,
}

#[derive(Debug, Default)]
pub struct Inventory {
    groups: Vec<Group>,
    hosts: Vec<Host>,
    group_by_name: BTreeMap<String, usize>,
    host_by_name: BTreeMap<String, usize>,
    pub variable_sources: VariableSources,
    /// From `-e`.
    pub extra: Variables,
    /// Why Ansible would refuse a source. The readable part of that source is still loaded.
    pub errors: Vec<Diagnostic>,
    /// What Ansible passes over in a source.
    pub warnings: Vec<Diagnostic>,
    /// The static inventory files.
    pub files: Vec<Place>,
    /// Variable files that Ansible passes over.
    pub hidden: Vec<HiddenFile>,
    /// Every file that was read.
    pub texts: Vec<FileText>,
}

#[derive(Debug)]
pub struct HiddenFile {
    pub path: PathBuf,
    /// What Ansible reads instead.
    pub hidden_by: PathBuf,
    /// The name of its group or host.
    pub scope: String,
}

#[derive(Debug)]
pub struct FileText {
    pub file: Place,
    pub text: Arc<Text>,
}

impl Inventory {
    /// Reads hosts and groups. Call [`Self::load_variables`] once all groups are there.
    pub fn read(files: &[PathBuf], workspace: &Workspace) -> Result<Self> {
        let mut inventory = Self::new();
        for path in files {
            inventory.add_source(path, workspace.read(path)?.text)?;
        }
        Ok(inventory)
    }

    pub fn new() -> Self {
        let mut inventory = Self::default();
        inventory.group("all");
        inventory
    }

    /// Fails only for a source that is over a limit.
    pub fn add_source(&mut self, path: &Path, text: Arc<Text>) -> Result<()> {
        let file = Place::of_file(path);
        let read = if yaml_source::is_yaml(path, text.as_str()) { yaml_source::read } else { ini::read };
        match read(self, text.as_str(), &file) {
            Err(error) if error.is_over_limit => return Err(error),
            Err(error) => self.errors.push(error),
            Ok(()) => {}
        }
        self.files.push(file.clone());
        self.texts.push(FileText { file, text });
        Ok(())
    }

    pub fn ignore_unread_files(&mut self) {
        let groups = self.groups.iter_mut().map(|group| &mut group.scope);
        for scope in groups.chain(self.hosts.iter_mut().map(|host| &mut host.scope)) {
            for layer in scope.beside.iter_mut().chain([&mut scope.of_playbook]) {
                layer.unread = None;
            }
        }
        self.extra.unread = None;
    }

    pub fn load_variables(&mut self, sources: VariableSources, workspace: &Workspace) {
        let ungrouped = self.group("ungrouped");
        for host in 0..self.hosts.len() {
            self.hosts[host].groups.remove(&ungrouped);
            if self.hosts[host].groups.iter().all(|group| *group == 0) {
                self.join(host, ungrouped);
            }
        }
        self.measure_depths();
        let mut loader = vars_files::Loader { workspace, hidden: &mut self.hidden, texts: &mut self.texts };
        let groups = self.groups.iter_mut().map(|group| ("group_vars", &mut group.scope));
        for (folder, scope) in groups.chain(self.hosts.iter_mut().map(|host| ("host_vars", &mut host.scope))) {
            for directory in &sources.directories {
                scope.beside.push(loader.load(&directory.join(folder), &scope.name));
            }
            if let Some(directory) = &sources.playbook_directory {
                scope.of_playbook = loader.load(&directory.join(folder), &scope.name);
            }
        }
        self.variable_sources = sources;
    }

    /// Makes the group if it is new.
    pub fn group(&mut self, name: &str) -> usize {
        *self.group_by_name.entry(name.to_owned()).or_insert_with(|| {
            self.groups.push(Group { scope: Scope { name: name.to_owned(), ..Scope::default() }, ..Group::default() });
            self.groups.len() - 1
        })
    }

    pub(super) fn has_group(&self, name: &str) -> bool {
        self.group_by_name.contains_key(name)
    }

    pub(super) fn add_host(&mut self, name: &str, group: usize, variables: &[Variable], at: &Place) -> Result<()> {
        if self.hosts.len() > INVENTORY_HOSTS {
            return Err(Diagnostic::over(Limit::Hosts, at));
        }
        let host = *self.host_by_name.entry(name.to_owned()).or_insert_with(|| {
            self.hosts.push(Host { scope: Scope { name: name.to_owned(), ..Scope::default() }, ..Host::default() });
            self.hosts.len() - 1
        });
        self.hosts[host].declared.get_or_insert_with(|| at.at(at.start));
        self.hosts[host].scope.inline.add(variables.iter().cloned());
        self.join(host, group);
        Ok(())
    }

    pub fn join(&mut self, host: usize, group: usize) {
        if self.hosts[host].groups.insert(group) {
            self.groups[group].hosts.push(host);
        }
    }

    pub(super) fn add_child(&mut self, parent: usize, child: usize, at: &Place) -> Result<()> {
        if child == 0 || self.traverse([child], |group| &group.children).contains(&parent) {
            return Err(Diagnostic::at(
                at,
                format!("the group {} would contain itself", self.groups[child].scope.name),
            ));
        }
        self.groups[parent].children.push(child);
        self.groups[child].parents.push(parent);
        Ok(())
    }

    pub(super) fn add_group_variables(&mut self, group: usize, variables: impl IntoIterator<Item = Variable>) {
        self.groups[group].scope.inline.add(variables);
    }

    /// The groups `from`, and all that `next` leads to, nearest first.
    fn traverse(&self, from: impl IntoIterator<Item = usize>, next: fn(&Group) -> &Vec<usize>) -> Vec<usize> {
        let (mut queue, mut seen, mut order): (VecDeque<usize>, _, _) =
            (from.into_iter().collect(), BTreeSet::new(), Vec::new());
        while let Some(group) = queue.pop_front() {
            if seen.insert(group) {
                order.push(group);
                queue.extend(next(&self.groups[group]));
            }
        }
        order
    }

    /// A group's depth is its longest way up to `all`.
    fn measure_depths(&mut self) {
        let mut waiting: Vec<usize> = self.groups.iter().map(|group| group.parents.len()).collect();
        let mut ready: Vec<usize> = (0..self.groups.len()).filter(|group| waiting[*group] == 0).collect();
        while let Some(group) = ready.pop() {
            let parents = self.groups[group].parents.iter().map(|parent| self.groups[*parent].depth + 1);
            self.groups[group].depth = parents.max().unwrap_or(usize::from(group != 0));
            for child in &self.groups[group].children {
                waiting[*child] -= 1;
                if waiting[*child] == 0 {
                    ready.push(*child);
                }
            }
        }
    }

    /// The hosts of a group and of those below it, in Ansible's order.
    pub fn members(&self, group: &str) -> Vec<usize> {
        let groups = self.traverse(self.group_by_name.get(group).copied(), |group| &group.children);
        let mut seen = BTreeSet::new();
        groups.iter().flat_map(|group| &self.groups[*group].hosts).copied().filter(|host| seen.insert(*host)).collect()
    }

    pub fn host_name(&self, host: usize) -> &str {
        &self.hosts[host].scope.name
    }

    pub fn host_names(&self) -> impl Iterator<Item = &str> {
        self.host_by_name.keys().map(String::as_str)
    }

    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.group_by_name.keys().map(String::as_str)
    }

    pub fn host_place(&self, host: usize) -> Place {
        self.hosts[host].declared.clone().unwrap_or_default()
    }

    pub fn group_scope(&self, name: &str) -> Option<&Scope> {
        self.group_by_name.get(name).map(|group| &self.groups[*group].scope)
    }

    /// Every group, then every host.
    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.groups.iter().map(|group| &group.scope).chain(self.hosts.iter().map(|host| &host.scope))
    }

    /// The scopes that give variables to any of these hosts, or to the hosts of these groups.
    pub fn scopes_of(&self, hosts: &[usize], groups: &[&str]) -> Vec<&Scope> {
        let named = groups.iter().filter_map(|name| self.group_by_name.get(*name).copied());
        let groups_of_hosts = hosts.iter().flat_map(|host| self.hosts[*host].groups.iter().copied());
        let groups = self.traverse(named.chain(groups_of_hosts).chain([0]), |group| &group.parents);
        let groups = groups.into_iter().map(|group| &self.groups[group].scope);
        groups.chain(hosts.iter().map(|host| &self.hosts[*host].scope)).collect()
    }

    pub fn variables_of_host(&self, host: usize) -> HostVariables<'_> {
        let mut layers = self.layers(self.hosts[host].groups.iter().copied());
        layers.extend(self.hosts[host].scope.layers());
        self.with_extra(layers)
    }

    /// For a host that is not listed, but is known to be in these groups.
    pub fn variables_of_groups(&self, names: &[&str]) -> HostVariables<'_> {
        self.with_extra(self.layers(names.iter().filter_map(|name| self.group_by_name.get(*name).copied())))
    }

    fn with_extra<'a>(&'a self, mut layers: Vec<&'a Variables>) -> HostVariables<'a> {
        layers.push(&self.extra);
        HostVariables { layers, merges_hashes: self.variable_sources.merges_hashes }
    }

    /// Weakest first, in the order of Ansible's `VARIABLE_PRECEDENCE`.
    fn layers(&self, groups: impl Iterator<Item = usize>) -> Vec<&Variables> {
        let mut groups: Vec<&Group> =
            self.traverse(groups.chain([0]), |group| &group.parents).iter().map(|group| &self.groups[*group]).collect();
        groups.sort_by_key(|group| {
            let priority = group
                .scope
                .inline
                .defined
                .get("ansible_group_priority")
                .and_then(|priority| priority.value.node().text().parse().ok());
            (group.depth, priority.unwrap_or(1i64), &group.scope.name)
        });
        let mut layers: Vec<&Variables> = groups.iter().map(|group| &group.scope.inline).collect();
        let (all, others) = groups.split_at(1);
        for groups in [all, others] {
            for source in 0..self.variable_sources.directories.len() {
                layers.extend(groups.iter().map(|group| &group.scope.beside[source]));
            }
            layers.extend(groups.iter().map(|group| &group.scope.of_playbook));
        }
        layers
    }
}
