//! The real `action.yml` under act, and the SARIF under Microsoft's validator. Both run in a
//! network namespace with no route out.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{PROGRAM, Run, Sandbox, items, project, run_in, text, tool};

const TAINT: &str = "printf '  taints:\\n  - dedicated=batch:NoSchedule\\n' >> cluster.yaml";

/// Stands in for upload-sarif, and keeps what it was given.
const UPLOADER: &str = r#"
inputs: {sarif_file: {}, checkout_path: {}, category: {}}
runs:
  using: composite
  steps:
    - shell: bash
      run: cp "$FILE" "$RECORDS/uploaded.sarif" && printf %s "$CATEGORY" > "$RECORDS/category"
      env: {FILE: "${{ inputs.sarif_file }}", CATEGORY: "${{ inputs.category }}"}
"#;

const CACHE: &str = r#"
inputs: {path: {}, key: {}, restore-keys: {}}
runs:
  using: composite
  steps:
    - shell: bash
      run: mkdir -p "$CHARTS" && cp "$RECORDS"/*.tgz "$CHARTS"
      env: {CHARTS: "${{ inputs.path }}"}
"#;

const ACT: &str = r#"
if [ -d releases ]; then
  python3 -m http.server --bind 127.0.0.1 --directory releases 8080 2>/dev/null &
  trap "kill $!" EXIT
  curl --silent --retry 30 --retry-connrefused --retry-delay 1 --output /dev/null http://127.0.0.1:8080
fi
if [ -f comments.json ]; then
  python3 "$COMMENTS_API" comments.json &
  trap "kill $!" EXIT
  curl --silent --retry 30 --retry-connrefused --retry-delay 1 --output /dev/null http://127.0.0.1:8081
  EVENT="$EVENT --env GITHUB_API_URL=http://127.0.0.1:8081"
fi
cd repository
HOME=$RECORDS/home ACT_DISABLE_VERSION_CHECK=1 DOCKER_HOST=unix://$RECORDS/none.sock act $EVENT --json \
  --platform ubuntu-latest=-self-hosted --no-cache-server --action-offline-mode --container-daemon-socket - \
  --secret GITHUB_TOKEN=none --env RECORDS="$RECORDS" --local-repository "github/codeql-action@$PIN=$RECORDS/uploader" \
  --local-repository "actions/cache@$CACHE_PIN=$RECORDS/cache"
"#;

fn offline(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(if rustix::process::getuid().is_root() { &["--net"][..] } else { &["--net", "--map-root-user"] });
    command.args(["sh", "-ec", &format!("ip link set lo up\n{script}")]).current_dir(sandbox.path());
    command
}

struct Job(Sandbox);

impl Job {
    fn on(fixture: &str, directory: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox
            .copy(&project().join("fixtures").join(fixture), &format!("repository/{directory}"))
            .copy(&project().join("action"), "repository/.addonlint/action");
        for file in ["action.yml", "Cargo.toml"] {
            sandbox.write(format!("repository/.addonlint/{file}"), std::fs::read(project().join(file)).unwrap());
        }
        sandbox.write("uploader/upload-sarif/action.yml", UPLOADER).write("cache/action.yml", CACHE);
        let commit =
            "git init -q; git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m empty";
        tool("sh", &sandbox.path().join("repository"), ["-ec", commit]).exits(0);
        Self(sandbox)
    }

    fn run(&self, inputs: Value) -> Run {
        self.run_on("push", inputs)
    }

    /// Leaves what a default checkout does: one commit, which merges a fork's change into a main
    /// branch that has moved on since the event.
    fn pull_request(&self, change: &str, inputs: Value) -> Run {
        self.0.shell(&format!(
            r#"export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com
            mv repository origin; cd origin; git add -A; git commit -qm cluster; git branch -M main
            git checkout -q --detach; {change}; git commit -qam change; head=$(git rev-parse HEAD)
            echo '{{"pull_request": {{"number": 7, "base": {{"sha": "'$(git rev-parse main)'"}}, "head": {{"sha": "'$head'"}}}}}}' > ../event.json
            git checkout -q main; git commit -q --allow-empty -m later
            git checkout -q -b merge; git merge -q --no-ff -m merge $head
            git clone -q --depth 1 "file://$PWD" ../repository"#
        ));
        self.run_on("pull_request --eventpath ../event.json", inputs)
    }

    /// Leaves a shallow checkout of the branch `topic`, whose first commit taints every worker and
    /// whose second is harmless. `event` is a JSON object, in which the shell fills in `$(…)`.
    fn branch_with_outage(&self, event: &str) {
        self.0.shell(&format!(
            r#"export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com
            mv repository origin; cd origin; git add -A; git commit -qm cluster; git branch -M main
            git checkout -qb topic; {TAINT}; git commit -qam taint; git commit -q --allow-empty -m later
            git clone -q --depth 1 "file://$PWD" ../repository
            echo "{}" > ../event.json"#,
            event.replace('"', "\\\"")
        ));
    }

    fn comments(&self) -> Vec<String> {
        let state: Value = serde_json::from_str(&self.0.read("comments.json")).unwrap();
        items(&state["comments"]).iter().map(|comment| text(&comment["body"]).to_owned()).collect()
    }

    fn run_on(&self, event: &str, inputs: Value) -> Run {
        let record = json!({"if": "always()", "run": "printenv OUTPUTS > \"$RECORDS/outputs\"", "env": {"OUTPUTS": "${{ toJSON(steps.lint.outputs) }}"}});
        let steps =
            json!([{"uses": "actions/checkout@v5"}, {"id": "lint", "uses": "./.addonlint", "with": inputs}, record]);
        self.0.write(
            "repository/.github/workflows/test.yml",
            json!({"on": ["push", "pull_request", "pull_request_target"], "jobs": {"lint": {"runs-on": "ubuntu-latest", "steps": steps}}})
                .to_string(),
        );
        let action = self.0.read("repository/.addonlint/action.yml");
        let pin = &action.split_once("upload-sarif@").unwrap().1[..40];
        let path = format!("{}/bin:{}", self.0.path().display(), std::env::var("PATH").unwrap());
        let mut act = offline(&self.0, ACT);
        act.env("CACHE_PIN", &action.split_once("actions/cache@").unwrap().1[..40]);
        act.env("RECORDS", self.0.path()).env("PIN", pin).env("EVENT", event).env("PATH", path);
        Run::of(act.env("COMMENTS_API", project().join("tests/comments_api.py")), b"")
    }

    fn output(&self, name: &str) -> String {
        text(&serde_json::from_str::<Value>(&self.0.read("outputs")).unwrap()[name]).to_owned()
    }

    /// The file of each result that was uploaded, if there was an upload.
    fn uploaded(&self) -> Option<Vec<String>> {
        let log: Value = serde_json::from_slice(&std::fs::read(self.0.path().join("uploaded.sarif")).ok()?).unwrap();
        Some(
            items(&log["runs"][0]["results"])
                .iter()
                .map(|result| text(&result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]).to_owned())
                .collect(),
        )
    }

    /// Serves a release of the built program, and returns the path of its checksum.
    fn release(&self) -> String {
        let archive = format!(
            "releases/v{}/addonlint-{}-unknown-linux-musl.tar.gz",
            env!("CARGO_PKG_VERSION"),
            std::env::consts::ARCH
        );
        symlink(PROGRAM, self.0.write(&archive, "").path().join("addonlint")).unwrap();
        tool(
            "sh",
            self.0.path(),
            ["-ec", &format!("tar -ch addonlint | gzip -1 > {archive}; sha256sum {archive} > {archive}.sha256")],
        )
        .exits(0);
        archive + ".sha256"
    }
}

fn annotations(run: &Run) -> Vec<(String, String)> {
    let events = run.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events
        .filter(|annotation| annotation["kvPairs"]["file"].is_string())
        .map(|annotation| (text(&annotation["command"]).to_owned(), text(&annotation["kvPairs"]["file"]).to_owned()))
        .collect()
}

#[test]
#[ignore = "needs act"]
fn a_clean_scan_is_uploaded() {
    let job = Job::on("kops/clean", "");
    job.run(json!({"binary": PROGRAM, "category": "prod"})).exits(0);
    assert_eq!(
        (job.uploaded(), job.0.read("category"), job.output("exit-code")),
        (Some(Vec::new()), "prod".into(), "0".into())
    );
}

#[test]
#[ignore = "needs act"]
fn findings_are_uploaded_before_the_job_fails() {
    let job = Job::on("kops/faulty", "clusters/a");
    job.run(json!({"binary": PROGRAM, "working-directory": "clusters"})).exits(1);
    assert_eq!(job.uploaded().unwrap(), ["clusters/a/cluster.yaml"; 3]);
    assert_eq!(["errors", "warnings", "notes", "exit-code"].map(|name| job.output(name)), ["3", "1", "0", "1"]);
}

#[test]
#[ignore = "needs act"]
fn a_harmless_pull_request_passes_and_the_old_alerts_stay_open() {
    let job = Job::on("kops/stock", "");
    let run = job
        .pull_request("perl -pi -e s/t3.medium/t3.large/ cluster.yaml", json!({"binary": PROGRAM, "only-new": true}));
    assert_eq!(annotations(&run.exits(0).says("memory left")), []);
    assert!(job.uploaded().unwrap().len() > 1 && job.output("errors") == "0");
}

#[test]
#[ignore = "needs act"]
fn a_taint_fails_its_pull_request_with_one_annotation_on_its_line() {
    let job = Job::on("kops/stock", "");
    let run = job.pull_request(TAINT, json!({"binary": PROGRAM, "only-new": true}));
    let run = run.exits(1).says("**coredns goes from 2 replicas to none.").says("\"line\":\"38\"");
    assert_eq!(annotations(&run), [("error".to_owned(), "cluster.yaml".to_owned())]);
    assert!(job.uploaded().unwrap().len() > 2);
}

#[test]
#[ignore = "needs act"]
fn a_push_is_compared_with_the_commit_before_and_a_base_that_is_gone_is_never_clean() {
    let job = Job::on("kops/stock", "");
    job.pull_request("echo '# note' >> cluster.yaml", json!({"binary": PROGRAM})).exits(1).says("No addon changes.");
    job.run(json!({"binary": PROGRAM, "only-new": true})).exits(0);
    job.0.shell("rm -rf origin");
    job.run(json!({"binary": PROGRAM, "only-new": true})).exits(1).says("Could not get the commit before");
}

#[test]
#[ignore = "needs act"]
fn a_new_branch_and_a_forced_push_are_compared_with_the_default_branch() {
    for (before, is_forced) in
        [("0".repeat(40), false), ("1".repeat(40), true), ("$(git rev-parse HEAD~1)".into(), true)]
    {
        let job = Job::on("kops/stock", "");
        let event = json!({"ref": "refs/heads/topic", "before": before, "forced": is_forced, "repository": {"default_branch": "main"}});
        job.branch_with_outage(&event.to_string());
        let run = job.run_on("push --eventpath ../event.json", json!({"binary": PROGRAM, "only-new": true}));
        run.exits(1).says("coredns goes from 2 replicas to none");
    }
}

#[test]
#[ignore = "needs act"]
fn a_forced_push_to_the_default_branch_whose_old_commit_is_gone_is_never_clean() {
    let job = Job::on("kops/stock", "");
    let event = json!({"ref": "refs/heads/topic", "before": "1".repeat(40), "forced": true, "repository": {"default_branch": "topic"}});
    job.branch_with_outage(&event.to_string());
    let run = job.run_on("push --eventpath ../event.json", json!({"binary": PROGRAM, "only-new": true}));
    run.exits(1).says("Could not get the commit before this push");
}

#[test]
#[ignore = "needs act"]
fn pull_request_target_passes_nothing_that_it_did_not_check_out() {
    let job = Job::on("kops/stock", "");
    let event =
        json!({"pull_request": {"base": {"sha": "$(git rev-parse main)"}, "head": {"sha": "$(git rev-parse topic)"}}});
    job.branch_with_outage(&event.to_string());
    let run =
        || job.run_on("pull_request_target --eventpath ../event.json", json!({"binary": PROGRAM, "only-new": true}));
    run().exits(1).says("coredns goes from 2 replicas to none");
    job.0.shell("rm -rf repository; git clone -q --depth 1 --branch main file://$PWD/origin repository");
    run().exits(1).says("as the checkout is of its target");
}

#[test]
#[ignore = "needs act"]
fn one_comment_follows_the_plan_and_a_token_that_may_not_write_costs_only_that() {
    let job = Job::on("kops/stock", "");
    // The second page has our comment, once it is there.
    let of_people = vec![json!({"id": 0, "body": "Looks fine.", "user": {"login": "reviewer", "type": "User"}}); 100];
    job.0.write("comments.json", json!({"may_write": true, "comments": of_people}).to_string());
    let inputs = json!({"binary": PROGRAM, "only-new": true, "comment": true});
    let again = |inputs: &Value| job.run_on("pull_request --eventpath ../event.json", inputs.clone());
    job.pull_request("echo '# note' >> cluster.yaml", inputs.clone()).exits(0);
    assert!(
        matches!(&job.comments()[100..], [comment] if comment.contains("No addon changes.") && !comment.contains("rest of"))
    );

    job.0.shell(&format!("cd repository; {TAINT}"));
    again(&inputs).exits(1);
    assert!(matches!(&job.comments()[100..], [comment] if comment.contains("coredns goes from 2 replicas to none")));

    job.0.write("repository/addonlint.toml", "exlude = []");
    again(&inputs).exits(1);
    assert!(matches!(&job.comments()[100..], [comment] if comment.contains("no plan could be made")));

    job.0.shell("cd repository; rm addonlint.toml; git checkout -q cluster.yaml");
    job.0.write("comments.json", json!({"may_write": false, "comments": []}).to_string());
    again(&inputs).exits(0).says("The plan was not posted");
}

#[test]
#[ignore = "needs act"]
fn the_inputs_that_describe_a_cluster_reach_the_scan() {
    let job = Job::on("kubespray/clean/inventory", "");
    let inputs = json!({
        "binary": PROGRAM, "extra-vars": "dns_min_replicas=2\ndns_memory_requests=70MB", "kubespray-version": "2.28",
        "kubernetes-version": "1.31", "only": "invalid-resources", "all-workloads": true, "locate": "source",
    });
    job.run(inputs).exits(1).says("70MB").says("kubespray 2.28, Kubernetes 1.31");
}

#[test]
#[ignore = "needs act"]
fn paths_that_have_no_base_cost_a_pull_request_only_its_plan() {
    let job = Job::on("kops/stock", "");
    job.0.copy(&project().join("fixtures/kops/clean"), "outside");
    let inputs = json!({"binary": PROGRAM, "paths": job.0.path().join("outside")});
    job.pull_request("echo '# note' >> cluster.yaml", inputs).exits(0).says("the summary has no plan");
    assert_eq!((job.uploaded(), job.output("exit-code")), (Some(Vec::new()), "0".into()));
}

#[test]
#[ignore = "needs act"]
fn an_incomplete_scan_is_never_uploaded() {
    for (file, inputs) in [
        ("addonlint.toml", json!({"binary": PROGRAM})),
        ("other.toml", json!({"binary": PROGRAM, "paths": ".\nabsent", "fail-on": "never"})),
    ] {
        let job = Job::on("kops/clean", "");
        job.0.write(format!("repository/{file}"), "exlude = []");
        job.run(inputs).exits(1).says("nothing is uploaded");
        assert_eq!(
            (job.uploaded(), job.output("exit-code"), job.output("sarif-file")),
            (None, "2".into(), String::new())
        );
    }
}

#[test]
#[ignore = "needs act"]
fn without_upload_there_are_still_annotations_a_summary_and_a_status() {
    let job = Job::on("kops/faulty", "");
    let run = job.run(json!({"binary": PROGRAM, "upload": false})).exits(1).says("Where the addons run");
    assert_eq!(
        annotations(&run),
        ["error", "error", "warning"].map(|level| (level.to_owned(), "cluster.yaml".to_owned()))
    );
    assert_eq!(job.uploaded(), None);
}

#[test]
#[ignore = "needs act"]
fn a_path_is_never_shell_code() {
    let directory = "-a b $(touch $RECORDS.ran);'\"*";
    let job = Job::on("kops/faulty", directory);
    job.run(json!({"binary": PROGRAM, "paths": directory, "fail-on": "never"})).exits(0);
    assert_eq!(job.uploaded().unwrap()[0], "-a%20b%20%24%28touch%20%24RECORDS.ran%29%3B%27%22%2A/cluster.yaml");
}

#[test]
#[ignore = "needs act and ansible"]
fn it_can_render_first() {
    let job = Job::on("miniature-kubespray", "kubespray");
    job.0
        .write("repository/prod/hosts.ini", "[kube_control_plane]\ncp1\n[kube_node]\nw1\n")
        .write("repository/prod/group_vars/all.yml", "dns_memory_requests: \"{{ 7 * 10 }}MB\"\n");
    job.run(json!({"binary": PROGRAM, "kubespray": "kubespray", "inventory": "prod"})).exits(1);
    assert_eq!(job.uploaded().unwrap(), ["prod/group_vars/all.yml"]);
}

#[test]
#[ignore = "needs act"]
fn a_download_is_used_only_with_the_right_checksum() {
    let (job, inputs) = (Job::on("kops/clean", ""), json!({"releases-url": "http://127.0.0.1:8080"}));
    let checksum = job.release();
    let right = job.0.read(&checksum);
    job.0.write(&checksum, "0".repeat(64));
    job.run(inputs.clone()).exits(1).says("is wrong");
    std::fs::remove_file(job.0.path().join(&checksum)).unwrap();
    job.run(inputs.clone()).exits(1).says("has no checksum");
    assert_eq!(job.uploaded(), None);
    job.0.write(&checksum, right);
    job.run(inputs).exits(0).says("does not pin that binary");
    assert_eq!(job.uploaded(), Some(Vec::new()));
}

#[test]
#[ignore = "needs act"]
fn the_actions_own_checksum_outranks_the_one_beside_the_archive() {
    const PINNED: &str = "repository/.addonlint/action/checksums.txt";
    let (job, inputs) = (Job::on("kops/clean", ""), json!({"releases-url": "http://127.0.0.1:8080"}));
    let line = job.0.read(&job.release()).replace("releases/", "");
    job.0.write(PINNED, "0".repeat(64) + &line[64..]);
    job.run(inputs.clone()).exits(1).says("is wrong");
    job.0.write(PINNED, line);
    job.run(inputs).exits(0).never_says("does not pin");
}

/// A stand-in for cargo keeps this quick. `.ci/run` tries the real `cargo install`.
#[test]
#[ignore = "needs act"]
fn with_no_release_it_builds_its_own_version_only() {
    let job = Job::on("kops/clean", "");
    job.0.write("releases/empty", "").write_program(
        "bin/cargo",
        &format!("test -f \"$4/Cargo.toml\" && mkdir \"$6/bin\" && ln -s {PROGRAM} \"$6/bin\""),
    );
    job.run(json!({"releases-url": "http://127.0.0.1:8080", "version": "9.9.9"}))
        .exits(1)
        .says("There is no release 9.9.9");
    for inputs in [json!({"releases-url": "http://127.0.0.1:8080"}), json!({})] {
        job.run(inputs).exits(0).says("built from the action's source");
    }
}

#[test]
#[ignore = "needs Sarif.Multitool"]
fn sarif_passes_microsofts_validator_with_the_github_rules() {
    let github = [
        "1001.ProvideRequiredLocationProperties",
        "1002.InlineThreadFlowLocations",
        "1003.ProvideRequiredRegionProperties",
        "1005.LocationsMustBeRelativeUrisOrFilePaths",
        "1006.ProvideCheckoutPath",
        "1007.ProvideFullyFormattedMessageStrings",
    ];
    // One makes HTTP requests. The other wants a home page, which only a release build knows.
    let inapplicable = ["SARIF2006.UrisShouldBeReachable", "SARIF2005.ProvideToolProperties"];
    let levels = github
        .map(|rule| (format!("GH{rule}"), "Error"))
        .into_iter()
        .chain(inapplicable.map(|rule| (rule.to_owned(), "Disabled")));
    let rules: String = levels
        .map(|(rule, level)| {
            format!("<Properties Key=\"{rule}.Options\"><Property Key=\"RuleEnabled\" Value=\"{level}\"/></Properties>")
        })
        .collect();
    let sandbox = Sandbox::new();
    sandbox.write("rules.xml", format!("<Properties>{rules}</Properties>"));
    // It exits 0 whatever it finds.
    let complaints = |log: &str| {
        sandbox.write("scan.sarif", log);
        Run::of(&mut offline(&sandbox, "Sarif.Multitool validate scan.sarif --rule-kind 'Sarif;Ghas' -c rules.xml -o report.json --log ForceOverwrite"), b"").exits(0);
        serde_json::from_str::<Value>(sandbox.read("report.json").trim_start_matches('\u{feff}')).unwrap()["runs"][0]["results"].take()
    };
    let [clean, faulty] = ["fixtures/kops/clean", "fixtures/kops fixtures/kubespray fixtures/rules"]
        .map(|paths| run_in(project(), &format!("check --format sarif {paths}")).stdout);
    assert_eq!([complaints(&clean), complaints(&faulty)], [json!([]), json!([])]);
    assert_ne!(complaints(&faulty.replace("\"ruleIndex\":", "\"ruleIndex\":99")), json!([]));
}

#[test]
#[ignore = "needs act and helm"]
fn render_takes_its_charts_from_the_cache_of_an_earlier_run() {
    let job = Job::on("kubespray/clean", "");
    let entry = "\n[[helm]]\nname = 'agent'\nchart = 'agent'\nrepo = 'http://127.0.0.1:1'\nversion = '1.0.0'\n";
    job.0
        .write("chart/Chart.yaml", "apiVersion: v2\nname: agent\nversion: 1.0.0\n")
        .write(
            "chart/templates/agent.yaml",
            crate::support::addon("DaemonSet", "agent", "", "resources: {limits: {cpu: a}}"),
        )
        .shell("helm package chart")
        .write("repository/addonlint.toml", entry);
    job.run(json!({"binary": PROGRAM, "render": true})).exits(1).says("invalid-resources");
}
