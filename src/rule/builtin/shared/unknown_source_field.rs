//! Fields of a source object that the distribution drops, because its decoder is not strict.

use std::collections::BTreeMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::words::{code, is_same_word, list, nearest};
use crate::catalog::{Catalog, DatedField, Fields, Section};
use crate::finding::{Edit, EditPoint, Fix, Level, SourceFault};
use crate::kube;
use crate::model::Cluster;
use crate::yaml::edit::Change;
use crate::yaml::{FieldPath, Located, Node};

const TOP: &str = "spec";
/// If more sections than this have a field of that name, we cannot guess which one was meant.
const MOST_PLACES: usize = 3;

struct Checker<'a> {
    object: &'a Located,
    catalog: &'static Catalog,
    sections: &'static BTreeMap<String, Section>,
}

pub fn find(object: &Located, catalog: &'static Catalog, cluster: &Cluster) -> Vec<SourceFault> {
    let root = object.node();
    let mut faults = Vec::new();
    let Some(fields @ Fields { sections, not_in_all, .. }) = catalog.fields_of(root) else { return faults };
    let checker = Checker { object, catalog, sections };
    // A part of the spec that slipped to the top level.
    faults.extend(root.entries().filter_map(|(key, _)| checker.outside_spec(key)));
    for (path, known, section) in fields.sections_in(root) {
        for (key, value) in section.entries().filter(|(key, value)| !key.is_unknown() && !value.is_null()) {
            if known.contains_key(key.text()) {
                let unknown_keys = kube::unknown_keys(key.text(), value).into_iter();
                faults.extend(
                    unknown_keys.map(|key| checker.fault(key, "correct it, or remove it".to_owned(), Vec::new())),
                );
            } else {
                faults.extend(checker.unknown_field(path, known, key));
            }
        }
    }
    // An older release may still have read them.
    if cluster.release.is_some_and(|in_use| !in_use.is_older) {
        faults.extend(fields.dropped.iter().filter_map(|path| checker.never_read(path)));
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
        let path = format!("{TOP}.{field}");
        self.sections.contains_key(&path)
            || self.catalog.required_switches.contains(&path)
            || self.catalog.node_fields.iter().any(|known| known == field)
    }

    /// `rows` are those of one field.
    fn of_other_release(&self, rows: &[DatedField], cluster: &Cluster) -> Option<SourceFault> {
        let in_use = cluster.release?;
        let path = &rows[0].path;
        let has_field = |release| rows.iter().any(|row| row.releases.contains(release));
        let key = self.object.node().find(path).filter(|value| !value.is_null())?.key()?;
        let was_kept = in_use.is_assumed
            && cluster.completed_source.as_ref().is_some_and(|completed| completed.node().find(path).is_some());
        if has_field(in_use.checked_as) || was_kept || (path.0.len() == 2 && !self.is_of_interest(key.text())) {
            return None;
        }
        let absence = self.catalog.absence(in_use, cluster.kubernetes, has_field);
        let mut fault = self.fault(key, absence.help, Vec::new());
        fault.diagnostic.problem = format!("there is no field {} in {}", code(&path.to_string()), absence.release);
        if absence.is_doubtful {
            fault.ceiling = Level::Note;
        }
        Some(fault)
    }

    fn never_read(&self, path: &FieldPath) -> Option<SourceFault> {
        // `kops get` writes such fields with their zero values, which nobody chose.
        let is_chosen =
            |value: &Node<'_>| !value.is_empty() && !["", "0", "false"].contains(&value.raw().trim_matches('"'));
        let key = self.object.node().find(path).filter(is_chosen)?.key()?;
        let mut fault = self.fault(key, "remove it".to_owned(), Vec::new());
        fault.diagnostic.problem =
            format!("{} accepts {}, and never reads it", self.catalog.name, code(&path.to_string()));
        Some(fault)
    }

    fn outside_spec(&self, key: Node<'_>) -> Option<SourceFault> {
        if !self.is_of_interest(key.text()) {
            return None;
        }
        let meant = format!("{TOP}.{}", key.text());
        Some(self.fault(key, format!("move it to {}", code(&meant)), vec![meant]))
    }

    fn unknown_field(&self, path: &str, fields: &Section, key: Node<'_>) -> Option<SourceFault> {
        let name = key.text();
        if let Some(meant) = self.catalog.field_synonyms.get(name).filter(|meant| fields.contains_key(*meant)) {
            return Some(self.fault(key, format!("did you mean {}?", code(meant)), vec![format!("{path}.{meant}")]));
        }
        if let Some(meant) = nearest(name, fields.keys().map(String::as_str)) {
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
        let is_pod_field = self.catalog.pod_fields.iter().any(|field| field == name);
        let for_pods =
            list(fields.keys().filter(|field| self.catalog.pod_fields.contains(field)).map(|field| code(field)), "and");
        // A section with fields for its own pods is an addon, so the same field elsewhere is another addon's.
        let places = if is_pod_field && !for_pods.is_empty() { Vec::new() } else { self.places_of(key, path) };
        if (1..=MOST_PLACES).contains(&places.len()) {
            let help = format!("it belongs at {}", list(places.iter().map(|place| code(place)), "or"));
            return Some(self.fault(key, help, places));
        }
        if path == TOP && !is_pod_field {
            let mut inner_keys = key.value().entries().map(|(inner, _)| inner);
            return self.outside_spec(
                inner_keys.find(|inner| self.sections.contains_key(&format!("{TOP}.{}", inner.text())))?,
            );
        }
        let help = if is_pod_field && !for_pods.is_empty() {
            format!("remove it; for its pods, this section has only {for_pods}")
        } else {
            "remove it".to_owned()
        };
        Some(self.fault(key, help, Vec::new()))
    }

    /// The paths above or below the section at `path` that have this key, and that take its value.
    fn places_of(&self, key: Node<'_>, path: &str) -> Vec<String> {
        let (name, value) = (key.text(), key.value());
        let mut places = Vec::new();
        for (other, fields) in self.sections {
            let place = format!("{other}.{name}");
            let is_in_line = other.starts_with(&format!("{path}.")) || path.starts_with(&format!("{other}."));
            let is_distinctive =
                self.sections.contains_key(&place) || self.catalog.node_fields.iter().any(|known| known == name);
            let takes_value = fields.get(name).is_some_and(|wanted| value.is_unknown() || wanted.admits(value))
                && !self.catalog.faults().is_some_and(|faults| faults.rule_out(&place, value.text()));
            if takes_value && (is_distinctive || (is_in_line && other != TOP)) {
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
