use super::{Builtin, Check};
use crate::finding::{Level, rule_id};
use crate::rule::{Meta, Tier};

const DOCS: &str = "\
A render disagrees with its spec or inventory

What the source says in a literal is what the next rollout applies, so addonlint judges that and reports the difference here. The render still fills in what the source leaves open, such as a value in Jinja.

The rule reports a request, limit, selector, affinity, toleration, node label or taint that differs. It also reports a setting, addon, group or host that the render has and the source no longer does, and a group or host that the render lacks. A value that is some release's default is not stale.

## Example

```yaml
kind: InstanceGroup
spec:
  taints:
  - dedicated=batch:NoSchedule # added after the render
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: rule_id::STALE_RENDER, level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::WhileReading,
};
