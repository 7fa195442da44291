//! kubespray inventories, in the layouts that repositories have.

use crate::support::{Sandbox, items};

const HOSTS: &str = "[kube_control_plane]\ncp\n[kube_node]\nw1\nw2\n[infra]\nw2\n";
const STUB: &str = "[kube_control_plane]\n# cp\n[etcd:children]\nkube_control_plane\n[kube_node]\n";
const VARIABLES: &str = "prod/group_vars/k8s_cluster.yml";
const BAD_REQUEST: &str = "dns_memory_requests: 70MB\n";
const BAD_REQUEST_FOUND: &str = "invalid-resources prod/group_vars/k8s_cluster.yml:1";
const WANTS_INFRA: &str = "coredns_deployment_nodeselector: 'pool: infra'\n";
const NONE: [&str; 0] = [];

fn inventory(variables: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("prod/hosts.ini", HOSTS).write(VARIABLES, variables);
    sandbox
}

#[test]
fn a_file_with_a_control_plane_is_a_cluster_and_the_others_join_it() {
    let sandbox = inventory("");
    sandbox
        .write("prod/more.workers", "[kube_node]\nw3\n")
        .write("prod/machines.yml", "all: {hosts: {w3: {node_labels: {pool: infra}}, jump: }}")
        .write("prod/inventory.ini", STUB)
        .write("prod/hosts.ini.example", HOSTS.replace("w2", "example"))
        .write("prod/README.md", HOSTS)
        .write("prod/tox.ini", "[tox]\nenvlist = py3\n")
        .write(VARIABLES, WANTS_INFRA);
    assert_eq!(sandbox.clusters(""), ["prod: cp w1 w2 w3"]);
    assert_eq!(sandbox.clusters("prod/hosts.ini"), sandbox.clusters("-i prod"));
    assert_eq!(sandbox.outline(""), NONE);

    sandbox.write("prod/lab.cfg", "[kube-master]\nlab # no apiVersion\n");
    assert_eq!(sandbox.clusters(""), ["lab: lab w3", "prod: cp w1 w2 w3"]);
}

#[test]
fn a_broken_sibling_cluster_hides_nothing_of_the_other() {
    let sandbox = inventory(WANTS_INFRA);
    sandbox.write("prod/lab.yml", "kube_control_plane:\n  hosts:\n    lab: [\n");
    let expected = ["unchecked-input prod/lab.yml:3", "unschedulable-addon prod/group_vars/k8s_cluster.yml:1"];
    assert_eq!(sandbox.outline(""), expected);
}

#[test]
fn the_config_joins_sources_and_merges_maps() {
    let sandbox = inventory("node_labels: {site: north}\nnodelocaldns_ds_nodeselector: 'site: north'\n");
    sandbox.write("site/machines", "[gpu]\nw3\n[kube_node:children]\ngpu\n");
    sandbox.write("prod/host_vars/w2.yml", "node_labels: {pool: infra}\n");
    sandbox.write("ansible.cfg", "[defaults]\ninventory = site/machines, prod/hosts.ini\n");
    assert_eq!(sandbox.clusters(""), ["prod: cp w1 w2 w3"]);
    assert_eq!(sandbox.clusters("-i site/machines -i prod/hosts.ini"), sandbox.clusters("prod"));
    assert_eq!(sandbox.rules(""), ["uncovered-nodes"]);
    assert_eq!(sandbox.append("ansible.cfg", "hash_behaviour = merge\n").rules(""), NONE);
}

#[test]
fn variables_count_beside_plays_but_not_beside_an_import() {
    let sandbox = inventory("");
    sandbox.write("group_vars/k8s_cluster.yml", BAD_REQUEST);
    sandbox.write("site.yml", "- hosts: k8s_cluster\n  roles: [kubespray_defaults]\n");
    assert_eq!(sandbox.outline(""), ["invalid-resources group_vars/k8s_cluster.yml:1"]);
    sandbox.write("site.yml", "- import_playbook: kubernetes_sigs.kubespray.cluster\n");
    sandbox.run("check").exits(0).says("kubespray never sees these variables");
    assert_eq!(sandbox.clusters(""), ["prod: cp w1 w2"]);
}

#[test]
fn extra_variables_outrank_the_inventory_and_are_never_quoted() {
    let sandbox = inventory(BAD_REQUEST);
    assert_eq!(sandbox.outline("-e dns_memory_requests=70Mi"), NONE);
    assert_eq!(sandbox.outline(r#"-e {"dns_memory_requests":"70Mi"}"#), NONE);
    sandbox.write("tuning.yml", "\ndns_memory_requests: 1GB\n");
    assert_eq!(sandbox.outline("-e @tuning.yml"), ["invalid-resources tuning.yml:2"]);
    sandbox.run("check -e @absent.yml").exits(2).says("absent.yml");
    sandbox.run("check -e hunter2").exits(2).says("expected KEY=VALUE").never_says("hunter2");
    sandbox.run("fix -e dns_memory_requests=1GB").says("given on the command line");
}

#[test]
fn what_kubespray_ships_is_not_the_users() {
    let sandbox = inventory(BAD_REQUEST);
    sandbox
        .write("kubespray/roles/kubespray-defaults/defaults/main.yml", "a: 1\n")
        .write("kubespray/tests/hosts.ini", HOSTS)
        .write("kubespray/inventory/sample/inventory.ini", STUB)
        .write("kubespray/inventory/sample/group_vars/k8s_cluster.yml", BAD_REQUEST)
        .write("kubespray/inventory/local/hosts.ini", "[kube_control_plane]\nnode1\n")
        .link("kubespray/inventory/local/group_vars", "../sample/group_vars")
        .write("venv/lib/site-packages/ansible/hosts.ini", HOSTS);
    assert_eq!(sandbox.outline(""), [BAD_REQUEST_FOUND]);
    sandbox.write("kubespray/inventory/sample/inventory.ini", HOSTS);
    assert_eq!(sandbox.clusters(""), ["prod: cp w1 w2", "sample: cp w1 w2"]);
}

#[test]
fn an_old_baseline_still_accepts_a_manifest_that_now_has_a_cluster() {
    let sandbox = inventory("");
    let entry = r#"{"object": "Pod/kube-system/a", "rule": "missing-requests", "field": "spec.containers[name=a]", "parts": ["cpu", "memory"]}"#;
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: kube-system}\nspec: {containers: [{name: a, image: a}]}\n";
    sandbox.write("a.yaml", pod).write("old.json", format!(r#"{{"version": 1, "findings": [{entry}]}}"#));
    sandbox.run("check --baseline old.json").exits(0).says("1 in the baseline");
}

#[test]
fn hosts_and_variables_of_other_roles_draw_nothing() {
    let sandbox = inventory("");
    sandbox
        .append("prod/hosts.ini", "[web]\nweb1 nginx_cpu_limit=1\n")
        .write("prod/group_vars/web.yml", "broken: [\n")
        .write("other/hosts", "[masters]\nm\n[k8s_cluster:children]\nmasters\n")
        .write("other/group_vars/k8s_cluster.yml", BAD_REQUEST);
    sandbox.run("check --fail-on note").exits(0);
    assert_eq!(sandbox.clusters(""), ["prod: cp w1 w2"]);
}

#[test]
fn hosts_that_cannot_be_read_are_named_once_and_the_variables_are_still_checked() {
    let sources = [
        ("hosts.ini.j2", "[kube_control_plane]\n{% for h in hosts %}\n{{ h }}\n{% endfor %}\n"),
        ("hosts.tpl", "[kube_control_plane]\n${masters}\n"),
        ("hosts.yaml.tftpl", "kube_control_plane:\n  hosts:\n%{ for h in hosts ~}\n    ${h}:\n%{ endfor ~}\n"),
        ("hosts.ini", "[kube_control_plane]\ncp ansible_host=<its address>\n"),
        ("cloud.aws_ec2.yml", "plugin: amazon.aws.aws_ec2\n"),
        ("cloud.py", "#!/bin/sh\n# --list _meta\ntouch ran\n"),
        ("hosts", "$ANSIBLE_VAULT;1.1;AES256\n3030\n"),
        ("inventory.ini", STUB),
    ];
    for (name, source) in sources {
        let sandbox = Sandbox::new();
        sandbox.write(format!("prod/{name}"), source).write(VARIABLES, format!("{BAD_REQUEST}{WANTS_INFRA}"));
        let found = sandbox.outline("");
        assert!(found.len() == 2 && found[1].starts_with(&format!("unchecked-input prod/{name}:")), "{found:?}");
        assert_eq!(found[0], BAD_REQUEST_FOUND);
        assert!(!sandbox.path().join("ran").exists());
    }
}

#[test]
fn a_template_with_no_variables_is_all_that_an_empty_scan_names() {
    let sandbox = Sandbox::new();
    sandbox.write("terraform/hosts.tpl", "[kube_node]\n${workers}\n");
    sandbox.run("check").exits(2).says("nothing was checked, as addonlint cannot read terraform/hosts.tpl");
}

#[test]
fn one_bad_file_of_variables_leaves_the_rest_checked() {
    let sandbox = inventory(BAD_REQUEST);
    sandbox.write("prod/group_vars/all.yml", "user: %user%\n").run("check").exits(1).says("70MB");
    sandbox.write("prod/group_vars/all.yml", "a: [\n").run("check").exits(2).says("all.yml:").says("70MB");
}

#[test]
fn a_reference_is_judged_at_the_line_that_holds_the_value_and_is_never_edited() {
    let sandbox =
        inventory("dns_memory_requests: '{{ sizes.small }}'\ncoredns_deployment_nodeselector: 'pool: {{ pool }}'\n");
    sandbox.write("prod/group_vars/all.yml", "pool: infra\nsizes:\n  small: 70MB\n");
    sandbox.write("prod/group_vars/infra.yml", "node_labels: {pool: '{{ pool }}'}\n");
    assert_eq!(sandbox.outline(""), ["invalid-resources prod/group_vars/all.yml:3"]);
    sandbox.run("fix").says("its value comes from other variables");
    assert!(sandbox.read("prod/group_vars/all.yml").contains("70MB"));
}

#[test]
fn an_unknown_value_hides_no_fault_beside_it() {
    let tolerations =
        "dns_extra_tolerations:\n- {key: '{{ a | lower }}', operator: Exists}\n- {key: b, effect: Never}\n";
    assert_eq!(inventory(tolerations).outline(""), ["invalid-toleration prod/group_vars/k8s_cluster.yml:3"]);

    let sandbox =
        inventory(&format!("{WANTS_INFRA}node_labels: {{pool: web}}\ndns_cpu_requests: ENC[AES256_GCM,data:AA]\n"));
    sandbox.write("prod/group_vars/all.yml", "$ANSIBLE_VAULT;1.1;AES256\n3030\n");
    let run = sandbox.run("check").exits(1).says("error[unschedulable-addon]").never_says("invalid-resources");
    assert_eq!(run.stderr.matches("all.yml").count(), 1, "{}", run.stderr);
}

#[test]
fn a_switch_in_text_is_on() {
    let sandbox = inventory("nodelocaldns_ds_nodeselector: 'pool: infra'\n");
    sandbox.append("prod/hosts.ini", "[all:vars]\nenable_nodelocaldns=false\n");
    sandbox.run("check").exits(1).says("uncovered-nodes").says("is the text `false`, which counts as true");
    assert_eq!(sandbox.replace("prod/hosts.ini", "=false", "=False").outline(""), NONE);
}

#[test]
fn a_misspelt_network_plugin_is_named() {
    let sandbox = inventory("kube_network_plugin: Cillium\n");
    assert_eq!(sandbox.outline(""), ["refused-setting prod/group_vars/k8s_cluster.yml:1"]);
    sandbox.run("check").exits(1).says("write `cilium`");
    for accepted in ["cni", "'{{ plugin | lower }}'", "ENC[AES256_GCM,data:AA]", "'{{ plugin }}'\nplugin: cni"] {
        assert_eq!(inventory(&format!("kube_network_plugin: {accepted}\n")).outline(""), NONE, "{accepted}");
    }
}

#[test]
fn kubelet_flags_label_and_taint_a_node() {
    let sandbox = inventory(WANTS_INFRA);
    let flags = "prod/group_vars/infra.yml";
    assert_eq!(sandbox.write(flags, "kubelet_custom_flags:\n- --node-labels=a=b,pool=infra\n").outline(""), NONE);
    sandbox.append(flags, "- --register-with-taints=own=:NoSchedule\n");
    assert_eq!(sandbox.outline(""), ["unschedulable-addon prod/group_vars/infra.yml:3"]);
}

#[test]
fn a_linked_file_belongs_to_each_cluster_and_makes_none_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("common/group_vars/k8s_cluster.yml", BAD_REQUEST).write("a/hosts.ini", HOSTS);
    sandbox.link("a/group_vars/k8s_cluster.yml", "../../common/group_vars/k8s_cluster.yml");
    sandbox.link("a/group_vars/all.yml", "nowhere").link("latest", "a");
    sandbox.link("b/hosts.ini", "../a/hosts.ini").link("b/group_vars", "../common/group_vars");
    let expected =
        ["invalid-resources a/group_vars/k8s_cluster.yml:1", "invalid-resources b/group_vars/k8s_cluster.yml:1"];
    assert_eq!(sandbox.outline(""), expected);
}

#[test]
fn kubeadm_patches_are_applied_checked_and_named() {
    let patch =
        |pod: &str, resources: &str| format!("{{spec: {{containers: [{{name: {pod}, resources: {resources}}}]}}}}");
    let listed =
        |target: &str, patch: String| inventory(&format!("kubeadm_patches:\n- target: {target}\n  patch: {patch}\n"));
    let of_scheduler = |resources| listed("kube-scheduler", patch("kube-scheduler", resources));
    assert_eq!(of_scheduler("{requests: {memory: 1Gi}}").outline(""), NONE);
    let finding = &of_scheduler("{requests: {cpu: 1}}").findings("")[0];
    assert!(finding["rule"] == "missing-requests" && items(&finding["settings"]) == ["kubeadm_patches"], "{finding}");
    of_scheduler("{requests: {memory: 1Gi}, limits: {cpu: 50m}}").run("check").exits(1).says("100m");
    of_scheduler("{request: {memory: 1Gi}}").run("check").says("did you mean `requests`?");
    listed("kube-scheduler", patch("scheduler", "{}")).run("check").says("has no container `scheduler`");
    listed("scheduler", patch("scheduler", "{}")).run("check").says("kubeadm cannot patch `scheduler`");

    let sandbox = inventory("kubeadm_patches: {enabled: true, source_dir: '{{ inventory_dir }}/patches'}\n");
    sandbox.write(
        "prod/patches/kube-scheduler+merge.yaml",
        "apiVersion: v1\nkind: Pod\nmetadata: {name: kube-scheduler}\n",
    );
    let operation = "- op: add\n  path: /spec/containers/0/resources/requests/memory\n  value: 1GB\n";
    sandbox.write("prod/patches/kube-apiserver0+json.yaml", operation);
    assert_eq!(sandbox.outline(""), ["invalid-resources prod/patches/kube-apiserver0+json.yaml:3"]);
}

#[test]
fn a_variable_is_not_called_removed_where_the_files_show_an_older_release() {
    let removed = "ingress_nginx_tolerations: []\n";
    assert_eq!(inventory(removed).rules(""), ["ineffective-variable"]);
    assert_eq!(inventory(&format!("{removed}kube_version: v1.28.3\n")).rules(""), NONE);
    let pins = [
        ("requirements.yml", "collections:\n- {name: 'https://example.test/kubespray', version: v2.27.0}\n"),
        ("kubespray/galaxy.yml", "name: kubespray\nversion: 2.27.0\n"),
    ];
    for (name, pin) in pins {
        inventory(removed).write(name, pin).run("check --fail-on note").exits(0).says("kubespray 2.27 (from ");
    }
}
