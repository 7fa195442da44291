//! Mirrors the ServiceAccount and Priority plugins, which refuse a pod that names what does not exist.
//!
//! Either object may be made elsewhere, so only what cannot be right is reported.

use super::{Admission, Applicant, because_of};
use crate::base::words::{code, list};
use crate::catalog::ADDONS;
use crate::finding::Violation;
use crate::model::Manifest;

const RESERVED_PREFIX: &str = "system-";

impl Admission<'_> {
    /// Refuses a pod whose ServiceAccount is among the files, but only in another namespace. If a
    /// workload there uses that account, it is not misplaced, and nothing is reported.
    pub(super) fn by_service_account(&self, applicant: Applicant<'_>) -> Option<Violation> {
        let name = applicant.pod.spec.get("serviceAccountName").filter(|name| name.text() != "default")?;
        let namespace = applicant.manifest.object.id.namespace.as_ref()?;
        let accounts = self.of_kind("ServiceAccount");
        let accounts: Vec<&&Manifest> = accounts
            .filter(|account| {
                account.object.id.name() == name.text() && self.cluster.are_together(account, applicant.manifest)
            })
            .collect();
        let may_be_here = |account: &&&Manifest| {
            let written = account.object.root().dig(&["metadata", "namespace"]);
            written.is_none_or(|written| written.is_unknown() || written.text() == namespace)
        };
        let has_user = |account: &Manifest| {
            let mut neighbours =
                self.cluster.manifests.iter().filter(|other| self.cluster.is_subject_to(other, account));
            neighbours.any(|other| {
                other.object.pod().and_then(|pod| pod.spec.str_at(&["serviceAccountName"])) == Some(name.text())
            })
        };
        let is_namespace_known =
            applicant.manifest.object.root().dig(&["metadata", "namespace"]).is_some_and(|node| !node.is_unknown());
        if !is_namespace_known || accounts.iter().any(may_be_here) {
            return None;
        }
        let stray = accounts.into_iter().find(|account| !has_user(account))?;
        let problem = format!(
            "its ServiceAccount {} is in {}, and not in {namespace}",
            code(name.text()),
            stray.object.id.namespace()
        );
        let mut violation = applicant.refused(name, problem, format!("move the ServiceAccount to {namespace}"));
        // A kustomization may move both into one namespace.
        violation.unless_supplied("namespace");
        Some(because_of(violation, stray, stray.object.root().dig(&["metadata", "namespace"])?))
    }
}

pub(super) fn by_priority_class(applicant: Applicant<'_>) -> Option<Violation> {
    let class = applicant.pod.spec.get("priorityClassName").filter(|class| !class.is_unknown())?;
    if !class.text().starts_with(RESERVED_PREFIX) || ADDONS.priority_classes.iter().any(|known| known == class.text()) {
        return None;
    }
    let problem = format!("no cluster has the priority class {}, as its prefix is reserved", code(class.text()));
    Some(applicant.refused(
        class,
        problem,
        format!("use {}", list(ADDONS.priority_classes.iter().map(|name| code(name)), "or")),
    ))
}
