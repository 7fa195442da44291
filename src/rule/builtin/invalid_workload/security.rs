//! The security context of a pod, and of each of its containers.

use super::pod::is_true;
use crate::kube::Pod;
use crate::rule::builtin::shared::validator::Validator;
use crate::yaml::Node;

pub fn check(validator: &mut Validator<'_>, pod: Pod<'_>) {
    let owners = pod.containers().map(|container| container.node).chain([pod.spec]);
    for context in owners.filter_map(|owner| owner.get("securityContext")) {
        for id in ["runAsUser", "runAsGroup", "fsGroup"] {
            validator.within(context, id, 0..=i32::MAX.into());
        }
        validator.one_of(context, "fsGroupChangePolicy", &["OnRootMismatch", "Always"]);
        for profile in ["seccompProfile", "appArmorProfile"].iter().filter_map(|field| context.get(field)) {
            validator.required(profile, "type", "this profile");
            validator.one_of(profile, "type", &["RuntimeDefault", "Localhost", "Unconfined"]);
            if profile.str_at(&["type"]) == Some("Localhost") && profile.get("localhostProfile").is_none() {
                validator.required(profile, "localhostProfile", "this profile");
            }
        }
        escalation(validator, context);
    }
}

fn escalation(validator: &mut Validator<'_>, context: Node<'_>) {
    let Some(forbidden) = context.get("allowPrivilegeEscalation").filter(|flag| flag.as_bool() == Some(false)) else {
        return;
    };
    let is_administrator =
        context.items_at(&["capabilities", "add"]).any(|capability| capability.text() == "CAP_SYS_ADMIN");
    if is_true(context, "privileged") || is_administrator {
        validator.refuse(
            forbidden,
            "a privileged container cannot forbid privilege escalation",
            "remove one of the two",
        );
    }
}
