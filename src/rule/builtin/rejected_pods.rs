use super::{Builtin, Check};
use crate::finding::Level;
use crate::rule::{Found, Meta, Tier};
use crate::simulate::{Admission, Simulation};

const DOCS: &str = "\
An addon's workload is accepted, and its pods are refused

Admission sees pods, not their templates. So `kubectl apply` succeeds, and only a FailedCreate event shows that the addon does not run. The rule repeats these plugins, for the objects that are among the files:

- **LimitRange.** Defaults are filled in first, so a default limit can fall below a request.
- **ResourceQuota.** A quota on a request or limit demands it of every container. The addons together may also exceed it.
- **Pod Security.** The namespace's `enforce` label counts, or else the default that an inventory sets. The checks are those of its `enforce-version`, or else of the cluster's Kubernetes. With no Namespace object to show its labels, the finding is a warning.
- **ServiceAccount.** An account that is among the files, but only in another namespace, does not count.
- **Priority.** Only two classes may begin with `system-`.
- **RuntimeClass.** Its selector must agree with the pod's. A missing class is reported if the files hold other classes.

## Example

```yaml
kind: Namespace
metadata:
  name: metallb-system
  labels:
    pod-security.kubernetes.io/enforce: baseline # the speaker needs privileged
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "rejected-pods", level: Level::Error, tier: Tier::Policy, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let refusals = cluster.refusals.clone().into_iter().chain(Admission::new(cluster).over_quota(cluster));
    found.extend(refusals.map(|(index, violation)| Found::In(index, violation)));
}
