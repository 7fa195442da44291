//! The formats, and what GitHub demands of them that no validator checks.

use std::collections::BTreeSet;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sources::VARIABLES;
use crate::support::{PROGRAM, REQUESTS, Run, Sandbox, addon, command, contents, items, project, run_in, text, tool};

fn place(location: &Value) -> (&str, u64) {
    (
        text(&location["physicalLocation"]["artifactLocation"]["uri"]),
        location["physicalLocation"]["region"]["startLine"].as_u64().unwrap(),
    )
}

fn many_findings(errors: usize, notes: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let repeats: String = (0..notes).map(|key| format!("  k{key}: v\n  k{key}: v\n")).collect();
    sandbox.write("a.yaml", format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata:\n{repeats}"));
    sandbox.write("z.yaml", (0..errors).map(|n| addon("DaemonSet", &format!("a{n}"), "", "")).collect::<String>());
    sandbox
}

#[test]
fn each_format_has_a_snapshot() {
    let sandbox = Sandbox::with("kubespray/faulty");
    for format in ["json", "github", "gitlab", "markdown", "counts"] {
        insta::assert_snapshot!(
            format,
            sandbox
                .run(&format!("check --only invalid-resources,ineffective-variable --format {format}"))
                .exits(1)
                .stdout
        );
    }
}

#[test]
fn one_scan_gives_several_reports_and_fail_on_sets_the_status() {
    let sandbox = Sandbox::with("kops/faulty");
    assert_eq!(sandbox.run("check --report counts=out/counts --output out/log --fail-on never").exits(0).stdout, "");
    assert!(
        sandbox.read("out/counts") == "errors=3\nwarnings=1\nnotes=0\n" && sandbox.read("out/log").contains("3 errors")
    );
    sandbox.run("check --only suspicious-quantity").exits(0);
    sandbox.run("check --only suspicious-quantity --fail-on warning").exits(1);
}

#[test]
fn colour_is_for_terminals_and_a_closed_pipe_is_quiet() {
    let sandbox = many_findings(500, 0);
    let with = |variables: &[&str]| {
        Run::of(
            command(sandbox.path()).arg("check").env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1"))),
            b"",
        )
        .stdout
        .contains('\x1b')
    };
    assert_eq!([with(&[]), with(&["CLICOLOR_FORCE"]), with(&["CLICOLOR_FORCE", "NO_COLOR"])], [false, true, false]);
    let mut child = command(sandbox.path())
        .args(["check", "--only", "missing-requests"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn sarif_points_from_the_repository_root_at_the_source_line() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/HEAD", "").copy(&project().join("fixtures/kubespray/faulty"), "env é:1");
    let result = |flags| {
        run_in(
            &sandbox.path().join("env é:1/rendered"),
            &format!("check .. --only invalid-resources --format sarif {flags}"),
        )
        .json()["runs"][0]["results"][0]
            .take()
    };
    let (source, rendered) =
        (format!("env%20%C3%A9%3A1/{VARIABLES}"), "env%20%C3%A9%3A1/rendered/coredns-deployment.yml");
    let (plain, swapped) = (result(""), result("--locate rendered"));
    assert_eq!([place(&plain["locations"][0]), place(&plain["relatedLocations"][0])], [(&*source, 6), (rendered, 28)]);
    assert_eq!(
        [place(&swapped["relatedLocations"][0]), place(&swapped["locations"][0])],
        [(&*source, 6), (rendered, 28)]
    );
    assert_eq!(plain["partialFingerprints"]["addonlint/v1"], swapped["partialFingerprints"]["addonlint/v1"]);
}

#[test]
fn sarif_meets_the_demands_that_validators_miss() {
    let log = run_in(project(), "check fixtures/kops fixtures/kubespray fixtures/rules --format sarif").json();
    let [run] = items(&log["runs"]) else { panic!("there must be one run") };
    let rules = items(&run["tool"]["driver"]["rules"]);
    assert!(
        run["automationDetails"].is_null()
            && run["invocations"][0]["executionSuccessful"] == true
            && items(&run["results"]).len() > 40
    );
    for rule in rules {
        assert!(
            ["shortDescription", "fullDescription"]
                .iter()
                .all(|key| (1..=1024).contains(&text(&rule[key]["text"]).chars().count()))
        );
        assert!(
            items(&rule["properties"]["tags"]).len() <= 10
                && rule["properties"]["security-severity"].is_null()
                && !text(&rule["help"]["markdown"]).is_empty()
        );
    }
    let mut identities = BTreeSet::new();
    for result in items(&run["results"]) {
        let related = result.get("relatedLocations").map_or(&[][..], items);
        assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);
        assert!(
            identities.insert(text(&result["partialFingerprints"]["addonlint/v1"]))
                && text(&result["partialFingerprints"]["primaryLocationLineHash"]).contains(':')
        );
        assert!(
            related.iter().all(|related| text(&result["message"]["text"]).contains(&format!("]({})", related["id"])))
        );
        for location in items(&result["locations"]).iter().chain(related) {
            let ((file, line), region) = (place(location), &location["physicalLocation"]["region"]);
            let length = std::fs::read_to_string(project().join(file))
                .unwrap()
                .lines()
                .nth(line as usize - 1)
                .unwrap()
                .chars()
                .count();
            assert!(
                region["endLine"] == line && region["endColumn"].as_u64().unwrap() <= length as u64 + 2,
                "{location}"
            );
        }
    }
}

#[test]
fn a_clean_run_has_empty_results() {
    assert_eq!(
        Sandbox::with("kops/clean").run("check --format sarif").exits(0).json()["runs"][0]["results"],
        json!([])
    );
}

#[test]
fn past_githubs_limits_the_worst_are_kept() {
    let sandbox = many_findings(12, 5000);
    let run = sandbox
        .run("check --format sarif --report markdown=summary --report github=annotations")
        .says("12 findings left out");
    let results = run.json()["runs"][0]["results"].take();
    assert_eq!(
        (items(&results).len(), items(&results).iter().filter(|result| result["level"] == "error").count()),
        (5000, 12)
    );
    let (summary, annotations) = (sandbox.read("summary"), sandbox.read("annotations"));
    assert!(
        summary.len() < 1 << 20 && summary.matches("**error**").count() == 12 && summary.contains("Left out to fit")
    );
    assert_eq!(
        annotations.lines().filter_map(|line| line.strip_prefix("::")?.split(' ').next()).collect::<Vec<_>>(),
        [["error"; 10], ["notice"; 10]].concat()
    );
    assert!(annotations.contains("2 more errors, 4990 more notes"));
}

#[test]
fn gitlab_fingerprints_are_distinct_even_for_repeats() {
    let twice = addon("DaemonSet", "agent", "", "").repeat(2);
    let issues = Sandbox::new().write("a.yaml", twice).run("check --format gitlab").json();
    assert_eq!(items(&issues).iter().map(|issue| text(&issue["fingerprint"])).collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn text_from_a_manifest_stays_text() {
    let hostile = "\"::stop-commands::x\\n::error::forged ##[error]x <img src=x> [click](https://example.com) `|\"";
    let sandbox = Sandbox::new();
    let manifests = addon("DaemonSet", hostile, &format!("nodeSelector: {{pool: {hostile}}}"), REQUESTS)
        + &crate::support::node(hostile, "", "");
    sandbox.write("::warning::a,##[b].yaml", manifests);
    let commands =
        ["text", "json", "sarif", "github", "gitlab", "markdown"].map(|format| format!("check -v --format {format}"));
    for arguments in commands.iter().map(String::as_str).chain([
        "placement",
        "capacity",
        "placement --format markdown",
        "capacity --format markdown",
    ]) {
        let run = sandbox.run(arguments).says("forged").never_says("##[");
        let obeyed = run
            .stdout
            .lines()
            .chain(run.stderr.lines())
            .filter(|line| line.trim_start().starts_with("::") && !line.trim_start().starts_with("::: "));
        let is_ours = |line: &&str| arguments.ends_with("github") && line.starts_with("::error file=%3A%3Awarning");
        assert_eq!(obeyed.filter(|line| !is_ours(line)).count(), 0, "{run:?}");
        assert!(!arguments.ends_with("markdown") || !run.stdout.contains("<img"), "{}", run.stdout);
        assert!(
            !["markdown", "sarif", "gitlab"].iter().any(|format| arguments.ends_with(format))
                || !run.stdout.contains("click]("),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_report_that_fails_half_way_leaves_the_earlier_one() {
    let sandbox = Sandbox::with("kubespray/faulty");
    for flags in ["--format json --output out.json", "--write-baseline out.json"] {
        sandbox.shell("rm -f out.json").run(&format!("check {flags}"));
        let earlier = sandbox.read("out.json");
        let script = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" check {flags}");
        tool("sh", sandbox.path(), ["-c", &script, PROGRAM]).exits(2).says("out.json: File too large");
        assert_eq!(sandbox.read("out.json"), earlier);
        assert!(contents(sandbox.path()).iter().all(|(name, _)| !name.to_string_lossy().contains(".tmp")));
    }
}

#[test]
fn a_report_goes_through_links_devices_and_pipes() {
    let sandbox = Sandbox::with("kubespray/faulty");
    let script = "check() { \"$0\" check --fail-on never --format counts --output $1; }
        echo before > appended; check /dev/stdout >> appended; check /dev/fd/1 | cat > piped
        mkfifo fifo; cat fifo > from-fifo & check fifo; wait; test -p fifo
        ln -s target link; check link; check link; test -L link";
    tool("sh", sandbox.path(), ["-ec", script, PROGRAM]).exits(0);
    for name in ["piped", "from-fifo", "target"] {
        assert!(sandbox.read(name).starts_with("errors=3\n"), "{name}");
    }
    assert!(sandbox.read("appended").starts_with("before\nerrors=3\n"));
}
