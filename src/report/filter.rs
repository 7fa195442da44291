//! The one place that decides which violations do not become findings. It counts each that it
//! withholds, and `--verbose` prints the counts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::diagnostic::{Notice, NoticeKind};
use crate::base::text::Place;
use crate::base::words::{code, count, list};
use crate::catalog::Range;
use crate::finding::Finding;
use crate::kube::{Object, Prediction};
use crate::model::{Cluster, Manifest, Role, RuleViolation};
use crate::rule::{Registry, Tier, Violation};
use crate::yaml::{FieldPath, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    MayBeElsewhere,
    DependsOnUnknown,
    NotPredicted,
    NoAddonNearby,
    OtherKubernetes,
    ExplainedByAnother,
}

#[derive(Clone, Debug, Default)]
pub struct Withheld {
    pub counts: BTreeMap<Reason, usize>,
    /// By the id of a script, the predicted addons that it could not judge.
    pub unjudged: BTreeMap<Arc<str>, Unjudged>,
}

#[derive(Clone, Debug, Default)]
pub struct Unjudged {
    pub addons: BTreeSet<String>,
    /// The fields that the script read, and that are not predicted.
    pub fields: BTreeSet<String>,
}

impl Reason {
    /// Worded to follow a count, as in "3 findings that another finding explains".
    pub fn described(self) -> &'static str {
        match self {
            Self::MayBeElsewhere => "about a field that a patch, its base or a template may supply",
            Self::DependsOnUnknown => "that would rest on an unknown value",
            Self::NotPredicted => "about a part of an addon that is not predicted",
            Self::NoAddonNearby => "about an object in a namespace with no addon",
            Self::OtherKubernetes => "that would hold only for other versions of Kubernetes",
            Self::ExplainedByAnother => "that another finding explains",
        }
    }
}

impl Withheld {
    pub fn count(&mut self, reason: Reason) {
        *self.counts.entry(reason).or_default() += 1;
    }

    pub fn add(&mut self, other: Self) {
        for (reason, count) in other.counts {
            *self.counts.entry(reason).or_default() += count;
        }
        for (rule, Unjudged { addons, fields }) in other.unjudged {
            let known = self.unjudged.entry(rule).or_default();
            known.addons.extend(addons);
            known.fields.extend(fields);
        }
    }

    pub fn note_unjudged(&mut self, rule: &Arc<str>, violation: &Violation, manifest: &Manifest) {
        if let Some(field) = violation.unpredicted_field.as_ref().filter(|_| manifest.is_judged()) {
            let unjudged = self.unjudged.entry(Arc::clone(rule)).or_default();
            unjudged.addons.insert(manifest.object.id.name().to_owned());
            unjudged.fields.insert(field.clone());
        }
    }

    pub fn notices(&self) -> impl Iterator<Item = Notice> {
        self.unjudged.iter().map(|(rule, Unjudged { addons, fields })| {
            let (addons, fields) =
                (count(addons.len(), "predicted addon"), list(fields.iter().map(|field| code(field)), "and"));
            let problem = format!(
                "the rule {} could not judge {addons} in full, as addonlint does not predict {fields}",
                code(rule)
            );
            Notice::new(
                NoticeKind::NotPredicted,
                &Place::default(),
                problem,
                "check a render too, which has every field",
            )
        })
    }
}

/// The reasons that the object alone shows, whatever file or cluster it is in.
pub fn for_object(violation: &Violation, tier: Tier, object: &Object) -> Option<Reason> {
    let reads_values = !matches!(tier, Tier::Syntax | Tier::Independent | Tier::Absence);
    if reads_values && rests_on_placeholder(violation, object) {
        return Some(Reason::DependsOnUnknown);
    }
    (violation.absent_key.is_some() && object.may_have_further_fields()).then_some(Reason::MayBeElsewhere)
}

/// `siblings` are all the violations in the same manifest.
pub fn for_manifest(
    candidate: &RuleViolation,
    siblings: &[&RuleViolation],
    manifest: &Manifest,
    cluster: &Cluster,
    rules: &Registry,
) -> Option<Reason> {
    let violation = &candidate.violation;
    if !violation.kubernetes.contains(cluster.kubernetes) {
        return Some(Reason::OtherKubernetes);
    }
    if manifest.may_be_completed(violation) {
        return Some(Reason::MayBeElsewhere);
    }
    if manifest.role == Role::Patch && !holds_for_any_base(violation, rules.tier(candidate.rule), &manifest.object) {
        return Some(Reason::MayBeElsewhere);
    }
    let is_addon_nearby = |other: &Manifest| other.object.addon.is_some() && cluster.is_subject_to(other, manifest);
    if violation.needs_addon_nearby && !cluster.manifests.iter().any(is_addon_nearby) {
        return Some(Reason::NoAddonNearby);
    }
    if !manifest.is_judged() || violation.unpredicted_field.is_some() {
        return Some(Reason::NotPredicted);
    }
    let doubt_about = |field: &FieldPath| {
        if manifest.checks.invalid_fields.iter().any(|invalid| invalid.field.overlaps(field)) {
            return Some(Reason::ExplainedByAnother);
        }
        manifest.unknown_fields().any(|unknown| unknown.overlaps(field)).then_some(Reason::DependsOnUnknown)
    };
    match rules.tier(candidate.rule) {
        Tier::Absence => violation.fields_in(&manifest.object).iter().find_map(doubt_about),
        Tier::Placement => violation.fields.first().filter(|field| !field.0.is_empty()).and_then(doubt_about),
        Tier::Advice => {
            let is_placement_fault = |other: &&RuleViolation| {
                rules.tier(other.rule) == Tier::Placement
                    && other.violation.node == violation.node
                    && !manifest.may_be_completed(&other.violation)
            };
            siblings.iter().any(is_placement_fault).then_some(Reason::ExplainedByAnother)
        }
        Tier::Syntax | Tier::Validity | Tier::Policy | Tier::Independent => None,
    }
}

/// A prediction has only the fields that the catalog knows, so the lack of any other tells nothing.
/// This needs the finding, because a field that has a setting is one that the catalog knows.
pub fn for_prediction(finding: &Finding, violation: &Violation, tier: Tier, manifest: &Manifest) -> Option<Reason> {
    let has_setting = !finding.remedy.settings.is_empty();
    // The simulation allows for unknowns, and a malformed literal is a fault whatever is beside it.
    // A budget has so few fields that all are predicted.
    let is_known = has_setting || manifest.object.workload.is_none();
    if !manifest.is_predicted() || tier.is_simulated() || (tier.is_validity() && is_known) {
        return None;
    }
    let fields = violation.fields_in(&manifest.object);
    if manifest.unknown_fields().any(|unknown| fields.iter().any(|field| field.overlaps(unknown))) {
        return Some(Reason::DependsOnUnknown);
    }
    // A script's violation has been held against the fields that the script read.
    let is_predicted = |field: &FieldPath| {
        let pod_path = manifest.object.pod().map(|pod| pod.spec.path_from(manifest.object.root())).unwrap_or_default();
        manifest.object.prediction_of(&pod_path.join(&field.0)) == Prediction::Whole
    };
    let is_from_template =
        !fields.is_empty() && fields.iter().all(is_predicted) && violation.kubernetes == Range::default();
    (!has_setting && !is_from_template && !violation.is_from_script).then_some(Reason::NotPredicted)
}

/// Several addons may put one value of the source into the same container, as a network plugin
/// with a DaemonSet for each architecture does. That is one fault.
pub fn drop_repeats(findings: &mut Vec<Finding>, withheld: &mut Withheld) {
    let mut seen = BTreeSet::new();
    findings.retain(|finding| {
        let Some(container) = &finding.container else { return true };
        let is_in_source = finding.remedy.source.is_some() && finding.source_elsewhere().is_none();
        let is_repeat = is_in_source
            && finding.causes_outage
            && !seen.insert((finding.place().to_string(), container.clone(), finding.diagnostic.problem.clone()));
        if is_repeat {
            withheld.count(Reason::ExplainedByAnother);
        }
        !is_repeat
    });
}

/// Only a malformed value in a patch's pod is sure to reach the cluster. Its name may be a stand-in,
/// a null deletes a key, and a key such as `$patch` is a directive. What the pod as a whole lacks,
/// such as containers, comes from the base.
fn holds_for_any_base(violation: &Violation, tier: Tier, patch: &Object) -> bool {
    let node = patch.node(violation.node);
    let is_directive = node.value().is_null() || node.key().unwrap_or(node).text().starts_with('$');
    let is_within_pod = patch.pod_path(node).is_some_and(|path| !path.0.is_empty());
    tier == Tier::Syntax || (tier == Tier::Validity && is_within_pod && !is_directive)
}

/// Whether the violation may vanish once the template is filled in.
fn rests_on_placeholder(violation: &Violation, object: &Object) -> bool {
    if !object.document.has_placeholders {
        return false;
    }
    let node = object.node(violation.node);
    // A container whose name or image is unknown is still a container, so its faults are reported.
    let matters = |key: Node<'_>| !matches!(key.text(), "name" | "image");
    node.is_unknown()
        || node.is_open()
        || node.conditional_keys().next().is_some()
        || node.items().any(Node::is_unknown)
        || node.entries().any(|(key, value)| value.is_unknown() && matters(key))
}
