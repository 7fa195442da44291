//! Mirrors the validation of Services and disruption budgets in Kubernetes 1.34.

use std::collections::BTreeSet;
use std::net::IpAddr;

use k8s_openapi::api::core::v1::{LimitRange, ResourceQuota, Service};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;

use super::shared::validator::{Name, Validator};
use super::shared::{types, unknown_field};
use super::{Builtin, Check};
use crate::base::words::{code, did_you_mean};
use crate::finding::Level;
use crate::kube::{Object, Problem, decode};
use crate::rule::{Meta, Tier, Violation};
use crate::yaml::{Kind, Node};

const DOCS: &str = "\
An object beside an addon that the API server refuses

An addon whose Service is refused runs, and nothing reaches it. The rule covers the Services, PodDisruptionBudgets, ConfigMaps, LimitRanges and ResourceQuotas in each namespace that has an addon. It reports unknown fields and wrong types, and repeats the checks of a Service's ports and of a budget's numbers.

## Example

```yaml
kind: Service
spec:
  port: # write ports
  - port: 443
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "invalid-object", level: Level::Error, tier: Tier::Validity, docs: DOCS },
    check: Check::Object(check),
};

fn check(object: &Object, found: &mut Vec<Violation>) {
    if object.is_live() {
        return;
    }
    let root = object.root();
    let (mismatches, validate): (_, fn(&mut Validator<'_>, Node<'_>)) = match (&*object.api_version, &*object.id.kind) {
        ("v1", "Service") => (decode::<Service>(root).1, service),
        ("policy/v1", "PodDisruptionBudget") => (decode::<PodDisruptionBudget>(root).1, budget),
        ("v1", "ConfigMap") => (Vec::new(), config_map),
        ("v1", "LimitRange") => (decode::<LimitRange>(root).1, |_, _| {}),
        ("v1", "ResourceQuota") => (decode::<ResourceQuota>(root).1, |_, _| {}),
        _ => return,
    };
    let mut violations = Vec::new();
    for mismatch in &mismatches {
        let node = object.node(mismatch.node);
        violations.push(match &mismatch.problem {
            Problem::UnknownField { parent, known } => {
                let guess = did_you_mean(node.text(), known.iter().copied());
                unknown_field::violation(node, format!("{parent} has no field {}{guess}", code(node.text())))
                    .help("correct it, or remove it")
            }
            problem => types::wrong_type(object, node, problem),
        });
    }
    // A misspelt key also makes its field seem absent, which is the same fault.
    if mismatches.is_empty() {
        validate(&mut Validator { object, found: &mut violations }, root);
    }
    found.extend(violations.into_iter().map(|violation| Violation { needs_addon_nearby: true, ..violation }));
}

fn service(validator: &mut Validator<'_>, root: Node<'_>) {
    let Some(spec) = root.get("spec") else { return };
    validator.one_of(spec, "type", &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]);
    validator.one_of(spec, "sessionAffinity", &["None", "ClientIP"]);
    for policy in ["externalTrafficPolicy", "internalTrafficPolicy"] {
        validator.one_of(spec, policy, &["Cluster", "Local"]);
    }
    validator.labels(spec.get("selector"));
    let kind = spec.str_at(&["type"]).filter(|kind| !kind.is_empty()).unwrap_or("ClusterIP");
    let address = spec.get("clusterIP").filter(|address| !address.text().is_empty());
    let is_headless = address.is_some_and(|address| address.text() == "None");
    match address {
        Some(address) if is_headless && matches!(kind, "NodePort" | "LoadBalancer") => {
            validator.refuse(address, format!("a {kind} Service cannot be headless"), "remove `clusterIP`");
        }
        Some(address) if !is_headless && address.text().parse::<IpAddr>().is_err() => {
            validator.refuse(
                address,
                format!("{} is no address", code(address.text())),
                "write an IP address or `None`",
            );
        }
        _ => {}
    }
    if spec.items_at(&["ports"]).next().is_none() && !is_headless && kind != "ExternalName" {
        validator.lacks(spec, "ports", "this Service has no ports", "add `ports`");
    }
    service_ports(validator, spec, kind);
}

fn service_ports(validator: &mut Validator<'_>, spec: Node<'_>, kind: &str) {
    let ports = spec.items_at(&["ports"]);
    let mut seen = BTreeSet::new();
    for port in ports.clone() {
        validator.required(port, "port", "this port");
        if ports.clone().count() > 1 {
            validator.required(port, "name", "this port, which is one of several,");
        }
        validator.name(port, "name", Name::DnsLabel);
        validator.within(port, "port", 1..=65535);
        validator.within(port, "targetPort", 0..=65535);
        validator.within(port, "nodePort", 0..=65535);
        validator.one_of(port, "protocol", &["TCP", "UDP", "SCTP"]);
        let is_quoted_number = |target: &Node<'_>| target.as_str().is_some_and(|text| text.parse::<u32>().is_ok());
        if let Some(target) = port.get("targetPort").filter(is_quoted_number) {
            validator.refuse(target, "a port's name needs a letter", "remove the quotes");
        }
        if let Some(node_port) = port.get("nodePort").filter(|number| number.as_int() > Some(0) && kind == "ClusterIP")
        {
            validator.refuse(node_port, "a ClusterIP Service has no nodePort", "remove it, or set `type: NodePort`");
        }
        if let Some(number) = port.get("port")
            && !seen.insert((number.text(), port.str_at(&["protocol"]).unwrap_or("TCP")))
        {
            validator.refuse(number, format!("the port {} is listed twice", number.text()), "remove one");
        }
    }
    validator.unique(ports, "name", "ports");
}

fn budget(validator: &mut Validator<'_>, root: Node<'_>) {
    let Some(spec) = root.get("spec") else { return };
    let bounds: Vec<Node<'_>> = ["minAvailable", "maxUnavailable"].iter().filter_map(|field| spec.get(field)).collect();
    if let [_, second] = bounds[..] {
        validator.refuse(second, "this budget has both `minAvailable` and `maxUnavailable`", "keep one of them");
    }
    for bound in bounds {
        let is_valid = match bound.as_str() {
            Some(text) => {
                text.strip_suffix('%').and_then(|number| number.parse::<u32>().ok()).is_some_and(|n| n <= 100)
            }
            None => bound.as_int() >= Some(0),
        };
        if !is_valid {
            let help = "write a number with no quotes, or a percentage up to 100%";
            validator.refuse(bound, format!("{} is no count of pods", code(bound.raw())), help);
        }
    }
    validator.one_of(spec, "unhealthyPodEvictionPolicy", &["IfHealthyBudget", "AlwaysAllow"]);
    if let Some(selector) = spec.get("selector") {
        validator.label_selector(selector);
    }
}

/// The value is not quoted in the message, as a ConfigMap may hold a password.
fn config_map(validator: &mut Validator<'_>, root: Node<'_>) {
    for (key, value) in
        root.entries_at(&["data"]).filter(|(_, value)| !matches!(value.kind(), Kind::String | Kind::Null))
    {
        let problem = format!("{} is {}, not a string", code(key.text()), value.kind().described());
        validator.refuse(value, problem, "put it in quotes, or after `|`");
    }
}
