//! CoreDNS can run in only one zone, though the cluster has workers in several
//!
//! When that zone fails, the workers of the other zones live on with no DNS. The rule says nothing where the zone of a node that may run CoreDNS is unknown.
const LEVEL = "off";

fn zones_of(nodes) {
    let zones = [];
    for node in nodes { zones += node.zones; }
    zones.sort();
    zones.dedup();
    zones
}

fn check_cluster(cluster) {
    let worker_zones = zones_of(cluster.nodes.filter(|node| !node.is_control_plane));
    let servers = cluster.addons.filter(|addon| addon.addon == "coredns");
    if worker_zones.len() < 2 || servers.is_empty() { return; }

    // A second Deployment, such as coredns-secondary, answers when the first is gone.
    let nodes = [];
    for server in servers { nodes += server.nodes + server.unknown_nodes; }
    let zones = zones_of(nodes);
    if zones.len() != 1 || nodes.some(|node| node.zones.is_empty()) { return; }

    report(servers[0].pod, "affinity", #{
        message: `it can run only in ${zones[0]}, and the workers are in ${worker_zones.len()} zones`,
        effect: "if that zone fails, the others have no DNS",
        help: "spread its nodes over more zones, or let it run on more nodes",
        fields: ["nodeSelector"],
    });
}
