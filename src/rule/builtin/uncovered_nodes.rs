use std::collections::BTreeMap;

use super::shared::exclusion::{blame, reasons};
use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::words::{count, list};
use crate::finding::{Level, SourceFault};
use crate::model::{Cluster, Manifest, NodeGroup};
use crate::rule::{Found, Meta, Tier, Violation};
use crate::simulate::{PlacedAddon, Placement, Reason, Simulation, Verdict, exclusions};

const DOCS: &str = "\
An addon that every node needs is missing on some

A node without the CNI never becomes Ready. A node without nodelocaldns looks healthy, but its pods resolve no names. Without kube-proxy, no Service address works. CoreDNS counts as node-local DNS where it is a DaemonSet on the host's network. Each usually follows from a narrowed selector, or from a new taint that the DaemonSet does not tolerate.

A CSI node plugin that misses a worker is a warning, as that may be meant.

DaemonSets that give the same service count together, such as one for each architecture. Windows and virtual nodes are left out. To hold another DaemonSet to every node, give it `per_node` in the config.

With `--base`, it also reports a change that removes the only network plugin.

## Example

```yaml
nodeSelector:
  kubernetes.io/os: linux # nothing narrower
tolerations:
- operator: Exists
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "uncovered-nodes", level: Level::Error, tier: Tier::Placement, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let mut by_service: BTreeMap<&str, Vec<PlacedAddon<'_>>> = BTreeMap::new();
    for placed in cluster.placed() {
        if let Some(service) = placed.manifest.object.addon.as_ref().and_then(|addon| addon.per_node.as_deref()) {
            by_service.entry(service).or_default().push(placed);
        }
    }
    for (service, siblings) in by_service {
        found.extend(check_service(cluster, service, &siblings));
    }
    found.extend(removed_network_plugin(cluster).map(Found::InSource));
}

/// A cluster may have its network from somewhere that we do not see, so only a change can show that
/// it has none left.
fn removed_network_plugin(cluster: &Cluster) -> Option<SourceFault> {
    let base = cluster.base.as_ref()?;
    let is_plugin = |manifest: &&Manifest| manifest.object.is_network_plugin();
    let removed = base
        .manifests
        .iter()
        .find(is_plugin)
        .filter(|_| !cluster.manifests.iter().any(|manifest| is_plugin(&manifest)))?;
    let may_be_unseen =
        cluster.not_read().count() > base.not_read().count() || cluster.unknowns.len() > base.unknowns.len();
    if may_be_unseen || cluster.nodes.is_empty() {
        return None;
    }
    // The manifest may be gone, and an alert needs a line that is there.
    let place = cluster.nodes.iter().find_map(|node| node.origin.place())?;
    let diagnostic = Diagnostic::at(place, "the change removes the only network plugin that addonlint sees")
        .effect("unless something else brings one, no node has a pod network")
        .help("put it back; if another takes its place, add its manifests to the paths, or exempt this finding");
    // The distribution may turn to a plugin that has no DaemonSet, or that comes from a chart.
    let ceiling = if removed.installer.is_some() { Level::Warning } else { Level::Error };
    let object = Some(removed.object.id.clone());
    Some(SourceFault { object, ceiling, causes_outage: true, ..SourceFault::new("removed", diagnostic) })
}

fn check_service(cluster: &Simulation, service: &str, siblings: &[PlacedAddon<'_>]) -> Option<Found> {
    let nodes = &cluster.nodes;
    let is_csi_plugin = siblings[0].manifest.object.addon.as_ref()?.is_csi_plugin;
    let is_spared = |node: &NodeGroup| node.is_self_sufficient() || (is_csi_plugin && node.is_control_plane());
    let in_need: Vec<usize> = (0..nodes.len()).filter(|node| !is_spared(&nodes[*node])).collect();
    let is_excluded = |placement: &Placement, node: usize| placement.verdicts[node].is_excluded();
    let is_uncovered = |node: &usize| siblings.iter().all(|sibling| is_excluded(sibling.placement, *node));
    let uncovered: Vec<usize> = in_need.iter().copied().filter(is_uncovered).collect();
    let first = *uncovered.first()?;
    // A CSI plugin that selects no node at all is meant for other nodes, such as Windows ones.
    let is_for_other_nodes = |sibling: &PlacedAddon<'_>| {
        let is_unselected =
            |verdict: &Verdict| matches!(verdict, Verdict::Excluded(Reason::Selector { .. } | Reason::Affinity { .. }));
        sibling.placement.verdicts.iter().all(is_unselected)
    };
    if is_csi_plugin && siblings.iter().all(is_for_other_nodes) {
        return None;
    }

    // Blame the sibling that comes nearest: a later reason means that earlier filters passed.
    let covered = |placement| in_need.iter().filter(|node| !is_excluded(placement, **node)).count();
    let nearest =
        siblings.iter().rev().max_by_key(|sibling| (covered(sibling.placement), &sibling.placement.verdicts[first]))?;
    let excluded = exclusions(uncovered.iter().map(|node| (&nodes[*node], &nearest.placement.verdicts[*node])));
    let names: Vec<String> = uncovered.iter().map(|node| nodes[*node].name.clone()).collect();
    let of_all = count(in_need.len(), NodeGroup::noun(nodes));
    let problem = format!("misses {} of {of_all}: {}", uncovered.len(), reasons(&excluded, cluster));
    let effect = format!("this passes, but {} will have no {service}", list(&names, "and"));
    let violation = blame(nearest.manifest, cluster, &excluded, problem)?.effect(effect);
    let ceiling = if is_csi_plugin { Level::Warning.min(violation.ceiling) } else { violation.ceiling };
    Some(Found::In(nearest.index, Violation { parts: names, ceiling, ..violation }))
}
