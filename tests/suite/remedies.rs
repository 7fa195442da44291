//! Suggested amounts for missing requests, measured use and overrides.

use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::support::{Sandbox, items, text, tool};

const USAGE: &str = "\
NAMESPACE     POD                        NAME         CPU(cores)   MEMORY(bytes)
kube-system   kube-proxy-i-0a1b2c3d      kube-proxy   3m           80Mi
kube-system   kube-proxy-i-0e4f5a6b      kube-proxy   4m           100Mi
kube-system   coredns-6d4b75cb6d-x7k2p   coredns      5m           165Mi
";

const OVERRIDE: &str = "[[override]]\naddon = 'shipper'\nrequests = { cpu = '10m', memory = '64Mi' }\n";

fn shipper(container: &str, image: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {{name: shipper, namespace: kube-system}}\nspec:\n  \
         selector: {{matchLabels: {{app: shipper}}}}\n  template:\n    metadata: {{labels: {{app: shipper}}}}\n    \
         spec: {{containers: [{{name: {container}, image: '{image}'}}]}}\n"
    )
}

#[test]
fn check_fix_check_passes_on_a_stock_spec() {
    let sandbox = Sandbox::with("kops/stock");
    let report = sandbox.run("check").exits(1).stdout;
    assert!(report.lines().count() < 80, "{report}");
    sandbox.run("fix").exits(0);
    sandbox.run("check").exits(0);
}

#[test]
fn every_missing_request_has_lines_to_paste() {
    let findings = Sandbox::with("kops/stock").findings("--only missing-requests");
    assert!(findings.len() > 5);
    for finding in findings {
        assert!(text(&finding["snippet"]).contains(|c: char| c.is_ascii_digit()), "{finding}");
    }
}

#[test]
fn measured_use_sizes_a_request_from_its_peak() {
    let sandbox = Sandbox::with("kops/stock");
    sandbox.write("usage.txt", USAGE).run("fix --usage usage.txt").exits(0);
    assert!(sandbox.read("cluster.yaml").contains("  kubeProxy:\n    memoryRequest: 120Mi\n"));
}

#[test]
fn measured_use_shows_a_tight_limit() {
    let sandbox = Sandbox::with("kops/stock");
    sandbox.write("usage.txt", USAGE);
    assert_eq!(sandbox.rules("--only tight-limit"), [""; 0]);
    assert_eq!(sandbox.rules("--only tight-limit --usage usage.txt"), ["tight-limit"]);
}

#[test]
fn a_usage_file_of_another_kind_is_refused() {
    let sandbox = Sandbox::with("kops/stock");
    sandbox.write("usage.txt", "NAME   CPU(cores)   CPU(%)   MEMORY(bytes)   MEMORY(%)\nw1   90m   4%   900Mi   24%\n");
    sandbox.run("check --usage usage.txt").exits(2).says("usage.txt").says("--containers");
}

#[test]
fn an_override_counts_as_set_until_a_live_dump_shows_otherwise() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", shipper("main", "a:1")).write("addonlint.toml", OVERRIDE);
    assert_eq!(sandbox.rules(""), [""; 0]);
    sandbox.replace("a.yaml", "namespace:", "uid: a1, resourceVersion: '7', namespace:");
    sandbox.run("check").exits(1).says("its override is not in place");
}

#[test]
fn an_override_that_matches_nothing_gives_a_notice_and_no_command() {
    let sandbox = Sandbox::with("kops/stock");
    sandbox
        .write("addonlint.toml", OVERRIDE)
        .run("overrides")
        .exits(0)
        .says("matches no addon")
        .never_says("set resources");
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn an_override_outlasts_an_update_by_each_distribution() {
    let plane = ControlPlane::start();
    let directory = &plane.directory;
    directory.write("addonlint.toml", OVERRIDE);
    let container = || -> Value {
        let live = plane.kubectl("get daemonset shipper --namespace kube-system --output json").exits(0).json();
        items(&live["spec"]["template"]["spec"]["containers"])[0].clone()
    };
    let as_kops = "apply --server-side --force-conflicts --field-manager=kops --filename addon.yaml";
    let as_kubespray = "apply --force --filename addon.yaml";
    for apply in [as_kops, as_kubespray] {
        directory.write("addon.yaml", shipper("main", "a:1"));
        plane.kubectl(apply).exits(0);
        let commands = directory.run("overrides addon.yaml").exits(0).stdout;
        tool("sh", directory.path(), ["-ec", &format!("export KUBECONFIG=kubeconfig HOME=.\n{commands}")]).exits(0);

        directory.write("addon.yaml", shipper("main", "a:2"));
        plane.kubectl(apply).exits(0);
        assert_eq!(container()["image"], "a:2");
        assert_eq!(container()["resources"]["requests"], json!({"cpu": "10m", "memory": "64Mi"}), "{apply}");

        // Nor does it stand in the way of a later rename.
        directory.write("addon.yaml", shipper("renamed", "a:3"));
        plane.kubectl(apply).exits(0);
        assert_eq!(container()["name"], "renamed");
        plane.kubectl("delete --filename addon.yaml --cascade=background").exits(0);
    }
}
