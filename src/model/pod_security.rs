//! The Pod Security levels, and the default that an API server enforces.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecurityLevel {
    Privileged,
    Baseline,
    Restricted,
}

impl SecurityLevel {
    pub fn parse(name: &str) -> Option<Self> {
        [Self::Privileged, Self::Baseline, Self::Restricted].into_iter().find(|level| level.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

/// The API server's configuration of the plugin.
#[derive(Clone, Debug)]
pub struct DefaultPodSecurity {
    /// For a namespace with no label.
    pub level: SecurityLevel,
    pub exempt_namespaces: Vec<String>,
    pub exempt_runtime_classes: Vec<String>,
    /// The settings that give the level and the exempt namespaces.
    pub settings: Vec<String>,
}
