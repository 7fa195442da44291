//! Works out what an unknown field was meant to be.

use crate::base::words::nearest;
use crate::finding::Level;
use crate::kube::{Object, PREFERRED, Problem, REQUIRED};
use crate::rule::Violation;
use crate::yaml::{FieldPath, Node};

/// Scheduling and resource fields, with their place below the pod spec. `*` is a container.
const LOCATIONS: [(&str, &str); 24] = [
    ("nodeSelector", ""),
    ("nodeName", ""),
    ("affinity", ""),
    ("tolerations", ""),
    ("topologySpreadConstraints", ""),
    ("priorityClassName", ""),
    ("schedulerName", ""),
    ("hostNetwork", ""),
    ("nodeAffinity", "affinity"),
    ("podAffinity", "affinity"),
    ("podAntiAffinity", "affinity"),
    (REQUIRED, "affinity.nodeAffinity"),
    (PREFERRED, "affinity.nodeAffinity"),
    ("nodeSelectorTerms", "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"),
    ("matchExpressions", "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"),
    ("matchFields", "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"),
    ("tolerationSeconds", "tolerations"),
    ("effect", "tolerations"),
    ("resources", "*"),
    ("requests", "*.resources"),
    ("limits", "*.resources"),
    ("cpu", "*.resources.requests"),
    ("memory", "*.resources.requests"),
    ("ephemeral-storage", "*.resources.requests"),
];

/// A key this long that starts a field's name is taken as that name cut short, as in
/// `requiredDuringScheduling`.
const SHORTEST_PREFIX: usize = 8;

pub struct UnknownField<'a> {
    pub key: Node<'a>,
    /// The type of the map that it is in.
    pub parent: &'static str,
    /// The field of that type that it nearly spells.
    pub respelled: Option<&'static str>,
    /// Set where it was meant as a scheduling or resource field.
    pub meant: Option<Meant>,
}

/// The scheduling or resource field that an unknown key was meant to be.
pub struct Meant {
    pub name: String,
    /// Where it belongs, in words. `None` if it is at the right level and only misspelled.
    pub location: Option<String>,
    /// The field below the pod spec that goes unset.
    pub field: FieldPath,
}

pub fn unknown_fields(object: &Object) -> impl Iterator<Item = UnknownField<'_>> {
    object.workload.iter().flat_map(|workload| &workload.mismatches).filter_map(|mismatch| {
        let Problem::UnknownField { parent, known } = mismatch.problem else { return None };
        let key = object.node(mismatch.node);
        let cut_short =
            || known.iter().copied().find(|name| key.text().len() >= SHORTEST_PREFIX && name.starts_with(key.text()));
        let respelled = nearest(&key.text().replace(['_', '-'], ""), known.iter().copied()).or_else(cut_short);
        // `…RequiredDuringExecution` appears in design documents, but Kubernetes never implemented
        // it.
        let never_implemented =
            key.text().strip_suffix("RequiredDuringExecution").map(|_| REQUIRED).filter(|name| known.contains(name));
        let respelled = respelled.or(never_implemented);
        Some(UnknownField { key, parent, respelled, meant: meant(object, key, respelled) })
    })
}

/// `None` if the key does not look like a scheduling or resource field.
fn meant(object: &Object, key: Node<'_>, respelled: Option<&'static str>) -> Option<Meant> {
    let here = key.parent().and_then(|parent| object.pod_path(parent));
    if let Some(name) = respelled {
        let field = here?.key(name);
        let affects_scheduling = field
            .0
            .iter()
            .filter_map(|step| step.as_key())
            .any(|step| LOCATIONS.iter().any(|(known, _)| *known == step));
        return if affects_scheduling { Some(Meant { name: name.to_owned(), location: None, field }) } else { None };
    }
    match nearest(&key.text().replace('_', ""), LOCATIONS.map(|(name, _)| name)) {
        Some(name) => belongs(object, key, name),
        // A label beside an empty nodeSelector has lost its indentation.
        None if key
            .parent()?
            .entry("nodeSelector")
            .is_some_and(|selector| selector.is_null() || key.text().contains('/'))
            && key.value().kind().is_scalar() =>
        {
            Some(Meant {
                name: key.text().to_owned(),
                location: Some("nodeSelector, one level deeper".to_owned()),
                field: FieldPath::parse("nodeSelector"),
            })
        }
        None => None,
    }
}

/// Where the field `name` belongs, given that it was found at `key`.
pub fn belongs(object: &Object, key: Node<'_>, name: &str) -> Option<Meant> {
    let (_, location) = LOCATIONS.iter().find(|(known, _)| *known == name)?;
    let pod_spec = object.workload.as_ref()?.pod_spec_path.join(".");
    let (location, field) = match location.strip_prefix('*') {
        None => {
            (format!("{pod_spec}.{location}").trim_end_matches('.').to_owned(), FieldPath::parse(location).key(name))
        }
        Some(below) => {
            let container =
                object.pod().and_then(|pod| pod.containers().find(|container| container.node.contains(key.id())));
            let field = container
                .and_then(|container| object.pod_path(container.node))
                .map(|path| path.join(&FieldPath::parse(below).0).key(name));
            let owner = if container.is_some() { "the container" } else { "a container" };
            let location = if below.is_empty() { owner.to_owned() } else { format!("{owner}'s {}", &below[1..]) };
            (location, field.unwrap_or_else(|| FieldPath::parse("containers")))
        }
    };
    Some(Meant { name: name.to_owned(), location: Some(location), field })
}

/// An unknown field is rejected. With a null value it is only a warning, because `kubectl apply`
/// prunes the null before the server sees the key.
pub fn violation(key: Node<'_>, problem: String) -> Violation {
    if key.value().is_null() {
        Violation::silent(key, problem, "only because it has no value; server-side apply refuses it")
            .at_most(Level::Warning)
    } else {
        Violation::rejected(key, problem)
    }
}
