//! Clusters that are drawn at random, for the property tests.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Sandbox, text};

pub const CASES: usize = 60;
const ROLE: &str = "node-role.kubernetes.io/control-plane";

/// What a user sets, in a spec or an inventory alike.
#[derive(Clone, PartialEq)]
pub struct Choices {
    pub pool: &'static str,
    pub taint: Option<&'static str>,
    pub wanted_pool: Option<&'static str>,
    pub tolerated: Option<&'static str>,
    pub memory: Option<&'static str>,
    /// Only a spec has them: that of the control plane, then that of the workers.
    pub machine_types: [&'static str; 2],
}

impl Choices {
    pub fn draw(random: &mut Rng) -> Self {
        let mut pick = |options: &[Option<&'static str>]| options[random.usize(..options.len())];
        Self {
            pool: pick(&[Some("apps"), Some("system")]).unwrap(),
            taint: pick(&[None, Some("batch"), Some("db")]),
            wanted_pool: pick(&[None, Some("apps"), Some("system")]),
            tolerated: pick(&[None, Some("batch"), Some("db")]),
            memory: pick(&[None, Some("90Mi"), Some("90MB"), Some("1Gi")]),
            machine_types: [(); 2].map(|()| pick(&[Some("t2.micro"), Some("t3.small"), Some("m5.xlarge")]).unwrap()),
        }
    }

    /// No render records a machine type.
    pub fn renders_like(&self, other: &Self) -> bool {
        Self { machine_types: other.machine_types, ..self.clone() } == *other
    }

    fn taints(&self) -> Value {
        self.taint.iter().map(|key| format!("{key}:NoSchedule")).collect()
    }

    fn tolerations(&self) -> Option<Value> {
        self.tolerated.map(|key| json!([{"key": key, "operator": "Exists"}]))
    }

    fn affinity(&self) -> Option<Value> {
        let term = json!({"matchExpressions": [{"key": "pool", "operator": "In", "values": [self.wanted_pool?]}]});
        Some(json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}))
    }

    pub fn write_source(&self, sandbox: &Sandbox, directory: &str, is_kops: bool) {
        if is_kops {
            let object = |kind, name, spec| json!({"apiVersion": "kops.k8s.io/v1alpha2", "kind": kind, "metadata": {"name": name}, "spec": spec});
            let dns =
                json!({"memoryRequest": self.memory, "tolerations": self.tolerations(), "affinity": self.affinity()});
            let [of_control_plane, of_workers] = self.machine_types;
            let workers =
                json!({"machineType": of_workers, "nodeLabels": {"pool": self.pool}, "taints": self.taints()});
            let objects = [
                object(
                    "Cluster",
                    directory,
                    json!({"cloudProvider": "aws", "kubeDNS": dns, "kubeAPIServer": {"cpuRequest": "900m"}}),
                ),
                object("InstanceGroup", "cp", json!({"role": "Master", "machineType": of_control_plane})),
                object("InstanceGroup", "w", workers),
            ];
            sandbox.write(
                format!("{directory}/cluster.yaml"),
                objects.map(|object| format!("---\n{object:#}\n")).concat(),
            );
            return;
        }
        let mut variables = json!({
            "dns_memory_requests": self.memory,
            "dns_extra_tolerations": self.tolerations(),
            "coredns_deployment_nodeselector": self.wanted_pool.map(|pool| format!("pool: {pool}")),
        });
        variables.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let of_workers = json!({"node_labels": {"pool": self.pool}, "node_taints": self.taints()});
        sandbox
            .write(format!("{directory}/hosts.ini"), "[kube_control_plane]\ncp\n[kube_node]\nw\n")
            .write(format!("{directory}/group_vars/k8s_cluster.json"), variables.to_string())
            .write(format!("{directory}/group_vars/kube_node.json"), of_workers.to_string());
    }

    /// As the distribution's templates do it.
    pub fn write_render(&self, sandbox: &Sandbox, directory: &str, is_kops: bool) {
        let limit = if is_kops { "170Mi" } else { "300Mi" };
        let resources =
            json!({"requests": {"cpu": "100m", "memory": self.memory.unwrap_or("70Mi")}, "limits": {"memory": limit}});
        let mut pod = json!({
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "containers": [{"name": "coredns", "image": "coredns:1", "resources": resources}],
        });
        let nodes = [
            json!({"name": "cp", "labels": {ROLE: ""}, "taints": [format!("{ROLE}:NoSchedule")]}),
            json!({"name": "w", "labels": {"pool": self.pool}, "taints": self.taints()}),
        ];
        let file = if is_kops {
            pod["tolerations"] =
                self.tolerations().unwrap_or(json!([{"key": "CriticalAddonsOnly", "operator": "Exists"}]));
            pod["affinity"] = json!(self.affinity());
            for node in &nodes {
                let config = json!({"KubeletConfig": {"nodeLabels": node["labels"], "taints": node["taints"]}});
                sandbox.write(
                    format!("{directory}/out/aws_s3_object_nodeupconfig-{}_content", text(&node["name"])),
                    config.to_string(),
                );
            }
            "aws_s3_object_c-addons-coredns_content"
        } else {
            let role_toleration = json!({"key": ROLE, "effect": "NoSchedule"});
            pod["tolerations"] =
                [role_toleration].into_iter().chain(self.tolerations().map(|extra| extra[0].clone())).collect();
            if let Some(pool) = self.wanted_pool {
                pod["nodeSelector"] = json!({"pool": pool});
            }
            let stamp = json!({"version": 1, "inventory": "../hosts.ini", "hosts": nodes});
            sandbox.write(format!("{directory}/out/addonlint-render.json"), stamp.to_string());
            "coredns-deployment.yml"
        };
        let metadata = json!({"name": "coredns", "namespace": "kube-system"});
        let labels = json!({"k8s-app": "kube-dns"});
        let spec =
            json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
        let coredns = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec});
        sandbox.write(format!("{directory}/out/{file}"), format!("{coredns:#}"));
    }
}

/// A cluster in each directory, of kops and of kubespray in turn.
pub fn sources(random: &mut Rng) -> (Sandbox, Vec<Choices>) {
    let sandbox = Sandbox::new();
    let all: Vec<Choices> = (0..CASES).map(|_| Choices::draw(random)).collect();
    for (case, choices) in all.iter().enumerate() {
        choices.write_source(&sandbox, &format!("c{case}"), case % 2 == 0);
    }
    (sandbox, all)
}

pub fn verdicts(sandbox: &Sandbox, level: &str) -> BTreeSet<String> {
    let findings = sandbox.findings("");
    let at_level = findings.iter().filter(|finding| finding["level"] == level);
    at_level
        .map(|finding| {
            format!(
                "{} {} {}",
                finding["cluster"].as_str().unwrap_or_default(),
                text(&finding["rule"]),
                finding["object"]["name"]
            )
        })
        .collect()
}
