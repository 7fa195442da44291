//! From a finding to the setting and line behind it, and specs and inventories with no render.

use serde_json::{Value, json};

use crate::support::{Sandbox, addon, text};

pub const VARIABLES: &str = "inventory/group_vars/k8s_cluster/k8s-cluster.yml";
const COREDNS: &str = "rendered/coredns-deployment.yml";

fn only(sandbox: &Sandbox, arguments: &str) -> Value {
    let findings = sandbox.findings(arguments);
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings[0].clone()
}

#[test]
fn the_definition_that_wins_is_the_source() {
    let sandbox = Sandbox::with("kubespray/faulty");
    sandbox.write("inventory/host_vars/cp1.yml", "# wins\ndns_memory_requests: 70MB\n");
    let finding = only(&sandbox, "--only invalid-resources");
    assert_eq!((&finding["path"], &finding["settings"]), (&json!(COREDNS), &json!(["dns_memory_requests"])));
    assert_eq!(finding["source"], json!({"path": "inventory/host_vars/cp1.yml", "line": 2, "column": 22}));
}

#[test]
fn a_source_alone_gives_the_findings_of_its_render() {
    for (fixture, source) in [("kubespray/faulty", "inventory"), ("kops/faulty", "cluster.yaml")] {
        let sandbox = Sandbox::with(fixture);
        let summary = |path| {
            let mut all: Vec<String> = sandbox
                .findings(path)
                .iter()
                .filter(|finding| finding["level"] != "note")
                .map(|finding| format!("{} {} {}", finding["rule"], finding["settings"], finding["source"]))
                .collect();
            all.sort();
            all
        };
        assert_eq!((summary(source).len(), summary(source)), (4, summary(".")));
    }
}

#[test]
fn a_fault_that_only_a_stale_render_has_is_no_error() {
    let finding = only(Sandbox::with("kubespray/clean").replace(COREDNS, "90Mi", "70MB"), "");
    assert_eq!((text(&finding["rule"]), text(&finding["source"]["path"])), ("stale-render", VARIABLES));
}

#[test]
fn a_render_that_is_no_yaml_leads_to_its_variable() {
    let sandbox = Sandbox::with("kubespray/clean");
    sandbox.replace(VARIABLES, "pool: infra", "pool: infra, a: b").replace(COREDNS, "pool: infra", "pool: infra, a: b");
    for path in [".", "inventory"] {
        let finding = only(&sandbox, path);
        assert_eq!((text(&finding["rule"]), &finding["source"]["line"]), ("invalid-yaml", &json!(4)));
    }
}

#[test]
fn a_request_with_no_setting_drops_a_level() {
    let sandbox = Sandbox::with("kops/clean");
    let finding = only(
        sandbox.write(
            "data/aws_s3_object_dns-controller_content",
            addon("Deployment", "dns-controller", "nodeSelector: {pool: system}", ""),
        ),
        "",
    );
    assert_eq!((&finding["level"], &finding["settings"]), (&json!("warning"), &json!([])));
    assert!(text(&finding["message"]).contains("kops has no setting for this; an override outlasts its updates"));
}

#[test]
fn a_dead_setting_is_called_dead() {
    let sandbox = Sandbox::with("kubespray/clean");
    sandbox.replace(
        "rendered/dns-autoscaler.yml",
        "      priorityClassName",
        "      nodeSelector: {pool: general}\n      priorityClassName",
    );
    sandbox.append(VARIABLES, "dns_autoscaler_deployment_nodeselector: 'pool: general'\n");
    let finding = only(&sandbox, "--only ineffective-variable");
    assert!(text(&finding["message"]).contains("It works in kubespray 2.32 or later"), "{finding}");
}

#[test]
fn a_v1alpha3_spec_gets_its_own_spelling() {
    let spec = "apiVersion: kops.k8s.io/v1alpha3\nkind: Cluster\nmetadata: {name: c}\nspec:\n  cloudProvider:\n    aws:\n      nodeTerminationHandler: {cpuRequest: 50Mi}\n";
    let finding = only(Sandbox::new().write("cluster.yaml", spec), "--only suspicious-quantity");
    assert_eq!(finding["settings"], json!(["spec.cloudProvider.aws.nodeTerminationHandler.cpuRequest"]));
}

#[test]
fn a_script_gets_its_setting_and_source_for_free() {
    let sandbox = Sandbox::with("kubespray/clean");
    sandbox.write("rules/small.rhai", "fn check_workload(w) { for c in w.containers { if c.request(\"memory\") > \"80Mi\" { report(c, \"resources.requests.memory\", \"large\"); } } }");
    let finding = only(&sandbox, "--rules rules");
    assert_eq!(
        (&finding["settings"], &finding["source"]["path"]),
        (&json!(["dns_memory_requests"]), &json!(VARIABLES))
    );
}
