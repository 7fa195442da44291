use super::shared::replicas;
use super::{Builtin, Check};
use crate::base::words::{count, list};
use crate::finding::{Level, Related};
use crate::kube::Object;
use crate::model::NodeGroup;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::simulate::replicas::{Trial, count as count_replicas};
use crate::simulate::{PlacedAddon, Simulation};
use crate::yaml::FieldPath;

const DOCS: &str = "\
An addon has more replicas than its eligible nodes can hold

Required anti-affinity, a host port, a `DoNotSchedule` spread or the room that other addons leave keeps some replicas Pending. The addon then runs with less redundancy than it was given, and its rollout never completes.

Where cluster-proportional-autoscaler sets the replicas, as for CoreDNS, they are its count for the cluster at its smallest. A kops group offers the room of its largest size. The rule also reports a core addon whose only eligible node group has `minSize: 0`.

## Example

```yaml
spec:
  replicas: 3 # on two nodes, one stays Pending
  template:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector: {matchLabels: {k8s-app: kube-dns}}
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "pending-replicas", level: Level::Warning, tier: Tier::Placement, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    for addon in cluster.placed() {
        let eligible_nodes: Vec<&NodeGroup> =
            addon.placement.verdicts.possible().map(|node| &cluster.nodes[node]).collect();
        if !eligible_nodes.is_empty() {
            let violation = too_many(cluster, addon, &eligible_nodes)
                .or_else(|| may_have_no_node(&addon.manifest.object, &eligible_nodes));
            found.extend(violation.map(|violation| Found::In(addon.index, violation)));
        }
    }
}

fn too_many(cluster: &Simulation, addon: PlacedAddon<'_>, eligible_nodes: &[&NodeGroup]) -> Option<Violation> {
    let PlacedAddon { manifest, placement, .. } = addon;
    let (wanted, mut scheduled) =
        placement.replicas.zip(placement.scheduled).filter(|(wanted, scheduled)| scheduled < wanted)?;
    let alone = count_replicas(cluster, addon, wanted, Trial::OnEmptyNodes);
    // A node that is overfull, or that has no room for even one pod, has a finding of its own.
    if scheduled == 0
        || cluster.eligible_allocations(addon).iter().any(|allocation| cluster.allocations[*allocation].is_overfull())
    {
        scheduled = alone;
    }
    if scheduled == wanted {
        return None;
    }
    let limits = replicas::constraints(addon).unwrap_or_else(|| "its requests".to_owned());
    let beside = if scheduled < alone { " beside the other addons" } else { "" };
    let whose = if placement.autoscaler.is_some() { " that its autoscaler asks for" } else { "" };
    let names = list(eligible_nodes.iter().map(|node| &node.name), "and");
    let problem = format!("only {scheduled} of {wanted} replicas{whose} fit on {names}{beside}, given {limits}");
    let effect = format!("{} will stay Pending", count((wanted - scheduled) as usize, "replica"));

    let object = &manifest.object;
    let at = object.workload.as_ref()?.replicas_node.map_or(object.root(), |node| object.node(node));
    let mut violation = Violation::silent(at, problem, effect);
    if replicas::requires(addon, "podAntiAffinity") || replicas::requires(addon, "podAffinity") {
        violation.fields.push(FieldPath::parse("affinity"));
    }
    violation.related_settings.push(replicas::related(addon));
    violation.related_settings.extend(replicas::group_to_grow(cluster, addon));
    Some(violation.help("lower the replicas, add nodes, or make the constraint a preference"))
}

fn may_have_no_node(object: &Object, eligible_nodes: &[&NodeGroup]) -> Option<Violation> {
    let is_needed = object.addon.as_ref()?.is_core && object.workload.as_ref()?.replicas > Some(0);
    let may_be_empty = eligible_nodes.iter().all(|node| node.size.is_some_and(|size| size.min == 0 && !size.on_demand));
    if !is_needed || !may_be_empty {
        return None;
    }
    let problem =
        format!("only {} can run it, with minSize 0", list(eligible_nodes.iter().map(|node| &node.name), "and"));
    let violation =
        Violation::silent(object.pod()?.spec, problem, "its pods stay Pending while those groups are empty");
    let declared = eligible_nodes.iter().find_map(|node| node.origin.place());
    let related = declared.map(|place| Related { place: place.clone(), label: "this group may be empty".to_owned() });
    Some(Violation { related: related.into_iter().collect(), ..violation.help("raise minSize to 1 or more") })
}
