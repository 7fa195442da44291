//! Runs the rules that see one object alone.

use std::sync::Arc;

use super::{Scanner, Side};
use crate::base::diagnostic::Result;
use crate::catalog::{ADDONS, KUBERNETES};
use crate::finding::Level;
use crate::kube::Object;
use crate::load::Examined;
use crate::model::{Checks, Cluster, InvalidField, RuleViolation};
use crate::render;
use crate::report::filter;
use crate::simulate::is_read_by_rules;

impl Scanner<'_> {
    pub(super) fn examine(&self, object: &Arc<Object>) -> Result<Examined> {
        let checks = self.check(object)?;
        let is_compared = self.side != Side::Only
            && (ADDONS.may_be_configured_by(object)
                || render::is_read_as_release(object)
                || KUBERNETES.immutable_in(object).next().is_some());
        let is_needed =
            self.keeps_all_objects || is_read_by_rules(object) || is_compared || !checks.violations.is_empty();
        Ok(Examined { checks, is_needed })
    }

    /// Checks the objects that were predicted or updated, rather than read.
    pub(super) fn check_new_objects(&self, cluster: &Cluster) -> Result<()> {
        for manifest in cluster.manifests.iter().filter(|manifest| !manifest.checks.is_done()) {
            manifest.checks.set(self.check(&manifest.object)?);
        }
        Ok(())
    }

    fn check(&self, object: &Arc<Object>) -> Result<Checks> {
        let mut checks = Checks::default();
        let mut found = Vec::new();
        for (index, rule) in self.config.rules.enabled() {
            // A script may count on the types that Kubernetes promises. An object that breaks them
            // is rejected anyway, and that finding is of more use than the script's error.
            if let Err(error) = rule.rule.check_object(object, &rule.options, &mut found)
                && object.workload.as_ref().is_none_or(|workload| !workload.is_mistyped())
            {
                return Err(error);
            }
            let tier = rule.rule.meta().tier;
            for violation in found.drain(..) {
                let reported = RuleViolation { rule: index, violation };
                if filter::for_object(&reported.violation, tier, object).is_some() {
                    checks.unfounded.push(reported);
                    continue;
                }
                let violation = &reported.violation;
                if tier.is_validity() && violation.ceiling == Level::Error && violation.kubernetes.contains(None) {
                    let fields = violation.fields_in(object).into_iter();
                    checks
                        .invalid_fields
                        .extend(fields.map(|field| InvalidField { field, rejected: violation.rejected }));
                }
                checks.violations.push(reported);
            }
        }
        checks.violations.shrink_to_fit();
        Ok(checks)
    }
}
