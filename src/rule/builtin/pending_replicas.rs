use super::{Builtin, Check};
use crate::cluster::{Cluster, NodeGroup, PlacedAddon, Placement};
use crate::finding::{Level, Related};
use crate::kube::Object;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::words::{count, list};
use crate::yaml::FieldPath;

const DOCS: &str = "\
An addon has more replicas than its eligible nodes can hold

Required anti-affinity, a host port, a `DoNotSchedule` spread or the size of the nodes leaves some replicas Pending. The addon then runs with less redundancy than it was given, and its rollout never completes.

Where cluster-proportional-autoscaler sets the replicas, as for CoreDNS, they are its count for the cluster at its smallest. A kops group offers the room of its largest size. The rule also reports a core addon whose only home is a group with `minSize: 0`.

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

fn check(cluster: &Cluster, found: &mut Vec<Found>) {
    for PlacedAddon { index, manifest, placement } in cluster.placed() {
        let eligible = cluster.nodes.iter().zip(&placement.verdicts).filter(|(_, verdict)| !verdict.is_excluded());
        let homes: Vec<&NodeGroup> = eligible.map(|(node, _)| node).collect();
        if !homes.is_empty() {
            let violation = too_many(&manifest.object, index, placement, &homes)
                .or_else(|| may_have_no_home(&manifest.object, &homes));
            found.extend(violation.map(|violation| Found::In(index, violation)));
        }
    }
}

fn too_many(object: &Object, index: usize, placement: &Placement, homes: &[&NodeGroup]) -> Option<Violation> {
    let workload = object.workload.as_ref()?;
    let (wanted, scheduled) =
        placement.replicas.zip(placement.scheduled).filter(|(wanted, scheduled)| scheduled < wanted)?;
    let pod = &workload.scheduling;
    let affinity = pod.affinity.as_deref();
    let keeps_apart = affinity
        .and_then(|affinity| {
            affinity.pod_anti_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
        })
        .is_some();
    let keeps_together = affinity
        .and_then(|affinity| {
            affinity.pod_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
        })
        .is_some();
    let mut limits = Vec::new();
    if keeps_apart {
        limits.push("its required anti-affinity".to_owned());
    }
    if keeps_together {
        limits.push("its required pod affinity".to_owned());
    }
    if let Some(port) = pod.host_ports.first() {
        limits.push(format!("its host port {port}"));
    }
    if pod.spread.iter().any(|constraint| constraint.when_unsatisfiable == "DoNotSchedule") {
        limits.push("its DoNotSchedule spread".to_owned());
    }
    let limits = if limits.is_empty() { "its requests".to_owned() } else { list(limits, "and") };
    let at = workload.replicas_node.map_or(object.root(), |node| object.node(node));
    let whose = if placement.autoscaler.is_some() { " that its autoscaler asks for" } else { "" };
    let problem = format!(
        "only {scheduled} of {wanted} replicas{whose} fit on {}, given {limits}",
        list(homes.iter().map(|node| &node.name), "and")
    );
    let violation = Violation::silent(
        at,
        problem,
        format!("{} will stay Pending", count((wanted - scheduled) as usize, "replica")),
    );
    let fields = if keeps_apart || keeps_together { vec![FieldPath::parse("affinity")] } else { Vec::new() };
    let counted_by = Some(placement.autoscaler.unwrap_or(index));
    Some(Violation {
        fields,
        counted_by,
        ..violation.help("lower the replicas, add nodes, or make the constraint a preference")
    })
}

fn may_have_no_home(object: &Object, homes: &[&NodeGroup]) -> Option<Violation> {
    let is_needed = object.addon.as_ref()?.is_core && object.workload.as_ref()?.replicas > Some(0);
    let may_be_empty = homes.iter().all(|node| node.size.is_some_and(|size| size.min == 0 && !size.on_demand));
    if !is_needed || !may_be_empty {
        return None;
    }
    let problem = format!("only {} can run it, with minSize 0", list(homes.iter().map(|node| &node.name), "and"));
    let violation =
        Violation::silent(object.pod()?.spec, problem, "its pods stay Pending while those groups are empty");
    let declared = homes.iter().find_map(|node| node.origin.place());
    let related = declared.map(|place| Related { place: place.clone(), label: "this group may be empty".to_owned() });
    Some(Violation { related: related.into_iter().collect(), ..violation.help("raise minSize to 1 or more") })
}
