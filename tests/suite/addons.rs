//! Which workloads and releases are addons, and which of them every node needs.

use crate::support::{REQUESTS, Sandbox, addon, node, text};

const LINUX: &str = "nodeSelector: {kubernetes.io/os: linux}";

fn workload(kind: &str, name: &str, image: &str, pod: &str, container: &str) -> String {
    addon(kind, name, pod, container).replace("kube-system", "own").replace("example:1", image)
}

#[test]
fn an_image_tells_an_addon_under_any_name_and_registry() {
    let cases = [
        ("Deployment", "registry.example.test:5000/coredns/coredns:1.11", 2),
        ("Deployment", "rancher/hardened-coredns@sha256:00", 2),
        ("DaemonSet", "quay.io/metallb/speaker:v1", 1),
        ("DaemonSet", "example.test/conference/speaker:v1", 0),
        ("Deployment", "example.test/not-coredns:1", 0),
        ("Job", "coredns/coredns:1.11", 0),
    ];
    for (kind, image, findings) in cases {
        let rules = Sandbox::new()
            .write("a.yaml", workload(kind, "dns-api", image, "", ""))
            .rules("--only missing-requests,missing-node-selector");
        assert_eq!(rules.len(), findings, "{image}: {rules:?}");
    }
}

#[test]
fn each_per_node_addon_must_reach_a_tainted_worker() {
    let on_host = format!("{LINUX}, hostNetwork: true");
    let cases = [
        ("registry.k8s.io/kube-proxy:v1", LINUX, Some("error")),
        ("coredns/coredns:1", on_host.as_str(), Some("error")),
        ("coredns/coredns:1", LINUX, None),
        ("sig-storage/csi-node-driver-registrar:v2", LINUX, Some("warning")),
        ("sig-storage/csi-node-driver-registrar:v2", "nodeSelector: {kubernetes.io/os: windows}", None),
    ];
    for (image, pod, level) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("nodes.yaml", node("w1", "", "") + &node("db1", "", "taints: [{key: db, effect: NoSchedule}]"));
        let findings = sandbox
            .write("a.yaml", workload("DaemonSet", "a", image, pod, REQUESTS))
            .findings("--only uncovered-nodes");
        assert_eq!(findings.first().map(|finding| text(&finding["level"])), level, "{image} {pod}");
    }
}

#[test]
fn a_release_is_named_if_its_chart_is_an_addons() {
    let releases = [
        ("a.yaml", "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec: {chart: {spec: {chart: CHART}}}"),
        ("a.yaml", "apiVersion: helm.cattle.io/v1\nkind: HelmChart\nspec: {chart: 'https://a.test/CHART-1.2.tgz'}"),
        ("a.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: {sources: [{ref: a}, {chart: CHART}]}"),
        ("a.tf", "resource \"helm_release\" \"a\" {\n\n  chart = \"CHART\"\n}\n"),
        ("helmfile.yaml", "releases:\n- name: a\n  chart: repo/CHART\n"),
        ("kustomization.yaml", "helmCharts:\n- repo: a\n  name: CHART\n"),
        ("Chart.yaml", "apiVersion: v2\n\nname: CHART\n"),
    ];
    for (name, release) in releases {
        let sandbox = Sandbox::new();
        sandbox.write("b.yaml", addon("Deployment", "b", "", REQUESTS));
        assert_eq!(
            sandbox.write(name, release.replace("CHART", "cilium")).outline(""),
            [format!("unchecked-input {name}:3")]
        );
        assert_eq!(sandbox.write(name, release.replace("CHART", "cilium-fans")).outline(""), [""; 0]);
    }
}
