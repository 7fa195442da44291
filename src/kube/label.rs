//! The syntax of labels, names and taints. Mirrors `pkg/util/validation` in apimachinery 0.34.
//!
//! Each check returns what is wrong, as the end of a sentence.

use k8s_openapi::api::core::v1::Taint;

use crate::base::words::{code, did_you_mean};
use crate::yaml::Node;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
/// What the control plane was labelled and tainted with before Kubernetes 1.24.
pub const MASTER: &str = "node-role.kubernetes.io/master";
pub const TAINT_EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

const LONGEST_LABEL: usize = 63;
const LONGEST_SUBDOMAIN: usize = 253;

fn name_problem(name: &str) -> Option<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    if let Some(c) = name.chars().find(|c| !is_allowed(*c)) {
        Some(format!("holds {c:?}"))
    } else if name.len() > LONGEST_LABEL {
        Some(format!("is {} characters long, and {LONGEST_LABEL} is the most", name.len()))
    } else if !name.starts_with(is_edge) || !name.ends_with(is_edge) {
        Some("does not begin and end with a letter or digit".to_owned())
    } else {
        None
    }
}

pub fn value_problem(value: &str) -> Option<String> {
    if value.is_empty() { None } else { name_problem(value) }
}

pub fn key_problem(key: &str) -> Option<String> {
    match key.split_once('/') {
        None if key.is_empty() => Some("is empty".to_owned()),
        None => name_problem(key),
        Some((prefix, _)) if !is_subdomain(prefix) => Some("has a prefix that is not a lower-case DNS name".to_owned()),
        Some((_, "")) => Some("has no name after its prefix".to_owned()),
        Some((_, name)) => name_problem(name).map(|fault| format!("has a name that {fault}")),
    }
}

fn is_dns_segment(segment: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !segment.is_empty() && segment.bytes().all(is_allowed) && !segment.starts_with('-') && !segment.ends_with('-')
}

pub fn is_dns_label(name: &str) -> bool {
    name.len() <= LONGEST_LABEL && is_dns_segment(name)
}

pub fn is_subdomain(name: &str) -> bool {
    name.len() <= LONGEST_SUBDOMAIN && name.split('.').all(is_dns_segment)
}

pub fn label_problem(key: &str, value: &str) -> Option<String> {
    let in_key = key_problem(key).map(|fault| format!("the key {} {fault}", code(key)));
    in_key.or_else(|| value_problem(value).map(|fault| format!("the value {} {fault}", code(value))))
}

/// Mirrors `IsKubeletLabel`. The kubelet may not claim a role for itself, so it has only a few of
/// the keys that Kubernetes reserves.
pub fn is_forbidden_to_kubelet(key: &str) -> bool {
    const OPEN_DOMAINS: [&str; 2] = ["kubelet.kubernetes.io", "node.kubernetes.io"];
    const OPEN_KEYS: [&str; 10] = [
        HOSTNAME,
        "kubernetes.io/arch",
        "kubernetes.io/os",
        "beta.kubernetes.io/arch",
        "beta.kubernetes.io/os",
        "beta.kubernetes.io/instance-type",
        "failure-domain.beta.kubernetes.io/region",
        "failure-domain.beta.kubernetes.io/zone",
        "topology.kubernetes.io/region",
        "topology.kubernetes.io/zone",
    ];
    let Some((prefix, _)) = key.split_once('/') else { return false };
    let is_under =
        |domain: &&str| prefix.strip_suffix(*domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    ["kubernetes.io", "k8s.io"].iter().any(is_under) && !OPEN_DOMAINS.iter().any(is_under) && !OPEN_KEYS.contains(&key)
}

/// Reads `key=value:Effect` or `key:Effect`, as kubectl and the kubelet do.
pub fn parse_taint(text: &str) -> Result<Taint, String> {
    let (pair, effect) = text.split_once(':').ok_or("it has no effect, such as `:NoSchedule`")?;
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    if !TAINT_EFFECTS.contains(&effect) {
        return Err(format!("{} is no taint effect{}", code(effect), did_you_mean(effect, TAINT_EFFECTS)));
    }
    if let Some(problem) = label_problem(key, value) {
        return Err(problem);
    }
    let value = if value.is_empty() { None } else { Some(value.to_owned()) };
    Ok(Taint { key: key.to_owned(), value, effect: effect.to_owned(), time_added: None })
}

/// The same, for an item of a list of taints.
pub fn parse_taint_item(item: Node<'_>) -> Result<Taint, String> {
    parse_taint(item.as_str().ok_or("it is not a string")?)
}

pub fn show_taint(taint: &Taint) -> String {
    match taint.value.as_deref() {
        None | Some("") => format!("{}:{}", taint.key, taint.effect),
        Some(value) => format!("{}={value}:{}", taint.key, taint.effect),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        /// The patterns are the ones that the API server quotes in its errors.
        #[test]
        fn valid_labels_pass_until_spoiled(
            prefix in "([a-z0-9]([-a-z0-9]{0,70}[a-z0-9])?(\\.[a-z0-9]{1,9}){0,3}/)?",
            name in "([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]",
            bad in "[ =:,*é\n]",
            at: prop::sample::Index,
        ) {
            let mut key = format!("{prefix}{name}");
            prop_assert_eq!(label_problem(&key, &name), None);
            let (too_long, dashed) = (format!("{name:a<64}"), format!("{name}-"));
            prop_assert!(value_problem(&too_long).is_some() && value_problem(&dashed).is_some());
            key.insert_str(at.index(key.len() + 1), &bad);
            prop_assert!(key_problem(&key).is_some());
        }
    }
}
