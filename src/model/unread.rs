//! What could not be read.

use crate::finding::SourceFault;

/// Text that should have held an object, and does not parse.
#[derive(Clone)]
pub struct UnreadableManifest {
    pub fault: SourceFault,
    /// The name of the object that it seems to hold.
    pub name: Option<String>,
}
