use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::finding::{Level, SourceFault};
use crate::model::{Redefined, Redefinition};
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;

const DOCS: &str = "\
One cluster or object is defined twice, differently

Whichever is applied last wins, so the files do not say what the cluster will be. Both definitions are checked.

The rule reports two Clusters of one name in one directory, two InstanceGroups of one name in one cluster, and two objects of one kind, namespace and name. For an addon or an object in `kube-system`, the two may be anywhere in the cluster's files. For any other, they must be in one file, as applications often have a file for each environment or variant. Copies that are equal but for their `metadata` are no conflict.

It also reports a manifest of your own, or from Helm, for an addon that the spec or inventory installs too.";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "conflicting-definition", level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    for Redefinition { subject, first, later } in &cluster.redefinitions {
        let defined_twice = |what: String, outcome: String| {
            Diagnostic::at(later, format!("{what} is defined twice, differently"))
                .effect(format!("{outcome} whichever is applied last, so addonlint checks both"))
                .help("remove one, or leave its file out with `exclude` in the config")
        };
        let fault = match subject {
            Redefined::Installed { id, distribution } => {
                let diagnostic = Diagnostic::at(later, format!("{distribution} installs this {} too", id.kind))
                    .effect(format!("each run of {distribution} undoes this manifest, so addonlint checks both"))
                    .help(format!("turn the addon off in {distribution}, or remove the manifest; if it is {distribution}'s output, set `distribution` in a [[cluster]]"));
                let fault = SourceFault { object: Some(id.clone()), ..SourceFault::new("metadata.name", diagnostic) };
                found.push(Found::InSource(
                    fault.related(first, &format!("{distribution} installs it because of this")),
                ));
                continue;
            }
            Redefined::Object(id) => {
                let diagnostic = defined_twice(format!("this {}", id.kind), "the cluster gets".to_owned());
                SourceFault { object: Some(id.clone()), ..SourceFault::new("metadata.name", diagnostic) }
            }
            Redefined::Source { kind, name, distribution } => {
                let diagnostic = defined_twice(format!("the {kind} {name}"), format!("{distribution} keeps"));
                SourceFault::new(format!("{kind} {name}"), diagnostic)
            }
        };
        found.push(Found::InSource(fault.related(first, "first defined here")));
    }
}
