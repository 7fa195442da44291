use super::{Builtin, Check};
use crate::finding::{Level, rule_id};
use crate::rule::{Meta, Tier};

const DOCS: &str = "\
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

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: rule_id::INVALID_NODE_SETTING, level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::WhileReading,
};
