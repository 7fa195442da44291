//! An object of a cluster, and the origin of each of its fields.

use std::sync::Arc;

use super::{Lookup, Origin};
use crate::base::text::{Place, Span};
use crate::catalog::{Catalog, Release, Setting, Version, WorkloadEntry};
use crate::finding::Violation;
use crate::kube::Object;
use crate::yaml::{FieldPath, NodeId, Step};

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
        /// Fields of the pod, or of `spec`, that hang on an unknown switch, or that an outside chart decides.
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
    /// The object itself shows that some of its fields may be elsewhere, as a patch does.
    pub is_partial: bool,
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

    /// A prediction that only takes room gets no findings.
    pub fn is_judged(&self) -> bool {
        !matches!(self.provenance, Provenance::Predicted { is_judged: false, .. })
    }

    /// Whether it surely reaches the API server, is all that there is of the object, and is accepted.
    pub fn is_applied_as_it_is(&self, kubernetes: Option<Version>) -> bool {
        // What a prediction lacks, its template has.
        let is_refused = |violation: &Violation| {
            violation.rejected
                && violation.kubernetes.contains(kubernetes)
                && !(violation.needs_whole_object && self.is_predicted())
        };
        !self.is_conditional
            && (!self.checks.is_partial || self.object.is_fragment() || self.is_predicted())
            && !self.checks.violations.iter().any(|own| is_refused(&own.violation))
    }

    /// Whether a field directly below the pod spec, or below `spec`, has an unknown value.
    pub fn is_unknown(&self, field: &str) -> bool {
        let owners = [self.object.pod().map(|pod| pod.spec), self.object.root().get("spec")];
        self.unknown_fields().any(|unknown| unknown.0.first().and_then(Step::as_key) == Some(field))
            || owners.iter().flatten().any(|owner| match owner.entry(field) {
                Some(value) => value.uncertain_part().is_some(),
                None => owner.may_gain(field),
            })
    }

    /// An updated render is in no file, so its place is that of the same field in the render.
    pub fn place_of(&self, id: NodeId, span: Option<Span>) -> Place {
        let node = self.object.node(id);
        let Provenance::Updated(render) = &self.provenance else {
            return self.object.locate(&self.start, span.unwrap_or(node.mark()));
        };
        let path = node.path_from(self.object.root());
        let (same, _) = render.object.root().follow(&path.0);
        let is_key = node.is_key() || span == Some(node.entry_span());
        let same = if is_key { same.key().unwrap_or(same) } else { same };
        render.object.locate(&render.start, same.mark())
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
