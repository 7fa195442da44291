//! What `--render` adds to a cluster besides its manifests.

use std::fmt::Debug;

use serde_json::Value;

use crate::base::text::Place;
use crate::finding::EditPoint;
use crate::kube::ObjectId;
use crate::yaml::{FieldPath, Step};

/// The way from the objects of one Helm release to its values. Asking may run helm again.
pub trait ChartValues: Debug + Send + Sync {
    fn chart_name(&self) -> &str;

    fn renders(&self, object: &ObjectId) -> bool;

    /// The key that sets a field, given by its path from the top of the object.
    fn key_for(&self, object: &ObjectId, field: &FieldPath) -> Option<ValuesKey>;
}

/// A key of a chart's values that sets a whole section, such as a container's `resources`.
pub struct ValuesKey {
    pub name: FieldPath,
    /// The way from the key to the field that was asked for.
    pub below: Vec<Step>,
    /// What the key holds, with the chart's defaults.
    pub value: Value,
    /// What the section holds in the manifest. That is more where the chart falls back on another key.
    pub rendered: Value,
    /// The user's line that last set the field, if one did.
    pub written_line: Option<Place>,
    /// The line nearest to where the key would go.
    pub nearest_line: Place,
    /// Or why `fix` cannot write it.
    pub edit: Result<EditPoint, &'static str>,
}

/// A key of the user's values that the chart never reads.
#[derive(Clone, Debug)]
pub struct UnreadKey {
    pub place: Place,
    pub chart: String,
    pub key: String,
    /// The chart's keys for the same kind of field, the most alike first.
    pub alternatives: Vec<String>,
}

/// A chart, a kustomization or a template that refuses its input.
#[derive(Clone, Debug)]
pub struct RefusedRender {
    pub place: Place,
    /// Such as "the release `cilium`".
    pub subject: String,
    pub reason: String,
    pub has_unknown_values: bool,
}
