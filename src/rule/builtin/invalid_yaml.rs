use std::sync::Arc;

use super::source_faults::relay;
use crate::cluster::{Cluster, SourceFaultKind};
use crate::diagnostic::Result;
use crate::finding::{Level, Wording};
use crate::rule::{Found, Meta, Options, Rule, Tier, Unread};
use crate::yaml::Cause;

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

pub(super) struct InvalidYaml;

impl Rule for InvalidYaml {
    fn meta(&self) -> Meta<'_> {
        Meta { id: "invalid-yaml", level: Level::Error, tier: Tier::Validity, docs: DOCS }
    }

    fn check_unread(&self, unread: &Unread<'_>) -> Option<(Wording, bool)> {
        const STOPS: &str = "kubectl stops here, so the rollout will fail, and addonlint could not check this document";
        let (problem, effect, help) = match unread {
            Unread::Syntax(Cause::Template) => {
                (Cause::Template.to_string(), STOPS, "render it first, and check the output")
            }
            Unread::Syntax(cause) => {
                (format!("not valid YAML: {cause}"), STOPS, "mend the syntax at or just before this place")
            }
            Unread::NonObject(non_object) => {
                (non_object.problem.clone(), "kubectl apply is refused, so the rollout will fail", non_object.help)
            }
            Unread::Trailing => (
                "this text comes after the end of its document".to_owned(),
                "this passes, but kubectl ignores it up to the next `---`, so it is never applied",
                "put a `---` line before it, or line it up with the text above",
            ),
        };
        Some((
            Wording { problem, effect: Some(effect.to_owned()), help: Some(help.to_owned()) },
            !matches!(unread, Unread::Trailing),
        ))
    }

    fn check_cluster(&self, cluster: &Arc<Cluster>, _: &Arc<Options>, found: &mut Vec<Found>) -> Result<()> {
        relay(cluster, SourceFaultKind::BreaksRender, found);
        Ok(())
    }
}
