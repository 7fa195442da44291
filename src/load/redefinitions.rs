//! Objects that one cluster defines twice, differently.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::document::ObjectDefinition;
use super::file::LoadedDocument;
use crate::base::text::Place;
use crate::catalog::ADDONS;
use crate::distro;
use crate::kube::{self, ObjectId};
use crate::model::{Redefined, Redefinition};
use crate::yaml;

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    id: &'a ObjectId,
    api_group: &'a str,
    /// The directory or file within which two of them conflict, unless that is the whole cluster.
    scope: Option<&'a Path>,
}

#[derive(Clone, Copy)]
struct Occurrence<'a> {
    document: &'a LoadedDocument,
    definition: &'a ObjectDefinition,
}

/// `is_one_cluster` is false for manifests that may belong to several.
pub fn find(documents: &[LoadedDocument], is_one_cluster: bool) -> Vec<Redefinition> {
    let mut first_of: HashMap<Key<'_>, Occurrence<'_>> = HashMap::with_capacity(documents.len());
    let mut redefinitions = Vec::new();
    for document in documents {
        for definition in document.parsed.definitions_in(&document.own_bytes) {
            let id = &definition.id;
            let is_system =
                definition.is_addon || ADDONS.namespaces.iter().any(|namespace| namespace == id.namespace());
            let scope = match (is_system, is_one_cluster) {
                (true, true) => None,
                (true, false) => document.start.directory(),
                // An application often has a file for each environment or variant.
                (false, _) => document.start.file(),
            };
            let later = Occurrence { document, definition };
            let first = *first_of.entry(Key { id, api_group: &definition.api_group, scope }).or_insert(later);
            if first.text() != later.text() && first.value() != later.value() {
                let subject = Redefined::Object(id.clone());
                redefinitions.push(Redefinition { subject, first: first.place(), later: later.place() });
            }
        }
    }
    redefinitions
}

impl<'a> Occurrence<'a> {
    fn text(self) -> &'a str {
        &self.document.parsed.source.as_str()[self.definition.span.range()]
    }

    /// Addons that share a Namespace or a Secret each label it as theirs, which is no conflict.
    fn value(self) -> Option<serde_json::Value> {
        let mut value = self.whole_value()?;
        value.as_object_mut()?.remove("metadata");
        Some(value)
    }

    /// Most trees are gone by now, and so rarely needed that they are parsed again.
    fn whole_value(self) -> Option<serde_json::Value> {
        let parsed = &self.document.parsed;
        if let Some(kept) = parsed.objects.iter().find(|kept| kept.object.root().span() == self.definition.span) {
            return Some(kept.object.root().to_json());
        }
        let document = Arc::new(yaml::parse_shared(&parsed.source, parsed.dialect).ok()?);
        let objects = kube::objects_in(&document, distro::prints_as_list).objects;
        Some(objects.iter().find(|object| object.root().span() == self.definition.span)?.root().to_json())
    }

    fn place(self) -> Place {
        let name = self.definition.name_span;
        self.document.parsed.source.locate(&self.document.start, name, Some(name))
    }
}
