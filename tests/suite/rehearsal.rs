//! Addons together and in motion, as a spec, an inventory, a render or a dump shows them.

use serde_json::{Value, json};

use crate::sources::VARIABLES;
use crate::support::{REQUESTS, Sandbox, addon, items, node, text};

const NONE: [&str; 0] = [];
const SIMULATION_RULES: &str = "--only bootstrap-deadlock,overcommitted-node,port-conflict,pending-replicas,rejected-pods,stuck-rollout,blocked-drain";
const NOT_READY: &str = "{key: node.kubernetes.io/not-ready, operator: Exists}";
const UNINITIALIZED: &str = "{key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}";

fn sized_node(name: &str, cpu: &str) -> String {
    node(name, "", "") + &format!("status: {{allocatable: {{cpu: {cpu}, memory: 4Gi, pods: 110}}}}\n")
}

#[track_caller]
fn only_finding(sandbox: &Sandbox, arguments: &str) -> Value {
    let findings = sandbox.findings(arguments);
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings[0].clone()
}

#[test]
fn a_cluster_boots_if_one_of_the_two_addons_tolerates_both_taints() {
    let both = format!("{NOT_READY}, {UNINITIALIZED}");
    let cases = [(both.as_str(), UNINITIALIZED, 0), (NOT_READY, both.as_str(), 0), (NOT_READY, UNINITIALIZED, 1)];
    for (of_network, of_cloud, deadlocks) in cases {
        let pod = |tolerations| format!("hostNetwork: true, tolerations: [{tolerations}]");
        let manifests = addon("DaemonSet", "calico-node", &pod(of_network), REQUESTS)
            + &addon("DaemonSet", "aws-cloud-controller-manager", &pod(of_cloud), REQUESTS)
            + &addon("Deployment", "coredns", "", REQUESTS)
            + &node("w1", "", "");
        let rules = Sandbox::new().write("a.yaml", manifests).rules(SIMULATION_RULES);
        assert_eq!(rules, vec!["bootstrap-deadlock"; deadlocks], "{of_network} and {of_cloud}");
    }
}

#[test]
fn the_boot_order_has_the_network_before_dns() {
    let view = Sandbox::with("kubespray/clean").run("placement --boot --format json").exits(0).json();
    let groups = items(&view["clusters"][0]["boot"]);
    let step_of = |group: &Value, name: &str| {
        items(&group["steps"]).iter().position(|step| items(&step["starts"]).iter().any(|id| id["name"] == name))
    };
    let with_dns = groups.iter().find(|group| step_of(group, "coredns").is_some()).unwrap();
    assert_eq!((step_of(with_dns, "calico-node"), step_of(with_dns, "coredns")), (Some(0), Some(1)));
    assert!(groups.iter().all(|group| group["never"] == json!([])));
}

#[test]
fn a_small_control_plane_is_blamed_on_its_machine_type_or_on_a_request_that_is_set() {
    let sandbox = Sandbox::new();
    sandbox.write("cluster.yaml", Sandbox::with("kops/clean").read("cluster.yaml"));
    sandbox.replace("cluster.yaml", "  role: Master\n", "  role: Master\n  machineType: m3.medium\n");
    let finding = only_finding(&sandbox, "--only overcommitted-node");
    assert!(text(&finding["message"]).contains("cpu of 1000m"), "{finding}");
    assert_eq!((&finding["settings"][0], &finding["source"]["line"]), (&json!("spec.machineType"), &json!(38)));

    sandbox.replace("cluster.yaml", "cloudProvider: aws", "cloudProvider: openstack");
    assert_eq!(sandbox.rules("--only overcommitted-node"), NONE);

    sandbox.replace("cluster.yaml", "openstack", "aws").replace("cluster.yaml", "m3.medium", "t3.medium");
    assert_eq!(sandbox.rules("--only overcommitted-node"), NONE);
    sandbox.replace("cluster.yaml", "    memoryRequest: 1Gi\n", "    memoryRequest: 1Gi\n    cpuRequest: 1500m\n");
    let finding = only_finding(&sandbox, "--only overcommitted-node");
    assert_eq!(finding["settings"], json!(["spec.kubeAPIServer.cpuRequest"]));

    sandbox.replace("cluster.yaml", "t3.medium", "${TYPE}");
    assert_eq!(sandbox.rules("--only overcommitted-node"), NONE);
}

#[test]
fn a_mirror_pod_takes_its_share_until_it_has_finished() {
    let mirror = "---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: etcd-w1\n  namespace: kube-system\n  uid: a\n  \
                  annotations: {kubernetes.io/config.mirror: a}\nspec:\n  nodeName: w1\n  \
                  containers: [{name: etcd, image: etcd, resources: {requests: {cpu: 950m, memory: 1Gi}}}]\n\
                  status: {phase: Running}\n";
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", addon("DaemonSet", "agent", "", REQUESTS) + &sized_node("w1", "1") + mirror);
    assert!(
        text(&only_finding(&sandbox, SIMULATION_RULES)["message"]).contains("1050m cpu of 1000m: etcd 950m and agent")
    );
    assert_eq!(sandbox.replace("a.yaml", "Running", "Succeeded").rules(SIMULATION_RULES), NONE);
}

#[test]
fn a_render_is_judged_with_the_replicas_that_the_inventory_now_has() {
    let sandbox = Sandbox::with("kubespray/clean");
    let ports = "resources: {requests: {cpu: 100m, memory: 200Mi}}, ports: [{containerPort: 4443, hostPort: 4443}]";
    let render =
        addon("Deployment", "metrics-server", "", ports).replace("spec:\n  sel", "spec:\n  replicas: 9\n  sel");
    sandbox.write("rendered/metrics-server-deployment.yaml", render);
    sandbox.append(VARIABLES, "metrics_server_enabled: true\nmetrics_server_replicas: 9\n");
    let rules = "--only pending-replicas,stale-render";
    let finding = only_finding(&sandbox, rules);
    assert_eq!(
        (text(&finding["rule"]), &finding["settings"]),
        ("pending-replicas", &json!(["metrics_server_replicas"]))
    );

    sandbox.replace(VARIABLES, "metrics_server_replicas: 9", "metrics_server_replicas: 1");
    let finding = only_finding(&sandbox, rules);
    assert_eq!((text(&finding["rule"]), &finding["settings"]), ("stale-render", &json!(["metrics_server_replicas"])));
}

#[test]
fn a_rendered_budget_follows_its_variable() {
    const VARIABLE: &str = "coredns_pod_disruption_budget_max_unavailable";
    let sandbox = Sandbox::with("kubespray/clean");
    sandbox.write(
        "rendered/coredns-poddisruptionbudget.yml",
        "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: coredns, namespace: kube-system}\n\
         spec: {maxUnavailable: 0%, selector: {matchLabels: {k8s-app: coredns}}}\n",
    );
    sandbox.append(VARIABLES, &format!("coredns_pod_disruption_budget: true\n{VARIABLE}: 0%\n"));
    let finding = only_finding(&sandbox, "");
    assert_eq!((text(&finding["rule"]), &finding["settings"]), ("blocked-drain", &json!([VARIABLE])));
    assert_eq!(sandbox.replace(VARIABLES, ": 0%", ": 30%").rules(""), ["stale-render"]);
}

#[test]
fn capacity_and_scripts_read_the_same_allocated_resources() {
    let sandbox = Sandbox::new();
    let port = format!("{REQUESTS}, ports: [{{containerPort: 53, hostPort: 53}}]");
    let addons = addon("DaemonSet", "agent", "", &port) + &addon("Deployment", "single", "", REQUESTS);
    sandbox.write("a.yaml", addons + &sized_node("w1", "1"));
    sandbox.run("capacity").exits(0).says("1 replica that can run only here").says("800m");
    sandbox.write(
        "rules/room.rhai",
        r#"//! Room
           fn check_cluster(cluster) {
               let node = cluster.nodes[0];
               let claims = node.ledger.map(|claim| `${claim.addon.name} ${claim.why} ${claim.host_ports.len()}`);
               report(node, `${claims.reduce(|all, claim| all + "; " + claim, "")} leave ${node.left("cpu")}`);
           }"#,
    );
    sandbox.run("check --rules rules --only room").says("; agent per-node 1; single pinned 0 leave 800m");
}
