//! Runs the rules that see one object alone.

use std::sync::Arc;

use super::{Scanner, Side};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::catalog::KUBERNETES;
use crate::finding::Level;
use crate::kube::Object;
use crate::load::{Examined, partial, template};
use crate::model::{Checks, InvalidField, RuleViolation};
use crate::rule::Tier;
use crate::simulate::is_read_by_rules;

impl Scanner<'_> {
    pub(super) fn examine(&self, object: &Arc<Object>) -> Result<Examined> {
        let checks = self.check(object)?;
        let is_compared = self.side != Side::Only && KUBERNETES.immutable_in(object).next().is_some();
        let is_needed =
            self.keeps_all_objects || is_read_by_rules(object) || is_compared || !checks.violations.is_empty();
        Ok(Examined { checks, is_needed })
    }

    fn check(&self, object: &Arc<Object>) -> Result<Checks, Diagnostic> {
        let mut checks = Checks {
            unknown_fields: template::unknown_fields(object),
            is_partial: partial::seems_partial(object),
            ..Checks::default()
        };
        let mut found = Vec::new();
        for (index, rule) in self.config.rules.enabled() {
            // A script may count on the types that Kubernetes promises. An object that breaks them
            // is rejected anyway, and that finding is of more use than the script's error.
            if let Err(error) = rule.rule.check_object(object, &rule.options, &mut found)
                && object.workload.as_ref().is_none_or(|workload| !workload.is_mistyped())
            {
                return Err(error);
            }
            if !matches!(rule.rule.meta().tier, Tier::Syntax | Tier::Independent | Tier::Absence) {
                found.retain(|violation| !template::may_be_unfounded(violation, object));
            }
            found.retain(|violation| !violation.needs_whole_object || !checks.is_partial);
            for violation in found.drain(..) {
                if rule.rule.meta().tier.is_validity()
                    && violation.ceiling == Level::Error
                    && violation.kubernetes.contains(None)
                {
                    for field in violation.fields_in(object) {
                        checks.invalid_fields.push(InvalidField { field, rejected: violation.rejected });
                    }
                }
                checks.violations.push(RuleViolation { rule: index, violation });
            }
        }
        checks.violations.shrink_to_fit();
        Ok(checks)
    }
}
