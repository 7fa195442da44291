//! One cluster: its nodes, its workloads, and where those can run.

mod explain;
mod matching;
mod node;
mod placement;
mod replicas;
mod view;

use std::sync::Arc;

pub use explain::{Exclusion, exclusions};
pub use matching::integer_operand;
pub use node::{Knowledge, Label, NodeGroup, Size, Spot};
pub use placement::{Placement, Reason, Verdict};
pub use view::{ClusterView, Column, Row};

use rayon::prelude::*;

use crate::finding::{Remedy, Wording};
use crate::kube::{Object, Quantity};
use crate::text::{Origin, Place};
use crate::yaml::FieldPath;

/// With fewer manifests than this, a cluster stays on one thread.
pub const WORTH_A_THREAD: usize = 100;

/// An object, and where it came from.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub object: Arc<Object>,
    pub origin: Origin,
    /// Set where the object was not read, but worked out from a spec or inventory.
    pub prediction: Option<Arc<Prediction>>,
    pub flaws: Arc<[Flaw]>,
}

impl Manifest {
    /// Whether a field of the pod is malformed or has an unknown value, so that nothing more
    /// should be concluded from it.
    pub fn is_in_doubt(&self, field: &FieldPath) -> bool {
        let unknown = self.prediction.iter().flat_map(|prediction| &prediction.unknown);
        self.flaws.iter().map(|flaw| &flaw.field).chain(unknown).any(|doubtful| doubtful.overlaps(field))
    }
}

/// A field of the pod that a validity rule has already reported.
#[derive(Clone, Debug)]
pub struct Flaw {
    pub field: FieldPath,
    pub rejected: bool,
}

#[derive(Debug)]
pub struct Prediction {
    /// The line of the source that stands for the workload as a whole.
    pub anchor: Place,
    /// The fields whose settings have no literal value.
    pub unknown: Vec<FieldPath>,
    /// Whether enough is known of the workload to say where it runs.
    pub is_placeable: bool,
    /// Where a render of the workload is there too: the fields in which that is out of date.
    pub supersedes: Option<Vec<FieldPath>>,
}

/// A fault in a spec or inventory that no manifest shows.
#[derive(Clone, Debug)]
pub struct SourceFault {
    pub kind: SourceFaultKind,
    pub wording: Wording,
    pub location: Place,
    pub field: String,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceFaultKind {
    NodeSetting,
    IneffectiveVariable,
    /// The value makes the rendered file invalid.
    BreaksRender,
}

#[derive(Debug, Default)]
pub struct Cluster {
    pub name: Option<Arc<str>>,
    pub nodes: Vec<NodeGroup>,
    /// Karpenter can add nodes that nothing here declares.
    pub may_have_other_nodes: bool,
    pub manifests: Vec<Manifest>,
    /// One for each manifest: `Some` for an addon, if the cluster has nodes.
    pub placements: Vec<Option<Placement>>,
    pub source_faults: Vec<SourceFault>,
    /// The manifests repeat one another, so they cannot all belong to one cluster.
    pub is_mixed: bool,
}

impl Cluster {
    pub fn place_addons(&mut self) {
        // The work for each manifest grows with the nodes.
        let manifests = self.manifests.par_iter().with_min_len(WORTH_A_THREAD / (1 + self.nodes.len() / 100));
        self.placements = manifests.map(|manifest| placement::place(manifest, self)).collect();
    }

    pub fn placed(&self) -> impl Iterator<Item = (usize, &Manifest, &Placement)> {
        let all = self.manifests.iter().zip(&self.placements).enumerate();
        all.filter_map(|(index, (manifest, placement))| Some((index, manifest, placement.as_ref()?)))
    }

    pub fn limit_ranges(&self) -> Vec<&Manifest> {
        self.manifests.iter().filter(|manifest| manifest.object.is("", "LimitRange")).collect()
    }

    /// The request that one of `limit_ranges` gives to the containers of `manifest` that have none.
    pub fn default_request(&self, limit_ranges: &[&Manifest], manifest: &Manifest, resource: &str) -> Option<Quantity> {
        // Admission never sees a static pod.
        manifest.object.addon.as_ref().filter(|addon| addon.static_pod.is_none())?;
        let directory =
            |manifest: &Manifest| manifest.origin.path.rfind('/').map(|slash| manifest.origin.path[..slash].to_owned());
        let applicable = limit_ranges.iter().filter(|range| {
            range.object.id.namespace() == manifest.object.id.namespace()
                && (!self.is_mixed || directory(range) == directory(manifest))
        });
        let limits = applicable.flat_map(|range| range.object.root().items_at(&["spec", "limits"]));
        // The API server fills an absent defaultRequest from default, then max, then min.
        let sections = ["defaultRequest", "default", "max", "min"];
        let mut for_containers = limits.filter(|limit| limit.str_at(&["type"]) == Some("Container"));
        for_containers
            .find_map(|limit| Quantity::of(sections.iter().find_map(|section| limit.dig(&[section, resource]))?).ok())
    }
}
