//! Works out the checks of a distribution's `faults.toml` for one cluster.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;
use wildmatch::WildMatch;

use super::{Lookup, State, Switches};
use crate::base::text::{Place, placeholder};
use crate::catalog::{Check, KnownFaults, Operator, Release, Switch, parameter_in, scalar_text};
use crate::yaml::{Kind, Node};

#[derive(Clone, Copy)]
pub struct Checker<'a> {
    pub switches: Switches<'a>,
    pub faults: &'static KnownFaults,
}

/// A value for which a check holds.
#[derive(Default)]
pub struct Match {
    pub text: String,
    /// `None` for a default.
    pub place: Option<Place>,
}

impl<'a> Checker<'a> {
    pub fn new(switches: Switches<'a>) -> Option<Self> {
        Some(Self { switches, faults: switches.settings.catalog().faults()? })
    }

    pub fn for_release(self, release: Release) -> Self {
        Self { switches: self.switches.for_release(release), ..self }
    }

    /// A check of an unknown value never holds, so nothing is reported on a guess.
    pub fn all_hold(&self, checks: &[Check]) -> bool {
        checks.iter().all(|check| self.find_match(check).is_some())
    }

    /// `None` where it is unknown or has no plain value.
    pub fn text(&self, name: &str) -> Option<String> {
        self.state(name).text().filter(|text| !text.is_empty())
    }

    pub fn state(&self, name: &str) -> State {
        let state = self.switches.state(name);
        if !matches!(state, State::Implied(_)) {
            return state;
        }
        let defaults = self.faults.defaults.iter().filter(|default| default.name == name);
        for default in defaults.filter(|default| default.releases.contains(self.switches.release)) {
            if default.when.iter().any(|check| matches!(self.state(&check.name), State::Unknown)) {
                return State::Unknown;
            }
            if self.all_hold(&default.when) {
                return self.resolve(&default.value);
            }
        }
        state
    }

    fn resolve(&self, default: &Value) -> State {
        if let Some(other) = default.as_str().and_then(parameter_in) {
            return self.state(other);
        }
        let Some((number, range)) = default["address"].as_u64().zip(default["of"].as_str()) else {
            return State::Implied(default.clone());
        };
        let range = self.text(range).and_then(|text| text.parse::<IpNet>().ok());
        let address = range.and_then(|range| range.hosts().find(|address| *address > range.network()));
        let nth = address.map(|first| match first {
            IpAddr::V4(first) => IpAddr::V4(first.to_bits().wrapping_add(number as u32 - 1).into()),
            IpAddr::V6(first) => IpAddr::V6(first.to_bits().wrapping_add(u128::from(number) - 1).into()),
        });
        nth.map_or(State::Unknown, |address| State::Implied(address.to_string().into()))
    }

    pub fn find_match(&self, check: &Check) -> Option<Match> {
        let whole = |holds: bool| holds.then(Match::default);
        match (check.operator, self.state(&check.name)) {
            (_, State::Unknown) => None,
            // "Unset" is not certain for a secret, which may be defined in an encrypted file.
            (Operator::Unset, State::Implied(_)) => {
                whole(matches!(self.switches.settings.lookup(&check.name, false), Lookup::Unset))
            }
            (Operator::On | Operator::Off, State::Implied(value)) => {
                whole((value == true) == (check.operator == Operator::On))
            }
            (Operator::Set | Operator::Boolean | Operator::NoBoolean, State::Implied(_)) => None,
            (_, State::Implied(value)) => {
                let text = scalar_text(&value).filter(|text| self.holds_for(check, text))?;
                Some(Match { text, place: None })
            }
            (_, State::Written(defined)) => {
                let node = self.matching_part(check, defined.value.node())?;
                Some(Match { text: node.text().to_owned(), place: Some(defined.value.place_of(node)) })
            }
        }
    }

    fn matching_part<'n>(&self, check: &Check, value: Node<'n>) -> Option<Node<'n>> {
        let is_blank = || value.is_null() || value.as_str() == Some("");
        let is_on = || self.switches.settings.is_on(&check.name, value);
        let holds = match check.operator {
            Operator::On => is_on(),
            Operator::Off => !is_on(),
            Operator::Set => !is_blank(),
            // An empty map is a section that is present, as in `amazonvpc: {}`.
            Operator::Unset => is_blank() || (value.is_empty() && !value.is_map()),
            Operator::Boolean => value.kind() == Kind::Bool,
            Operator::NoBoolean => value.kind() != Kind::Bool,
            // A choice may be made by a section of that name.
            Operator::OneOf | Operator::NoneOf if value.is_map() => {
                let choices = Switch::OneOf(check.choices().map(str::to_owned).collect());
                self.switches.meets_switch(&check.name, &choices) == Some(check.operator == Operator::OneOf)
            }
            _ => {
                let is_known_value = |part: &Node<'_>| part.kind().is_scalar() && !part.is_key() && !part.is_null();
                let is_uncertain = |part: &Node<'_>| part.is_unknown() || placeholder::is_in(part.text());
                let mut values = value.subtree().filter(is_known_value).filter(|part| !is_uncertain(part));
                return values.find(|part| self.holds_for(check, part.text()));
            }
        };
        holds.then_some(value)
    }

    fn holds_for(&self, check: &Check, text: &str) -> bool {
        let is_listed = || check.choices().any(|choice| choice == text);
        let fits_pattern = || check.choices().any(|pattern| WildMatch::new(pattern).matches(text));
        let ranges = || range_of(text).zip(range_of(&self.text(&check.operand)?));
        !text.is_empty()
            && match check.operator {
                Operator::OneOf => is_listed(),
                Operator::NoneOf => !is_listed(),
                Operator::Matches => fits_pattern(),
                Operator::DoesNotMatch => !fits_pattern(),
                Operator::VersionBelow => numbers_in(text).zip(numbers_in(&check.operand)).is_some_and(|(a, b)| a < b),
                Operator::NumberAbove => {
                    text.parse::<i64>().ok().zip(check.operand.parse().ok()).is_some_and(|(a, b)| a > b)
                }
                Operator::NoAddress => text.parse::<IpAddr>().is_err(),
                Operator::NoRange => text.parse::<IpNet>().is_err(),
                Operator::Outside => ranges().is_some_and(|(inner, outer)| !outer.contains(&inner)),
                Operator::Overlaps => ranges().is_some_and(|(a, b)| a.contains(&b) || b.contains(&a)),
                Operator::DiffersFrom => match self.state(&check.operand) {
                    State::Unknown => false,
                    other => other.text().as_deref() != Some(text),
                },
                _ => false,
            }
    }
}

/// Parses a CIDR range. A bare address counts as a range with one address.
fn range_of(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

/// The parts of a version such as `v1.16.5`, in the order in which they compare.
fn numbers_in(version: &str) -> Option<Vec<u32>> {
    let core = version.trim_start_matches('v').split(['-', '+']).next()?;
    core.split('.').map(|number| number.parse().ok()).collect()
}
