//! The config file, exemptions, baselines and `init`.

use crate::sources::VARIABLES;
use crate::support::{Sandbox, addon, contents, node};

#[test]
fn what_users_stored_in_format_1_still_opens() {
    let sandbox = Sandbox::with("format-1");
    sandbox
        .run("check")
        .exits(1)
        .says("2 exempted, 5 in the baseline")
        .never_says("unused")
        .never_says("no longer match");
    // Its three workloads have no selector, which the API server refuses and the baseline does not list.
    let findings = sandbox.findings(".");
    assert_eq!(findings.len(), 3);
    assert!(findings.iter().all(|finding| finding["message"].to_string().contains("has no selector")));
    sandbox.run("test").exits(0).says("1 passed");
}

#[test]
fn a_mistake_in_the_config_names_its_line() {
    let cases = [
        ("\nexlude = []", ":2:1: unknown key `exlude`; did you mean `exclude`?"),
        (
            "[rules]\nmising-requests = 'off'",
            ":2:1: there is no rule `mising-requests`; did you mean `missing-requests`?",
        ),
        ("[rules]\nmissing-requests = 'fatal'", ":2:20: `fatal` is no level"),
        ("[rules.unpinned-image]\ndigests = true", ":2:1: unpinned-image has no option `digests`"),
        ("[[exempt]]\nrule = 'missing-requests'", ":1:1: missing field `reason`"),
        ("[[policy]]\naddon = 'coredns'\nmin_requests = { cpu = 'lots' }", ":3:24: `lots` is not a positive quantity"),
        ("version = 2\nnew_key = 1", ":1:11: this addonlint reads format 1 only"),
    ];
    for (config, error) in cases {
        Sandbox::with("kops/clean")
            .write("addonlint.toml", config)
            .run("check")
            .exits(2)
            .says(&format!("addonlint.toml{error}"));
    }
}

#[test]
fn paths_are_relative_to_the_config_which_is_found_from_below() {
    let sandbox = Sandbox::with("kubespray/faulty");
    sandbox.write("addonlint.toml", "exclude = ['rendered/nodelocal*']\n[rules]\ninvalid-resources = 'note'");
    crate::support::run_in(&sandbox.path().join("rendered"), "check -v")
        .exits(0)
        .says("excluded by the config")
        .says("note[invalid-resources]");
}

#[test]
fn exemptions_are_counted_and_stale_ones_reported() {
    let sandbox = Sandbox::with("kubespray/faulty");
    let exemptions = ["workload = 'core*'", "rule = 'uncovered-nodes'\nexpires = 2020-01-01", "container = 'absent'"];
    sandbox.write("addonlint.toml", exemptions.map(|keys| format!("[[exempt]]\nreason = 'known'\n{keys}\n")).concat());
    sandbox
        .run("check")
        .exits(1)
        .says("1 error, 1 warning, 2 exempted")
        .says("addonlint.toml:5:10: this exemption expired on 2020-01-01")
        .says("addonlint.toml:9:10: this exemption is unused");
    sandbox.run("check --format sarif").never_says("`70MB` is not");
}

#[test]
fn an_inline_comment_in_the_source_needs_a_reason() {
    let with = |comment: &str| {
        Sandbox::with("kubespray/faulty")
            .replace(VARIABLES, "70MB", &format!("70MB {comment}"))
            .run("check --only invalid-resources")
    };
    with("# addonlint: ignore[invalid-resources] patched later").exits(0).says("1 exempted");
    with("# addonlint: ignore[invalid-resources]").exits(1).says("this comment ignores nothing");
}

#[test]
fn a_baseline_survives_moves_and_hides_no_new_fault() {
    let sandbox = Sandbox::new();
    let lacks_memory = addon("DaemonSet", "agent", "", "resources: {requests: {cpu: 1}}");
    sandbox.write("out/a.yaml", &lacks_memory).run("check --write-baseline known.json").exits(0);
    std::fs::remove_file(sandbox.path().join("out/a.yaml")).unwrap();
    let check = |manifests: String| sandbox.write("elsewhere/b.yaml", manifests).run("check --baseline known.json");
    check(format!("\n\n# moved\n{lacks_memory}")).exits(0).says("1 in the baseline");
    check(addon("DaemonSet", "agent", "", "")).exits(1).says("no cpu or memory request");
    check(lacks_memory.clone() + &lacks_memory.replace("agent", "other")).exits(1).says("1 error, 1 in the baseline");
    check(lacks_memory.replace("cpu: 1", "cpu: 1, memory: 1Gi"))
        .exits(0)
        .says("no longer match: missing-requests on DaemonSet/kube-system/agent");
}

#[test]
fn no_command_writes_over_a_file_that_it_read() {
    let sandbox = Sandbox::with("kubespray/faulty");
    sandbox.write("dump.txt", node("w1", "", "")).write("addonlint.toml", "rule_dirs = ['rules']\n");
    sandbox.write("rules/quiet.rhai", "fn check_object(o) {}\n");
    std::os::unix::fs::symlink("inventory/hosts.ini", sandbox.path().join("soft.txt")).unwrap();
    std::fs::hard_link(sandbox.path().join(VARIABLES), sandbox.path().join("hard.txt")).unwrap();
    let before = contents(sandbox.path());
    let inputs = [
        "rendered/calico-node.yml",
        "rendered/../dump.txt",
        VARIABLES,
        "addonlint.toml",
        "rules/quiet.rhai",
        "soft.txt",
        "hard.txt",
    ];
    for command in ["check -o ", "check --report json=", "check --write-baseline ", "placement -o ", "capacity -o "] {
        for input in inputs {
            sandbox.run(&format!("{command}{input} --nodes dump.txt")).exits(2).says("files that were read");
        }
    }
    assert_eq!(contents(sandbox.path()), before);
}

#[test]
fn an_earlier_report_may_be_replaced_but_not_the_baseline_in_use() {
    let sandbox = Sandbox::with("kops/faulty");
    for _ in 0..2 {
        sandbox.run("check --report json=report.json --report text=report.txt --write-baseline known.json").exits(0);
    }
    sandbox.run("check --baseline known.json --output known.json").exits(2).says("known.json");
}

#[test]
fn init_writes_a_working_config_and_overwrites_nothing() {
    let sandbox = Sandbox::with("kops/clean");
    sandbox.run("init --action example/addonlint@v1").exits(0).says("demo.example.com");
    assert!(sandbox.read(".github/workflows/addonlint.yml").contains("uses: example/addonlint@v1"));
    sandbox.run("check").exits(0);
    let before = contents(sandbox.append("addonlint.toml", "# mine\n").path());
    sandbox.run("init").exits(0).says("kept");
    assert_eq!(contents(sandbox.path()), before);
}

#[test]
fn each_form_of_pattern_finds_its_finding_among_many() {
    let patterns = [
        "workload = 'a1'",
        "workload = 'kube-system/a2'",
        "workload = 'D*/kube-syste?/*3'",
        "path = './d4/'",
        "path = '**/d[5]/*.yaml'",
        "path = '{d6,other}'",
        "workload = '?7'\ncontainer = '*'",
        "workload = '*'\npath = 'd8/a.y*ml'",
    ];
    let sandbox = Sandbox::new();
    for n in 1..10 {
        sandbox.write(format!("d{n}/a.yaml"), addon("DaemonSet", &format!("a{n}"), "", ""));
    }
    sandbox.write("addonlint.toml", patterns.map(|keys| format!("[[exempt]]\n{keys}\nreason = 'known'\n")).concat());
    assert_eq!(sandbox.outline("--only missing-requests"), ["missing-requests d9/a.yaml:11"]);
    sandbox.append("addonlint.toml", "[[exempt]]\nworkload = '*'\nreason = 'all'\n");
    assert!(sandbox.outline("--only missing-requests").is_empty());
}

#[test]
fn an_extended_config_adds_its_lists_with_its_own_paths() {
    let sandbox = Sandbox::new();
    let shared = "exclude = ['/old.yaml']\n[rules]\nmissing-requests = 'note'\n[[addon]]\nname = 'absent'\n";
    sandbox
        .write("shared/base.toml", shared)
        .write("addonlint.toml", "extend = 'shared/base.toml'\nexclude = ['b.yaml']\n");
    for name in ["old.yaml", "b.yaml", "shared/old.yaml"] {
        sandbox.write(name, crate::support::addon("DaemonSet", "a", "", ""));
    }
    assert_eq!(sandbox.outline(""), ["missing-requests old.yaml:11"]);
    sandbox.run("check").exits(0).says("shared/base.toml:5:8: the [[addon]] for `absent` matches nothing");
    sandbox.write("shared/base.toml", "extend = '../addonlint.toml'\n").run("check").exits(2).says("in a circle");
    sandbox.write("shared/base.toml", "extend = 'gone.toml'\n").run("check").exits(2).says("shared/base.toml:1:10");
}

#[test]
fn a_finding_whose_exemption_has_expired_shows_under_only_new() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", crate::support::addon("DaemonSet", "a", "", ""));
    sandbox.write("addonlint.toml", "[[exempt]]\nworkload = 'a'\nreason = 'for now'\nexpires = 2020-01-01\n").commit();
    sandbox.run("check --base HEAD --only-new").exits(1).says("missing-requests").says("expired on 2020-01-01");
}
