//! The rule interface. A rule names a node and says what is wrong; it never reads a file, prints,
//! or works out a line. Positions, settings and fingerprints are added later.

pub mod builtin;
mod registry;
pub mod script;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::diagnostic::Result;
use crate::finding::{Level, SourceFault};
use crate::kube::Object;
use crate::simulate::Simulation;

pub use crate::finding::{Suggestion, Violation};
pub use registry::{Configured, Registry};

pub type Options = BTreeMap<String, serde_json::Value>;

pub trait Rule: Send + Sync {
    fn meta(&self) -> Meta<'_>;

    /// Sees one object alone, so that the result serves for every copy of it in a fleet.
    fn check_object(&self, _object: &Arc<Object>, _options: &Arc<Options>, _found: &mut Vec<Violation>) -> Result<()> {
        Ok(())
    }

    fn check_cluster(
        &self,
        _cluster: &Arc<Simulation>,
        _options: &Arc<Options>,
        _found: &mut Vec<Found>,
    ) -> Result<()> {
        Ok(())
    }

    /// The options that it takes, with their defaults.
    fn options(&self) -> Options {
        Options::new()
    }

    /// Whether it reads only the spec or inventory, so that no manifest can change what it finds.
    fn reads_only_source(&self) -> bool {
        false
    }

    /// Whether `check_cluster` needs more objects than the built-in rules do.
    fn needs_all_objects(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Meta<'a> {
    pub id: &'a str,
    pub level: Level,
    pub tier: Tier,
    /// Markdown. The first line is the title.
    pub docs: &'a str,
}

impl<'a> Meta<'a> {
    pub fn title(&self) -> &'a str {
        self.docs.lines().next().filter(|title| !title.is_empty()).unwrap_or(self.id)
    }

    pub fn body(&self) -> &'a str {
        self.docs.split_once('\n').map_or("", |(_, body)| body.trim())
    }
}

/// Decides which other findings suppress a rule's findings, so that one fault gives one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Like `Validity`, for a fault in how the text is written rather than in its values.
    Syntax,
    /// The field is malformed. That explains whatever follows from it.
    Validity,
    /// The field is absent. Drops a level where no setting can add it.
    Absence,
    /// What the addons do on their nodes.
    Placement,
    /// What a policy does to an addon's pods, which needs no nodes.
    Policy,
    /// Is suppressed by a placement finding about the same field.
    Advice,
    Independent,
}

impl Tier {
    pub fn is_validity(self) -> bool {
        matches!(self, Self::Syntax | Self::Validity)
    }

    pub fn is_simulated(self) -> bool {
        matches!(self, Self::Placement | Self::Policy)
    }
}

/// What a rule found in a cluster.
pub enum Found {
    /// In the manifest with this index.
    In(usize, Violation),
    InSource(SourceFault),
}
