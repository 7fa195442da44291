use super::shared::exclusion::{blame, lacks_toleration, reasons};
use super::{Builtin, Check};
use crate::base::words::code;
use crate::catalog::BOOT;
use crate::finding::{Level, RelatedSetting};
use crate::kube::label::show_taint;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::simulate::boot::{Boot, Deadlock, Wait, Why};
use crate::simulate::webhooks::BlockingWebhook;
use crate::simulate::{PlacedAddon, Simulation, exclusions, webhooks};
use crate::yaml::FieldPath;

const DOCS: &str = "\
An addon that a new node needs cannot start until the node is usable

A new node is tainted `not-ready` until its CNI runs and, with a cloud controller, `uninitialized` until that has seen it. The rule starts whatever can start, lifts the taints that those addons lift, and repeats. It reports each circle of addons that wait for one another, once. What only waits for the circle, as CoreDNS does, gets no finding.

An addon waits if it does not tolerate such a taint, if it is not on the host's network, or if it is a cloud controller whose `dnsPolicy` asks for cluster DNS. Cilium also waits for its operator and for the node's address.

It also reports an admission webhook that fails closed on its own server's pods. Where it does so only on the network plugin's, that is a warning.

A running cluster does not show the fault. The next new node, or the next new cluster, does. `addonlint placement --boot` prints the order.

## Example

```yaml
tolerations:
- key: node.kubernetes.io/not-ready
  operator: Exists
  effect: NoExecute # a new node has NoSchedule
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "bootstrap-deadlock", level: Level::Error, tier: Tier::Placement, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let boot = Boot::of(cluster);
    found.extend(boot.deadlocks().into_iter().filter_map(|deadlock| report(cluster, deadlock)));
    found.extend(boot.stranded().filter_map(|(addon, service)| report_stranded(cluster, addon, service)));
    found.extend(webhooks::blocking(cluster).map(report_webhook));
}

fn report_webhook(BlockingWebhook { configuration, webhook, server, blocked }: BlockingWebhook<'_>) -> Found {
    let (server_name, blocked_id) = (server.object.id.name(), &blocked.object.id);
    let line = webhook.get("failurePolicy").or(webhook.get("name")).unwrap_or(webhook);
    let violation = if std::ptr::eq(server, blocked) {
        let problem = format!("this webhook fails closed on the pods of {server_name}, which serve it");
        Violation::silent(line, problem, "once those pods are gone, no pod can be created, not even a new one of them")
    } else {
        let problem =
            format!("this webhook fails closed on the pods of {}, which {server_name} needs", blocked_id.name());
        let effect = "while the webhook is down, a new node gets no network, and so cannot run its server";
        Violation::silent(line, problem, effect).at_most(Level::Warning)
    };
    let help =
        format!("leave out {} with a `namespaceSelector`, or use `failurePolicy: Ignore`", blocked_id.namespace());
    Found::In(configuration, violation.help(help))
}

fn report(cluster: &Simulation, Deadlock { mut cycle, nodes }: Deadlock<'_>) -> Option<Found> {
    let ease_of_change = |wait: &Wait<'_>| match wait.need.why {
        Why::Inherent => 0,
        Why::NotOnHostNetwork => 1,
        Why::Taint(_) => 2,
        Why::DnsPolicy => 3,
    };
    // Start the cycle at the link that is easiest to break, since the finding points there.
    let easiest = (0..cycle.len()).max_by_key(|link| (ease_of_change(&cycle[*link]), cycle[*link].gives))?;
    cycle.rotate_left(easiest);
    let links = (0..cycle.len()).map(|link| describe_wait(&cycle[link], &cycle[(link + 1) % cycle.len()]));
    let problem = links.collect::<Vec<_>>().join("; ");

    let Wait { addon, gives, need } = &cycle[0];
    let pod = addon.manifest.object.pod()?;
    let at = |field: &str, help: &str| {
        let path = FieldPath::parse(field);
        let related =
            RelatedSetting::Fact { manifest: addon.index, field: FieldPath::parse("pod").key(field), value: None };
        Violation {
            related_settings: vec![related],
            ..Violation::new(pod.spec.follow(&path.0).0, &problem).field(path).help(help)
        }
    };
    let mut violation = match &need.why {
        Why::Taint(taint) => lacks_toleration(pod, "tolerations", taint, problem.clone()),
        Why::DnsPolicy => at("dnsPolicy", "use `dnsPolicy: Default`, which is the node's own resolver"),
        Why::NotOnHostNetwork | Why::Inherent => at("hostNetwork", "give it `hostNetwork: true`"),
    };
    // A prediction has both fields wherever its template does.
    if !addon.manifest.is_predicted() && need.why != Why::DnsPolicy {
        violation.unless_supplied(if matches!(need.why, Why::Taint(_)) { "tolerations" } else { "hostNetwork" });
    }
    violation.parts = nodes.iter().map(|node| cluster.nodes[*node].name.clone()).collect();
    Some(Found::In(addon.index, violation.effect(format!("this passes, but {}", BOOT.service[*gives].loss))))
}

fn describe_wait(wait: &Wait<'_>, next: &Wait<'_>) -> String {
    let name = wait.addon.short_name();
    let provider = if next.addon.index == wait.addon.index { "it" } else { next.addon.short_name() };
    let service = &BOOT.service[wait.need.service].name;
    match &wait.need.why {
        Why::Taint(taint) => {
            format!("{name} does not tolerate {}, which stays until {provider} runs", code(&show_taint(taint)))
        }
        Why::NotOnHostNetwork => {
            format!("{name} has no `hostNetwork`, so it needs {service}, which comes only once {provider} runs")
        }
        Why::DnsPolicy => {
            format!("the `dnsPolicy` of {name} asks for {service}, which comes only once {provider} runs")
        }
        Why::Inherent => format!("{name} waits for {service}, which comes only once {provider} runs"),
    }
}

fn report_stranded(cluster: &Simulation, addon: PlacedAddon<'_>, service: usize) -> Option<Found> {
    let excluded = exclusions(cluster.nodes.iter().zip(addon.placement.verdicts.iter()));
    let problem = format!("new nodes wait for it, and no node can run it: {}", reasons(&excluded, cluster));
    let violation = blame(addon.manifest, cluster, &excluded, problem)?;
    Some(Found::In(addon.index, violation.effect(format!("this passes, but {}", BOOT.service[service].loss))))
}
