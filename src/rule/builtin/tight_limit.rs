use super::{Builtin, Check};
use crate::finding::Level;
use crate::kube::{Container, Pod, Quantity};
use crate::model::Manifest;
use crate::rule::{Found, Meta, Suggestion, Tier, Violation};
use crate::simulate::Simulation;

const DOCS: &str = "\
An addon's memory limit is about to be reached

The kernel kills a container that reaches its memory limit. The replicas of an addon such as CoreDNS grow alike, so they tend to be killed together.

With `--usage`, the rule reports a limit that the busiest pod has come within a tenth of. With no measurement, it reports a limit under the request that the distribution gives by default.

## Example

```yaml
kubeDNS:
  memoryRequest: 30Mi
  memoryLimit: 40Mi # kops requests 70Mi by default
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "tight-limit", level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

/// A limit is tight once the measured peak reaches this share of it.
const TIGHT_PERCENT: i64 = 90;
/// The suggested limit is rounded up to a multiple of this many mebibytes.
const ROUNDING_STEP: u128 = 10;
const MEBIBYTE: u128 = 1 << 20;

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    for (index, manifest) in cluster.manifests.iter().enumerate() {
        let Some(pod) = manifest.object.addon_pod() else { continue };
        let violations = pod.containers().filter_map(|container| check_container(cluster, manifest, pod, container));
        found.extend(violations.map(|violation| Found::In(index, violation)));
    }
}

fn check_container(
    cluster: &Simulation,
    manifest: &Manifest,
    pod: Pod<'_>,
    container: Container<'_>,
) -> Option<Violation> {
    let written = container.node.dig(&["resources", "limits", "memory"])?;
    let limit = Quantity::of(written).ok().filter(|limit| *limit > Quantity::ZERO)?;
    let [request_field, limit_field] =
        ["requests", "limits"].map(|section| pod.resource_path(container, section, "memory"));
    // A limit such as `70m` already has a finding, from `suspicious-quantity`.
    let is_suspicious = manifest.checks.violations.iter().any(|earlier| earlier.violation.node == written.id());
    if is_suspicious || manifest.is_in_doubt(&limit_field) || manifest.is_in_doubt(&request_field) {
        return None;
    }
    let peak = cluster.usage.peak(&manifest.object, container.node.str_at(&["name"])?).map(|peak| peak.memory);
    let (need, why) = match peak {
        Some(peak) if peak.times(100) < limit.times(TIGHT_PERCENT) => return None,
        Some(peak) => (peak, format!("it was measured at {}", peak.rounded("memory"))),
        None => {
            let template = manifest.template?;
            let default = template.entry.default_of(&request_field, template.release)?;
            let need = Quantity::parse(&default).ok().filter(|need| limit < *need)?;
            (need, format!("{} requests {default} for it by default", manifest.installer?.name))
        }
    };
    let mebibytes = (need.units() as u128).saturating_mul(2).div_ceil(MEBIBYTE).next_multiple_of(ROUNDING_STEP);
    let problem = format!("its memory limit is {}, and {why}", written.text());
    let violation = Violation::silent(written, problem, "the container is killed when it reaches the limit")
        .help(format!("raise the limit; {mebibytes}Mi is twice that figure"))
        .field(limit_field.clone())
        .suggest(Suggestion::Extend(limit_field, format!("{mebibytes}Mi").into()));
    Some(violation)
}
