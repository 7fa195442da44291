//! An addon pulls its image from another registry
//!
//! The first line is the title. Say here why it matters, and how to fix it.
const LEVEL = "warning";
const OPTIONS = #{ registry: "registry.example.com/" };

fn check_workload(w) {
    if !w.is_addon { return; }
    for c in w.all_containers {
        if c.image.starts_with(option("registry")) { continue; }
        report(c, "image", #{
            message: `${c.image} is not from ${option("registry")}`,
            effect: "nodes that cannot reach that registry cannot start it",
            help: "mirror the image",
        });
    }
}
