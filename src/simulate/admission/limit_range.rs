//! Mirrors the LimitRanger plugin: defaults first, then the bounds.

use std::sync::Arc;

use super::{Admission, Applicant, because_of, container_name};
use crate::finding::Violation;
use crate::kube::{Container, Quantity, Scheduling};
use crate::model::Manifest;
use crate::yaml::Node;

const RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
/// The API server fills each absent default from the sections that follow it.
const DEFAULT_LIMIT: [&str; 2] = ["default", "max"];
const DEFAULT_REQUEST: [&str; 4] = ["defaultRequest", "default", "max", "min"];

/// One entry of a LimitRange's `limits`.
#[derive(Clone, Copy)]
struct Item<'a> {
    range: &'a Manifest,
    node: Node<'a>,
}

/// What a container or a pod has of one resource, with the defaults filled in.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub request: Option<Quantity>,
    pub limit: Option<Quantity>,
}

struct Breach<'a> {
    bound: Node<'a>,
    /// The section of the container's resources that is at fault.
    section: &'static str,
    problem: String,
}

impl<'a> Admission<'a> {
    fn items(&self, manifest: &Manifest, of_type: &str) -> impl Iterator<Item = Item<'a>> {
        let ranges = self.in_namespace("LimitRange", manifest).filter(|_| !manifest.object.is_static_pod());
        let items = |range: &'a Manifest| {
            range.object.root().items_at(&["spec", "limits"]).map(move |node| Item { range, node })
        };
        ranges.flat_map(items).filter(move |item| item.node.str_at(&["type"]) == Some(of_type))
    }

    fn default_in(&self, manifest: &Manifest, sections: &[&str], resource: &str) -> Option<Item<'a>> {
        self.items(manifest, "Container").find_map(|item| {
            Some(Item { node: sections.iter().find_map(|section| item.node.dig(&[section, resource]))?, ..item })
        })
    }

    /// The request that a LimitRange gives to the containers of `manifest` that have none.
    pub fn default_request(&self, manifest: &Manifest, resource: &str) -> Option<Quantity> {
        Quantity::of(self.default_in(manifest, &DEFAULT_REQUEST, resource)?.node).ok()
    }

    pub(super) fn sizes(&self, manifest: &Manifest, container: Container<'_>, resource: &str) -> Sizes {
        let default_limit = || Quantity::of(self.default_in(manifest, &DEFAULT_LIMIT, resource)?.node).ok();
        Sizes {
            request: container.requested(resource).or_else(|| self.default_request(manifest, resource)),
            limit: container.amount("limits", resource).or_else(default_limit),
        }
    }

    pub(super) fn sizes_of_pod(&self, Applicant { manifest, pod }: Applicant<'_>, resource: &str) -> Sizes {
        Sizes {
            request: pod.aggregate(|container| self.sizes(manifest, container, resource).request),
            limit: pod.aggregate(|container| self.sizes(manifest, container, resource).limit),
        }
    }

    /// Whether nothing unknown, and no size for the pod as a whole, bears on its containers' sizes.
    pub(super) fn knows_sizes(&self, Applicant { manifest, pod }: Applicant<'_>) -> bool {
        let is_size = |field: &crate::yaml::FieldPath| field.0.iter().any(|step| step.as_key() == Some("resources"));
        pod.spec.get("resources").is_none()
            && !manifest.unknown_fields().any(is_size)
            && pod.resource_blocks().all(|block| block.uncertain_part().is_none())
            && self.in_namespace("LimitRange", manifest).all(|range| range.object.root().uncertain_part().is_none())
    }

    pub(super) fn add_default_requests(&self, applicant: Applicant<'_>, scheduling: &mut Arc<Scheduling>) {
        for resource in RESOURCES {
            if self.default_request(applicant.manifest, resource).is_some()
                && applicant.pod.shared_request(resource).is_none()
                && let Some(amount) = self.sizes_of_pod(applicant, resource).request
            {
                Arc::make_mut(scheduling).set_request(resource, amount);
            }
        }
    }

    /// The first way in which the pod breaks a LimitRange of its namespace.
    pub(super) fn by_limit_range(&self, applicant: Applicant<'_>) -> Option<Violation> {
        self.in_namespace("LimitRange", applicant.manifest).next()?;
        if !self.knows_sizes(applicant) {
            return None;
        }
        RESOURCES.into_iter().find_map(|resource| {
            let mut containers = applicant.pod.containers();
            let of_container = containers.find_map(|container| self.container_refusal(applicant, container, resource));
            of_container.or_else(|| self.pod_refusal(applicant, resource))
        })
    }

    fn container_refusal(
        &self,
        applicant: Applicant<'_>,
        container: Container<'_>,
        resource: &str,
    ) -> Option<Violation> {
        let Applicant { manifest, pod } = applicant;
        let sizes = self.sizes(manifest, container, resource);
        let over_default = || {
            let item = self.default_in(manifest, &DEFAULT_LIMIT, resource)?;
            let (request, limit) = sizes.request.zip(sizes.limit).filter(|(request, limit)| request > limit)?;
            let problem = format!("requests {}, above the default limit of {}", request.exact(), limit.exact());
            Some((item, Breach { bound: item.node, section: "limits", problem }))
        };
        let out_of_bounds =
            || self.items(manifest, "Container").find_map(|item| Some((item, breach(item.node, resource, sizes)?)));
        let (item, breach) = out_of_bounds().or_else(over_default)?;

        let field = pod.resource_path(container, breach.section, resource);
        let (written, missing) = pod.spec.follow(&field.0);
        let problem = format!("for {resource}, {} {}", container_name(container.node), breach.problem);
        let help = format!("set `resources.{}.{resource}` within the range, or widen the LimitRange", breach.section);
        let violation = if missing.is_empty() {
            applicant.refused(written, problem, help)
        } else {
            applicant.refused_for_lack(container.effective_request(resource).unwrap_or(container.node), problem, help)
        };
        Some(because_of(violation.field(field), item.range, breach.bound))
    }

    fn pod_refusal(&self, applicant: Applicant<'_>, resource: &str) -> Option<Violation> {
        let sizes = self.sizes_of_pod(applicant, resource);
        let mut items = self.items(applicant.manifest, "Pod");
        let (item, breach) = items.find_map(|item| Some((item, breach(item.node, resource, sizes)?)))?;
        let problem = format!("for {resource}, the pod as a whole {}", breach.problem);
        let help = "resize its containers, or widen the LimitRange";
        let mut violation = applicant.refused_for_lack(applicant.pod.spec, problem, help);
        violation.fields = applicant
            .pod
            .containers()
            .map(|container| applicant.pod.resource_path(container, breach.section, resource))
            .collect();
        Some(because_of(violation, item.range, breach.bound))
    }
}

/// The first bound of a LimitRange entry that these sizes break. A size equal to a bound passes.
fn breach<'a>(item: Node<'a>, resource: &str, Sizes { request, limit }: Sizes) -> Option<Breach<'a>> {
    let has = |amount: Option<Quantity>, what: &str| match amount {
        Some(amount) => format!("has a {what} of {}", amount.exact()),
        None => format!("has no {what}"),
    };
    for name in ["min", "max", "maxLimitRequestRatio"] {
        let Some(bound) = item.dig(&[name, resource]) else { continue };
        let Ok(amount) = Quantity::of(bound) else { continue };
        let is_set = |size: Option<Quantity>| size > Some(Quantity::ZERO);
        let (section, fact) = match name {
            "min" if request < Some(amount) => ("requests", has(request, "request")),
            "min" if limit.is_some_and(|limit| limit < amount) => ("limits", has(limit, "limit")),
            "max" if limit.is_none_or(|limit| limit > amount) => ("limits", has(limit, "limit")),
            "max" if request > Some(amount) => ("requests", has(request, "request")),
            "min" | "max" => continue,
            _ if !is_set(request) => ("requests", has(request, "request")),
            _ if !is_set(limit) => ("limits", has(limit, "limit")),
            // This is `limit / request > ratio`, without a division. The ratio is in thousandths.
            _ if limit?.millis().saturating_mul(1000) > request?.millis().saturating_mul(amount.millis()) => {
                ("limits", format!("{} and {}", has(request, "request"), has(limit, "limit")))
            }
            _ => continue,
        };
        return Some(Breach {
            bound,
            section,
            problem: format!("{fact}, where the LimitRange's {name} is {}", bound.text()),
        });
    }
    None
}
