//! Hosts, groups, and which definition of a variable wins.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::variable::{Variable, Variables};
use super::{ini, vars_files, yaml_source};
use crate::diagnostic::{Diagnostic, Result};
use crate::limits::{INVENTORY_HOSTS, Limit};
use crate::text::{Place, Text};
use crate::workspace::Workspace;

/// A group or a host, as a holder of variables.
#[derive(Debug, Default)]
pub struct Scope {
    pub name: String,
    /// Written in the inventory file itself.
    pub inline: Variables,
    /// From `group_vars` or `host_vars`.
    pub beside: Variables,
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
    /// Where `group_vars` and `host_vars` are.
    pub directory: PathBuf,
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
}

#[derive(Debug)]
pub struct FileText {
    pub file: Place,
    pub text: Arc<Text>,
}

#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    Defined(&'a Variable),
    /// An encrypted file outranks every definition that can be read.
    MaybeIn(&'a Place),
    Undefined,
}

impl Inventory {
    /// Reads hosts and groups. Call [`Self::load_variables`] once all groups are there.
    pub fn read(directory: &Path, files: &[PathBuf], workspace: &Workspace) -> Result<Self> {
        let mut inventory = Self { directory: directory.to_owned(), ..Self::default() };
        inventory.group("all");
        for path in files {
            let text = workspace.read(path)?.text;
            let file = Place::of_file(path);
            if yaml_source::is_yaml(path, text.as_str()) {
                yaml_source::read(&mut inventory, text.as_str(), &file)?;
            } else {
                ini::read(&mut inventory, text.as_str(), &file)?;
            }
            inventory.files.push(file.clone());
            inventory.texts.push(FileText { file, text });
        }
        Ok(inventory)
    }

    pub fn load_variables(&mut self, workspace: &Workspace) -> Result<()> {
        let ungrouped = self.group("ungrouped");
        for host in 0..self.hosts.len() {
            self.hosts[host].groups.remove(&ungrouped);
            if self.hosts[host].groups.iter().all(|group| *group == 0) {
                self.join(host, ungrouped);
            }
        }
        self.measure_depths();
        let mut loader = vars_files::Loader { workspace, hidden: &mut self.hidden, texts: &mut self.texts };
        for group in &mut self.groups {
            group.scope.beside = loader.load(&self.directory.join("group_vars"), &group.scope.name)?;
        }
        for host in &mut self.hosts {
            host.scope.beside = loader.load(&self.directory.join("host_vars"), &host.scope.name)?;
        }
        Ok(())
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
            return Err(Diagnostic::at(at, Limit::Hosts));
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

    /// The places that give a host its variables, weakest first.
    pub fn layers_of_host(&self, host: usize) -> Vec<&Variables> {
        let mut layers = self.layers(self.hosts[host].groups.iter().copied());
        layers.extend([&self.hosts[host].scope.inline, &self.hosts[host].scope.beside]);
        layers
    }

    /// The same for a host that is not listed, but is known to be in these groups.
    pub fn layers_of_groups(&self, names: &[&str]) -> Vec<&Variables> {
        self.layers(names.iter().filter_map(|name| self.group_by_name.get(*name).copied()))
    }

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
        groups.iter().map(|group| &group.scope.inline).chain(groups.iter().map(|group| &group.scope.beside)).collect()
    }
}

impl<'a> Lookup<'a> {
    pub fn of(name: &str, layers: &[&'a Variables]) -> Self {
        let in_layer = |layer: &&'a Variables| {
            layer.defined.get(name).map(Self::Defined).or(layer.vault.as_ref().map(Self::MaybeIn))
        };
        layers.iter().rev().find_map(in_layer).unwrap_or(Self::Undefined)
    }
}
