//! A named addon is not in the Guaranteed QoS class
//!
//! A pod is Guaranteed when every container has cpu and memory limits equal to its requests. The option `addons` lists workload names or addon families.
const LEVEL = "off";
const OPTIONS = #{ addons: ["coredns"] };

fn check_workload(w) {
    if w.qos == "Guaranteed" || (w.addon !in option("addons") && w.name !in option("addons")) { return; }
    for c in w.all_containers {
        if ["cpu", "memory"].all(|name| c.limit(name) != () && c.limit(name) == c.request(name)) { continue; }
        report(c, "resources", #{
            message: `this makes the pod ${w.qos}, not Guaranteed`,
            effect: "it is killed sooner when its node runs out of memory",
            help: "set cpu and memory limits equal to the requests",
        });
    }
}
