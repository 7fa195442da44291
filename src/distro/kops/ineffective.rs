//! Fields of a spec that kops drops, as its decoder is not strict.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::LAYOUT;
use super::describe::name_of;
use super::spec::edit_point;
use crate::catalog::embedded;
use crate::diagnostic::Diagnostic;
use crate::finding::{Edit, Fix, SourceFault, rule_id};
use crate::words::{code, is_same_word, list, nearest};
use crate::yaml::edit::Change;
use crate::yaml::{FieldPath, Located, Node};

/// The fields of each section, by its path.
type Sections = BTreeMap<String, Vec<String>>;

/// By the kind of object.
static FIELDS: LazyLock<BTreeMap<String, Sections>> = LazyLock::new(|| embedded!("distro/kops/fields"));

const TOP: &str = "spec";
/// With more places than this that have it, a field's name tells nothing.
const MOST_HOMES: usize = 3;

struct Checker<'a> {
    object: &'a Located,
    sections: &'static Sections,
}

pub fn find(object: &Located) -> Vec<SourceFault> {
    let root = object.node();
    let mut faults = Vec::new();
    let is_v1alpha2 = root.str_at(&["apiVersion"]).is_some_and(|version| version.ends_with("/v1alpha2"));
    let Some(sections) = root.str_at(&["kind"]).and_then(|kind| FIELDS.get(kind)).filter(|_| is_v1alpha2) else {
        return faults;
    };
    let checker = Checker { object, sections };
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
    faults
}

impl Checker<'_> {
    /// Whether a field at the top of the spec bears on addons or nodes.
    fn is_of_interest(&self, field: &str) -> bool {
        self.sections.contains_key(&format!("{TOP}.{field}")) || LAYOUT.node_fields.iter().any(|own| own == field)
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
                let edit =
                    Edit { at: edit_point(&self.object.to(key.value())), change: Change::RenameKey(meant.to_owned()) };
                fault.remedy.fix = Fix::Edits(vec![edit]);
            }
            return Some(fault);
        }
        let homes = self.homes_of(name, path);
        if (1..=MOST_HOMES).contains(&homes.len()) {
            let help = format!("it belongs at {}", list(homes.iter().map(|home| code(home)), "or"));
            return Some(self.fault(key, help, homes));
        }
        if path == TOP && !LAYOUT.pod_fields.iter().any(|field| field == name) {
            return None;
        }
        let own = fields.iter().filter(|field| LAYOUT.pod_fields.contains(field));
        let help = match list(own.map(|field| code(field)), "and") {
            own if own.is_empty() || !LAYOUT.pod_fields.iter().any(|field| field == name) => "remove it".to_owned(),
            own => format!("remove it; for its pods, this section has only {own}"),
        };
        Some(self.fault(key, help, Vec::new()))
    }

    /// The paths at which a field of this name exists, above or below the section at `path`.
    fn homes_of(&self, name: &str, path: &str) -> Vec<String> {
        let mut homes = Vec::new();
        for (other, fields) in self.sections {
            let home = format!("{other}.{name}");
            let is_in_line = other.starts_with(&format!("{path}.")) || path.starts_with(&format!("{other}."));
            let is_telling = self.sections.contains_key(&home) || LAYOUT.node_fields.iter().any(|own| own == name);
            if fields.iter().any(|field| field == name) && (is_telling || (is_in_line && other != TOP)) {
                homes.push(home);
            }
        }
        homes
    }

    fn fault(&self, key: Node<'_>, help: String, settings: Vec<String>) -> SourceFault {
        let path = key.value().path_from(self.object.node()).to_string();
        let diagnostic = Diagnostic::at(&self.object.place_of(key), format!("kops has no field {}", code(&path)))
            .effect("kops drops it without a message, so the cluster keeps the default")
            .help(help);
        let mut fault = SourceFault::in_setting(rule_id::INEFFECTIVE_FIELD, &path, diagnostic);
        fault.field = format!("{}/{path}", name_of(self.object));
        fault.remedy.settings = settings;
        fault
    }
}
