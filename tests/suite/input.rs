//! Files as people bring them: encodings, templates, secrets, odd file systems and limits.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{REQUESTS, Run, Sandbox, addon, command, run_capped, text, tool};

const FAULTY: &str = "apiVersion: apps/v1\nkind: DaemonSet\nmetadata:\n  name: agent\n  namespace: kube-system\n  annotations: {owner: \"Zoë 😀\"}\nspec:\n  template:\n    spec:\n      nodeSelector:\n        infra: yes\n      containers:\n      - name: main\n        resources:\n          requests:\n            memory: 70MB\n        image: agent\n    metadata: {labels: {app: agent}}\n  selector: {matchLabels: {app: agent}}\n";

fn faulty_json() -> Value {
    let spec = json!({"nodeSelector": {"infra": true}, "containers": [{"name": "main", "image": "agent", "resources": {"requests": {"memory": "70MB"}}}]});
    let labels = json!({"app": "agent"});
    json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent", "namespace": "kube-system", "annotations": {"owner": "Zoë 😀"}}, "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}})
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

#[test]
fn any_way_of_saving_a_file_gives_the_same_findings() {
    let json = format!("{:#}\n", faulty_json());
    let other_spellings = [
        FAULTY.replace("  ", "    ").replace("- name", "-   name"),
        FAULTY.replace("70MB", "'70MB'"),
        format!("# é\n--- # note\n{FAULTY}...\n"),
        json.replace("  ", "\t"),
        faulty_json().to_string(),
        json!({"apiVersion": "v1", "kind": "List", "items": [faulty_json()]}).to_string(),
    ];
    for text in [FAULTY.to_owned(), json].into_iter().chain(other_spellings) {
        let crlf = text.replace('\n', "\r\n");
        let saved = [
            text.trim_end().into(),
            format!("\u{feff}{text}").into(),
            utf16(&crlf, u16::to_le_bytes),
            utf16(&text, u16::to_be_bytes),
            crlf.into_bytes(),
        ];
        let sandbox = Sandbox::new();
        let places = |name: &str, bytes: &[u8]| {
            let findings = Sandbox::new().write(name, bytes).findings("");
            findings
                .iter()
                .map(|finding| (finding["rule"].clone(), finding["line"].clone(), finding["column"].clone()))
                .collect::<Vec<_>>()
        };
        let mut rules = sandbox.write("a.yaml", &text).rules("");
        rules.sort();
        assert_eq!(rules, ["invalid-node-selector", "invalid-resources", "missing-requests"], "{text}");
        for (bytes, name) in
            saved.iter().zip(["My Files (é)/a.YML", "data/x_content", "a b/#1.json", "no-ending", "[x]/a.yaml"])
        {
            assert_eq!(places(name, bytes), places("a.yaml", text.as_bytes()), "{name}: {text}");
        }
    }
}

#[test]
fn a_reported_span_is_the_text_complained_about() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut file, mut expected) = (String::new(), Vec::new());
    for case in 0..200 {
        let quote = ["", "'", "\""][random.usize(..3)];
        let bad = format!("{quote}{}MB{quote}", case + 1);
        let filler = ["é", "😀", "x", "日本"][random.usize(..4)].repeat(random.usize(..200));
        let container = match random.usize(..3) {
            0 => format!("args: ['{filler}'], resources: {{requests: {{cpu: 1, memory: {bad}}}}}"),
            1 => format!("args: ['{filler}', &q {bad}], resources: {{requests: {{cpu: 1, memory: *q}}}}"),
            _ => format!(
                "# {filler}\n{:1$}resources: {{requests: {{cpu: 1,\n          memory: {bad}}}}}",
                "",
                random.usize(8..30)
            ),
        };
        let document = addon("DaemonSet", &format!("a{case}"), "", &container);
        file += &if random.bool() { document.replace('\n', "\r\n") } else { document };
        expected.push(bad);
    }
    let lines: Vec<&str> = file.lines().collect();
    let cut = |finding: &Value| {
        let [line, start, end] =
            ["line", "column", "end_column"].map(|key| finding[key].as_u64().unwrap() as usize - 1);
        lines[line].chars().take(end).skip(start).collect::<String>()
    };
    assert_eq!(Sandbox::new().write("a.yaml", &file).findings("").iter().map(cut).collect::<Vec<_>>(), expected);
}

#[test]
fn standard_input_takes_yaml_and_concatenated_json() {
    let sandbox = Sandbox::new();
    for (input, findings) in
        [(format!("# Source: chart\n---\n{FAULTY}"), 3), (format!("{}\n{}", faulty_json(), faulty_json()), 6)]
    {
        let run = Run::of(command(sandbox.path()).args(["check", "--format", "json", "-"]), input.as_bytes()).exits(1);
        assert_eq!(
            run.findings().iter().map(|finding| text(&finding["path"])).collect::<Vec<_>>(),
            vec!["<stdin>"; findings]
        );
    }
}

#[test]
fn a_whole_repository_is_sorted_by_content() {
    let sandbox = Sandbox::new();
    let template = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n{{- if .Values.x }}\n";
    sandbox.write(".gitignore", "out/\n").write("out/a.yaml", FAULTY).write(".git/b.yaml", FAULTY);
    sandbox
        .write("chart/Chart.yaml", "apiVersion: v2\nname: chart\n")
        .write("chart/templates/pod.yaml", template)
        .write("chart/values.yaml", "kind: DaemonSet\n");
    sandbox
        .write("pod.yml.j2", template)
        .write("loose.yaml", template)
        .write("main.tf", "kind = 1\n")
        .write("logo.png", b"\x89PNG\0\0")
        .write("README.md", format!("Example:\n\n{FAULTY}"));
    let run = sandbox
        .run("check --format json --verbose")
        .says("loose.yaml: an unrendered template")
        .says("logo.png: binary");
    assert!(run.findings().iter().all(|finding| finding["path"] == "out/a.yaml"));
    assert_eq!((&run.json()["summary"]["files"], &run.json()["summary"]["skipped"]), (&json!(1), &json!(9)));
    sandbox.run("check pod.yml.j2").exits(1).says("warning[unchecked-input]");
    sandbox.run("check out main.tf").says("main.tf");
}

#[test]
fn nothing_to_lint_and_missing_paths_are_failures() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.write("notes.txt", "hello").run("check --format sarif").exits(2).says("hint").stdout, "");
    sandbox
        .write("a.yaml", FAULTY)
        .run("check a.yaml absent")
        .exits(2)
        .says("absent: No such file")
        .says("Incomplete")
        .says("70MB");
}

#[test]
fn a_broken_document_does_not_stop_the_rest() {
    let rules = Sandbox::new()
        .write("a.yaml", format!("apiVersion: v1\nkind: [Pod\n---\n{FAULTY}"))
        .write("b.yaml", FAULTY)
        .rules("--only invalid-yaml,invalid-resources");
    assert_eq!(rules, ["invalid-yaml", "invalid-resources", "invalid-resources"]);
}

#[test]
fn no_output_quotes_a_secret() {
    let sandbox = Sandbox::new();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n";
    sandbox.write("duplicate.yaml", format!("{secret}data: {{key: hunter2, key: hunter2b}}\n"));
    sandbox.write("broken.yaml", format!("{secret}stringData:\n  key: hunter2: [\n"));
    sandbox.write("cut.yaml", "apiVersion: v1\ndata:\n  key: \"hunter2");
    sandbox.write("joined.yaml", format!("{secret}data: {{key: hunter2}}\n{FAULTY}"));
    sandbox.write("list.json", json!({"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret", "z": "hunter2"}, faulty_json()]}).to_string());
    sandbox.write("admin.conf", "apiVersion: v1\nkind: Config\nusers: [{user: {token: hunter2, token: hunter2b}}]\n");
    sandbox.write(
        "hosts.ini",
        "[kube_control_plane]\ncp1 ansible_password=hunter2 dns_memory_requests=70MB token=hunter2\n",
    );
    sandbox
        .write("rules/leak.rhai", "fn check_object(o) { if o.kind == \"Secret\" { report(o, `${o.data} ${o.z}`); } }");
    for arguments in ["text", "json", "sarif", "github", "gitlab", "markdown"]
        .map(|format| format!("check --rules rules --format {format}"))
    {
        sandbox.run(&arguments).exits(1).never_says("hunter2");
    }
    sandbox.run("inspect").never_says("hunter2");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS refuses a file name that is not UTF-8")]
fn odd_file_systems_neither_hang_nor_repeat() {
    let sandbox = Sandbox::new();
    sandbox
        .write("real/a.yaml", addon("DaemonSet", "one", "", ""))
        .write(OsStr::from_bytes(b"real/\xff.yaml"), addon("DaemonSet", "two", "", ""));
    for (target, link) in
        [("..", "real/loop"), ("real/a.yaml", "again.yaml"), ("absent", "dangling.yaml"), ("self", "self")]
    {
        symlink(target, sandbox.path().join(link)).unwrap();
    }
    tool("mkfifo", sandbox.path(), ["pipe.yaml"]).exits(0);
    assert_eq!(sandbox.rules(". real real/a.yaml"), ["missing-requests"; 2]);
    sandbox.run("check pipe.yaml").exits(2).says("pipe.yaml");
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: big}\n";
    let aliases: String =
        (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(10))).collect();
    let sandbox = Sandbox::new();
    sandbox
        .write("aliases.yaml", format!("{head}a0: &a0 x\n{aliases}"))
        .write("flow.yaml", format!("{head}a: {}", "[".repeat(200_000)));
    sandbox.write("block.yaml", format!("{head}a:\n{}x", "- ".repeat(200_000))).write(
        "deep.json",
        format!("{{\"apiVersion\":\"v1\",\"kind\":\"X\",\"a\":{}1{}}}", "[".repeat(200_000), "]".repeat(200_000)),
    );
    sandbox.write("huge.yaml", head);
    std::fs::File::options().write(true).open(sandbox.path().join("huge.yaml")).unwrap().set_len(600 << 20).unwrap();
    for (file, limit) in [
        ("aliases.yaml", "alias expansion"),
        ("flow.yaml", "nesting depth"),
        ("block.yaml", "nesting depth"),
        ("deep.json", "nesting depth"),
        ("huge.yaml", "file size"),
    ] {
        run_capped(sandbox.path(), &format!("check {file}"))
            .exits(2)
            .says(file)
            .says(&format!("over the {limit} limit"));
    }
}

#[test]
fn damaged_files_are_findings() {
    for (damaged, says) in [
        (FAULTY.replace("agent", "ag\0ent"), "U+0000"),
        (FAULTY[..FAULTY.find("😀").unwrap()].to_owned(), "not valid YAML"),
        (FAULTY[..FAULTY.find("      nodeSelector").unwrap()].to_owned(), "cut short"),
    ] {
        run_capped(Sandbox::new().write("a.yaml", damaged).path(), "check").exits(1).says("a.yaml:").says(says);
    }
}

#[test]
fn a_manifest_that_was_mistyped_or_pasted_badly_is_not_passed_over() {
    let json = format!("{:#}\n", faulty_json());
    let cases = [
        (FAULTY.replacen(": ", ":\u{a0}", 1), "invalid-yaml"),
        (FAULTY.replacen(": ", ":", 1), "invalid-yaml"),
        (format!("// exported\n{json}"), "invalid-yaml"),
        (format!("```json\n{json}```\n"), "invalid-yaml"),
        (addon("DeamonSet", "agent", "", REQUESTS), "invalid-workload"),
        (addon("'Deployment '", "agent", "", REQUESTS), "invalid-workload"),
    ];
    for (text, rule) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("good.yaml", addon("DaemonSet", "good", "", REQUESTS)).write("odd.yaml", &text);
        assert_eq!(sandbox.rules(""), [rule], "{text}");
    }
}

#[test]
fn a_config_map_of_100_000_keys_is_read() {
    let keys: String = (0..100_000).map(|key| format!("  k{key}: v\n")).collect();
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: big}}\ndata:\n{keys}  k7: other\n"),
    );
    run_capped(sandbox.path(), "check").exits(1).says("a.yaml:100005:3");
}

#[test]
fn control_characters_and_long_lines_do_not_reach_the_terminal() {
    let selector = format!("nodeSelector: {{pool: \"\\e[2J{}\"}}", "x".repeat(100_000));
    let run = Sandbox::new()
        .write("a\x1b[31m.yaml", addon("DaemonSet", "\"a\\u202e\\ab\"", &selector, REQUESTS))
        .run("check")
        .exits(1);
    assert!(run.stdout.len() < 3000 && !run.stdout.contains(['\x1b', '\x07', '\u{202e}']), "{}", run.stdout);
}

#[test]
fn a_source_that_is_slightly_wrong_is_not_passed_over() {
    for kind in ["cluster", "CLUSTER", "Clustr"] {
        let sandbox = Sandbox::with("kops/stock");
        sandbox.replace("cluster.yaml", "kind: Cluster", &format!("kind: {kind}")).run("check").says("write `Cluster`");
    }
    let sandbox = Sandbox::with("kops/clean");
    sandbox.write(
        "all.json",
        "// exported\n[\n {\n  \"apiVersion\": \"kops.k8s.io/v1alpha2\",\n  \"kind\": \"Cluster\"\n }\n]\n",
    );
    assert_eq!(sandbox.rules(""), ["invalid-yaml"]);

    let sandbox = Sandbox::with("kubespray/clean");
    sandbox.write("inventory/group_vars/kube_node.yml", "a:\u{a0}b\n# c\nd: e\n");
    sandbox.run("check").exits(2).says("kube_node.yml:1:3: a no-break space");
}
