//! Boils a failed run's output down to its cause and what fixes it.

use super::checkout::Checkout;
use crate::ansible::Scope;
use crate::base::diagnostic::Diagnostic;
use crate::base::words::{code, shorten};
use crate::distro::kubespray::describe::Layout;
use crate::workspace::Workspace;

/// Ansible's message can hold a whole template, so it is shortened to this length.
const LONGEST_CAUSE: usize = 400;
/// Without a `msg` field, the cause is taken from this many lines at the start of the error.
const CAUSE_LINES: usize = 2;
const VERBOSE: &str = "--verbose shows all that Ansible said";

/// The name in a line such as `TASK [addon0 : coredns-deployment.yml.j2] ***`.
fn task_name(line: &str) -> Option<&str> {
    line.strip_prefix("TASK [")?.rsplit_once(']')?.0.rsplit(" : ").next()
}

pub fn explain(output: &[String], checkout: &Checkout, layout: &Layout) -> Diagnostic {
    let is_error =
        |line: &String| ["fatal:", "failed:", "ERROR", "[ERROR]"].iter().any(|start| line.starts_with(start));
    let at = output.iter().position(is_error).unwrap_or(output.len().saturating_sub(1));
    let (cause, all) = (cause(&output[at..]), output.join(" "));
    let task = output[..at].iter().rev().find_map(|line| task_name(line)).unwrap_or("the inventory");
    let undefined = cause.split_once("' is undefined").and_then(|(before, _)| before.rsplit('\'').next());

    if let Some(library) = ["netaddr", "jmespath"].into_iter().find(|library| cause.contains(library)) {
        Diagnostic::new(format!("Ansible's Python lacks the library {library}")).help(checkout.install_hint())
    } else if cause.contains("ansible.utils") || cause.contains("community.general") {
        Diagnostic::new("kubespray needs the collections of the full ansible package, not only ansible-core")
            .help(checkout.install_hint())
    } else if all.contains("no vault secrets") || all.contains("Decryption failed") || cause.contains("undecryptable") {
        Diagnostic::new("the inventory is encrypted, and no vault password that was given opens it")
            .help("pass --vault-password-file, --vault-id or --ask-vault-pass")
    } else if let Some(name) = undefined {
        Diagnostic::new(format!("cannot render {task}: the variable {} is undefined", code(name)))
            .help(format!("define it in the inventory, or pass `-e {name}=VALUE`"))
    } else {
        // Our own reader names the line, where Ansible gives one error for each of its plugins.
        let malformed = if task == "the inventory" { first_error(layout) } else { None };
        malformed
            .unwrap_or_else(|| Diagnostic::new(format!("Ansible failed on {task}: {}", shorten(&cause, LONGEST_CAUSE))))
            .help(VERBOSE)
    }
}

fn cause(lines: &[String]) -> String {
    let message = |line: &String| {
        serde_json::Deserializer::from_str(line.split_once("\"msg\": ")?.1).into_iter::<String>().next()?.ok()
    };
    let text = lines
        .iter()
        .find_map(message)
        .unwrap_or_else(|| lines.iter().take(CAUSE_LINES).map(String::as_str).collect::<Vec<_>>().join(" "));
    let before_position = text.split("The error appears to be in").next().unwrap_or_default();
    before_position.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Our own reading of the inventory gives the line.
fn first_error(layout: &Layout) -> Option<Diagnostic> {
    let inventory = match layout.load(&Workspace::on_disk()) {
        Ok(inventory) => inventory,
        Err(error) => return Some(error),
    };
    let in_variables = inventory.scopes().flat_map(Scope::layers).flat_map(|layer| &layer.errors);
    inventory.errors.iter().chain(in_variables).next().cloned()
}
