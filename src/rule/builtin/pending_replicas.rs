use super::{Builtin, Check};
use crate::cluster::{Cluster, NodeGroup, Placement};
use crate::finding::{Level, Related};
use crate::kube::Object;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::words::{count, list};
use crate::yaml::FieldPath;

const DOCS: &str = "\
An addon has more replicas than its eligible nodes can hold

Required anti-affinity, a host port, a `DoNotSchedule` spread or the size of the nodes leaves some replicas Pending. The addon then runs with less redundancy than it was given, and its rollout never completes.

A kops group is counted at its largest size. The rule also reports a core addon whose only home is a group with `minSize: 0`.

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
    for (index, manifest, placement) in cluster.placed() {
        let eligible = cluster.nodes.iter().zip(&placement.verdicts).filter(|(_, verdict)| !verdict.is_excluded());
        let homes: Vec<&NodeGroup> = eligible.map(|(node, _)| node).collect();
        if !homes.is_empty() {
            let violation =
                too_many(&manifest.object, placement, &homes).or_else(|| may_have_no_home(&manifest.object, &homes));
            found.extend(violation.map(|violation| Found::In(index, violation)));
        }
    }
}

fn too_many(object: &Object, placement: &Placement, homes: &[&NodeGroup]) -> Option<Violation> {
    let workload = object.workload.as_ref()?;
    let (wanted, scheduled) =
        workload.replicas.zip(placement.scheduled).filter(|(wanted, scheduled)| scheduled < wanted)?;
    let pod = &workload.scheduling;
    let affinity = pod.affinity.as_deref();
    let keeps_apart = affinity
        .and_then(|it| it.pod_anti_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref())
        .is_some();
    let keeps_together = affinity
        .and_then(|it| it.pod_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref())
        .is_some();
    let limits = [
        keeps_apart.then(|| "its required anti-affinity".to_owned()),
        keeps_together.then(|| "its required pod affinity".to_owned()),
        pod.host_port.map(|port| format!("its host port {port}")),
        pod.spread
            .iter()
            .any(|it| it.when_unsatisfiable == "DoNotSchedule")
            .then(|| "its DoNotSchedule spread".to_owned()),
    ];
    let limits = Some(list(limits.into_iter().flatten(), "and"))
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "its requests".to_owned());
    let at = workload.replicas_node.map_or(object.root(), |node| object.node(node));
    let problem = format!(
        "only {scheduled} of {wanted} replicas fit on {}, given {limits}",
        list(homes.iter().map(|node| &node.name), "and")
    );
    let violation = Violation::silent(
        at,
        problem,
        format!("{} will stay Pending", count((wanted - scheduled) as usize, "replica")),
    );
    let fields = (keeps_apart || keeps_together).then(|| FieldPath::parse("affinity")).into_iter().collect();
    Some(Violation { fields, ..violation.help("lower the replicas, add nodes, or make the constraint a preference") })
}

fn may_have_no_home(object: &Object, homes: &[&NodeGroup]) -> Option<Violation> {
    let is_needed = object.addon.as_ref()?.is_core && object.workload.as_ref()?.replicas > Some(0);
    let may_be_empty = homes.iter().all(|node| node.size.is_some_and(|size| size.min == 0 && !size.on_demand));
    let problem = format!("only {} can run it, with minSize 0", list(homes.iter().map(|node| &node.name), "and"));
    let violation =
        Violation::silent(object.pod()?.spec, problem, "its pods stay Pending while those groups are empty");
    let related = homes
        .iter()
        .filter_map(|node| node.spot.as_ref())
        .take(1)
        .map(|spot| Related { location: spot.location(), label: "this group may be empty".to_owned() });
    (is_needed && may_be_empty)
        .then(|| Violation { related: related.collect(), ..violation.help("raise minSize to 1 or more") })
}
