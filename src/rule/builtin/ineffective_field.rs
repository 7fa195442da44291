use super::shared::{unknown_source_field, unread_setting};
use super::{Builtin, Check};
use crate::finding::Level;
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;

const DOCS: &str = "\
A field of a kops spec that has no effect

kops drops a field that it does not know, without a message, so the addon keeps its default. Case matters.

The rule reports every unknown field in the section of an addon or a control-plane component. At the top of a Cluster or an InstanceGroup it reports those that misspell a field about addons or nodes, or that belong in such a section. It also reports the fields that kops accepts and never reads, such as `kubeDNS.replicas`. It knows the `v1alpha2` fields of kops 1.22 to 1.37.

## Example

```yaml
spec:
  kubeDns: # kubeDNS
    memoryRequest: 100Mi
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "ineffective-field", level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let mut faults = Vec::new();
    if let Some(catalog) = cluster.distribution {
        faults.extend(
            cluster.source_objects.iter().flat_map(|object| unknown_source_field::find(object, catalog, cluster)),
        );
    }
    unread_setting::add_faults(RULE.meta.id, cluster, &mut faults);
    found.extend(faults.into_iter().map(Found::InSource));
}
