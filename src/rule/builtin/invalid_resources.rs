//! Mirrors `validateResourceRequirements` and `validatePodResources` in Kubernetes 1.34.

use super::shared::types::{Area, undecodable, wrong_type};
use super::{Builtin, Check};
use crate::base::words::{code, nearest};
use crate::finding::Level;
use crate::kube::{CPU_AND_MEMORY, Object, Pod, Problem, Quantity, Role, label};
use crate::rule::{Meta, Suggestion, Tier, Violation};
use crate::yaml::{Kind, Node};

const DOCS: &str = "\
Requests or limits that the API server rejects

The workload is refused, so the rollout stops and the old version of the addon, if there is one, stays. The rule reports:

- a value that is no quantity, such as `70MB`, `1K` or `70 Mi`, or is negative;
- a request above its limit;
- an unknown resource name, such as `mem` or `CPU`;
- an extended resource or huge pages without an equal, whole limit;
- requests or limits for the whole pod that its containers do not fit in. In one such case the workload is accepted and only its pods are refused.

## Example

```yaml
requests:
  memory: 70MB # write 70M, or 70Mi
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "invalid-resources", level: Level::Error, tier: Tier::Validity, docs: DOCS },
    check: Check::Pod(check),
};

const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const HUGE_PAGES: &str = "hugepages-";

fn check(object: &Object, pod: Pod<'_>, found: &mut Vec<Violation>) {
    for (node, problem) in undecodable(object, Area::Resources) {
        match (problem, node.kind()) {
            (Problem::NotAQuantity, Kind::String) => found.push(not_a_quantity(pod, node)),
            _ if is_nested_section(node) => {}
            _ => found.push(wrong_type(object, node, problem)),
        }
    }
    let before = found.len();
    for block in pod.resource_blocks() {
        check_block(pod, block, found);
    }
    if let Some(shared) = pod.spec.get("resources")
        && found.len() == before
    {
        check_shared(pod, shared, found);
    }
}

/// `limits` indented under `requests`, or the reverse. That is for `misplaced-field`.
pub(super) fn is_nested_section(node: Node<'_>) -> bool {
    node.value().is_map() && node.key().is_some_and(|key| matches!(key.text(), "requests" | "limits"))
}

fn not_a_quantity(pod: Pod<'_>, node: Node<'_>) -> Violation {
    let violation = Violation::rejected(node, format!("{} is not a quantity", code(node.text())));
    let is_cpu = node.key().is_some_and(|key| key.text() == "cpu");
    match respell(node.text(), is_cpu) {
        Some((meant, true)) => violation
            .help(format!("{} is written {meant}", node.text()))
            .suggest(Suggestion::Set(node.path_from(pod.spec), meant.into())),
        Some((meant, false)) => violation.help(format!("did you mean {meant}?")),
        None if is_cpu => violation.help("write cores or millicores, such as 0.5 or 100m"),
        None => violation.help("write a number and a unit, such as 70Mi or 1G"),
    }
}

/// The quantity that was meant, and whether there is no other reading.
fn respell(text: &str, is_cpu: bool) -> Option<(String, bool)> {
    const LONGEST_GUESSED: usize = 39;
    let compact = text.replace([' ', '_', '\t', '\n'], "");
    let decimal = compact.replace(',', ".");
    let (number, unit) = Quantity::split(&decimal);
    let unit = match unit.to_ascii_lowercase().trim_end_matches('s') {
        "" | "core" | "cpu" | "vcpu" if is_cpu => String::new(),
        "m" | "mcpu" | "millicore" if is_cpu => "m".to_owned(),
        _ if is_cpu => return None,
        "" | "b" | "byte" => String::new(),
        "k" | "kb" => "k".to_owned(),
        lower => match lower.trim_end_matches('b').as_bytes() {
            [prefix] | [prefix, b'i'] => {
                format!("{}{}", prefix.to_ascii_uppercase() as char, if lower.contains('i') { "i" } else { "" })
            }
            _ => return None,
        },
    };
    let meant = format!("{number}{unit}");
    let is_quantity =
        text.len() <= LONGEST_GUESSED && Quantity::parse(&meant).is_ok_and(|amount| amount > Quantity::ZERO);
    if is_quantity { Some((meant, decimal == compact)) } else { None }
}

fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

fn check_block(pod: Pod<'_>, block: Node<'_>, found: &mut Vec<Violation>) {
    let is_shared = block.parent().is_some_and(|owner| owner.id() == pod.spec.id());
    let entries =
        || block.entries_at(&["requests"]).chain(block.entries_at(&["limits"])).filter(|(_, value)| !value.is_null());
    let before = found.len();
    for (key, value) in entries() {
        let Ok(amount) = Quantity::of(value) else { continue };
        found.extend(
            check_name(pod, key, is_shared)
                .or_else(|| check_amount(key.text(), value, amount))
                .or_else(|| check_against_limit(pod, block, key, amount)),
        );
    }
    let has_cpu_or_memory = entries().any(|(key, _)| CPU_AND_MEMORY.contains(&key.text()));
    if let Some((key, _)) = entries().find(|(key, _)| key.text().starts_with(HUGE_PAGES))
        && !has_cpu_or_memory
        && found.len() == before
    {
        found.push(
            Violation::rejected(key, "huge pages need cpu or memory beside them").help("add a cpu or memory request"),
        );
    }
    let declared = |name: &str| {
        !is_shared && pod.spec.items_at(&["resourceClaims"]).any(|claim| claim.str_at(&["name"]) == Some(name))
    };
    for claim in block.items_at(&["claims"]).filter(|claim| !claim.str_at(&["name"]).is_some_and(declared)) {
        found.push(
            Violation::rejected(claim, "this claim is not one of a container on the pod's resourceClaims")
                .help("declare it there, and use it in a container"),
        );
    }
}

fn check_name(pod: Pod<'_>, key: Node<'_>, is_shared: bool) -> Option<Violation> {
    let name = key.text();
    let is_well_formed = label::key_problem(name).is_none();
    if is_well_formed && (name.starts_with(HUGE_PAGES) || CPU_AND_MEMORY.contains(&name)) {
        return None;
    }
    // A quota names an extended resource `requests.<name>`, so that must be a valid name too.
    let fits_quota = || !name.starts_with("requests.") && label::key_problem(&format!("requests.{name}")).is_none();
    if is_well_formed && (STANDARD.contains(&name) || (name.contains('/') && (!is_extended(name) || fits_quota()))) {
        let problem = format!("{} cannot be set for the whole pod", code(name));
        return if is_shared { Some(Violation::rejected(key, problem).help("move it to a container")) } else { None };
    }
    let violation = Violation::rejected(key, format!("{} is no resource name", code(name)));
    // `mem` is likely short for `memory`, but one or two letters could be anything.
    const SHORTEST_ABBREVIATION: usize = 3;
    let abbreviated = || {
        STANDARD.into_iter().find(|known| name.len() >= SHORTEST_ABBREVIATION && known.contains(&name.to_lowercase()))
    };
    let Some(meant) = nearest(name, STANDARD).or_else(abbreviated) else {
        return Some(
            violation.help("use cpu, memory, ephemeral-storage, or a name with a domain, such as example.com/gpu"),
        );
    };
    let (path, section) = (key.path_from(pod.spec), key.parent()?.path_from(pod.spec));
    let suggestion =
        if name.eq_ignore_ascii_case(meant) { Some(Suggestion::RenameKey(path, meant.to_owned())) } else { None };
    Some(violation.help(format!("did you mean {}?", code(meant))).field(section.key(meant)).suggest(suggestion))
}

fn check_amount(name: &str, value: Node<'_>, amount: Quantity) -> Option<Violation> {
    let refuse = |problem: &str, help: &str| {
        Some(Violation::rejected(value, format!("{} {problem}", code(value.text()))).help(help))
    };
    let page_size = name
        .strip_prefix(HUGE_PAGES)
        .map(|size| Quantity::parse(size).ok().filter(|size| *size > Quantity::ZERO && size.is_whole()));
    match page_size {
        _ if amount < Quantity::ZERO => refuse("is negative", "remove the minus sign"),
        _ if is_extended(name) && !amount.is_whole() => {
            refuse(&format!("is not a whole number of {}", code(name)), "an extended resource cannot be divided")
        }
        Some(size) if size.is_none_or(|size| amount.units() % size.units() != 0) => {
            refuse(&format!("is not a whole number of {}", code(name)), "use a multiple of the page size")
        }
        _ => None,
    }
}

fn check_against_limit(pod: Pod<'_>, block: Node<'_>, key: Node<'_>, request: Quantity) -> Option<Violation> {
    key.parent()?.key().filter(|section| section.text() == "requests")?;
    let (name, value) = (key.text(), key.value());
    let must_be_equal = is_extended(name) || name.starts_with(HUGE_PAGES);
    let Some(limit_node) = block.dig(&["limits", name]) else {
        let is_malformed = block.get("limits").is_some_and(|limits| !limits.is_map());
        let problem = format!("{} has a request but no limit", code(name));
        if !must_be_equal || is_malformed {
            return None;
        }
        return Some(Violation::rejected(key, problem).help("add an equal limit, as it cannot be overcommitted"));
    };
    let limit = Quantity::of(limit_node).ok().filter(|limit| *limit >= Quantity::ZERO)?;
    let (relation, help) = if must_be_equal && request != limit {
        ("differs from", "make them equal, as it cannot be overcommitted")
    } else if request > limit {
        ("is above", "lower the request or raise the limit")
    } else {
        return None;
    };
    let problem = format!("the {name} request {} {relation} the limit {}", code(value.text()), code(limit_node.text()));
    let violation = Violation::rejected(value, problem).help(help).nearby(limit_node, "the limit");
    Some(violation.field(value.path_from(pod.spec)).field(limit_node.path_from(pod.spec)))
}

/// Requests and limits for the whole pod, against those of its containers.
fn check_shared(pod: Pod<'_>, shared: Node<'_>, found: &mut Vec<Violation>) {
    if pod.spec.str_at(&["os", "name"]) == Some("windows") {
        return found.push(
            Violation::rejected(shared, "a Windows pod cannot have resources of its own")
                .help("move them to its containers"),
        );
    }
    let is_pod = pod.spec.parent().is_some_and(|parent| parent.str_at(&["kind"]) == Some("Pod"));
    for (section, (key, value)) in ["requests", "limits"]
        .into_iter()
        .flat_map(|section| shared.entries_at(&[section]).map(move |entry| (section, entry)))
    {
        let Ok(amount) = Quantity::of(value) else { continue };
        let name = key.text();
        let exceeds = |needed: Option<Quantity>| needed.is_some_and(|needed| needed > amount);
        let problem = |what: &str| {
            format!(
                "the pod's {name} {} {} is below its containers' {what}",
                section.trim_end_matches('s'),
                code(value.text())
            )
        };
        let main_limits = || {
            pod.containers()
                .filter(|container| container.role == Role::Main)
                .filter_map(|container| container.amount("limits", name))
                .max()
        };
        let violation =
            if section == "requests" && exceeds(pod.aggregate(|container| container.amount("requests", name))) {
                Violation::rejected(value, problem("requests"))
            } else if section == "limits"
                && (exceeds(main_limits())
                    || (name.starts_with(HUGE_PAGES)
                        && exceeds(pod.aggregate(|container| container.amount("limits", name)))))
            {
                Violation::rejected(value, problem("limits"))
            } else if exceeds(pod.aggregate(|container| container.requested(name)))
                && (section == "requests" || shared.dig(&["requests", name]).is_none())
            {
                // Requests are filled in on a Pod, not on a template, so only Pods are refused.
                if is_pod {
                    Violation::rejected(value, problem("requests"))
                } else {
                    Violation::silent(
                        value,
                        problem("requests"),
                        "every pod made from it is refused, so the workload never starts",
                    )
                }
            } else {
                continue;
            };
        found.push(violation.help("raise it, or lower the containers'"));
    }
}
