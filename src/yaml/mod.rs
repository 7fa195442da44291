//! YAML and JSON as kubectl and Ansible read them, as a tree that knows the position of each node.

mod builder;
pub mod edit;
pub mod emit;
mod grammar;
mod located;
mod long_list;
mod parser;
mod path;
mod scalar;
mod sections;
mod split;
mod template;
mod tree;

pub use located::{Located, documents_in};
pub use parser::{parse, parse_shared};
pub use path::{FieldPath, Step};
pub use sections::parse_sections;
pub use split::{Chunk, chunks};
pub use template::{conditional_ranges, parse as parse_template};
pub use tree::{Document, Kind, Node, NodeId};

use crate::base::limits::Limit;

/// The value that kubectl would read, or null for text that is not valid.
pub fn to_json(text: &str) -> serde_json::Value {
    parse(text, Dialect::Kubectl).map(|document| document.root().to_json()).unwrap_or_default()
}

/// Whose reading of the text to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// go-yaml v2 behind sigs.k8s.io/yaml, as in kubectl and kops.
    Kubectl,
    /// Text that is already known to be valid JSON.
    Json,
    /// PyYAML, as in Ansible.
    Ansible,
    /// What kubectl will read, once its placeholders are filled in.
    Template,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub offset: usize,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Invalid(String),
    #[error("this is an unrendered template")]
    Template,
    /// Legal for kubectl's YAML 1.1 parser, but not for ours.
    #[error("addonlint cannot read this YAML ({0}), though kubectl may; write it more plainly")]
    Unsupported(String),
    #[error(transparent)]
    Limit(Limit),
}

impl SyntaxError {
    fn invalid(offset: usize, cause: impl Into<String>) -> Self {
        Self { offset, cause: Cause::Invalid(cause.into()) }
    }

    fn limit(offset: usize, limit: Limit) -> Self {
        Self { offset, cause: Cause::Limit(limit) }
    }
}

#[cfg(test)]
mod tests;
