//! Settings in a Cluster spec, or in what kops derived from one.

use super::CATALOG;
use super::layout::LAYOUT;
use super::nodeup::Nodeup;
use crate::catalog::Catalog;
use crate::cluster::{Defined, InsertionPoint, Lookup, Settings, Unknown, UnknownReason};
use crate::finding::{EditPoint, Target};
use crate::yaml::{Dialect, FieldPath, Located};

const NO_SPEC: &str = "the Cluster spec is not among the files checked; add its path to get the line";

pub struct Spec {
    /// One Cluster object, or every nodeupconfig.
    documents: Vec<Located>,
    is_nodeup: bool,
    is_v1alpha3: bool,
    why_not_editable: Option<String>,
}

impl Spec {
    pub fn source(cluster: &Located, why_not_editable: Option<String>) -> Self {
        let is_v1alpha3 = cluster.node().str_at(&["apiVersion"]).is_some_and(|version| version.ends_with("/v1alpha3"));
        Self { documents: vec![cluster.clone()], is_nodeup: false, is_v1alpha3, why_not_editable }
    }

    pub fn completed(cluster: &Located) -> Self {
        Self::source(cluster, Some(NO_SPEC.to_owned()))
    }

    pub fn nodeups(files: &[Nodeup]) -> Option<Self> {
        if files.is_empty() {
            return None;
        }
        let documents = files.iter().map(|file| file.document.clone()).collect();
        Some(Self { documents, is_nodeup: true, is_v1alpha3: false, why_not_editable: Some(NO_SPEC.to_owned()) })
    }

    fn path(&self, name: &str) -> Option<FieldPath> {
        let name = if self.is_nodeup { LAYOUT.nodeup.apply(name)? } else { self.spelling(name) };
        Some(FieldPath::parse(&name))
    }

    /// The value at a v1alpha2 path.
    pub fn get(&self, name: &str) -> Option<Located> {
        let path = self.path(name)?;
        for document in &self.documents {
            if let Some(value) = document.node().find(&path)
                && !value.is_null()
            {
                return Some(document.to(value));
            }
        }
        None
    }
}

/// An edit starts from the document, which may be a List around the object.
pub fn edit_point(value: &Located) -> EditPoint {
    EditPoint { target: Target::Yaml(value.start.clone(), Dialect::Kubectl), path: value.path() }
}

impl Settings for Spec {
    fn catalog(&self) -> &'static Catalog {
        &CATALOG
    }

    fn spelling(&self, name: &str) -> String {
        let moved = if self.is_v1alpha3 { LAYOUT.v1alpha3.apply(name) } else { None };
        moved.unwrap_or_else(|| name.to_owned())
    }

    fn lookup(&self, name: &str, _per_host: bool) -> Lookup {
        let Some(value) = self.get(name) else { return Lookup::Unset };
        if value.node().subtree().any(|part| part.text().contains("{{")) {
            return Lookup::Unknown(Unknown::new(self.spelling(name), UnknownReason::Placeholder, value.place()));
        }
        Lookup::Set(Defined { edit: Ok(edit_point(&value)), value })
    }

    fn insertion_point(&self, name: &str) -> Option<InsertionPoint> {
        let path = self.path(name)?;
        let document = self.documents.iter().min_by_key(|document| document.node().follow(&path.0).1.len())?;
        let (parent, missing) = document.node().follow(&path.0);
        // A nodeupconfig has a section for each component that its nodes run.
        if self.is_nodeup && (missing.len() > 1 || parent.is_null()) {
            return None;
        }
        Some(InsertionPoint { place: document.place_of(parent), edit: edit_point(document).join(&path.0) })
    }

    fn why_not_editable(&self) -> Option<String> {
        self.why_not_editable.clone()
    }
}
