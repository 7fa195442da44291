//! Sorts Clusters, InstanceGroups and renders into clusters.
//!
//! A part goes with the cluster that it names, wherever it lies. Among clusters of the same name, it
//! goes with the nearest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::describe::KopsCluster;
use super::layout::{LAYOUT, is_completed_spec};
use super::template::{self, FilledIn};
use super::{CLUSTER, CLUSTER_LABEL, INSTANCE_GROUP, is_kops_api, nodeup};
use crate::base::diagnostic::Result;
use crate::base::text::placeholder;
use crate::distro::{FilePart, Found, FoundCluster, Search, closeness, name_after};
use crate::kube;
use crate::workspace::{File, SkippedFile, Workspace};

/// An object or a file that describes some part of a cluster.
#[derive(Clone)]
struct Part<'a> {
    kind: PartKind,
    file: &'a File,
    /// Where its document starts.
    line: u32,
    /// Its first byte, which tells the items of one List apart.
    offset: usize,
    /// The cluster that it names.
    cluster: Option<String>,
    /// The directory of its file. For a part of a render, the top directory of that render.
    directory: &'a Path,
    is_in_template: bool,
}

#[derive(Clone, PartialEq, Eq)]
enum PartKind {
    Spec,
    Group(String),
    CompletedSpec,
    Nodeup,
    VersionFile,
}

/// The parts that have been assigned to one cluster so far. The first decides its location.
#[derive(Default)]
struct CandidateCluster<'a> {
    name: Option<&'a str>,
    parts: Vec<&'a Part<'a>>,
    has_spec: bool,
    has_render: bool,
}

#[derive(Default)]
struct CandidateClusters<'a> {
    all: Vec<CandidateCluster<'a>>,
    by_name: BTreeMap<Option<&'a str>, Vec<usize>>,
    /// The clusters whose name has a placeholder, such as `${NAME}`.
    with_unknown_name: Vec<usize>,
}

pub fn clusters(files: &[File], search: &Search<'_>) -> Found {
    let workspace = search.workspace;
    let mut found = Found::default();
    let mut parts = Vec::new();
    for in_file in files.par_iter().map(|file| parts_in(file, workspace)).collect::<Vec<_>>() {
        match in_file {
            Ok(in_file) => parts.extend(in_file),
            Err(error) => found.failures.push(error),
        }
    }
    let filled_in = drop_filled_in_templates(&mut parts, workspace);
    let reason = "a template whose filled-in output is checked";
    found.skipped.extend(filled_in.iter().map(|filled| SkippedFile { place: filled.template.place.clone(), reason }));
    add_linked_groups(&mut parts, search);

    // Specs come first, so that renders, groups and version files have clusters to join.
    let mut clusters = CandidateClusters::default();
    for specs in group_by_location_and_name(parts.iter().filter(|part| part.kind == PartKind::Spec)) {
        let index = clusters.add(specs);
        clusters.all[index].has_spec = true;
    }
    clusters.add_renders(group_by_location_and_name(parts.iter().filter(|part| part.is_of_render())));
    for in_file in parts.chunk_by(|a, b| std::ptr::eq(a.file, b.file)) {
        let mut spec = in_file.iter().find(|part| part.kind == PartKind::Spec);
        for in_document in in_file.chunk_by(|a, b| a.line == b.line) {
            // A List's first Cluster also takes the groups that are listed before it.
            spec = in_document.iter().find(|part| part.kind == PartKind::Spec).or(spec);
            for part in in_document {
                match part.kind {
                    PartKind::Spec => spec = Some(part),
                    PartKind::Group(_) => clusters.add_group(part, spec),
                    _ => {}
                }
            }
        }
    }
    clusters.add_version_files(parts.iter().filter(|part| part.kind == PartKind::VersionFile));

    let manifests = manifests_by_cluster(&clusters.all);
    found.clusters =
        clusters.all.iter().zip(manifests).map(|(cluster, manifests)| cluster.finish(manifests, &filled_in)).collect();
    found
}

/// Removes the templates whose output is among the files too, so that the cluster is found only once.
fn drop_filled_in_templates<'a>(parts: &mut Vec<Part<'a>>, workspace: &Workspace) -> Vec<FilledIn<'a>> {
    let mut sources: Vec<&Part<'a>> = parts.iter().filter(|part| part.is_of_source()).collect();
    sources.dedup_by_key(|part| part.file.path());
    let files_where = |is_template| -> Vec<&File> {
        sources.iter().filter(|part| part.is_in_template == is_template).map(|part| part.file).collect()
    };
    let filled_in = template::filled_in(&files_where(true), &files_where(false), workspace);
    let templates: BTreeSet<&Path> = filled_in.iter().map(|filled| filled.template.path()).collect();
    parts.retain(|part| !templates.contains(part.file.path()));
    filled_in
}

/// A file of InstanceGroups that is symlinked into a cluster's directory counts as being there. It
/// also stays in its real directory only if that has a Cluster too.
fn add_linked_groups<'a>(parts: &mut Vec<Part<'a>>, search: &Search<'a>) {
    if search.links.is_empty() {
        return;
    }
    let specs = || parts.iter().filter(|part| part.kind == PartKind::Spec);
    let with_spec: BTreeSet<&Path> = specs().map(|spec| spec.directory).collect();
    let spec_files: BTreeSet<&Path> = specs().map(|spec| spec.file.path()).collect();
    let links = search.links.iter().filter(|link| link.parent().is_some_and(|directory| with_spec.contains(directory)));
    let links: Vec<(&PathBuf, PathBuf)> = links.map(|link| (link, search.workspace.real_path(link))).collect();
    let mut linked = Vec::new();
    parts.retain(|part| {
        if !matches!(part.kind, PartKind::Group(_)) || spec_files.contains(part.file.path()) {
            return true;
        }
        let (real, before) = (search.workspace.real_path(part.file.path()), linked.len());
        let directories =
            links.iter().filter(|(_, target)| real.starts_with(target)).filter_map(|(link, _)| link.parent());
        linked.extend(directories.map(|directory| Part { directory, ..part.clone() }));
        linked.len() == before || with_spec.contains(part.directory)
    });
    parts.extend(linked);
}

fn parts_in<'a>(file: &'a File, workspace: &Workspace) -> Result<Vec<Part<'a>>> {
    if LAYOUT.is_version_file(file.name()) {
        return Ok(vec![Part {
            kind: PartKind::VersionFile,
            file,
            line: 1,
            offset: 0,
            cluster: None,
            directory: file.directory(),
            is_in_template: false,
        }]);
    }
    let contents = workspace.contents(file)?;
    if let Some(path) = LAYOUT.nodeup(file.path()) {
        let cluster = nodeup::cluster_name(contents.as_str());
        return Ok(vec![Part {
            kind: PartKind::Nodeup,
            file,
            line: 1,
            offset: 0,
            cluster,
            directory: path.render,
            is_in_template: false,
        }]);
    }
    let is_in_template = placeholder::is_in(contents.as_str());
    let mut parts = Vec::new();
    for heading in kube::headings(contents.as_str(), &[CLUSTER, INSTANCE_GROUP]) {
        if !is_kops_api(&heading.api_version) {
            continue;
        }
        let name = heading.metadata["name"].as_str().map(str::to_owned);
        let mut part = Part {
            kind: PartKind::Spec,
            file,
            line: heading.line,
            offset: heading.offset,
            cluster: name,
            directory: file.directory(),
            is_in_template,
        };
        if heading.kind == INSTANCE_GROUP {
            part.kind = PartKind::Group(part.cluster.unwrap_or_default());
            part.cluster = heading.metadata["labels"][CLUSTER_LABEL].as_str().map(str::to_owned);
        } else if is_completed_spec(file.name()) {
            part.kind = PartKind::CompletedSpec;
        }
        parts.push(part);
    }
    Ok(parts)
}

impl Part<'_> {
    fn has_unknown_name(&self) -> bool {
        self.cluster.as_deref().is_some_and(placeholder::is_in)
    }

    /// The path that distinguishes clusters of the same name. That is the directory, except that two
    /// templates in one directory are two clusters, though both are called `${NAME}`.
    fn location(&self) -> &Path {
        if self.has_unknown_name() { self.file.path() } else { self.directory }
    }

    fn is_of_source(&self) -> bool {
        matches!(self.kind, PartKind::Spec | PartKind::Group(_))
    }

    fn is_of_render(&self) -> bool {
        matches!(self.kind, PartKind::CompletedSpec | PartKind::Nodeup)
    }
}

/// Joins the parts that share a directory and a name. One with no name joins the first that has one.
fn group_by_location_and_name<'a>(parts: impl Iterator<Item = &'a Part<'a>>) -> Vec<Vec<&'a Part<'a>>> {
    let mut by_directory: BTreeMap<&Path, BTreeMap<Option<&str>, Vec<&Part<'_>>>> = BTreeMap::new();
    for part in parts {
        by_directory.entry(part.location()).or_default().entry(part.cluster.as_deref()).or_default().push(part);
    }
    let mut sets = Vec::new();
    for mut by_name in by_directory.into_values() {
        let nameless = by_name.remove(&None).unwrap_or_default();
        let mut here: Vec<Vec<&Part<'_>>> = by_name.into_values().collect();
        match here.first_mut() {
            Some(first) => first.extend(nameless),
            None => here.push(nameless),
        }
        sets.extend(here);
    }
    sets
}

impl<'a> CandidateClusters<'a> {
    fn add(&mut self, parts: Vec<&'a Part<'a>>) -> usize {
        let name = parts[0].cluster.as_deref();
        self.by_name.entry(name).or_default().push(self.all.len());
        if parts[0].has_unknown_name() {
            self.with_unknown_name.push(self.all.len());
        }
        self.all.push(CandidateCluster { name, parts, ..CandidateCluster::default() });
        self.all.len() - 1
    }

    /// The clusters that the part may belong to, and that are equally near to it.
    fn nearest(&self, part: &Part<'a>, is_eligible: impl Fn(&CandidateCluster<'a>) -> bool) -> Vec<usize> {
        let mut candidates: Vec<usize> = match part.cluster.as_deref() {
            None => (0..self.all.len()).collect(),
            name => [name, None].iter().filter_map(|name| self.by_name.get(name)).flatten().copied().collect(),
        };
        // A placeholder may stand for any name.
        if candidates.is_empty() && part.has_unknown_name() {
            candidates.extend(0..self.all.len());
        } else if candidates.is_empty() {
            candidates.clone_from(&self.with_unknown_name);
        }
        let mut nearest = Vec::new();
        let mut best = None;
        for index in candidates.into_iter().filter(|index| is_eligible(&self.all[*index])) {
            let closeness = Some(self.all[index].closeness(part));
            if closeness > best {
                best = closeness;
                nearest.clear();
            }
            if closeness == best {
                nearest.push(index);
            }
        }
        nearest
    }

    /// Gives each spec its nearest render. Any other render becomes a cluster of its own.
    fn add_renders(&mut self, renders: Vec<Vec<&'a Part<'a>>>) {
        let mut with_spec = Vec::new();
        for render in renders {
            let spec = match self.nearest(render[0], |cluster| cluster.has_spec)[..] {
                [only] => Some(only),
                _ => None,
            };
            with_spec.push((spec, render));
        }
        // Nearest first, so that it wins where two renders want the same spec.
        with_spec.sort_by_key(|(spec, render)| std::cmp::Reverse(spec.map(|spec| self.all[spec].closeness(render[0]))));
        for (spec, render) in with_spec {
            let index = match spec {
                Some(spec) if !self.all[spec].has_render => {
                    self.all[spec].parts.extend(render);
                    spec
                }
                _ => self.add(render),
            };
            self.all[index].has_render = true;
        }
    }

    /// A version file does not name its cluster, so it joins the render in its directory, or else the
    /// nearest spec with no render. It never starts a cluster.
    fn add_version_files(&mut self, files: impl Iterator<Item = &'a Part<'a>>) {
        let mut by_directory = BTreeMap::new();
        for (index, cluster) in self.all.iter().enumerate() {
            by_directory
                .extend(cluster.parts.iter().filter(|part| part.is_of_render()).map(|part| (part.directory, index)));
        }
        for file in files {
            let owners = match by_directory.get(file.directory) {
                Some(owner) => vec![*owner],
                None => self.nearest(file, |cluster| cluster.has_spec && !cluster.has_render),
            };
            if let [owner] = owners[..] {
                self.all[owner].parts.push(file);
            }
        }
    }

    /// Assigns an InstanceGroup. `spec` is the Cluster above it in its file, or else the first below.
    fn add_group(&mut self, group: &'a Part<'a>, spec: Option<&'a Part<'a>>) {
        // Without a spec or render, a second group of one name starts a second cluster.
        let has_room = |cluster: &CandidateCluster<'_>| {
            cluster.has_spec
                || cluster.has_render
                || cluster.parts.iter().all(|part| part.kind != group.kind || part.directory == group.directory)
        };
        let mut owners = if group.cluster.is_some() { self.nearest(group, has_room) } else { Vec::new() };
        if owners.is_empty() {
            // With no label, or one that names no cluster, it goes with the Cluster above it.
            owners = match spec {
                Some(spec) => self.nearest(spec, |cluster| cluster.has_spec),
                None => self.nearest(group, has_room),
            };
        }
        // Prefer clusters with a spec, unless the group's label spells out the cluster's name.
        if owners.iter().any(|owner| self.all[*owner].has_spec) {
            owners.retain(|owner| self.all[*owner].has_spec || (group.cluster.is_some() && !group.has_unknown_name()));
        }
        // A group whose name and cluster are both placeholders is a template to copy. Adding it to a
        // finished spec in another directory would give that unknown nodes, and hide its faults.
        if group.has_unknown_name() && matches!(&group.kind, PartKind::Group(name) if placeholder::is_in(name)) {
            let may_fill_it_in = |spec: &Part<'_>| spec.is_in_template || spec.directory == group.directory;
            owners.retain(|owner| may_fill_it_in(self.all[*owner].parts[0]));
        }
        // If several clusters are equally near, do not guess: the group becomes a cluster of its own.
        // The exception is a labelled group in the same directory as all of them, which joins each.
        let is_beside_each = owners.iter().all(|owner| self.all[*owner].parts[0].directory == group.directory);
        if owners.is_empty() || (owners.len() > 1 && (group.cluster.is_none() || !is_beside_each)) {
            self.add(vec![group]);
            return;
        }
        for owner in owners {
            self.all[owner].parts.push(group);
        }
    }
}

impl CandidateCluster<'_> {
    /// Greater is nearer. A copy in a subdirectory shares as much of its path with a group as the
    /// original does, so the one whose directory encloses the group wins.
    fn closeness(&self, part: &Part<'_>) -> (usize, bool) {
        let path = self.parts[0].location();
        (closeness(path, part.location()), part.location().starts_with(path))
    }

    fn finish(&self, manifests: Vec<FilePart>, filled_in: &[FilledIn<'_>]) -> FoundCluster {
        let mut directories: Vec<PathBuf> = vec![self.parts[0].location().to_owned()];
        for part in &self.parts {
            if directories.iter().all(|known| known != part.directory) {
                directories.push(part.directory.to_owned());
            }
        }
        let files = |kind| self.parts.iter().filter(|part| part.kind == kind).map(|part| part.file.clone()).collect();
        let is_of_this_cluster = |output: &&File| self.parts.iter().any(|part| part.file.path() == output.path());
        let definition = KopsCluster {
            nodeups: files(PartKind::Nodeup),
            version_files: files(PartKind::VersionFile),
            template: filled_in
                .iter()
                .find(|filled| filled.outputs.iter().any(is_of_this_cluster))
                .map(|filled| filled.template.clone()),
        };
        let name = self.name.or_else(|| self.parts.iter().find_map(|part| part.cluster.as_deref()));
        let name = name.map_or_else(|| name_after(&directories[0]), str::to_owned);
        FoundCluster { manifests, ..FoundCluster::new(name, directories, definition) }
    }
}

/// Splits each file into byte ranges by cluster. An object that is not a Cluster or an InstanceGroup
/// goes with the nearest one above it.
fn manifests_by_cluster(clusters: &[CandidateCluster<'_>]) -> Vec<Vec<FilePart>> {
    struct Owners<'a> {
        file: &'a File,
        by_offset: BTreeMap<usize, BTreeSet<usize>>,
    }
    let mut by_file: BTreeMap<&str, Owners<'_>> = BTreeMap::new();
    for (index, cluster) in clusters.iter().enumerate() {
        for part in cluster.parts.iter().filter(|part| !matches!(part.kind, PartKind::Nodeup | PartKind::VersionFile)) {
            let owners = by_file.entry(part.file.place.path());
            let owners = owners.or_insert_with(|| Owners { file: part.file, by_offset: BTreeMap::new() });
            owners.by_offset.entry(part.offset).or_default().insert(index);
        }
    }
    let mut manifests: Vec<Vec<FilePart>> = vec![Vec::new(); clusters.len()];
    for Owners { file, by_offset } in by_file.into_values() {
        let is_shared = by_offset.values().flatten().collect::<BTreeSet<_>>().len() > 1;
        let mut start = 0;
        let mut objects = by_offset.iter().peekable();
        while let Some((_, owners)) = objects.next() {
            // Extend the range over the following objects that have the same owners.
            while objects.next_if(|(_, next)| *next == owners).is_some() {}
            let end = objects.peek().map_or(usize::MAX, |(offset, _)| **offset);
            for owner in owners {
                manifests[*owner].push(FilePart { file: file.clone(), bytes: start..end, is_shared });
            }
            start = end;
        }
    }
    manifests
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distro::tests::clusters_among;

    fn spec(name: &str) -> String {
        format!("apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {{name: {name}}}\n")
    }

    fn group_of(cluster: &str) -> String {
        let metadata = format!("{{name: g, labels: {{{CLUSTER_LABEL}: {cluster}}}}}");
        format!("apiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata: {metadata}\n")
    }

    #[test]
    fn a_group_joins_the_cluster_that_it_names_rather_than_the_one_beside_it() {
        let files = [("a/cluster.yaml", spec("a")), ("b/cluster.yaml", spec("b")), ("b/group.yaml", group_of("a"))];
        assert_eq!(clusters_among(&files, clusters), ["a in a, b", "b in b"]);
    }

    #[test]
    fn a_group_joins_the_nearest_cluster_of_its_name() {
        let files = [
            ("eu/cluster.yaml", spec("prod")),
            ("us/cluster.yaml", spec("prod")),
            ("us/groups/nodes.yaml", group_of("prod")),
        ];
        assert_eq!(clusters_among(&files, clusters), ["prod in eu", "prod in us, us/groups"]);
    }

    #[test]
    fn a_group_that_is_equally_near_to_two_clusters_joins_neither() {
        let files = [
            ("eu/cluster.yaml", spec("prod")),
            ("us/cluster.yaml", spec("prod")),
            ("groups/nodes.yaml", group_of("prod")),
        ];
        assert_eq!(clusters_among(&files, clusters), ["prod in eu", "prod in groups", "prod in us"]);
    }
}
