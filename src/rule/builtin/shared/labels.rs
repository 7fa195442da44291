//! Label keys, values and maps of them, wherever they appear.

use crate::base::words::code;
use crate::kube::{Pod, label};
use crate::rule::{Suggestion, Violation};
use crate::yaml::{Kind, Node, emit};

const SYNTAX: &str = "use up to 63 letters, digits, `-`, `_` and `.`";

/// `text` is empty where the key is absent; `at` is then its parent.
pub fn check_key(at: Node<'_>, text: &str, found: &mut Vec<Violation>) {
    let Some(fault) = label::key_problem(text) else { return };
    let help = if text.is_empty() {
        "name a label".to_owned()
    } else {
        format!("{SYNTAX}, after an optional lower-case `prefix/`")
    };
    found.push(Violation::rejected(at, format!("the label key {} {fault}", code(text))).help(help));
}

pub fn check_value(value: Node<'_>, found: &mut Vec<Violation>) {
    let Some(fault) = value.as_str().and_then(label::value_problem) else { return };
    let help = if value.text().contains("{{") { "this template was not rendered" } else { SYNTAX };
    found.push(Violation::rejected(value, format!("the label value {} {fault}", code(value.text()))).help(help));
}

/// A nodeSelector or `matchLabels`. `if_dropped` says what follows when a label is lost.
pub fn check_map(pod: Pod<'_>, labels: Node<'_>, if_dropped: &str, found: &mut Vec<Violation>) {
    for (key, value) in labels.entries() {
        let path = || key.path_from(pod.spec);
        if value.is_null() {
            let violation = Violation::silent(
                key,
                format!("the label {} has no value", code(key.text())),
                format!("kubectl apply drops it without a word, so {if_dropped}"),
            );
            found.push(match key.text().split_once(['=', ':']) {
                Some((key, value)) => {
                    violation.help(format!("write {}", code(&format!("{key}: {}", emit::string(value)))))
                }
                None => violation
                    .help("for a label with an empty value, write `\"\"`")
                    .suggest(Suggestion::Set(path(), "".into())),
            });
            continue;
        }
        let before = found.len();
        check_key(key, key.text(), found);
        if found.len() == before {
            check_value(value, found);
        }
        if found.len() == before && key.kind() != Kind::String && key.raw() != key.text() {
            let problem = format!("YAML reads the key {} as {}", code(key.raw()), code(key.text()));
            let violation = Violation::silent(key, problem, "it selects on another label than the one written");
            found.push(
                violation
                    .help(format!("quote it: {}", emit::double_quoted(key.raw())))
                    .suggest(Suggestion::RenameKey(path(), key.raw().to_owned())),
            );
        }
    }
}
