//! Where a value comes from, or why it is unknown.

use serde::Serialize;

use crate::base::text::{Place, placeholder};
use crate::yaml::Located;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// A line of the spec or inventory.
    Source(Place),
    /// The distribution or Kubernetes gives it without being asked.
    #[default]
    Default,
    Render(Place),
    /// A dump of the live cluster.
    Live(Place),
    Unknown(Box<Unknown>),
}

impl Origin {
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Source(place) | Self::Render(place) | Self::Live(place) => Some(place),
            Self::Default | Self::Unknown(_) => None,
        }
    }

    pub fn source_line(&self) -> Option<&Place> {
        if let Self::Source(place) = self { Some(place) } else { None }
    }
}

/// A value that cannot be read offline. It raises no error, and the summary counts it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unknown {
    /// A setting's name, or words such as "the label `pool`".
    pub what: String,
    pub reason: UnknownReason,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnknownReason {
    Jinja,
    Encrypted,
    /// The place is a file that may or may not define the value.
    EncryptedFile,
    Placeholder,
    /// A template sets it under a condition, or may fill it in.
    Template,
    /// The render was given a value on the command line.
    ExtraVariable,
}

impl UnknownReason {
    /// Ends the sentence "The value ...".
    pub fn described(self) -> &'static str {
        match self {
            Self::Jinja => "holds Jinja",
            Self::Encrypted => "is encrypted",
            Self::EncryptedFile => "may be in a file that is encrypted or unreadable",
            Self::Placeholder => "holds a placeholder",
            Self::Template => "hangs on a template's logic",
            Self::ExtraVariable => "was given to the render with -e",
        }
    }
}

impl Unknown {
    pub fn new(what: impl Into<String>, reason: UnknownReason, place: Place) -> Self {
        Self { what: what.into(), reason, place }
    }

    /// The line that defines the value, if one is known to.
    pub fn definition(&self) -> Option<&Place> {
        match self.reason {
            UnknownReason::EncryptedFile | UnknownReason::ExtraVariable => None,
            _ => Some(&self.place),
        }
    }

    /// For a part of a template that is unknown, or that it may add to.
    pub fn in_template(what: impl Into<String>, part: &Located) -> Self {
        let text = part.node().text();
        let reason = if placeholder::is_encrypted(text) {
            UnknownReason::Encrypted
        } else if placeholder::is_in(text) {
            UnknownReason::Placeholder
        } else {
            UnknownReason::Template
        };
        Self::new(what, reason, part.place())
    }
}
