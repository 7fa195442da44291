//! DaemonSets reserve more of a node than the budget allows
//!
//! Every node pays for every DaemonSet before it runs anything else. The options `cpu` and `memory` are the budget.
const LEVEL = "off";
const OPTIONS = #{ cpu: "1", memory: "1Gi" };

fn check_cluster(c) {
    for name in ["cpu", "memory"] {
        for node in c.nodes {
            let daemons = node.addons.filter(|w| w.kind == "DaemonSet");
            let total = daemons.reduce(|sum, w| sum + w.request(name), quantity(0));
            if total <= option(name) { continue; }
            let largest = daemons.reduce(|most, w| if most == () || w.request(name) > most.request(name) { w } else { most });
            let message = `DaemonSets request ${total} ${name} on ${node.name}, over the budget of ${option(name)}`;
            let advice = #{ effect: "that leaves less for other pods", help: "start with this one, the largest" };
            report(largest.containers[0], `resources.requests.${name}`, advice + #{ message: message });
            break;
        }
    }
}
