//! `render kubespray`, with real Ansible.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::sources::VARIABLES;
use crate::support::{Run, Sandbox, command, contents, items, project, shared, text, tool};

const RENDER: &str = "render kubespray --kubespray kubespray --inventory inventory --output out";

fn miniature() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&project().join("fixtures/miniature-kubespray"), "kubespray");
    sandbox
        .write(
            "inventory/hosts.ini",
            "[kube-master]\ncp1 ansible_host=127.0.0.1\n[kube_node]\nw1 ansible_host=127.0.0.1\n",
        )
        .write(VARIABLES, "dns_memory_requests: 70MB\n");
    sandbox
}

#[test]
fn what_cannot_work_is_refused_with_its_cure() {
    let sandbox = miniature();
    let render = || {
        Run::of(command(sandbox.path()).args(RENDER.split(' ')).env("PATH", sandbox.path().join("bin")), b"").exits(2)
    };
    render().says("ansible-playbook is not on the PATH").says("pip install -r kubespray/requirements.txt");
    sandbox.write_program("bin/ansible-playbook", "echo 'ansible-playbook [core 2.9.1]'");
    render().says("needs ansible-core from 2.16.0 and below 3.0.0, but 2.9.1 is installed");
    sandbox.write("out/mine.txt", "keep");
    render().says("is no earlier render");
    assert_eq!(sandbox.read("out/mine.txt"), "keep");
    sandbox
        .run("render kubespray --kubespray inventory --inventory inventory --output new")
        .exits(2)
        .says("no kubespray checkout");
}

#[test]
#[ignore = "needs ansible"]
fn no_task_runs_no_host_is_called_and_no_input_changes() {
    let sandbox = miniature();
    let (listener, closed) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
    );
    listener.set_nonblocking(true).unwrap();
    for (host, port) in [("cp1", closed), ("w1", listener.local_addr().unwrap().port())] {
        sandbox.write(
            format!("inventory/host_vars/{host}.yml"),
            format!("ansible_connection: ssh\nansible_become: true\nansible_port: {port}\n"),
        );
    }
    sandbox.write("ansible.cfg", "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = inventory/facts\nlog_path = inventory/log\nstdout_callback = oneline\n");
    let inputs = || ["kubespray", "inventory"].map(|tree| contents(&sandbox.path().join(tree)));
    let before = inputs();
    sandbox.run(RENDER).exits(0);
    assert!(inputs() == before && listener.accept().is_err());
    let files: Vec<PathBuf> = contents(&sandbox.path().join("out")).into_iter().map(|(name, _)| name).collect();
    assert_eq!(
        files,
        ["addonlint-render.json", "calico-node.yml", "coredns-deployment.yml", "manifests/nginx-proxy.yml"]
            .map(PathBuf::from)
    );
    assert!(
        !sandbox.read("out/coredns-deployment.yml").contains("token")
            && sandbox.read("out/manifests/nginx-proxy.yml").contains("host: \"w1\"")
    );
}

#[test]
#[ignore = "needs ansible"]
fn render_check_fix_render_ends_clean() {
    let sandbox = miniature();
    // This release leaves a host out if its only group has the old name, and that is a finding.
    sandbox.replace("inventory/hosts.ini", "kube-master", "kube_control_plane");
    sandbox.run(RENDER).exits(0);
    assert_eq!(sandbox.findings("out")[0]["source"]["path"], VARIABLES);
    sandbox.run("fix out").exits(0);
    sandbox
        .run(&format!("{RENDER} -e kube_network_plugin=cilium"))
        .exits(0)
        .says("not rendered, and so not checked: cilium");
    assert!(!sandbox.path().join("out/calico-node.yml").exists());
    sandbox.run("check out --fail-on note").exits(0);
}

#[test]
#[ignore = "needs ansible"]
fn a_render_sees_the_hosts_and_variables_that_check_sees() {
    let sandbox = miniature();
    sandbox
        .write(VARIABLES, "node_labels: {site: north}\ndns_memory_requests: 70Mi\n")
        .write("inventory/machines", "[gpu]\nw1\nw2\n")
        .write("inventory/workers", "[kube_node]\nw2\n")
        .write("more/hosts.ini", "[kube_node]\nw3\n")
        .write("inventory/ansible.cfg", "[defaults]\nhash_behaviour = merge\n")
        .write("site.yml", "- {hosts: k8s_cluster, roles: [kubespray_defaults]}\n")
        .write("group_vars/gpu.yml", "node_labels: {pool: gpu}\n")
        .write("host_vars/w2.yml", "kubelet_custom_flags: ['--register-with-taints=a=b:NoSchedule']\n");
    let unrendered = sandbox.clusters("-i inventory -i more");
    sandbox.run(&format!("{RENDER} -i more -e dns_memory_requests=90Mi")).exits(0);
    assert_eq!(sandbox.clusters(""), unrendered);
    assert!(sandbox.read("out/addonlint-render.json").contains("\"pool\": \"gpu\""));
    sandbox.run("check --only stale-render --fail-on note").exits(0);
}

#[test]
#[ignore = "needs ansible"]
fn the_nodes_of_a_dynamic_encrypted_inventory_are_known_afterwards() {
    let sandbox = miniature();
    std::fs::remove_file(sandbox.path().join("inventory/hosts.ini")).unwrap();
    sandbox.write_program(
        "inventory/hosts",
        &format!("echo '{}'", json!({"kube_control_plane": ["cp1"], "kube_node": ["w1"], "_meta": {"hostvars": {}}})),
    );
    sandbox
        .write(
            "inventory/group_vars/kube_node.yml",
            "node_labels: {pool: '{{ default_pool }}', fast: true}\nnode_taints: ['a=b:NoSchedule']\n",
        )
        .write("password", "secret");
    tool(
        "ansible-vault",
        sandbox.path(),
        "encrypt --vault-password-file password inventory/group_vars/kube_node.yml".split(' '),
    )
    .exits(0);
    sandbox.run(RENDER).exits(2).says("--vault-password-file");
    sandbox.run(&format!("{RENDER} --vault-password-file password")).exits(0);
    let stamp: Value = serde_json::from_str(&sandbox.read("out/addonlint-render.json")).unwrap();
    assert_eq!(
        stamp["hosts"][1],
        json!({"name": "w1", "labels": {"fast": "True", "kubernetes.io/hostname": "w1", "pool": "general"}, "taints": ["a=b:NoSchedule"]})
    );
    sandbox.run("check out").says("w1 has the taint `a=b:NoSchedule`");
}

#[test]
#[ignore = "needs ansible"]
fn a_failure_gives_its_cause_and_leaves_the_last_render() {
    let sandbox = miniature();
    sandbox.run(RENDER).exits(0);
    let before = contents(&sandbox.path().join("out"));
    let fails = |says: &str| assert!(sandbox.run(RENDER).exits(2).says(says).stderr.lines().count() < 6);
    sandbox.write(VARIABLES, "dns_cpu_requests: '{{ absent }}'\n");
    fails("cannot render coredns-deployment.yml.j2: the variable `absent` is undefined");
    sandbox
        .write(VARIABLES, "dns_cpu_requests: \"{{ '10.0.0.1' | ansible.utils.ipaddr }}\"\n")
        .write("broken/netaddr.py", "raise ImportError\n");
    Run::of(command(sandbox.path()).args(RENDER.split(' ')).env("PYTHONPATH", "broken"), b"")
        .exits(2)
        .says("lacks the library netaddr");
    sandbox.write("inventory/hosts.ini", "[kube_control_plane]\n[kube_node]\n");
    fails("no host in kube_control_plane");
    sandbox.write("inventory/hosts.ini", "[kube_control_plane]\ncp1 ip\n");
    fails("inventory/hosts.ini:2");
    assert_eq!(contents(&sandbox.path().join("out")), before);
}

#[test]
#[ignore = "needs ansible"]
fn an_interrupt_leaves_no_process_and_no_file() {
    let sandbox = miniature();
    let (pipe, scratch) = (sandbox.path().join("pipe"), Sandbox::new());
    tool("mkfifo", sandbox.path(), [&pipe]).exits(0);
    sandbox.write(
        VARIABLES,
        format!("dns_cpu_requests: \"{{{{ lookup('pipe', 'sleep 600 > {}') }}}}\"\n", pipe.display()),
    );
    let mut child = command(sandbox.path())
        .args(RENDER.split(' '))
        .env("TMPDIR", scratch.path())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // Opening returns once the lookup runs, and reading ends once it is gone.
    let reader = std::fs::File::open(&pipe).unwrap();
    tool("sh", sandbox.path(), ["-c", &format!("kill -INT {}", child.id())]).exits(0);
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_eq!(std::io::read_to_string(reader).unwrap(), "");
    assert!(scratch.path().read_dir().unwrap().next().is_none() && !sandbox.path().join("out").exists());
}

/// Each workload, or the file's text where that is no YAML.
fn workloads(directory: &Path) -> Vec<(PathBuf, Value)> {
    let documents = |(name, bytes): (PathBuf, Vec<u8>)| {
        let parsed: Result<Vec<Value>, _> =
            yaml_serde::Deserializer::from_slice(&bytes).take(200).map(Value::deserialize).collect();
        let is_workload = |object: &Value| object["spec"]["template"].is_object() || object["kind"] == "Pod";
        let kept = parsed.map_or_else(
            |_| vec![String::from_utf8_lossy(&bytes).into()],
            |all| all.into_iter().filter(is_workload).collect(),
        );
        kept.into_iter().map(move |document| (name.clone(), document))
    };
    contents(directory).into_iter().flat_map(documents).collect()
}

#[test]
#[ignore = "needs ansible, ../shared, and KUBESPRAY_CHECKOUT naming kubespray at 46dbdd3"]
fn real_kubespray_gives_the_recorded_workloads() {
    let checkout = std::env::var("KUBESPRAY_CHECKOUT").expect("KUBESPRAY_CHECKOUT");
    for variant in [
        "default",
        "full",
        "flannel",
        "kube-ovn",
        "kube-router",
        "cloud",
        "infra-ok",
        "mistake-memory-70MB",
        "mistake-two-selectors",
        "mistake-wrong-group",
    ] {
        let (sandbox, recorded) = (Sandbox::new(), shared().join("corpora/kubespray").join(variant));
        sandbox
            .copy(&recorded.join("inventory"), "inventory")
            .run(&format!("render kubespray --kubespray {checkout} --inventory inventory --output out"))
            .exits(0);
        assert_eq!(workloads(&sandbox.path().join("out")), workloads(&recorded.join("rendered")), "{variant}");
        let placement = |path: &str| {
            let view = sandbox.run(&format!("placement --format json {path}")).json();
            let mut pairs: Vec<String> = items(&view["clusters"][0]["workloads"])
                .iter()
                .flat_map(|workload| {
                    items(&workload["nodes"]).iter().map(move |node| format!("{} {node}", text(&workload["name"])))
                })
                .collect();
            pairs.sort();
            pairs
        };
        assert_eq!(placement("out"), placement(recorded.to_str().unwrap()), "{variant}");
    }
}
