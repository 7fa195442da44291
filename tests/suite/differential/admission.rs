//! Whether the pods of an accepted workload are admitted.

use super::Draw;
use super::stage::{Addon, Stage, namespace};

const REPLICAS: usize = 2;
const RESTRICTED_POD: &str = "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},";
const RESTRICTED_CONTAINER: &str = "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}";

fn policy(kind: &str, case: &str, spec: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: policy, namespace: {case}}}\nspec: {{{spec}}}\n")
}

impl Draw {
    fn sized_container(&mut self) -> String {
        let resources = self.pick(
            "|requests: {cpu: 100m}|requests: {cpu: 300m}|requests: {cpu: 100m, memory: 64Mi}|limits: {cpu: 200m}|\
             requests: {cpu: 100m}, limits: {cpu: 400m}|requests: {cpu: 200m}, limits: {cpu: 200m, memory: 128Mi}",
        );
        format!("resources: {{{resources}}}")
    }

    fn limit_range(&mut self, case: &str) -> String {
        let limits = self.pick(
            "type: Container, default: {cpu: 200m}|type: Container, defaultRequest: {cpu: 250m, memory: 32Mi}|\
             type: Container, max: {cpu: 200m}|type: Container, min: {cpu: 200m}|type: Container, max: {memory: 64Mi}|\
             type: Container, maxLimitRequestRatio: {cpu: 2}|type: Pod, max: {cpu: 300m}|type: Pod, min: {cpu: 150m}",
        );
        policy("LimitRange", case, &format!("limits: [{{{limits}}}]"))
    }

    fn quota(&mut self, case: &str) -> String {
        let spec = self.pick(
            "hard: {requests.cpu: 400m}|hard: {cpu: 1}|hard: {limits.cpu: 1}|hard: {requests.memory: 1Gi}|hard: {pods: 1}|\
             hard: {pods: 2}|hard: {pods: 0}, scopes: [BestEffort]|hard: {limits.memory: 1Gi}, scopes: [Terminating]|\
             hard: {requests.cpu: 200m}, scopes: [NotBestEffort]|\
             hard: {pods: 0}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}]}",
        );
        policy("ResourceQuota", case, &spec)
    }

    /// Returns the policies, and fills in the addon that they are to judge.
    fn policies(&mut self, case: &str, addon: &mut Addon<'_>) -> String {
        let kind = self.pick("limits|quota|both|security|security|class");
        if kind == "security" {
            addon.pod = self.pick(&format!("|{RESTRICTED_POD}|{RESTRICTED_POD}"));
            addon.pod.push_str(&self.mostly("", "hostNetwork: true,|hostPID: true,|volumes: [{name: a, hostPath: {path: /a}}],|volumes: [{name: a, nfs: {server: a, path: /a}}],"));
            addon.container = self.pick(&format!(
                "|{RESTRICTED_CONTAINER}|{RESTRICTED_CONTAINER}|securityContext: {{privileged: true}}|ports: [{{containerPort: 53, hostPort: 53}}]|\
                 securityContext: {{capabilities: {{add: [NET_ADMIN]}}}}|securityContext: {{capabilities: {{add: [NET_BIND_SERVICE]}}, runAsUser: 0}}"
            ));
            let label = self.mostly("enforce: baseline|enforce: restricted", "enforce: privileged|warn: restricted");
            return namespace(case, &format!("pod-security.kubernetes.io/{label}"));
        }
        if kind == "class" {
            let (class, pool) = (self.mostly(case, "absent"), self.pick("pool: a|pool: b|rank: b"));
            addon.pod = format!("runtimeClassName: {class}, nodeSelector: {{{pool}}},");
            let class = format!(
                "---\napiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {{name: {case}}}\nhandler: any\nscheduling: {{nodeSelector: {{pool: a}}}}\n"
            );
            return namespace(case, "") + &class;
        }
        addon.container = self.sized_container();
        let init = format!("initContainers: [{{name: init, image: example, {}}}],", self.sized_container());
        addon.pod = self.pick(&format!("||priorityClassName: system-cluster-critical,|{init}"));
        let limit_range = if kind == "quota" { String::new() } else { self.limit_range(case) };
        let quota = if kind == "limits" { String::new() } else { self.quota(case) };
        namespace(case, "") + &limit_range + &quota
    }
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kube-scheduler"]
fn refused_pods_agree_with_a_real_control_plane() {
    let (stage, mut draw) = (Stage::new(150), Draw::new());
    for case in &stage.cases {
        let spec = format!("replicas: {REPLICAS},");
        let mut addon = Addon { kind: "Deployment", name: "main", spec, ..Addon::default() };
        stage.write(case, "policies", &draw.policies(case, &mut addon));
        stage.write(case, "addon", &addon.in_case(case));
    }
    stage.apply(&stage.all("policies"));
    stage.settle();
    stage.apply(&stage.all("addon"));
    let pods = stage.settle();
    stage.agree("rejected-pods", &pods.iter().map(|(case, pods)| (case, pods.len() < REPLICAS)).collect());
}
