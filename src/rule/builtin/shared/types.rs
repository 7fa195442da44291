//! Values of the wrong type, each given to the rule for the field that it is in.

use crate::base::words::{code, shorten};
use crate::kube::{Object, Problem};
use crate::rule::{Suggestion, Violation};
use crate::yaml::{Kind, Node, Step, emit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Area {
    NodeSelector,
    Affinity,
    Tolerations,
    Resources,
    Spread,
    Other,
}

pub fn area_of(object: &Object, node: Node<'_>) -> Area {
    // The deepest pattern below is `containers[n].resources`.
    const STEPS_NEEDED: usize = 3;
    let path = object.pod_path(node).unwrap_or_default();
    match path.0.iter().take(STEPS_NEEDED).map(Step::as_key).collect::<Vec<_>>()[..] {
        [Some("nodeSelector"), ..] => Area::NodeSelector,
        [Some("affinity"), ..] => Area::Affinity,
        [Some("tolerations"), ..] => Area::Tolerations,
        [Some("topologySpreadConstraints"), ..] => Area::Spread,
        [Some("resources"), ..] | [Some("containers" | "initContainers"), _, Some("resources")] => Area::Resources,
        _ => Area::Other,
    }
}

/// The values in `area` that did not decode, each with its problem.
pub fn undecodable(object: &Object, area: Area) -> impl Iterator<Item = (Node<'_>, &Problem)> {
    let all = object
        .workload
        .iter()
        .flat_map(|workload| &workload.mismatches)
        .map(|mismatch| (object.node(mismatch.node), &mismatch.problem));
    all.filter(move |(node, problem)| {
        !matches!(problem, Problem::UnknownField { .. }) && area_of(object, *node) == area
    })
}

pub fn wrong_types(object: &Object, area: Area) -> impl Iterator<Item = Violation> {
    undecodable(object, area).map(|(node, problem)| wrong_type(object, node, problem))
}

pub fn wrong_type(object: &Object, node: Node<'_>, problem: &Problem) -> Violation {
    const LONGEST_QUOTED: usize = 80;
    let expected = if let Problem::WrongType { expected } = problem { expected } else { "a quantity" };
    let list_name = || node.parent()?.key().map(|key| format!("an item of {}", code(key.text())));
    let name = node.key().map(|key| code(key.text())).or_else(list_name).unwrap_or_else(|| "this".to_owned());
    let violation = Violation::rejected(node, format!("{name} is {}, not {expected}", node.kind().described()));
    let (help, path) = (|text: String| violation.clone().help(text), object.pod_path(node));
    match (expected, node.kind()) {
        ("a string", _) if object.is_secret_value(node.span()) => help("quote it".to_owned()),
        ("a string", Kind::Bool | Kind::Int | Kind::Float) => {
            help(format!("quote it: {}", emit::double_quoted(&shorten(node.raw(), LONGEST_QUOTED))))
                .suggest(path.map(Suggestion::Quote))
        }
        ("a boolean", Kind::String) if matches!(node.text(), "true" | "false") => help("remove the quotes".to_owned()),
        (_, Kind::String) if expected.starts_with("a whole number") && node.text().parse::<i32>().is_ok() => {
            help("remove the quotes".to_owned())
        }
        ("a list", _) => help("start each item with `- `".to_owned()),
        ("a map", Kind::List) => help("write `key: value` lines with no `- `".to_owned()),
        _ => help(format!("write {expected}")),
    }
}
