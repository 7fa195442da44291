//! `plan`: what a change does to the addons.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{REQUESTS, Sandbox, addon, items, node, text};

/// The stock spec, with some of these changes.
fn drawn_spec(random: &mut Rng) -> String {
    let group = "---\napiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\n\
                 metadata: {name: extra, labels: {kops.k8s.io/cluster: stock.example.com}}\n\
                 spec: {role: Node, machineType: m5.large, minSize: 1, maxSize: 3, nodeLabels: {pool: extra}}\n---\n";
    let changes = [
        ("  machineType: t3.medium\n", "  machineType: t3.medium\n  taints: ['a=b:NoSchedule']\n"),
        ("m5.large", "m3.medium"),
        ("minSize: 3\n  maxSize: 3", "minSize: 1\n  maxSize: 1"),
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
        pair.map_or(word, |[one, other]| if word == one { other } else { one }).to_owned()
    };
    match value {
        Value::Object(entries) => entries.iter().map(|(key, part)| (opposite(key), reversed(part))).collect(),
        Value::Array(items) => items.iter().map(reversed).collect(),
        Value::String(word) => opposite(word).into(),
        other => other.clone(),
    }
}

/// Without what only one direction has: the lead, and the lines that alerts go on.
fn plan(sandbox: &Sandbox, base: &str, head: &str) -> Value {
    let whole = sandbox.run(&format!("plan {head} --base {base} --format json")).json();
    let identities = |list: &Value| {
        let mut all: Vec<&str> = items(list).iter().map(|own| text(&own["fingerprint"])).collect();
        all.sort_unstable();
        json!(all)
    };
    let mut clusters = whole["clusters"].clone();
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
