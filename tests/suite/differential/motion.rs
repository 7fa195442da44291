//! Whether a rollout moves, and whether a drain may evict a pod.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::stage::{Addon, Stage, is_bound, namespace, node};
use super::{Draw, REQUIRED};
use crate::support::text;

impl Draw {
    fn moving_addon(&mut self, case: &str, nodes: usize) -> Addon<'static> {
        let topology = self.pick("kubernetes.io/hostname|kubernetes.io/hostname|zone");
        let revisions = self.mostly("", ", matchLabelKeys: [pod-template-hash]");
        let own_pods = format!("topologyKey: {topology}, labelSelector: {{matchLabels: {{app: main}}}}{revisions}");
        let mut addon = Addon { kind: "Deployment", name: "main", ..Addon::default() };
        addon.pod = format!("nodeSelector: {{case: {case}}},");
        addon.container = self.pick("||ports: [{containerPort: 53, hostPort: 53}]|resources: {requests: {cpu: 600m}}|resources: {requests: {cpu: 500m}}");
        if self.0.usize(..5) == 0 {
            addon.kind = "DaemonSet";
            addon.spec = self.pick("|updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},|updateStrategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}},");
            return addon;
        }
        addon.pod.push_str(&self.pick(&format!(
            "|affinity: {{podAntiAffinity: {{{REQUIRED}: [{{{own_pods}}}]}}}},|\
             topologySpreadConstraints: [{{{own_pods}, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, minDomains: 5}}],"
        )));
        let strategy = self.pick(
            "|||type: Recreate|rollingUpdate: {maxUnavailable: 0}|rollingUpdate: {maxUnavailable: 1}|\
             rollingUpdate: {maxUnavailable: 40%}|rollingUpdate: {maxSurge: 0}|rollingUpdate: {maxSurge: 100%}",
        );
        let replicas = if self.0.usize(..4) == 0 { self.0.usize(1..=4) } else { nodes };
        addon.spec = format!("replicas: {replicas}, strategy: {{{strategy}}},");
        addon
    }

    fn budget(&mut self, case: &str, name: &str) -> String {
        let selector = self
            .mostly("selector: {matchLabels: {app: main}},", "selector: {},||selector: {matchLabels: {app: other}},");
        let bound = self.pick(
            "|minAvailable: 0|minAvailable: 1|minAvailable: 2|minAvailable: 50%|minAvailable: 66%|minAvailable: 67%|\
             minAvailable: 100%|maxUnavailable: 0|maxUnavailable: 1|maxUnavailable: 1|maxUnavailable: 1%|maxUnavailable: 50%",
        );
        format!(
            "---\napiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {{name: {name}, namespace: {case}}}\nspec: {{{selector} {bound}}}\n"
        )
    }
}

fn may_evict(stage: &Stage, pod: &Value) -> bool {
    let (namespace, name) = (text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"]));
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
    stage.plane.directory.write("eviction.json", eviction.to_string());
    let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction?dryRun=All");
    let answer = stage.plane.kubectl(&format!("create --raw {path} --filename eviction.json"));
    assert!(answer.status == 0 || answer.stderr.to_lowercase().contains("disruption"), "{answer:?}");
    answer.status == 0
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kube-scheduler"]
fn evictions_and_rollouts_agree_with_a_real_control_plane() {
    let (stage, mut draw) = (Stage::new(120), Draw::new());
    for case in &stage.cases {
        let count = draw.0.usize(1..=4);
        let nodes = (0..count)
            .map(|index| node(case, index, &draw.pick("zone: a|zone: b|zone: c"), "cpu: 1, memory: 1Gi, pods: 10"));
        stage.write(case, "nodes", &(namespace(case, "") + &nodes.collect::<String>()));
        stage.write(case, "addon", &draw.moving_addon(case, count).in_case(case));
        let second = if draw.0.usize(..8) == 0 { draw.budget(case, "second") } else { String::new() };
        stage.write(case, "budgets", &(draw.budget(case, "first") + &second));
    }
    stage.apply(&["nodes", "addon", "budgets"].map(|file| stage.all(file)).concat());
    let before = stage.settle();

    let mut is_blocked = BTreeMap::new();
    for (case, pods) in &before {
        let is_drained = |pod: &&Value| is_bound(pod) && pod["metadata"]["ownerReferences"][0]["kind"] != "DaemonSet";
        is_blocked.insert(case, pods.iter().find(is_drained).is_some_and(|pod| !may_evict(&stage, pod)));
    }
    stage.agree("blocked-drain", &is_blocked);

    stage.apply(&stage.all("addon").replace("revision: old", "revision: new"));
    let after = stage.settle();
    let is_old = |pod: &Value| pod["metadata"]["annotations"]["revision"] == "old";
    // Where a pod was Pending to begin with, that is the finding.
    let healthy = after.iter().filter(|(case, _)| before[*case].iter().all(is_bound));
    stage.agree("stuck-rollout", &healthy.map(|(case, pods)| (case, pods.iter().any(is_old))).collect());
}
