//! Real output of kops, kubespray and kubeadm.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, items, run_in, shared, table, text, tool};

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
        check("corpora/kops", ".").findings().into_iter().partition(|finding| finding["rule"] == "missing-requests");
    let is_static =
        |finding: &&Value| finding["object"]["kind"] == "Pod" && text(&finding["object"]["name"]).starts_with("kube-");
    let mut rows = BTreeSet::new();
    for finding in missing.iter().filter(|finding| !is_static(finding)) {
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
    assert_eq!(rows, table(&shared().join("corpora/kops-missing-requests.tsv")).into_iter().collect());

    let (fragments, built_on_node): (Vec<&Value>, Vec<&Value>) =
        missing.iter().filter(is_static).partition(|finding| finding["container"] == "healthcheck");
    assert_eq!((fragments.len(), built_on_node.len()), (15, 57));
    // In kops 1.21, two of the fields did not exist yet.
    let (too_early, settable): (Vec<&Value>, Vec<&Value>) =
        built_on_node.iter().partition(|finding| text(&finding["message"]).contains("works only in kops"));
    assert_eq!(too_early.len(), 2);
    assert!(settable.iter().all(|finding| !items(&finding["settings"]).is_empty()
        && (finding["source"].is_object() || text(&finding["message"]).contains("both hold this Cluster"))));

    // A control plane of type m3.medium has one core, which is less than kops's addons request.
    let (overfull, errors): (Vec<&Value>, Vec<&Value>) = others
        .iter()
        .filter(|finding| finding["level"] == "error")
        .partition(|finding| finding["rule"] == "overcommitted-node");
    assert_eq!(overfull.len(), 12);
    assert!(overfull.iter().all(|finding| text(&finding["message"]).contains("cpu of 1000m")));
    let errors: Vec<_> = errors
        .iter()
        .map(|finding| {
            (
                text(&finding["rule"]),
                text(&finding["path"]).split('/').next().unwrap(),
                text(&finding["object"]["name"]),
            )
        })
        .collect();
    assert_eq!(
        errors,
        [("unschedulable-addon", "nvidia", "coredns"), ("unschedulable-addon", "nvidia", "coredns-autoscaler")]
    );
}

#[test]
#[ignore = "needs ../shared"]
fn kubespray_variants_give_the_expected_findings_and_no_other_error() {
    let expected = table(&shared().join("corpora/kubespray-expected.tsv"));
    for variant in expected.iter().map(|row| &row[0]).collect::<BTreeSet<_>>() {
        let run = check("corpora/kubespray", variant);
        let mut findings = run.findings();
        for row in expected.iter().filter(|row| row[0] == *variant && !row[1].is_empty()) {
            let is_row = |finding: &Value| {
                finding["rule"] == row[1]
                    && (row[2].is_empty() || finding["object"]["name"] == row[2])
                    && (row[3].is_empty() || items(&finding["settings"]).contains(&json!(row[3])))
            };
            let found = findings
                .iter()
                .find(|finding| is_row(finding))
                .unwrap_or_else(|| panic!("{row:?} is not in {findings:#?}"));
            if !row[3].is_empty() {
                let file = match variant.as_str() {
                    "mistake-wrong-group" => "kube_node.yml",
                    // There a node's label or taint is the cause.
                    "mistake-node-label-bool" | "mistake-tainted-no-toleration" => "infra.yml",
                    _ => "k8s_cluster/overrides.yml",
                };
                assert_eq!(found["source"]["path"], format!("{variant}/inventory/group_vars/{file}"));
            }
            findings.retain(|finding| !is_row(finding));
        }
        if variant == "cloud" {
            let is_shared_port =
                |finding: &mut Value| text(&finding["message"]).contains("both claim the host port 9808");
            assert_eq!(findings.extract_if(.., is_shared_port).count(), 3);
        }
        assert!(
            findings.iter().all(|finding| finding["level"] != "error" || finding["rule"] == "missing-requests"),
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
    for row in table(&shared().join("corpora/kubespray-expected.tsv")).iter().filter(|row| !row[3].is_empty()) {
        let findings = check("corpora/kubespray", &format!("{}/inventory", row[0])).findings();
        assert!(
            findings
                .iter()
                .any(|finding| finding["rule"] == row[1] && items(&finding["settings"]).contains(&json!(row[3]))),
            "{row:?}: {findings:#?}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn kubeadm_reports_kube_proxy() {
    let findings = check("corpora", "kubeadm").findings();
    assert!(
        findings
            .iter()
            .any(|finding| finding["rule"] == "missing-requests" && finding["object"]["name"] == "kube-proxy")
    );
    assert!(findings.iter().all(|finding| finding["rejected"] == false));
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
    assert!(before.lines().all(|line| lines.any(|edited| edited == line)), "{after}");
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
#[ignore = "needs ../shared"]
fn no_render_of_the_corpora_is_stale() {
    assert_eq!(check("corpora", "kops kubespray --only stale-render").findings(), Vec::<Value>::new());
}
