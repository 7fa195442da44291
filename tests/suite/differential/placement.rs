//! Where the scheduler puts the pods of one workload.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Draw, REQUIRED, workload};
use crate::control_plane::{ControlPlane, wait_for};
use crate::support::{items, text};

impl Draw {
    /// A workload that selects only nodes of its own, so that cases do not meet.
    fn placement_case(&mut self, name: &str) -> [String; 2] {
        let nodes = (0..self.0.usize(3..=5)).map(|index| {
            let labels = [format!("|{name}-zone: a,|{name}-zone: b,|{name}-zone: c,"), "|pool: a,|pool: b,|pool: '',".into(), "|rank: '2',|rank: '010',|rank: x,".into()].map(|choices| self.pick(&choices)).concat();
            let taint = format!("taints: [{{key: {}, effect: {}}}]", self.pick("team, value: a|team|node.kubernetes.io/not-ready|node.kubernetes.io/disk-pressure|node.kubernetes.io/network-unavailable"), self.pick("NoSchedule|NoExecute|PreferNoSchedule"));
            let (spec, cpu) = (self.pick(&format!("|||{taint}|{taint}|unschedulable: true")), self.pick("1|2|500m"));
            format!("---\napiVersion: v1\nkind: Node\nmetadata: {{name: {name}-{index}, labels: {{{labels} case: {name}, kubernetes.io/hostname: {name}-{index}}}}}\nspec: {{{spec}}}\nstatus: {{allocatable: {{cpu: {cpu}, memory: 4Gi, pods: 10}}}}\n")
        });
        let nodes: String = nodes.collect();
        let (is_daemon, topology) = (self.0.usize(..3) == 0, self.pick(&format!("kubernetes.io/hostname|{name}-zone")));
        let own_pods = format!("topologyKey: {topology}, labelSelector: {{matchLabels: {{app: {name}}}}}");
        let terms = self.some(2, |draw| format!("{{matchExpressions: [{{key: {}}}]}}", draw.pick("pool, operator: In, values: [a, b]|pool, operator: NotIn, values: [a]|pool, operator: Exists|rank, operator: DoesNotExist|rank, operator: Gt, values: ['5']|rank, operator: Lt, values: [x]")));
        let (apart, spread) = match self.0.usize(..3) {
            0 if !is_daemon => (format!("podAntiAffinity: {{{REQUIRED}: [{{{own_pods}}}]}},"), String::new()),
            1 if !is_daemon => (
                String::new(),
                format!(
                    "{{{own_pods}, maxSkew: {}, whenUnsatisfiable: DoNotSchedule{}}}",
                    self.pick("1|2"),
                    self.pick("||, minDomains: 4|, nodeTaintsPolicy: Honor")
                ),
            ),
            _ => Default::default(),
        };
        let pod = format!(
            "nodeSelector: {{case: {name}{}}}, affinity: {{{apart} {}}}, tolerations: [{}], topologySpreadConstraints: [{spread}], hostNetwork: {},",
            self.mostly("", ", pool: a|, pool: ''"),
            self.pick(&format!("|nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{terms}]}}}}")),
            self.pick("||{operator: Exists}|{key: team}|{key: team, value: a}|{key: team, operator: Exists, effect: NoExecute}|{operator: Exists, effect: NoSchedule}"),
            self.mostly("false", "true"),
        );
        let container = self.pick("||ports: [{containerPort: 53}]|ports: [{containerPort: 53, hostPort: 53}]|resources: {requests: {cpu: 600m}}|resources: {limits: {cpu: 400m}}");
        let (kind, replicas) = if is_daemon {
            ("DaemonSet", String::new())
        } else {
            ("Deployment", format!("replicas: {},", self.0.usize(1..=6)))
        };
        [nodes, workload(kind, name, &replicas, &pod, &container)]
    }
}

/// The node of each pod, by workload, once the scheduler has answered for all that were made.
fn bindings(plane: &ControlPlane) -> Option<BTreeMap<String, Vec<String>>> {
    let all = plane.kubectl("get daemonsets,deployments,pods --namespace kube-system --output json").json();
    let (mut bound, mut unanswered) = (BTreeMap::<String, Vec<String>>::new(), 0);
    for object in items(&all["items"]) {
        if object["kind"] == "Pod" {
            unanswered -= i64::from(!items(&object["status"]["conditions"]).is_empty());
            bound
                .entry(text(&object["metadata"]["labels"]["app"]).to_owned())
                .or_default()
                .extend(object["spec"]["nodeName"].as_str().map(str::to_owned));
        } else {
            object["status"]["observedGeneration"].as_i64()?;
            unanswered += object["spec"]["replicas"].as_i64().or(object["status"]["desiredNumberScheduled"].as_i64())?;
        }
    }
    (unanswered == 0).then_some(bound)
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kube-scheduler"]
fn placement_agrees_with_a_real_scheduler() {
    let (mut plane, mut draw) = (ControlPlane::start(), Draw::new());
    for name in (0..150).map(|case| format!("c{case}")) {
        let [nodes, workload] = draw.placement_case(&name);
        plane
            .directory
            .write(format!("cases/{name}/nodes.yaml"), nodes)
            .write(format!("cases/{name}/workload.yaml"), workload);
    }
    plane.kubectl("create --recursive --filename cases").exits(0);
    plane.start_scheduling();
    // A pod that was turned away is tried again within 10 s of another's binding.
    let (mut last, mut unchanged) = (None, 0);
    let bound = wait_for("the pods to settle", || {
        let now = bindings(&plane);
        unchanged = if std::mem::replace(&mut last, now.clone()) == now { unchanged + 1 } else { 0 };
        now.filter(|_| unchanged >= 5)
    });

    let predicted = plane.directory.run("placement --format json cases").exits(0).json();
    let mut outcomes = BTreeMap::new();
    for cluster in items(&predicted["clusters"]) {
        let (name, simulated) = (text(&cluster["name"]), &cluster["workloads"][0]);
        let real: Vec<Value> = bound.get(name).into_iter().flatten().map(|node| json!(node)).collect();
        let count = simulated["scheduled"].as_u64().map_or(items(&simulated["nodes"]).len(), |count| count as usize);
        let case = || {
            ["nodes", "workload"].map(|file| plane.directory.read(&format!("cases/{name}/{file}.yaml"))).join("---\n")
        };
        assert!(
            count == real.len() && real.iter().all(|node| items(&simulated["nodes"]).contains(node)),
            "{simulated}\nbut the pods are on {real:?}\n{}",
            case()
        );
        *outcomes
            .entry((
                count > 0,
                count == simulated["replicas"].as_u64().map_or(items(&cluster["nodes"]).len(), |all| all as usize),
            ))
            .or_insert(0) += 1;
    }
    assert!(
        outcomes.values().sum::<usize>() == 150 && outcomes.values().filter(|cases| **cases >= 10).count() == 3,
        "{outcomes:?}"
    );
}
