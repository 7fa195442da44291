//! How a workload is rolled out. Defaults are filled in before these checks.

use crate::base::words::code;
use crate::kube::{PodCount, Workload};
use crate::rule::builtin::shared::validator::{NOT_NEGATIVE, Validator};
use crate::yaml::Node;

pub fn check(validator: &mut Validator<'_>, workload: &Workload) {
    let (field, other_type) = match workload.kind {
        "Deployment" => ("strategy", "Recreate"),
        "DaemonSet" | "StatefulSet" => ("updateStrategy", "OnDelete"),
        _ => return,
    };
    let Some(strategy) = validator.object.root().dig(&["spec", field]) else { return };
    validator.one_of(strategy, "type", &["RollingUpdate", other_type]);
    let Some(rolling) = strategy.get("rollingUpdate") else { return };
    match (workload.kind, strategy.str_at(&["type"]) == Some(other_type)) {
        ("DaemonSet", true) => {}
        (_, true) => {
            _ = validator.refuse(rolling, format!("the type {other_type} takes no rollingUpdate"), "remove it")
        }
        ("StatefulSet", false) => validator.within(rolling, "partition", NOT_NEGATIVE),
        (kind, false) => surge_and_unavailable(validator, rolling, kind == "DaemonSet"),
    }
}

fn surge_and_unavailable(validator: &mut Validator<'_>, rolling: Node<'_>, is_daemon_set: bool) {
    let (default_surge, default_unavailable) = if is_daemon_set {
        (PodCount::Pods(0), PodCount::Pods(1))
    } else {
        (PodCount::Percent(25), PodCount::Percent(25))
    };
    let surge = rolling.get("maxSurge").map_or(Some(default_surge), |written| count(validator, written, is_daemon_set));
    let unavailable =
        rolling.get("maxUnavailable").map_or(Some(default_unavailable), |written| count(validator, written, true));
    let (Some(surge), Some(unavailable)) = (surge, unavailable) else { return };
    if surge.is_zero() && unavailable.is_zero() {
        validator.refuse(rolling, "maxSurge and maxUnavailable are both zero", "raise one of them");
    } else if is_daemon_set && !surge.is_zero() && !unavailable.is_zero() {
        let problem = format!("a DaemonSet cannot surge while its maxUnavailable is {unavailable}");
        validator.refuse(rolling, problem, "write `maxUnavailable: 0`, or remove maxSurge");
    }
}

/// `None` for a value that is refused.
fn count(validator: &mut Validator<'_>, node: Node<'_>, is_capped: bool) -> Option<PodCount> {
    let (problem, help) = match PodCount::of(node) {
        Some(PodCount::Pods(..0)) => ("is negative", "write 0 or more"),
        Some(PodCount::Percent(101..)) if is_capped => ("is more than all pods", "write 100% or less"),
        Some(count) => return Some(count),
        None if node.as_str().is_some() => {
            ("is text, and no percentage", "write a number with no quotes, or one with `%`")
        }
        None => return None,
    };
    validator.refuse(node, format!("{} {problem}", code(node.text())), help);
    None
}
