//! Fields of a source object that the distribution drops, because its decoder is not strict.

use std::collections::BTreeMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::words::{code, is_same_word, list, nearest};
use crate::catalog::{Catalog, DatedField, Fields};
use crate::finding::{Edit, EditPoint, Fix, Level, SourceFault};
use crate::model::Cluster;
use crate::yaml::edit::Change;
use crate::yaml::{FieldPath, Located, Node};

const TOP: &str = "spec";
/// With more places than this that have it, a field's name tells nothing.
const MOST_PLACES: usize = 3;

struct Checker<'a> {
    object: &'a Located,
    catalog: &'static Catalog,
    sections: &'static BTreeMap<String, Vec<String>>,
}

pub fn find(object: &Located, catalog: &'static Catalog, cluster: &Cluster) -> Vec<SourceFault> {
    let root = object.node();
    let mut faults = Vec::new();
    let is_known_version =
        root.str_at(&["apiVersion"]).is_some_and(|version| version.ends_with(&catalog.fields_api_version));
    let Some(Fields { sections, not_in_all }) =
        root.str_at(&["kind"]).and_then(|kind| catalog.source_fields()?.get(kind)).filter(|_| is_known_version)
    else {
        return faults;
    };
    let checker = Checker { object, catalog, sections };
    // A part of the spec that slipped to the top level.
    faults.extend(root.entries().filter_map(|(key, _)| checker.outside_spec(key)));
    for (path, fields) in sections {
        let Some(section) = root.find(&FieldPath::parse(path)) else { continue };
        for (key, value) in section.entries() {
            if !key.is_unknown() && !value.is_null() && !fields.iter().any(|field| field == key.text()) {
                faults.extend(checker.unknown_field(path, fields, key));
            }
        }
    }
    let mut dropped: Option<&FieldPath> = None;
    for rows in not_in_all.chunk_by(|a, b| a.path == b.path) {
        if dropped.is_none_or(|section| !rows[0].path.starts_with(section))
            && let Some(fault) = checker.of_other_release(rows, cluster)
        {
            faults.push(fault);
            dropped = Some(&rows[0].path);
        }
    }
    faults
}

impl Checker<'_> {
    /// Whether a field at the top of the spec bears on addons or nodes.
    fn is_of_interest(&self, field: &str) -> bool {
        self.sections.contains_key(&format!("{TOP}.{field}"))
            || self.catalog.node_fields.iter().any(|known| known == field)
    }

    /// `rows` are those of one field.
    fn of_other_release(&self, rows: &[DatedField], cluster: &Cluster) -> Option<SourceFault> {
        let in_use = cluster.release?;
        let path = &rows[0].path;
        let has_it = |release| rows.iter().any(|row| row.releases.contains(release));
        let key = self.object.node().find(path).filter(|value| !value.is_null())?.key()?;
        let was_kept = in_use.is_assumed
            && cluster.completed_source.as_ref().is_some_and(|completed| completed.node().find(path).is_some());
        if has_it(in_use.checked_as) || was_kept || (path.0.len() == 2 && !self.is_of_interest(key.text())) {
            return None;
        }
        let absence = self.catalog.absence(in_use, cluster.kubernetes, has_it);
        let mut fault = self.fault(key, absence.help, Vec::new());
        fault.diagnostic.problem = format!("there is no field {} in {}", code(&path.to_string()), absence.release);
        if absence.is_doubtful {
            fault.ceiling = Level::Note;
        }
        Some(fault)
    }

    fn outside_spec(&self, key: Node<'_>) -> Option<SourceFault> {
        if !self.is_of_interest(key.text()) {
            return None;
        }
        let meant = format!("{TOP}.{}", key.text());
        Some(self.fault(key, format!("move it to {}", code(&meant)), vec![meant]))
    }

    fn unknown_field(&self, path: &str, fields: &[String], key: Node<'_>) -> Option<SourceFault> {
        let name = key.text();
        if let Some(meant) = nearest(name, fields.iter().map(String::as_str)) {
            if path == TOP && !self.is_of_interest(meant) {
                return None;
            }
            let mut fault = self.fault(key, format!("did you mean {}?", code(meant)), vec![format!("{path}.{meant}")]);
            // Any other guess is for the user to confirm.
            if is_same_word(meant, name) {
                let edit = Edit {
                    at: EditPoint::in_manifest(&self.object.to(key.value())),
                    change: Change::RenameKey(meant.to_owned()),
                };
                fault.remedy.fix = Fix::Edits(vec![edit]);
            }
            return Some(fault);
        }
        let places = self.places_of(name, path);
        if (1..=MOST_PLACES).contains(&places.len()) {
            let help = format!("it belongs at {}", list(places.iter().map(|place| code(place)), "or"));
            return Some(self.fault(key, help, places));
        }
        let is_pod_field = self.catalog.pod_fields.iter().any(|field| field == name);
        if path == TOP && !is_pod_field {
            return None;
        }
        let for_pods =
            list(fields.iter().filter(|field| self.catalog.pod_fields.contains(field)).map(|field| code(field)), "and");
        let help = if is_pod_field && !for_pods.is_empty() {
            format!("remove it; for its pods, this section has only {for_pods}")
        } else {
            "remove it".to_owned()
        };
        Some(self.fault(key, help, Vec::new()))
    }

    /// The paths at which a field of this name exists, above or below the section at `path`.
    fn places_of(&self, name: &str, path: &str) -> Vec<String> {
        let mut places = Vec::new();
        for (other, fields) in self.sections {
            let place = format!("{other}.{name}");
            let is_in_line = other.starts_with(&format!("{path}.")) || path.starts_with(&format!("{other}."));
            let is_distinctive =
                self.sections.contains_key(&place) || self.catalog.node_fields.iter().any(|known| known == name);
            if fields.iter().any(|field| field == name) && (is_distinctive || (is_in_line && other != TOP)) {
                places.push(place);
            }
        }
        places
    }

    fn fault(&self, key: Node<'_>, help: String, settings: Vec<String>) -> SourceFault {
        let path = key.value().path_from(self.object.node()).to_string();
        let name = &self.catalog.name;
        let diagnostic = Diagnostic::at(&self.object.place_of(key), format!("{name} has no field {}", code(&path)))
            .effect(format!("{name} drops it without a message, so the cluster keeps the default"))
            .help(help);
        let mut fault = SourceFault::in_setting(&path, diagnostic);
        fault.field =
            format!("{}/{path}", self.object.node().dig(&["metadata", "name"]).map_or("(unnamed)", Node::text));
        fault.remedy.settings = settings;
        fault
    }
}
