//! The sentences that a plan leads with.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::{ClusterChange, NodeKind, Plan, WorkloadChange};
use crate::base::text::Place;
use crate::base::words::{count, list};
use crate::change::FieldChange;
use crate::finding::Level;
use crate::kube::CPU_AND_MEMORY;
use crate::model::Loss;

/// The headline tells this many different changes, and then only names the other clusters.
const MOST_TOLD: usize = 3;

/// How important an event is to a reviewer, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Room,
    Objects,
    Gain,
    Fields,
    Nodes,
    Image,
    Requests,
    Kubernetes,
    Added,
    Loss,
    Removed,
    Cluster,
    NewError,
    Outage,
}

struct Event {
    weight: Weight,
    /// The number of pods affected, which ranks events of equal weight.
    pods: u32,
    text: String,
}

impl Event {
    fn new(weight: Weight, text: String) -> Self {
        Self { weight, pods: 0, text }
    }
}

impl Plan<'_> {
    /// A few sentences, in which names keep their case.
    pub fn headline(&self) -> String {
        let mut sentences = self.changes_in_words();
        sentences.extend(self.doubts_in_words());
        if sentences.is_empty() {
            sentences.push("No addon changes".to_owned());
        }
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
        sentences.extend(Some(list(counts, "and")).filter(|counts| !counts.is_empty()));
        if !self.hidden.is_empty() {
            sentences.push("The change also hides findings, or files, from the check".to_owned());
        }
        sentences.join(". ") + "."
    }

    /// The clusters that change, the worst first.
    pub fn worst_first(&self) -> Vec<&ClusterChange<'_>> {
        let mut clusters: Vec<_> = self.changed_clusters().collect();
        clusters.sort_by_cached_key(|cluster| Reverse(self.lead(cluster).map(|event| (event.weight, event.pods))));
        clusters
    }

    fn lead(&self, cluster: &ClusterChange<'_>) -> Option<Event> {
        // If the whole cluster is added or removed, that is the headline, and its findings are not.
        let error = self.new_outage(Some(&cluster.name)).filter(|_| !cluster.is_added_or_removed());
        cluster.events().into_iter().chain(error).rev().max_by_key(|event| (event.weight, event.pods))
    }

    fn new_outage(&self, cluster: Option<&Arc<str>>) -> Option<Event> {
        let outages = self.new.iter().filter(|finding| finding.causes_outage && finding.cluster.as_ref() == cluster);
        let finding = outages.rev().max_by_key(|finding| finding.level)?;
        // The outage is not certain, but the headline must not say "No addon changes".
        if finding.level < Level::Error {
            return Some(Event::new(Weight::Room, finding.headline()));
        }
        // An outage that is about no one object stops the whole cluster.
        let pods = if finding.object.is_none() && !finding.rejected { u32::MAX } else { 0 };
        Some(Event { weight: if pods > 0 { Weight::Outage } else { Weight::NewError }, pods, text: finding.headline() })
    }

    /// One sentence for each set of clusters whose worst change is the same.
    fn changes_in_words(&self) -> Vec<String> {
        let mut leads: Vec<(Event, Option<&str>)> =
            self.new_outage(None).map(|event| (event, None)).into_iter().collect();
        for cluster in &self.clusters {
            let is_named = self.clusters.len() > 1 && !cluster.is_added_or_removed() && cluster.release.after.is_some();
            leads.extend(self.lead(cluster).map(|event| (event, is_named.then_some(&*cluster.name))));
        }
        leads.sort_by_key(|(event, _)| Reverse((event.weight, event.pods)));
        let mut told: Vec<(String, Vec<&str>)> = Vec::new();
        let mut others = Vec::new();
        for (event, name) in leads {
            match told.iter().position(|(text, _)| *text == event.text) {
                Some(index) => told[index].1.extend(name),
                None if told.len() < MOST_TOLD => told.push((event.text, name.into_iter().collect())),
                None => others.push(name.unwrap_or("another cluster")),
            }
        }
        let sentence = |(text, names): (String, Vec<&str>)| {
            if names.is_empty() { as_sentence(text) } else { format!("In {}, {text}", list(names, "and")) }
        };
        let others = Some(list(others, "and"))
            .filter(|names| !names.is_empty())
            .map(|names| format!("There are changes in {names} too"));
        told.into_iter().map(sentence).chain(others).collect()
    }

    fn doubts_in_words(&self) -> Option<String> {
        let settings = self
            .clusters
            .iter()
            .flat_map(|cluster| &cluster.details.undecided_settings)
            .map(|change| change.field.as_str());
        let changed: BTreeSet<&str> = settings.collect();
        let changed = list(self.unread.iter().map(Place::path).chain(changed), "and");
        if !changed.is_empty() {
            return Some(format!("Cannot tell what the change to {changed} does"));
        }
        let clusters = self.clusters.iter().filter(|cluster| cluster.is_unseen).map(|cluster| &*cluster.name);
        let workloads = self.clusters.iter().flat_map(|cluster| &cluster.unseen).map(|id| id.name());
        let unseen = list(clusters.chain(workloads).collect::<BTreeSet<_>>(), "and");
        (!unseen.is_empty()).then(|| format!("Cannot tell what happens to {unseen}"))
    }
}

impl ClusterChange<'_> {
    fn events(&self) -> Vec<Event> {
        if self.is_unseen {
            return Vec::new();
        }
        if self.is_added_or_removed() {
            let addons = count(self.workloads.len(), "addon");
            return vec![Event::new(
                Weight::Cluster,
                format!("The cluster {} is {}, with {addons}", self.name, self.release.change()),
            )];
        }
        let mut events = self.node_events();
        let new_or_gone: BTreeSet<&String> =
            ["added", "removed"].into_iter().flat_map(|change| self.nodes_that_are(change)).collect();
        events.extend(self.workloads.iter().filter_map(|workload| workload.event(|node| !new_or_gone.contains(node))));
        for step in self.steps().filter(|step| !step.strands.is_empty()) {
            events.push(Event::new(
                Weight::Outage,
                format!("{} cannot run until an old taint is removed by hand", list(&step.strands, "and")),
            ));
        }
        events.extend(
            self.details
                .kubernetes
                .iter()
                .map(|change| Event::new(Weight::Kubernetes, goes_from("Kubernetes", change))),
        );
        events.extend(
            self.upgrade().map(|(before, after)| Event::new(Weight::Fields, format!("{before} becomes {after}"))),
        );
        events.extend(
            self.details
                .objects
                .first()
                .map(|(id, change)| Event::new(Weight::Objects, format!("the {} {} is {change}", id.kind, id.name()))),
        );
        events
    }

    fn node_events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        if !self.details.losses.is_empty() {
            let losses = list(self.details.losses.iter().map(Loss::name), "and");
            return vec![Event::new(Weight::Added, format!("every addon still has a place without {losses}"))];
        }
        for change in ["added", "removed"] {
            let names = self.nodes_that_are(change);
            if !names.is_empty() {
                let verb = if names.len() == 1 { "is" } else { "are" };
                events.push(Event::new(Weight::Added, format!("{} {verb} {change}", list(names, "and"))));
            }
        }
        let mut changed = self.details.nodes.iter().filter_map(|(name, node)| Some((name, node.changes.first()?)));
        if let Some((first, change)) = changed.next() {
            let names = list(
                [first].into_iter().chain(changed.filter(|(_, other)| *other == change).map(|(name, _)| name)),
                "and",
            );
            events.push(Event::new(Weight::Nodes, goes_from(&format!("the {} of {names}", change.field), change)));
        }
        let replaced =
            list(self.details.nodes.iter().filter(|(_, node)| node.is_replaced).map(|(name, _)| name), "and");
        events.extend(
            (!replaced.is_empty())
                .then(|| Event::new(Weight::Objects, format!("the machines of {replaced} are replaced"))),
        );
        events.extend(
            self.node_kinds.iter().find_map(NodeKind::room_in_words).map(|text| Event::new(Weight::Room, text)),
        );
        events
    }
}

/// A name keeps its case at the start of a sentence, and our own words do not.
fn as_sentence(clause: String) -> String {
    match clause.split_once(' ') {
        Some(("the", rest)) => format!("The {rest}"),
        Some(("every", rest)) => format!("Every {rest}"),
        _ => clause,
    }
}

fn goes_from(subject: &str, change: &FieldChange) -> String {
    match (&change.values.before, &change.values.after) {
        (Some(before), Some(after)) => format!("{subject} goes from {before} to {after}"),
        (None, Some(after)) => format!("{subject} is now {after}"),
        (Some(before), None) => format!("{subject} is no longer {before}"),
        (None, None) => format!("{subject} will change"),
    }
}

impl NodeKind {
    fn room_in_words(&self) -> Option<String> {
        let (before, after, name) = (self.state.before?, self.state.after?, &self.names[0]);
        let resource =
            CPU_AND_MEMORY.into_iter().find(|resource| before.left.get(resource) != after.left.get(resource))?;
        Some(match (before.left.get(resource), after.left.get(resource)) {
            (Some(old), Some(new)) => format!("{name} has {} {resource} left", if new > old { "more" } else { "less" }),
            _ => format!("{name} gets another size"),
        })
    }
}

impl WorkloadChange<'_> {
    /// The most important thing that happens to this workload. Only nodes that both sides have
    /// count, since a workload is expected to follow nodes that are added or removed.
    fn event(&self, stays: impl Fn(&String) -> bool) -> Option<Event> {
        let name = self.id.name();
        let event = |weight, text| Some(Event::new(weight, text));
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
            return Some(Event { weight, pods: old.abs_diff(new), text: format!("{name} goes from {from} to {to}") });
        }
        let lost = list(self.lost.iter().filter(|node| stays(node)), "or");
        if !lost.is_empty() {
            let weight = if after.replicas.is_none() && self.kept.is_empty() { Weight::Outage } else { Weight::Loss };
            return event(weight, format!("{name} can no longer run on {lost}"));
        }
        if !self.in_doubt.is_empty() {
            return event(Weight::Loss, format!("{name} may no longer run on {}", list(&self.in_doubt, "or")));
        }
        for resource in CPU_AND_MEMORY {
            let [old, new] = [before, after].map(|side| side.requested.get(resource));
            if old != new {
                let [old, new] =
                    [old, new].map(|amount| amount.map_or("unknown".to_owned(), |amount| amount.rounded(resource)));
                return event(Weight::Requests, format!("{name}'s {resource} request goes from {old} to {new}"));
            }
        }
        if let Some((old, new)) = before.replicas.zip(after.replicas).filter(|(old, new)| old != new) {
            return event(Weight::Requests, format!("{name} asks for {}, not {old}", count(new as usize, "replica")));
        }
        if let Some(change) = self.fields.iter().find(|change| change.field.ends_with("image")) {
            // An upgrade brings many images, and those of the network and DNS matter most.
            let pods = u32::try_from(self.kept.len()).unwrap_or(u32::MAX);
            return Some(Event { weight: Weight::Image, pods, text: goes_from(&format!("{name}'s image"), change) });
        }
        if let Some(change) = self.fields.first() {
            return event(Weight::Fields, goes_from(&format!("{name}'s {}", change.field), change));
        }
        let gained = list(self.gained.iter().filter(|node| stays(node)), "and");
        if gained.is_empty() { None } else { event(Weight::Gain, format!("{name} can now run on {gained}")) }
    }
}
