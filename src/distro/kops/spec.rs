//! Settings in a Cluster spec, or in what kops derived from one.

use super::Files;
use crate::catalog::{Distro, KOPS};
use crate::distro::{Defined, Home, Lookup, Source};
use crate::finding::Target;
use crate::yaml::{Dialect, FieldPath, Located, Node};

pub struct Spec {
    /// One Cluster object, or failing that, every nodeupconfig.
    documents: Vec<Located>,
    is_nodeup: bool,
    not_editable: Option<String>,
}

impl Spec {
    pub fn new(files: &Files) -> Option<Self> {
        let not_editable = match &files.specs[..] {
            [] => Some("the Cluster spec is not among the files checked; add its path to get the line".to_owned()),
            [_] => None,
            [first, second, ..] => {
                Some(format!("{} and {} both hold this Cluster; exclude one", first.origin.path, second.origin.path))
            }
        };
        let cluster = files.specs.first().or(files.completed.as_ref());
        let documents: Vec<Located> =
            cluster.map_or_else(|| files.nodeups.iter().map(|(_, file)| file.clone()).collect(), |it| vec![it.clone()]);
        (!documents.is_empty()).then_some(Self { documents, is_nodeup: cluster.is_none(), not_editable })
    }

    fn path(&self, name: &str) -> Option<FieldPath> {
        let name = if self.is_nodeup { Distro::moved(&KOPS.nodeup, name)? } else { self.spelling(name) };
        Some(FieldPath::parse(&name))
    }

    /// The value at a v1alpha2 path.
    pub fn get(&self, name: &str) -> Option<(&Located, Node<'_>)> {
        let path = self.path(name)?;
        self.documents
            .iter()
            .find_map(|document| Some((document, document.node().find(&path).filter(|value| !value.is_null())?)))
    }
}

/// An edit starts from the document, which may be a List around the object.
pub fn edit_target(object: &Located, part: Node<'_>) -> (Target, FieldPath) {
    (Target::Yaml(object.origin.clone(), Dialect::Kubectl), part.path_from(object.document.root()))
}

impl Source for Spec {
    fn distro(&self) -> &'static Distro {
        &KOPS
    }

    fn spelling(&self, name: &str) -> String {
        let is_v1alpha3 =
            self.documents[0].node().str_at(&["apiVersion"]).is_some_and(|version| version.ends_with("/v1alpha3"));
        Distro::moved(&KOPS.v1alpha3, name).filter(|_| is_v1alpha3).unwrap_or_else(|| name.to_owned())
    }

    fn lookup(&self, name: &str, _per_host: bool) -> Lookup {
        let Some((document, value)) = self.get(name) else { return Lookup::Unset };
        if value.subtree().any(|part| part.text().contains("{{")) {
            return Lookup::Opaque { location: document.locate(value), because: "is a template", is_certain: true };
        }
        let (target, path) = edit_target(document, value);
        Lookup::Set(Defined { value: document.to(value), ini: None, target, path })
    }

    fn home(&self, name: &str) -> Option<Home> {
        let path = self.path(name)?;
        let nearest = self.documents.iter().map(|document| (document, document.node().follow(&path.0)));
        let (document, (parent, missing)) = nearest.min_by_key(|(_, (_, missing))| missing.len())?;
        // A nodeupconfig has a section for each component that its nodes run.
        if self.is_nodeup && (missing.len() > 1 || parent.is_null()) {
            return None;
        }
        let (target, _) = edit_target(document, parent);
        let object_path = document.node().path_from(document.document.root());
        Some(Home { location: document.locate(parent), target, path: object_path.join(&path.0) })
    }

    fn not_editable(&self) -> Option<String> {
        self.not_editable.clone()
    }
}
