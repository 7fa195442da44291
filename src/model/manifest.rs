//! An object of a cluster, and the origin of each of its fields.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::{ChartValues, Lookup, Origin, Role};
use crate::base::text::{Place, Span};
use crate::catalog::{Catalog, Release, Setting, Version, WorkloadEntry};
use crate::finding::Violation;
use crate::kube::Object;
use crate::yaml::{FieldPath, NodeId, Step};

#[derive(Clone, Debug)]
pub struct Manifest {
    pub object: Arc<Object>,
    pub checks: SharedChecks,
    pub role: Role,
    /// Where its document starts. For a prediction, the line of the source that stands for it.
    pub start: Place,
    pub provenance: Provenance,
    /// The distribution that installs it, if one is known to.
    pub installer: Option<&'static Catalog>,
    pub template: Option<Template>,
    /// With `--render`, what is known to apply it, such as "Flux".
    pub deployed_by: Option<&'static str>,
    /// The Helm release that it was rendered from.
    pub chart: Option<Arc<dyn ChartValues>>,
    /// The fields that a setting fills.
    pub settings: Vec<BoundSetting>,
    /// The fields of the pod that a template fills in, or that a patch may change.
    pub open_fields: Vec<FieldPath>,
    /// The keys that the kustomize patches of it mention.
    pub patched_keys: BTreeSet<String>,
    /// Whether it is installed at all depends on an unknown value.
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
        /// If false, the workload gets no findings, but its requests still count on its nodes.
        is_judged: bool,
        /// Fields of the pod, or of `spec`, that depend on an unknown setting, or that an outside
        /// chart decides.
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

/// What the rules that see one object found.
#[derive(Debug, Default)]
pub struct Checks {
    pub violations: Vec<RuleViolation>,
    /// Violations that may vanish once the object is filled in. They are only counted.
    pub unfounded: Vec<RuleViolation>,
    pub invalid_fields: Vec<InvalidField>,
}

/// Identical objects share their checks. An object that `reconcile` makes has none until the
/// pipeline runs the rules on it, which it does before the simulation.
#[derive(Clone, Debug, Default)]
pub struct SharedChecks(Arc<OnceLock<Checks>>);

impl SharedChecks {
    pub fn done(checks: Checks) -> Self {
        Self(Arc::new(checks.into()))
    }

    pub fn is_done(&self) -> bool {
        self.0.get().is_some()
    }

    /// Two clusters may check one object at once. Their results are equal, so either may stay.
    pub fn set(&self, checks: Checks) {
        self.0.get_or_init(|| checks);
    }
}

impl Deref for SharedChecks {
    type Target = Checks;

    fn deref(&self) -> &Checks {
        static NONE: Checks = Checks { violations: Vec::new(), unfounded: Vec::new(), invalid_fields: Vec::new() };
        self.0.get().unwrap_or(&NONE)
    }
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
    pub fn read(object: Arc<Object>, checks: SharedChecks, start: Place) -> Self {
        Self {
            open_fields: object.templated_fields(),
            patched_keys: BTreeSet::new(),
            role: Role::Plain,
            object,
            checks,
            start,
            provenance: Provenance::Read,
            installer: None,
            template: None,
            deployed_by: None,
            chart: None,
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

    /// Whether the object is complete, is certain to be applied, and would be accepted by the API
    /// server.
    pub fn is_applied_as_it_is(&self, kubernetes: Option<Version>) -> bool {
        let is_refused = |violation: &Violation| {
            violation.rejected && violation.kubernetes.contains(kubernetes) && !self.may_be_completed(violation)
        };
        !self.is_conditional
            && (!self.object.may_have_further_fields() || self.object.is_fragment() || self.is_predicted())
            && !self.checks.violations.iter().any(|found| is_refused(&found.violation))
    }

    /// Whether the violation is about an absent key that something else supplies: the real template
    /// of a prediction, the base of a patch, or a patch of a base.
    pub fn may_be_completed(&self, violation: &Violation) -> bool {
        let Some(key) = &violation.absent_key else { return false };
        self.is_predicted() || self.role == Role::Patch || self.patched_keys.contains(key)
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
        unknown.map(|bound| &bound.field).chain(&self.open_fields).chain(in_template)
    }

    /// Whether a field of the pod is malformed or unknown, so that nothing follows from it.
    pub fn is_in_doubt(&self, field: &FieldPath) -> bool {
        let invalid = self.checks.invalid_fields.iter().map(|invalid| &invalid.field);
        invalid.chain(self.unknown_fields()).any(|doubtful| doubtful.overlaps(field))
    }
}
