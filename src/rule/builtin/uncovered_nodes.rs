use std::collections::BTreeMap;

use super::shared::exclusion::{blame, reasons};
use super::{Builtin, Check};
use crate::cluster::{Cluster, Manifest, NodeGroup, Placement, exclusions};
use crate::finding::Level;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::words::{count, list};

const DOCS: &str = "\
The cluster's CNI or node-local DNS does not reach some nodes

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

type Sibling<'a> = (usize, &'a Manifest, &'a Placement);

fn check(cluster: &Cluster, found: &mut Vec<Found>) {
    // What the source would render now is judged apart from a stale render.
    let mut services: BTreeMap<(&str, bool), Vec<Sibling<'_>>> = BTreeMap::new();
    for sibling @ (_, manifest, _) in cluster.placed() {
        if let Some(service) = manifest.object.addon.as_ref().and_then(|addon| addon.per_node.as_deref()) {
            services.entry((service, manifest.prediction.is_some())).or_default().push(sibling);
        }
    }
    found.extend(services.iter().filter_map(|((service, _), siblings)| check_service(cluster, service, siblings)));
}

fn check_service(cluster: &Cluster, service: &str, siblings: &[Sibling<'_>]) -> Option<Found> {
    let needy = || cluster.nodes.iter().enumerate().filter(|(_, node)| !node.is_self_sufficient());
    let uncovered: Vec<(usize, &NodeGroup)> =
        needy().filter(|(at, _)| siblings.iter().all(|(_, _, it)| it.verdicts[*at].is_excluded())).collect();
    let (first, _) = uncovered.first()?;
    let reach = |placement: &Placement| needy().filter(|(at, _)| !placement.verdicts[*at].is_excluded()).count();
    // Blame the sibling that comes nearest: a later reason means that earlier filters passed.
    let (index, manifest, placement) =
        siblings.iter().rev().max_by_key(|(_, _, it)| (reach(it), &it.verdicts[*first]))?;
    let excluded = exclusions(uncovered.iter().map(|(at, node)| (*node, &placement.verdicts[*at])));
    let names = || uncovered.iter().map(|(_, node)| node.name.clone());
    let problem = format!(
        "misses {} of {}: {}",
        uncovered.len(),
        count(needy().count(), NodeGroup::noun(&cluster.nodes)),
        reasons(&excluded, cluster)
    );
    let effect = format!("{} will have no {service}", list(names(), "and"));
    let violation = blame(&manifest.object, cluster, &excluded, problem)?.effect(format!("this passes, but {effect}"));
    Some(Found::In(*index, Violation { parts: names().collect(), ..violation }))
}
