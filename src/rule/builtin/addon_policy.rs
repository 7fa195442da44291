use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::diagnostic::Result;
use crate::base::words::code;
use crate::finding::Level;
use crate::kube::{Container, Pod, Quantity, REQUIRED, Role};
use crate::model::AddonSelector;
use crate::rule::{Found, Meta, Options, Rule, Suggestion, Tier, Violation};
use crate::simulate::Simulation;
use crate::yaml::{FieldPath, Node};

const DOCS: &str = "\
An addon breaks a policy from the config

A `[[policy]]` in `addonlint.toml` can demand a node label, least and greatest requests, and limits. Without one, this rule reports nothing.

A required node affinity meets `node_selector` too, if each of its terms allows only that value.

## Example

```toml
[[policy]]
addon = \"calico-node\"
min_requests = { cpu = \"100m\" }
```";

#[derive(Clone, Debug)]
pub struct Policy {
    pub selector: AddonSelector,
    pub node_selector: BTreeMap<String, String>,
    pub min_requests: BTreeMap<String, Quantity>,
    pub max_requests: BTreeMap<String, Quantity>,
    pub require_limits: Vec<String>,
    /// The values for `fix` to write.
    pub requests: BTreeMap<String, String>,
}

impl Policy {
    fn check(&self, pod: Pod<'_>, found: &mut Vec<Violation>) {
        for (key, value) in self.node_selector.iter().filter(|(key, value)| !is_pinned(pod, key, value)) {
            let field = FieldPath::parse("nodeSelector").key(key);
            let (at, below) = pod.spec.follow(&field.0);
            let violation =
                Violation::new(at, format!("policy requires the node label {}", code(&format!("{key}={value}"))));
            let violation =
                violation.effect("its pods can land on other nodes").help("add the label to its nodeSelector");
            let violation = Violation { below: FieldPath(below.to_vec()), ..violation };
            found.push(
                violation
                    .field(field.clone())
                    .field(FieldPath::parse("affinity"))
                    .suggest(Suggestion::Set(field, value.as_str().into())),
            );
        }
        let running = pod.containers().filter(|container| {
            container.role != Role::Init
                && self.selector.matches_container(container.node.str_at(&["name"]).unwrap_or_default())
        });
        for container in running {
            self.check_container(pod, container, found);
        }
    }

    fn check_container(&self, pod: Pod<'_>, container: Container<'_>, found: &mut Vec<Violation>) {
        let bounds = [
            (&self.min_requests, "below the least", std::cmp::Ordering::Less),
            (&self.max_requests, "above the most", std::cmp::Ordering::Greater),
        ];
        for (bounds, relation, breach) in bounds {
            for (resource, bound) in bounds {
                let Some(request) = container
                    .effective_request(resource)
                    .filter(|request| Quantity::of(*request).is_ok_and(|amount| amount.cmp(bound) == breach))
                else {
                    continue;
                };
                let problem = format!(
                    "the {resource} request {} is {relation} that policy allows, {}",
                    code(request.text()),
                    bound.exact()
                );
                let effect =
                    if breach.is_lt() { "it may starve on a busy node" } else { "it takes room from other pods" };
                let violation =
                    Violation::new(request, problem).effect(effect).help("change the request, or the policy");
                found.push(
                    violation
                        .field(pod.resource_path(container, "requests", resource))
                        .suggest(Suggestion::Requests { accepts_default: false }),
                );
            }
        }
        for resource in self
            .require_limits
            .iter()
            .filter(|resource| container.node.dig(&["resources", "limits", resource]).is_none())
        {
            let violation = Violation::new(container.node, format!("policy requires a {resource} limit"))
                .effect("it can take all that its node has");
            let below = FieldPath::parse("resources.limits").key(resource);
            found.push(Violation {
                below,
                ..violation.help("add the limit").field(pod.resource_path(container, "limits", resource))
            });
        }
    }
}

fn is_pinned(pod: Pod<'_>, key: &str, value: &str) -> bool {
    let allows_only = |expression: Node<'_>| {
        expression.str_at(&["key"]) == Some(key)
            && expression.str_at(&["operator"]) == Some("In")
            && expression.items_at(&["values"]).all(|allowed| allowed.text() == value)
    };
    let terms: Vec<Node<'_>> =
        pod.spec.items_at(&["affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"]).collect();
    pod.spec.str_at(&["nodeSelector", key]) == Some(value)
        || (!terms.is_empty() && terms.iter().all(|term| term.items_at(&["matchExpressions"]).any(allows_only)))
}

pub(super) struct AddonPolicy(pub Vec<Policy>);

impl Rule for AddonPolicy {
    fn meta(&self) -> Meta<'_> {
        Meta { id: "addon-policy", level: Level::Error, tier: Tier::Independent, docs: DOCS }
    }

    fn check_cluster(&self, cluster: &Arc<Simulation>, _: &Arc<Options>, found: &mut Vec<Found>) -> Result<()> {
        for (index, manifest) in cluster.manifests.iter().enumerate() {
            let Some(pod) = manifest.object.addon_pod() else { continue };
            let mut violations = Vec::new();
            for policy in
                self.0.iter().filter(|policy| policy.selector.matches(cluster.name.as_ref(), &manifest.object))
            {
                policy.check(pod, &mut violations);
            }
            let certain = violations
                .into_iter()
                .filter(|violation| !violation.fields.iter().any(|field| manifest.is_in_doubt(field)));
            found.extend(certain.map(|violation| Found::In(index, violation)));
        }
        Ok(())
    }
}
