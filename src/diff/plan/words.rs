//! The sentence that a plan leads with.

use super::{ClusterChange, Footprint, NodeKind, Plan, WorkloadChange};
use crate::base::words::{count, list};
use crate::finding::Level;
use crate::kube::CPU_AND_MEMORY;

/// What a reviewer needs to know first comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Nodes,
    Gain,
    Requests,
    Added,
    Loss,
    Removed,
    Cluster,
    NewError,
    Outage,
}

struct Event {
    weight: Weight,
    /// Pods that go, to tell events of one weight apart.
    pods: u32,
    text: String,
}

impl Plan {
    /// One or two sentences, in which names keep their case.
    pub fn headline(&self) -> String {
        let mut events = Vec::new();
        for cluster in self.changed_clusters() {
            let names_cluster = self.clusters.len() > 1 && !cluster.is_added_or_removed();
            for mut event in cluster.events() {
                if names_cluster {
                    event.text = format!("In {}, {}", cluster.name, event.text);
                }
                events.push(event);
            }
        }
        if let Some(error) = self.new.iter().find(|finding| finding.level == Level::Error && finding.causes_outage) {
            events.push(Event { weight: Weight::NewError, pods: 0, text: error.headline() });
        }
        let lead = events.into_iter().rev().max_by_key(|event| (event.weight, event.pods));
        let lead = lead.map_or_else(|| "No addon changes".to_owned(), |event| event.text);
        let mut counts = Vec::new();
        for level in Level::REPORTED {
            match self.new.iter().filter(|finding| finding.level == level).count() {
                0 => {}
                number => counts.push(count(number, &format!("new {level}"))),
            }
        }
        if !self.resolved.is_empty() {
            counts.push(format!("{} resolved", count(self.resolved.len(), "finding")));
        }
        if counts.is_empty() { format!("{lead}.") } else { format!("{lead}. {}.", list(counts, "and")) }
    }
}

impl ClusterChange {
    fn events(&self) -> Vec<Event> {
        let event = |weight, text| Event { weight, pods: 0, text };
        if self.is_added_or_removed() {
            let addons = count(self.workloads.len(), "addon");
            return vec![event(
                Weight::Cluster,
                format!("The cluster {} is {}, with {addons}", self.name, self.release.change()),
            )];
        }
        let mut events: Vec<Event> = Vec::new();
        for change in ["added", "removed"] {
            let nodes =
                self.node_kinds.iter().filter(|kind| kind.state.change() == change).flat_map(|kind| &kind.names);
            let verb = if nodes.clone().count() == 1 { "is" } else { "are" };
            if nodes.clone().next().is_some() {
                events.push(event(Weight::Added, format!("{} {verb} {change}", list(nodes, "and"))));
            }
        }
        // That an addon follows the nodes that come and go is no news.
        let new_or_gone = self.node_kinds.iter().filter(|kind| kind.state.change() != "changed");
        let new_or_gone: Vec<&String> = new_or_gone.flat_map(|kind| &kind.names).collect();
        events.extend(self.workloads.iter().filter_map(|own| own.event(|node| !new_or_gone.contains(&node))));
        events.extend(self.node_kinds.iter().find_map(NodeKind::described).map(|text| event(Weight::Nodes, text)));
        events
    }
}

impl NodeKind {
    fn described(&self) -> Option<String> {
        let (before, after, name) = (self.state.before?, self.state.after?, &self.names[0]);
        if let (Some(old), Some(new), true) = (before.size, after.size, before.size != after.size) {
            return Some(format!("The group {name} goes from {old} to {new}"));
        }
        let resource = CPU_AND_MEMORY.into_iter().find(|own| before.left.get(own) != after.left.get(own))?;
        Some(match (before.left.get(resource), after.left.get(resource)) {
            (Some(old), Some(new)) => format!("{name} has {} {resource} left", if new > old { "more" } else { "less" }),
            _ => format!("{name} gets another size"),
        })
    }
}

impl WorkloadChange {
    fn event(&self, stays: impl Fn(&String) -> bool) -> Option<Event> {
        let name = self.id.name();
        let event = |weight, text| Some(Event { weight, pods: 0, text });
        let (before, after) = match (self.footprint.before, self.footprint.after) {
            (Some(before), Some(after)) => (before, after),
            (None, _) if self.gained.is_empty() => return event(Weight::Added, format!("{name} is added")),
            (None, _) => return event(Weight::Added, format!("{name} is added, on {}", list(&self.gained, "and"))),
            (_, None) => return event(Weight::Removed, format!("{name} is removed")),
        };
        if let (Some(old), Some(new)) = (before.running(), after.running())
            && old != new
        {
            let weight = match new {
                0 => Weight::Outage,
                _ if new < old => Weight::Loss,
                _ => Weight::Requests,
            };
            let from = if old == 0 { "no replica".to_owned() } else { count(old as usize, "replica") };
            let to = if new == 0 { "none".to_owned() } else { new.to_string() };
            let text = format!("{name} goes from {from} to {to}");
            return Some(Event { weight, pods: old.abs_diff(new), text });
        }
        if self.lost.iter().any(&stays) {
            let weight = if after.replicas.is_none() && self.kept.is_empty() { Weight::Outage } else { Weight::Loss };
            return event(
                weight,
                format!("{name} can no longer run on {}", list(self.lost.iter().filter(|node| stays(node)), "or")),
            );
        }
        for resource in CPU_AND_MEMORY {
            let [old, new] = [before, after].map(|own| own.requested.get(resource));
            if old != new {
                let [old, new] = [old, new].map(|amount| amount.rounded(resource));
                return event(Weight::Requests, format!("{name}'s {resource} request goes from {old} to {new}"));
            }
        }
        if let (Some(old), Some(new), true) = (before.replicas, after.replicas, before.replicas != after.replicas) {
            return event(Weight::Requests, format!("{name} asks for {}, not {old}", count(new as usize, "replica")));
        }
        let gained = list(self.gained.iter().filter(|node| stays(node)), "and");
        if gained.is_empty() { None } else { event(Weight::Gain, format!("{name} can now run on {gained}")) }
    }
}

impl Footprint {
    /// The replicas that find a place or, where no nodes are known, all of them.
    pub fn running(self) -> Option<u32> {
        self.scheduled.or(self.replicas)
    }
}
