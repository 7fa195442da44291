use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::finding::{Level, SourceFault};
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;

const DOCS: &str = "\
A chart, a kustomization or a kops template refuses its input

With `--render`, this gives the reason in the words of helm, kustomize or the template. Everything \
else is still checked. It is a warning where some values were unknown, as those from a Secret are, \
since they may be what was missing.

## Example

```yaml
# The values of aws-load-balancer-controller, which requires a clusterName.
replicaCount: 2
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "render-failed", level: Level::Error, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    for refused in &cluster.refused_renders {
        let (ceiling, effect) = if refused.has_unknown_values {
            (Level::Warning, "unless the values that are unknown here mend it, it cannot be installed")
        } else {
            (Level::Error, "it cannot be installed or upgraded, and none of its pods was checked")
        };
        let diagnostic =
            Diagnostic::at(&refused.place, format!("{} does not render: {}", refused.subject, refused.reason))
                .effect(effect)
                .help("correct the value or the file that the message names");
        let field = format!("{}/{}", refused.place.file_name(), refused.subject);
        found.push(Found::InSource(SourceFault {
            ceiling,
            causes_outage: true,
            ..SourceFault::new(field, diagnostic)
        }));
    }
}
