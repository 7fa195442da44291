//! Plain manifests. They have no source, and their nodes are Node objects.

mod nodes;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use super::{Context, Definition, Distribution, FileKind, FilePart, Found, FoundCluster, Search, name_after};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::catalog::{Catalog, embedded};
use crate::kube::{self, Object};
use crate::model::Description;
use crate::workspace::File;
use crate::yaml::{self, Located};

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| embedded!("distro/plain/catalog"));
const KINDS: [&str; 2] = ["Node", "NodeList"];

pub struct Plain;

impl Distribution for Plain {
    fn catalog(&self) -> &'static Catalog {
        &CATALOG
    }

    fn recognize_text(&self, _: &File, text: &str) -> Option<FileKind> {
        // A dump is too large to parse twice. Other objects name this kind only in a reference.
        let is_dump = text.contains("nodeInfo") && kube::mentions_kind(text, &KINDS);
        let is_node = |found: kube::Heading| found.api_version == "v1" && KINDS.contains(&found.kind.as_str());
        if is_dump || kube::headings(text, &KINDS).any(is_node) { Some(FileKind::DefiningObjects) } else { None }
    }

    fn reads_object(&self, object: &Object) -> bool {
        object.is("", "Node")
    }

    /// The Nodes in one directory are one cluster's.
    fn find_clusters(&self, files: &[File], search: &Search<'_>) -> Found {
        let mut found = Found::default();
        let mut named_path = None;
        if let Some(path) = &search.named.nodes {
            named_path = Some(search.workspace.real_path(path));
            match search.workspace.named_file(path) {
                Ok(file) => found.clusters.push(named_dump(path, file, search)),
                Err(error) => found.failures.push(error),
            }
        }
        let mut by_directory: BTreeMap<&Path, Vec<FilePart>> = BTreeMap::new();
        for file in files {
            if named_path.is_none() || named_path != Some(search.workspace.real_path(file.path())) {
                by_directory.entry(file.directory()).or_default().push(FilePart::whole(file));
            }
        }
        for (directory, manifests) in by_directory {
            let cluster = FoundCluster::new(name_after(directory), vec![directory.to_owned()], NodesAmongManifests);
            found.clusters.push(FoundCluster { manifests, is_dump: true, ..cluster });
        }
        found
    }
}

fn named_dump(path: &Path, file: File, search: &Search<'_>) -> FoundCluster {
    if !file.is_piped() {
        search.workspace.mark_as_input(path);
    }
    let directories = vec![file.directory().to_owned()];
    let cluster = FoundCluster::new(name_after(&path.with_extension("")), directories, NamedDump(file));
    FoundCluster { is_named: true, is_dump: true, ..cluster }
}

struct NodesAmongManifests;

impl Definition for NodesAmongManifests {
    fn describe(&self, context: &Context<'_>) -> Result<Vec<Description>> {
        let manifests = context.manifests.iter().filter(|manifest| Plain.reads_object(&manifest.object));
        let objects: Vec<Located> = manifests.map(|manifest| manifest.object.located(&manifest.start)).collect();
        nodes::describe(&objects).map(|description| vec![description])
    }
}

/// It is read only for its Nodes.
struct NamedDump(File);

impl Definition for NamedDump {
    fn describe(&self, context: &Context<'_>) -> Result<Vec<Description>> {
        let Self(file) = self;
        let contents = context.workspace.contents(file)?;
        let mut objects = Vec::new();
        for document in yaml::documents_in(contents.as_str(), &file.place, yaml::parse)? {
            let found = kube::objects_in(&document.document, |_| false).objects;
            objects.extend(
                found.iter().filter(|object| Plain.reads_object(object)).map(|object| object.located(&document.start)),
            );
        }
        if objects.is_empty() {
            let error = Diagnostic::at(&file.place, "no Node in this file");
            return Err(error.help("make it with `kubectl get nodes -o yaml`"));
        }
        nodes::describe(&objects).map(|description| vec![description])
    }
}
