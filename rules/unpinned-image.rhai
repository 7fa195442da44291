//! An addon's image is not pinned
//!
//! With no tag, or with `latest`, nodes that pull at different times run different versions. Set the option `digest` to demand a digest as well.
const LEVEL = "off";
const OPTIONS = #{ digest: false };

fn check_workload(w) {
    if !w.is_addon { return; }
    for c in w.all_containers {
        let name = `${c.image}`.split("/").pop();
        if name.contains("@") { continue; }
        if option("digest") || !name.contains(":") || name.ends_with(":latest") {
            report(c, "image", #{
                message: `the image ${c.image} is not pinned`,
                effect: "what runs depends on when each node pulled it",
                help: if option("digest") { "name a digest" } else { "name a version or a digest" },
            });
        }
    }
}
