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
    /// Two definitions conflict only within this directory or file. `None` means the whole cluster.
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
        for definition in document.parsed.definitions_in(&document.cluster_bytes) {
            let id = &definition.id;
            let is_system =
                definition.is_addon || ADDONS.namespaces.iter().any(|namespace| namespace == id.namespace());
            let scope = if !is_system {
                // An application often has a file for each environment or variant.
                document.start.file()
            } else if is_one_cluster {
                None
            } else {
                document.start.directory()
            };
            let later = Occurrence { document, definition };
            let first = *first_of.entry(Key { id, api_group: &definition.api_group, scope }).or_insert(later);
            if first.text() != later.text() && first.without_metadata() != later.without_metadata() {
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

    /// The object without its metadata. Addons that share a Namespace or a Secret each add their
    /// own labels to it, which is not a conflict.
    fn without_metadata(self) -> Option<serde_json::Value> {
        let mut value = self.whole_value()?;
        value.as_object_mut()?.remove("metadata");
        Some(value)
    }

    /// The object as JSON. Most YAML trees have been freed by now. They are rarely needed here, so
    /// the document is parsed again rather than kept.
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
