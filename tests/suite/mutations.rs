//! Whole workloads, each changed in one place, judged by addonlint and by a real API server.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::control_plane::{ControlPlane, seeded};
use crate::support::{Sandbox, project, text};

const CASES: usize = 2000;

fn originals() -> Vec<Value> {
    let fixture = |name: &str| std::fs::read_to_string(project().join("fixtures/whole-workloads").join(name)).unwrap();
    let pod: Value = yaml_serde::from_str(&fixture("pod-spec.txt")).unwrap();
    let mut all: Vec<Value> = yaml_serde::from_str(&fixture("controllers.txt")).unwrap();
    for workload in &mut all {
        let pod_paths = ["/spec/jobTemplate/spec/template/spec", "/spec/template/spec", "/spec"];
        let pod_path = pod_paths.into_iter().find(|pod_path| workload.pointer(pod_path).is_some()).unwrap();
        workload.pointer_mut(pod_path).unwrap().as_object_mut().unwrap().extend(pod.as_object().unwrap().clone());
    }
    all
}

/// The JSON pointer of every value.
fn pointers(value: &Value, at: &str, found: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(entries) => entries.iter().map(|(key, child)| (key.replace('/', "~1"), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    for (step, child) in children {
        let pointer = format!("{at}/{step}");
        pointers(child, &pointer, found);
        found.push(pointer);
    }
}

/// Says what it did.
fn mutate(workload: &mut Value, random: &mut Rng) -> String {
    let mut all = Vec::new();
    pointers(workload, "", &mut all);
    all.retain(|pointer| !["/apiVersion", "/kind", "/metadata/namespace"].contains(&pointer.as_str()));
    // The pod is most of a workload, so the fields around it get a fair share.
    if random.usize(..4) == 0 {
        all.retain(|pointer| !pointer.contains("ontainers") && !pointer.contains("/volumes"));
    }
    let pointer = random.choice(all).unwrap();
    let (parent, step) = pointer.rsplit_once('/').unwrap();
    let value = workload.pointer_mut(&pointer).unwrap();
    match &mut *value {
        _ if random.usize(..4) == 0 => {
            match workload.pointer_mut(parent).unwrap() {
                Value::Array(items) => _ = items.remove(step.parse().unwrap()),
                entries => _ = entries.as_object_mut().unwrap().remove(&step.replace("~1", "/")),
            }
            return format!("removed {pointer}");
        }
        Value::Array(items) if random.bool() => items.push(items[0].clone()),
        Value::Array(items) => items.clear(),
        Value::Object(entries) => entries.clear(),
        Value::Bool(switch) => *switch = !*switch,
        Value::Number(_) => {
            *value = random
                .choice([json!(0), json!(-1), json!(2), json!(644), json!(70000), json!("8080"), json!("150%")])
                .unwrap();
        }
        other => {
            let original = text(other);
            let odd = [
                original.to_uppercase(),
                original.to_lowercase(),
                format!("{original}.x"),
                format!("{original} "),
                format!("/{original}/.."),
            ];
            let others = ["", "other", "a_b", "Never", "Always", "None", "Recreate", "OnDelete", "0%", "Bidirectional"];
            *other =
                json!(random.choice(
                    odd.into_iter().chain(others.map(str::to_owned)).chain(["x".repeat(64)]).collect::<Vec<_>>()
                ));
        }
    }
    format!("{pointer} = {:.80}", value.to_string())
}

#[test]
fn the_originals_are_not_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("all.json", json!({"apiVersion": "v1", "kind": "List", "items": originals()}).to_string());
    assert_eq!(sandbox.findings(""), Vec::<Value>::new());
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn nearly_every_refusal_of_a_real_api_server_is_caught_and_none_is_invented() {
    let (plane, mut random, originals) = (ControlPlane::start(), seeded(), originals());
    plane.kubectl("create priorityclass high").exits(0);
    let mut changes = BTreeMap::new();
    for case in 0..CASES {
        let mut workload = originals[case % originals.len()].clone();
        let change = format!("{}: {}", workload["kind"].clone(), mutate(&mut workload, &mut random));
        let file = format!("cases/c{case}.json");
        // It tells which files were accepted.
        if let Some(metadata) = workload["metadata"].as_object_mut() {
            metadata.insert("finalizers".to_owned(), json!([file]));
        }
        plane.directory.write(&file, workload.to_string());
        changes.insert(file, change);
    }
    let created =
        plane.kubectl(r#"create --dry-run=server --filename cases --output jsonpath={.metadata.finalizers[0]}{"\n"}"#);
    let accepted: BTreeSet<&str> = created.stdout.lines().collect();
    let findings = plane.directory.findings("cases");
    let caught: BTreeSet<&str> =
        findings.iter().filter(|finding| finding["rejected"] == true).map(|finding| text(&finding["path"])).collect();

    let invented: BTreeSet<&String> = caught.intersection(&accepted).map(|file| &changes[*file]).collect();
    let is_missed = |file: &str| !accepted.contains(file) && !caught.contains(file);
    let missed: Vec<&String> = changes.iter().filter(|(file, _)| is_missed(file)).map(|(_, change)| change).collect();
    let refused = CASES - accepted.len();
    eprintln!("caught {} of {refused} refusals, and missed {missed:#?}", refused - missed.len());
    assert!(invented.is_empty(), "the server accepts {invented:#?}");
    assert!(
        (CASES / 4..CASES * 3 / 4).contains(&refused),
        "{refused} refused is too one-sided: {:.2000}",
        created.stderr
    );
    assert!(missed.len() * 20 <= refused);
}
