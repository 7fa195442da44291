//! A container's probes and lifecycle hooks.

use super::ports;
use crate::kube::{Container, PROBES, Role};
use crate::rule::builtin::shared::validator::{NOT_NEGATIVE, POSITIVE, Validator};
use crate::yaml::Node;

const TIMINGS: [&str; 5] =
    ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"];

pub fn check(validator: &mut Validator<'_>, container: Container<'_>) {
    // An init container may have no probes or hooks at all, which `containers::check` reports.
    if container.role == Role::Init {
        return;
    }
    for (key, value) in container.node.entries() {
        if PROBES.contains(&key.text()) && value.is_map() {
            probe(validator, key.text(), value);
        } else if key.text() == "lifecycle" {
            for (_, hook) in value.entries().filter(|(_, hook)| hook.is_map()) {
                validator.exactly_one(hook, &["exec", "httpGet", "tcpSocket", "sleep"], "this hook");
                handlers(validator, hook);
            }
        }
    }
}

fn probe(validator: &mut Validator<'_>, kind: &str, probe: Node<'_>) {
    validator.exactly_one(probe, &["exec", "httpGet", "tcpSocket", "grpc"], "this probe");
    handlers(validator, probe);
    for timing in TIMINGS {
        validator.within(probe, timing, NOT_NEGATIVE);
    }
    if kind == "readinessProbe" {
        if let Some(grace) = probe.get("terminationGracePeriodSeconds") {
            validator.refuse(grace, "a readinessProbe ends no container, so it takes no grace period", "remove it");
        }
        return;
    }
    validator.within(probe, "terminationGracePeriodSeconds", POSITIVE);
    if let Some(threshold) = probe.get("successThreshold").filter(|threshold| threshold.as_int() > Some(1)) {
        validator.refuse(threshold, format!("the successThreshold of a {kind} must be 1"), "remove it");
    }
}

fn handlers(validator: &mut Validator<'_>, owner: Node<'_>) {
    for (key, handler) in owner.entries().filter(|(_, handler)| handler.is_map()) {
        match key.text() {
            "exec" if handler.get("command").is_none_or(Node::is_empty) => {
                validator.lacks(handler, "command", "this handler has no command", "add `command`");
            }
            "httpGet" | "tcpSocket" | "grpc" => {
                ports::number_or_name(validator, handler);
                validator.one_of(handler, "scheme", &["HTTP", "HTTPS"]);
            }
            _ => {}
        }
    }
}
