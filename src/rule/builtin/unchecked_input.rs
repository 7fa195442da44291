use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::base::text::opaque::Opaque;
use crate::base::words::code;
use crate::finding::{Finding, Level, Snippet, SourceFault, rule_id};
use crate::model::{Unread, UnreadCause};
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;

const DOCS: &str = "\
A file that defines a cluster or an addon could not be read in full

addonlint runs no code of the repository. So it says where a clean result does not cover everything, and gives the command whose output it can check:

- a template with conditions, loops or whole lines to fill in;
- a cluster in Terraform or jsonnet, or a kops object with a misspelt `kind`;
- a spec that is encrypted, or a pointer of Git LFS;
- an encrypted file of variables, where the cluster has an error unless that file prevents it;
- a manifest that the inventory names, and that is not there;
- an inventory that is dynamic, templated, encrypted, or one that Ansible cannot parse;
- without `--render`, the Helm chart of a known addon, wherever it is installed from;
- with it, a plugin, a hook, a remote base, or a chart that only a script installs;
- an object from which an operator makes an addon's pods.

With `--base`, such a file is a new finding whenever it changes. So is a changed file that fills in a template, holds a known chart's values, or patches an addon.

Whatever is literal in such a file is still checked. Use `--fail-on warning` to demand that all is read. Once a step of your pipeline checks the rendered output, exempt the file.

## Example

```sh
addonlint check --render
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: rule_id::UNCHECKED_INPUT, level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    found.extend(cluster.unread.iter().map(unread_fault).map(Found::InSource));
}

pub fn unread_fault(unread: &Unread) -> SourceFault {
    let effect = match &unread.cause {
        UnreadCause::Chart(_) | UnreadCause::OperatorPods(_) => {
            "a fault in them would reach the cluster unseen".to_owned()
        }
        UnreadCause::UnknownKind { distribution, .. } => format!("{distribution} refuses the file"),
        _ => "a fault in what was not read would reach the cluster unseen".to_owned(),
    };
    let diagnostic = Diagnostic::at(&unread.place, problem(&unread.cause)).effect(effect).help(&unread.help);
    let mut fault = match unread.object.clone() {
        Some((id, field)) => SourceFault { object: Some(id), ..SourceFault::new(field, diagnostic) },
        None => SourceFault::new(unread.place.file_name(), diagnostic),
    };
    fault.remedy.snippet = unread.config_entry.clone().map(Snippet::for_config);
    fault
}

/// For an error that the cluster has if the `encrypted` file sets nothing about its addons.
pub fn undecided_error(error: &Finding, encrypted: &Place) -> SourceFault {
    let problem =
        format!("unless this file prevents it, there is an error, {}: {}", error.rule, error.diagnostic.problem);
    let diagnostic = Diagnostic::at(encrypted, problem)
        .effect("the file cannot be read, so addonlint cannot tell")
        .help("if it holds only secrets, fix that error; to let addonlint see the rest, encrypt single values instead");
    let fault = SourceFault::new(format!("{}/{}", error.rule, error.field), diagnostic);
    SourceFault { object: error.object.clone(), ..fault.related(error.place(), "the error would be here") }
}

fn problem(cause: &UnreadCause) -> String {
    let inventory = |reason: &str| format!("this inventory {reason}, so its hosts were not checked");
    match cause {
        UnreadCause::TemplateLogic => {
            "this template has parts that are conditional, repeated or filled in, and those were not checked".to_owned()
        }
        UnreadCause::Program(program) => program.problem.clone(),
        UnreadCause::Opaque(Opaque::LfsPointer) => {
            "this file is only a pointer of Git LFS, so its content was not checked".to_owned()
        }
        UnreadCause::Opaque(Opaque::Encrypted(tool)) => {
            format!("this file is encrypted with {tool}, so it was not checked")
        }
        UnreadCause::Changed { is_removed: false } => {
            "this file has changed, and addonlint cannot tell what that does".to_owned()
        }
        UnreadCause::Changed { is_removed: true } => {
            "this file is removed, and addonlint cannot tell what that does".to_owned()
        }
        UnreadCause::NotCheckedOut => "this has changed and is not checked out, so it was not compared".to_owned(),
        UnreadCause::MissingManifest => "no file was found at this path, so its manifest was not checked".to_owned(),
        UnreadCause::Chart(name) => format!("the pods of the chart {} were not checked", code(name)),
        UnreadCause::OperatorPods(pods) => format!("an operator makes {pods} of this, and those pods were not checked"),
        UnreadCause::NotRendered(problem) => problem.clone(),
        UnreadCause::UnknownKind { distribution, kind } => {
            format!("{distribution} knows no kind {}, so this object was not checked", code(kind))
        }
        UnreadCause::InventoryTemplate => inventory("is a template"),
        UnreadCause::InventoryScript => inventory("is a script, which addonlint does not run"),
        UnreadCause::InventoryPlugin => inventory("comes from a plugin, which addonlint does not run"),
        UnreadCause::InventoryEncrypted => inventory("is encrypted"),
        UnreadCause::InventorySyntax(message) => {
            format!("Ansible cannot parse this inventory, so its hosts were not checked: {message}")
        }
        UnreadCause::InventoryPart(message) => message.clone(),
        UnreadCause::NoHosts => {
            "no inventory file declares a host for these variables, so no node was checked".to_owned()
        }
    }
}
