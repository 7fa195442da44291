//! The counts, deadlines and restart policy that each kind of workload allows.

use crate::base::words::code;
use crate::kube::{Pod, Workload};
use crate::rule::builtin::shared::validator::{NOT_NEGATIVE, Name, Validator};
use crate::yaml::Node;

const COUNTS: [&str; 11] = [
    "replicas",
    "minReadySeconds",
    "revisionHistoryLimit",
    "parallelism",
    "completions",
    "backoffLimit",
    "activeDeadlineSeconds",
    "ttlSecondsAfterFinished",
    "startingDeadlineSeconds",
    "successfulJobsHistoryLimit",
    "failedJobsHistoryLimit",
];
const DEFAULT_PROGRESS_DEADLINE: i64 = 600;

pub fn check(validator: &mut Validator<'_>, workload: &Workload, pod: Pod<'_>) {
    let Some(spec) = pod.spec.parent().and_then(Node::parent) else { return };
    counts(validator, spec);
    match workload.kind {
        "Job" | "CronJob" => job(validator, spec, pod),
        kind => keeps_running(validator, kind, pod),
    }
    match (workload.kind, validator.object.root().get("spec")) {
        ("Deployment", _) => progress_deadline(validator, spec),
        ("StatefulSet", _) => stateful_set(validator, spec),
        ("CronJob", Some(spec)) => {
            counts(validator, spec);
            validator.one_of(spec, "concurrencyPolicy", &["Allow", "Forbid", "Replace"]);
            super::schedule::check(validator, spec);
        }
        _ => {}
    }
}

fn counts(validator: &mut Validator<'_>, spec: Node<'_>) {
    for (key, _) in spec.entries().filter(|(key, _)| COUNTS.contains(&key.text())) {
        validator.within(spec, key.text(), NOT_NEGATIVE);
    }
}

fn keeps_running(validator: &mut Validator<'_>, kind: &str, pod: Pod<'_>) {
    if let Some(policy) = pod.spec.get("restartPolicy").filter(|policy| matches!(policy.text(), "OnFailure" | "Never"))
    {
        let problem = format!("the pods of a {kind} always restart, so this cannot be {}", code(policy.text()));
        validator.refuse(policy, problem, "remove it, or use a Job");
    }
    if let Some(deadline) = pod.spec.get("activeDeadlineSeconds") {
        validator.refuse(deadline, format!("the pods of a {kind} take no activeDeadlineSeconds"), "remove it");
    }
}

fn job(validator: &mut Validator<'_>, spec: Node<'_>, pod: Pod<'_>) {
    let help = "write `restartPolicy: OnFailure` or `Never`";
    match pod.spec.get("restartPolicy").filter(|policy| policy.as_str() != Some("")) {
        None => validator.lacks(
            pod.spec,
            "restartPolicy",
            "the pods of a Job cannot restart Always, which is the default",
            help,
        ),
        Some(policy) if policy.text() == "Always" => {
            validator.refuse(policy, "the pods of a Job cannot restart Always", help);
        }
        Some(policy) if policy.text() == "OnFailure" && spec.get("podFailurePolicy").is_some() => {
            validator.refuse(
                policy,
                "a podFailurePolicy needs pods that never restart",
                "write `restartPolicy: Never`",
            );
        }
        Some(_) => {}
    }
    validator.one_of(spec, "completionMode", &["NonIndexed", "Indexed"]);
    // A Job with neither count gets 1 for both. The template of a CronJob does not.
    let has_default = spec.get("parallelism").is_none() && validator.object.id.kind == "Job";
    if spec.str_at(&["completionMode"]) == Some("Indexed") && !has_default {
        validator.required(spec, "completions", "this Indexed Job");
    }
}

fn progress_deadline(validator: &mut Validator<'_>, spec: Node<'_>) {
    let (deadline, ready) = (spec.get("progressDeadlineSeconds"), spec.get("minReadySeconds"));
    if let Some(at) = deadline.or(ready)
        && let Some(deadline) = deadline.map_or(Some(DEFAULT_PROGRESS_DEADLINE), Node::as_int)
        && let Some(ready) = ready.map_or(Some(0), Node::as_int)
        && deadline <= ready
    {
        let problem =
            format!("progressDeadlineSeconds is {deadline}, and must be more than the {ready} of minReadySeconds");
        validator.refuse(at, problem, "raise progressDeadlineSeconds");
    }
}

fn stateful_set(validator: &mut Validator<'_>, spec: Node<'_>) {
    validator.one_of(spec, "podManagementPolicy", &["OrderedReady", "Parallel"]);
    validator.name(spec, "serviceName", Name::DnsLabel);
    for claim in spec.items_at(&["volumeClaimTemplates"]).filter(|claim| claim.is_map()) {
        if let Some(metadata) = claim.get("metadata") {
            validator.name(metadata, "name", Name::DnsLabel);
        }
        if claim.items_at(&["spec", "accessModes"]).next().is_none() {
            validator.lacks(claim, "spec", "this claim has no accessModes", "add one, such as `ReadWriteOnce`");
        } else if claim.dig(&["spec", "resources", "requests", "storage"]).is_none() {
            validator.lacks(claim, "spec", "this claim asks for no storage", "add `resources.requests.storage`");
        }
    }
}
