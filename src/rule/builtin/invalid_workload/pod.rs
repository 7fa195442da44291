//! The fields of a pod spec that have no file of their own.

use std::net::IpAddr;

use crate::base::words::code;
use crate::kube::{Pod, label};
use crate::rule::builtin::shared::validator::{Name, Validator};
use crate::yaml::Node;

const MOST_NAME_SERVERS: usize = 3;

pub fn check(validator: &mut Validator<'_>, pod: Pod<'_>) {
    let spec = pod.spec;
    for (key, value) in spec.entries().filter(|(_, value)| !value.is_null()) {
        match key.text() {
            field @ ("nodeName" | "priorityClassName" | "runtimeClassName" | "serviceAccountName") => {
                validator.name(spec, field, Name::Subdomain);
            }
            field @ ("hostname" | "subdomain") => validator.name(spec, field, Name::DnsLabel),
            field @ "activeDeadlineSeconds" => validator.within(spec, field, 1..=i32::MAX.into()),
            field @ "preemptionPolicy" => validator.one_of(spec, field, &["PreemptLowerPriority", "Never"]),
            field @ "restartPolicy" => validator.one_of(spec, field, &["Always", "OnFailure", "Never"]),
            "dnsPolicy" => dns_policy(validator, spec),
            "dnsConfig" => name_servers(validator, value),
            "hostAliases" => {
                for alias in value.items() {
                    host_alias(validator, alias);
                }
            }
            "os" => validator.one_of(value, "name", &["linux", "windows"]),
            "ephemeralContainers" if !value.is_empty() => {
                validator.refuse(value, "ephemeral containers can only be added to a running pod", "remove them");
            }
            "shareProcessNamespace" if is_true(spec, key.text()) && is_true(spec, "hostPID") => {
                validator.refuse(value, "a pod cannot have both shareProcessNamespace and hostPID", "remove one");
            }
            _ => {}
        }
    }
}

pub fn is_true(parent: Node<'_>, field: &str) -> bool {
    parent.get(field).and_then(Node::as_bool) == Some(true)
}

fn dns_policy(validator: &mut Validator<'_>, spec: Node<'_>) {
    validator.one_of(spec, "dnsPolicy", &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    if spec.str_at(&["dnsPolicy"]) == Some("None") && spec.dig(&["dnsConfig", "nameservers"]).is_none_or(Node::is_empty)
    {
        validator.lacks(spec, "dnsConfig", "the dnsPolicy None needs a name server", "add `dnsConfig.nameservers`");
    }
}

fn name_servers(validator: &mut Validator<'_>, config: Node<'_>) {
    for server in config.items_at(&["nameservers"]) {
        ip_address(validator, server);
    }
    if let Some(extra) = config.items_at(&["nameservers"]).nth(MOST_NAME_SERVERS) {
        validator.refuse(extra, "a pod has three name servers at most", "remove the others");
    }
    for option in config.items_at(&["options"]) {
        validator.required(option, "name", "this option");
    }
}

fn host_alias(validator: &mut Validator<'_>, alias: Node<'_>) {
    if validator.required(alias, "ip", "this alias")
        && let Some(address) = alias.get("ip")
    {
        ip_address(validator, address);
    }
    for name in alias.items_at(&["hostnames"]).filter(|name| !name.as_str().is_none_or(label::is_subdomain)) {
        validator.refuse(name, format!("{} is no host name", code(name.text())), "use a lower-case DNS name");
    }
}

fn ip_address(validator: &mut Validator<'_>, node: Node<'_>) {
    let Some(text) = node.as_str() else { return };
    // The API server still takes leading zeros.
    let is_version_4 = text.split('.').count() == 4 && text.split('.').all(|part| part.parse::<u8>().is_ok());
    if !is_version_4 && text.parse::<IpAddr>().is_err() {
        validator.refuse(node, format!("{} is no IP address", code(text)), "write one such as 10.0.0.10");
    }
}
