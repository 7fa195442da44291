//! The shape of `kubernetes.toml`: the APIs and pod fields of each version, and what is immutable.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Range, Version, embedded};
use crate::kube::Object;
use crate::yaml::Node;

pub static KUBERNETES: LazyLock<Kubernetes> = LazyLock::new(|| embedded!("catalog/kubernetes"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kubernetes {
    removed: Vec<Removal>,
    pub pod_field: Vec<PodField>,
    newer_field: Vec<NewerField>,
    immutable: Vec<Immutable>,
    pub recreating_annotations: Vec<String>,
    pub cluster_scoped_kinds: Vec<String>,
    served: Vec<Served>,
}

/// Kinds, as `group/version/Kind`, that every cluster serves from some version on.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Served {
    since: Version,
    kinds: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Immutable {
    group: String,
    kinds: Vec<String>,
    /// Keys with dots between them. `*` is each item of a list.
    pub path: String,
    pub default: serde_json::Value,
    pub is_quantity: bool,
    /// The server chooses a value where none is given, and keeps it.
    pub is_assigned: bool,
    /// The old object has this field set to true.
    pub only_if: Option<String>,
    /// The field is mutable if this other field is set, because the old object is then soon
    /// deleted.
    pub unless: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    api: String,
    /// The kinds that were removed. Empty means every kind of this API that no earlier entry names.
    #[serde(default)]
    kinds: Vec<String>,
    pub removed_in: Version,
    pub successor: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PodField {
    /// Keys below the pod spec. A list stands for each of its items, and `a|b` for both.
    path: Vec<String>,
    pub added_in: Version,
    /// The version that enables the field by default; older API servers drop it. Set only for
    /// fields that affect placement or requests.
    pub on_by_default_in: Option<Version>,
}

/// One that the types we decode with do not have yet.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewerField {
    parent: String,
    name: String,
    added_in: Version,
}

impl Kubernetes {
    pub fn served_kinds(&self, kubernetes: Option<Version>) -> impl Iterator<Item = &String> {
        let groups = self.served.iter().filter(move |served| kubernetes.is_none_or(|version| version >= served.since));
        groups.flat_map(|served| &served.kinds)
    }

    pub fn immutable_in(&self, object: &Object) -> impl Iterator<Item = &Immutable> {
        self.immutable.iter().filter(|field| field.kinds.contains(&object.id.kind) && field.group == object.api_group())
    }

    pub fn removal_of(&self, api_version: &str, kind: &str) -> Option<&Removal> {
        let mut of_api = self.removed.iter().filter(|removal| removal.api == api_version);
        of_api.find(|removal| removal.kinds.is_empty() || removal.kinds.iter().any(|removed_kind| removed_kind == kind))
    }

    /// The versions in which a type lacks a field that we do not know.
    pub fn versions_without(&self, parent: &str, name: &str) -> Range {
        let newer = self.newer_field.iter().find(|field| field.parent == parent && field.name == name);
        Range { since: None, before: newer.map(|field| field.added_in) }
    }
}

impl PodField {
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn keys_in<'a>(&self, pod_spec: Node<'a>) -> Vec<Node<'a>> {
        let mut keys = Vec::new();
        collect_keys(pod_spec, &self.path, &mut keys);
        keys
    }
}

fn collect_keys<'a>(node: Node<'a>, path: &[String], keys: &mut Vec<Node<'a>>) {
    let Some((step, rest)) = path.split_first() else { return keys.extend(node.key()) };
    for item in node.items() {
        collect_keys(item, path, keys);
    }
    for value in step.split('|').filter_map(|key| node.get(key)) {
        collect_keys(value, rest, keys);
    }
}
