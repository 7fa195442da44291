//! What each rule says, and which rules suppress which.

use serde_json::{Value, json};

use crate::support::{REQUESTS, Sandbox, addon, items, node, project, run_in, text};

#[test]
fn each_rule_has_a_snapshot_of_its_text() {
    for rule in items(&run_in(project(), "rules --format json").json()["rules"]) {
        let id = text(&rule["id"]);
        let (directory, input) = match project().join(format!("rules/{id}.rhai")).exists() {
            true => (project().join("rules"), format!("{id}.test.yaml")),
            false => (project().join("fixtures/rules").join(id), ".".to_owned()),
        };
        let sandbox = Sandbox::new();
        sandbox.copy(&directory, "");
        if input != "." {
            sandbox
                .write("addonlint.toml", "[rules]\ndaemonset-budget.cpu = '250m'\nguaranteed-qos.addons = ['calico']");
        }
        let input = if directory.join("base").exists() { "head --base base" } else { &input };
        let command = match id {
            "lost-quorum" => "plan --without node=cp1 --without node=cp2",
            "render-failed" => "check --render",
            _ => "check",
        };
        let run = sandbox.run(&format!("{command} --only {id} --fail-on note {input}")).exits(1);
        insta::assert_snapshot!(id, run.stdout);
    }
}

#[test]
fn the_shipped_scripts_pass_their_own_cases() {
    run_in(project(), "test rules").exits(0).says(", 0 failed").never_says("has no case");
}

#[test]
fn clean_fixtures_have_no_finding_at_any_level() {
    for fixture in ["kops/clean", "kubespray/clean"] {
        assert_eq!(Sandbox::with(fixture).run("check --fail-on note").exits(0).stderr, "");
    }
}

fn rules_for(manifests: &str) -> Vec<String> {
    Sandbox::new().write("a.yaml", manifests).rules("")
}

#[test]
fn one_fault_gives_one_finding() {
    let nodes = node("w1", "pool: general", "");
    let cases = [
        ("nodeSelector: {pool: general}", "resources: {request: {cpu: 1, memory: 1Gi}}", "misplaced-field"),
        ("nodeSelector: {pool: general}", "resources: {requests: {cpu: 1, memory: 70MB}}", "invalid-resources"),
        ("nodeSelector: {pool: general}", "resources: {requests: {cpu: 1, Memory: 1Gi}}", "invalid-resources"),
        ("nodeselector: {pool: general}", REQUESTS, "misplaced-field"),
        ("nodeSelector: {pool: true}", REQUESTS, "invalid-node-selector"),
        ("nodeSelector: {pool: null}", REQUESTS, "invalid-node-selector"),
        ("nodeSelector: {node-role.kubernetes.io/master: ''}", REQUESTS, "unschedulable-addon"),
    ];
    for (pod, container, rule) in cases {
        assert_eq!(rules_for(&(addon("Deployment", "coredns", pod, container) + &nodes)), [rule], "{pod} {container}");
    }
}

#[test]
fn no_value_of_the_wrong_type_stops_a_shipped_rule() {
    let term = json!({"matchExpressions": [{"key": "pool", "operator": "In", "values": ["general"]}]});
    let pod_term = json!({"topologyKey": "kubernetes.io/hostname"});
    let workload = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "coredns", "namespace": "kube-system"},
        "spec": {"replicas": 1, "template": {"spec": {
            "nodeSelector": {"pool": "general"},
            "nodeName": "w1",
            "priorityClassName": "system-cluster-critical",
            "tolerations": [{"key": "a", "operator": "Exists"}],
            "topologySpreadConstraints": [pod_term],
            "affinity": {
                "nodeAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]},
                    "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}],
                },
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [pod_term]},
            },
            "containers": [{"name": "main", "image": "a:1", "resources": {"requests": {"cpu": 4, "memory": "1Gi"}}}],
        }}},
    });
    let sandbox = Sandbox::new();
    for (number, pointer) in pointers(&workload["spec"], "/spec").iter().enumerate() {
        for (variant, wrong) in [json!(true), json!("text"), json!([]), json!([1]), json!({"a": 1})].iter().enumerate()
        {
            let mut spoiled = workload.clone();
            *spoiled.pointer_mut(pointer).unwrap() = wrong.clone();
            let daemon = spoiled.to_string().replace("Deployment", "DaemonSet").replace("coredns", "calico-node");
            let manifests = format!("{spoiled}\n---\n{daemon}\n{}", node("w1", "pool: general", ""));
            sandbox.write(format!("{number}-{variant}/all.yaml"), manifests);
        }
    }
    let rules = run_in(project(), "rules --format json").json();
    let all: Vec<&str> = items(&rules["rules"]).iter().map(|rule| text(&rule["id"])).collect();
    sandbox.run(&format!("check --format counts --only {}", all.join(","))).exits(1);
    let selector = addon("Deployment", "coredns", "nodeSelector: true", REQUESTS) + &node("w1", "", "");
    assert_eq!(rules_for(&selector), ["invalid-node-selector"]);
}

/// The JSON pointer of `value`, which is at `own`, and of all that is within it.
fn pointers(value: &Value, pointer: &str) -> Vec<String> {
    let mut all = vec![pointer.to_owned()];
    for (key, inner) in value.as_object().into_iter().flatten() {
        all.extend(pointers(inner, &format!("{pointer}/{}", key.replace('/', "~1"))));
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        all.extend(pointers(inner, &format!("{pointer}/{index}")));
    }
    all
}

#[test]
fn a_request_may_come_from_a_limit_the_pod_or_a_limit_range() {
    let range = |namespace| {
        format!(
            "---\napiVersion: v1\nkind: LimitRange\nmetadata: {{name: r, namespace: {namespace}}}\nspec: {{limits: [{{type: Container, default: {{cpu: 1, memory: 1Gi}}}}]}}\n"
        )
    };
    let bare = addon("DaemonSet", "agent", "", "");
    assert_eq!(rules_for(&(bare.clone() + &range("other"))), ["missing-requests"]);
    for met in [
        bare + &range("kube-system"),
        addon("DaemonSet", "agent", REQUESTS, ""),
        addon("DaemonSet", "agent", "", &REQUESTS.replace("requests", "limits")),
    ] {
        assert_eq!(rules_for(&met), [""; 0], "{met}");
    }
}

#[test]
fn every_workload_kind_is_checked() {
    let pod = "{containers: [{name: main, image: example}]}";
    let template = format!("template: {{metadata: {{labels: {{a: b}}}}, spec: {pod}}}");
    let selected = format!("{{selector: {{matchLabels: {{a: b}}}}, {template}}}");
    let job = format!("{{{}}}", template.replace("{containers", "{restartPolicy: Never, containers"));
    let of_apps =
        ["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet"].map(|kind| ("apps/v1", kind, selected.clone()));
    let others = [
        ("v1", "Pod", pod.to_owned()),
        ("v1", "ReplicationController", format!("{{{template}}}")),
        ("batch/v1", "Job", job.clone()),
        ("batch/v1", "CronJob", format!("{{schedule: '@daily', jobTemplate: {{spec: {job}}}}}")),
    ];
    for (version, kind, spec) in of_apps.into_iter().chain(others) {
        let sandbox = Sandbox::new();
        sandbox
            .write("a.yaml", format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: app}}\nspec: {spec}\n"));
        sandbox.run("check").exits(0).says("none of the objects is a system addon");
        assert_eq!(sandbox.rules("--all-workloads"), ["missing-requests"], "{kind}");
    }
}

#[test]
fn pods_and_replica_sets_do_not_repeat_their_owners() {
    let owned = |kind, name, owner| {
        addon(kind, name, "", "")
            .replace("namespace:", &format!("ownerReferences: [{{apiVersion: apps/v1, uid: u, {owner}}}], namespace:"))
    };
    let pod = "---\napiVersion: v1\nkind: Pod\nmetadata: {name: app-1-x, namespace: kube-system, ownerReferences: [{apiVersion: apps/v1, uid: u, kind: ReplicaSet, name: app-1}]}\nspec: {containers: [{name: main}]}\n";
    let findings = Sandbox::new()
        .write(
            "dump.yaml",
            addon("Deployment", "app", "", "") + &owned("ReplicaSet", "app-1", "kind: Deployment, name: app") + pod,
        )
        .findings("");
    assert_eq!(findings.iter().map(|finding| text(&finding["object"]["kind"])).collect::<Vec<_>>(), ["Deployment"]);
}

#[test]
fn explain_prints_the_documentation_and_suggests_a_near_id() {
    run_in(project(), "explain missing-requests").exits(0).says("100m and 200Mi");
    run_in(project(), "explain missing-request").exits(2).says("did you mean `missing-requests`?");
}

#[test]
fn what_a_patch_or_a_base_lacks_is_no_fault() {
    let whole = addon("Deployment", "a", "", REQUESTS).replace("image: example:1,", "");
    assert_eq!(Sandbox::new().write("a.yaml", &whole).rules(""), ["invalid-workload"]);
    assert_eq!(Sandbox::new().write("a-patch.yaml", &whole).rules(""), ["invalid-workload"]);
    let base = Sandbox::new();
    let patch = "- target: {name: a}\n  patch: '[{op: add, path: /spec/template/spec/containers/0/image, value: a}]'\n";
    base.write("a.yaml", &whole).write("kustomization.yaml", format!("resources: [a.yaml]\npatches:\n{patch}"));
    assert_eq!(base.rules(""), [""; 0]);
    // What it has is still judged.
    assert_eq!(base.replace("a.yaml", "name: main", "name: Main").rules(""), ["invalid-workload"]);

    let shaped: Vec<&str> = whole.lines().filter(|line| !line.contains("app: a")).collect();
    Sandbox::new().write("a.yaml", shaped.join("\n")).run("check").exits(0).says("it was read as a patch");
}
