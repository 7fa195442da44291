//! What a plan says of one cluster, in a form that both text and Markdown can print.

use std::collections::{BTreeMap, BTreeSet};

use super::grid::Grid;
use crate::base::words::list;
use crate::change::FieldChange;
use crate::diff::plan::{ClusterChange, Plan};
use crate::finding::Finding;
use crate::report::suppress::hidden::{Hidden, HiddenThing};

/// More fields than this of one addon or node are only counted.
const MOST_FIELDS: usize = 6;

/// Clusters that change alike have equal sections, and are told once.
#[derive(PartialEq, Eq)]
pub struct Section {
    /// Follows the names of the clusters.
    pub remark: String,
    pub grid: Grid,
    pub lists: Vec<List>,
}

/// Its items are clauses. Text between backticks is code.
#[derive(PartialEq, Eq)]
pub struct List {
    pub title: String,
    pub items: Vec<String>,
}

/// Each with its title, the worst first.
pub fn sections(plan: &Plan<'_>) -> Vec<(String, Section)> {
    let mut alike: Vec<(Vec<&str>, Section)> = Vec::new();
    for cluster in plan.worst_first() {
        let section = Section::of(cluster);
        match alike.iter_mut().find(|(_, other)| *other == section) {
            Some((names, _)) => names.push(&cluster.name),
            None => alike.push((vec![&cluster.name], section)),
        }
    }
    let title = |names: &[&str]| match names {
        [only] => format!("Cluster {only}"),
        _ => format!("Clusters {}", names.join(", ")),
    };
    alike.into_iter().map(|(names, section)| (format!("{}{}", title(&names), section.remark), section)).collect()
}

impl Section {
    fn of(cluster: &ClusterChange<'_>) -> Self {
        let details = cluster.details;
        let upgrade = cluster.upgrade().map(|(before, after)| format!("{before} → {after}"));
        let losses = Some(list(details.losses.iter().map(|loss| format!("{} {}", loss.noun(), loss.name())), "and"))
            .filter(|text| !text.is_empty());
        let remarks = [
            upgrade,
            details.kubernetes.as_ref().map(ToString::to_string),
            losses.map(|losses| format!("without {losses}")),
        ];
        let remark =
            remarks.into_iter().flatten().map(|remark| format!(", {remark}")).collect::<String>().replacen(',', ":", 1);
        if cluster.is_unseen {
            let items = vec!["one side could not be read, so the two were not compared".to_owned()];
            return Self {
                remark,
                grid: Grid::default(),
                lists: vec![List { title: "Cannot tell".to_owned(), items }],
            };
        }
        let unseen = cluster
            .unseen
            .iter()
            .map(|id| format!("whether {} comes or goes, as one side has a part that was not read", id.name()));
        let undecided =
            details.undecided_settings.iter().map(|change| format!("what this does to the addons: {change}"));
        let objects = details.objects.iter().map(|(id, change)| format!("{} {} is {change}", id.kind, id.name()));
        let lists = [
            ("Addons", addons(cluster)),
            ("Nodes", nodes(cluster)),
            ("Other objects", objects.collect()),
            ("Cannot tell", unseen.chain(undecided).collect()),
            ("Settings that no addon is known to read", Vec::from_iter(joined(&details.other_settings))),
            ("To do by hand on the running cluster", cluster.steps().map(|step| step.text.clone()).collect()),
        ];
        let lists = lists
            .into_iter()
            .filter(|(_, items)| !items.is_empty())
            .map(|(title, items)| List { title: title.to_owned(), items });
        Self { remark, grid: Grid::of(cluster), lists: lists.collect() }
    }
}

fn joined<'a>(changes: impl IntoIterator<Item = &'a FieldChange>) -> Option<String> {
    let mut texts: Vec<String> = changes.into_iter().map(ToString::to_string).collect();
    if texts.len() > MOST_FIELDS + 1 {
        let more = texts.split_off(MOST_FIELDS).len();
        texts.push(format!("and {more} more, which --format json lists"));
    }
    Some(texts.join("; ")).filter(|text| !text.is_empty())
}

/// Joins the names that have the same text, in the order in which each text first comes.
fn merged<'a>(entries: impl Iterator<Item = (&'a str, String)>) -> Vec<String> {
    let mut alike: Vec<(Vec<&str>, String)> = Vec::new();
    let mut index_of = BTreeMap::new();
    for (name, text) in entries {
        let index = *index_of.entry(text.clone()).or_insert(alike.len());
        if index == alike.len() {
            alike.push((Vec::new(), text));
        }
        alike[index].0.push(name);
    }
    alike.into_iter().map(|(names, text)| format!("{}: {text}", list(names, "and"))).collect()
}

fn addons(cluster: &ClusterChange<'_>) -> Vec<String> {
    merged(cluster.workloads.iter().filter_map(|workload| {
        let requested = workload.footprint.map(|footprint| footprint.requested);
        let is_in_grid =
            |change: &&FieldChange| requested.before != requested.after && change.field.contains("resources.requests.");
        Some((workload.id.name(), joined(workload.fields.iter().filter(|change| !is_in_grid(change)))?))
    }))
}

fn nodes(cluster: &ClusterChange<'_>) -> Vec<String> {
    if cluster.is_added_or_removed() {
        return Vec::new();
    }
    let added: BTreeSet<&String> = cluster.nodes_that_are("added").into_iter().collect();
    let changed = cluster.details.nodes.iter().filter_map(|(name, node)| {
        let absent = Some(node.absent_daemon_sets.join(", ")).filter(|names| !names.is_empty());
        let clauses = [
            added.contains(name).then(|| "added".to_owned()),
            joined(&node.changes),
            absent.map(|names| format!("will not run {names}")),
        ];
        let text = clauses.into_iter().flatten().collect::<Vec<_>>().join("; ");
        (!text.is_empty()).then_some((name.as_str(), text))
    });
    let gone = if cluster.details.losses.is_empty() { "removed" } else { "lost" };
    merged(cluster.nodes_that_are("removed").into_iter().map(|name| (name.as_str(), gone.to_owned())).chain(changed))
}

/// One list for each thing that hides some.
pub fn hidden(plan: &Plan<'_>) -> Vec<List> {
    let mut by_cause: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for Hidden { by, what } in plan.hidden {
        by_cause.entry(by).or_default().push(match what {
            HiddenThing::Finding(finding) => {
                let age = if finding.is_old() { "old" } else { "new" };
                format!("{age} {}[{}]: {}", finding.level, finding.rule, with_cluster(finding, plan))
            }
            HiddenThing::Excluded(path) => format!("{path} is no longer checked"),
        });
    }
    by_cause.into_iter().map(|(by, items)| List { title: format!("Hidden by {by}"), items }).collect()
}

pub fn with_cluster(finding: &Finding, plan: &Plan<'_>) -> String {
    match &finding.cluster {
        Some(cluster) if plan.clusters.len() > 1 => format!("{cluster}: {}", finding.headline()),
        _ => finding.headline(),
    }
}
