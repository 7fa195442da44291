//! Findings as plain data. They own all that any output needs.

use std::fmt::{self, Display, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::kube::ObjectId;
use crate::text::{Origin, Place};
use crate::words::{code, list, sentence};
use crate::yaml::edit::Change;
use crate::yaml::{Dialect, FieldPath};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Off,
    Note,
    Warning,
    Error,
}

impl Level {
    /// The levels that a finding can have, worst first.
    pub const REPORTED: [Self; 3] = [Self::Error, Self::Warning, Self::Note];

    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::REPORTED.into_iter().chain([Self::Off]).find(|level| level.name() == name)
    }

    pub fn lowered(self) -> Self {
        if self == Self::Error { Self::Warning } else { self.min(Self::Note) }
    }
}

impl Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What is wrong, what will happen, and how to mend it: clauses with no capital or full stop.
#[derive(Clone, Debug, Default)]
pub struct Wording {
    pub problem: String,
    pub effect: Option<String>,
    pub help: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Arc<str>,
    pub level: Level,
    /// Whether `kubectl apply` would refuse the input.
    pub rejected: bool,
    pub wording: Wording,
    /// Where the fault was seen.
    pub location: Place,
    pub related: Vec<Related>,
    pub cluster: Option<Arc<str>>,
    pub object: Option<ObjectId>,
    pub container: Option<String>,
    /// The field's path in the object, or a variable's name.
    pub field: String,
    /// The parts of the fault, such as the resources that are missing. A baseline accepts only
    /// the parts that it recorded.
    pub parts: Vec<String>,
    pub remedy: Remedy,
}

#[derive(Clone, Debug)]
pub struct Related {
    pub location: Place,
    pub label: String,
}

/// The way from a finding to the kops spec or kubespray inventory.
#[derive(Clone, Debug, Default)]
pub struct Remedy {
    pub settings: Vec<String>,
    /// The line to edit.
    pub source: Option<Place>,
    /// Why there is no setting or no line, or what else to know of them.
    pub note: Option<String>,
    pub snippet: Option<Snippet>,
    pub fix: Fix,
}

/// Lines to write, and the file to put them in.
#[derive(Clone, Debug)]
pub struct Snippet {
    pub file: String,
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub enum Fix {
    /// There is no one right answer.
    #[default]
    None,
    Refused(String),
    Edits(Vec<Edit>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub target: Target,
    pub path: FieldPath,
    pub change: Change,
}

/// The text in which an edit's path is followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The YAML document that starts at the origin. A file that does not exist is created.
    Yaml(Origin, Dialect),
    /// The `name=value` of an INI inventory that starts at the origin.
    Ini(Origin),
}

impl Target {
    pub fn origin(&self) -> &Origin {
        let (Self::Yaml(origin, _) | Self::Ini(origin)) = self;
        origin
    }
}

impl Finding {
    /// A finding about a file, spec or inventory rather than an object.
    pub fn outside_objects(
        rule: &Arc<str>,
        level: Level,
        wording: Wording,
        location: Place,
        field: String,
        remedy: Remedy,
    ) -> Self {
        let (cluster, object, container) = (None, None, None);
        Self {
            rule: Arc::clone(rule),
            level,
            rejected: false,
            wording,
            location,
            related: Vec::new(),
            cluster,
            object,
            container,
            field,
            parts: Vec::new(),
            remedy,
        }
    }

    /// The addon and container, then the problem. File names are long, so this comes first.
    pub fn headline(&self) -> String {
        let problem = &self.wording.problem;
        match (self.object.as_ref().map(ObjectId::name), &self.container) {
            (Some(name), Some(container)) => format!("{name}, container {container}: {problem}"),
            (Some(name), None) => format!("{name}: {problem}"),
            (None, _) => problem.clone(),
        }
    }

    pub fn settings_advice(&self) -> Option<String> {
        let settings = &self.remedy.settings;
        let noun = if settings.len() == 1 { "setting is" } else { "settings are" };
        (!settings.is_empty()).then(|| format!("the {noun} {}", list(settings.iter().map(|name| code(name)), "and")))
    }

    /// The whole finding as one paragraph.
    pub fn message(&self) -> String {
        let mut message = self.headline();
        if !message.ends_with(['.', '?', '!']) {
            message.push('.');
        }
        for clause in
            [&self.wording.effect, &self.wording.help, &self.settings_advice(), &self.remedy.note].into_iter().flatten()
        {
            _ = write!(message, " {}", sentence(clause));
        }
        message
    }

    /// Holds no line and no message, and a file name only where there is no object to name.
    pub fn identity(&self) -> Identity {
        Identity {
            rule: self.rule.to_string(),
            cluster: self.cluster.as_deref().map(str::to_owned),
            object: self.object.as_ref().map(ObjectId::to_string),
            field: self.field.clone(),
        }
    }

    /// Where it was seen, and the line to edit.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        std::iter::once(&self.location).chain(&self.remedy.source)
    }

    pub fn sort_key(&self) -> impl Ord {
        (self.location.sort_key(), &self.rule, &self.cluster, &self.object, &self.field, &self.wording.problem)
    }
}

/// What makes two findings the same one, across moved lines and new renders.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    pub cluster: Option<String>,
    pub object: Option<String>,
    pub rule: String,
    pub field: String,
}

impl Identity {
    pub fn fingerprint(&self) -> String {
        let parts =
            [&self.rule, self.cluster.as_deref().unwrap_or(""), self.object.as_deref().unwrap_or(""), &self.field];
        Sha256::digest(parts.join("\0")).iter().take(16).fold(String::new(), |mut hex, byte| {
            _ = write!(hex, "{byte:02x}");
            hex
        })
    }
}
