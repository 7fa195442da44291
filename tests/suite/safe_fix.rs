//! `fix` never leaves a file, or the cluster that it describes, worse than it was.

use serde_json::Value;

use crate::support::{Sandbox, contents};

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
        let heading = format!("apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: c{case}\nspec:\n");
        let template = heading + &entries.concat();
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
