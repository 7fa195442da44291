//! A core addon, or one that each node needs, has no critical priority class
//!
//! Without one, the addon cannot preempt other pods on a full cluster, and the kubelet may evict it.
const LEVEL = "off";

fn check_workload(w) {
    let is_needed = w.is_core || (w.is_needed_on_each_node && !w.is_static);
    if is_needed && w.pod.priorityClassName !in ["system-node-critical", "system-cluster-critical"] {
        report(w.pod, "priorityClassName", #{
            message: "its priority class is not critical",
            effect: "on a full cluster it stays Pending, or is evicted",
            help: "use system-node-critical for a DaemonSet, else system-cluster-critical",
        });
    }
}
