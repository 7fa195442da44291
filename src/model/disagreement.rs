//! Where a cluster's render, or its real Nodes, differ from its source.

use crate::base::text::Place;
use crate::catalog::Version;
use crate::kube::ObjectId;

#[derive(Clone, Debug)]
pub struct Disagreement {
    /// The setting, label key, taint key or node name that differs.
    pub subject: String,
    pub difference: Difference,
    pub witness: Witness,
    /// `None` where the source has no line for it.
    pub source_line: Option<Place>,
    pub witness_line: Place,
    /// The nodes that show it, for a label or taint.
    pub nodes: Vec<String>,
    /// The first workload that shows it, for a setting.
    pub object: Option<ObjectId>,
}

/// What the source is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Witness {
    Render,
    RealNodes,
}

/// "Extra" is what only the witness has, and "missing" what only the source has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    KubernetesVersion {
        source: Version,
        witness: Version,
    },
    ExtraSetting,
    /// With the witness's value, where that is short enough to show.
    OtherValue(Option<String>),
    /// The subject is the setting that turns the addon off.
    ExtraAddon,
    ExtraNode {
        is_group: bool,
    },
    MissingNode {
        is_group: bool,
    },
    OtherRole {
        is_group: bool,
    },
    OtherLabel {
        source: String,
        witness: String,
    },
    MissingLabel {
        value: String,
    },
    ExtraLabel,
    /// These two hold the taint as `key=value:Effect`.
    MissingTaint(String),
    ExtraTaint(String),
}
