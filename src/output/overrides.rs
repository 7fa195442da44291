//! The commands that put the config's overrides in place, for a shell.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::base::words::printable;
use crate::model::AppliedOverride;

/// `overrides` are sorted. Where they are for several clusters, each command names its own as the
/// context, so that none reaches the wrong one.
pub fn write(overrides: &[AppliedOverride], out: &mut dyn Write) -> io::Result<()> {
    let needs_context = overrides.iter().any(|applied| applied.cluster != overrides[0].cluster);
    for same in
        overrides.chunk_by(|a, b| (&a.cluster, &a.object, &a.container) == (&b.cluster, &b.object, &b.container))
    {
        let AppliedOverride { cluster, object, container, .. } = &same[0];
        let requests: BTreeMap<&String, &String> = same.iter().flat_map(|applied| &applied.requests).collect();
        let requests: Vec<String> = requests.iter().map(|(resource, amount)| format!("{resource}={amount}")).collect();
        if requests.is_empty() {
            continue;
        }
        let mut words = vec!["kubectl".to_owned()];
        if let Some(name) = cluster.as_ref().filter(|_| needs_context) {
            words.push(format!("--context={}", quoted(&name.unique)));
        }
        words.push(format!("--namespace={}", quoted(object.namespace())));
        words.push(format!("set resources {}", quoted(&format!("{}/{}", object.kind.to_lowercase(), object.name()))));
        words.push(format!("--containers={}", quoted(container)));
        words.push(format!("--requests={}", quoted(&requests.join(","))));
        writeln!(out, "{}", words.join(" "))?;
    }
    Ok(())
}

fn quoted(word: &str) -> String {
    if !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-./=,_".contains(&byte)) {
        return word.to_owned();
    }
    format!("'{}'", printable(word).replace('\'', r"'\''"))
}
