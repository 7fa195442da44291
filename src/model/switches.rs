//! The catalog's conditions and parameters, worked out for one cluster.

use serde_json::Value;

use super::{Defined, Description, Lookup, Settings, Traits, UnknownReason};
use crate::catalog::{
    Condition, Derived, Release, ReleaseInUse, Switch, Version, WorkloadEntry, parameter_in, scalar_text,
};
use crate::yaml::Node;

const AT_LEAST: &str = "kubernetes >= ";

#[derive(Clone, Copy)]
pub struct Switches<'a> {
    pub settings: &'a dyn Settings,
    pub derived: &'static Derived,
    pub release: Release,
    kubernetes: Option<Version>,
    traits: &'a Traits,
    ignores_unknowns: bool,
}

/// What a switch or a parameter is.
pub enum State {
    Written(Defined),
    /// Its default, or what follows from the cluster. Null if there is neither.
    Implied(Value),
    Unknown,
}

impl<'a> Switches<'a> {
    /// `None` for a distribution that installs nothing.
    pub fn new(settings: &'a dyn Settings, description: &'a Description) -> Option<Self> {
        Self::of(settings, description.release?, description.kubernetes, &description.traits)
    }

    pub(super) fn of(
        settings: &'a dyn Settings,
        in_use: ReleaseInUse,
        kubernetes: Option<Version>,
        traits: &'a Traits,
    ) -> Option<Self> {
        let derived = settings.catalog().derived()?;
        Some(Self { settings, derived, release: in_use.checked_as, kubernetes, traits, ignores_unknowns: false })
    }

    pub fn for_release(self, release: Release) -> Self {
        Self { release, ..self }
    }

    /// Takes each unknown value as unset.
    pub fn ignoring_unknowns(self) -> Self {
        Self { ignores_unknowns: true, ..self }
    }

    /// Whether the user can set it, rather than it following from the cluster.
    pub fn is_setting(&self, name: &str) -> bool {
        !name.starts_with(AT_LEAST) && !self.traits.contains_key(name)
    }

    pub fn installs(&self, entry: &WorkloadEntry) -> Option<bool> {
        let installations = entry.installed.iter().filter(|installation| installation.releases.contains(self.release));
        self.meets_any(installations.map(|installation| &installation.when))
    }

    /// Whether the cluster meets the condition. `None` if that depends on an unknown value.
    pub fn meets(&self, condition: &Condition) -> Option<bool> {
        let mut answer = Some(true);
        for (name, wanted) in condition {
            match self.meets_switch(name, wanted) {
                Some(true) => {}
                Some(false) => return Some(false),
                None => answer = None,
            }
        }
        answer
    }

    pub fn meets_any<'c>(&self, conditions: impl Iterator<Item = &'c Condition>) -> Option<bool> {
        let mut answer = Some(false);
        for condition in conditions {
            match self.meets(condition) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => answer = None,
            }
        }
        answer
    }

    pub fn meets_switch(&self, name: &str, wanted: &Switch) -> Option<bool> {
        match (self.state(name), wanted) {
            (State::Unknown, _) => None,
            (State::Written(defined), Switch::Is(on)) => Some(self.settings.is_on(name, defined.value.node()) == *on),
            (State::Implied(value), Switch::Is(on)) => Some((value == true) == *on),
            (state, Switch::OneOf(choices)) => state.is_one_of(choices),
            (state, Switch::NoneOf { not }) => state.is_one_of(not).map(|is_listed| !is_listed),
        }
    }

    pub fn state(&self, name: &str) -> State {
        if let Some(bound) = name.strip_prefix(AT_LEAST) {
            let kubernetes = self.kubernetes;
            return State::Implied((kubernetes.is_none() || kubernetes >= Version::parse(bound)).into());
        }
        if let Some(value) = self.traits.get(name) {
            return State::Implied(value.clone());
        }
        match self.settings.lookup(name, false) {
            Lookup::Set(defined) => State::Written(defined),
            // Assume that an encrypted file holds secrets rather than feature flags. Treating every
            // flag as unknown would hide every error.
            Lookup::Unknown(unknown) if unknown.reason != UnknownReason::EncryptedFile && !self.ignores_unknowns => {
                State::Unknown
            }
            Lookup::Unknown(_) | Lookup::Unset => self.default(name),
        }
    }

    fn default(&self, name: &str) -> State {
        for default in self.derived.defaults_of(name).filter(|default| default.releases.contains(self.release)) {
            match (self.meets(&default.when), default.value.as_str().and_then(parameter_in)) {
                (Some(false), _) => {}
                (None, _) => return State::Unknown,
                (Some(true), Some(other)) => return self.state(other),
                (Some(true), None) => return State::Implied(default.value.clone()),
            }
        }
        State::Implied(Value::Null)
    }
}

impl State {
    fn is_one_of(&self, choices: &[String]) -> Option<bool> {
        match self {
            Self::Written(defined) => {
                let value = defined.value.node();
                let is_chosen = choices.iter().any(|choice| is_choice(value, choice));
                if !is_chosen && choices.iter().any(|choice| value.may_gain(choice)) { None } else { Some(is_chosen) }
            }
            Self::Implied(value) => Some(choices.contains(&scalar_text(value).unwrap_or_default())),
            Self::Unknown => None,
        }
    }

    /// `None` where it has no plain value.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Written(defined) => scalar_text(&defined.value.node().to_json()),
            Self::Implied(value) => scalar_text(value),
            Self::Unknown => None,
        }
    }
}

/// A choice is made by its name, or by a section of that name.
fn is_choice(value: Node<'_>, choice: &str) -> bool {
    value.text() == choice || value.entry(choice).is_some_and(|section| !section.is_null() || section.is_unknown())
}
