//! `fix` never leaves a file, or the cluster that it describes, worse than it was.

use serde_json::Value;

use crate::generated::{CASES, sources, verdicts};
use crate::support::{Sandbox, contents, tool};

/// Entries of a Cluster's `spec` that a Go template completes. `@` stands for the entry's key.
const TEMPLATED_ENTRIES: [&str; 9] = [
    "  @:\n  {{- range .items }}\n  - name: {{ . }}\n  {{- end }}\n",
    "  @:\n{{ range .items }}\n    - name: {{ . }}\n{{ end }}\n",
    "  @:\n  - name: first\n  {{- range .items }}\n  - name: {{ . }}\n  {{- end }}\n",
    "  @:\n  # {{ range .items }}\n  - name: {{ . }}\n  # {{ end }}\n",
    "  @: {{ range .items }}\n  - name: {{ . }}\n  {{- end }}\n",
    "  @:\n    kept: 1\n    {{- if .on }}\n    extra: 2\n    {{- end }}\n",
    "  @:\n\n  # One for each zone.\n{{ .lines }}\n",
    "  {{- if .on }}\n  @: 1\n  {{- end }}\n",
    "  @: literal\n",
];

/// Fills in the tags of [`TEMPLATED_ENTRIES`] as Go does, with two items and the condition true.
fn filled_in(template: &str) -> Value {
    let mut text = template.to_owned();
    while let Some(tag) = text.find("{{- ") {
        text = format!("{}{{{{ {}", text[..tag].trim_end(), &text[tag + "{{- ".len()..]);
    }
    for (opening, items) in [("{{ range .items }}", &["a", "b"][..]), ("{{ if .on }}", &[""])] {
        while let Some((before, rest)) = text.split_once(opening) {
            let (body, after) = rest.split_once("{{ end }}").unwrap();
            let repeated: String = items.iter().map(|item| body.replace("{{ . }}", item)).collect();
            text = format!("{before}{repeated}{after}");
        }
    }
    let text = text.replace("{{ .lines }}", "  - name: a\n  - name: b");
    yaml_serde::from_str(&text).unwrap_or_else(|error| panic!("{error}:\n{template}\n=====\n{text}"))
}

#[test]
fn an_edited_template_once_filled_in_differs_only_by_the_edit() {
    let mut random = fastrand::Rng::with_seed(1);
    let sandbox = Sandbox::new();
    let mut templates = Vec::new();
    for case in 0..60 {
        let mut entries = vec!["  cloudProvider: aws\n".to_owned(), "  networking:\n    calico: {}\n".to_owned()];
        for key in &["subnets", "sshAccess", "additionalSans"][..random.usize(1..=3)] {
            entries.push(TEMPLATED_ENTRIES[random.usize(..TEMPLATED_ENTRIES.len())].replace('@', key));
        }
        random.shuffle(&mut entries);
        let header = format!("apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: c{case}\nspec:\n");
        let template = header + &entries.concat();
        sandbox.write(format!("c{case}/cluster.yaml"), &template);
        templates.push(template);
    }
    sandbox.run("fix").exits(0);

    let mut edited_count = 0;
    for (case, template) in templates.iter().enumerate() {
        let edited = sandbox.read(&format!("c{case}/cluster.yaml"));
        edited_count += usize::from(edited != *template);
        let mut cluster = filled_in(&edited);
        for section in ["kubeAPIServer", "kubeControllerManager", "kubeProxy", "kubeScheduler"] {
            if let Some(added) = cluster["spec"].as_object_mut().unwrap().remove(section) {
                assert!(added.as_object().unwrap().keys().all(|key| key.ends_with("Request")), "{edited}");
            }
        }
        assert_eq!(cluster, filled_in(template), "{edited}");
    }
    assert!(edited_count > 40, "only {edited_count} were edited");
}

#[test]
fn a_file_that_sops_signed_is_never_edited() {
    let mac = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]";
    let hosts = "[kube_control_plane]\ncp1\n[kube_node]\nw1\n";
    for (file, text) in [
        ("group_vars/all.yml", format!("dns_memory_requests: 70MB\nsops:\n  mac: {mac}\n")),
        ("group_vars/all.json", format!(r#"{{"dns_memory_requests": "70MB", "sops": {{"mac": "{mac}"}}}}"#)),
        ("host_vars/w1.yml", format!("node_labels: {{spot: true}}\nsops:\n  mac: {mac}\n")),
    ] {
        let sandbox = Sandbox::new();
        let before = contents(sandbox.write("hosts.ini", hosts).write(file, text).path());
        assert_eq!(sandbox.findings("")[0]["fixable"], false);
        sandbox.run("fix").exits(0).says("use `sops edit`");
        assert_eq!(contents(sandbox.path()), before);
    }
}

const HOSTS: &str = "[kube_control_plane]\ncp\n[kube_node]\nw\n";

#[test]
fn after_fix_there_is_no_error_that_was_not_there_before() {
    let mut random = fastrand::Rng::with_seed(5);
    let (sandbox, all) = sources(&mut random);
    for (case, choices) in all.iter().enumerate().filter(|(case, _)| case % 3 == 0) {
        choices.write_render(&sandbox, &format!("c{case}"), case % 2 == 0);
    }
    for case in 0..CASES / 2 {
        let mut pick = |options: &[&'static str]| options[random.usize(..options.len())];
        let variables = format!(
            "node_labels:\n  dns: {}\ncoredns_deployment_nodeselector: '{}'\nnodelocaldnsdns_memory_requests: {}\n",
            pick(&["yes", "true", "a"]),
            pick(&["dns: \"True\"", "dns: a", "kubernetes.io/os: linux"]),
            pick(&["90Mi", "90MB", "1Gi", "lots"]),
        );
        sandbox
            .write(format!("k{case}/hosts.ini"), HOSTS)
            .write(format!("k{case}/group_vars/k8s_cluster.yml"), variables);
    }
    let before = verdicts(&sandbox, "error");
    let run = sandbox.run("fix").exits(0);
    let after = verdicts(&sandbox, "error");
    assert_eq!(after.difference(&before).collect::<Vec<_>>(), [""; 0]);
    assert!(before.len() - after.len() > CASES / 2, "too little was fixed to tell");
    run.says("would bring a new error, unschedulable-addon")
        .says("would bring a new error, invalid-resources")
        .says("has room for only");
}

#[test]
fn a_harmful_edit_is_left_even_under_only_or_an_exemption_and_the_others_are_made() {
    let variables =
        "node_labels:\n  dns: yes\ncoredns_deployment_nodeselector: 'dns: \"True\"'\ndns_memory_requests: 70MB\n";
    let exemption = "[[exempt]]\nrule = \"unschedulable-addon\"\nreason = \"none\"\n";
    for (arguments, config) in [("", ""), ("--only invalid-node-setting,invalid-resources", ""), ("", exemption)] {
        let sandbox = Sandbox::new();
        sandbox.write("hosts.ini", HOSTS).write("group_vars/all.yml", variables).write("addonlint.toml", config);
        sandbox
            .run(&format!("fix {arguments}"))
            .exits(0)
            .says("left: group_vars/all.yml:2")
            .says("unschedulable-addon: coredns");
        assert_eq!(sandbox.read("group_vars/all.yml"), variables.replace("70MB", "70M"));
    }
}

#[test]
fn an_edit_of_a_shared_file_is_left_if_it_harms_another_cluster() {
    let sandbox = Sandbox::new();
    sandbox.write("a/hosts.ini", HOSTS).write("a/group_vars/all.yml", "node_labels:\n  dns: yes\n");
    sandbox.write("b/hosts.ini", HOSTS).link("b/group_vars/all.yml", "../../a/group_vars/all.yml");
    sandbox.write("b/group_vars/k8s_cluster.yml", "coredns_deployment_nodeselector: 'dns: \"True\"'\n");
    let before = contents(sandbox.path());
    sandbox.run("fix").exits(0).says("unschedulable-addon");
    assert_eq!(contents(sandbox.path()), before);
}

#[test]
fn one_usage_file_sizes_none_of_several_clusters() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        let spec = format!(
            "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: {name}\nspec:\n  cloudProvider: aws\n"
        );
        sandbox.write(format!("{name}/cluster.yaml"), spec);
    }
    sandbox.write(
        "top.txt",
        "NAMESPACE POD NAME CPU(cores) MEMORY(bytes)\nkube-system kube-scheduler-i-1 kube-scheduler 5m 100Mi\n",
    );
    sandbox.run("fix a --diff --usage top.txt").says("memoryRequest: 120Mi");
    sandbox.run("fix --diff --usage top.txt").never_says("120Mi").says("--usage sizes one cluster");
}

#[test]
fn a_failed_write_says_which_files_were_changed() {
    let sandbox = Sandbox::new();
    for (name, padding) in [("a", 0), ("b", 5000)] {
        sandbox.write(format!("{name}/hosts.ini"), HOSTS);
        sandbox.write(
            format!("{name}/group_vars/all.yml"),
            format!("dns_memory_requests: 70MB\n#{}\n", "x".repeat(padding)),
        );
    }
    // A limit on the size of files stops even root.
    let script = ["-c", "trap '' XFSZ; ulimit -f 2; exec \"$0\" fix", crate::support::PROGRAM];
    tool("sh", sandbox.path(), script)
        .exits(2)
        .says("b/group_vars/all.yml")
        .says("these files were changed: a/group_vars/all.yml;");
    assert!(sandbox.read("b/group_vars/all.yml").contains("70MB"));
}

#[test]
fn git_applies_the_diff_exactly_or_refuses_it() {
    let spec = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: c\nspec:\n  cloudProvider: aws\n  kubeProxy: {cpuRequest: 50m}\n  networking:\n    calico: {}\n";
    let policy = "[[policy]]\naddon = \"coredns\"\nmin_requests = { memory = \"100Mi\" }\nfix_requests = { memory = \"128Mi\" }\n";
    let inventory = |variables: &str| {
        vec![("my site/hosts.ini", HOSTS.to_owned()), ("my site/group_vars/all.yml", variables.to_owned())]
    };
    for (files, is_taken) in [
        (vec![("prod/cluster.yaml", spec.to_owned())], true),
        (vec![("cluster.yaml", format!("{spec}---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n"))], true),
        (vec![("cluster.yaml", spec.trim_end().to_owned())], true),
        (vec![("cluster.yaml", spec.replace('\n', "\r\n"))], true),
        (vec![("prod/hosts.ini", HOSTS.to_owned()), ("addonlint.toml", policy.to_owned())], true),
        (inventory("a: 1\ndns_memory_requests: 70MB\nb: 2\nnodelocaldnsdns_memory_requests: 90MB"), true),
        (inventory("db_login: hunter2\ndns_memory_requests: 70MB\n"), false),
    ] {
        let [patched, fixed] = [(); 2].map(|()| Sandbox::new());
        for (name, content) in &files {
            patched.write(name, content);
            fixed.write(name, content);
        }
        let before = contents(patched.path());
        let diff = patched.run("fix --diff").exits(0).never_says("hunter2").stdout;
        let run = tool("sh", patched.path(), ["-c", "printf %s \"$0\" | git apply", &diff]);
        assert_eq!(run.status == 0, is_taken, "{diff}{}", run.stderr);
        fixed.run("fix").exits(0);
        assert_eq!(contents(patched.path()), if is_taken { contents(fixed.path()) } else { before }, "{diff}");
    }
}

#[test]
fn a_file_that_is_linked_from_outside_the_paths_is_left() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a/hosts.ini", HOSTS)
        .write("common/all.yml", "dns_memory_requests: 70MB\n")
        .link("a/group_vars/all.yml", "../../common/all.yml");
    sandbox.run("fix a").exits(0).says("a link leads to a file outside the paths given");
    assert_eq!(sandbox.read("common/all.yml"), "dns_memory_requests: 70MB\n");
    sandbox.run("fix").exits(0);
    assert_eq!(sandbox.read("common/all.yml"), "dns_memory_requests: 70M\n");
}
