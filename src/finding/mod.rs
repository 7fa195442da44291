//! Findings as plain data. They own all that any output needs.

mod violation;

use std::fmt::{self, Display, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::base::words::{code, list, sentence};
use crate::kube::{ObjectId, Quantity};
use crate::yaml::edit::Change;
use crate::yaml::{Dialect, FieldPath, Located, Step};

pub use self::violation::{RelatedSetting, Suggestion, Violation};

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

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Arc<str>,
    pub level: Level,
    /// Whether `kubectl apply` would refuse the input.
    pub rejected: bool,
    /// It stops a rollout or an addon, rather than making one run less well.
    pub causes_outage: bool,
    /// Its place is where the fault was seen.
    pub diagnostic: Diagnostic,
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
    /// Whether the other side of a comparison lacks it. `None` with no base.
    pub is_new: Option<bool>,
    /// Further lines that have a part in it, likeliest first. Filled only with a base.
    pub causes: Vec<Place>,
}

#[derive(Clone, Debug)]
pub struct Related {
    pub place: Place,
    pub label: String,
}

/// The way from a finding to the cluster's source.
#[derive(Clone, Debug, Default)]
pub struct Remedy {
    pub settings: Vec<String>,
    /// The line to edit.
    pub source: Option<Place>,
    /// The line of the addon's setting, where a node's label or taint is the line to edit.
    pub setting_line: Option<Place>,
    /// Why there is no setting or no line, or what else to know of them.
    pub note: Option<String>,
    pub snippet: Option<Snippet>,
    /// The requests that the snippet adds, by resource. A mere starting point is not among them.
    pub requests: Vec<(String, Quantity)>,
    pub fix: Fix,
    /// The distribution or the chart writes the field, and has no setting for it.
    pub is_up_to_installer: bool,
    /// The names of the other clusters with the same finding, once an output has merged them.
    pub same_in: Option<String>,
}

/// Lines to write, and the file to put them in.
#[derive(Clone, Debug)]
pub struct Snippet {
    pub file: String,
    pub text: String,
    pub kind: SnippetKind,
    /// Where its amounts are from.
    pub credit: Option<String>,
}

impl Snippet {
    pub fn for_config(text: String) -> Self {
        Self { file: "addonlint.toml".to_owned(), text, kind: SnippetKind::Config, credit: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SnippetKind {
    /// YAML for the spec, the inventory or a values file.
    Setting,
    /// YAML for the container at fault.
    Container,
    /// Tables for the config.
    Config,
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
    pub at: EditPoint,
    pub change: Change,
}

/// A value in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EditPoint {
    pub target: Target,
    pub path: FieldPath,
}

impl EditPoint {
    /// The path starts from the document, which may be a List around the object.
    pub fn in_manifest(value: &Located) -> Self {
        Self { target: Target::Yaml(value.start.clone(), Dialect::Kubectl), path: value.path() }
    }

    /// A part of the value.
    pub fn join(self, steps: &[Step]) -> Self {
        Self { path: self.path.join(steps), ..self }
    }
}

/// The text in which an edit's path is followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The YAML document that starts there. A file that does not exist is created.
    Yaml(Place, Dialect),
    /// The `name=value` of an INI inventory that starts there.
    Ini(Place),
}

impl Target {
    pub fn start(&self) -> &Place {
        let (Self::Yaml(start, _) | Self::Ini(start)) = self;
        start
    }
}

/// A fault that lies in no Kubernetes object, but in a cluster's source or in a whole file.
#[derive(Clone, Debug)]
pub struct SourceFault {
    pub diagnostic: Diagnostic,
    /// The object that it bears on, if any.
    pub object: Option<ObjectId>,
    /// What a baseline knows it by, such as a variable's name.
    pub field: String,
    pub rejected: bool,
    /// It stops an addon or the cluster, though nothing is rejected.
    pub causes_outage: bool,
    /// The highest level that this one may have.
    pub ceiling: Level,
    pub related: Vec<Related>,
    pub remedy: Remedy,
}

impl SourceFault {
    pub fn new(field: impl Into<String>, diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic,
            object: None,
            field: field.into(),
            rejected: false,
            causes_outage: false,
            ceiling: Level::Error,
            related: Vec::new(),
            remedy: Remedy::default(),
        }
    }

    /// A fault at the very line that defines `setting`.
    pub fn in_setting(setting: &str, diagnostic: Diagnostic) -> Self {
        let mut fault = Self::new(setting, diagnostic);
        fault.remedy.settings = vec![setting.to_owned()];
        fault.remedy.source = Some(fault.diagnostic.place.clone());
        fault
    }

    pub fn related(mut self, place: &Place, label: &str) -> Self {
        self.related.push(Related { place: place.clone(), label: label.to_owned() });
        self
    }
}

/// The ids of the rules that code outside them must know.
pub mod rule_id {
    pub const INVALID_YAML: &str = "invalid-yaml";
    pub const OVERCOMMITTED_NODE: &str = "overcommitted-node";
    pub const PORT_CONFLICT: &str = "port-conflict";
    pub const UNCHECKED_INPUT: &str = "unchecked-input";
}

impl Finding {
    pub fn of_source(rule: &Arc<str>, level: Level, fault: SourceFault) -> Self {
        Self {
            rule: Arc::clone(rule),
            level: level.min(fault.ceiling),
            rejected: fault.rejected,
            causes_outage: fault.rejected || fault.causes_outage,
            diagnostic: fault.diagnostic,
            related: fault.related,
            cluster: None,
            object: fault.object,
            container: None,
            field: fault.field,
            parts: Vec::new(),
            remedy: fault.remedy,
            is_new: None,
            causes: Vec::new(),
        }
    }

    pub fn edits(&self) -> &[Edit] {
        if let Fix::Edits(edits) = &self.remedy.fix { edits } else { &[] }
    }

    /// Moves each place in generated text to the user's line behind it. Such text cannot be edited.
    pub fn point_at_written_lines(&mut self) {
        let related = self.related.iter_mut().map(|related| &mut related.place);
        let lines = [&mut self.diagnostic.place]
            .into_iter()
            .chain(&mut self.remedy.source)
            .chain(&mut self.remedy.setting_line);
        for place in lines.chain(related).chain(&mut self.causes).filter(|place| place.is_generated()) {
            *place = place.as_written();
        }
        if self.edits().iter().any(|edit| edit.at.target.start().is_generated()) {
            self.remedy.fix = Fix::Refused("it is filled in from a template, so make the change there".to_owned());
        }
    }

    pub fn is_old(&self) -> bool {
        self.is_new == Some(false)
    }

    /// Where the fault was seen.
    pub fn place(&self) -> &Place {
        &self.diagnostic.place
    }

    /// The line to edit, where that is not where the fault was seen.
    pub fn source_elsewhere(&self) -> Option<&Place> {
        self.remedy.source.as_ref().filter(|source| source.sort_key() != self.place().sort_key())
    }

    /// The addon and container, then the problem. File names are long, so this comes first.
    pub fn headline(&self) -> String {
        let problem = &self.diagnostic.problem;
        match (self.object.as_ref().map(ObjectId::name), &self.container) {
            (Some(name), Some(container)) => format!("{name}, container {container}: {problem}"),
            (Some(name), None) => format!("{name}: {problem}"),
            (None, _) => problem.clone(),
        }
    }

    pub fn settings_advice(&self) -> Option<String> {
        let settings = &self.remedy.settings;
        if settings.is_empty() {
            return None;
        }
        let noun = if settings.len() == 1 { "setting is" } else { "settings are" };
        Some(format!("the {noun} {}", list(settings.iter().map(|name| code(name)), "and")))
    }

    /// The whole finding as one paragraph.
    pub fn message(&self) -> String {
        let mut message = self.headline();
        if !message.ends_with(['.', '?', '!']) {
            message.push('.');
        }
        for clause in self.diagnostic.effect.iter().cloned().chain(self.advice()) {
            _ = write!(message, " {}", sentence(&clause));
        }
        message
    }

    /// The clauses that say how to fix it.
    pub fn advice(&self) -> impl Iterator<Item = String> {
        let credit = self.credit().map(str::to_owned);
        [self.diagnostic.help.clone(), self.settings_advice(), self.remedy.note.clone(), credit, self.other_clusters()]
            .into_iter()
            .flatten()
    }

    pub fn other_clusters(&self) -> Option<String> {
        self.remedy.same_in.as_ref().map(|names| format!("the same in {names}"))
    }

    pub fn credit(&self) -> Option<&str> {
        self.remedy.snippet.as_ref()?.credit.as_deref()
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

    /// The lines that an exemption or an ignore comment may name.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        std::iter::once(self.place()).chain(&self.remedy.source).chain(&self.remedy.setting_line)
    }

    pub fn sort_key(&self) -> impl Ord {
        (self.place().sort_key(), &self.rule, &self.cluster, &self.object, &self.field, &self.diagnostic.problem)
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
        const FINGERPRINT_BYTES: usize = 16;
        let mut hex = String::new();
        for byte in &Sha256::digest(parts.join("\0"))[..FINGERPRINT_BYTES] {
            _ = write!(hex, "{byte:02x}");
        }
        hex
    }
}
