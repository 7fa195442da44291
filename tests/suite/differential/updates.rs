//! Whether the API server accepts a change as an update.

use std::collections::BTreeSet;

use super::Draw;
use crate::control_plane::ControlPlane;
use crate::support::text;

const POD: &str = "metadata: {labels: {app: a, tier: b}}, spec: {containers: [{name: main, image: <a|b>}]}";
const SELECTOR: &str = "selector: {<matchLabels: {app: a}|matchLabels: {app: a}, matchExpressions: []|matchLabels: {app: a, tier: b}|matchExpressions: [{key: app, operator: In, values: [a]}]>}";

/// `<a|b>` is a choice, which the update makes anew now and then.
fn kinds() -> Vec<String> {
    let workload = |kind: &str, more: &str| {
        format!("apiVersion: apps/v1, kind: {kind}, spec: {{{more} {SELECTOR}, template: {{{POD}}}}}")
    };
    let rbac = "apiVersion: rbac.authorization.k8s.io/v1";
    vec![
        workload("Deployment", "replicas: <1|2>,"),
        workload("DaemonSet", ""),
        workload("ReplicaSet", ""),
        workload("StatefulSet", "serviceName: <a|b>, <|podManagementPolicy: OrderedReady,|podManagementPolicy: Parallel,>"),
        workload("StatefulSet", "volumeClaimTemplates: [{metadata: {name: <a|b>}, spec: {accessModes: [<ReadWriteOnce|ReadWriteMany>], <|storageClassName: a,> resources: {requests: {storage: <1Gi|1024Mi|2Gi>}}}}],"),
        "apiVersion: batch/v1, kind: Job, spec: {parallelism: <1|2>, completions: 2, template: {spec: {restartPolicy: Never, containers: [{name: main, image: <a|b>, command: [<a|b>], args: [<|a>]}]}}}".to_owned(),
        "apiVersion: v1, kind: Service, spec: {<|clusterIP: None,> ports: [{port: <80|81>}]}".to_owned(),
        "apiVersion: v1, kind: Secret, <|type: Opaque,|type: example.com/a,> <|immutable: true,> data: {a: <YQ==|Yg==>}".to_owned(),
        "apiVersion: v1, kind: ConfigMap, <|immutable: true,|immutable: false,> data: {a: <a|b>}".to_owned(),
        format!("{rbac}, kind: RoleBinding, roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: <Role|ClusterRole>, name: <a|b>}}, subjects: [{{kind: Group, name: <a|b>}}]"),
        format!("{rbac}, kind: ClusterRoleBinding, roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: <a|b>}}"),
        "apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: <a|b>, <|reclaimPolicy: Delete,|reclaimPolicy: Retain,> <|volumeBindingMode: WaitForFirstConsumer,> <|parameters: {type: a},|parameters: {type: b},> allowVolumeExpansion: <true|false>".to_owned(),
        "apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {<|attachRequired: true,|attachRequired: false,> <|volumeLifecycleModes: [Persistent],|volumeLifecycleModes: [Ephemeral],> podInfoOnMount: <true|false>}".to_owned(),
        "apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: <1|2>, <|preemptionPolicy: Never,> description: <a|b>".to_owned(),
        "apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: <a|b>".to_owned(),
        "apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/<a|b>}".to_owned(),
    ]
}

impl Draw {
    fn before_and_after(&mut self, kind: &str, name: &str) -> [String; 2] {
        let mut sides = [(); 2].map(|()| format!("{{metadata: {{name: {name}}}, "));
        for (index, part) in kind.split(['<', '>']).enumerate() {
            let before = if index % 2 == 0 { part.to_owned() } else { self.pick(part) };
            sides[1].push_str(&if index % 2 == 1 && self.0.bool() { self.pick(part) } else { before.clone() });
            sides[0].push_str(&before);
        }
        sides.map(|side| format!("---\n{side}}}\n"))
    }
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn immutable_changes_agree_with_a_real_api_server() {
    let (plane, mut draw, kinds) = (ControlPlane::start(), Draw::new(), kinds());
    let names: Vec<String> = (0..kinds.len() * 30).map(|case| format!("c{case}")).collect();
    for (name, kind) in names.iter().zip(kinds.iter().cycle()) {
        let [before, after] = draw.before_and_after(kind, name);
        plane.directory.write(format!("old/{name}.yaml"), before).write(format!("new/{name}.yaml"), after);
    }
    plane.kubectl("apply --filename old").exits(0);
    let applied = plane.kubectl("apply --output name --filename new");
    let accepted: BTreeSet<&str> = applied.stdout.lines().filter_map(|line| line.rsplit('/').next()).collect();
    let findings = plane.directory.findings("new --base old --only immutable-change");
    let refused: BTreeSet<&str> = findings.iter().map(|finding| text(&finding["object"]["name"])).collect();

    let disputed = names.iter().filter(|name| accepted.contains(name.as_str()) == refused.contains(name.as_str()));
    let describe = |name: &String| {
        let sides = ["old", "new"].map(|side| plane.directory.read(&format!("{side}/{name}.yaml"))).concat();
        format!("accepted by the server: {}\n{sides}", accepted.contains(name.as_str()))
    };
    let disputed: Vec<String> = disputed.map(describe).collect();
    eprintln!("{} of {} updates are refused", names.len() - accepted.len(), names.len());
    assert!(disputed.is_empty(), "{}", disputed.join("\n"));
    assert!((names.len() / 5..names.len() * 4 / 5).contains(&accepted.len()), "too one-sided");
}
