//! Whether addons that share nodes leave a pod Pending.

use super::Draw;
use super::stage::{Addon, Stage, is_bound, namespace, node};

impl Draw {
    fn tenant<'a>(&mut self, case: &str, kind: &'a str, name: &'a str) -> Addon<'a> {
        let pool = self.pick("||, pool: a");
        let init = self.mostly(
            "",
            "initContainers: [{name: init, image: example, resources: {requests: {cpu: 700m}}}],|\
             initContainers: [{name: side, image: example, restartPolicy: Always, resources: {requests: {cpu: 200m}}}],|\
             initContainers: [{name: side, image: example, restartPolicy: Always, ports: [{containerPort: 80, hostPort: 80}]}],|\
             initContainers: [{name: init, image: example, ports: [{containerPort: 80, hostPort: 80}]}],",
        );
        let resources = self.pick(
            "|requests: {cpu: 100m}|requests: {cpu: 250m}|requests: {cpu: 500m}|limits: {cpu: 250m}|\
             requests: {cpu: 100m}, limits: {cpu: 2}|requests: {memory: 512Mi}|requests: {memory: 600M}",
        );
        let address = self.pick("||, protocol: UDP|, hostIP: 127.0.0.1|, hostIP: 10.0.0.1|, hostIP: 0.0.0.0");
        let port = self.pick(&format!("||{{containerPort: 53}}|{{containerPort: 53, hostPort: 53{address}}}|{{containerPort: 80, hostPort: 80{address}}}"));
        let is_on_host_network =
            if init.contains("hostPort") { "false".to_owned() } else { self.mostly("false", "true") };
        Addon {
            kind,
            name,
            spec: if kind == "Deployment" { format!("replicas: {},", self.pick("1|1|2|3")) } else { String::new() },
            pod: format!("nodeSelector: {{case: {case}{pool}}}, hostNetwork: {is_on_host_network}, {init}"),
            container: format!("resources: {{{resources}}}, ports: [{port}]"),
        }
    }
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kube-scheduler"]
fn what_stays_pending_agrees_with_a_real_scheduler() {
    let (stage, mut draw) = (Stage::new(100), Draw::new());
    for case in &stage.cases {
        let mut nodes = namespace(case, "");
        for index in 0..draw.0.usize(1..=3) {
            let pool = if index == 0 { "pool: a".to_owned() } else { draw.pick("pool: a|pool: b") };
            let size = format!(
                "cpu: {}, memory: {}, pods: {}",
                draw.pick("1|1|2"),
                draw.pick("1Gi|2Gi"),
                draw.mostly("10", "3")
            );
            nodes.push_str(&node(case, index, &pool, &size));
        }
        stage.write(case, "nodes", &nodes);
        let names = &["one", "two", "three"][..draw.0.usize(1..=3)];
        let daemons: String = names.iter().map(|name| draw.tenant(case, "DaemonSet", name).in_case(case)).collect();
        stage.write(case, "daemons", &daemons);
        stage.write(case, "replicas", &draw.tenant(case, "Deployment", "four").in_case(case));
    }
    // The other way round, a replica might take a place that a DaemonSet needs.
    stage.apply(&(stage.all("nodes") + &stage.all("daemons")));
    stage.settle();
    stage.apply(&stage.all("replicas"));
    let pods = stage.settle();

    let has_pending = pods.iter().map(|(case, pods)| (case, !pods.iter().all(is_bound))).collect();
    stage.agree("overcommitted-node,port-conflict,pending-replicas,unschedulable-addon", &has_pending);
}
