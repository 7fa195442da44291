use std::collections::BTreeMap;

use super::shared::exclusion::{blame, reasons};
use super::{Builtin, Check};
use crate::cluster::{Cluster, NodeGroup, PlacedAddon, Placement, exclusions};
use crate::finding::Level;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::words::{count, list};

const DOCS: &str = "\
The cluster's CNI or node-local DNS is missing on some nodes

A node without the CNI never becomes Ready. A node without nodelocaldns looks healthy, but its pods resolve no names. Both usually follow from a narrowed selector, or from a new taint that the DaemonSet does not tolerate.

DaemonSets that give the same service count together, such as one for each architecture. Windows and virtual nodes are left out. To hold another DaemonSet to every node, give it `per_node` in the config.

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

fn check(cluster: &Cluster, found: &mut Vec<Found>) {
    let mut by_service: BTreeMap<&str, Vec<PlacedAddon<'_>>> = BTreeMap::new();
    for placed in cluster.placed() {
        if let Some(service) = placed.manifest.object.addon.as_ref().and_then(|addon| addon.per_node.as_deref()) {
            by_service.entry(service).or_default().push(placed);
        }
    }
    for (service, siblings) in by_service {
        found.extend(check_service(cluster, service, &siblings));
    }
}

fn check_service(cluster: &Cluster, service: &str, siblings: &[PlacedAddon<'_>]) -> Option<Found> {
    let nodes = &cluster.nodes;
    let in_need: Vec<usize> = (0..nodes.len()).filter(|node| !nodes[*node].is_self_sufficient()).collect();
    let is_excluded = |placement: &Placement, node: usize| placement.verdicts[node].is_excluded();
    let is_uncovered = |node: &usize| siblings.iter().all(|sibling| is_excluded(sibling.placement, *node));
    let uncovered: Vec<usize> = in_need.iter().copied().filter(is_uncovered).collect();
    let first = *uncovered.first()?;

    // Blame the sibling that comes nearest: a later reason means that earlier filters passed.
    let covered = |placement| in_need.iter().filter(|node| !is_excluded(placement, **node)).count();
    let nearest = siblings.iter().rev().max_by_key(|own| (covered(own.placement), &own.placement.verdicts[first]))?;
    let excluded = exclusions(uncovered.iter().map(|node| (&nodes[*node], &nearest.placement.verdicts[*node])));
    let names: Vec<String> = uncovered.iter().map(|node| nodes[*node].name.clone()).collect();
    let of_all = count(in_need.len(), NodeGroup::noun(nodes));
    let problem = format!("misses {} of {of_all}: {}", uncovered.len(), reasons(&excluded, cluster));
    let effect = format!("this passes, but {} will have no {service}", list(&names, "and"));
    let violation = blame(nearest.manifest, cluster, &excluded, problem)?.effect(effect);
    Some(Found::In(nearest.index, Violation { parts: names, ..violation }))
}
