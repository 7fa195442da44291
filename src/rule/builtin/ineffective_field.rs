use super::shared::{unknown_source_field, unread_setting};
use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::words::{code, list};
use crate::finding::{Level, SourceFault};
use crate::model::UnreadKey;
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;

const DOCS: &str = "\
A field of a kops spec, or a key of a chart's values, that has no effect

kops drops a field that it does not know, without a message, so the addon keeps its default. Case matters.

The rule reports every unknown field in the section of an addon or a control-plane component. At the top of a Cluster or an InstanceGroup it reports those that misspell a field about addons or nodes, or that belong in such a section. It also reports the fields that kops accepts and never reads, such as `kubeDNS.replicas`. It knows the `v1alpha2` fields of kops 1.22 to 1.37.

With `--render`, it reports a key for resources or scheduling that the chart never reads.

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
    faults.extend(cluster.unread_keys.iter().map(unread_key));
    found.extend(faults.into_iter().map(Found::InSource));
}

fn unread_key(unread: &UnreadKey) -> SourceFault {
    const MOST_NAMED: usize = 3;
    let help = match &unread.alternatives[..] {
        [] => "remove it; the chart's defaults have no key of this kind".to_owned(),
        keys => format!("the chart reads {}", list(keys.iter().take(MOST_NAMED).map(|key| code(key)), "and")),
    };
    let problem = format!("the chart {} never reads {}", code(&unread.chart), code(&unread.key));
    let diagnostic =
        Diagnostic::at(&unread.place, problem).effect("helm accepts it, and the pods keep the chart's default");
    SourceFault {
        field: format!("{}/{}", unread.chart, unread.key),
        ..SourceFault::in_setting(&unread.key, diagnostic.help(help))
    }
}
