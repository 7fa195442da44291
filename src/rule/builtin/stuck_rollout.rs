use super::shared::replicas::{constraints, fixed_count, related, requires};
use super::{Builtin, Check};
use crate::base::words::{count, list};
use crate::finding::{Level, RelatedSetting};
use crate::kube::PodCount;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::simulate::replicas::{self, Trial};
use crate::simulate::{PlacedAddon, Simulation};
use crate::yaml::{FieldPath, Node};

const DOCS: &str = "\
An addon's next rolling update can neither place a new pod nor remove an old one

A Deployment's `maxUnavailable` is 25% by default and rounds down, so with up to three replicas it is 0. The new pod must then run before an old one goes. If anti-affinity, a host port, a spread or the size of the nodes leaves no further place, the update waits for ever, and the old version keeps running.

A DaemonSet with `maxSurge` starts the new pod beside the old one, and sticks if both cannot be on one node.

Where the strategy has no setting, delete an old pod during the update, or add a node that the addon can use.

## Example

```yaml
replicas: 2 # with anti-affinity, on two nodes
strategy:
  rollingUpdate:
    maxUnavailable: 1 # add this
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "stuck-rollout", level: Level::Warning, tier: Tier::Placement, docs: DOCS },
    check: Check::Cluster(check),
};

const EFFECT: &str = "its next update waits for ever, with the new pod Pending";

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    for addon in cluster.running_addons().filter(|addon| !addon.placement.verdicts.exclude_all()) {
        let Some(spec) = addon.manifest.object.root().get("spec") else { continue };
        let violation = match addon.manifest.object.id.kind.as_str() {
            "Deployment" => of_deployment(cluster, addon, spec),
            "DaemonSet" => of_daemon_set(cluster, addon, spec),
            _ => None,
        };
        found.extend(violation.map(|violation| Found::In(addon.index, violation)));
    }
}

/// Whether an update may remove an old pod before the new one runs. Mirrors `ResolveFenceposts` in
/// the Deployment controller.
fn may_remove_first(spec: Node<'_>, replicas: u32) -> Option<bool> {
    if spec.str_at(&["strategy", "type"]) == Some("Recreate") {
        return Some(true);
    }
    let bound = |name| spec.dig(&["strategy", "rollingUpdate", name]).map_or(Some(PodCount::Percent(25)), PodCount::of);
    Some(bound("maxUnavailable")?.rounded_down(replicas) > 0 || bound("maxSurge")?.rounded_up(replicas) == 0)
}

fn of_deployment(cluster: &Simulation, addon: PlacedAddon<'_>, spec: Node<'_>) -> Option<Violation> {
    let wanted = addon.placement.replicas.filter(|wanted| *wanted > 0)?;
    // With a replica Pending already, `pending-replicas` has the cause.
    if addon.placement.scheduled != Some(wanted) || may_remove_first(spec, wanted)? {
        return None;
    }
    // Nodes that are added on demand make room, unless the addon must run on the control plane.
    if cluster.further_nodes.is_some()
        && addon.placement.verdicts.possible().any(|node| !cluster.nodes[node].is_control_plane())
    {
        return None;
    }
    if replicas::count(cluster, addon, wanted + 1, Trial::Update) > wanted
        || addon.manifest.is_unknown("strategy")
        || fixed_count(cluster, addon.index).is_none()
        || cluster.eligible_allocations(addon).iter().any(|allocation| cluster.allocations[*allocation].is_overfull())
    {
        return None;
    }
    let written = spec.dig(&["strategy", "rollingUpdate", "maxUnavailable"]);
    let why = match written {
        Some(written) if written.text() == "0" => "maxUnavailable is 0".to_owned(),
        Some(written) => format!("maxUnavailable, {}, rounds down to 0", written.text()),
        None => "the default maxUnavailable, 25%, rounds down to 0".to_owned(),
    };
    let problem = format!(
        "there is room for just its {} on {}, given {}, and {why}",
        count(wanted as usize, "replica"),
        list(addon.placement.verdicts.possible().map(|node| &cluster.nodes[node].name), "and"),
        constraints(addon).unwrap_or_else(|| "its requests".to_owned())
    );
    let mut violation = Violation::silent(written.or(spec.get("replicas")).unwrap_or(spec), problem, EFFECT);
    if requires(addon, "podAntiAffinity") {
        violation.fields.push(FieldPath::parse("affinity"));
    }
    violation.related_settings = vec![
        RelatedSetting::Fact { manifest: addon.index, field: FieldPath::parse("strategy"), value: None },
        related(addon),
    ];
    Some(violation.help(match addon.manifest.installer {
        Some(_) => "add a node that it can use, or delete an old pod during each update",
        None => "set `strategy.rollingUpdate.maxUnavailable: 1`, or add a node that it can use",
    }))
}

fn of_daemon_set(cluster: &Simulation, addon: PlacedAddon<'_>, spec: Node<'_>) -> Option<Violation> {
    let surge = spec.dig(&["updateStrategy", "rollingUpdate", "maxSurge"])?;
    if PodCount::of(surge)?.is_zero() || spec.str_at(&["updateStrategy", "type"]) == Some("OnDelete") {
        return None;
    }
    let obstacle = if let Some(port) = addon.placement.pod.host_ports.first() {
        format!("holds the host port {port}")
    } else if replicas::repels_its_successor(addon) {
        "repels it by anti-affinity".to_owned()
    } else {
        let with_addon = cluster
            .allocations
            .iter()
            .filter(|allocation| allocation.pod_requests.iter().any(|request| request.manifest == addon.index));
        let mut healthy = with_addon.filter(|allocation| !allocation.is_overfull());
        let allocation = healthy.find(|allocation| allocation.room_for(addon) == 1)?;
        format!("leaves too little {} on {}", allocation.scarcest(addon)?.0, cluster.nodes[allocation.nodes[0]].name)
    };
    let problem = format!("with maxSurge the new pod starts beside the old one, which {obstacle}");
    let mut violation = Violation::silent(surge, problem, EFFECT).help("use `maxSurge: 0` and `maxUnavailable: 1`");
    violation.related_settings.push(RelatedSetting::Fact {
        manifest: addon.index,
        field: FieldPath::parse("updateStrategy"),
        value: None,
    });
    Some(violation)
}
