//! One cluster from its source, its render and its Nodes; and clusters that share a name.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::json;

use crate::generated::{CASES, Choices, sources, verdicts};
use crate::support::{REQUESTS, Sandbox, addon, items, node, text};

#[test]
fn a_render_or_a_stray_manifest_never_hides_an_error_of_the_source() {
    let mut random = Rng::with_seed(1);
    let (sandbox, all) = sources(&mut random);
    let alone = verdicts(&sandbox, "error");
    for rule in ["unschedulable-addon", "invalid-resources"] {
        assert!(alone.iter().filter(|verdict| verdict.contains(rule)).count() > CASES / 5, "{rule}");
    }
    for case in 0..CASES {
        sandbox.write(format!("c{case}/own.yaml"), addon("DaemonSet", "log-shipper", "", REQUESTS));
    }
    assert_eq!(verdicts(&sandbox, "error"), alone);

    let mut stale = BTreeSet::new();
    for (case, choices) in all.iter().enumerate() {
        let earlier = Choices::draw(&mut random);
        earlier.write_render(&sandbox, &format!("c{case}"), case % 2 == 0);
        if !earlier.renders_like(choices) {
            stale.insert(format!("c{case}"));
        }
    }
    assert_eq!(verdicts(&sandbox, "error"), alone);
    let findings = sandbox.findings("--only stale-render");
    assert_eq!(findings.iter().map(|finding| text(&finding["cluster"]).to_owned()).collect::<BTreeSet<_>>(), stale);
}

#[test]
fn a_fresh_render_changes_no_verdict_and_is_not_stale() {
    let (sandbox, all) = sources(&mut Rng::with_seed(2));
    let alone = ["error", "warning"].map(|level| verdicts(&sandbox, level));
    for (case, choices) in all.iter().enumerate() {
        choices.write_render(&sandbox, &format!("c{case}"), case % 2 == 0);
    }
    assert_eq!(["error", "warning"].map(|level| verdicts(&sandbox, level)), alone);
}

#[test]
fn the_order_of_files_and_flags_changes_nothing() {
    let mut random = Rng::with_seed(3);
    let sandbox = Sandbox::new();
    for (directory, is_kops) in [("a", true), ("b", false), ("c", true)] {
        Choices::draw(&mut random).write_source(&sandbox, directory, is_kops);
        Choices::draw(&mut random).write_render(&sandbox, directory, is_kops);
    }
    sandbox.write("dump.txt", node("w", "pool: apps", "")).write("own.yaml", addon("DaemonSet", "agent", "", ""));
    let mut arguments =
        ["a/cluster.yaml", "a/out", "b", "b/out", "c", "own.yaml", "--inventory b/hosts.ini", "--nodes dump.txt"];
    let first = sandbox.run(&format!("check --format json {}", arguments.join(" "))).exits(1);
    assert_eq!(items(&first.json()["clusters"]).len(), 3);
    for _ in 0..8 {
        random.shuffle(&mut arguments);
        assert_eq!(sandbox.run(&format!("check --format json {}", arguments.join(" "))).stdout, first.stdout);
    }
}

const STRANDED: Choices = Choices {
    pool: "apps",
    taint: None,
    wanted_pool: Some("system"),
    tolerated: None,
    memory: None,
    machine_types: ["m5.large"; 2],
};

#[test]
fn a_baseline_tells_apart_clusters_of_the_same_name() {
    let sandbox = Sandbox::new();
    STRANDED.write_source(&sandbox, "us/prod", false);
    sandbox.run("check --write-baseline known.json").exits(0);
    STRANDED.write_source(&sandbox, "eu/prod", false);
    for paths in ["", "eu"] {
        let findings = sandbox.findings(&format!("{paths} --baseline known.json"));
        assert_eq!(findings.len(), 1);
        assert!(text(&findings[0]["path"]).starts_with("eu/"));
    }
    assert_eq!(sandbox.findings("--baseline known.json")[0]["cluster"], "eu/prod");

    std::fs::remove_dir_all(sandbox.path().join("eu")).unwrap();
    std::fs::rename(sandbox.path().join("us"), sandbox.path().join("moved")).unwrap();
    sandbox.run("check --baseline known.json").exits(0);
}

#[test]
fn a_format_1_baseline_matches_clusters_of_the_same_name_only_if_it_can_tell_which() {
    let entry = json!({"cluster": "prod", "object": "Deployment/kube-system/coredns", "rule": "unschedulable-addon", "field": "spec.template.spec.nodeSelector.pool"});
    let sandbox = Sandbox::new();
    sandbox.write("one.json", json!({"version": 1, "findings": [entry]}).to_string());
    sandbox.write("two.json", json!({"version": 1, "findings": [entry, entry]}).to_string());
    STRANDED.write_source(&sandbox, "us/prod", false);
    Choices { pool: "system", ..STRANDED }.write_source(&sandbox, "eu/prod", false);
    sandbox.run("check --baseline one.json").exits(0);
    STRANDED.write_source(&sandbox, "eu/prod", false);
    sandbox.run("check --baseline one.json").exits(1).says("2 errors").says("several clusters are called prod");
    sandbox.run("check --baseline two.json").exits(0);
    sandbox.write("addonlint.toml", "[[exempt]]\ncluster = 'prod'\nreason = 'known'\n");
    sandbox.run("check").exits(1).says("write eu/prod or us/prod");
}

#[test]
fn what_users_stored_in_format_2_still_opens() {
    Sandbox::with("format-2").run("check --baseline baseline.json").exits(0).says("1 in the baseline");
}

#[test]
fn the_source_of_a_stranded_addon_is_the_taint_and_the_selector_can_still_be_ignored() {
    let sandbox = Sandbox::new();
    Choices { pool: "system", taint: Some("db"), ..STRANDED }.write_source(&sandbox, "c", false);
    let findings = sandbox.findings("");
    assert_eq!(findings[0]["source"]["path"], "c/group_vars/kube_node.json");
    assert_eq!(findings[0]["settings"], json!(["dns_extra_tolerations", "coredns_deployment_nodeselector"]));
    sandbox.write("addonlint.toml", "[[exempt]]\npath = 'k8s_cluster.json'\nreason = 'known'\n").run("check").exits(0);
}

#[test]
fn a_dump_of_nodes_does_not_erase_a_new_taint() {
    let sandbox = Sandbox::new();
    Choices { taint: Some("db"), wanted_pool: None, ..STRANDED }.write_source(&sandbox, "c", true);
    sandbox.write("dump.txt", node("i-1", "pool: apps", "") + &node("i-2", "pool: apps", ""));
    sandbox.run("check c --nodes dump.txt").exits(1).says("i-1 and i-2 have the taint `db:NoSchedule`");
}

#[test]
fn a_render_of_an_addon_that_is_turned_off_is_stale_but_the_users_own_is_not() {
    let sandbox = Sandbox::with("kubespray/clean");
    sandbox.append(crate::sources::VARIABLES, "enable_nodelocaldns: false\n");
    assert_eq!(sandbox.rules(""), ["stale-render"]);
    std::fs::rename(sandbox.path().join("rendered/nodelocaldns-daemonset.yml"), sandbox.path().join("own.yml"))
        .unwrap();
    assert_eq!(sandbox.rules(""), [""; 0]);
    sandbox.run("placement").says("nodelocaldns");
}
