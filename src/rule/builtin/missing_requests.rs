use super::{Builtin, Check};
use crate::base::words::list;
use crate::finding::Level;
use crate::kube::{CPU_AND_MEMORY, Pod, Role};
use crate::rule::{Found, Meta, Suggestion, Tier, Violation};
use crate::simulate::{Admission, Simulation};

const DOCS: &str = "\
An addon container has no cpu or no memory request

The scheduler reserves nothing for such a container, so its node can be filled as if it were not there. Yet when it ranks nodes, the scheduler counts the container as 100m and 200Mi. The two amounts disagree, which skews bin-packing. On a busy node the container gets the smallest share of cpu, and the kubelet ranks it among the first to evict unless its pod is critical.

Sidecars count as containers. A limit with no request is enough, as are requests for the whole pod and a LimitRange default in the same namespace and cluster. Limits are never demanded.

Each finding has lines to paste, and says where its amounts are from: `--usage`, the config, the distribution or upstream. Failing those, they are the scheduler's own, which `fix` does not write.

The level drops by one where kops or kubespray has no setting for the request. An `[[override]]` in the config then counts as the request.

## Example

```yaml
containers:
- name: node-cache
  resources:
    requests:
      cpu: 25m
      memory: 5Mi # add this
```";

const INIT_DOCS: &str = "\
An addon's init container has no cpu or no memory request

An init container runs only while the pod starts, and by default kops and kubespray give few of them requests, so this rule is off by default. Turn it on where a ResourceQuota demands requests, or where a pod must be in the Guaranteed class.

Sidecars, which are init containers that keep running, belong to `missing-requests`.";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "missing-requests", level: Level::Error, tier: Tier::Absence, docs: DOCS },
    check: Check::Cluster(|cluster, found| check(cluster, false, found)),
};

pub(super) const INIT_RULE: Builtin = Builtin {
    meta: Meta { id: "missing-init-requests", level: Level::Off, tier: Tier::Absence, docs: INIT_DOCS },
    check: Check::Cluster(|cluster, found| check(cluster, true, found)),
};

fn check(cluster: &Simulation, of_init_containers: bool, found: &mut Vec<Found>) {
    let admission = Admission::new(cluster);
    for (index, manifest) in cluster.manifests.iter().enumerate() {
        let Some(pod) = manifest.object.addon_pod() else { continue };
        let is_unmet = |resource: &&str| {
            pod.shared_request(resource).is_none() && admission.default_request(manifest, resource).is_none()
        };
        let unmet: Vec<&str> = CPU_AND_MEMORY.into_iter().filter(is_unmet).collect();
        for container in pod.containers().filter(|container| (container.role == Role::Init) == of_init_containers) {
            let absent = unmet.iter().filter(|resource| container.effective_request(resource).is_none());
            let with_paths = absent.map(|resource| (*resource, pod.resource_path(container, "requests", resource)));
            let (missing, fields): (Vec<&str>, Vec<_>) =
                with_paths.filter(|(_, field)| !manifest.is_in_doubt(field)).unzip();
            if missing.is_empty() {
                continue;
            }
            let assumed = list(missing.iter().map(|resource| Pod::assumed_request(resource).exact()), "and");
            let effect = match container.role {
                Role::Init => "the scheduler reserves nothing for it, and its pod cannot be Guaranteed".to_owned(),
                _ => format!(
                    "the scheduler reserves nothing for it, yet scores it as {assumed}, so nodes are packed on wrong figures and it starves first"
                ),
            };
            let mut violation = Violation::new(container.node, format!("no {} request", missing.join(" or ")))
                .effect(effect)
                .help(format!("add {} under `resources.requests`", missing.join(" and ")));
            if let Some(null) = fields.iter().find_map(|field| pod.spec.find(field)) {
                violation = violation.nearby(null, "kubectl drops a request that has no value");
            }
            let parts = missing.iter().map(|resource| (*resource).to_owned()).collect();
            found.push(Found::In(
                index,
                Violation { fields, parts, ..violation.suggest(Suggestion::Requests { accepts_default: true }) },
            ));
        }
    }
}
