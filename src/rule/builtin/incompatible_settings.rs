use super::shared::known_faults;
use super::{Builtin, Check};
use crate::catalog::FaultRule;
use crate::finding::Level;
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;

const DOCS: &str = "\
Settings that are accepted, and leave an addon not working

kops or kubespray goes through with these, and the fault shows only in the cluster. Each finding names the upstream file or issue that it rests on. One that rests only on users' reports is a warning.

## Example

```yaml
spec:
  kubeDNS:
    provider: coredns # kops installs DNS only for CoreDNS or KubeDNS
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "incompatible-settings", level: Level::Error, tier: Tier::Independent, docs: DOCS },
    check: Check::Source(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    found.extend(known_faults::find(FaultRule::IncompatibleSettings, cluster).into_iter().map(Found::InSource));
}
