//! `plan`: what a change does to the addons.

use std::fmt::Display;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{REQUESTS, Sandbox, addon, items, node, text};

/// The default spec, with some of these changes.
fn drawn_spec(random: &mut Rng) -> String {
    let group = "---\napiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\n\
                 metadata: {name: extra, labels: {kops.k8s.io/cluster: stock.example.com}}\n\
                 spec: {role: Node, machineType: m5.large, minSize: 1, maxSize: 3, nodeLabels: {pool: extra}}\n---\n";
    let changes = [
        ("  machineType: t3.medium\n", "  machineType: t3.medium\n  taints: ['a=b:NoSchedule']\n"),
        ("m5.large", "m3.medium"),
        ("minSize: 2\n  maxSize: 2", "minSize: 1\n  maxSize: 1"),
        ("calico: {}", "cilium: {}"),
        ("1.32.4", "1.34.1"),
        ("  networking:", "  kubeDNS: {memoryRequest: 70MB, nodeLocalDNS: {enabled: true}}\n  networking:"),
        ("  networking:", "  kubeProxy: {memoryRequest: 64Mi}\n  networking:"),
        ("  networking:", "  metricsServer: {enabled: true}\n  networking:"),
        ("---\n", group),
    ];
    let mut spec = Sandbox::with("kops/stock").read("cluster.yaml");
    for (old, new) in changes.into_iter().filter(|_| random.usize(..3) == 0) {
        spec = spec.replacen(old, new, 1);
    }
    spec
}

fn reversed(value: &Value) -> Value {
    let opposite = |word: &str| {
        let pairs = [["before", "after"], ["gained", "lost"], ["added", "removed"], ["findings", "resolved"]];
        let pair = pairs.into_iter().find(|pair| pair.contains(&word));
        pair.map_or(word, |[first, second]| if word == first { second } else { first }).to_owned()
    };
    match value {
        Value::Object(entries) => entries.iter().map(|(key, part)| (opposite(key), reversed(part))).collect(),
        Value::Array(items) => items.iter().map(reversed).collect(),
        Value::String(word) => opposite(word).into(),
        other => other.clone(),
    }
}

/// Without what only one direction has: the headline, the steps, and the lines that alerts go on.
fn plan(sandbox: &Sandbox, base: &str, head: &str) -> Value {
    let whole = sandbox.run(&format!("plan {head} --base {base} --format json")).json();
    let identities = |list: &Value| {
        let mut all: Vec<&str> = items(list).iter().map(|finding| text(&finding["fingerprint"])).collect();
        all.sort_unstable();
        json!(all)
    };
    let mut clusters = whole["clusters"].clone();
    clusters[0]["steps"].take();
    let kept: Vec<Value> =
        items(&clusters[0]["nodes"]).iter().filter(|node| node["name"] != "extra").cloned().collect();
    // Only a group that is new is described in full.
    clusters[0]["nodes"] = kept.into();
    clusters[0]["room"].as_array_mut().unwrap().sort_by_key(|kind| kind["nodes"].to_string());
    json!({"findings": identities(&whole["findings"]), "resolved": identities(&whole["resolved"]), "clusters": clusters})
}

#[test]
fn the_way_back_is_the_reverse_and_no_change_is_no_plan() {
    let (mut random, mut with_findings) = (Rng::with_seed(1), 0);
    for _ in 0..25 {
        let sandbox = Sandbox::new();
        sandbox.write("a/cluster.yaml", drawn_spec(&mut random)).write("b/cluster.yaml", drawn_spec(&mut random));
        let there = plan(&sandbox, "a", "b");
        assert_eq!(reversed(&there), plan(&sandbox, "b", "a"), "{}", sandbox.read("b/cluster.yaml"));
        assert_eq!(sandbox.run("plan a --base a").exits(0).stdout, "No addon changes.\n");
        with_findings += usize::from(there["findings"] != json!([]) && there["clusters"][0]["workloads"] != json!([]));
    }
    assert!(with_findings >= 10, "{with_findings}");
}

#[test]
fn the_grid_has_nodes_that_come_and_go_and_the_room_on_them() {
    let sandbox = Sandbox::new();
    let sized = |name| node(name, "", "") + "status: {allocatable: {cpu: 1, memory: 1Gi, pods: 110}}\n";
    let agent = addon("DaemonSet", "agent", "", REQUESTS);
    sandbox.write(
        "old/a.yaml",
        [sized("w1"), sized("w2"), agent.clone(), addon("Deployment", "gone", "", REQUESTS)].concat(),
    );
    sandbox.write("new/a.yaml", [sized("w1"), sized("w3"), agent.replace("100m", "250m")].concat());
    insta::assert_snapshot!(
        ["text", "markdown"]
            .map(|format| sandbox.run(&format!("plan new --base old --format {format}")).exits(0).stdout)
            .concat()
    );
}

#[test]
fn addons_with_no_nodes_have_a_plan_too() {
    let sandbox = Sandbox::new();
    let coredns = addon("Deployment", "coredns", "", REQUESTS);
    sandbox.write("old/a.yaml", &coredns).write("new/a.yaml", coredns.replace("70Mi", "1Gi"));
    sandbox.run("plan new --base old").exits(0).says("coredns's memory request goes from 70Mi to 1024Mi.");
}

#[test]
fn text_from_either_side_stays_text() {
    let sandbox = Sandbox::new();
    let hostile = |mark: &str| format!("\"::error::{mark}|<b>[a](b)\\n##[error]\\e[2J\"");
    for side in ["old", "new"] {
        let name = hostile(side);
        sandbox.write(format!("{side}/a.yaml"), addon("DaemonSet", &name, "", "") + &node(&name, "", ""));
    }
    for command in ["plan", "plan --format markdown", "check", "check --format markdown"] {
        let run = sandbox.run(&format!("{command} new --base old")).never_says("##[").never_says("\u{1b}");
        assert!(run.stdout.lines().all(|line| !line.trim_start().starts_with("::e")), "{run:?}");
        if command.contains("markdown") {
            run.says("old").never_says("<b>").never_says("[a](b)");
        }
    }
}

/// The path of each scalar below `value`, as a JSON pointer.
fn scalars(value: &Value, pointer: &str) -> Vec<String> {
    let below =
        |step: &dyn Display, child| scalars(child, &format!("{pointer}/{}", step.to_string().replace('/', "~1")));
    match value {
        Value::Object(entries) => entries.iter().flat_map(|(key, child)| below(key, child)).collect(),
        Value::Array(items) => items.iter().enumerate().flat_map(|(index, child)| below(&index, child)).collect(),
        _ => vec![pointer.to_owned()],
    }
}

/// A Cluster, a group and a DaemonSet, each with the part of it that a test may change.
fn detailed_cluster() -> [(Value, &'static str); 3] {
    let kops = |kind, name, spec| json!({"apiVersion": "kops.k8s.io/v1alpha2", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let cluster = json!({
        "cloudProvider": "aws", "kubernetesVersion": "1.33.4", "networking": {"calico": {"mtu": 8912}},
        "kubeDNS": {"cpuRequest": 1, "coreDNSImage": "coredns:1", "upstreamNameservers": ["10.0.0.2"]},
        "kubelet": {"maxPods": 50}, "containerd": {"version": "1.7.1"},
    });
    let group = json!({
        "role": "Node", "machineType": "m5.large", "minSize": 2, "maxSize": 5, "image": "ubuntu-22", "maxPrice": "0.1",
        "rootVolumeSize": 64, "subnets": ["a"], "nodeLabels": {"pool": "apps"}, "kubelet": {"maxPods": 40},
    });
    let container = json!({
        "name": "main", "image": "agent:1", "args": ["--level=1"], "env": [{"name": "A", "value": "b"}],
        "resources": {"requests": {"cpu": 1, "memory": 900_000_000}, "limits": {"cpu": 3}},
        "securityContext": {"privileged": false}, "ports": [{"containerPort": 80}],
    });
    let pod = json!({
        "containers": [container], "priorityClassName": "high", "nodeSelector": {"pool": "apps"}, "hostNetwork": false,
        "tolerations": [{"key": "a", "operator": "Exists"}], "volumes": [{"name": "v", "hostPath": {"path": "/run"}}],
    });
    let template = json!({"metadata": {"labels": {"app": "agent"}, "annotations": {"checksum": "1"}}, "spec": pod});
    let daemon_set = json!({
        "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent", "namespace": "kube-system"},
        "spec": {"selector": {"matchLabels": {"app": "agent"}}, "template": template},
    });
    [
        (kops("Cluster", "c.example.com", cluster), "/spec"),
        (kops("InstanceGroup", "workers", group), "/spec"),
        (daemon_set, "/spec/template"),
    ]
}

fn write_objects(sandbox: &Sandbox, side: &str, objects: &[(Value, &str)]) {
    for (index, (object, _)) in objects.iter().enumerate() {
        sandbox.write(format!("{side}/{index}.yaml"), format!("{object:#}"));
    }
}

#[test]
fn a_change_to_any_field_is_named() {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(2));
    write_objects(&sandbox, "old", &detailed_cluster());
    // The plan has its own words for what these fields decide.
    let told_as = [
        ("kubernetesVersion", "Kubernetes"),
        ("cloudProvider", "aws-cloud-controller-manager is removed"),
        ("containerPort", "ports"),
        ("cpuRequest", "cpu"),
        ("nodeLabels", "label pool"),
        ("tolerations", "toleration"),
    ];
    let mut unnamed = Vec::new();
    for (index, (object, part)) in detailed_cluster().iter().enumerate() {
        for pointer in scalars(object.pointer(part).unwrap(), part) {
            let mut changed = detailed_cluster();
            let value = changed[index].0.pointer_mut(&pointer).unwrap();
            *value = match &*value {
                Value::Bool(flag) => json!(!flag),
                Value::Number(number) => json!(number.as_u64().unwrap() + random.u64(1..3)),
                other => json!(format!("{}{}", text(other), random.u8(1..10))),
            };
            write_objects(&sandbox, "new", &changed);
            let plan = sandbox.run("plan new --base old").never_says("No addon changes").stdout;
            let steps: Vec<&str> = pointer.split('/').filter(|step| step.parse::<usize>().is_err()).collect();
            let word = told_as.iter().find(|(field, _)| steps.contains(field)).map(|(_, word)| *word);
            // A list item that gets another name is told as one that goes and one that comes.
            let field = steps.iter().rfind(|step| **step != "name").unwrap();
            if !plan.contains(word.unwrap_or(field)) {
                unnamed.push(format!("{pointer}:\n{plan}"));
            }
        }
    }
    assert!(unnamed.is_empty(), "{}", unnamed.concat());
}

#[test]
fn comments_order_and_file_names_are_no_change() {
    let mut random = Rng::with_seed(3);
    for _ in 0..15 {
        let sandbox = Sandbox::new();
        let whole = drawn_spec(&mut random) + &addon("DaemonSet", "agent", "", REQUESTS);
        let mut documents: Vec<&str> = whole.split("---\n").collect();
        random.shuffle(&mut documents);
        let mut files = [String::new(), String::new()];
        for document in documents {
            let (first_line, rest) = document.split_once('\n').unwrap();
            files[random.usize(..2)] += &format!("---\n# A comment.\n{rest}{first_line} # It was first.\n");
        }
        sandbox.write("old/cluster.yaml", &whole).write("new/a.yml", &files[0]).write("new/b.yaml", &files[1]);
        assert_eq!(sandbox.run("plan new --base old").exits(0).stdout, "No addon changes.\n", "{whole}");
    }
}

#[test]
fn the_same_outage_in_three_clusters_is_told_once_and_fits_a_screen() {
    let sandbox = Sandbox::new();
    for (side, taints) in [("old", "[]"), ("new", "['dedicated=batch:NoSchedule']")] {
        for cluster in ["dev", "staging", "prod"] {
            let mut spec = format!(
                "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {{name: {cluster}.example.com}}\nspec:\n  \
                 cloudProvider: aws\n  kubernetesVersion: 1.33.4\n  networking: {{calico: {{}}}}\n  certManager: {{enabled: true}}\n"
            );
            for zone in ["a", "b", "c"] {
                for (name, role, taints) in [("control-plane", "Master", "[]"), ("nodes", "Node", taints)] {
                    spec += &format!(
                        "---\napiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata: {{name: {name}-eu-central-1{zone}}}\n\
                         spec:\n  role: {role}\n  machineType: m5.xlarge\n  minSize: 1\n  maxSize: 1\n  taints: {taints}\n"
                    );
                }
            }
            sandbox.write(format!("{side}/{cluster}/cluster.yaml"), spec);
        }
    }
    let plan = sandbox.run("plan new --base old").exits(1).stdout;
    assert!(plan.lines().count() <= 70, "{plan}");
    insta::assert_snapshot!(plan);
}

#[test]
fn changes_that_no_workload_shows_are_no_all_clear() {
    let variables = crate::sources::VARIABLES;
    let policy = "apiVersion: projectcalico.org/v3\nkind: GlobalNetworkPolicy\nmetadata: {name: deny}\nspec: {selector: all()}\n";
    let changes = [
        (
            variables,
            "kubeadm_init_phases_skip: [addon/kube-proxy]\n",
            "Cannot tell what the change to kubeadm_init_phases_skip does",
        ),
        (variables, "calico_vxlan_mode: Never\n", "VXLAN is off"),
        ("policy.yaml", policy, "The GlobalNetworkPolicy deny is added"),
    ];
    for (file, addition, headline) in changes {
        let sandbox = Sandbox::with("kubespray/clean");
        sandbox.write("policy.yaml", "").commit().append(file, addition);
        let plan = sandbox.run("plan --base HEAD").stdout;
        assert!(plan.starts_with(headline), "{plan}");
    }
    let sandbox = Sandbox::with("kops/stock");
    sandbox.commit().replace(
        "cluster.yaml",
        "stock.example.com\nspec:\n  role: Node",
        "other.example.com\nspec:\n  role: Node",
    );
    sandbox.run("plan --base HEAD").says("kops.k8s.io/cluster").never_says("No addon changes");
}

#[test]
fn the_first_cluster_is_added_and_the_manifests_beside_it_stay() {
    for manifest in [String::new(), addon("DaemonSet", "agent", "", REQUESTS)] {
        let sandbox = Sandbox::new();
        sandbox
            .write("agent.yaml", manifest)
            .commit()
            .write("cluster.yaml", Sandbox::with("kops/stock").read("cluster.yaml"));
        sandbox
            .run("plan --base HEAD")
            .says("The cluster stock.example.com is added")
            .never_says("Cannot tell")
            .never_says("removed");
    }
}

#[test]
fn only_one_of_the_daemonsets_for_each_architecture_takes_room() {
    let sandbox = Sandbox::new();
    sandbox
        .write("hosts.ini", "[kube_control_plane]\ncp\n[kube_node]\nw1\n")
        .write("group_vars/all.yml", "kube_network_plugin: cni\n")
        .commit()
        .replace("group_vars/all.yml", "cni", "flannel");
    let plan = sandbox.run("plan --base HEAD --kubespray-version 2.31").says("125m → 275m").stdout;
    let row = plan.lines().find(|line| line.starts_with("kube-flannel-ds-arm64")).unwrap();
    assert!(row.contains('?') && !row.contains('+'), "{plan}");
}
