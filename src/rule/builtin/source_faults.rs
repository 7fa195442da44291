//! The rules for faults that only a spec or inventory shows. `distro` finds them as it reads.

use super::{Builtin, Check};
use crate::cluster::{Cluster, SourceFaultKind};
use crate::finding::Level;
use crate::rule::{Found, Meta, Tier};

const NODE_SETTING_DOCS: &str = "\
A node label or taint that is invalid, skipped or changed on its way to the node

Addons are placed by what the nodes really get, which is not always what an InstanceGroup or inventory says:

- kops lets through labels and taints that the node then cannot have.
- kubespray skips `node_labels` that is no mapping and `node_taints` that is no list, without a message.
- kubespray prints label values as Python does: `true` becomes `True`, and null becomes `None`.
- Ansible replaces `node_labels` whole, so a small group can lose all its labels to a larger one.

## Example

```yaml
node_labels:
  infra: true # the nodes get infra=True; write \"true\"
```";

const VARIABLE_DOCS: &str = "\
An inventory variable that has no effect

Ansible accepts any variable, read or not, so the addon keeps its default and nobody is told. The rule reports a request, limit, selector, affinity or toleration variable that:

- kubespray renamed or removed;
- nearly spells one that exists;
- is set where the first control-plane host does not see it, as the addons are rendered with that host's variables.

It also reports a `group_vars` or `host_vars` file that Ansible passes over, because a directory or another file has its name.

## Example

```yaml
nodelocaldnsdns_memory_requests: 128Mi # now nodelocaldns_memory_requests
```";

pub(super) const INVALID_NODE_SETTING: Builtin = Builtin {
    meta: Meta { id: "invalid-node-setting", level: Level::Warning, tier: Tier::Independent, docs: NODE_SETTING_DOCS },
    check: Check::Cluster(|cluster, found| relay(cluster, SourceFaultKind::NodeSetting, found)),
};

pub(super) const INEFFECTIVE_VARIABLE: Builtin = Builtin {
    meta: Meta { id: "ineffective-variable", level: Level::Warning, tier: Tier::Independent, docs: VARIABLE_DOCS },
    check: Check::Cluster(|cluster, found| relay(cluster, SourceFaultKind::IneffectiveVariable, found)),
};

pub(super) fn relay(cluster: &Cluster, kind: SourceFaultKind, found: &mut Vec<Found>) {
    found.extend(cluster.source_faults.iter().filter(|fault| fault.kind == kind).cloned().map(Found::InSource));
}
