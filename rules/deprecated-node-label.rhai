//! An addon selects on a node label that Kubernetes deprecated or no longer sets
//!
//! A deprecated label is no alias: the node needs that very label. The beta labels are still set, but may go in any release. kops and kubeadm have not set `node-role.kubernetes.io/master` since Kubernetes 1.24, so a selector on it matches no newer node.
//!
//! The rule reads the nodeSelector, node affinity and topology keys. It passes an affinity in which another term covers the new label.
//!
//! ## Example
//!
//! ```yaml
//! nodeSelector:
//!   beta.kubernetes.io/os: linux # write kubernetes.io/os
//! ```
const LEVEL = "warning";

const MASTER = "node-role.kubernetes.io/master";
const SUCCESSORS = #{
    "beta.kubernetes.io/arch": "kubernetes.io/arch",
    "beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type",
    "beta.kubernetes.io/os": "kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "node-role.kubernetes.io/master": "node-role.kubernetes.io/control-plane",
};

// `edit` is how `fix` writes the new label: "rename" for a key, "value" for a value.
fn complain(parent, field, label, edit) {
    let finding = #{ help: "use `" + SUCCESSORS[label] + "`" };
    if label == MASTER {
        finding.message = "the label `" + label + "` is no longer set";
        finding.effect = "this passes, but no node has had it since Kubernetes 1.24";
    } else {
        finding.message = "the label `" + label + "` is deprecated";
        finding.effect = "this passes, but matches no node once Kubernetes stops setting it";
        finding[edit] = SUCCESSORS[label];
    }
    report(parent, field, finding);
}

fn is_deprecated(label) {
    (label.contains("beta.") || label == MASTER) && label in SUCCESSORS
}

fn check_terms(terms) {
    let keys = [];
    for term in terms {
        for expression in term.matchExpressions { keys.push(expression.key); }
    }
    for term in terms {
        for expression in term.matchExpressions {
            if is_deprecated(`${expression.key}`) && SUCCESSORS[expression.key] !in keys {
                complain(expression, "key", expression.key, "value");
            }
        }
    }
}

fn check_topology(term) {
    if is_deprecated(`${term.topologyKey}`) { complain(term, "topologyKey", term.topologyKey, "value"); }
}

fn check_workload(w) {
    if !w.is_addon { return; }
    let pod = w.pod;
    for label in pod.nodeSelector.keys() {
        if is_deprecated(label) { complain(pod.nodeSelector, label, label, "rename"); }
    }
    for constraint in pod.topologySpreadConstraints { check_topology(constraint); }

    let affinity = pod.affinity;
    if affinity == () { return; }
    check_terms(affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms);
    let preferences = [];
    for weighted in affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution {
        preferences.push(weighted.preference);
    }
    check_terms(preferences);
    for between_pods in [affinity.podAffinity, affinity.podAntiAffinity] {
        for term in between_pods.requiredDuringSchedulingIgnoredDuringExecution { check_topology(term); }
        for weighted in between_pods.preferredDuringSchedulingIgnoredDuringExecution {
            check_topology(weighted.podAffinityTerm);
        }
    }
}
