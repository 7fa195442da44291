//! Something that one cluster defines twice, differently.

use crate::base::text::Place;
use crate::kube::ObjectId;

#[derive(Clone, Debug)]
pub struct Redefinition {
    pub subject: Redefined,
    pub first: Place,
    pub later: Place,
}

#[derive(Clone, Debug)]
pub enum Redefined {
    Object(ObjectId),
    /// A manifest of the user's, for an object that the distribution installs too.
    Installed {
        id: ObjectId,
        distribution: &'static str,
    },
    /// A part of the cluster's source, such as a group of nodes.
    Source {
        kind: String,
        name: String,
        distribution: &'static str,
    },
}
