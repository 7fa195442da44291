//! The ports of a pod's containers.

use std::collections::BTreeMap;

use crate::base::words::code;
use crate::kube::{Pod, Role, Workload};
use crate::rule::Violation;
use crate::rule::builtin::shared::validator::Validator;
use crate::yaml::Node;

const LONGEST_NAME: usize = 15;

pub fn check(validator: &mut Validator<'_>, workload: &Workload, pod: Pod<'_>) {
    let is_on_host_network = pod.is_on_host_network();
    let mut claimed = BTreeMap::new();
    for container in pod.containers() {
        let ports = container.node.items_at(&["ports"]).filter(|port| port.is_map());
        validator.unique(ports.clone(), "name", "ports of this container");
        for port in ports {
            check_port(validator, port);
            let container_port = port.get("containerPort");
            let host = port.get("hostPort").filter(|number| number.as_int().is_some_and(|number| number > 0));
            // On the host's network, hostPort defaults to containerPort. The API server fills that
            // in for a Pod, but not for a template.
            let host = if is_on_host_network && workload.kind == "Pod" { host.or(container_port) } else { host };
            let Some(host) = host.filter(|_| container.role == Role::Main) else { continue };
            if is_on_host_network
                && container_port
                    .and_then(Node::as_int)
                    .is_some_and(|container_port| Some(container_port) != host.as_int())
            {
                validator.refuse(host, "on the host's network, hostPort must equal containerPort", "remove hostPort");
            }
            let key =
                (host.text(), port.str_at(&["protocol"]).unwrap_or("TCP"), port.str_at(&["hostIP"]).unwrap_or(""));
            if let Some(first) = claimed.insert(key, host) {
                let violation =
                    Violation::rejected(host, format!("this pod claims the host port {} twice", host.text()));
                validator.found.push(violation.help("change one of them").nearby(first, "the other one"));
            }
        }
    }
}

fn check_port(validator: &mut Validator<'_>, port: Node<'_>) {
    validator.required(port, "containerPort", "this port");
    validator.within(port, "containerPort", 1..=65535);
    validator.within(port, "hostPort", 0..=65535);
    validator.one_of(port, "protocol", &["TCP", "UDP", "SCTP"]);
    if let Some(node) = port.get("name").filter(|name| !name.text().is_empty()) {
        name(validator, node);
    }
}

/// The port of a probe or a hook.
pub fn number_or_name(validator: &mut Validator<'_>, handler: Node<'_>) {
    if validator.required(handler, "port", "this handler") {
        validator.within(handler, "port", 1..=65535);
        if let Some(node) = handler.get("port") {
            name(validator, node);
        }
    }
}

fn name(validator: &mut Validator<'_>, node: Node<'_>) {
    let Some(name) = node.as_str() else { return };
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let (fault, help) = if name.bytes().all(|byte| byte.is_ascii_digit()) {
        ("has no letter".to_owned(), "for a number, remove the quotes")
    } else if name.len() > LONGEST_NAME {
        (format!("is {} characters long, and {LONGEST_NAME} is the most", name.len()), "shorten it")
    } else if !name.split('-').all(is_word) || !name.contains(|c: char| c.is_ascii_lowercase()) {
        ("is not valid".to_owned(), "use lower-case letters and digits, with single `-` between them")
    } else {
        return;
    };
    validator.refuse(node, format!("the port name {} {fault}", code(name)), help);
}
