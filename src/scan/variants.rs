//! Joins the findings of the several ways in which one cluster's files can be read.

use std::collections::BTreeSet;

use crate::base::text::Place;
use crate::finding::{Finding, Level, rule_id};
use crate::kube::ObjectId;
use crate::model::{Cluster, Redefined};
use crate::rule::{Registry, builtin};

/// Adds what a conflicting definition of the cluster shows, and the first did not.
pub fn add_new(findings: &mut Vec<Finding>, others: Vec<Finding>) {
    let key = |finding: &Finding| (finding.identity(), finding.diagnostic.problem.clone());
    let known: BTreeSet<_> = findings.iter().map(key).collect();
    findings.extend(others.into_iter().filter(|finding| !known.contains(&key(finding))));
}

/// Adds what the predicted addons show, and the manifests that took their place in `cluster` hid.
///
/// Of a render we want only the errors that it hid, since it knows the rest better than we do. An
/// addon that the user installs too is a second definition, so all its findings count.
pub fn add_hidden(findings: &mut Vec<Finding>, of_predictions: Vec<Finding>, cluster: &Cluster) {
    let is_installed_twice = |finding: &Finding| {
        cluster.redefinitions.iter().any(|redefinition| {
            matches!(&redefinition.subject, Redefined::Installed { id, .. } if finding.object.as_ref() == Some(id))
        })
    };
    let (second_definition, rest): (Vec<_>, Vec<_>) = of_predictions.into_iter().partition(is_installed_twice);
    let is_told = |hidden: &Finding| findings.iter().any(|told| tells_the_same(told, hidden));
    let hidden: Vec<_> =
        rest.into_iter().filter(|finding| finding.level == Level::Error && !is_told(finding)).collect();
    findings.extend(hidden);
    findings.extend(second_definition);
}

/// Adds a warning for each error that the cluster has unless the `encrypted` file prevents it. Most
/// such files hold only passwords, so saying nothing would usually hide a real error.
pub fn add_undecided(findings: &mut Vec<Finding>, without_it: Vec<Finding>, encrypted: &Place, rules: &Registry) {
    let Some((_, rule)) = rules.enabled().find(|(_, rule)| *rule.id == *rule_id::UNCHECKED_INPUT) else { return };
    let is_told = |error: &Finding| findings.iter().any(|told| tells_the_same(told, error));
    let errors = without_it.into_iter().filter(|finding| finding.level == Level::Error && !is_told(finding));
    let warning = |error: Finding| Finding {
        cluster: error.cluster.clone(),
        ..Finding::of_source(&rule.id, rule.level, builtin::undecided_error(&error, encrypted))
    };
    let warnings: Vec<Finding> = errors.map(warning).collect();
    findings.extend(warnings);
}

/// Whether two findings report the same fault. The kind and the field are ignored, because a render
/// of another release may lay an addon out differently.
fn tells_the_same(told: &Finding, hidden: &Finding) -> bool {
    if told.rule != hidden.rule || told.level < hidden.level {
        return false;
    }
    let has_all_parts = hidden.parts.iter().all(|part| told.parts.contains(part));
    // An overfull node is one finding, on whichever of its addons takes the most.
    if *hidden.rule == *rule_id::OVERCOMMITTED_NODE && has_all_parts {
        return true;
    }
    // A conflict between two addons is one finding, on either of them, and names both.
    let names_object_of = |finding: &Finding, other: &Finding| {
        other.object.as_ref().is_some_and(|id| finding.diagnostic.problem.split(' ').any(|word| word == id.name()))
    };
    if *hidden.rule == *rule_id::PORT_CONFLICT
        && told.object != hidden.object
        && names_object_of(told, hidden)
        && names_object_of(hidden, told)
    {
        return true;
    }
    let is_same_object = told.object.as_ref().map(ObjectId::name) == hidden.object.as_ref().map(ObjectId::name);
    let is_same_field = told.field == hidden.field || told.container == hidden.container;
    is_same_object
        && (is_same_field || told.remedy.settings == hidden.remedy.settings && !told.remedy.settings.is_empty())
}
