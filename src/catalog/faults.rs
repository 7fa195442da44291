//! The shape of a distribution's `faults.toml`: the settings that it refuses, or that leave an addon
//! not working.

use serde::Deserialize;
use serde_json::Value;

use super::Lifetime;
use crate::catalog::Version;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFaults {
    /// What happens to a cluster whose source is refused.
    pub refusal: String,
    /// The upstream file that limits the versions of Kubernetes.
    pub kubernetes_source: String,
    /// Versions that a release can install, though they are newer than its default.
    #[serde(default)]
    pub also_installs: Vec<FurtherKubernetes>,
    /// A release x.y.N also installs Kubernetes x.(y+1).M, where M is below N.
    #[serde(default)]
    pub compares_patch_numbers: bool,
    /// The first that applies counts. A name that is not here has the default of `addons.toml`.
    pub defaults: Vec<AssumedValue>,
    pub fault: Vec<KnownFault>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FurtherKubernetes {
    pub kubernetes: Version,
    pub releases: Lifetime,
}

/// The value of a setting that the source leaves out, or of a name that only the checks use.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AssumedValue {
    pub name: String,
    /// A literal, `${NAME}` for the value of another name, or `{ address = 10, of = NAME }` for the
    /// tenth address of a range.
    pub value: Value,
    #[serde(default)]
    pub when: Vec<Check>,
    #[serde(default)]
    pub releases: Lifetime,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFault {
    #[serde(default)]
    pub rule: FaultRule,
    #[serde(default)]
    pub releases: Lifetime,
    /// The fault applies if all of these hold. It is reported on the first of their settings that
    /// the source has.
    pub when: Vec<Check>,
    /// `{}` stands for the value of the first check. If that is `is not`, both texts may be left out.
    pub problem: Option<String>,
    pub help: Option<String>,
    /// Left out for a refusal.
    pub effect: Option<String>,
    /// It rests on users' reports and not on upstream's source, and so is only a warning.
    #[serde(default)]
    pub is_from_reports: bool,
    /// The upstream file or issue that shows it.
    pub source: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultRule {
    #[default]
    RefusedSetting,
    IncompatibleSettings,
    DnsMismatch,
}

/// A sentence such as `dns_mode is not coredns|none`: a name, a phrase of [`PHRASES`], and an operand.
/// A name alone means that it is on. For a list, a check holds if it does for any item.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Check {
    pub name: String,
    pub operator: Operator,
    pub operand: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    On,
    Off,
    Set,
    Unset,
    OneOf,
    /// It has a value, and that is none of these.
    NoneOf,
    Matches,
    DoesNotMatch,
    VersionBelow,
    NumberAbove,
    Boolean,
    NoBoolean,
    NoAddress,
    NoRange,
    /// The operand of these three is another name.
    Outside,
    Overlaps,
    DiffersFrom,
}

/// A phrase comes before any that it starts with.
const PHRASES: [(&str, Operator); 16] = [
    (" is off", Operator::Off),
    (" is set", Operator::Set),
    (" is unset", Operator::Unset),
    (" is a boolean", Operator::Boolean),
    (" is no boolean", Operator::NoBoolean),
    (" is no address", Operator::NoAddress),
    (" is no range", Operator::NoRange),
    (" is older than ", Operator::VersionBelow),
    (" is above ", Operator::NumberAbove),
    (" is outside ", Operator::Outside),
    (" is not ", Operator::NoneOf),
    (" is ", Operator::OneOf),
    (" matches ", Operator::Matches),
    (" does not match ", Operator::DoesNotMatch),
    (" overlaps ", Operator::Overlaps),
    (" differs from ", Operator::DiffersFrom),
];

impl From<String> for Check {
    fn from(text: String) -> Self {
        for (phrase, operator) in PHRASES {
            if let Some((name, operand)) = text.split_once(phrase) {
                return Self { name: name.to_owned(), operator, operand: operand.to_owned() };
            }
        }
        Self { name: text, operator: Operator::On, operand: String::new() }
    }
}

impl Check {
    /// The values, or the patterns with `*`, that the operand lists.
    pub fn choices(&self) -> impl Iterator<Item = &str> + Clone {
        self.operand.split('|')
    }

    /// The names whose values it reads.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let compares_two = matches!(self.operator, Operator::Outside | Operator::Overlaps | Operator::DiffersFrom);
        [self.name.as_str()].into_iter().chain(compares_two.then_some(self.operand.as_str()))
    }
}

impl KnownFaults {
    /// Whether the value is outside the choices that some fault lists for this setting.
    pub fn rule_out(&self, setting: &str, value: &str) -> bool {
        let mut checks = self.fault.iter().filter_map(|fault| fault.when.first());
        checks.any(|check| {
            check.name == setting && check.operator == Operator::NoneOf && check.choices().all(|choice| choice != value)
        })
    }
}
