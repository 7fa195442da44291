//! The ports that a pod takes on its node. Mirrors `HostPortInfo` in the scheduler.

use std::fmt::{self, Display};

use super::{Pod, Role};
use crate::yaml::Node;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostPort {
    pub number: i64,
    pub protocol: String,
    /// `None` for every address of the node.
    pub address: Option<String>,
}

impl HostPort {
    pub fn new(number: i64, protocol: Option<&str>, address: Option<&str>) -> Self {
        Self {
            number,
            protocol: protocol.filter(|protocol| !protocol.is_empty()).unwrap_or("TCP").to_owned(),
            address: address.filter(|address| !["", "0.0.0.0"].contains(address)).map(str::to_owned),
        }
    }

    pub fn collides_with(&self, other: &Self) -> bool {
        self.number == other.number
            && self.protocol == other.protocol
            && (self.address.is_none() || other.address.is_none() || self.address == other.address)
    }
}

impl Display for HostPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.number)?;
        if self.protocol == "TCP" { Ok(()) } else { write!(f, "/{}", self.protocol) }
    }
}

/// A host port, and the number in the manifest that gives it.
pub struct WrittenPort<'a> {
    pub port: HostPort,
    pub node: Node<'a>,
}

impl<'a> Pod<'a> {
    pub fn is_on_host_network(self) -> bool {
        self.spec.get("hostNetwork").and_then(Node::as_bool) == Some(true)
    }

    /// The ports that the scheduler reserves for the pod, so that no other pod on the node gets
    /// them.
    pub fn host_ports(self) -> Vec<WrittenPort<'a>> {
        let field = if self.is_on_host_network() { "containerPort" } else { "hostPort" };
        let mut ports = Vec::new();
        for container in self.containers().filter(|container| container.role != Role::Init) {
            for item in container.node.items_at(&["ports"]) {
                if let Some(node) = item.get(field)
                    && let Some(number @ 1..) = node.as_int()
                {
                    let port = HostPort::new(number, item.str_at(&["protocol"]), item.str_at(&["hostIP"]));
                    ports.push(WrittenPort { port, node });
                }
            }
        }
        ports
    }

    /// The ports that the probes of a pod on the host's network connect to. The pod presumably
    /// listens on them, but the scheduler does not reserve them.
    pub fn probed_host_ports(self) -> Vec<WrittenPort<'a>> {
        let mut ports = Vec::new();
        if !self.is_on_host_network() {
            return ports;
        }
        for container in self.containers() {
            let probes = super::PROBES.iter().filter_map(|probe| container.node.get(probe));
            for (_, handler) in probes.flat_map(Node::entries) {
                if let Some(node) = handler.get("port")
                    && let Some(number @ 1..) = node.as_int()
                {
                    let address =
                        handler.str_at(&["host"]).map(|host| if host == "localhost" { "127.0.0.1" } else { host });
                    ports.push(WrittenPort { port: HostPort::new(number, None, address), node });
                }
            }
        }
        ports
    }
}
