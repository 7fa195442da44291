//! `--render` with the real helm and kustomize: downloads, limits, and what a stranger's files may not do.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{REQUESTS, Run, Sandbox, addon, command, contents, node, text, tool};

const RENDER: &str = "--render --chart-cache ../cache";
const LOCAL_RELEASE: &str =
    "[[helm]]\nname = 'agent'\nchart = 'chart'\nnamespace = 'agents'\nvalues = ['values.yaml']\n";

/// Its sidecar takes the main container's resources unless it has some of its own.
const WORKLOAD: &str = "\
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      nodeSelector: {{ toJson .Values.nodeSelector }}
      containers:
      - {name: main, image: 'agent:1', resources: {{ toJson .Values.resources }} }
      - {name: sidecar, image: 'sidecar:1', resources: {{ toJson (default .Values.shared.resources .Values.sidecar.resources) }} }
";
const DEFAULTS: &str = "nodeSelector: {}\nresources: {requests: {cpu: 10m, memory: 20Mi}}\n\
                        shared: {resources: {limits: {memory: 64Mi}}}\nsidecar: {resources: {}}\n";

fn with_chart() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("chart/Chart.yaml", "apiVersion: v2\nname: agent\nversion: 1.0.0\n")
        .write("chart/values.yaml", DEFAULTS)
        .write("chart/templates/agent.yaml", WORKLOAD)
        .write("values.yaml", "# Nothing is set yet.\n")
        .write("nodes.yaml", node("w1", "pool: general", ""))
        .write("addonlint.toml", LOCAL_RELEASE);
    sandbox
}

fn check(sandbox: &Sandbox, flags: &str) -> Run {
    sandbox.run(&format!("check {RENDER} {flags}"))
}

/// A web server on loopback.
struct Server {
    address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

/// The path, the content type, the body, and the length to announce for it.
type Page = (String, &'static str, Vec<u8>, usize);

fn page(path: &str, content_type: &'static str, body: impl AsRef<[u8]>) -> Page {
    (path.to_owned(), content_type, body.as_ref().to_vec(), body.as_ref().len())
}

impl Server {
    fn start(pages: Vec<Page>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<String> =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
                requests.lock().unwrap().push(path.to_owned());
                let Some((_, content_type, body, length)) = pages.iter().find(|page| page.0 == path) else {
                    _ = stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
                    continue;
                };
                let headers = format!("Content-Type: {content_type}\r\nDocker-Content-Digest: {}", digest(body));
                _ = write!(
                    stream,
                    "HTTP/1.1 200 OK\r\n{headers}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
                );
                _ = stream.write_all(if head[0].starts_with("HEAD") { &[] } else { body });
            }
        });
        server
    }

    fn request_count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".to_owned(), |text, byte| text + &format!("{byte:02x}"))
}

/// Takes the chart out of the sandbox.
fn package(sandbox: &Sandbox) -> Vec<u8> {
    sandbox.shell("helm package chart --destination ..; rm -r chart");
    std::fs::read(sandbox.path().join("../agent-1.0.0.tgz")).unwrap()
}

fn serve_repository(sandbox: &Sandbox, archive: Page) -> Server {
    let index =
        "apiVersion: v1\nentries:\n  agent: [{apiVersion: v2, name: agent, version: 1.0.0, urls: [agent-1.0.0.tgz]}]\n";
    let server = Server::start(vec![page("/index.yaml", "text/yaml", index), archive]);
    sandbox.replace(
        "addonlint.toml",
        "'chart'",
        &format!("'agent'\nrepo = 'http://{}'\nversion = '1.0.0'", server.address),
    );
    server
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_downloaded_once_and_again_only_if_the_cache_is_damaged() {
    let sandbox = with_chart();
    let server = serve_repository(&sandbox, page("/agent-1.0.0.tgz", "application/gzip", package(&sandbox)));
    check(&sandbox, "--offline").exits(0).says("agent-1.0.0.tgz is not in the chart cache");
    assert_eq!(server.request_count(), 0);
    let before = contents(sandbox.path());
    std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(|| check(&sandbox, "").exits(1).says("sidecar"))).len());
    let requests = server.request_count();
    check(&sandbox, "").exits(1);
    assert_eq!((server.request_count(), contents(sandbox.path())), (requests, before));

    sandbox.shell("for file in ../cache/*/*.tgz; do head -c 200 $file >../part; mv ../part $file; done");
    check(&sandbox, "--offline").exits(0).says("is damaged in the chart cache");
    check(&sandbox, "").exits(1).says("sidecar");
    check(&sandbox, "--offline").exits(1);
    sandbox.shell("rm -r ../cache/*; cp ../agent-1.0.0.tgz ../cache");
    check(&sandbox, "--offline").exits(1);
}

#[test]
#[ignore = "needs helm"]
fn a_download_that_fails_or_is_cut_off_is_exit_2_and_the_rest_is_checked() {
    for path in ["/agent-1.0.0.tgz", "/elsewhere.tgz"] {
        let sandbox = with_chart();
        let archive = package(&sandbox);
        let _server =
            serve_repository(&sandbox, (path.to_owned(), "application/gzip", archive[..100].to_vec(), archive.len()));
        sandbox.write("other.yaml", addon("DaemonSet", "other", "", ""));
        check(&sandbox, "").exits(2).says("agent-1.0.0.tgz could not be downloaded").says("error[missing-requests]");
        assert!(!sandbox.path().join("../cache").exists());
    }
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_pulled_from_a_registry() {
    let sandbox = with_chart();
    let (archive, config) = (package(&sandbox), br#"{"name":"agent","version":"1.0.0","apiVersion":"v2"}"#);
    let blob = |kind: &str, bytes: &[u8]| json!({"mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": digest(bytes), "size": bytes.len()});
    let layers = [blob("chart.content.v1.tar+gzip", &archive)];
    let manifest = json!({"schemaVersion": 2, "config": blob("config.v1+json", config), "layers": layers}).to_string();
    let manifest_type = "application/vnd.oci.image.manifest.v1+json";
    let server = Server::start(vec![
        page("/v2/agent/manifests/1.0.0", manifest_type, &manifest),
        page(&format!("/v2/agent/manifests/{}", digest(manifest.as_bytes())), manifest_type, &manifest),
        page(&format!("/v2/agent/blobs/{}", digest(config)), "application/octet-stream", config),
        page(&format!("/v2/agent/blobs/{}", digest(&archive)), "application/octet-stream", &archive),
    ]);
    sandbox.replace("addonlint.toml", "'chart'", &format!("'oci://{}/agent'\nversion = '1.0.0'", server.address));
    check(&sandbox, "").exits(1).says("sidecar");
}

#[test]
fn a_missing_helm_is_exit_2_and_one_in_the_repository_is_not_run() {
    let sandbox = with_chart();
    sandbox.write_program("helm", "echo ran >\"$0.ran\"").write("other.yaml", addon("DaemonSet", "other", "", ""));
    let run = Run::of(command(sandbox.path()).args(["check", "--render"]).env("PATH", ".:"), b"");
    run.exits(2).says("helm is not on PATH").says("error[missing-requests]");
    assert!(!sandbox.path().join("helm.ran").exists());
}

#[test]
#[ignore = "needs helm"]
fn a_template_that_never_ends_or_grows_without_limit_is_stopped() {
    let endless = "{{ $all := until 9999 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}";
    let growing = "{{ $text := repeat 1000000 \"a\" }}{{ range until 40 }}{{ $text = cat $text $text }}{{ end }}";
    let long = "{{ range until 40 }}\n# {{ repeat 1000000 \"a\" }}{{ end }}\nkind: Long";
    let limits = [
        (endless, 1, "did not finish within 1 s"),
        (growing, 60, "MiB of memory"),
        (long, 60, "printed more than 32 MiB"),
    ];
    for (template, seconds, message) in limits {
        check(with_chart().write("chart/templates/loop.yaml", template), &format!("--render-timeout {seconds}"))
            .exits(2)
            .says(message);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_chart_reads_nothing_outside_the_repository_and_fetches_no_schema() {
    for target in ["../../outside", "../.git/config"] {
        let sandbox = with_chart();
        sandbox.write("../outside", "planted").write(".git/config", "planted").link("chart/linked", target);
        sandbox.write("chart/templates/leak.yaml", "{{ fail (.Files.Get \"linked\") }}");
        check(&sandbox, "").exits(0).says("chart/linked leads out of the repository").never_says("planted");
    }
    let (sandbox, server) = (with_chart(), Server::start(Vec::new()));
    sandbox.write("chart/values.schema.json", json!({"$ref": format!("http://{}/schema", server.address)}).to_string());
    sandbox.write("shared.yaml", DEFAULTS).shell("rm chart/values.yaml").link("chart/values.yaml", "../shared.yaml");
    check(&sandbox, "").exits(1).says("sidecar");
    assert_eq!(server.request_count(), 0);
}

#[test]
#[ignore = "needs helm"]
fn no_secret_of_a_render_reaches_any_output() {
    let sandbox = with_chart();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: {{ .Values.password }}, a: b}\n";
    sandbox.write("chart/templates/secret.yaml", secret).write("values.yaml", "password: planted\n").commit();
    sandbox.write("values.yaml", "password: planted-too\n");
    for arguments in ["check", "check --format json", "check --format sarif", "plan --base HEAD", "placement"] {
        assert!(sandbox.run(&format!("{arguments} {RENDER}")).never_says("planted").status < 2);
    }
}

#[test]
#[ignore = "needs helm"]
fn fix_writes_the_values_file_and_keeps_what_the_container_inherited() {
    let sandbox = with_chart();
    sandbox.append("addonlint.toml", "[[policy]]\naddon = 'agent'\nfix_requests = { cpu = '5m' }\n");
    sandbox.run(&format!("fix {RENDER}")).exits(0).says("fixed");
    let rendered = tool("helm", sandbox.path(), ["template", "chart", "--values", "values.yaml"]).exits(0);
    rendered.says(r#"'sidecar:1', resources: {"limits":{"memory":"64Mi"},"requests":{"cpu":"5m"}}"#);
    assert!(sandbox.read("values.yaml").starts_with("# Nothing is set yet.\nsidecar:"));
    check(&sandbox, "--fail-on note").exits(0);
}

#[test]
#[ignore = "needs helm"]
fn a_finding_is_on_the_key_that_is_in_force() {
    let sandbox = with_chart();
    sandbox.write(
        "values.yaml",
        "shared:\n  resources:\n    requests:\n      cpu: 1m\n      memory: 5m\nnodeselector: {a: b}\n",
    );
    assert_eq!(sandbox.outline(RENDER), ["ineffective-field values.yaml:6", "suspicious-quantity values.yaml:5"]);
    sandbox
        .write("values.yaml", "")
        .append("addonlint.toml", "set = ['sidecar.resources.limits.cpu=1,sidecar.resources.limits.memory=5m']\n");
    assert_eq!(sandbox.outline(RENDER), ["suspicious-quantity addonlint.toml:6"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn kustomize_fetches_nothing_and_runs_no_plugin() {
    let (sandbox, server) = (Sandbox::new(), Server::start(Vec::new()));
    let url = format!("http://{}/a.yaml", server.address);
    let kustomization = format!(
        "resources:\n- agent.yaml\n- {url}\nBases: ['{url}']\ngenerators: [plugin.yaml]\ncrds: ['{url}']\nopenapi: {{path: '{url}'}}\n\
         transformers: [builtin.yaml]\nconfigMapGenerator: [{{name: a, FILES: ['{url}'], envs: ['{url}']}}]\n"
    );
    let plugin = "apiVersion: a/v1\nkind: B\nmetadata: {name: a, annotations: {config.kubernetes.io/function: 'exec: {path: ./run}'}}\n";
    sandbox.write("kustomization.yaml", kustomization).write("agent.yaml", addon("DaemonSet", "agent", "", ""));
    sandbox.write(
        "builtin.yaml",
        format!("apiVersion: builtin\nkind: PatchTransformer\nmetadata: {{name: a}}\nPath: {url}\n"),
    );
    sandbox.write("plugin.yaml", plugin).write_program("run", &format!("touch {}/ran", sandbox.path().display()));
    let before = contents(sandbox.path());
    let unchecked = (3..=9).map(|line| format!("unchecked-input kustomization.yaml:{line}"));
    let expected: Vec<String> = ["missing-requests agent.yaml:11".to_owned()].into_iter().chain(unchecked).collect();
    assert_eq!(sandbox.outline(RENDER), expected);
    assert_eq!((server.request_count(), contents(sandbox.path())), (0, before));
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_within_a_kustomization_is_patched_and_traced_to_the_last_change() {
    let sandbox = with_chart();
    let kustomization = "helmGlobals: {chartHome: .}\nhelmCharts:\n- {name: chart, namespace: kube-system, valuesFile: values.yaml}\n\
        patches:\n- target: {kind: DaemonSet}\n  patch: |\n    - op: add\n      path: /spec/template/spec/containers/1/resources/requests\n      value:\n        cpu: 5m\n        memory: 5m\n";
    sandbox.write("addonlint.toml", "").write("kustomization.yaml", kustomization);
    sandbox.write("values.yaml", "resources:\n  requests:\n    memory: 7m\n");
    let before = contents(sandbox.path());
    assert_eq!(
        sandbox.outline(RENDER),
        ["suspicious-quantity kustomization.yaml:11", "suspicious-quantity values.yaml:3"]
    );
    assert_eq!(contents(sandbox.path()), before);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_kustomization_that_is_refused_is_reported_and_its_resources_are_still_checked() {
    let sandbox = Sandbox::new();
    sandbox.write("kustomization.yaml", "resources: [agent.yaml]\npatches: [{path: patch.yaml}]\n");
    sandbox
        .write("agent.yaml", addon("DaemonSet", "agent", "", ""))
        .write("patch.yaml", addon("DaemonSet", "absent", "", REQUESTS));
    assert_eq!(sandbox.outline(RENDER), ["missing-requests agent.yaml:11", "render-failed kustomization.yaml:1"]);
}

#[test]
#[ignore = "needs helm"]
fn a_helmfile_hook_is_named_and_not_run() {
    let sandbox = with_chart();
    let hook = format!("{{events: [prepare], command: touch, args: ['{}/ran']}}", sandbox.path().display());
    let helmfile = format!(
        "releases:\n- name: agent\n  namespace: kube-system\n  chart: ./chart\n  values: [values.yaml]\n  hooks:\n  - {hook}\n"
    );
    sandbox.write("addonlint.toml", "").write("helmfile.yaml", helmfile);
    assert_eq!(sandbox.outline(RENDER), ["missing-requests values.yaml:1", "unchecked-input helmfile.yaml:7"]);
    assert!(!sandbox.path().join("ran").exists());
}

#[test]
fn a_chart_that_a_script_installs_comes_with_its_entry_which_init_writes() {
    let script = "helm repo add jetstack https://charts.example.com\nhelm upgrade --install certs jetstack/cert-manager \\\n  -n certs --version 1.2.3 -f values.yaml\n";
    let playbook = "- kubernetes.core.helm:\n    name: certs\n    chart_ref: cert-manager\n    chart_repo_url: https://charts.example.com\n    \
                    chart_version: 1.2.3\n    release_namespace: certs\n    values_files: [values.yaml]\n";
    let terraform = "resource \"helm_release\" \"a\" {\n  name = \"certs\"\n  repository = \"https://charts.example.com\"\n  chart = \"cert-manager\"\n  \
                     version = \"1.2.3\"\n  namespace = \"certs\"\n  values = [file(\"${path.module}/values.yaml\")]\n}\n";
    let entry = "[[helm]]\nname = \"certs\"\nchart = \"cert-manager\"\nrepo = \"https://charts.example.com\"\nversion = \"1.2.3\"\n\
                 namespace = \"certs\"\nvalues = [\"addons/values.yaml\"]";
    for (name, source) in
        [("install.sh", script), ("Makefile", script), ("tasks.yml", playbook), ("main.tf", terraform)]
    {
        let sandbox = Sandbox::new();
        sandbox
            .write(format!("addons/{name}"), source)
            .write("addons/values.yaml", "a: b\n")
            .write("nodes.yaml", node("w1", "", ""));
        assert_eq!(text(&sandbox.findings("")[0]["snippet"]), entry, "{name}");
        sandbox.run("init --no-workflow").exits(0);
        assert!(sandbox.read("addonlint.toml").contains(entry));
        let findings = sandbox.findings("");
        assert!(findings.len() == 1 && findings[0]["path"] == "addonlint.toml", "{findings:#?}");
    }
}

#[test]
fn a_kops_template_takes_snippets_and_assignments_and_cannot_hang() {
    let sandbox = Sandbox::new();
    let spec = Sandbox::with("kops/stock").read("cluster.yaml").replace("1.32.4", "{{ .version }}");
    sandbox.write(
        "cluster.tmpl",
        spec + "  {{ include \"taints\" . | indent 2 }}\n  image: {{ ChannelRecommendedImage \"aws\" }}\n",
    );
    sandbox.write("snippets/taints", "taints:\n- {{ .taint }}").write("values.yaml", "version: 1.32.4\n");
    let config = "[[cluster]]\nname = 'a'\nspec = 'cluster.tmpl'\nvalues = ['values.yaml']\nsnippets = ['snippets']\nset = ['taint=a=b:NoSchedule']\n";
    sandbox.write("addonlint.toml", config);
    assert_eq!(
        sandbox.outline("--render --only unschedulable-addon,unchecked-input"),
        ["unschedulable-addon addonlint.toml:6"; 2]
    );
    let before = contents(sandbox.path());
    sandbox.run("fix --render").exits(0).says("filled in from a template");
    assert_eq!(contents(sandbox.path()), before);
    let endless = "{{ define \"a\" }}{{ if lt (len .) 60 }}{{ template \"a\" (cat . \"\") }}{{ template \"a\" (cat . \"\") }}{{ end }}{{ end }}{{ template \"a\" \"\" }}";
    sandbox
        .append("cluster.tmpl", endless)
        .run("check --render --render-timeout 1")
        .exits(2)
        .says("did not finish within 1 s");
}

#[test]
fn a_helm_hook_is_no_addon() {
    let hook =
        addon("Deployment", "hook", "", "").replace("kube-system}", "kube-system, annotations: {helm.sh/hook: test}}");
    assert_eq!(Sandbox::new().write("hook.yaml", hook).rules(""), [""; 0]);
}

#[test]
fn the_recipe_for_other_renderers_shows_what_a_change_does() {
    let page = std::fs::read_to_string(crate::support::project().join("docs/charts.md")).unwrap();
    let recipe =
        page.split("```sh\n").find(|block| block.starts_with("git worktree")).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("spec.txt", Sandbox::with("kops/stock").read("cluster.yaml"));
    sandbox.write_program("render.sh", "mkdir \"$1\"; cp spec.txt \"$1/cluster.yaml\"").commit();
    sandbox.append("spec.txt", "  taints: ['a=b:NoSchedule']\n");
    let script = recipe.replace("addonlint", crate::support::PROGRAM);
    tool("sh", sandbox.path(), ["-ec", &script]).exits(1).says("coredns goes from 2 replicas to none");
}

/// A cluster whose Flux Kustomization applies `infra`, which has no kustomization of its own.
fn with_flux() -> Sandbox {
    let sandbox = Sandbox::new();
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: infra}\n\
                spec: {path: ./infra, postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}}\n";
    sandbox
        .write("prod/nodes.yaml", node("w1", "pool: general", ""))
        .write("prod/flux.yaml", flux)
        .write(
            "prod/settings.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {POOL: general}\n",
        )
        .write("infra/agent.yaml", addon("Deployment", "agent", "nodeSelector: {pool: '${POOL}'}", REQUESTS));
    sandbox
}

#[test]
#[ignore = "needs helm and kustomize"]
fn flux_builds_a_plain_directory_and_fills_in_its_variables() {
    let sandbox = with_flux();
    assert_eq!(sandbox.outline(RENDER), [""; 0]);
    assert_eq!(
        sandbox.replace("prod/settings.yaml", "general", "other").outline(RENDER),
        ["unschedulable-addon infra/agent.yaml:10"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_plan_shows_that_nothing_deploys_a_manifest_any_longer() {
    let sandbox = with_flux();
    sandbox.commit().shell("rm prod/flux.yaml");
    sandbox.run(&format!("plan --base HEAD {RENDER}")).says("agent: deployer Flux → none known");
}

#[test]
#[ignore = "needs helm and kustomize"]
fn argo_cd_changes_the_images_and_replicas_of_a_kustomization() {
    let sandbox = with_flux();
    let application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\nspec: {source: {path: infra, kustomize: {}}}\n";
    sandbox.write("prod/flux.yaml", application).write("infra/kustomization.yaml", "resources: [agent.yaml]").commit();
    sandbox.replace("prod/flux.yaml", "{}", "{images: ['example=other:2'], replicas: [{name: agent, count: 0}]}");
    sandbox.run(&format!("plan --base HEAD {RENDER}")).says("agent goes from 1 replica to none").says("other:2");
}

#[test]
#[ignore = "needs helm"]
fn a_key_that_a_null_deletes_is_named_and_not_edited() {
    let sandbox = with_chart();
    sandbox
        .write("values.yaml", "resources: null\n")
        .append("addonlint.toml", "[[policy]]\naddon = '*'\nfix_requests = { cpu = '5m' }\n");
    let findings = sandbox.findings(RENDER);
    let main = findings.iter().find(|finding| finding["container"] == "main").unwrap();
    assert_eq!((&main["settings"], &main["fixable"]), (&json!(["resources"]), &json!(false)));
}

#[test]
fn each_addon_that_an_application_set_lists_is_named_as_unchecked() {
    let set = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: platform}\nspec:\n  generators:\n  - list:\n      elements:\n      - {name: storage, chartName: longhorn}\n      - {name: cilium, chartName: blog}\n      - {name: metrics, chartName: metrics-server}\n  template:\n    spec:\n      source:\n        chart: '{{ .chartName }}'\n";
    for reference in ["{{ .chartName }}", "{{chartName}}"] {
        let sandbox = Sandbox::new();
        sandbox.write("set.yaml", set.replace("{{ .chartName }}", reference));
        assert_eq!(sandbox.outline(""), ["unchecked-input set.yaml:10", "unchecked-input set.yaml:8"]);
    }
}

#[test]
#[ignore = "needs helm"]
fn fix_leaves_a_values_file_that_another_chart_reads() {
    let sandbox = with_chart();
    let other_release = "[[helm]]\nname = 'web'\nchart = 'web'\nvalues = ['values.yaml']\n";
    sandbox
        .replace("chart/templates/agent.yaml", "{name: agent}", "{name: coredns}")
        .replace("chart/templates/agent.yaml", "name: main", "name: coredns")
        .replace("chart/values.yaml", "resources: {requests: {cpu: 10m, memory: 20Mi}}", "resources: {}");
    sandbox.run(&format!("fix {RENDER} --diff")).says("+resources:");
    sandbox
        .write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
        .append("addonlint.toml", other_release);
    sandbox.run(&format!("fix {RENDER}")).says("no values file to itself");
    assert_eq!(sandbox.read("values.yaml"), "# Nothing is set yet.\n");
}
