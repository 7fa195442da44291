//! Boils a failed run's output down to its cause and what mends it.

use std::path::Path;

use super::checkout::Checkout;
use crate::diagnostic::Error;
use crate::distro::kubespray;
use crate::words::{code, shorten};

const VERBOSE: &str = "--verbose shows all that Ansible said";

/// The name in a line such as `TASK [addon0 : coredns-deployment.yml.j2] ***`.
fn task_name(line: &str) -> Option<&str> {
    line.strip_prefix("TASK [")?.rsplit_once(']')?.0.rsplit(" : ").next()
}

pub fn explain(output: &[String], checkout: &Checkout, inventory: &Path) -> Error {
    let is_error =
        |line: &String| ["fatal:", "failed:", "ERROR", "[ERROR]"].iter().any(|start| line.starts_with(start));
    let at = output.iter().position(is_error).unwrap_or(output.len().saturating_sub(1));
    let (cause, all) = (cause(&output[at..]), output.join(" "));
    let task = output[..at].iter().rev().find_map(|line| task_name(line)).unwrap_or("the inventory");
    let undefined = cause.split_once("' is undefined").and_then(|(before, _)| before.rsplit('\'').next());

    if let Some(library) = ["netaddr", "jmespath"].into_iter().find(|library| cause.contains(library)) {
        Error::new(format!("Ansible's Python lacks the library {library}")).hint(checkout.install_hint())
    } else if cause.contains("ansible.utils") || cause.contains("community.general") {
        Error::new("kubespray needs the collections of the full ansible package, not only ansible-core")
            .hint(checkout.install_hint())
    } else if all.contains("no vault secrets") || all.contains("Decryption failed") || cause.contains("undecryptable") {
        Error::new("the inventory is encrypted, and no vault password that was given opens it")
            .hint("pass --vault-password-file, --vault-id or --ask-vault-pass")
    } else if let Some(name) = undefined {
        Error::new(format!("cannot render {task}: the variable {} is undefined", code(name)))
            .hint(format!("define it in the inventory, or pass `-e {name}=VALUE`"))
    } else {
        // Our own reader names the line, where Ansible gives one error for each of its plugins.
        let malformed = task.eq("the inventory").then(|| kubespray::load(inventory).err()).flatten();
        malformed
            .unwrap_or_else(|| Error::new(format!("Ansible failed on {task}: {}", shorten(&cause, 400))))
            .hint(VERBOSE)
    }
}

fn cause(lines: &[String]) -> String {
    let message = |line: &String| {
        serde_json::Deserializer::from_str(line.split_once("\"msg\": ")?.1).into_iter::<String>().next()?.ok()
    };
    let text = lines
        .iter()
        .find_map(message)
        .unwrap_or_else(|| lines.iter().take(2).map(String::as_str).collect::<Vec<_>>().join(" "));
    let before_position = text.split("The error appears to be in").next().unwrap_or_default();
    before_position.split_whitespace().collect::<Vec<_>>().join(" ")
}
