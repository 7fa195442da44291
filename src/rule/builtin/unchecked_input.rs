use std::sync::Arc;

use crate::base::diagnostic::Result;
use crate::base::words::{code, nearest};
use crate::catalog::ADDONS;
use crate::distro;
use crate::finding::{Level, rule_id};
use crate::kube::Object;
use crate::rule::{Found, Meta, Options, Rule, Tier, Violation};
use crate::simulate::Simulation;
use crate::yaml::{FieldPath, Node};

const DOCS: &str = "\
A file that defines a cluster or an addon could not be read in full

addonlint runs no program and no code of the repository. So it says where a clean result does not cover everything, and gives the command whose output it can check:

- a template with conditions, loops or whole lines to fill in;
- a cluster in Terraform or jsonnet, or a kops object with a misspelt `kind`;
- an inventory that is dynamic, templated, encrypted, or one that Ansible cannot parse;
- the Helm chart of a known addon, or a HelmRelease, HelmChart or Argo Application that installs it.

Whatever is literal in such a file is still checked. Use `--fail-on warning` to demand that all is read. Once a step of your pipeline checks the rendered output, exempt the file.

## Example

```sh
helm template cilium cilium/cilium -f values.yaml | addonlint check -
```";

pub(super) struct UncheckedInput;

impl Rule for UncheckedInput {
    fn meta(&self) -> Meta<'_> {
        Meta { id: rule_id::UNCHECKED_INPUT, level: Level::Warning, tier: Tier::Independent, docs: DOCS }
    }

    fn check_object(&self, object: &Arc<Object>, _: &Arc<Options>, found: &mut Vec<Violation>) -> Result<()> {
        found.extend(misspelt_kind(object));
        let Some(release) = ADDONS.release.iter().find(|release| object.is(&release.group, &release.kind)) else {
            return Ok(());
        };
        let mut charts = release.charts.iter().flat_map(|path| values_at(object.root(), path));
        if let Some(chart) = charts.find(|chart| ADDONS.is_chart(chart.text())) {
            let problem = format!("the pods of the chart {} were not checked", code(chart.text()));
            let violation = Violation::new(chart, problem)
                .effect("a fault in them would reach the cluster unseen")
                .help(format!("pipe the output of `{}` to `addonlint check -`", release.render));
            found.push(violation);
        }
        Ok(())
    }

    fn check_cluster(&self, cluster: &Arc<Simulation>, _: &Arc<Options>, found: &mut Vec<Found>) -> Result<()> {
        let own = cluster.faults.iter().filter(|fault| fault.rule == rule_id::UNCHECKED_INPUT);
        found.extend(own.cloned().map(Found::InSource));
        Ok(())
    }
}

fn misspelt_kind(object: &Object) -> Option<Violation> {
    let catalog =
        distro::ALL.iter().map(|own| own.catalog()).find(|own| own.source_kinds.contains_key(object.api_group()))?;
    let (kinds, written) = (&catalog.source_kinds[object.api_group()], &object.id.kind);
    if kinds.contains(written) {
        return None;
    }
    let meant = nearest(written, kinds.iter().map(String::as_str))?;
    let problem = format!("{} knows no kind {}, so this object was not checked", catalog.name, code(written));
    let violation = Violation::new(object.root().get("kind")?, problem);
    Some(violation.effect(format!("{} refuses the file", catalog.name)).help(format!("write `{meant}`")))
}

/// `a[].b` is the `b` of each item of `a`.
fn values_at<'a>(root: Node<'a>, path: &str) -> Vec<Node<'a>> {
    let Some((list, below)) = path.split_once("[].") else {
        return root.find(&FieldPath::parse(path)).into_iter().collect();
    };
    let items = root.find(&FieldPath::parse(list)).into_iter().flat_map(Node::items);
    items.filter_map(|item| item.get(below)).collect()
}
