//! States of git in which a change that takes DNS away must not pass.

use crate::support::Sandbox;

const SPEC: &str = "prod/cluster.yaml";
const TAINT: &str = "  taints:\n  - dedicated=batch:NoSchedule\n";
const OUTAGE: &str = "coredns goes from 2 replicas to none";
const IDENTITY: &str = "export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com
    export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com";

fn git(sandbox: &Sandbox, script: &str) {
    sandbox.shell(&format!("{IDENTITY}\n{script}"));
}

/// The repository `origin`, with two clusters. Its last commit taints every worker of `prod`.
fn origin_with_outage() -> Sandbox {
    let (sandbox, stock) = (Sandbox::new(), Sandbox::with("kops/stock").read("cluster.yaml"));
    sandbox.write(format!("origin/{SPEC}"), &stock).write("origin/dev/cluster.yaml", stock.replace("stock.", "dev."));
    git(&sandbox, "cd origin; git init -qb main; git config uploadpack.allowFilter true; git add .; git commit -qm a");
    sandbox.append(&format!("origin/{SPEC}"), TAINT);
    git(&sandbox, "git -C origin commit -qam taint");
    sandbox
}

#[test]
fn an_empty_base_is_refused() {
    origin_with_outage().run("check origin --base= --only-new").exits(2).says("--base is empty");
}

#[test]
fn a_partial_clone_is_compared_while_it_can_fetch_and_refused_once_it_cannot() {
    let sandbox = origin_with_outage();
    git(&sandbox, "for name in online offline; do git clone -q --filter=blob:none file://$PWD/origin $name; done");
    sandbox.run("plan online --base HEAD~1").exits(1).says(OUTAGE);
    sandbox.shell("rm -rf origin");
    sandbox.run("plan offline --base HEAD~1").exits(2).says("a partial clone must be able to fetch it");
}

#[test]
fn a_sparse_checkout_removes_no_cluster_and_names_the_change_that_it_lacks() {
    let sandbox = origin_with_outage();
    git(&sandbox, "git clone -q origin clone; git -C clone sparse-checkout set prod");
    sandbox.run("plan clone --base HEAD~1").exits(1).says(OUTAGE).never_says("is removed");
    git(&sandbox, "git -C clone sparse-checkout set dev");
    sandbox.run("plan clone --base HEAD~1").says("Cannot tell what the change to clone/prod").never_says("No addon");
}

#[test]
fn all_of_a_new_submodule_is_new() {
    let sandbox = origin_with_outage();
    git(
        &sandbox,
        "git init -q outer; cd outer; git commit -q --allow-empty -m a; git clone -q ../origin; git add origin",
    );
    sandbox.run("check outer --base HEAD --only-new").exits(1).says("unschedulable-addon");
}

#[test]
fn a_shallow_submodule_that_moves_is_refused_until_its_old_commit_is_fetched() {
    let sandbox = origin_with_outage();
    git(
        &sandbox,
        "git init -q outer; cd outer; git update-index --add --cacheinfo 160000,$(git -C ../origin rev-parse HEAD~1),origin
        git commit -qm old; git clone -q --depth 1 file://$PWD/../origin; git add origin",
    );
    sandbox.run("plan outer --base HEAD").exits(2).says("git -C outer/origin fetch --depth=1 origin");
    git(&sandbox, "git -C outer/origin fetch -q --unshallow");
    sandbox.run("plan outer --base HEAD").exits(1).says(OUTAGE);
}

#[test]
fn three_dots_leave_out_what_main_did_later() {
    let sandbox = origin_with_outage();
    git(&sandbox, "git -C origin checkout -qb behind HEAD~1");
    assert_eq!(sandbox.run("plan origin --base main...").exits(0).stdout, "No addon changes.\n");
    sandbox.run("plan origin --base main").says("give --base main...");
}

#[test]
fn each_side_has_its_own_variables_when_inventories_are_given_as_files() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        let hosts = format!("[kube_control_plane]\n{name}-cp\n[kube_node]\n{name}-w\n");
        sandbox.write(format!("{name}/hosts.ini"), hosts).write(format!("{name}/group_vars/all.yml"), "a: 1\n");
    }
    sandbox.commit().write("b/group_vars/all.yml", "coredns_deployment_nodeselector: 'pool: none'\n");
    sandbox.run("plan a/hosts.ini b/hosts.ini --base HEAD").exits(1).says("In b, coredns goes from");
}

#[test]
fn an_inventory_that_is_new_is_no_repair() {
    let sandbox = Sandbox::new();
    sandbox.write("prod/group_vars/k8s_cluster.yml", "coredns_deployment_nodeselector: 'pool: none'\n").commit();
    sandbox.write("prod/hosts.ini", "[kube_control_plane]\ncp\n[kube_node]\nw\n");
    sandbox.run("check --base HEAD --only-new").exits(1).says("unschedulable-addon");
}

#[test]
fn a_repair_excuses_no_outage_in_the_same_file() {
    let sandbox = Sandbox::with("kops/stock");
    let whole = sandbox.read("cluster.yaml");
    sandbox.append("cluster.yaml", "---\nkind: [\n").commit().write("cluster.yaml", whole + TAINT);
    sandbox.run("check --base HEAD --only-new").exits(1).says("unschedulable-addon");
}
