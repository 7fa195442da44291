//! `check --base`: what is new, where its alert goes, and how the base is read.

use std::collections::BTreeSet;

use serde_json::json;

use crate::sources::VARIABLES;
use crate::support::{REQUESTS, Run, Sandbox, addon, command, contents, items, node, text};

const SPEC: &str = "cluster.yaml";
const TAINT: &str = "  taints:\n  - dedicated=batch:NoSchedule\n";
const NEW: &str = "--base HEAD --only-new";
const NONE: [&str; 0] = [];

fn committed(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::with(fixture);
    sandbox.commit();
    sandbox
}

#[test]
fn a_taint_is_new_on_its_own_line_and_the_stock_faults_are_old() {
    let sandbox = committed("kops/stock");
    sandbox.run(&format!("check {NEW}")).exits(0).says("No new findings, 9 old and not shown");
    sandbox.append(SPEC, TAINT);
    assert_eq!(sandbox.outline(NEW), ["unschedulable-addon cluster.yaml:38"; 2]);
    let all = sandbox.findings("--base HEAD");
    assert!(all.len() == 11 && all.iter().all(|finding| finding["new"] == (finding["rule"] == "unschedulable-addon")));
}

#[test]
fn moving_renaming_and_splitting_make_nothing_new() {
    let sandbox = committed("kops/tainted");
    let whole = sandbox.read(SPEC);
    let (cluster, groups) = whole.split_once("---\n").unwrap();
    sandbox
        .shell("rm cluster.yaml")
        .write("a/b/spec.yml", format!("# moved\n{cluster}"))
        .write("a/b/groups.yml", groups);
    assert_eq!(sandbox.outline(NEW), NONE);

    let sandbox = Sandbox::new();
    sandbox.copy(&Sandbox::with("kubespray/faulty").path().join("inventory"), "inventory/prod").commit();
    sandbox.shell("mv inventory/prod inventory/production");
    assert!(sandbox.findings("").len() > 2);
    assert_eq!(sandbox.outline(NEW), NONE);
}

#[test]
fn a_copy_of_a_cluster_is_new_and_so_is_one_of_another_name() {
    let sandbox = Sandbox::new();
    sandbox.write("a/cluster.yaml", Sandbox::with("kops/stock").read(SPEC)).commit().shell("cp -r a b");
    let new = sandbox.findings(NEW);
    assert!(new.len() == 9 && new.iter().all(|finding| finding["path"] == "b/cluster.yaml"), "{new:#?}");
    sandbox.shell("rm -r b").replace("a/cluster.yaml", "stock.example", "other.example");
    assert_eq!(sandbox.findings(NEW).len(), 9);
}

#[test]
fn the_alert_goes_on_the_cause_that_was_touched() {
    // The taint is old. What is new is that the toleration has another key.
    let sandbox = Sandbox::with("kops/tainted");
    let tolerations = "  kubeDNS:\n    tolerations:\n    - operator: Exists\n      key: dedicated\n  networking:";
    sandbox.replace(SPEC, "  networking:", tolerations).commit();
    sandbox.replace(SPEC, "key: dedicated", "key: reserved").replace(SPEC, "m5.large", "m5.xlarge");
    assert_eq!(sandbox.outline(NEW), ["unschedulable-addon cluster.yaml:14"; 2]);

    let sandbox = committed("kops/stock");
    sandbox.replace(SPEC, "minSize: 1\n  maxSize: 1", "minSize: 3\n  maxSize: 3").commit();
    sandbox.replace(SPEC, "minSize: 3\n  maxSize: 3", "minSize: 1\n  maxSize: 1").replace(
        SPEC,
        "t3.medium",
        "t3.large",
    );
    assert_eq!(sandbox.outline(NEW), ["stuck-rollout cluster.yaml:24"]);

    // The only edit is the cause, though no finding knows of its line.
    let sandbox = Sandbox::with("kops/stock");
    let schema = "---\napiVersion: flowcontrol.apiserver.k8s.io/v1beta3\nkind: FlowSchema\nmetadata: {name: a}\n";
    sandbox.write("a.yaml", schema).replace(SPEC, "1.32.4", "1.31.4").commit().replace(SPEC, "1.31.4", "1.32.4");
    assert_eq!(sandbox.outline(&format!("{NEW} --only removed-api")), ["removed-api cluster.yaml:10"]);

    let sandbox = committed("kubespray/faulty");
    sandbox.shell("rm -r rendered").commit().replace("inventory/hosts.ini", "[infra]\n", "[infra]\ninfra3\n");
    let line = sandbox.read("inventory/hosts.ini").lines().position(|line| line == "infra3").unwrap() + 1;
    assert_eq!(sandbox.outline(NEW), [format!("uncovered-nodes inventory/hosts.ini:{line}")]);
}

#[test]
fn rules_are_todays_and_the_release_is_each_sides_own() {
    let sandbox = Sandbox::with("kops/stock");
    sandbox.write("addonlint.toml", "kops_version = '1.33'\n[rules]\nmissing-requests = 'off'\n").commit();
    sandbox.write("addonlint.toml", "kops_version = '1.33'\n");
    sandbox.run("plan --base HEAD").exits(0).says("No addon changes.");
    sandbox.write("addonlint.toml", "kops_version = '1.34'\n");
    sandbox.run("plan --base HEAD").exits(0).says("calico-node's cpu request goes from 100m to 250m.");
}

#[test]
fn the_repair_of_a_base_that_does_not_parse_is_blocked_only_by_an_outage() {
    let broken = [("kops/stock", SPEC, 0), ("kops/faulty", "addonlint.toml", 0), ("kubespray/faulty", VARIABLES, 1)];
    for (fixture, file, status) in broken {
        let sandbox = Sandbox::with(fixture);
        let whole = std::fs::read_to_string(sandbox.path().join(file)).unwrap_or_default();
        sandbox.write(file, format!("{}\n  b: [", whole.replacen("spec:", "spec: {", 1))).commit().write(file, whole);
        sandbox.run("check").exits(1);
        sandbox.run(&format!("check {NEW}")).exits(status).never_says("[missing-requests]");
        sandbox.run("plan --base HEAD").exits(status);
    }
}

#[test]
fn a_revision_that_is_not_there_is_refused_with_its_cure() {
    let sandbox = committed("kops/stock");
    sandbox.run("check --base origin/main").exits(2).says("git fetch origin main:refs/remotes/origin/main");
    sandbox.run("check --base=--output=x").exits(2).says("no such revision");
    sandbox.commit().shell("git branch prod; mkdir prod; git clone -q --depth 1 file://$PWD shallow");
    sandbox.run("check --base prod").exits(2).says("both a path and a revision");
    sandbox.run("check shallow --base HEAD~1").exits(2).says("git fetch --unshallow");
    Sandbox::with("kops/stock").run("check --base main").exits(2).says("in no git repository");
}

#[test]
fn reading_a_revision_runs_nothing_and_changes_nothing() {
    let sandbox = Sandbox::with("kops/stock");
    sandbox.write(".gitattributes", "* filter=trap diff=trap\n").commit().append(SPEC, TAINT);
    sandbox.write_program(".git/trap", "touch ran; cat").shell(
        "for key in filter.trap.smudge filter.trap.clean diff.trap.textconv core.fsmonitor; do git config $key .git/trap; done
         for hook in post-checkout post-index-change reference-transaction; do cp .git/trap .git/hooks/$hook; done",
    );
    let before = contents(sandbox.path());
    assert_eq!(sandbox.rules(NEW), ["unschedulable-addon"; 2]);
    assert!(contents(sandbox.path()) == before);
}

#[test]
fn links_submodules_and_pipes_reach_the_base() {
    let sandbox = Sandbox::new();
    sandbox.copy(&Sandbox::with("kubespray/faulty").path().join("inventory"), "inventory");
    sandbox.shell("mv inventory/group_vars shared").link("inventory/group_vars", "../shared").commit();
    assert_eq!(sandbox.outline(&format!("inventory {NEW}")), NONE);

    let sandbox = Sandbox::new();
    let commit = "git -c user.name=test -c user.email=test@example.com -C inner commit -qam change";
    sandbox.write("inner/cluster.yaml", Sandbox::with("kops/stock").read(SPEC));
    sandbox.shell(&format!("git init -q inner; git -C inner add .; {commit}")).commit();
    sandbox.append("inner/cluster.yaml", TAINT).shell(commit);
    assert_eq!(sandbox.rules(NEW), ["unschedulable-addon"; 2]);

    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", addon("Deployment", "coredns", "nodeSelector: {pool: a}", REQUESTS)).commit();
    let arguments = "check --format json --base HEAD --nodes /dev/stdin";
    let run = Run::of(command(sandbox.path()).args(arguments.split(' ')), node("w1", "", "").as_bytes());
    assert_eq!(run.exits(1).findings().iter().map(|finding| &finding["new"]).collect::<Vec<_>>(), [&json!(false)]);
}

#[test]
fn no_report_is_written_over_a_file_of_the_base() {
    let sandbox = Sandbox::with("kops");
    sandbox.run("plan tainted --base stock --output stock/cluster.yaml").exits(2).says("files that were read");
}

#[test]
fn no_two_alerts_share_an_identity_and_each_finding_is_in_one() {
    let log = Sandbox::with("kops/tainted").run("check --format sarif").json();
    let results = items(&log["runs"][0]["results"]);
    let identity = |result: &serde_json::Value| {
        format!("{} {}", result["ruleId"], result["partialFingerprints"]["primaryLocationLineHash"])
    };
    assert_eq!(results.iter().map(identity).collect::<BTreeSet<_>>().len(), results.len());
    let messages: String = results.iter().map(|result| text(&result["message"]["text"])).collect();
    let findings = Sandbox::with("kops/tainted").findings("");
    assert!(results.len() < findings.len());
    assert!(findings.iter().all(|finding| messages.contains(text(&finding["message"]).split('.').next().unwrap())));
}
