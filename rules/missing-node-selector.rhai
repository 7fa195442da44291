//! A core addon has no nodeSelector, or can land on a Windows node
//!
//! calico, coredns, dns-autoscaler and nodelocaldns run only on Linux. With neither a nodeSelector nor a required node affinity, nothing keeps them off a Windows node, where their pods never start. Where the cluster's nodes are known, the rule also reports a selector that lets a Windows node through.
//!
//! The level drops by one where kops or kubespray has no setting for the selector.
//!
//! ## Example
//!
//! ```yaml
//! nodeSelector:
//!   kubernetes.io/os: linux
//! ```
const LEVEL = "warning";

fn is_steered(pod) {
    !pod.nodeSelector.is_empty()
        || pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution != ()
        || pod.nodeName != ()
}

fn complain(w, message, effect) {
    let help = "select `kubernetes.io/os: linux`";
    report(w.pod, "nodeSelector", #{ message: message, effect: effect, help: help, fields: ["affinity"] });
}

fn check_workload(w) {
    if w.is_core && !is_steered(w.pod) {
        complain(w, "no nodeSelector and no required node affinity", "it can land on a Windows node, where it never starts");
    }
}

fn check_cluster(c) {
    for w in c.addons {
        if !w.is_core || !is_steered(w.pod) || w.nodes.is_empty() { continue; }
        let windows = w.nodes.filter(|node| node.label("kubernetes.io/os") == "windows");
        let is_for_windows = w.pod.nodeSelector["kubernetes.io/os"] == "windows" || w.name.contains("windows");
        if !windows.is_empty() && !is_for_windows {
            complain(w, `it can land on the Windows node ${windows[0].name}`, "its pod never starts there");
        }
    }
}
