//! Users' Rhai rules: loading, testing, and the guards against mistakes.

use crate::support::{REQUESTS, Run, Sandbox, addon, node, run_capped};

fn with_script(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.yaml", addon("DaemonSet", "agent", "", REQUESTS))
        .write("rules/mine.rhai", script)
        .write("outside.rhai", "fn f() { 1 }");
    sandbox
}

fn run_body(body: &str) -> Run {
    run_capped(with_script(&format!("fn check_workload(w) {{\n{body}\n}}")).path(), "check --rules rules")
}

macro_rules! runaways {
    ($($name:ident: $body:literal,)*) => {$(
        #[test]
        fn $name() {
            run_body($body).exits(2).says("rules/mine.rhai:2").says("the rule `mine` failed on DaemonSet/kube-system/agent");
        }
    )*};
}

runaways! {
    an_endless_loop_is_stopped: "loop { try { loop {} } catch {} }",
    deep_recursion_is_stopped: "check_workload(w);",
    a_growing_string_is_stopped: "let s = \"x\"; loop { s += s; }",
    a_doubling_array_is_stopped: "let a = [1]; loop { a += a; }",
    a_growing_array_is_stopped: "let a = []; loop { a.push(1); }",
    a_nesting_array_is_stopped: "let a = []; loop { a = [a]; }",
    a_nesting_map_is_stopped: "let a = #{}; loop { a = #{ a: a }; }",
    a_growing_replace_is_stopped: "let s = \"x\"; s.pad(100000, 'x'); s.replace(\"x\", s);",
    a_huge_pad_is_stopped: "let a = []; a.pad(10000000000, 0);",
    a_step_that_never_returns_is_stopped: "let s = \"x\"; s.pad(40, \"\");",
    a_chain_of_closures_is_stopped: "let outer = || 0; loop { let inner = outer; outer = || inner.call(); }",
    closures_that_hold_large_strings_are_stopped: "let a = []; loop { let s = \"x\"; s.pad(8000000, \"0123456789abcdef\"); a.push(|| s); }",
    a_chain_too_long_to_free_is_stopped: "let outer = || 0; for n in 0..950000 { let inner = outer; outer = || inner.call(); }",
    a_doubling_curry_is_stopped: "let f = Fn(\"g\"); loop { f = f.curry(f); }",
    a_nesting_curry_is_stopped: "let f = Fn(\"g\"); loop { f = Fn(\"g\").curry(take(f)); }",
    a_map_that_holds_itself_has_no_json: "let m = #{}; m.again = || m; m.to_json();",
    nor_has_one_that_holds_such_a_map: "let m = #{}; m.again = || m; #{ inner: || m }.to_json();",
    sleep_is_refused: "sleep(100);",
    an_outside_import_is_refused: "import \"../outside\" as outside;",
    the_clock_is_out_of_reach: "timestamp();",
}

#[test]
fn constants_reach_functions_and_closures() {
    let script = "const A = [1]; const B = 2; fn sum() { A[0] + global::B }\nfn check_workload(w) { let n = sum(); w = w.containers; w.map(|c| report(c, `${n + A[0]} in all`)); return; throw; }";
    with_script(script).run("check --rules rules").exits(0).says("container main: 4 in all");
}

#[test]
fn a_long_chain_of_closures_is_freed() {
    run_body(
        "let outer = || 0; for n in 0..300000 { let inner = outer; outer = || inner.call(); } report(w, \"done\");",
    )
    .exits(0)
    .says("done");
}

#[test]
fn a_return_at_the_top_level_silences_nothing() {
    for head in ["//! An important, global rule", "import \"_util\" as util;", "const B = 1; fn b() { global::B }"] {
        let script = format!(
            "{head}\nconst A = 7; if A > 0 {{ return; }}\nfn check_workload(w) {{ report(w, `${{A}} times`); }}"
        );
        with_script(&script).write("rules/_util.rhai", "fn f() {}").run("check --rules rules").exits(0).says("7 times");
    }
}

#[test]
fn a_function_reads_the_constants_of_its_own_file() {
    let script = "import \"_util\" as util; const A = 1; const B = 2;\nfn check_workload(w) { report(w, `${util::get()} ${util::run(|| A)} ${A}`); }";
    let sandbox = with_script(script);
    sandbox.write("rules/_util.rhai", "const A = 5; fn own() { A } fn get() { own() } fn run(f) { f.call() }");
    sandbox.run("check --rules rules").exits(0).says("5 1 1");
    sandbox.write("rules/_util.rhai", "\nfn get() { B }");
    sandbox.run("check --rules rules").exits(2).says("_util.rhai:2").says("Variable not found: B");
    sandbox.write("rules/_util.rhai", "\n\nfn get() { loop { B; } }\nconst B = 0;");
    sandbox.run("check --rules rules").exits(2).says("_util.rhai:3");
}

#[test]
fn a_missing_list_has_no_items() {
    let body = "let t = w.pod.tolerations; print(`${t.some(|x| true)} ${t.all(|x| false)} ${t.filter(|x| true)}`);";
    run_body(body).exits(0).says("false true []");
}

#[test]
fn print_goes_to_standard_error() {
    let run = run_body("print(\"hello\"); debug(w.name);").exits(0);
    assert!(run.stderr.contains("hello") && !run.stdout.contains("hello"));
}

#[test]
fn a_script_that_cannot_work_is_refused() {
    let cases = [
        ("fn check_workload(w) {\n let = 1; }", "mine.rhai:2:6"),
        ("fn check_workloads(w) {}", "did you mean `check_workload`?"),
        ("const LEVEL = \"fatal\"; fn check_object(o) {}", "LEVEL must be"),
    ];
    for (script, error) in cases {
        with_script(script).run("check --rules rules").exits(2).says(error);
    }
}

#[test]
fn of_many_failures_the_first_is_named_at_any_jobs() {
    let sandbox = with_script("fn check_workload(w) { if w.name == \"agent\" { for n in 0..20000 {} } throw; }");
    (0..40).for_each(|n| _ = sandbox.write(format!("b{n}.yaml"), addon("DaemonSet", &format!("b{n}"), "", "")));
    sandbox.run("check --rules rules --jobs 8").exits(2).says("(in a.yaml:");
}

#[test]
fn a_correct_rule_finishes_on_a_large_cluster() {
    let sandbox = with_script(
        "fn check_cluster(c) { let pairs = 0; for w in c.addons { for n in w.nodes { if n.label(\"pool\") == \"a\" { pairs += 1; } } } report(c, `${pairs} pairs`); }",
    );
    sandbox.write("nodes.yaml", (0..2000).map(|n| node(&format!("n{n}"), "pool: a", "")).collect::<String>());
    sandbox.write("a.yaml", (0..50).map(|n| addon("DaemonSet", &format!("a{n}"), "", REQUESTS)).collect::<String>());
    sandbox.run("check --rules rules").exits(0).says("100000 pairs");
}

#[test]
fn a_scaffold_passes_and_the_runner_tells_missed_from_spurious() {
    let sandbox = Sandbox::new();
    sandbox.run("new-rule mirror").exits(0);
    sandbox.run("test").exits(0).says("1 passed");
    sandbox.run("new-rule mirror").exits(2);
    sandbox.replace("rules/mirror.rhai", "!= ()", "== ()");
    sandbox
        .run("test")
        .exits(1)
        .says("missed    rules/mirror.test.yaml:15")
        .says("spurious  rules/mirror.test.yaml:14");
    with_script("fn check_object(o) {}").run("test").exits(2).says("no test case");
}

#[test]
fn inspect_prints_what_a_rule_sees() {
    let seen = Sandbox::with("kubespray/clean").run("inspect").exits(0).json();
    let coredns = crate::support::items(&seen["clusters"][0]["objects"])
        .iter()
        .find(|object| object["addon"] == "coredns")
        .unwrap();
    assert_eq!(
        (&coredns["nodes"], &coredns["containers"][0]["resources"]["requests"]["memory"]),
        (&serde_json::json!(["infra1", "infra2"]), &"90Mi".into())
    );
}

#[test]
fn a_rule_judges_predicted_addons_and_says_what_it_could_not() {
    let sandbox = Sandbox::with("kops/stock");
    sandbox.run("new-rule limits").exits(0);
    let run = sandbox.run("check --rules rules --only limits --format json").never_says("could not judge");
    assert_eq!(run.findings().len(), 13);
    let script = "fn check_workload(w) { for c in w.containers { if !c.image.starts_with(\"mirror/\") { report(c, c.image); } } }";
    sandbox.write("rules/mirror.rhai", script);
    let run = sandbox
        .run("check --rules rules --only mirror --format json")
        .says("the rule `mirror` could not judge")
        .says("`image`");
    assert!(run.findings().is_empty());
    sandbox.write(
        "rules/pair.rhai",
        "fn check_workload(w) { if w.name == \"coredns\" { report(w, `${w.replicas} replicas`); } }",
    );
    sandbox.run("check --rules rules --only pair").says("coredns: 2 replicas");
}

#[test]
fn a_case_that_is_no_manifest_says_why() {
    let sandbox = Sandbox::new();
    sandbox.run("new-rule limits").exits(0);
    sandbox.replace("rules/limits.test.yaml", "kind: DaemonSet\n", "").run("test").exits(2).says("kind");
}

#[test]
#[cfg(target_os = "linux")]
fn a_script_is_not_charged_for_the_memory_of_other_threads() {
    let sandbox = Sandbox::new();
    sandbox.write("rules/slow.rhai", "fn check_workload(w) { let sum = 0; for i in 0..300000 { sum += i; } }");
    sandbox.write("a.yaml", crate::support::addon("DaemonSet", "a", "", crate::support::REQUESTS));
    // Reading and decoding this takes more memory than a script may.
    sandbox.write(
        "b.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: b}}\n# {}\n", "a".repeat(100 << 20)),
    );
    sandbox.run("check --rules rules --jobs 2").exits(0);
}
