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
    /// A part of the cluster's source, such as a group of nodes.
    Source {
        kind: String,
        name: String,
        distribution: &'static str,
    },
}
