//! One fault gives one finding: a rule's tier says which of its violations give way to others.

use crate::model::{Manifest, RuleViolation};
use crate::rule::{Registry, Tier};

/// `all` are the violations in the same manifest.
pub fn gives_way(own: &RuleViolation, all: &[&RuleViolation], manifest: &Manifest, rules: &Registry) -> bool {
    let violation = &own.violation;
    match rules.tier(own.rule) {
        Tier::Absence => violation.fields_in(&manifest.object).iter().any(|field| manifest.is_in_doubt(field)),
        Tier::Placement => {
            violation.fields.first().is_some_and(|field| !field.0.is_empty() && manifest.is_in_doubt(field))
        }
        Tier::Advice => {
            all.iter().any(|other| rules.tier(other.rule) == Tier::Placement && other.violation.node == violation.node)
        }
        Tier::Syntax | Tier::Validity | Tier::Policy | Tier::Independent => false,
    }
}
