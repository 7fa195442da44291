//! The release in use, and the addons that are predicted for it.

use serde_json::{Value, json};

use crate::support::{Sandbox, items, text};

const HOSTS: &str = "[kube_control_plane]\nc1\n[etcd]\nc1\n[kube_node]\nw1\nw2\n";

fn stock() -> Sandbox {
    Sandbox::with("kops/stock")
}

fn release(sandbox: &Sandbox, flags: &str) -> Value {
    let cluster = &sandbox.run(&format!("check --format json {flags}")).json()["clusters"][0];
    json!([cluster["release"], cluster["release_assumed"]])
}

fn placed(sandbox: &Sandbox, flags: &str) -> Vec<Value> {
    let view = sandbox.run(&format!("placement --format json {flags}")).exits(0).json();
    items(&view["clusters"][0]["workloads"]).to_vec()
}

fn has_addon(sandbox: &Sandbox, flags: &str, name: &str) -> bool {
    placed(sandbox, flags).iter().any(|workload| workload["name"] == name)
}

#[test]
fn a_flag_outranks_the_config_which_outranks_an_assumption() {
    let sandbox = stock();
    assert_eq!(release(&sandbox, ""), json!(["1.36", true]));
    sandbox.write("addonlint.toml", "kops_version = '1.33'\n");
    assert_eq!(release(&sandbox, ""), json!(["1.33", false]));
    assert_eq!(release(&sandbox, "--kops-version v1.32.1"), json!(["1.32", false]));
}

#[test]
fn an_assumed_release_fits_the_kubernetes_version() {
    let sandbox = stock();
    sandbox.replace("cluster.yaml", "1.32.4", "1.25.9");
    assert_eq!(release(&sandbox, ""), json!(["1.31", true]));
}

#[test]
fn a_malformed_version_is_refused_and_an_unknown_one_is_remarked_on() {
    stock().run("check --kops-version latest").exits(2).says("latest");
    stock().run("check --kops-version 1.19").says("does not know kops 1.19, and checks it as 1.28");
}

#[test]
fn of_a_release_from_before_the_catalog_only_the_essentials_are_predicted() {
    let sandbox = stock();
    let has = |flags, name| has_addon(&sandbox, flags, name);
    assert!(has("--kops-version 1.28", "ebs-csi-node") && !has("--kops-version 1.19", "ebs-csi-node"));
    assert!(has("--kubernetes-version 1.15", "coredns") && !has("--kubernetes-version 1.15", "ebs-csi-node"));
}

#[test]
fn a_switch_adds_its_addon_and_its_missing_requests() {
    let sandbox = stock();
    assert!(has_addon(&sandbox, "", "calico-node") && !has_addon(&sandbox, "", "cert-manager"));
    sandbox.replace("cluster.yaml", "  networking:", "  certManager:\n    enabled: true\n  networking:");
    let findings = sandbox.findings("--only missing-requests");
    let finding = findings.iter().find(|finding| finding["object"]["name"] == "cert-manager").unwrap();
    assert!(text(&finding["snippet"]).starts_with("[[override]]"), "{finding}");
}

#[test]
fn the_settings_of_a_disabled_addon_raise_no_error() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts.ini", HOSTS).write("group_vars/all.yml", "metrics_server_requests_memory: 70MB\n");
    sandbox.run("check").exits(0);
    sandbox.append("group_vars/all.yml", "metrics_server_enabled: true\n").run("check").exits(1).says("70MB");
}

#[test]
fn an_addon_goes_with_the_release_that_drops_it() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts.ini", HOSTS).write("group_vars/all.yml", "kube_network_plugin: weave\n");
    assert!(has_addon(&sandbox, "--kubespray-version 2.26", "weave-net"));
    assert!(!has_addon(&sandbox, "--kubespray-version 2.31", "weave-net"));
    sandbox.run("plan --kubespray-version 2.26 --upgrade-to 2.31").says("weave-net");
}

#[test]
fn a_field_of_a_later_release_names_that_release() {
    let sandbox = stock();
    sandbox.replace(
        "cluster.yaml",
        "  networking:",
        "  awsLoadBalancerController:\n    memoryRequest: 64Mi\n  networking:",
    );
    sandbox.run("check --only ineffective-field --kops-version 1.28").says("memoryRequest").says("1.34");
    assert_eq!(sandbox.rules("--only ineffective-field --kops-version 1.36"), [""; 0]);
}

#[test]
fn a_machine_type_gives_the_architecture() {
    let affinity = "  kubeDNS:\n    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
        {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}]}}}\n";
    let verdict = |machine: &str| {
        let sandbox = stock();
        sandbox.replace("cluster.yaml", "  networking:", &format!("{affinity}  networking:"));
        sandbox.replace("cluster.yaml", "t3.medium", machine);
        let coredns = placed(&sandbox, "").into_iter().find(|workload| workload["name"] == "coredns").unwrap();
        json!([coredns["nodes"], coredns["unknown"]])
    };
    assert_eq!(verdict("m6g.large"), json!([["nodes"], []]));
    assert_eq!(verdict("m5.large"), json!([[], []]));
    assert_eq!(verdict("z99.huge"), json!([[], ["nodes"]]));
}

#[test]
fn a_gpu_machine_is_tainted_once_the_driver_is_on() {
    let sandbox = stock();
    sandbox.replace("cluster.yaml", "t3.medium", "g4dn.xlarge");
    assert_eq!(sandbox.rules("--only unschedulable-addon"), [""; 0]);
    sandbox.replace("cluster.yaml", "  networking:", "  containerd: {nvidiaGPU: {enabled: true}}\n  networking:");
    sandbox
        .run("check --only unschedulable-addon")
        .exits(1)
        .says("nvidia.com/gpu:NoSchedule")
        .says("machineType: g4dn");
}

#[test]
fn capacity_counts_etcd_against_the_size_of_the_machine() {
    let view = stock().run("capacity --format json").exits(0).json();
    let control_plane = &view["clusters"][0]["groups"][0];
    assert_eq!(control_plane["allocatable"]["cpu_millis"], 2000);
    assert!(control_plane["pods"].to_string().contains("etcd-manager-main"), "{control_plane}");
}

#[test]
fn an_api_is_removed_only_from_its_kubernetes_version_on() {
    let sandbox = Sandbox::with("rules/removed-api");
    sandbox.run("check --kubernetes-version 1.24").exits(0);
    sandbox.run("check --kubernetes-version 1.25").exits(1).says("error[removed-api]");
}

#[test]
fn of_the_switches_that_moved_into_a_chart_only_those_that_it_is_not_given_are_reported() {
    let sandbox = Sandbox::new();
    sandbox.copy(&crate::support::project().join("fixtures/kubespray/clean/inventory"), "inventory");
    sandbox.write(
        crate::sources::VARIABLES,
        "kube_network_plugin: cilium\ncilium_enable_hubble: true\ncilium_hubble_install: true\ndeploy_netchecker: true\n",
    );
    let findings = sandbox.findings("--kubespray-version 2.31 --only ineffective-variable");
    assert_eq!(
        findings.iter().map(|finding| text(&finding["settings"][0])).collect::<Vec<_>>(),
        ["cilium_hubble_install", "deploy_netchecker"]
    );
}

#[test]
fn a_copy_of_the_main_branch_is_not_yet_the_release_that_it_names() {
    let with_checksums = |path: &str, kubernetes: &str| {
        let sandbox = Sandbox::new();
        sandbox
            .write("galaxy.yml", "namespace: kubernetes_sigs\nname: kubespray\nversion: 2.28.0\n")
            .write(format!("roles/{path}/main/checksums.yml"), format!("kubelet_checksums:\n  {kubernetes}: 0\n"))
            .write("inventory/prod/hosts.ini", HOSTS);
        release(&sandbox, "")
    };
    assert_eq!(with_checksums("kubespray_defaults/vars", "1.32.5"), json!(["2.28", false]));
    assert_eq!(with_checksums("kubespray_defaults/vars", "1.31.4"), json!(["2.27", false]));
    assert_eq!(with_checksums("kubespray-defaults/defaults", "v1.32.0"), json!(["2.27", false]));
}

#[test]
fn a_pin_may_go_through_a_variable() {
    let pins = [
        (".env", "TAG=\"v2.26.0\"\nIMAGE=\"quay.io/kubespray/kubespray:${TAG}\"\n"),
        ("Makefile", "ANSIBLE := 2.16.3\nTAG ?= v2.26.0\nrun:\n\tdocker run quay.io/kubespray/kubespray:$(TAG)\n"),
    ];
    for (name, pin) in pins {
        assert_eq!(release(Sandbox::new().write("hosts.ini", HOSTS).write(name, pin), ""), json!(["2.26", false]));
    }
}

#[test]
fn an_addon_that_kubespray_downloads_is_named_once_it_is_on() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts.ini", HOSTS).write("group_vars/all.yml", "argocd_enabled: false\n");
    sandbox.run("check").never_says("Argo CD");
    sandbox.replace("group_vars/all.yml", "false", "true");
    sandbox.run("check").exits(0).says("all.yml:1:17: kubespray downloads the manifests of Argo CD");
}

#[test]
fn a_misspelt_cloud_provider_is_reported() {
    let sandbox = stock();
    sandbox.replace("cluster.yaml", "cloudProvider:", "cloudPRovider:");
    sandbox.run("check --only ineffective-field").says("did you mean `cloudProvider`?");
    sandbox.replace("cluster.yaml", "cloudPRovider:", "provider:");
    sandbox.run("check --only ineffective-field").says("did you mean `cloudProvider`?").never_says("etcdClusters");
}

#[test]
fn a_network_plugin_that_is_left_to_the_user_is_named_until_it_is_read() {
    let kubespray = Sandbox::new();
    kubespray.write("hosts.ini", HOSTS).write("group_vars/all.yml", "kube_network_plugin: cni\n");
    let kops = stock();
    kops.replace("cluster.yaml", "calico: {}", "cni: {}");
    for sandbox in [kubespray, kops] {
        sandbox.run("check").says("installs no network plugin here");
        let plugin = crate::support::addon("DaemonSet", "cilium", "hostNetwork: true", "");
        sandbox.write("cilium.yaml", plugin).run("check").never_says("installs no network plugin here");
    }
}
