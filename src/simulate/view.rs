//! What `placement` and `capacity` show of a cluster, kept after its manifests are dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::boot::Boot;
use super::{
    Admission, PlacedAddon, PodRequest, Reason, Selection, Simulation, Verdict, Verdicts, WhyHere, exclusions,
};
use crate::base::words::list;
use crate::kube::{HostPort, ObjectId, Pod, Quantity, label};
use crate::model::{ClusterName, Manifest, Size};
use crate::yaml::FieldPath;

#[derive(Debug)]
pub struct ClusterView {
    pub name: Arc<str>,
    pub nodes: Vec<String>,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

/// A node group, or hosts that have the same size and taints and run the same addons.
#[derive(Debug)]
pub struct Column {
    /// Indices into the view's nodes.
    pub members: Vec<usize>,
    pub size: Option<Size>,
    pub allocatable: Amounts<Option<Quantity>>,
    pub pod_slots: Option<Quantity>,
    /// What each of its nodes runs, or may.
    pub allocation: Vec<Entry>,
    /// The order in which a new node comes up.
    pub boot: Vec<BootStep>,
    /// The rows of the addons that a new node never starts.
    pub never_started: Vec<usize>,
}

/// The pods of one row on one node of a column.
#[derive(Debug, PartialEq, Eq)]
pub struct Entry {
    pub row: usize,
    pub pods: u32,
    /// It has replicas, and no other node can run them.
    pub is_pinned: bool,
    pub is_certain: bool,
}

#[derive(Debug, Default)]
pub struct BootStep {
    /// The rows of the addons that can start.
    pub starts: Vec<usize>,
    /// What the node has afterwards.
    pub brings: Vec<&'static str>,
}

/// One addon or DaemonSet.
#[derive(Debug)]
pub struct Row {
    pub id: ObjectId,
    /// One for each node.
    pub verdicts: Verdicts,
    pub reasons: Vec<String>,
    /// Both `None` for what runs once on each node.
    pub replicas: Option<u32>,
    pub scheduled: Option<u32>,
    /// What one pod reserves, and what it counts as in scoring.
    pub requested: Amounts<Quantity>,
    pub scored: Amounts<Quantity>,
    /// Whether each request depends on an unknown value. If so, `requested` holds only the known
    /// part.
    pub is_unknown: Amounts<bool>,
    pub host_ports: Vec<HostPort>,
    /// False for a DaemonSet that is no addon. It is here only because it takes room on the nodes.
    pub is_addon: bool,
    pub family: Option<String>,
    /// False if `--addon` leaves it out of the lists. It still counts in each sum.
    pub is_selected: bool,
    /// The most that one of its pods was measured to use.
    pub measured: Option<Amounts<Quantity>>,
    manifest: usize,
    is_fragment: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amounts<T> {
    pub cpu: T,
    pub memory: T,
}

impl<T: Copy> Amounts<T> {
    pub fn of(amount: impl Fn(&'static str) -> T) -> Self {
        Self { cpu: amount("cpu"), memory: amount("memory") }
    }

    pub fn get(self, resource: &str) -> T {
        if resource == "cpu" { self.cpu } else { self.memory }
    }
}

/// What hosts must share to be drawn as one column.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ColumnKey<'a> {
    /// A group always has a column of its own.
    group: Option<usize>,
    is_control_plane: bool,
    taints: Vec<String>,
    allocatable: Amounts<Option<Quantity>>,
    verdicts: Vec<&'a Verdict>,
}

impl ClusterView {
    /// Only the selected nodes get a column.
    pub fn new(cluster: &Simulation, selection: &Selection) -> Option<Self> {
        if cluster.nodes.is_empty() {
            return None;
        }
        let name = Arc::clone(&cluster.name.as_ref()?.unique);
        let rows = rows(cluster, selection);
        let mut columns: Vec<Column> = Vec::new();
        let boot = Boot::of(cluster);
        let mut column_of = BTreeMap::new();
        for (index, node) in cluster.nodes.iter().enumerate().filter(|(_, node)| selection.has_node(node)) {
            let allocatable = Amounts::of(|resource| node.allocatable.get(resource).copied());
            let key = ColumnKey {
                group: node.size.map(|_| index),
                is_control_plane: node.is_control_plane(),
                taints: node
                    .taints
                    .iter()
                    .map(|node_taint| &node_taint.taint)
                    .chain(&node.startup_taints)
                    .map(label::show_taint)
                    .collect(),
                allocatable,
                verdicts: rows.iter().map(|row| &row.verdicts[index]).collect(),
            };
            let column = *column_of.entry(key).or_insert(columns.len());
            if column == columns.len() {
                columns.push(Column::new(cluster, &boot, &rows, index));
            }
            columns[column].members.push(index);
        }
        Some(Self { name, nodes: cluster.nodes.iter().map(|node| node.name.clone()).collect(), columns, rows })
    }

    /// The addons and their requests, for a plan.
    pub fn without_nodes(cluster: &Simulation) -> Self {
        let mut rows = Vec::new();
        for (index, manifest) in cluster.manifests.iter().enumerate() {
            let object = &manifest.object;
            let Some(workload) = object.workload.as_ref().filter(|_| object.addon.is_some()) else { continue };
            let requested = Amounts::of(|resource| workload.scheduling.request(resource));
            rows.push(Row {
                id: object.id.clone(),
                verdicts: Verdicts::Each(Vec::new()),
                reasons: Vec::new(),
                replicas: workload.replicas,
                scheduled: None,
                requested,
                scored: requested,
                is_unknown: unknown_requests(manifest),
                host_ports: Vec::new(),
                is_addon: true,
                family: None,
                is_selected: true,
                measured: None,
                manifest: index,
                is_fragment: object.is_fragment(),
            });
        }
        rows.retain(|row| !row.is_fragment);
        let name = ClusterName::shown(cluster.name.as_ref());
        Self { name, nodes: Vec::new(), columns: Vec::new(), rows }
    }

    pub fn addons(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.is_addon && row.is_selected)
    }

    /// The indices of the nodes that have a column, in the cluster's order.
    pub fn selected_nodes(&self) -> BTreeSet<usize> {
        self.columns.iter().flat_map(|column| &column.members).copied().collect()
    }

    /// The addons with replicas that are not pinned to a node, so the scheduler may choose one.
    pub fn movable(&self) -> impl Iterator<Item = &Row> {
        let pinned: BTreeSet<usize> =
            self.columns.iter().flat_map(|column| &column.allocation).map(|entry| entry.row).collect();
        let rows = self.rows.iter().enumerate().filter(move |(index, _)| !pinned.contains(index)).map(|(_, row)| row);
        let may_run_here = |row: &Row| self.columns.iter().any(|column| !row.verdict(column).is_excluded());
        rows.filter(move |row| row.is_addon && row.is_selected && row.replicas > Some(0) && may_run_here(row))
    }

    /// What the pods that must run on one of the column's nodes request together.
    pub fn taken(&self, column: &Column, resource: &str) -> Quantity {
        column
            .allocation
            .iter()
            .map(|entry| self.rows[entry.row].requested.get(resource).times(entry.pods.into()))
            .sum()
    }

    /// The pods that are on each of the column's nodes, whatever the scheduler chooses.
    pub fn per_node<'a>(&'a self, column: &'a Column) -> impl Iterator<Item = &'a Row> + Clone {
        column.allocation.iter().filter(|entry| !entry.is_pinned).map(|entry| &self.rows[entry.row])
    }
}

impl Column {
    fn new(cluster: &Simulation, boot: &Boot<'_>, rows: &[Row], index: usize) -> Self {
        let node = &cluster.nodes[index];
        let mut steps: BTreeMap<u32, BootStep> = BTreeMap::new();
        let mut never_started = Vec::new();
        for (row_index, row) in
            rows.iter().enumerate().filter(|(_, row)| row.is_addon && !row.verdicts[index].is_excluded())
        {
            match cluster.addon(row.manifest).and_then(|addon| boot.step_of(addon, index)) {
                Some(step) => steps.entry(step).or_default().starts.push(row_index),
                None => never_started.push(row_index),
            }
        }
        for (service, step) in boot.arrivals(index) {
            steps.entry(step).or_default().brings.push(service);
        }
        Self {
            members: Vec::new(),
            size: node.size,
            allocatable: Amounts::of(|resource| node.allocatable.get(resource).copied()),
            pod_slots: node.allocatable.get("pods").copied(),
            allocation: entries(cluster, rows, index),
            boot: steps.into_values().collect(),
            never_started,
        }
    }
}

/// The pods that must run on the node, and the DaemonSets that may run there too.
fn entries(cluster: &Simulation, rows: &[Row], node: usize) -> Vec<Entry> {
    let pod_requests = cluster.allocations[cluster.allocation_of[node]].pod_requests.iter();
    let pod_requests: BTreeMap<&ObjectId, &PodRequest> =
        pod_requests.map(|request| (&cluster.manifests[request.manifest].object.id, request)).collect();
    // A static pod whose mirror pod is already counted must not get a second entry.
    let mirrored: BTreeSet<&str> =
        pod_requests.values().filter_map(|request| Some(cluster.addon(request.manifest)?.short_name())).collect();
    // A network plugin may have a DaemonSet for each architecture, and only one of them runs on a node.
    let mut uncertain_services = BTreeSet::new();
    let mut is_alternative = |row: &Row| {
        let service = cluster.manifests[row.manifest].object.addon.as_ref().and_then(|addon| addon.per_node.as_ref());
        row.verdicts[node] != Verdict::Runs && service.is_some_and(|service| !uncertain_services.insert(service))
    };
    let mut entries = Vec::new();
    for (row_index, row) in rows.iter().enumerate() {
        if let Some(request) = pod_requests.get(&row.id) {
            entries.push(Entry {
                row: row_index,
                pods: request.pods,
                is_pinned: request.why_here == WhyHere::Pinned,
                is_certain: true,
            });
        } else if row.replicas.is_none()
            && !row.verdicts[node].is_excluded()
            && !mirrored.contains(row.id.name())
            && !is_alternative(row)
        {
            entries.push(Entry {
                row: row_index,
                pods: 1,
                is_pinned: false,
                is_certain: row.verdicts[node] == Verdict::Runs,
            });
        }
    }
    entries
}

impl Row {
    pub fn verdict(&self, column: &Column) -> &Verdict {
        &self.verdicts[column.members[0]]
    }
}

fn rows(cluster: &Simulation, selection: &Selection) -> Vec<Row> {
    let admission = Admission::new(cluster);
    let mut rows: Vec<Row> = Vec::new();
    let mut row_of: BTreeMap<&ObjectId, usize> = BTreeMap::new();
    for addon in cluster.placed_workloads() {
        let Some(pod) = addon.manifest.object.pod() else { continue };
        let new = row(cluster, &admission, addon, pod, selection);
        let Some(index) = row_of.get(&addon.manifest.object.id) else {
            row_of.insert(&addon.manifest.object.id, rows.len());
            rows.push(new);
            continue;
        };
        // Several manifests may share an id. A static pod is rendered once for each control-plane
        // group, and those copies count once. A fragment is a sidecar that is merged into the pod,
        // so its requests are added.
        let known = &mut rows[*index];
        if known.is_fragment != new.is_fragment {
            known.requested = Amounts::of(|resource| known.requested.get(resource) + new.requested.get(resource));
            known.scored = Amounts::of(|resource| known.scored.get(resource) + new.scored.get(resource));
        }
    }
    rows
}

fn row(
    cluster: &Simulation,
    admission: &Admission<'_>,
    addon: PlacedAddon<'_>,
    pod: Pod<'_>,
    selection: &Selection,
) -> Row {
    let PlacedAddon { manifest, placement, .. } = addon;
    let object = &manifest.object;
    let with_limit_range = |resource| {
        if pod.shared_request(resource).is_some() {
            return None;
        }
        let default = admission.default_request(manifest, resource)?;
        pod.aggregate(|container| container.requested(resource).or(Some(default)))
    };
    let peaks: Vec<_> = pod
        .containers()
        .filter_map(|container| cluster.usage.peak(object, container.node.str_at(&["name"])?))
        .collect();
    Row {
        id: object.id.clone(),
        reasons: reasons(cluster, &placement.verdicts, selection),
        family: object.addon.as_ref().and_then(|addon| addon.family.clone()),
        is_selected: selection.has_addon(object),
        measured: (!peaks.is_empty()).then(|| Amounts {
            cpu: peaks.iter().map(|peak| peak.cpu).sum(),
            memory: peaks.iter().map(|peak| peak.memory).sum(),
        }),
        verdicts: placement.verdicts.clone(),
        replicas: placement.replicas,
        scheduled: placement.scheduled,
        requested: Amounts::of(|resource| placement.pod.request(resource)),
        scored: Amounts::of(|resource| with_limit_range(resource).unwrap_or_else(|| pod.scored(resource))),
        host_ports: placement.pod.host_ports.to_vec(),
        is_unknown: unknown_requests(manifest),
        is_addon: object.addon.is_some(),
        manifest: addon.index,
        is_fragment: object.is_fragment(),
    }
}

fn unknown_requests(manifest: &Manifest) -> Amounts<bool> {
    let containers =
        || manifest.object.pod().into_iter().flat_map(|pod| pod.containers().map(move |container| (pod, container)));
    Amounts::of(|resource| {
        let is_request = |unknown: &FieldPath| {
            containers().any(|(pod, container)| unknown.overlaps(&pod.resource_path(container, "requests", resource)))
        };
        manifest.unknown_fields().any(is_request)
    })
}

fn reasons(cluster: &Simulation, verdicts: &Verdicts, selection: &Selection) -> Vec<String> {
    let selected = || cluster.nodes.iter().zip(verdicts.iter()).filter(|(node, _)| selection.has_node(node));
    let mut reasons = Vec::new();
    for exclusion in exclusions(selected()) {
        // It is obvious that workers do not run kube-apiserver, so say that only under `--addon`.
        if *exclusion.reason != Reason::OtherRole || !selection.addons.is_empty() {
            reasons.push(exclusion.describe(&cluster.nodes));
        }
    }
    let mut unknowns = BTreeSet::new();
    for (_, verdict) in selected() {
        if let Verdict::Unknown(what) = verdict {
            unknowns.insert(what);
        }
    }
    if !unknowns.is_empty() {
        reasons.push(format!("it depends on {}", list(unknowns, "and")));
    }
    reasons
}
