//! Flux, Argo CD, helmfiles and scripts that are not rendered: what they may change, and what they name.

use crate::support::{REQUESTS, Sandbox, addon, node};

const FLUX: &str = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: infra}\n\
                    spec: {path: ./base, sourceRef: {kind: GitRepository, name: main}, CHANGES}\n";
const APPLICATION: &str = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: infra}\n\
                           spec: {source: {repoURL: here, path: base, kustomize: {CHANGES}}}\n";
const APPLICATION_SET: &str = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: infra}\n\
                               spec: {template: {spec: {source: {repoURL: here, path: '{{ path }}', kustomize: {CHANGES}}}}}\n";
const NO_PATCH: &str = "patches: []";
const SELECTOR_PATCH: &str =
    "patches: [{target: {kind: Deployment}, patch: '[{op: remove, path: /spec/template/spec/nodeSelector}]'}]";

/// Its only addon selects a pool that no node is in.
fn with_base() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("base/agent.yaml", addon("Deployment", "agent", "nodeSelector: {pool: infra}", REQUESTS))
        .write("base/kustomization.yaml", "resources: [agent.yaml]\n")
        .write("nodes.yaml", node("w1", "pool: general", ""));
    sandbox
}

fn a_patch_excuses_the_base_and_is_a_change(deployer: &str, flags: &str) {
    let sandbox = with_base();
    sandbox.write("deploy.yaml", deployer.replace("CHANGES", NO_PATCH)).commit();
    sandbox.run(&format!("check {flags}")).exits(1).says("unschedulable-addon");
    sandbox.write("deploy.yaml", deployer.replace("CHANGES", SELECTOR_PATCH));
    sandbox.run(&format!("check {flags}")).exits(0).says("deploy.yaml: this kustomization was not built");
    sandbox
        .run(&format!("plan --base HEAD {flags}"))
        .says("deploy.yaml")
        .says("cannot tell")
        .never_says("No addon changes");
}

#[test]
fn a_patch_in_a_deployer_counts_as_one_in_an_overlay() {
    for deployer in [FLUX, APPLICATION, APPLICATION_SET] {
        a_patch_excuses_the_base_and_is_a_change(deployer, "");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_patch_in_an_application_set_is_unknown_in_a_render_too() {
    a_patch_excuses_the_base_and_is_a_change(APPLICATION_SET, "--render --offline");
}

#[test]
#[ignore = "needs kustomize"]
fn a_base_that_its_only_overlay_drops_is_a_change() {
    let sandbox = with_base();
    sandbox
        .write("prod/settings.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n")
        .write("prod/kustomization.yaml", "resources: [../base, settings.yaml]\n")
        .commit();
    sandbox.replace("prod/kustomization.yaml", "../base, ", "");
    sandbox.run("plan --base HEAD --render --offline").says("from an overlay to a kustomization that no overlay uses");
}

#[test]
fn a_values_file_that_an_installer_names_is_a_change_whatever_it_is_called() {
    let argo = |kind: &str, spec: &str| {
        format!("apiVersion: argoproj.io/v1alpha1\nkind: {kind}\nmetadata: {{name: dns}}\nspec: {spec}\n")
    };
    let installers = [
        ("helmfile.yaml", "releases:\n- name: dns\n  chart: stable/coredns\n  values: [env/prod.yaml]\n".to_owned()),
        (
            "addonlint.toml",
            "[[helm]]\nname = 'dns'\nchart = 'oci://example.com/coredns'\nvalues = ['env/prod.yaml']\n".to_owned(),
        ),
        ("bin/install.sh", "helm install dns stable/coredns --values=./env/prod.yaml\n".to_owned()),
        (
            "apps/dns.yaml",
            argo("Application", "{sources: [{chart: coredns, helm: {valueFiles: [$values/env/prod.yaml]}}]}"),
        ),
        (
            "apps/dns.yaml",
            argo(
                "ApplicationSet",
                "{template: {spec: {source: {chart: coredns, helm: {valueFiles: ['/env/{{ env }}.yaml']}}}}}",
            ),
        ),
    ];
    for (path, installer) in installers {
        let sandbox = Sandbox::with("kops/stock");
        sandbox.write(path, installer).write("env/prod.yaml", "replicas: 2\n").write("web/prod.yaml", "replicas: 2\n");
        sandbox.commit().replace("web/prod.yaml", "2", "0").run("plan --base HEAD").says("No addon changes");
        sandbox
            .replace("env/prod.yaml", "2", "0")
            .run("plan --base HEAD")
            .says("Cannot tell what the change to env/prod.yaml");
    }
}

#[test]
fn values_that_a_kustomization_hands_to_a_flux_release_are_a_change() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: dns}\nspec: {chart: {spec: {chart: coredns}}}\n";
    let generator = "resources: [release.yaml]\nconfigMapGenerator: [{name: dns, files: [values.yaml=prod.yaml]}]\n";
    let sandbox = Sandbox::with("kops/stock");
    sandbox
        .write("a/release.yaml", release)
        .write("a/kustomization.yaml", generator)
        .write("a/prod.yaml", "replicas: 2\n");
    sandbox
        .commit()
        .replace("a/prod.yaml", "2", "0")
        .run("plan --base HEAD")
        .says("Cannot tell what the change to a/prod.yaml");
}

#[test]
fn a_snippet_of_a_template_that_is_not_filled_in_is_a_change() {
    let sandbox = Sandbox::with("kops/stock");
    sandbox
        .append("cluster.yaml", "{{ include \"group\" . | indent 2 }}\n")
        .write("snippets/group", "image: ubuntu\n")
        .write("addonlint.toml", "[[cluster]]\nname = 'prod'\nspec = 'cluster.yaml'\nsnippets = ['snippets']\n");
    sandbox.commit().append("snippets/group", "taints: [a=b:NoSchedule]\n");
    sandbox.run("plan --base HEAD").says("Cannot tell what the change to snippets/group");
}

#[test]
fn a_playbook_that_gives_kubespray_variables_is_named_as_unchecked() {
    for playbook in ["kubespray/cluster.yml", "kubernetes_sigs.kubespray.cluster"] {
        let sandbox = Sandbox::with("kubespray/clean");
        sandbox.write("site.yml", format!("- import_playbook: {playbook}\n")).run("check").never_says("site.yml");
        sandbox.append("site.yml", "  vars: {dns_mode: coredns}\n").run("check").says("may give kubespray variables");
        sandbox.commit().replace("site.yml", "coredns", "none");
        sandbox.run("plan --base HEAD").says("Cannot tell what the change to site.yml");
    }
}

#[test]
fn any_chart_that_a_script_installs_into_kube_system_is_named_as_unchecked() {
    let sandbox = Sandbox::with("kops/stock");
    sandbox
        .write("install.sh", "helm install secrets bitnami/sealed-secrets -n apps\n")
        .run("check")
        .never_says("sealed");
    sandbox
        .replace("install.sh", "apps", "kube-system")
        .run("check")
        .says("the chart `sealed-secrets` were not checked");
}

#[test]
fn a_file_of_kubespray_variables_that_no_inventory_reads_is_a_change() {
    let sandbox = Sandbox::with("kubespray/clean");
    sandbox.write("extra.yaml", "metrics_server_enabled: true\n").write("web.yaml", "cache_enabled: true\n").commit();
    sandbox.replace("web.yaml", "true", "false").run("plan --base HEAD").says("No addon changes");
    sandbox
        .replace("extra.yaml", "true", "false")
        .run("plan --base HEAD")
        .says("Cannot tell what the change to extra.yaml");
    sandbox.run("plan --base HEAD -e @extra.yaml").says("metrics-server is removed").never_says("Cannot tell");
}

#[test]
fn a_variable_that_goes_into_the_chart_of_a_playbook_is_a_change() {
    let task = "- kubernetes.core.helm:\n    chart_ref: nfd/node-feature-discovery\n    chart_version: '{{ chart_release }}'\n";
    let sandbox = Sandbox::new();
    sandbox
        .write("hosts.ini", "[kube_control_plane]\ncp\n[kube_node]\nw1\n")
        .write("group_vars/all.yml", "chart_release: 0.16.0\nweb_release: 1.0.0\n")
        .write("tasks/charts.yml", task)
        .commit();
    sandbox.replace("group_vars/all.yml", "1.0.0", "2.0.0").run("plan --base HEAD").says("No addon changes");
    sandbox
        .replace("group_vars/all.yml", "0.16.0", "0.17.0")
        .run("plan --base HEAD")
        .says("Cannot tell")
        .says("chart_release");
}

#[test]
fn a_directory_that_an_installer_only_mentions_is_no_change() {
    let sandbox = Sandbox::with("kops/stock");
    let script = "cd ./terraform # see docs/notes.yaml\nhelm install dns stable/coredns\n";
    sandbox
        .write("install.sh", script)
        .commit()
        .write("terraform/bucket.tf", "a = 1\n")
        .write("docs/notes.yaml", "a: 1\n");
    sandbox.run("plan --base HEAD").says("No addon changes");
}
