//! Specs and manifests that are filled in before use, and kops specs in their other forms.

use serde_json::Value;

use crate::support::{REQUESTS, Run, Sandbox, addon, command, node};

const SPEC: &str = "cluster.yaml";
/// The real node-local-dns of kops has no selector.
const CONFIG: &str = "[rules]\nmissing-node-selector = 'off'\n";
const NONE: [&str; 0] = [];
const PLACEHOLDERS: [&str; 8] = ["{{ .x }}", "\"{{ x | d(\"a\") }}\"", "${X}", "$X", "<X>", "__X__", "%{X}%", "${X}Mi"];

/// The clean spec, with no render.
fn spec() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(SPEC, Sandbox::with("kops/clean").read(SPEC)).write("addonlint.toml", CONFIG);
    sandbox
}

#[test]
fn each_placeholder_in_a_spec_is_unknown_and_the_literal_beside_it_is_checked() {
    for (placeholder, name) in PLACEHOLDERS.into_iter().zip(["a.yaml", "a.j2", "a.yaml.tpl", "a.in"].repeat(2)) {
        let mut text = spec().read(SPEC).replace("memoryRequest: 30Mi", "memoryRequest: 30m");
        for literal in ["demo.example.com", "50Mi", "1.34.0", "dedicated=gpu:NoSchedule"] {
            text = text.replace(literal, placeholder);
        }
        let sandbox = Sandbox::new();
        sandbox
            .write("addonlint.toml", CONFIG)
            .write(name, text.replace("pool: system", &format!("pool: {placeholder}")));
        assert_eq!(sandbox.outline(""), [format!("suspicious-quantity {name}:26")], "{placeholder}");
        sandbox.run("check").says("3 unknown values");
    }
}

#[test]
fn each_placeholder_in_a_manifest_is_unknown_but_not_where_all_should_be_filled_in() {
    for placeholder in PLACEHOLDERS {
        let pod = format!("nodeSelector: {{pool: {placeholder}}}, tolerations: [{{operator: Exists, value: a}}]");
        let manifest =
            addon("Deployment", "a", &pod, &format!("resources: {{requests: {{cpu: 1, memory: {placeholder}}}}}"));
        let sandbox = Sandbox::new();
        sandbox.write("a.yaml", &manifest).write("nodes.yaml", node("w1", "", ""));
        assert_eq!(sandbox.rules(""), ["invalid-toleration"], "{placeholder}");

        let is_refused = |run: Run| ["invalid-yaml", "invalid-resources"].iter().any(|rule| run.stdout.contains(rule));
        assert!(
            is_refused(Run::of(command(sandbox.path()).args(["check", "-"]), manifest.as_bytes())),
            "{placeholder}"
        );
        assert!(is_refused(sandbox.write("coredns-deployment.yml", &manifest).run("check")), "{placeholder}");
        let live = manifest.replace("name: a,", "name: a, uid: b, resourceVersion: '1',");
        assert!(is_refused(Sandbox::new().write("a.yaml", live).run("check")), "{placeholder}");
    }
}

#[test]
fn a_default_is_judged_and_fix_edits_only_literals() {
    let sandbox = spec();
    sandbox
        .replace(SPEC, "demo.example.com", "{{ .name }}")
        .replace(SPEC, "1Gi", "${MEMORY:=1GB}")
        .replace(SPEC, "64Mi", "64MB");
    assert_eq!(sandbox.outline(""), ["invalid-resources cluster.yaml:13", "invalid-resources cluster.yaml:9"]);
    let before = sandbox.read(SPEC);
    sandbox.run("fix").says("a template fills this in");
    assert_eq!(sandbox.read(SPEC), before.replace("64MB", "64M"));
}

#[test]
fn what_is_conditional_raises_no_error_and_its_file_is_named_once() {
    let edits = [
        (
            "    memoryRequest: 50Mi\n",
            "{{- if .a }}\n    memoryRequest: 50MB\n{{- else }}\n    memoryRequest: 1\n{{- end }}\n",
        ),
        ("    memoryRequest: 64Mi\n", "${scheduler}\n"),
        ("    pool: system\n", "%{ for key, value in labels ~}\n    ${key}: ${value}\n%{ endfor ~}\n"),
        ("    pool: system\n", "    pool: system\n{% if a %}\n  taints: [a=b:NoSchedule]\n{% endif %}\n"),
    ];
    for (old, new) in edits {
        let sandbox = spec();
        assert_eq!(sandbox.replace(SPEC, old, new).rules(""), ["unchecked-input"], "{new}");
        let before = sandbox.read(SPEC);
        sandbox.run("fix").exits(0);
        assert_eq!(sandbox.read(SPEC), before);
    }
}

#[test]
fn logic_hides_no_fault_that_it_cannot_touch() {
    let stranded = || {
        let sandbox = spec();
        sandbox.replace(SPEC, "pool: system", "pool: other");
        sandbox.replace(SPEC, "  networking:\n", "{{ if .a }}\n  channel: alpha\n{{ end }}\n  networking:\n");
        sandbox
    };
    stranded().run("check").exits(1).says("error[unschedulable-addon]");
    stranded().append(SPEC, "---\n${groups}\n").run("check").exits(0).says("warning[unschedulable-addon]");
    let group =
        "apiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata:\n  name: {{ . }}\nspec: {role: Node}\n";
    assert_eq!(
        stranded().append(SPEC, &format!("{{{{ range .pools }}}}\n---\n{group}{{{{ end }}}}\n")).rules(""),
        ["unchecked-input"]
    );
}

#[test]
fn two_templates_are_two_clusters_and_a_group_finds_its_own() {
    let sandbox = Sandbox::new();
    let template = spec().read(SPEC).replace("demo.example.com", "${NAME}");
    sandbox.write("a.yaml", &template).write("b.yaml", template.replace("name: gpu", "name: other"));
    let expected = ["a.yaml/${NAME}: control-plane gpu system", "b.yaml/${NAME}: control-plane other system"];
    assert_eq!(sandbox.clusters(""), expected);

    let group = |name: &str, labels: &str| {
        format!("apiVersion: kops/v1alpha2\nkind: InstanceGroup\nmetadata:\n  name: {name}\n  labels: {{{labels}}}\n")
    };
    let sandbox = spec();
    sandbox.write("a.tpl", group("a", "kops.k8s.io/cluster: $CLUSTER")).write("b.yaml", group("b", ""));
    sandbox.write("0.yaml", group("c", "kops.k8s.io/cluster: other"));
    assert_eq!(sandbox.clusters(""), ["demo.example.com: control-plane a b gpu system", "other: c"]);
}

#[test]
fn a_json_array_of_kops_is_read_and_fixed_as_json() {
    let text = spec().read(SPEC).replace("    memoryRequest: 50Mi\n", "");
    let objects: Vec<Value> = text.split("---\n").map(|document| yaml_serde::from_str(document).unwrap()).collect();
    let sandbox = Sandbox::new();
    sandbox.write("all.json", serde_json::to_string_pretty(&objects).unwrap());
    assert_eq!(sandbox.clusters(""), spec().clusters(""));
    sandbox.run("check").exits(1).says("spec.kubeProxy.memoryRequest");
    sandbox.run("fix").exits(0);
    let fixed: Value = serde_json::from_str(&sandbox.read("all.json")).unwrap();
    assert_eq!(fixed[0]["spec"]["kubeProxy"]["memoryRequest"], "50Mi");
}

#[test]
fn a_field_that_kops_drops_is_reported_with_what_was_meant() {
    let cases = [
        ("  kubeDNS:", "  kubeDns:", "did you mean `kubeDNS`?"),
        (
            "    nodeLocalDNS:\n      enabled",
            "  nodeLocalDNS:\n      enabled",
            "it belongs at `spec.kubeDNS.nodeLocalDNS`",
        ),
        ("    proxyMode: ipvs", "    nodeSelector: {a: b}", "this section has only `cpuLimit`"),
        ("  taints:", "  taint:", "did you mean `taints`?"),
        ("  taints:", "taints:", "move it to `spec.taints`"),
    ];
    for (old, new, help) in cases {
        spec().replace(SPEC, old, new).run("check --only ineffective-field").says(help).says("1 warning");
    }
    assert_eq!(spec().replace(SPEC, "  cloudProvider", "  ofANewerKops: 1\n  cloudProvider").outline(""), NONE);
    let sandbox = spec();
    sandbox.replace(SPEC, "  kubeDNS:", "  kubeDns:").replace(SPEC, "  kubeProxy:", "  kubeproxy:").run("fix").exits(0);
    assert_eq!(sandbox.read(SPEC), spec().read(SPEC));
}

#[test]
fn a_program_that_defines_a_cluster_is_named_and_not_run() {
    let programs = [
        ("a.tf", "# a note\nresource \"kops_cluster\" \"a\" {}\n"),
        ("a.jsonnet", "{\n  apiVersion: 'kops.k8s.io/v1alpha2', kind: 'Cluster' }\n"),
        ("a.sh", "touch ran; cat <<EOF\napiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nEOF\n"),
        ("Makefile", "up:\n\tkops create cluster --zones a\n"),
    ];
    for (name, program) in programs {
        let sandbox = Sandbox::new();
        sandbox.write(name, program).write("other.tf", "# resource \"kops_cluster\"\n");
        sandbox.run("check").exits(2).says(&format!("cannot read {name}")).says("kops get all");
        sandbox.write("a.yaml", addon("Deployment", "a", "", REQUESTS));
        assert_eq!(sandbox.outline(""), [format!("unchecked-input {name}:2")]);
        assert!(!sandbox.path().join("ran").exists());
    }
    assert_eq!(spec().write(programs[3].0, programs[3].1).outline(""), NONE);
}

#[test]
fn only_the_template_of_an_addon_is_named() {
    let template =
        format!("{{{{- if .Values.on }}}}\n{}{{{{- end }}}}\n", addon("DaemonSet", "a", "", "").replace("---\n", ""));
    let sandbox = spec();
    sandbox.write("chart/Chart.yaml", "name: own\n").write("chart/templates/a.yaml", &template);
    sandbox.run("check").exits(0).says("warning[unchecked-input]").says("warning[missing-requests]");
    assert_eq!(sandbox.write("chart/templates/a.yaml", template.replace("kube-system", "shop")).outline(""), NONE);
}
