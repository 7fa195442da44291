//! Real output of kops, kubespray and kubeadm, and recorded answers of a real control plane.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{PROGRAM, Run, Sandbox, command, items, run_in, shared, text, tool};

fn table(name: &str) -> Vec<Vec<String>> {
    let all = fs::read_to_string(shared().join(name)).unwrap();
    all.lines().skip(1).map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

fn check(directory: &str, path: &str) -> Run {
    run_in(&shared().join(directory), &format!("check --format json {path}"))
}

fn line_of(directory: &str, place: &Value) -> String {
    let file = fs::read_to_string(shared().join(directory).join(text(&place["path"]))).unwrap();
    file.lines().nth(place["line"].as_u64().unwrap() as usize - 1).unwrap().to_owned()
}

#[test]
#[ignore = "needs ../shared"]
fn kops_lacks_exactly_the_known_requests() {
    let (missing, others): (Vec<Value>, Vec<Value>) =
        check("corpora/kops", ".").findings().into_iter().partition(|it| it["rule"] == "missing-requests");
    let is_static = |it: &&Value| it["object"]["kind"] == "Pod" && text(&it["object"]["name"]).starts_with("kube-");
    let mut rows = BTreeSet::new();
    for finding in missing.iter().filter(|it| !is_static(it)) {
        assert!(
            line_of("corpora/kops", finding).ends_with(&format!("name: {}", text(&finding["container"]))),
            "{finding}"
        );
        let lacking: Vec<&str> = ["cpu", "memory"]
            .into_iter()
            .filter(|name| {
                text(&finding["message"]).split(" request").next().unwrap().rsplit(": ").next().unwrap().contains(name)
            })
            .collect();
        let fields = [
            &finding["path"],
            &finding["object"]["kind"],
            &finding["object"]["namespace"],
            &finding["object"]["name"],
            &finding["container"],
        ];
        assert!(
            rows.insert(fields.map(text).into_iter().map(str::to_owned).chain([lacking.join(",")]).collect::<Vec<_>>())
        );
    }
    assert_eq!(rows, table("corpora/kops-missing-requests.tsv").into_iter().collect());

    let (fragments, built_on_node): (Vec<&Value>, Vec<&Value>) =
        missing.iter().filter(is_static).partition(|it| it["container"] == "healthcheck");
    assert_eq!((fragments.len(), built_on_node.len()), (15, 57));
    // In kops 1.21, two of the fields did not exist yet.
    let (too_early, settable): (Vec<&Value>, Vec<&Value>) =
        built_on_node.iter().partition(|it| text(&it["message"]).contains("works only in kops"));
    assert_eq!(too_early.len(), 2);
    assert!(settable.iter().all(|it| !items(&it["settings"]).is_empty()
        && (it["source"].is_object() || text(&it["message"]).contains("both hold this Cluster"))));

    // A control plane of type m3.medium has one core, which is less than kops's addons request.
    let (overfull, errors): (Vec<&Value>, Vec<&Value>) =
        others.iter().filter(|it| it["level"] == "error").partition(|it| it["rule"] == "overcommitted-node");
    assert_eq!(overfull.len(), 12);
    assert!(overfull.iter().all(|it| text(&it["message"]).contains("cpu of 1000m")));
    let errors: Vec<_> = errors
        .iter()
        .map(|it| (text(&it["rule"]), text(&it["path"]).split('/').next().unwrap(), text(&it["object"]["name"])))
        .collect();
    assert_eq!(
        errors,
        [("unschedulable-addon", "nvidia", "coredns"), ("unschedulable-addon", "nvidia", "coredns-autoscaler")]
    );
}

#[test]
#[ignore = "needs ../shared"]
fn kubespray_variants_give_the_expected_findings_and_no_other_error() {
    let expected = table("corpora/kubespray-expected.tsv");
    for variant in expected.iter().map(|row| &row[0]).collect::<BTreeSet<_>>() {
        let run = check("corpora/kubespray", variant);
        let mut findings = run.findings();
        for row in expected.iter().filter(|row| row[0] == *variant && !row[1].is_empty()) {
            let is_row = |it: &Value| {
                it["rule"] == row[1]
                    && (row[2].is_empty() || it["object"]["name"] == row[2])
                    && (row[3].is_empty() || items(&it["settings"]).contains(&json!(row[3])))
            };
            let found =
                findings.iter().find(|it| is_row(it)).unwrap_or_else(|| panic!("{row:?} is not in {findings:#?}"));
            if !row[3].is_empty() {
                let file = match variant.as_str() {
                    "mistake-wrong-group" => "kube_node.yml",
                    // There a node's label or taint is the cause.
                    "mistake-node-label-bool" | "mistake-tainted-no-toleration" => "infra.yml",
                    _ => "k8s_cluster/overrides.yml",
                };
                assert_eq!(found["source"]["path"], format!("{variant}/inventory/group_vars/{file}"));
            }
            findings.retain(|it| !is_row(it));
        }
        if variant == "cloud" {
            let is_shared_port = |it: &mut Value| text(&it["message"]).contains("both claim the host port 9808");
            assert_eq!(findings.extract_if(.., is_shared_port).count(), 3);
        }
        assert!(
            findings.iter().all(|it| it["level"] != "error" || it["rule"] == "missing-requests"),
            "{variant}: {findings:#?}"
        );
        if ["default", "infra-ok", "mistake-selector-dict"].contains(&variant.as_str()) {
            run.exits(0);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn an_inventory_alone_shows_the_same_mistakes() {
    for row in table("corpora/kubespray-expected.tsv").iter().filter(|row| !row[3].is_empty()) {
        let findings = check("corpora/kubespray", &format!("{}/inventory", row[0])).findings();
        assert!(
            findings.iter().any(|it| it["rule"] == row[1] && items(&it["settings"]).contains(&json!(row[3]))),
            "{row:?}: {findings:#?}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn kubeadm_reports_kube_proxy() {
    let findings = check("corpora", "kubeadm").findings();
    assert!(findings.iter().any(|it| it["rule"] == "missing-requests" && it["object"]["name"] == "kube-proxy"));
    assert!(findings.iter().all(|it| it["rejected"] == false));
}

#[test]
#[ignore = "needs ../shared"]
fn admission_agrees_with_the_recorded_api_server() {
    let cases = table("oracle/admission.tsv");
    let disagrees = |row: &&Vec<String>| {
        let file = ["yaml", "json"]
            .map(|ending| format!("{}.{ending}", row[0]))
            .into_iter()
            .find(|file| shared().join("oracle/admission").join(file).exists());
        let file = file.unwrap();
        // In a file, Jinja is a placeholder. On standard input it is what the server gets.
        let run = if file.contains("jinja") {
            let manifest = fs::read(shared().join("oracle/admission").join(file)).unwrap();
            Run::of(command(&shared()).args(["check", "--format=json", "-"]), &manifest)
        } else {
            check("oracle/admission", &file)
        };
        let findings = if run.stdout.is_empty() { Vec::new() } else { run.findings() };
        let is_rejected =
            findings.iter().any(|it| it["rejected"] == true) || run.stderr.contains("found no Kubernetes object");
        let is_noticed = findings.iter().any(|it| !text(&it["rule"]).starts_with("missing-"));
        is_rejected != (row[1] == "rejected") || (!row[3].is_empty() && !is_noticed)
    };
    assert_eq!(cases.iter().filter(disagrees).map(|row| &row[..4]).collect::<Vec<_>>(), [[""; 4]; 0]);
    assert_eq!(cases.len(), 290);
}

#[test]
#[ignore = "needs ../shared"]
fn placement_agrees_with_the_recorded_scheduler() {
    let cases: Vec<_> =
        shared().join("oracle/placement").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    for case in &cases {
        let expected: Value = serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
        let placed = run_in(case, "placement --format json workload.yaml --nodes nodes.yaml").exits(0).json();
        let workload = &placed["clusters"][0]["workloads"][0];
        let names = |nodes: &Value| items(nodes).iter().map(Value::to_string).collect::<BTreeSet<_>>();
        assert_eq!(names(&workload["nodes"]), names(&expected["nodes"]), "{case:?}");
        assert_eq!(workload["replicas"], expected["replicas"], "{case:?}");
        assert_eq!(workload["scheduled"], expected["scheduled"], "{case:?}");
        // The recorded nodes are real, so every label is known.
        assert_eq!(workload["unknown"], json!([]), "{case:?}");
    }
    assert_eq!(cases.len(), 113);
}

#[test]
#[ignore = "needs ../shared"]
fn public_bug_reports_hold() {
    for row in table("reports.tsv") {
        let run = check("reports", &row[0]);
        match row[1].as_str() {
            "exit-2" => _ = run.exits(2),
            "clean" => _ = run.exits(0),
            rule => assert!(
                run.findings()
                    .iter()
                    .any(|it| it["rule"] == rule && (row[2].is_empty() || it["line"].as_u64() == row[2].parse().ok())),
                "{row:?}: {run:?}"
            ),
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_policies_of_two_reports_need_only_config() {
    let policies = [
        ("kops-7930", "addon = 'calico-node'\nmin_requests = { cpu = '100m' }"),
        ("kubespray-7631", "addon = 'coredns'\nnode_selector = { 'example.test/stage' = 'live' }"),
    ];
    for (case, policy) in policies {
        let sandbox = Sandbox::new();
        sandbox
            .copy(&shared().join("reports").join(case), "")
            .write("addonlint.toml", format!("[[policy]]\n{policy}\n"));
        sandbox.run("check").exits(1).says("error[addon-policy]");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn fix_only_adds_lines_to_a_lone_spec() {
    let before = fs::read_to_string(shared().join("corpora/kops/minimal-aws/in-v1alpha2.yaml")).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("cluster.yaml", &before).run("check").exits(1).says("kube-proxy: no memory request");
    sandbox.run("fix").exits(0);
    let after = sandbox.read("cluster.yaml");
    assert!(after.contains("  kubeProxy:\n    memoryRequest: 50Mi\n"));
    let mut lines = after.lines();
    assert!(before.lines().all(|line| lines.any(|own| own == line)), "{after}");
    sandbox.run("check").never_says("error[missing-requests]");
}

#[test]
#[ignore = "needs ../shared and check-jsonschema"]
fn sarif_is_valid_against_the_oasis_schema() {
    let sandbox = Sandbox::new();
    let inputs =
        ["corpora/kops", "corpora/kubespray", "corpora/kubeadm", "oracle/admission", "reports/kube-linter-213"];
    let files = inputs.map(|input| input.replace('/', "-") + ".sarif");
    for (input, file) in inputs.iter().zip(&files) {
        sandbox.write(file, run_in(&shared(), &format!("check --format sarif {input}")).stdout);
    }
    let schema = shared().join("facts/sarif-schema-2.1.0.json");
    tool(
        "check-jsonschema",
        sandbox.path(),
        ["--schemafile", schema.to_str().unwrap()].into_iter().chain(files.iter().map(String::as_str)),
    )
    .exits(0);
}

#[test]
#[ignore = "needs ../shared and Python"]
fn the_cases_of_each_finished_theme_pass() {
    let cases = shared().join("cases");
    for theme in [
        "model",
        "kubespray-repos",
        "kops-repos",
        "manifest-repos",
        "releases",
        "remedies",
        "rehearsal",
        "incidents",
        "change",
        "hardening",
    ] {
        tool("python3", &cases, ["run", PROGRAM, theme]).exits(0);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn no_render_of_the_corpora_is_stale() {
    assert_eq!(check("corpora", "kops kubespray --only stale-render").findings(), Vec::<Value>::new());
}
