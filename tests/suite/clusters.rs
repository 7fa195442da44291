//! Which files make a cluster, what its nodes are, and the two views of it.

use serde_json::{Value, json};

use crate::support::{REQUESTS, Sandbox, addon, items, node, project, text};

fn placed(sandbox: &Sandbox, arguments: &str, workload: &str) -> Value {
    let view = sandbox.run(&format!("placement --format json {arguments}")).exits(0).json();
    items(&view["clusters"][0]["workloads"]).iter().find(|row| row["name"] == workload).unwrap().clone()
}

#[test]
fn the_views_have_snapshots() {
    for fixture in ["kops", "kubespray"] {
        let sandbox = Sandbox::with(&format!("{fixture}/clean"));
        let views = ["placement", "capacity", "placement --format markdown", "capacity --format markdown"];
        insta::assert_snapshot!(fixture, views.map(|view| sandbox.run(view).exits(0).stdout).join("\n"));
    }
}

#[test]
fn capacity_sets_what_is_reserved_against_what_is_scored() {
    let sandbox = Sandbox::new();
    let nodes = node("w1", "", "") + "status: {allocatable: {cpu: 2, memory: 1Gi}}\n";
    sandbox.write(
        "a.yaml",
        addon("DaemonSet", "a", "", REQUESTS)
            + &addon("DaemonSet", "b", "", "")
            + &addon("Deployment", "c", "", REQUESTS)
            + &nodes,
    );
    let group = &sandbox.run("capacity --format json").json()["clusters"][0]["groups"][0];
    assert_eq!(group["requested"], json!({"cpu_millis": 100, "memory_bytes": 70 << 20}));
    assert_eq!(group["scored"], json!({"cpu_millis": 200, "memory_bytes": 270 << 20}));
    sandbox.run("capacity").says("100m (5% of 2000m), scored as 200m");
}

#[test]
fn a_label_that_is_set_at_run_time_is_unknown_until_a_dump_tells() {
    let sandbox = Sandbox::with("kops/clean");
    sandbox
        .write("zonal.yaml", addon("Deployment", "zonal", "nodeSelector: {topology.kubernetes.io/zone: a}", REQUESTS));
    assert_eq!(placed(&sandbox, "", "zonal")["unknown"], json!(["system"]));
    sandbox.run("check").exits(0);
    let dump = Sandbox::new();
    dump.write(
        "nodes.yaml",
        node("real", "pool: system, topology.kubernetes.io/zone: b, kubernetes.io/hostname: real", ""),
    );
    assert_eq!(sandbox.rules(&format!("--nodes {}/nodes.yaml", dump.path().display())), ["unschedulable-addon"]);
}

#[test]
fn a_nodeupconfig_is_known_in_any_layout_and_does_not_outrank_its_instance_group() {
    let nodeup = "ClusterName: demo.example.com\nKubeletConfig:\n  nodeLabels: {pool: system}\n  taints: [dedicated=x:NoSchedule]\n";
    for path in [
        "data/aws_s3_object_nodeupconfig-system_content",
        "data/azurerm_storage_blob_nodeupconfig-system_source",
        "igconfig/node/system/nodeupconfig.yaml",
    ] {
        Sandbox::with("kops/clean")
            .write(path, nodeup)
            .run("check")
            .exits(0)
            .says("only the render has the taint `dedicated=x:NoSchedule`, on system");
    }
}

#[test]
fn a_spec_without_its_workers_raises_no_error() {
    let sandbox = Sandbox::new();
    let spec = Sandbox::with("kops/clean").read("cluster.yaml");
    sandbox
        .write("cluster.yaml", spec.split("---\n").take(2).collect::<Vec<_>>().join("---\n"))
        .run("check")
        .exits(0)
        .says("unless there are more InstanceGroups");
}

#[test]
fn sibling_daemon_sets_cover_the_nodes_together() {
    let daemon = |arch| {
        addon(
            "DaemonSet",
            &format!("kube-flannel-ds-{arch}"),
            &format!(
                "nodeSelector: {{kubernetes.io/arch: {arch}}}, hostNetwork: true, tolerations: [{{operator: Exists}}]"
            ),
            REQUESTS,
        )
    };
    let sandbox = Sandbox::new();
    sandbox
        .write("nodes.yaml", node("a", "kubernetes.io/arch: amd64", "") + &node("b", "kubernetes.io/arch: arm64", ""));
    assert_eq!(sandbox.write("a.yaml", daemon("amd64")).rules(""), ["uncovered-nodes"]);
    assert_eq!(sandbox.write("b.yaml", daemon("arm64") + &daemon("s390x")).rules(""), [""; 0]);
}

#[test]
fn each_cluster_of_a_tree_is_judged_alone_and_nothing_is_guessed() {
    let sandbox = Sandbox::new();
    let coredns = addon("Deployment", "coredns", "nodeSelector: {pool: a}", REQUESTS);
    for cluster in ["a", "b"] {
        sandbox
            .write(format!("{cluster}/nodes.yaml"), node("w1", &format!("pool: {cluster}"), ""))
            .write(format!("{cluster}/out/dns.yaml"), &coredns);
    }
    let run = sandbox
        .write("common/dns.yaml", &coredns)
        .run("check --format json")
        .says("common/dns.yaml: cannot tell whether addons such as these belong to a or b");
    assert_eq!(run.findings().iter().map(|finding| text(&finding["path"])).collect::<Vec<_>>(), ["b/out/dns.yaml"]);
}

#[test]
fn jinja_vault_and_scripts_are_unknown_and_never_run() {
    for labels in ["node_labels: \"{{ lookup('pipe', 'touch ran') }}\"\n", "$ANSIBLE_VAULT;1.1;AES256\n3030\n"] {
        let sandbox = Sandbox::with("kubespray/clean");
        sandbox.write("inventory/group_vars/infra.yml", labels).write("inventory/dynamic.py", "#!/bin/sh\ntouch ran\n");
        sandbox.run("check").exits(0).says("counts as unknown");
        assert_eq!(placed(&sandbox, "", "coredns")["unknown"], json!(["infra1", "infra2"]));
        assert!(!sandbox.path().join("ran").exists());
    }
}

#[test]
fn a_malformed_inventory_names_its_line() {
    Sandbox::with("kubespray/clean")
        .replace("inventory/hosts.ini", "[infra]", "[infra")
        .run("check")
        .exits(0)
        .says("warning[unchecked-input]: Ansible cannot parse")
        .says("inventory/hosts.ini:7");
    Sandbox::with("kubespray/clean")
        .append("inventory/group_vars/infra.yml", "a: [\n")
        .run("check")
        .exits(2)
        .says("inventory/group_vars/infra.yml:");
}

#[test]
fn output_is_the_same_with_reuse_on_or_off_and_at_any_jobs() {
    let sandbox = Sandbox::new();
    for copy in 0..4 {
        sandbox
            .copy(&project().join("fixtures/kubespray/faulty"), &format!("spray{copy}"))
            .copy(&project().join("fixtures/kops/faulty"), &format!("kops{copy}"));
    }
    // The rendered files stay identical, while nodes, settings and exemptions differ.
    sandbox.write("spray1/inventory/group_vars/infra.yml", "node_labels: {pool: infra}\n").replace(
        "kops1/cluster.yaml",
        "pool: system",
        "pool: sytem",
    );
    sandbox.replace("spray2/inventory/group_vars/k8s_cluster/k8s-cluster.yml", "70MB", "80Mi");
    sandbox.write("addonlint.toml", "[[exempt]]\ncluster = 'spray3'\nrule = 'invalid-resources'\nreason = 'known'\n");
    let findings = sandbox.findings("");
    let count = |cluster: &str| findings.iter().filter(|finding| text(&finding["path"]).starts_with(cluster)).count();
    assert_eq!(["spray0", "spray1", "spray3", "kops0", "kops1"].map(count), [4, 3, 3, 4, 2]);
    assert!(
        findings
            .iter()
            .any(|finding| text(&finding["path"]).starts_with("spray2") && finding["rule"] == "stale-render")
    );
    for format in ["text", "json", "sarif", "markdown"] {
        let output = |flags| sandbox.run(&format!("check --format {format} {flags}")).exits(1);
        let plain = output("--jobs 1 --no-reuse");
        for other in ["--jobs 1", "--jobs 2", "--jobs 7", "--jobs 7 --no-reuse"].map(output) {
            assert_eq!((&other.stdout, &other.stderr), (&plain.stdout, &plain.stderr));
        }
    }
}

#[test]
fn an_item_of_a_list_goes_with_the_cluster_above_it() {
    let kops = |kind: &str, name: &str, spec: Value| {
        let metadata = json!({"name": name});
        json!({"apiVersion": "kops.k8s.io/v1alpha2", "kind": kind, "metadata": metadata, "spec": spec})
    };
    let objects = ["a", "b"].map(|name| {
        let group = kops("InstanceGroup", &format!("nodes-{name}"), json!({"role": "Node"}));
        let agent = yaml_serde::from_str(&addon("DaemonSet", &format!("agent-{name}"), "", REQUESTS)).unwrap();
        [kops("Cluster", name, json!({})), group, agent]
    });
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects.concat()});
    let sandbox = Sandbox::new();
    sandbox.write("all.json", list.to_string());

    let view = sandbox.run("placement --format json").exits(0).json();
    assert_eq!(items(&view["clusters"]).len(), 2);
    for (cluster, name) in items(&view["clusters"]).iter().zip(["a", "b"]) {
        let workloads = items(&cluster["workloads"]).iter().map(|workload| text(&workload["name"]));
        assert_eq!(
            workloads.filter(|workload| workload.starts_with("agent")).collect::<Vec<_>>(),
            [format!("agent-{name}")]
        );
        assert!(cluster.to_string().contains(&format!("nodes-{name}")), "{cluster}");
    }
}

#[test]
fn the_objects_of_a_list_of_clusters_count_once() {
    let cluster = |name| {
        format!("- {{apiVersion: kops.k8s.io/v1alpha2, kind: Cluster, metadata: {{name: {name}}}, spec: {{}}}}\n")
    };
    let list = format!("apiVersion: v1\nkind: List\nitems:\n{}", ["a", "b", "c"].map(cluster).concat());
    let report = Sandbox::new().write("all.yaml", list).run("check --format json").json();
    assert_eq!((&report["summary"]["clusters"], &report["summary"]["objects"]), (&3.into(), &3.into()));
}
