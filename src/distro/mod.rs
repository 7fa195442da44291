//! kops and kubespray: what their files say of a cluster's nodes and of its addons' settings.

pub mod kops;
pub mod kubespray;
mod plain;
pub mod predict;
mod settings;

use std::sync::Arc;

pub use plain::read_nodes;
pub use settings::{Defined, Home, Lookup, Source};
use wildmatch::WildMatch;

use crate::cluster::{NodeGroup, SourceFault, SourceFaultKind};
use crate::finding::{Remedy, Wording};
use crate::text::Place;

/// The labels that no spec or inventory lists.
pub type RuntimeLabels = Arc<[WildMatch]>;

/// What a spec or inventory declares.
#[derive(Default)]
pub struct Declared {
    pub nodes: Vec<NodeGroup>,
    pub may_have_other_nodes: bool,
    pub source: Option<Box<dyn Source>>,
    pub faults: Vec<SourceFault>,
    pub notices: Vec<String>,
}

/// A fault that lies in `setting`, at the very line to edit.
fn source_fault(
    kind: SourceFaultKind,
    location: Place,
    setting: &str,
    [problem, effect, help]: [&str; 3],
) -> SourceFault {
    SourceFault {
        kind,
        wording: Wording { problem: problem.to_owned(), effect: Some(effect.to_owned()), help: Some(help.to_owned()) },
        field: setting.to_owned(),
        remedy: Remedy { settings: vec![setting.to_owned()], source: Some(location.clone()), ..Remedy::default() },
        location,
    }
}

#[cfg(test)]
mod tests;
