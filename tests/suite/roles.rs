//! Each document has one role, and each file goes with the right cluster.

use fastrand::Rng;
use serde_json::json;

use crate::generated::{CASES, Choices, sources, verdicts};
use crate::support::{REQUESTS, Sandbox, addon, items, node, run_in, text};

const HOSTS: &str = "[kube_control_plane]\ncp\n[kube_node]\nw\n";
const FAULT: &str = "[all:vars]\ndns_memory_requests=70MB\n";
const CLUSTER: &str =
    "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: prod\nspec:\n  cloudProvider: aws\n";
const GROUP: &str =
    "---\napiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata:\n  name: workers\nspec:\n  role: Node\n";
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 1234\n";

#[test]
fn no_added_file_hides_an_error() {
    let mut random = Rng::with_seed(4);
    let (sandbox, _) = sources(&mut random);
    let alone = verdicts(&sandbox, "error");
    for rule in ["unschedulable-addon", "invalid-resources", "overcommitted-node"] {
        assert!(alone.iter().any(|verdict| verdict.contains(rule)), "no {rule} to hide");
    }
    let tolerant = addon("Deployment", "coredns", "tolerations: [{operator: Exists}]", REQUESTS);
    let patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: coredns, namespace: kube-system}\nspec:\n  template:\n    spec:\n      priorityClassName: x\n";
    for _ in 0..3 {
        for case in 0..CASES {
            let (directory, is_kops) = (format!("c{case}"), case % 2 == 0);
            let add = |name: &str, text: &str| _ = sandbox.write(format!("{directory}/{name}"), text);
            match random.usize(..7) {
                0 => Choices::draw(&mut random).write_render(&sandbox, &directory, is_kops),
                1 => add("dns.yaml", &tolerant),
                2 => add("dns-patch.yaml", patch),
                3 => add("coredns-deployment.yml", &tolerant),
                4 => add(
                    "more.yaml",
                    "{{ range .objects }}\n{{ . }}\n{{ end }}\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: kube-system}\n",
                ),
                5 if is_kops => add("previous/cluster.yaml", &sandbox.read(&format!("{directory}/cluster.yaml"))),
                5 => add("copy.ini", HOSTS),
                _ => add("nodes.yaml", &node("elsewhere", "pool: apps, kubernetes.io/hostname: e", "")),
            }
        }
        // A copy makes a second cluster of the same name, so both names gain a path.
        let without_path = |verdict: String| verdict.rsplit('/').next().unwrap().to_owned();
        let now: Vec<String> = verdicts(&sandbox, "error").into_iter().map(without_path).collect();
        let hidden: Vec<_> = alone.iter().filter(|verdict| !now.contains(verdict)).collect();
        assert!(hidden.is_empty(), "{hidden:#?}");
    }
}

#[test]
fn verbose_gives_each_files_role_and_counts_what_was_withheld() {
    let sandbox = Sandbox::with("kops/clean");
    let from_helm =
        addon("DaemonSet", "agent", "", REQUESTS).replace("kube-system}", "kube-system, labels: {helm.sh/chart: a}}");
    sandbox.write("agent.yaml", from_helm);
    sandbox
        .run("check --verbose")
        .says("cluster.yaml: source, as it defines a part of the cluster")
        .says("cilium_content: render, as it has the distribution's label")
        .says("agent.yaml: plain, as it has Helm's label")
        .says("withheld: ");
}

#[test]
fn a_base_is_excused_only_for_what_every_overlay_patches() {
    let sandbox = Sandbox::new();
    let overlay = |path: &str| {
        format!(
            "resources: [../base]\npatches:\n- target: {{name: agent}}\n  patch: '[{{op: add, path: /spec/template/spec/{path}, value: {{}}}}]'\n"
        )
    };
    sandbox
        .write("base/agent.yaml", addon("DaemonSet", "agent", "", ""))
        .write("base/kustomization.yaml", "resources: [agent.yaml]\n");
    assert_eq!(sandbox.write("prod/kustomization.yaml", overlay("containers/0/resources")).rules(""), [""; 0]);
    sandbox.run("check").says("prod/kustomization.yaml: this kustomization was not built");
    assert_eq!(sandbox.write("dev/kustomization.yaml", overlay("tolerations")).rules(""), ["missing-requests"]);
}

#[test]
fn a_patch_that_a_kustomization_names_is_checked_for_its_values_only() {
    let sandbox = Sandbox::new();
    let patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: Any, namespace: kube-system}\nspec:\n  template:\n    metadata: {labels: {a: b}}\n    spec:\n      nodeSelector: {old: null}\n      containers:\n      - {name: gone, $patch: delete}\n      - {name: main, resources: {requests: {memory: 70MB}}}\n";
    sandbox
        .write("parts/sizes.yaml", patch)
        .write("kustomization.yaml", "patches:\n- {path: parts/sizes.yaml, target: {kind: Deployment}}\n");
    for paths in [".", "parts/sizes.yaml"] {
        assert_eq!(sandbox.rules(paths), ["invalid-resources"], "{paths}");
    }
}

#[test]
fn a_patch_needs_no_containers() {
    let patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      imagePullSecrets: [{name: registry}]\n";
    let sandbox = Sandbox::new();
    sandbox.write("secret.yaml", patch).run("check secret.yaml").exits(1).says("has no containers");
    sandbox.run("check").exits(0).says("was read as a patch");
    sandbox.write("kustomization.yaml", "patches: [{path: secret.yaml}]\n");
    sandbox.run("check").exits(0).never_says("invalid-workload");
}

#[test]
fn a_group_whose_label_names_no_spec_is_remarked_on() {
    let group = "apiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata:\n  name: extra\n  labels: {kops.k8s.io/cluster: your.cluster.name}\nspec: {role: Node}\n";
    let sandbox = Sandbox::with("kops/stock");
    sandbox.write("extra.yaml", group).run("check").says("extra.yaml:5:33: no Cluster called `your.cluster.name`");
    sandbox
        .replace("extra.yaml", "your.cluster.name", "stock.example.com")
        .run("check")
        .never_says("no Cluster called");
}

#[test]
fn a_file_in_the_inventorys_patch_directory_is_a_patch_whatever_it_is_called() {
    let sandbox = Sandbox::new();
    let patch = "apiVersion: v1\nkind: Pod\nmetadata: {name: kube-scheduler}\nspec:\n  containers:\n  - {name: kube-scheduler, resources: {requests: {memory: 64Mi}}}\n";
    sandbox.write("prod/hosts.ini", HOSTS).write("prod/tuning/kube-scheduler.yaml", patch);
    sandbox.write(
        "prod/group_vars/all.yml",
        "kubeadm_patches: {enabled: true, source_dir: '{{ inventory_dir }}/tuning'}\n",
    );
    let run = sandbox.run("check --verbose --kubespray-version 2.26").never_says("invalid-workload");
    run.says("kube-scheduler.yaml: patch, as a kustomization or the inventory names it")
        .never_says("kube-scheduler, container");
}

#[test]
fn a_named_network_plugin_is_read_from_outside_the_paths_and_a_missing_one_is_reported() {
    let sandbox = Sandbox::new();
    let variables = "kube_network_plugin: custom_cni\ncustom_cni_manifests:\n- /home/ops/repository/cni/agent.yaml\n- cni/gone.yaml\n";
    sandbox
        .write("prod/hosts.ini", HOSTS)
        .write("prod/group_vars/all.yml", variables)
        .write("cni/agent.yaml", addon("DaemonSet", "agent", "", ""));
    let outline = sandbox.outline("prod");
    assert!(outline.contains(&"missing-requests cni/agent.yaml:11".to_owned()), "{outline:?}");
    assert!(outline.contains(&"unchecked-input prod/group_vars/all.yml:4".to_owned()), "{outline:?}");
}

#[test]
fn a_linked_manifest_or_group_belongs_to_each_cluster() {
    let sandbox = Sandbox::new();
    sandbox.write("shared/agent.yaml", addon("DaemonSet", "agent", "", "")).write("shared/workers.yaml", GROUP);
    for name in ["east", "west"] {
        sandbox.write(format!("{name}/cluster.yaml"), CLUSTER.replace("prod", name));
    }
    sandbox
        .link("east/agent.yaml", "../shared/agent.yaml")
        .link("east/workers.yaml", "../shared/workers.yaml")
        .link("west/common", "../shared");
    assert_eq!(sandbox.clusters(""), ["east: workers", "west: workers"]);
    let findings = sandbox.findings("");
    let of_agent = findings.iter().filter(|finding| finding["path"] == "shared/agent.yaml");
    assert_eq!(of_agent.map(|finding| text(&finding["cluster"])).collect::<Vec<_>>(), ["east", "west"]);
}

#[test]
fn an_output_that_is_older_than_its_template_does_not_stand_for_it() {
    let sandbox = Sandbox::new();
    let output = format!("{CLUSTER}{GROUP}");
    sandbox.write("cluster.yaml", &output).write("cluster.tmpl.yaml", output.replace("prod", "{{ .name }}"));
    assert_eq!(sandbox.clusters(""), ["prod: workers"]);
    sandbox.run("fix").exits(0).says("generated from cluster.tmpl.yaml");
    assert_eq!(sandbox.read("cluster.yaml"), output);
    sandbox.append("cluster.tmpl.yaml", "  taints: [a:NoSchedule]\n");
    assert_eq!(sandbox.clusters("").len(), 2);
}

#[test]
fn either_inventory_of_the_same_machines_can_bring_an_error() {
    let sandbox = Sandbox::new();
    sandbox
        .write("lab/hosts.ini", HOSTS)
        .write("lab/inventory.ini", format!("{HOSTS}[all:vars]\ndns_memory_requests=70MB\n"));
    assert_eq!(sandbox.clusters(""), ["lab: cp w"]);
    assert_eq!(sandbox.outline("--only invalid-resources"), ["invalid-resources lab/inventory.ini:6"]);
}

#[test]
fn a_spec_that_is_encrypted_or_a_pointer_is_unchecked_and_a_secret_is_not() {
    let by_sops = "apiVersion: ENC[AES256_GCM,data:a]\nkind: ENC[AES256_GCM,data:b]\nspec:\n  kubernetesVersion: ENC[AES256_GCM,data:c]\nsops:\n  mac: ENC[AES256_GCM,data:d]\n";
    for (content, cause) in [
        (LFS_POINTER, "lfs-pointer"),
        (by_sops, "encrypted"),
        ("$ANSIBLE_VAULT;1.1;AES256\n3862\n", "encrypted"),
        ("\0GITCRYPT\0\u{7}\u{1}", "encrypted"),
        ("-----BEGIN PGP MESSAGE-----\n\nhQ\n", "encrypted"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("prod/cluster.yaml", content).run("check").exits(2).says("prod/cluster.yaml");
        sandbox
            .write("agent.yaml", addon("DaemonSet", "agent", "", REQUESTS))
            .write("secrets.yaml", content.replace("kubernetesVersion", "token"));
        let report = sandbox.run("check --format json").exits(0).json();
        assert_eq!(
            report["unread"],
            json!([{"path": "prod/cluster.yaml", "line": 1, "cluster": null, "cause": cause}])
        );
        assert_eq!(sandbox.rules(""), ["unchecked-input"]);
        sandbox.run("check").says("Could not check 1 file in full");
    }
}

#[test]
fn a_script_sees_what_was_not_read() {
    let sandbox = Sandbox::new();
    sandbox.write("cluster.yaml", format!("{CLUSTER}{{{{ .more }}}}\n"));
    let script = "//! All is read.\nfn check_cluster(c) { for part in c.unread { report(c, `${part.cause} in ${part.path}`); } }\n";
    sandbox
        .write("rules/all-read.rhai", script)
        .run("check --rules rules --only all-read")
        .says("template in cluster.yaml");
}

#[test]
fn a_file_that_does_not_parse_is_named_even_with_its_rule_off() {
    let sandbox = Sandbox::with("kops/clean");
    sandbox
        .write("a.yaml", "apiVersion: v1\nkind: Pod\nspec: [\n")
        .run("check --only missing-requests")
        .says("this is no valid manifest");
}

#[test]
fn names_and_fingerprints_are_the_same_from_any_directory() {
    for is_repository in [false, true] {
        let sandbox = Sandbox::new();
        for directory in ["site/us/prod", "site/eu/prod", "site/inventory"] {
            sandbox.write(format!("{directory}/hosts.ini"), format!("{HOSTS}{FAULT}"));
        }
        if is_repository {
            sandbox.shell("git init -q site");
        }
        let seen_from = |directory: &str, path: &str| {
            let findings = run_in(&sandbox.path().join(directory), &format!("check --format json {path}")).findings();
            let mut seen: Vec<String> =
                findings.iter().map(|finding| format!("{} {}", finding["cluster"], finding["fingerprint"])).collect();
            seen.sort();
            seen
        };
        assert!(seen_from("site", ".").iter().any(|seen| seen.starts_with("\"us/prod\"")));
        assert_eq!(seen_from("", "site"), seen_from("site", "."));
        assert_eq!(seen_from("site/us/prod", "../.."), seen_from("site", "."));
    }
}

#[test]
fn a_baseline_that_knows_a_cluster_by_the_fallback_name_still_applies() {
    let sandbox = Sandbox::new();
    let site = sandbox.write("site/hosts.ini", format!("{HOSTS}{FAULT}")).path().join("site");
    run_in(&site, "check --write-baseline accepted.json").exits(0);
    sandbox.replace("site/accepted.json", "\"site\"", "\"cluster\"");
    let report = run_in(&site, "check --baseline accepted.json --format json").json();
    assert_eq!((items(&report["findings"]).len(), report["summary"]["baselined"].as_u64() > Some(0)), (0, true));
}

#[test]
fn the_config_of_ansible_may_name_its_inventory_with_variables() {
    for start in ["{{CWD}}", "$PWD", "${PWD}"] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "ansible.cfg",
            format!("[defaults]\ninventory = {start}/a/hosts.ini,\n  # The settings.\n  {start}/b/dns.ini\n"),
        );
        sandbox.write("a/hosts.ini", HOSTS).write("b/dns.ini", "[all:vars]\ndns_memory_requests=70MB\n");
        assert_eq!(sandbox.outline("--only invalid-resources"), ["invalid-resources b/dns.ini:2"], "{start}");
    }
}

#[test]
fn an_error_that_only_an_encrypted_file_could_prevent_is_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts.ini", HOSTS).write("group_vars/all/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n3862\n");
    assert_eq!(sandbox.rules(""), [""; 0]);
    let renamed = "nodelocaldnsdns_memory_requests: 900Mi\n";
    sandbox.write("group_vars/k8s_cluster.yml", renamed).run("fix").says("would bring a new error");
    assert_eq!(sandbox.read("group_vars/k8s_cluster.yml"), renamed);
    sandbox.write("group_vars/k8s_cluster.yml", "coredns_deployment_nodeselector: 'pool: dns'\n");
    assert_eq!(sandbox.outline(""), ["unchecked-input group_vars/all/vault.yml:1"]);
    sandbox.run("check").says("unless this file prevents it, there is an error, unschedulable-addon");
}

#[test]
fn neither_a_leftover_node_nor_a_pattern_for_groups_hides_an_error() {
    let control_plane = GROUP.replace("workers", "cp").replace("Node", "Master");
    let spec = format!("{CLUSTER}{control_plane}{GROUP}  taints: [batch:NoSchedule]\n");
    let dump = node(
        "a",
        "kops.k8s.io/instancegroup: cp, node-role.kubernetes.io/control-plane: ''",
        "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]",
    ) + &node(
        "b",
        "node-role.kubernetes.io/control-plane: '', kubernetes.io/hostname: b, kops.k8s.io/instancegroup: gone",
        "",
    );
    let pattern = GROUP.replace("workers", "{{ .name }}\n  labels:\n    kops.k8s.io/cluster: {{ .cluster }}");
    for (name, content) in [("nodes.yaml", dump), ("templates/group.yaml", pattern)] {
        let sandbox = Sandbox::new();
        sandbox
            .write("cluster.yaml", &spec)
            .write(name, content)
            .run("check --only unschedulable-addon")
            .exits(1)
            .says("coredns");
    }
}

#[test]
fn a_manifest_that_the_inventory_applies_is_whole_whatever_a_kustomization_says() {
    let sandbox = Sandbox::new();
    sandbox
        .write("hosts.ini", HOSTS)
        .write("group_vars/all.yml", "kube_network_plugin: custom_cni\ncustom_cni_manifests: [cni/agent.yaml]\n");
    sandbox
        .write("cni/agent.yaml", addon("DaemonSet", "agent", "", ""))
        .write("cni/kustomization.yaml", "patches: [{path: agent.yaml}]\n");
    assert_eq!(sandbox.rules(""), ["missing-requests"]);
    assert_eq!(sandbox.write("cni/agent.yaml", LFS_POINTER).rules(""), ["unchecked-input"]);
}
