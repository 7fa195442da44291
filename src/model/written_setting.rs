//! What a distribution does with a setting that does not come out as it was written. Only the
//! distribution can tell, so it records the fact, and a rule reports it.

use std::path::PathBuf;

use crate::base::text::Place;
use crate::catalog::Release;
use crate::finding::{Edit, EditPoint, Fix};
use crate::yaml::Kind;
use crate::yaml::edit::Change;

#[derive(Clone, Debug)]
pub struct WrittenSetting<Outcome> {
    pub place: Place,
    /// The variable, or the path of the field.
    pub name: String,
    /// Identifies it in a baseline, and distinguishes the labels or taints of one setting.
    pub identity: String,
    /// Where `fix` finds it, if it can be edited.
    pub edit_point: Option<EditPoint>,
    pub outcome: Outcome,
}

/// Why a node does not get a label or taint as it was written.
#[derive(Clone, Debug)]
pub enum NodeSettingOutcome {
    /// `section` holds all labels, or all taints.
    WrongType {
        section: String,
        found: Kind,
        wanted: Kind,
    },
    /// These two say what the API server objects to.
    InvalidLabel(String),
    InvalidTaint(String),
    /// The distribution refuses a value that is no string.
    LabelIsNoString {
        key: String,
        found: Kind,
        written: String,
    },
    /// The distribution prints a value that is no string in its own way.
    LabelIsReprinted {
        key: String,
        written: String,
        printed: String,
    },
    ReplacedBy(Place),
    /// The kubelet may not give its own node a label with this key.
    ForbiddenToKubelet(String),
    /// The kubelet cannot parse it. This says why.
    InvalidKubeletFlag(String),
    /// The node has another taint with this key and effect.
    RepeatedTaint(String),
    /// This host is only in groups with old names.
    HostOutsideCluster(String),
}

/// Why a variable does not do what it seems to.
#[derive(Clone, Debug)]
pub enum VariableOutcome {
    /// Ansible reads this other file or directory instead of the whole file.
    FileIsHiddenBy(PathBuf),
    RenamedTo(&'static str),
    Misspelt {
        meant: &'static str,
    },
    Retired {
        because: &'static str,
        instead: &'static [String],
    },
    /// The host whose variables fill in the addons' templates does not have it.
    NotSeenBy(String),
    /// The release in use has no task or template that reads it. These releases have one.
    NotRead(Vec<Release>),
    /// A key of a map that no template reads, and the keys that are read beside it.
    KeyNotRead {
        path: String,
        known: Vec<&'static str>,
    },
    /// A patch of this type replaces the list of containers, and gives them no image.
    PatchDropsImage {
        pod: String,
    },
    /// A switch holds this text, and any text counts as true.
    TextIsTrue(String),
    UnknownPatchTarget {
        target: String,
        targets: &'static [String],
    },
    UnknownPatchField {
        field: String,
        known: &'static [&'static str],
    },
    UnknownPatchContainer {
        pod: String,
        container: String,
    },
}

impl<Outcome> WrittenSetting<Outcome> {
    pub fn new(place: Place, name: &str, outcome: Outcome) -> Self {
        Self { place, name: name.to_owned(), identity: name.to_owned(), edit_point: None, outcome }
    }

    pub fn fix(&self, change: Change) -> Fix {
        self.edit_point.clone().map_or(Fix::None, |at| Fix::Edits(vec![Edit { at, change }]))
    }
}
