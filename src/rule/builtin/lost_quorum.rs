use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::words::count;
use crate::finding::{Level, SourceFault};
use crate::model::{Cluster, Etcd};
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;

const DOCS: &str = "\
Without these zones or nodes, etcd has no quorum

etcd works only while more than half of its members are up. Without it the API server refuses every request, so no pod is scheduled or replaced, and no node can join. Pods that are running keep running.

This rule runs only with `plan --without`. It takes the members from a kops spec's `etcdClusters`, or from an inventory's `etcd` group.

## Example

```sh
addonlint plan --without node=cp1 --without node=cp2
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "lost-quorum", level: Level::Error, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    // The etcd for events usually has the same members, and so adds nothing.
    found.extend(cluster.etcd.iter().find_map(|etcd| without_quorum(etcd, cluster)).map(Found::InSource));
}

fn without_quorum(etcd: &Etcd, cluster: &Cluster) -> Option<SourceFault> {
    let members = etcd.members.len();
    let left = etcd.members.iter().filter(|member| !cluster.lost_nodes.contains(*member)).count();
    if left == members || 2 * left > members {
        return None;
    }
    let problem = format!("etcd loses its quorum, with {left} of {} left", count(members, "member"));
    let diagnostic = Diagnostic::at(&etcd.place, problem)
        .effect("the API server stops, so no pod is scheduled or replaced until a majority is back")
        .help("run three or five members, with fewer than half of them in any one zone");
    Some(SourceFault { causes_outage: true, ..SourceFault::new(&etcd.name, diagnostic) })
}
