//! A pod spec and its containers, read from the tree so that every answer has a position.

use std::collections::BTreeSet;

use super::Quantity;
use crate::yaml::{FieldPath, Node};

pub const CPU_AND_MEMORY: [&str; 2] = ["cpu", "memory"];

#[derive(Clone, Copy)]
pub struct Pod<'a> {
    pub spec: Node<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Main,
    /// An init container that keeps running.
    Sidecar,
    Init,
}

#[derive(Clone, Copy)]
pub struct Container<'a> {
    pub node: Node<'a>,
    pub role: Role,
}

/// The request, or else the limit, which the API server copies to it on the Pod.
fn request_or_limit<'a>(owner: Node<'a>, resource: &str) -> Option<Node<'a>> {
    let resources = owner.get("resources")?;
    resources.dig(&["requests", resource]).or_else(|| resources.dig(&["limits", resource]))
}

fn amount(node: Option<Node<'_>>) -> Option<Quantity> {
    Quantity::of(node?).ok()
}

impl<'a> Container<'a> {
    pub fn effective_request(self, resource: &str) -> Option<Node<'a>> {
        request_or_limit(self.node, resource)
    }

    pub fn amount(self, section: &str, resource: &str) -> Option<Quantity> {
        amount(self.node.dig(&["resources", section, resource]))
    }

    pub fn requested(self, resource: &str) -> Option<Quantity> {
        amount(self.effective_request(resource))
    }
}

impl<'a> Pod<'a> {
    /// Init containers first, in the order in which they start.
    pub fn containers(self) -> impl Iterator<Item = Container<'a>> + Clone {
        let init = self.spec.items_at(&["initContainers"]).map(|node| {
            let keeps_running = node.str_at(&["restartPolicy"]) == Some("Always");
            Container { node, role: if keeps_running { Role::Sidecar } else { Role::Init } }
        });
        let main = self.spec.items_at(&["containers"]).map(|node| Container { node, role: Role::Main });
        init.chain(main).filter(|container| container.node.is_map())
    }

    /// The container that the node is, or lies in.
    pub fn container_of(self, node: Node<'a>) -> Option<Node<'a>> {
        let lists = ["initContainers", "containers"].map(|field| self.spec.get(field).map(Node::id));
        let is_listed =
            |item: &Node<'_>| item.parent().is_some_and(|list| !list.is_map() && lists.contains(&Some(list.id())));
        node.ancestors().find(is_listed)
    }

    /// Every `resources` block: the containers', then the pod's own.
    pub fn resource_blocks(self) -> impl Iterator<Item = Node<'a>> {
        self.containers().map(|container| container.node).chain([self.spec]).filter_map(|owner| owner.get("resources"))
    }

    /// The request or limit set for the pod as a whole.
    pub fn shared_request(self, resource: &str) -> Option<Node<'a>> {
        request_or_limit(self.spec, resource)
    }

    pub fn resource_path(self, container: Container<'_>, section: &str, resource: &str) -> FieldPath {
        container.node.path_from(self.spec).key("resources").key(section).key(resource)
    }

    /// The most that the containers need at one time. Mirrors `AggregateContainerRequests` in
    /// component-helpers 0.34.
    pub fn aggregate(self, amount_of: impl Fn(Container<'a>) -> Option<Quantity>) -> Option<Quantity> {
        let (mut running, mut peak) = (Quantity::ZERO, None);
        for container in self.containers() {
            let Some(amount) = amount_of(container) else { continue };
            peak = peak.max(Some(running + amount));
            if container.role != Role::Init {
                running = running + amount;
            }
        }
        peak
    }

    /// What the scheduler reserves for the pod.
    pub fn requested(self, resource: &str) -> Option<Quantity> {
        let shared = |section| amount(self.spec.dig(&["resources", section, resource]));
        shared("requests")
            .or_else(|| self.aggregate(|container| container.requested(resource)))
            .or_else(|| shared("limits"))
    }

    pub fn requests(self) -> Box<[(String, Quantity)]> {
        // Far more kinds of resource than any node offers; keeps the work linear.
        const MOST_RESOURCES: usize = 64;
        let sections = self
            .resource_blocks()
            .flat_map(|block| block.entries_at(&["requests"]).chain(block.entries_at(&["limits"])));
        let names: BTreeSet<&str> = sections.map(|(name, _)| name.text()).collect();
        names
            .into_iter()
            .take(MOST_RESOURCES)
            .filter_map(|name| Some((name.to_owned(), self.requested(name)?)))
            .collect()
    }

    /// What the scheduler assumes for a container with no request when it scores nodes.
    pub fn assumed_request(resource: &str) -> Quantity {
        if resource == "cpu" { Quantity::from_millis(100) } else { Quantity::from_units(200 << 20) }
    }

    /// What the scheduler counts for the pod when it scores nodes.
    pub fn scored(self, resource: &str) -> Quantity {
        let with_default =
            |container: Container<'_>| container.requested(resource).or(Some(Self::assumed_request(resource)));
        match self.shared_request(resource) {
            Some(_) => self.requested(resource),
            None => self.aggregate(with_default),
        }
        .unwrap_or_default()
    }

    pub fn qos_class(self) -> &'static str {
        let has_shared = CPU_AND_MEMORY.iter().any(|resource| self.shared_request(resource).is_some());
        let owners: Vec<Node<'_>> =
            if has_shared { vec![self.spec] } else { self.containers().map(|container| container.node).collect() };
        let set = |node| amount(node).filter(|amount| *amount > Quantity::ZERO);
        let mut pairs = owners.iter().flat_map(|owner| {
            CPU_AND_MEMORY
                .map(|name| (set(request_or_limit(*owner, name)), set(owner.dig(&["resources", "limits", name]))))
        });
        if pairs.clone().all(|pair| pair == (None, None)) {
            "BestEffort"
        } else if pairs.all(|(request, limit)| limit.is_some() && request == limit) {
            "Guaranteed"
        } else {
            "Burstable"
        }
    }
}
