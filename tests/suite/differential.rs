//! Seeded random workloads, judged by addonlint and by a real control plane.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::control_plane::{ControlPlane, seeded, wait_for};
use crate::support::{items, text};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Draws YAML as text, since how a scalar is spelled is part of the case.
struct Draw(Rng);

impl Draw {
    fn new() -> Self {
        Self(seeded())
    }

    /// One of the `|`-separated choices.
    fn one(&mut self, choices: &str) -> String {
        let choices: Vec<&str> = choices.split('|').collect();
        choices[self.0.usize(..choices.len())].to_owned()
    }

    fn mostly(&mut self, usual: &str, odd: &str) -> String {
        let choices = if self.0.usize(..5) == 0 { odd } else { usual };
        self.one(choices)
    }

    fn some(&mut self, most: usize, item: impl Fn(&mut Self) -> String) -> String {
        (0..self.0.usize(1..=most)).map(|_| item(self)).collect::<Vec<_>>().join(", ")
    }

    fn key(&mut self) -> String {
        let odd = format!("on|010|1.10|''|'a b'|A.com/x|a/b/c|a.com/|/x|-a|a_|é|{0}|{0}a|{0}aa.io/x|~", "k".repeat(63));
        self.mostly("pool|kubernetes.io/os|a.b-c/D_e", &odd)
    }

    fn value(&mut self) -> String {
        let odd = format!(
            "yes|n|tRue|1|1e3|1e999|0o17|1_0|1.2.3|2024-01-01|'12:30'|~|'-1'|'a b'|[a]|!!str on|{0}|{0}v",
            "v".repeat(63)
        );
        self.mostly("infra|'true'|''|'4'|A.b_c", &odd)
    }

    fn expression(&mut self) -> String {
        let operator = self.mostly("In|NotIn|Exists|DoesNotExist|Gt|Lt", "in|Equal|''|In|In");
        let values = match self.0.usize(..10) {
            0 => self.one(", values: []|, values: a|, values: null|, value: [a]|"),
            2.. if operator.contains("Exist") => String::new(),
            _ => format!(", values: [{}]", self.some(if operator.ends_with('t') { 1 } else { 2 }, Self::value)),
        };
        format!("{{key: {}, operator: {operator}{values}}}", self.key())
    }

    fn affinity(&mut self) -> String {
        let (weight, expressions) = (self.mostly("1|100", "0|101|'5'|1.0|1.5"), self.some(2, Self::expression));
        let fields = format!(
            "{{key: {}, operator: {}, values: {}}}",
            self.mostly("metadata.name", "name"),
            self.mostly("In|NotIn", "Exists"),
            self.mostly("[w1]", "[W1]|[]|[a, b]")
        );
        let term = self.mostly(
            &format!("{{matchExpressions: [{expressions}]}}"),
            &format!("{{}}|null||{{matchFields: [{fields}]}}|{{matchFields: [{fields}]}}"),
        );
        let scope = self.mostly("", ", namespaces: [a]|, namespaces: [A]|, namespaceSelector: {}|, matchLabelKeys: [a]|, mismatchLabelKeys: ['a b']");
        let pods =
            format!("{{topologyKey: {}, labelSelector: {{matchExpressions: [{expressions}]}}{scope}}}", self.key());
        match (self.0.usize(..5), self.one("podAffinity|podAntiAffinity")) {
            (0 | 1, _) => format!("nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{term}]}}}}"),
            (2, _) => format!("nodeAffinity: {{{PREFERRED}: [{{weight: {weight}, preference: {term}}}]}}"),
            (3, kind) => format!("{kind}: {{{REQUIRED}: [{pods}]}}"),
            (_, kind) => format!("{kind}: {{{PREFERRED}: [{{weight: {weight}, podAffinityTerm: {pods}}}]}}"),
        }
    }

    fn toleration(&mut self) -> String {
        let parts = [
            format!("key: {}", self.key()),
            format!("operator: {}", self.mostly("Equal|Exists", "exists|Gt|''")),
            format!("value: {}", self.value()),
            format!("effect: {}", self.mostly("NoSchedule|NoExecute|PreferNoSchedule", "noschedule|''")),
            self.mostly("", "tolerationSeconds: 5|tolerationSeconds: -1|tolerationSeconds: '5'|Effect: NoSchedule"),
        ];
        format!(
            "{{{}}}",
            parts.into_iter().filter(|part| !part.is_empty() && self.0.usize(..4) > 0).collect::<Vec<_>>().join(", ")
        )
    }

    fn resource(&mut self) -> String {
        let name =
            self.mostly("cpu|memory|ephemeral-storage", "CPU|example.com/gpu|hugepages-2Mi|storage|kubernetes.io/x");
        let quantity = self.mostly("1|70|0.5|100", "|.|.5|5.|+1|-1|-0|010|0x10|1_000|1.2.3| 1")
            + &self.mostly("|m|Mi|M|Gi|k", "MB|mi|K|e3|E|e|Ei|u|n| Mi|e-3|e1.5");
        format!("{name}: {}", self.one(&format!("{quantity}|'{quantity}'")))
    }

    fn admission_case(&mut self, name: &str) -> String {
        let (mut pod, mut resources) = (String::new(), String::new());
        match self.0.usize(..4) {
            0 => {
                pod = format!("nodeSelector: {{{}}},", self.some(2, |draw| format!("{}: {}", draw.key(), draw.value())))
            }
            1 => pod = format!("affinity: {{{}}},", self.affinity()),
            2 => pod = format!("tolerations: [{}],", self.some(2, Self::toleration)),
            _ => {
                resources = format!(
                    "requests: {{{}}}, limits: {{{}}}",
                    self.some(2, Self::resource),
                    self.some(1, Self::resource)
                )
            }
        }
        workload("DaemonSet", name, "", &pod, &format!("resources: {{{resources}}}"))
    }

    /// A workload that selects only nodes of its own, so that cases do not meet.
    fn placement_case(&mut self, name: &str) -> [String; 2] {
        let nodes = (0..self.0.usize(3..=5)).map(|index| {
            let labels = [format!("|{name}-zone: a,|{name}-zone: b,|{name}-zone: c,"), "|pool: a,|pool: b,|pool: '',".into(), "|rank: '2',|rank: '010',|rank: x,".into()].map(|choices| self.one(&choices)).concat();
            let taint = format!("taints: [{{key: {}, effect: {}}}]", self.one("team, value: a|team|node.kubernetes.io/not-ready|node.kubernetes.io/disk-pressure|node.kubernetes.io/network-unavailable"), self.one("NoSchedule|NoExecute|PreferNoSchedule"));
            let (spec, cpu) = (self.one(&format!("|||{taint}|{taint}|unschedulable: true")), self.one("1|2|500m"));
            format!("---\napiVersion: v1\nkind: Node\nmetadata: {{name: {name}-{index}, labels: {{{labels} case: {name}, kubernetes.io/hostname: {name}-{index}}}}}\nspec: {{{spec}}}\nstatus: {{allocatable: {{cpu: {cpu}, memory: 4Gi, pods: 10}}}}\n")
        });
        let nodes: String = nodes.collect();
        let (is_daemon, topology) = (self.0.usize(..3) == 0, self.one(&format!("kubernetes.io/hostname|{name}-zone")));
        let own_pods = format!("topologyKey: {topology}, labelSelector: {{matchLabels: {{app: {name}}}}}");
        let terms = self.some(2, |draw| format!("{{matchExpressions: [{{key: {}}}]}}", draw.one("pool, operator: In, values: [a, b]|pool, operator: NotIn, values: [a]|pool, operator: Exists|rank, operator: DoesNotExist|rank, operator: Gt, values: ['5']|rank, operator: Lt, values: [x]")));
        let (apart, spread) = match self.0.usize(..3) {
            0 if !is_daemon => (format!("podAntiAffinity: {{{REQUIRED}: [{{{own_pods}}}]}},"), String::new()),
            1 if !is_daemon => (
                String::new(),
                format!(
                    "{{{own_pods}, maxSkew: {}, whenUnsatisfiable: DoNotSchedule{}}}",
                    self.one("1|2"),
                    self.one("||, minDomains: 4|, nodeTaintsPolicy: Honor")
                ),
            ),
            _ => Default::default(),
        };
        let pod = format!(
            "nodeSelector: {{case: {name}{}}}, affinity: {{{apart} {}}}, tolerations: [{}], topologySpreadConstraints: [{spread}], hostNetwork: {},",
            self.mostly("", ", pool: a|, pool: ''"),
            self.one(&format!("|nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{terms}]}}}}")),
            self.one("||{operator: Exists}|{key: team}|{key: team, value: a}|{key: team, operator: Exists, effect: NoExecute}|{operator: Exists, effect: NoSchedule}"),
            self.mostly("false", "true"),
        );
        let container = self.one("||ports: [{containerPort: 53}]|ports: [{containerPort: 53, hostPort: 53}]|resources: {requests: {cpu: 600m}}|resources: {limits: {cpu: 400m}}");
        let (kind, replicas) = if is_daemon {
            ("DaemonSet", String::new())
        } else {
            ("Deployment", format!("replicas: {},", self.0.usize(1..=6)))
        };
        [nodes, workload(kind, name, &replicas, &pod, &container)]
    }
}

fn workload(kind: &str, name: &str, spec: &str, pod: &str, container: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: kube-system}}\n\
         spec: {{{spec} selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}},\n  \
         spec: {{{pod} containers: [{{name: main, image: example, {container}}}]}}}}}}\n"
    )
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn admission_agrees_with_a_real_api_server() {
    let (plane, mut draw) = (ControlPlane::start(), Draw::new());
    let cases: Vec<(String, String)> =
        (0..1000).map(|case| format!("c{case}")).map(|name| (draw.admission_case(&name), name)).collect();
    cases.iter().for_each(|(manifest, name)| _ = plane.directory.write(format!("cases/{name}.yaml"), manifest));
    let applied = plane.kubectl("apply --dry-run=server --output name --filename cases");
    let accepted: BTreeSet<&str> =
        applied.stdout.lines().filter_map(|line| line.strip_prefix("daemonset.apps/")).collect();
    let findings = plane.directory.findings("cases");
    let refused: BTreeSet<&str> =
        findings.iter().filter(|it| it["rejected"] == true).map(|it| text(&it["path"])).collect();
    let disputed: Vec<String> = cases
        .iter()
        .filter(|(_, name)| accepted.contains(name.as_str()) == refused.contains(format!("cases/{name}.yaml").as_str()))
        .map(|(manifest, name)| format!("accepted by the server: {}\n{manifest}", accepted.contains(name.as_str())))
        .collect();
    assert!(disputed.is_empty(), "{}", disputed.join("\n"));
    assert!((300..700).contains(&accepted.len()), "{} accepted is too one-sided", accepted.len());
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
        let (name, ours) = (text(&cluster["name"]), &cluster["workloads"][0]);
        let real: Vec<Value> = bound.get(name).into_iter().flatten().map(|node| json!(node)).collect();
        let count = ours["scheduled"].as_u64().map_or(items(&ours["nodes"]).len(), |count| count as usize);
        let case = || {
            ["nodes", "workload"].map(|file| plane.directory.read(&format!("cases/{name}/{file}.yaml"))).join("---\n")
        };
        assert!(
            count == real.len() && real.iter().all(|node| items(&ours["nodes"]).contains(node)),
            "{ours}\nbut the pods are on {real:?}\n{}",
            case()
        );
        *outcomes
            .entry((
                count > 0,
                count == ours["replicas"].as_u64().map_or(items(&cluster["nodes"]).len(), |all| all as usize),
            ))
            .or_insert(0) += 1;
    }
    assert!(
        outcomes.values().sum::<usize>() == 150 && outcomes.values().filter(|cases| **cases >= 10).count() == 3,
        "{outcomes:?}"
    );
}
