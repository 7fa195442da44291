use super::{Builtin, Check};
use crate::finding::Level;
use crate::kube::{CPU_AND_MEMORY, Quantity};
use crate::rule::{Found, Meta, Suggestion, Tier, Violation};
use crate::simulate::Simulation;

const DOCS: &str = "\
An addon requests less than half of what it was measured to use

The scheduler packs nodes by requests. A pod that uses far more than it requests overfills its node, \
and is among the first to be evicted when memory runs short.

The rule needs `--usage`. It passes over a gap of less than 50m or 32Mi.

## Example

```yaml
resources:
  requests:
    memory: 70Mi # measured at 400Mi
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "low-request", level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

/// For cpu and memory. A request that falls short by less than this is not worth a finding.
const SMALLEST_GAPS: [Quantity; 2] = [Quantity::from_millis(50), Quantity::from_units(32 << 20)];

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    for (index, manifest) in cluster.manifests.iter().enumerate().filter(|_| !cluster.usage.is_empty()) {
        let Some(pod) = manifest.object.addon_pod() else { continue };
        for container in pod.containers() {
            let name = container.node.str_at(&["name"]).unwrap_or_default();
            let Some(peak) = cluster.usage.peak(&manifest.object, name) else { continue };
            for ((resource, used), smallest_gap) in
                CPU_AND_MEMORY.into_iter().zip([peak.cpu, peak.memory]).zip(SMALLEST_GAPS)
            {
                let field = pod.resource_path(container, "requests", resource);
                let Some((written, requested)) =
                    container.effective_request(resource).zip(container.requested(resource))
                else {
                    continue;
                };
                if requested.times(2) >= used || used - requested < smallest_gap || manifest.is_in_doubt(&field) {
                    continue;
                }
                let used = used.rounded(resource);
                let problem = format!("it requests {} of {resource}, and was measured at {used}", written.text());
                let violation = Violation::silent(written, problem, "its nodes are packed on too small a request")
                    .help(format!("raise the request to at least {used}"))
                    .field(field.clone())
                    .suggest(Suggestion::Extend(field, used.into()));
                found.push(Found::In(index, violation));
            }
        }
    }
}
