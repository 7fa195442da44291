//! An object of a cluster, and the origin of each of its fields.

use std::sync::Arc;

use super::{Lookup, Origin};
use crate::catalog::{Catalog, Release, Setting, WorkloadEntry};
use crate::finding::Violation;
use crate::kube::Object;
use crate::text::Place;
use crate::yaml::FieldPath;

#[derive(Clone, Debug)]
pub struct Manifest {
    pub object: Arc<Object>,
    pub checks: Arc<Checks>,
    /// Where its document starts. For a prediction, the line of the source that stands for it.
    pub start: Place,
    pub provenance: Provenance,
    /// The distribution that installs it, if one is known to.
    pub installer: Option<&'static Catalog>,
    pub template: Option<Template>,
    /// The fields that a setting fills.
    pub settings: Vec<BoundSetting>,
    /// Whether it is installed at all hangs on an unknown value.
    pub is_conditional: bool,
}

/// The catalog's entry for a manifest, and the release that it is read for.
#[derive(Clone, Copy, Debug)]
pub struct Template {
    pub entry: &'static WorkloadEntry,
    pub release: Release,
}

#[derive(Clone, Debug)]
pub enum Provenance {
    Read,
    /// This render, with the source's values in place of those that were out of date, and with
    /// the config's overrides.
    Updated(Box<Manifest>),
    /// Worked out from the source. It has only the fields that the catalog knows.
    Predicted {
        /// If not, it only takes room on its nodes.
        is_judged: bool,
        /// Fields of the pod that hang on an unknown switch, or that an outside chart decides.
        unknown_fields: Vec<FieldPath>,
    },
}

#[derive(Clone, Debug)]
pub struct BoundSetting {
    /// Below the pod spec.
    pub field: FieldPath,
    pub setting: &'static Setting,
    /// As the source spells it.
    pub name: String,
    /// What the source has.
    pub lookup: Lookup,
    /// Where the manifest's value is from.
    pub origin: Origin,
    /// Why the setting has no effect in this release, if so.
    pub ineffective: Option<String>,
}

/// What the rules that see one object found. Identical objects share it.
#[derive(Debug, Default)]
pub struct Checks {
    pub violations: Vec<RuleViolation>,
    pub invalid_fields: Vec<InvalidField>,
    /// The fields of the pod that a template fills in, or may add.
    pub unknown_fields: Vec<FieldPath>,
}

#[derive(Clone, Debug)]
pub struct RuleViolation {
    /// An index into the registry of rules.
    pub rule: usize,
    pub violation: Violation,
}

/// A field of the pod that a validity rule has reported.
#[derive(Clone, Debug)]
pub struct InvalidField {
    pub field: FieldPath,
    pub rejected: bool,
}

impl Manifest {
    pub fn read(object: Arc<Object>, checks: Arc<Checks>, start: Place) -> Self {
        Self {
            object,
            checks,
            start,
            provenance: Provenance::Read,
            installer: None,
            template: None,
            settings: Vec::new(),
            is_conditional: false,
        }
    }

    pub fn is_predicted(&self) -> bool {
        matches!(self.provenance, Provenance::Predicted { .. })
    }

    /// The fields of the pod whose values are unknown.
    pub fn unknown_fields(&self) -> impl Iterator<Item = &FieldPath> {
        let unknown = self.settings.iter().filter(|bound| matches!(bound.origin, Origin::Unknown(_)));
        let in_template = match &self.provenance {
            Provenance::Predicted { unknown_fields, .. } => unknown_fields.as_slice(),
            Provenance::Read | Provenance::Updated(_) => &[],
        };
        unknown.map(|bound| &bound.field).chain(&self.checks.unknown_fields).chain(in_template)
    }

    /// Whether a field of the pod is malformed or unknown, so that nothing follows from it.
    pub fn is_in_doubt(&self, field: &FieldPath) -> bool {
        let invalid = self.checks.invalid_fields.iter().map(|invalid| &invalid.field);
        invalid.chain(self.unknown_fields()).any(|doubtful| doubtful.overlaps(field))
    }
}
