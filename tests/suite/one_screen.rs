//! What a first run prints, and the flags that narrow a view.

use crate::support::{Sandbox, addon, items};

fn fleet(clusters: usize) -> Sandbox {
    let addons = "  certManager: {enabled: true}\n  clusterAutoscaler: {enabled: true}\n  networking:\n";
    let spec = Sandbox::with("kops/stock").read("cluster.yaml").replace("  networking:\n", addons);
    let sandbox = Sandbox::new();
    for number in 0..clusters {
        sandbox.write(format!("c{number}/cluster.yaml"), spec.replace("stock.", &format!("c{number}.")));
    }
    sandbox
}

#[test]
fn one_cluster_and_eight_fit_a_screen_and_json_keeps_every_finding() {
    for (clusters, most_lines) in [(1, 40), (8, 70)] {
        let run = fleet(clusters).run("check").exits(1);
        assert!(run.stdout.lines().count() + run.stderr.lines().count() <= most_lines, "{}", run.stdout);
    }
    insta::assert_snapshot!(fleet(8).run("check").stdout);
    assert_eq!(fleet(8).findings("").len(), 8 * fleet(1).findings("").len());
    fleet(2).run("check --verbose").says("[[override]]").says("c1/cluster.yaml");
}

#[test]
fn many_findings_or_notices_of_one_kind_are_one_block_or_line() {
    let sandbox = Sandbox::new();
    for number in 0..20 {
        let manifest = addon("Deployment", &format!("a{number}"), "", "").replace("apps/v1", "extensions/v1beta1");
        sandbox.write(format!("{number}.yaml"), manifest).link(&format!("link{number}"), "nowhere");
    }
    let run = sandbox
        .run("check --only invalid-workload")
        .exits(1)
        .says("20 findings of one kind")
        .says("--verbose lists 8 more");
    assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
}

#[test]
fn many_variables_with_no_effect_are_one_block_with_advice_for_each() {
    let variables =
        "dns_memory_request: 70Mi\ndns_cpu_request: 100m\ndns_memory_limits: 300Mi\nnginx_cpu_requests: 25m\n";
    let sandbox = Sandbox::new();
    sandbox
        .write("hosts.ini", "[kube_control_plane]\ncp\n[kube_node]\nw1\nw2\n")
        .write("group_vars/all.yml", variables);
    let run = sandbox.run("check --only ineffective-variable").says("4 findings of one kind");
    run.says("all.yml:2: kubespray has no variable `dns_cpu_request`; did you mean `dns_cpu_requests`?")
        .says("all.yml:4: `nginx_cpu_requests` was renamed to `loadbalancer_apiserver_cpu_requests`; rename it")
        .never_says("the setting is");
}

#[test]
fn a_view_is_narrowed_by_cluster_addon_and_node() {
    let sandbox = fleet(2);
    let view = sandbox.run("placement --cluster c1* --addon calico --node nodes --format json").exits(0).json();
    let [cluster] = items(&view["clusters"]) else { panic!("{view}") };
    assert_eq!(cluster["nodes"], serde_json::json!(["nodes"]));
    assert_eq!(
        items(&cluster["workloads"]).iter().map(|workload| &workload["name"]).collect::<Vec<_>>(),
        ["calico-kube-controllers", "calico-node"]
    );
    sandbox.run("capacity --addon coredns").exits(0).says("coredns").never_says("calico-node");
    sandbox.run("capacity --node node").exits(2).says("did you mean `nodes`");
    sandbox.run("placement --cluster c3.example.com").exits(2).says("there is no cluster");
}

#[test]
fn capacity_merges_like_groups_and_shows_measured_use() {
    let sandbox = Sandbox::with("kops/stock");
    let spec = sandbox.read("cluster.yaml");
    sandbox.append("cluster.yaml", &spec[spec.rfind("---").unwrap()..].replace("name: nodes", "name: more"));
    sandbox.write(
        "usage.txt",
        "NAMESPACE POD NAME CPU(cores) MEMORY(bytes)\nkube-system coredns-7c9d5f6b8d-x2k9f coredns 12m 400Mi\n",
    );
    sandbox.run("capacity --usage usage.txt").exits(0).says("On more ×2 and nodes ×2").says("a pod uses 12m and 400Mi");
    sandbox
        .run("check --usage usage.txt --only low-request")
        .exits(0)
        .says("it requests 70Mi of memory, and was measured at 400Mi");
}
