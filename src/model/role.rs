//! What a document is to its cluster. `load` decides it once, and no later stage looks at a path or
//! a shape to decide it again.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It defines the cluster, as a Cluster spec does.
    Source,
    /// The distribution wrote it, or will. It takes the place of our prediction.
    Render,
    /// It is from a dump of the live cluster.
    Live,
    /// It is only a part of an object, so it runs nowhere.
    Patch,
    /// It is filled in before it is applied.
    Template,
    /// It is applied as it is.
    #[default]
    Plain,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Render => "render",
            Self::Live => "live",
            Self::Patch => "patch",
            Self::Template => "template",
            Self::Plain => "plain",
        }
    }
}
