use super::shared::exclusion::{blame, reasons};
use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::words::count;
use crate::finding::{Level, SourceFault};
use crate::model::NodeGroup;
use crate::rule::{Found, Meta, Tier};
use crate::simulate::{PlacedAddon, Reason, Simulation, exclusions};

const DOCS: &str = "\
No node of the cluster can run an addon that has replicas

The API server accepts the workload, and its pods stay Pending. For CoreDNS, that is a cluster without DNS.

The rule applies the scheduler's hard filters to the nodes of the addon's own cluster. Where the answer depends on a label that is set only at run time, such as the zone, it reports nothing. A DaemonSet that matches no node is no fault here: see `uncovered-nodes`.

The finding is a warning where Karpenter may add other nodes, or where the addon waits for pods that are not among the manifests.

## Example

```yaml
nodeSelector:
  pool: infra
tolerations: # needed as well, if the infra nodes are tainted
- {key: dedicated, value: infra, effect: NoSchedule}
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "unschedulable-addon", level: Level::Error, tier: Tier::Placement, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    // `plan --without` has removed every node, so point at a node of the cluster as it was before.
    if let Some(place) = cluster
        .base
        .as_ref()
        .and_then(|base| base.nodes.first()?.origin.place())
        .filter(|_| cluster.nodes.is_empty() && !cluster.lost_nodes.is_empty())
    {
        let diagnostic = Diagnostic::at(place, "no node is left")
            .effect("no addon can run")
            .help("spread the cluster over more zones");
        found.push(Found::InSource(SourceFault { causes_outage: true, ..SourceFault::new("nodes", diagnostic) }));
    }
    for PlacedAddon { index, manifest, placement } in cluster.placed() {
        let object = &manifest.object;
        if placement.replicas.is_none_or(|replicas| replicas == 0) || !placement.verdicts.exclude_all() {
            continue;
        }
        let excluded = exclusions(cluster.nodes.iter().zip(placement.verdicts.iter()));
        let problem = format!(
            "0 of {} can run it: {}",
            count(cluster.nodes.len(), NodeGroup::noun(&cluster.nodes)),
            reasons(&excluded, cluster)
        );
        let loss = match object.addon.as_ref().and_then(|addon| addon.family.as_deref()) {
            Some("coredns") => ", and the cluster has no DNS",
            _ => "",
        };
        let waits_for_peer = excluded.iter().any(|exclusion| *exclusion.reason == Reason::NoPeer);
        let exception =
            if waits_for_peer { Some("those pods are deployed some other way") } else { cluster.further_nodes };
        let Some(violation) = blame(manifest, cluster, &excluded, problem) else { continue };
        let violation = match exception {
            Some(exception) => {
                violation.effect(format!("its pods stay Pending unless {exception}{loss}")).at_most(Level::Warning)
            }
            None => violation.effect(format!("its pods stay Pending{loss}")),
        };
        found.push(Found::In(index, violation));
    }
}
