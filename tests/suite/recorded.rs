//! What real programs answered, as recorded in `tests/oracle`, `tests/reports` and `tests/kops-specs`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, command, items, project, run_in, table, text};

fn recordings() -> PathBuf {
    project().join("tests")
}

fn check(directory: &str, path: &str) -> Run {
    run_in(&recordings().join(directory), &format!("check --format json {path}"))
}

#[test]
fn admission_agrees_with_the_recorded_api_server() {
    let cases = table(&recordings().join("oracle/admission.tsv"));
    let disagrees = |row: &&Vec<String>| {
        let file = ["yaml", "json"]
            .map(|extension| format!("{}.{extension}", row[0]))
            .into_iter()
            .find(|file| recordings().join("oracle/admission").join(file).exists());
        let file = file.unwrap();
        // In a file, Jinja is a placeholder. On standard input it is what the server gets.
        let run = if file.contains("jinja") {
            let manifest = fs::read(recordings().join("oracle/admission").join(file)).unwrap();
            Run::of(command(&recordings()).args(["check", "--format=json", "-"]), &manifest)
        } else {
            check("oracle/admission", &file)
        };
        let findings = if run.stdout.is_empty() { Vec::new() } else { run.findings() };
        let is_rejected = findings.iter().any(|finding| finding["rejected"] == true)
            || run.stderr.contains("found no Kubernetes object");
        let is_noticed = findings.iter().any(|finding| !text(&finding["rule"]).starts_with("missing-"));
        is_rejected != (row[1] == "rejected") || (!row[3].is_empty() && !is_noticed)
    };
    assert_eq!(cases.iter().filter(disagrees).map(|row| &row[..4]).collect::<Vec<_>>(), [[""; 4]; 0]);
    assert_eq!(cases.len(), 290);
}

#[test]
fn placement_agrees_with_the_recorded_scheduler() {
    let cases: Vec<_> =
        recordings().join("oracle/placement").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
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
fn public_bug_reports_hold() {
    for row in table(&recordings().join("reports.tsv")) {
        let run = check("reports", &row[0]);
        match row[1].as_str() {
            "exit-2" => _ = run.exits(2),
            "clean" => _ = run.exits(0),
            rule => assert!(
                run.findings().iter().any(|finding| finding["rule"] == rule
                    && (row[2].is_empty() || finding["line"].as_u64() == row[2].parse().ok())),
                "{row:?}: {run:?}"
            ),
        }
    }
}

#[test]
fn the_policies_of_two_reports_need_only_config() {
    let policies = [
        ("kops-7930", "addon = 'calico-node'\nmin_requests = { cpu = '100m' }"),
        ("kubespray-7631", "addon = 'coredns'\nnode_selector = { 'example.test/stage' = 'live' }"),
    ];
    for (case, policy) in policies {
        let sandbox = Sandbox::new();
        sandbox
            .copy(&recordings().join("reports").join(case), "")
            .write("addonlint.toml", format!("[[policy]]\n{policy}\n"));
        sandbox.run("check").exits(1).says("error[addon-policy]");
    }
}

/// Compares the workloads that real kops made of a spec with those that are predicted.
fn disagreements_with_kops(spec: &str) -> Vec<String> {
    let directory = recordings().join("kops-specs").join(spec);
    let run =
        |command: &str| run_in(&directory, &format!("{command} cluster.yaml --kops-version 1.36.2 --format json"));
    let (placement, findings) = (run("placement").exits(0).json(), run("check").findings());
    let mut predicted = BTreeSet::new();
    for workload in items(&placement["clusters"][0]["workloads"]) {
        let name = text(&workload["name"]);
        predicted.insert(format!("{name} is a {}", text(&workload["kind"])));
        let nodes = items(&workload["nodes"]).iter().chain(items(&workload["unknown"]));
        predicted.extend(nodes.map(|node| format!("{name} runs on {}", text(node))));
    }
    for finding in findings.iter().filter(|finding| finding["rule"] == "missing-requests") {
        predicted.insert(format!(
            "{} lacks a request in {}",
            text(&finding["object"]["name"]),
            text(&finding["container"])
        ));
    }
    let mut real = BTreeSet::new();
    for row in table(&directory.join("facts.tsv")) {
        let [name, kind, _, nodes, _, _, lacking, ..] = &row[..] else { panic!("{row:?}") };
        let listed = |cell: &str| cell.split(' ').filter(|item| *item != "-").map(str::to_owned).collect::<Vec<_>>();
        real.insert(format!("{name} is a {kind}"));
        real.extend(listed(nodes).iter().map(|node| format!("{name} runs on {node}")));
        real.extend(listed(lacking).iter().map(|container| format!("{name} lacks a request in {container}")));
    }
    let invented = predicted.difference(&real).map(|fact| format!("{spec}: invented that {fact}"));
    invented.chain(real.difference(&predicted).map(|fact| format!("{spec}: missed that {fact}"))).collect()
}

/// The numbers of the sandbox's directories in which `refused-setting` gives an error.
fn refusals(sandbox: &Sandbox, flags: &str) -> BTreeSet<usize> {
    let findings = sandbox.findings(&format!("--only refused-setting {flags}"));
    let errors = findings.iter().filter(|finding| finding["level"] == "error");
    errors.map(|finding| text(&finding["path"]).split('/').next().unwrap().parse().unwrap()).collect()
}

fn recorded_refusals(verdicts: &[Vec<String>]) -> BTreeSet<usize> {
    (0..verdicts.len()).filter(|index| verdicts[*index][0] == "refused").collect()
}

#[test]
fn refusals_agree_with_real_kops() {
    let directory = recordings().join("oracle/kops-verdicts");
    let base = fs::read_to_string(directory.join("base.yaml")).unwrap();
    let (cluster, groups) = base.split_once("\n---\n").unwrap();
    let sandbox = Sandbox::new();
    let verdicts = table(&directory.join("verdicts.tsv"));
    for (index, row) in verdicts.iter().enumerate() {
        let mut cluster: Value = yaml_serde::from_str(cluster).unwrap();
        let changes: serde_json::Map<String, Value> = serde_json::from_str(&row[2]).unwrap();
        cluster["spec"].as_object_mut().unwrap().extend(changes);
        let spec = yaml_serde::to_string(&cluster).unwrap();
        sandbox.write(format!("{index}/cluster.yaml"), format!("{spec}---\n{groups}"));
    }
    let (found, recorded) = (refusals(&sandbox, "--kops-version 1.36.2"), recorded_refusals(&verdicts));
    let wrong: Vec<_> = found.symmetric_difference(&recorded).map(|index| &verdicts[*index]).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(verdicts.len(), 131);
    let is_accepted =
        |finding: &&Value| !recorded.iter().any(|index| text(&finding["path"]).starts_with(&format!("{index}/")));
    let findings = sandbox.findings("--kops-version 1.36.2");
    assert_eq!(findings.iter().filter(is_accepted).find(|finding| finding["rejected"] == true), None);
}

#[test]
fn refusals_agree_with_real_ansible() {
    let directory = recordings().join("oracle/kubespray-verdicts");
    let hosts = fs::read_to_string(directory.join("hosts.ini")).unwrap();
    let sandbox = Sandbox::new();
    let verdicts = table(&directory.join("verdicts.tsv"));
    for (index, row) in verdicts.iter().enumerate() {
        sandbox.write(format!("{index}/hosts.ini"), &hosts).write(format!("{index}/group_vars/all.yml"), &row[2]);
    }
    let (found, recorded) = (refusals(&sandbox, "--kubespray-version 2.31.0"), recorded_refusals(&verdicts));
    let wrong: Vec<_> = found.symmetric_difference(&recorded).map(|index| &verdicts[*index]).collect();
    // Ansible stops on this one because kube-vip's check reads `kube_proxy_strict_arp`, whose default
    // is in another role. Whether that role is loaded depends on the user's playbook.
    assert_eq!(wrong, [&verdicts[30]]);
    assert!(recorded.contains(&30));
    assert_eq!(verdicts.len(), 100);
}

#[test]
fn predictions_agree_with_what_real_kops_made() {
    let folders = recordings().join("kops-specs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let specs: BTreeSet<String> = folders
        .filter(|path| path.is_dir())
        .map(|path| path.file_name().unwrap().to_str().unwrap().to_owned())
        .collect();
    assert_eq!(specs.len(), 37);
    assert_eq!(specs.iter().flat_map(|spec| disagreements_with_kops(spec)).collect::<Vec<_>>(), [""; 0]);
}
