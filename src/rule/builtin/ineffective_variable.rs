use super::{Builtin, Check};
use crate::finding::{Level, rule_id};
use crate::rule::{Meta, Tier};

const DOCS: &str = "\
An inventory variable that has no effect

Ansible accepts any variable, read or not, so the addon keeps its default and nobody is told. The rule reports a request, limit, selector, affinity or toleration variable that:

- kubespray renamed or removed;
- nearly spells one that exists;
- is set where the first control-plane host does not see it, as the addons are rendered with that host's variables.

It also reports:

- a switch whose `false` is text, and so true;
- a value of `kube_network_plugin` or `dns_mode` that no release accepts;
- a kubeadm patch that names no pod, container or field;
- a `group_vars` or `host_vars` file that Ansible passes over, because a directory or another file has its name.

Hosts outside the cluster are left alone.

## Example

```yaml
nodelocaldnsdns_memory_requests: 128Mi # now nodelocaldns_memory_requests
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: rule_id::INEFFECTIVE_VARIABLE, level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::WhileReading,
};
