//! The Pod Security level that an inventory makes the default of every namespace.

use super::playbook::PLAYBOOK;
use crate::model::{DefaultPodSecurity, Lookup, SecurityLevel, Settings};

/// `None` if there is no default, or if it depends on an unknown value.
pub fn default_of(settings: &dyn Settings) -> Option<DefaultPodSecurity> {
    let names = &PLAYBOOK.pod_security;
    let is_on = |name: &String| {
        settings.lookup(name, false).defined().is_some_and(|defined| settings.is_on(name, defined.value.node()))
    };
    if !names.switches.iter().all(is_on)
        || !words(settings, &names.plugins, &[])?.iter().any(|plugin| plugin == "PodSecurity")
    {
        return None;
    }
    Some(DefaultPodSecurity {
        level: SecurityLevel::parse(words(settings, &names.level.name, &names.level.default)?.first()?)?,
        exempt_namespaces: words(settings, &names.namespaces.name, &names.namespaces.default)?,
        exempt_runtime_classes: words(settings, &names.runtime_classes.name, &names.runtime_classes.default)?,
        settings: vec![names.namespaces.name.clone(), names.level.name.clone()],
    })
}

fn words(settings: &dyn Settings, name: &str, default: &[String]) -> Option<Vec<String>> {
    match settings.lookup(name, false) {
        Lookup::Unset => Some(default.to_vec()),
        Lookup::Set(defined) if defined.unknown_part.is_none() => {
            let value = defined.value.node();
            let items = value.items().map(|item| item.text());
            Some(value.as_str().into_iter().chain(items).map(str::to_owned).collect())
        }
        Lookup::Set(_) | Lookup::Unknown(_) => None,
    }
}
