//! CoreDNS has one replica and no autoscaler
//!
//! While that one pod restarts or its node drains, no name resolves.
const LEVEL = "off";

fn check_cluster(c) {
    if c.addons.some(|w| w.addon == "dns-autoscaler") { return; }
    let scalers = c.objects.filter(|o| o.kind == "HorizontalPodAutoscaler");
    for w in c.addons {
        if w.addon != "coredns" || w.replicas != 1 { continue; }
        let name = w.name;
        if scalers.some(|o| o.spec.scaleTargetRef.name == name) { continue; }
        report(w, "spec.replicas", #{
            message: "one replica, and no autoscaler",
            effect: "the cluster has no DNS while that pod restarts",
            help: "run two replicas, or turn on the DNS autoscaler",
        });
    }
}
