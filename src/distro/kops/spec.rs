//! Settings in a Cluster spec, or in what kops derived from one.

use serde_json::{Value, json};

use super::CATALOG;
use super::layout::LAYOUT;
use super::nodeup::Nodeup;
use crate::catalog::{Catalog, Setting};
use crate::finding::EditPoint;
use crate::kube;
use crate::model::{Defined, Etcd, InsertionPoint, Lookup, Settings, Unknown};
use crate::yaml::{FieldPath, Located, Node, Step, emit};

pub const CLOUD: &str = "spec.cloudProvider";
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

    /// Looks up a field by its v1alpha2 path, whatever the format of the documents.
    pub fn find(&self, name: &str) -> Field {
        if self.surely_lacks(name) {
            return Field::Unset;
        }
        let Some(path) = self.path(name) else { return Field::Unset };
        let mut fields = self.documents.iter().map(|document| Field::at(document, &path));
        fields.find(|field| !matches!(field, Field::Unset)).unwrap_or(Field::Unset)
    }

    /// Hundreds of settings are looked up in each spec, and few are set. This answers for the rest
    /// without building their paths.
    fn surely_lacks(&self, name: &str) -> bool {
        let [cluster] = &self.documents[..] else { return false };
        let is_literal_v1alpha2 = !self.is_nodeup
            && !self.is_v1alpha3
            && !cluster.document.has_placeholders
            && cluster.document.logic.is_none();
        is_literal_v1alpha2 && !name.contains('[') && name.split('.').try_fold(cluster.node(), Node::entry).is_none()
    }

    pub fn etcd(&self) -> Vec<Etcd> {
        let Some(clusters) = self.get("spec.etcdClusters") else { return Vec::new() };
        let etcd = |cluster: Node<'_>| Etcd {
            name: cluster.str_at(&["name"]).unwrap_or_default().to_owned(),
            members: cluster
                .items_at(&["etcdMembers"])
                .filter_map(|member| member.str_at(&["instanceGroup"]))
                .map(str::to_owned)
                .collect(),
            place: clusters.key_place(),
        };
        clusters.node().items().map(etcd).collect()
    }

    /// v1alpha2 names the cloud; v1alpha3 has a section for it.
    pub fn is_on_cloud(&self, cloud: &str) -> bool {
        self.get(CLOUD).is_some_and(|provider| provider.node().text() == cloud || provider.node().get(cloud).is_some())
    }

    /// The value at a v1alpha2 path, if it is known.
    pub fn get(&self, name: &str) -> Option<Located> {
        if let Field::Set(value) = self.find(name) { Some(value) } else { None }
    }
}

/// A field of an object that may be a template.
pub enum Field {
    Set(Located),
    /// The value that is filled in, or the map that may gain the field.
    Unknown(Located),
    Unset,
}

impl Field {
    pub fn at(object: &Located, path: &FieldPath) -> Self {
        let (nearest, missing) = object.node().follow(&path.0);
        match missing.first().and_then(Step::as_key) {
            _ if nearest.is_unknown() => Self::Unknown(object.to(nearest)),
            Some(key) if nearest.may_gain(key) => Self::Unknown(object.to(nearest)),
            None if missing.is_empty() && !nearest.is_null() => Self::Set(object.to(nearest)),
            _ => Self::Unset,
        }
    }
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
        let value = match self.find(name) {
            Field::Set(value) => value,
            Field::Unset => return Lookup::Unset,
            Field::Unknown(part) => return Lookup::Unknown(Unknown::in_template(self.spelling(name), &part)),
        };
        match value.node().uncertain_part().map(|part| value.to(part)) {
            Some(part) => Lookup::Set(Defined::in_part(value, Unknown::in_template(self.spelling(name), &part))),
            None => Lookup::Set(Defined { edit: Ok(EditPoint::in_manifest(&value)), value, unknown_part: None }),
        }
    }

    fn insertion_point(&self, name: &str) -> Option<InsertionPoint> {
        let path = self.path(name)?;
        // Use the document that already has most of the path.
        let document = self.documents.iter().min_by_key(|document| document.node().follow(&path.0).1.len())?;
        let (parent, missing) = document.node().follow(&path.0);
        // A nodeupconfig has a section for each component that its nodes run. If the section is
        // missing, the setting does not apply to those nodes.
        if self.is_nodeup && (missing.len() > 1 || parent.is_null()) {
            return None;
        }
        Some(InsertionPoint { place: document.place_of(parent), edit: EditPoint::in_manifest(document).join(&path.0) })
    }

    /// kops decodes values such as tolerations into Kubernetes's Go types, which drops unknown keys.
    fn decoded(&self, setting: &Setting, value: Node<'_>) -> Value {
        let mut decoded = value.to_json();
        for key in kube::unknown_keys(&setting.field.to_string(), value) {
            let path = key.value().path_from(value);
            emit::set(&mut decoded, &path, Value::Null);
        }
        decoded
    }

    fn written(&self) -> Value {
        json!({"spec": self.documents[0].node().get("spec").map(Node::to_json)})
    }

    fn why_not_editable(&self) -> Option<String> {
        self.why_not_editable.clone()
    }
}
