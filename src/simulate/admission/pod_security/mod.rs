//! Mirrors the PodSecurity plugin: which level a namespace enforces.

mod standards;

use super::{Admission, Applicant, because_of};
use crate::base::words::{code, list};
use crate::catalog::{ADDONS, Version};
use crate::finding::{Level, RelatedSetting, Violation};
use crate::kube;
use crate::model::SecurityLevel;

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

const ENFORCE_VERSION: &str = "pod-security.kubernetes.io/enforce-version";

impl Admission<'_> {
    pub(super) fn by_pod_security(&self, applicant: Applicant<'_>) -> Option<Violation> {
        let Applicant { manifest, pod } = applicant;
        let name = manifest.object.id.namespace.as_ref()?;
        let default = self.cluster.pod_security.as_ref();
        if let Some(default) = default {
            let class = pod.spec.str_at(&["runtimeClassName"]);
            if default.exempt_namespaces.contains(name)
                || default.exempt_runtime_classes.iter().any(|exempt| Some(exempt.as_str()) == class)
            {
                return None;
            }
        }
        let kubernetes = self.cluster.kubernetes.or(Version::parse(kube::VERSION))?;
        let namespace = self.named("Namespace", name, manifest);
        if let Some(namespace) = namespace
            && let Some(label) = namespace.object.root().dig(&["metadata", "labels", ENFORCE])
        {
            // A version that is newer than the server's means the server's.
            let pinned = namespace.object.label(ENFORCE_VERSION).and_then(Version::parse);
            let version = pinned.map_or(kubernetes, |pinned| pinned.min(kubernetes));
            let violation = refusal(applicant, SecurityLevel::parse(label.text())?, version, name)?;
            return Some(because_of(violation, namespace, label));
        }

        let default = default?;
        let has_no_label = match namespace {
            Some(namespace) => namespace.object.root().uncertain_part().is_none(),
            None => ADDONS.namespaces.contains(name),
        };
        // A distribution labels the namespaces that it makes, and those are not predicted.
        if !has_no_label && manifest.is_predicted() {
            return None;
        }
        let mut violation = refusal(applicant, default.level, kubernetes, name)?;
        violation.related_settings.extend(default.settings.iter().cloned().map(RelatedSetting::Setting));
        if has_no_label {
            return Some(violation);
        }
        Some(
            violation
                .effect("none of its pods is created, unless its namespace is labelled elsewhere")
                .at_most(Level::Warning),
        )
    }
}

fn refusal(applicant: Applicant<'_>, level: SecurityLevel, version: Version, namespace: &str) -> Option<Violation> {
    if level == SecurityLevel::Privileged {
        return None;
    }
    let mut breaches = standards::baseline(applicant.pod, version);
    // A prediction has no security context.
    if level == SecurityLevel::Restricted && !applicant.manifest.is_predicted() {
        breaches.extend(standards::restricted(applicant.pod, version));
    }
    breaches.retain(|breach| !breach.node.is_unknown());
    breaches.dedup_by(|a, b| a.what == b.what);
    let first = breaches.first()?;
    let forbidden = list(breaches.iter().map(|breach| &breach.what), "and");
    let problem = format!("the namespace {namespace} enforces {}, which forbids {forbidden}", code(level.name()));
    let help = format!("label the namespace {}, or do without that", code(&format!("{ENFORCE}=privileged")));
    let violation = applicant.refused(first.node, problem, help);
    Some(Violation { absent_key: first.is_absence.then(|| "securityContext".to_owned()), ..violation })
}
