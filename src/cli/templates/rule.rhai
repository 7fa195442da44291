//! An addon has no memory limit
//!
//! The first line is the title. Say here why it matters, and how to fix it.
const LEVEL = "warning";
const OPTIONS = #{ except: ["kube-apiserver"] };

fn check_workload(workload) {
    if !workload.is_addon || workload.name in option("except") { return; }
    for container in workload.containers {
        if container.limit("memory") != () { continue; }
        report(container, "resources.limits.memory", #{
            message: "no memory limit",
            effect: "a leak can take all the memory of its node",
            help: "give it a limit well above its measured use",
        });
    }
}
