use super::{Builtin, Check};
use crate::finding::{Level, rule_id};
use crate::rule::{Meta, Tier};

const DOCS: &str = "\
A manifest that kubectl cannot read, or reads only in part

At a syntax error kubectl stops, with the objects before it applied and the rest not. It also refuses a document that is no object, and text after `---` on the same line.

Text after the end of a document is worse: after `...`, or where the indentation falls below the first line's, kubectl ignores it and reports success.

Ansible does not check that what it renders is YAML, so one kubespray variable can break a file. The finding then names that variable.

## Example

```yaml
nodeSelector:
  kubernetes.io/os: linux, pool: general # two labels need two lines
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: rule_id::INVALID_YAML, level: Level::Error, tier: Tier::Syntax, docs: DOCS },
    check: Check::WhileReading,
};
