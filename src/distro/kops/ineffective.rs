//! Fields of a spec that kops drops, as its decoder is not strict.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::describe::name_of;
use super::spec::edit_point;
use super::{CATALOG, LAYOUT};
use crate::base::diagnostic::Diagnostic;
use crate::base::words::{code, is_same_word, list, nearest};
use crate::catalog::{Lifetime, embedded};
use crate::finding::{Edit, Fix, Level, SourceFault, rule_id};
use crate::model::Description;
use crate::yaml::edit::Change;
use crate::yaml::{FieldPath, Located, Node};

/// The fields of each section, by its path.
type Sections = BTreeMap<String, Vec<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    /// Those of any release.
    sections: Sections,
    /// Sorted by path. A field that came back has a further row.
    #[serde(default)]
    not_in_all: Vec<DatedField>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DatedField {
    path: FieldPath,
    releases: Lifetime,
}

/// By the kind of object.
static FIELDS: LazyLock<BTreeMap<String, Fields>> = LazyLock::new(|| embedded!("distro/kops/fields"));

const TOP: &str = "spec";
/// With more places than this that have it, a field's name tells nothing.
const MOST_HOMES: usize = 3;

struct Checker<'a> {
    object: &'a Located,
    sections: &'static Sections,
}

/// `completed` is the Cluster as kops wrote it back.
pub fn find(object: &Located, completed: Option<&Located>, description: &Description) -> Vec<SourceFault> {
    let root = object.node();
    let mut faults = Vec::new();
    let is_v1alpha2 = root.str_at(&["apiVersion"]).is_some_and(|version| version.ends_with("/v1alpha2"));
    let Some(Fields { sections, not_in_all }) =
        root.str_at(&["kind"]).and_then(|kind| FIELDS.get(kind)).filter(|_| is_v1alpha2)
    else {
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
    let mut dropped: Option<&FieldPath> = None;
    for rows in not_in_all.chunk_by(|a, b| a.path == b.path) {
        if dropped.is_none_or(|section| !rows[0].path.starts_with(section))
            && let Some(fault) = checker.of_other_release(rows, completed, description)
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
        self.sections.contains_key(&format!("{TOP}.{field}")) || LAYOUT.node_fields.iter().any(|own| own == field)
    }

    /// `rows` are those of one field.
    fn of_other_release(
        &self,
        rows: &[DatedField],
        completed: Option<&Located>,
        description: &Description,
    ) -> Option<SourceFault> {
        let in_use = description.release?;
        let path = &rows[0].path;
        let has_it = |release| rows.iter().any(|row| row.releases.contains(release));
        let key = self.object.node().find(path).filter(|value| !value.is_null())?.key()?;
        let was_kept = in_use.is_assumed && completed.is_some_and(|completed| completed.node().find(path).is_some());
        if has_it(in_use.checked_as) || was_kept || (path.0.len() == 2 && !self.is_of_interest(key.text())) {
            return None;
        }
        let absence = CATALOG.absence(in_use, description.kubernetes, has_it);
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
