//! What addonlint could not read. No result about a cluster covers what is listed here.

use crate::base::text::Place;
use crate::base::text::opaque::Opaque;
use crate::catalog::Program;
use crate::kube::ObjectId;
use crate::yaml::Cause;

/// A file, or a part of one, that evidently defines a cluster or an addon.
#[derive(Clone, Debug)]
pub struct Unread {
    pub place: Place,
    pub cause: UnreadCause,
    /// What would let addonlint read it. That differs by distribution, so it is given here.
    pub help: String,
    /// The object that stands for what was not read, if there is one, and the path of its field.
    pub object: Option<(ObjectId, String)>,
    /// The `[[helm]]` entry that would let `--render` check it.
    pub config_entry: Option<String>,
}

#[derive(Clone, Debug)]
pub enum UnreadCause {
    /// Lines that are conditional, repeated or filled in.
    TemplateLogic,
    Program(&'static Program),
    Opaque(Opaque),
    /// The source names a manifest, and no file was found at that path.
    MissingManifest,
    /// The name of a chart that an object installs.
    Chart(String),
    /// An operator makes these pods of the object.
    OperatorPods(&'static str),
    /// `--render` would have had to run or fetch something that it does not. This says what, and why.
    NotRendered(String),
    UnknownKind {
        distribution: &'static str,
        kind: String,
    },
    InventoryTemplate,
    InventoryScript,
    InventoryPlugin,
    InventoryEncrypted,
    /// The parser's message.
    InventorySyntax(String),
    /// A part that Ansible passes over, with the parser's message.
    InventoryPart(String),
    /// There are variables, and no inventory file for them.
    NoHosts,
    /// Only a comparison gives these two. The file bears on a cluster, though nothing reads it.
    Changed {
        is_removed: bool,
    },
    NotCheckedOut,
}

impl Unread {
    pub fn new(place: &Place, cause: UnreadCause, help: impl Into<String>) -> Self {
        Self { place: place.clone(), cause, help: help.into(), object: None, config_entry: None }
    }
}

impl UnreadCause {
    /// As JSON and scripts see it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::TemplateLogic | Self::InventoryTemplate => "template",
            Self::Program(_) | Self::InventoryScript | Self::InventoryPlugin => "program",
            Self::Chart(_) => "chart",
            Self::OperatorPods(_) => "operator",
            Self::NotRendered(_) => "render",
            Self::InventoryEncrypted | Self::Opaque(Opaque::Encrypted(_)) => "encrypted",
            Self::Opaque(Opaque::LfsPointer) => "lfs-pointer",
            Self::MissingManifest | Self::NotCheckedOut => "missing",
            Self::Changed { .. } => "changed",
            Self::UnknownKind { .. } | Self::InventorySyntax(_) | Self::InventoryPart(_) => "malformed",
            Self::NoHosts => "no-hosts",
        }
    }
}

/// Text that should have held an object, and gave none.
#[derive(Clone, Debug)]
pub struct Malformed {
    pub place: Place,
    pub cause: MalformedCause,
    /// The name of the object that it seems to hold.
    pub name: Option<String>,
    /// The settings whose values are known to break this rendered file.
    pub broken_by: Vec<BreakingValue>,
    /// Failing those, the settings whose unknown values may break it, each with its line.
    pub suspects: Vec<(String, Place)>,
}

#[derive(Clone, Debug)]
pub enum MalformedCause {
    Syntax(Cause),
    /// Valid YAML that is no Kubernetes object.
    NoObject {
        problem: String,
        help: &'static str,
    },
    /// Text after the end of its document.
    Trailing,
}

impl Malformed {
    pub fn new(place: Place, cause: MalformedCause, name: Option<String>) -> Self {
        Self { place, cause, name, broken_by: Vec::new(), suspects: Vec::new() }
    }
}

/// A setting's value with which the distribution's template writes invalid YAML.
#[derive(Clone, Debug)]
pub struct BreakingValue {
    pub setting: String,
    pub place: Place,
    pub distribution: &'static str,
    pub breakage: Breakage,
}

#[derive(Clone, Copy, Debug)]
pub enum Breakage {
    EmptyTolerations,
    SelectorAsText,
    UnquotedText,
}

impl Malformed {
    /// What a list of unread places calls it.
    pub const CAUSE: &str = "malformed";
}
