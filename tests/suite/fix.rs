//! `fix` changes its target and nothing else.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::sources::VARIABLES;
use crate::support::{Sandbox, contents};

fn inventory(variables: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("inventory/hosts.ini", "[kube_control_plane]\ncp1\n[kube_node]\nw1\n").write(VARIABLES, variables);
    sandbox.write("inventory/host_vars/w1.yml", "node_labels: {pool: general, infra: 'true'}\n");
    sandbox
}

#[test]
fn edits_with_one_right_answer_are_made() {
    let cases = [
        ("dns_memory_requests: '70MB'  # why", "dns_memory_requests: '70M'  # why"),
        ("nodelocaldnsdns_memory_requests: 70MB", "nodelocaldns_memory_requests: 70M"),
        ("dns_cpu_requests: \"\"", "dns_cpu_requests: \"100m\""),
        ("coredns_deployment_nodeselector: \"pool=general\"", "coredns_deployment_nodeselector: \"pool: general\""),
        ("coredns_deployment_nodeselector: {infra: true}", "coredns_deployment_nodeselector: {infra: \"true\"}"),
        ("coredns_deployment_nodeselector: 'infra: true'", "coredns_deployment_nodeselector: 'infra: \"true\"'"),
        ("calico_ds_nodeselector: 'beta.kubernetes.io/os: linux'", "calico_ds_nodeselector: 'kubernetes.io/os: linux'"),
    ];
    for (before, after) in cases {
        let sandbox = inventory(&format!("---\n# top\n{before}\nother: 1\n"));
        sandbox.run("fix").exits(0);
        assert_eq!(sandbox.read(VARIABLES), format!("---\n# top\n{after}\nother: 1\n"));
        sandbox.run("check --fail-on note").exits(0);
    }
}

#[test]
fn diff_writes_nothing_and_fix_keeps_the_mode_and_the_render() {
    let sandbox = Sandbox::with("kubespray/faulty");
    let (before, path) = (contents(sandbox.path()), sandbox.path().join(VARIABLES));
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    sandbox.run("fix --diff").exits(0).says("+dns_memory_requests: 70M\n");
    assert_eq!(contents(sandbox.path()), before);
    sandbox.run("fix").exits(0);
    let changed: Vec<_> =
        contents(sandbox.path()).into_iter().filter(|file| !before.contains(file)).map(|(name, _)| name).collect();
    assert_eq!((changed, path.metadata().unwrap().permissions().mode() & 0o777), (vec![VARIABLES.into()], 0o640));
}

#[test]
fn a_request_is_never_invented() {
    let sandbox = Sandbox::with("kops/clean");
    let before = sandbox.read("cluster.yaml");
    sandbox.write("addonlint.toml", "[[policy]]\naddon = 'kube-apiserver'\nmax_requests = { memory = '500Mi' }\n");
    sandbox.run("fix").exits(0).says("no figure is known for");
    assert_eq!(sandbox.read("cluster.yaml"), before);
}

#[test]
fn the_config_outranks_an_upstream_request() {
    let sandbox = Sandbox::with("kops/clean");
    sandbox.replace("cluster.yaml", "# addonlint: ignore[missing-requests] nor", "# nor");
    let before = sandbox.replace("cluster.yaml", "    memoryRequest: 1Gi\n", "    logLevel: 2\n").read("cluster.yaml");
    sandbox
        .write("addonlint.toml", "[[policy]]\naddon = 'kube-apiserver'\nfix_requests = { memory = '2Gi' }\n")
        .run("fix")
        .exits(0);
    assert_eq!(sandbox.read("cluster.yaml"), before.replace("logLevel: 2\n", "logLevel: 2\n    memoryRequest: 2Gi\n"));
}

#[test]
fn what_is_shared_templated_or_ambiguous_is_refused() {
    let jinja = Sandbox::with("kubespray/faulty");
    jinja.write(VARIABLES, "dns_memory_requests: \"{{ size }}MB\"\n");
    let vault = Sandbox::with("kubespray/faulty");
    vault.write(VARIABLES, "dns_memory_requests: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  3030\n");
    let twice = Sandbox::with("kops/faulty");
    twice.write("copy.yaml", twice.read("cluster.yaml"));
    for (sandbox, reason) in [
        (inventory("size: &size 70MB\ndns_memory_requests: *size\n"), "anchor or alias"),
        (jinja, "Jinja"),
        (vault, "encrypted"),
        (twice, "both hold this Cluster"),
    ] {
        let before = contents(sandbox.path());
        sandbox.run("fix").exits(0).says(reason);
        assert_eq!(contents(sandbox.path()), before);
    }
}

fn lay_out(value: &Value, indent: usize, step: usize, random: &mut fastrand::Rng) -> String {
    let mut entries: Vec<_> = value.as_object().unwrap().iter().collect();
    random.shuffle(&mut entries);
    let mut text = String::new();
    for (key, value) in entries {
        let comment = [" # é: {", "", ""][random.usize(..3)];
        text += ["\n", "# between\n", "", ""][random.usize(..4)];
        text += &match value.as_object() {
            Some(map) if !map.is_empty() && random.usize(..3) > 0 => {
                format!("{:indent$}{key}:{comment}\n{}", "", lay_out(value, indent + step, step, random))
            }
            _ => format!(
                "{:indent$}{key}: {}{comment}\n",
                "",
                value.to_string().replace('"', ["\"", "'", ""][random.usize(..3)]).replace(':', ": ")
            ),
        };
    }
    text
}

#[test]
fn only_the_target_changes_in_any_layout() {
    let mut random = fastrand::Rng::with_seed(1);
    let (sandbox, mut cases) = (Sandbox::new(), Vec::new());
    for case in 0..150 {
        let proxies = [
            None,
            Some(Value::Null),
            Some(json!({})),
            Some(json!({"proxyMode": "ipvs"})),
            Some(json!({"memoryRequest": "50MB", "logLevel": 2})),
        ];
        let mut cluster = json!({"apiVersion": "kops.k8s.io/v1alpha2", "kind": "Cluster", "metadata": {"name": format!("c{case}")}, "spec": {"networking": {"cilium": {}}, "channel": "stable"}});
        if let Some(proxy) = proxies[random.usize(..proxies.len())].clone() {
            cluster["spec"]["kubeProxy"] = proxy;
        }
        let mut text = ["", "---\n", "# other\nkind: Note\napiVersion: example.com/v1\n---\n"][random.usize(..3)]
            .to_owned()
            + &lay_out(&cluster, 0, random.usize(1..6), &mut random);
        text = if random.bool() { text.trim_end().to_owned() } else { text };
        text = if random.bool() { text.replace('\n', "\r\n") } else { text };
        cluster["spec"]["kubeProxy"]["memoryRequest"] = json!(if text.contains("50MB") { "50M" } else { "50Mi" });
        sandbox.write(format!("c{case}/cluster.yaml"), &text);
        cases.push((text, cluster));
    }
    let only_the_proxy = ["apiserver", "controller-manager", "scheduler"]
        .map(|pod| format!("[[exempt]]\nworkload = 'kube-{pod}'\nreason = 'one edit to a file'\n"))
        .concat();
    sandbox.write("addonlint.toml", only_the_proxy).run("fix").exits(0).says("fixed 150 findings");
    for (case, (before, expected)) in cases.iter().enumerate() {
        let after = sandbox.read(&format!("c{case}/cluster.yaml"));
        assert_eq!(&yaml_serde::from_str::<Value>(after.rsplit("---").next().unwrap()).unwrap(), expected, "{after}");
        let same = |a: &mut dyn Iterator<Item = char>, b: &mut dyn Iterator<Item = char>| {
            a.zip(b).take_while(|(a, b)| a == b).count()
        };
        let kept =
            same(&mut before.chars(), &mut after.chars()) + same(&mut before.chars().rev(), &mut after.chars().rev());
        assert!(kept + "null".len() >= before.chars().count(), "{before}\n=====\n{after}");
        assert!(!before.contains('\r') || !after.replace("\r\n", "").contains('\n'), "{after:?}");
    }
    let fixed = contents(sandbox.path());
    sandbox.run("fix").exits(0);
    assert_eq!(contents(sandbox.path()), fixed);
}

#[test]
fn many_edits_of_one_document_are_all_made() {
    let hosts = |value: &str| -> String {
        let host = |n| match n {
            7 => "    shared: {node_labels: &shared {spot: true}}\n    copy: {node_labels: *shared}\n".to_owned(),
            _ => format!("    n{n}:\n      node_labels: {{spot: {value}, gpu: {value}}} # keep\n"),
        };
        format!(
            "kube_control_plane: {{hosts: {{cp1: }}}}\nkube_node:\n  hosts:\n{}",
            (0..40).map(host).collect::<String>()
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("hosts.yaml", hosts("true")).run("fix").exits(0).says("shared through an anchor");
    assert_eq!(sandbox.read("hosts.yaml"), hosts("\"true\""));
}

#[test]
fn a_file_keeps_its_owner_and_group() {
    use std::os::unix::fs::{MetadataExt, chown};
    let sandbox = Sandbox::with("kubespray/faulty");
    let path = sandbox.path().join(VARIABLES);
    // Only root can give it away. For anyone else it must stay their own.
    _ = chown(&path, Some(1234), Some(5678));
    let before = path.metadata().unwrap();
    sandbox.run("fix").exits(0);
    let after = path.metadata().unwrap();
    assert_eq!((after.uid(), after.gid(), after.mode()), (before.uid(), before.gid(), before.mode()));
    assert_ne!(after.len(), before.len());
}

#[test]
fn a_long_list_is_fixed_and_not_repeated_in_each_finding() {
    let sandbox = Sandbox::new();
    let list = |last: &str| {
        let items: String = (0..500).map(|n| format!("- {{key: k{n}, operator: Exists}}\n")).collect();
        format!("dns_extra_tolerations:\n{items}- {{key: last, operator: {last}}}\n")
    };
    sandbox
        .write("hosts.ini", "[kube_control_plane]\ncp1\n[kube_node]\nn1\n")
        .write("group_vars/all.yml", list("exists"));
    let findings = sandbox.findings("--only invalid-toleration");
    assert!(findings[0]["fixable"] == true && findings[0]["snippet"].is_null());
    sandbox.run("fix").exits(0);
    assert_eq!(sandbox.read("group_vars/all.yml"), list("Exists"));
}
