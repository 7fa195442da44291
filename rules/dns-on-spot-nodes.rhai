//! CoreDNS can run on spot nodes
//!
//! The cloud may take several spot nodes back at once, and all of DNS with them. The option `labels` lists the `key=value` labels that mark a spot node.
const LEVEL = "off";
const OPTIONS = #{ labels: [
    "node-role.kubernetes.io/spot-worker=true", "karpenter.sh/capacity-type=spot", "cloud.google.com/gke-spot=true",
    "eks.amazonaws.com/capacityType=SPOT", "kubernetes.azure.com/scalesetpriority=spot",
] };

fn check_cluster(c) {
    for w in c.addons.filter(|w| w.addon == "coredns") {
        for node in w.nodes {
            if !option("labels").some(|label| node.label(label.split("=")[0]) == label.split("=")[1]) { continue; }
            let effect = "DNS may go down when the cloud takes spot nodes back";
            let help = "keep it off them with a node affinity, or taint them";
            report(w.pod, "affinity", #{ message: `it can run on the spot node ${node.name}`, effect: effect, help: help });
            break;
        }
    }
}
