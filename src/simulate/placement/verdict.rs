//! Whether a pod can run on a node, and why not.

use std::ops::Index;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Runs,
    /// What the answer hangs on.
    Unknown(String),
    Excluded(Reason),
}

impl Verdict {
    pub fn is_excluded(&self) -> bool {
        matches!(self, Self::Excluded(_))
    }
}

/// In the order in which they are tested, so a later reason implies that the selectors match.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// A static pod of another role.
    OtherRole,
    NodeName,
    Selector {
        key: String,
        value: String,
    },
    Affinity {
        /// That of the first expression that fails, where the affinity has a single term.
        key: Option<String>,
        /// For each term, the first expression that fails, as in `pool In [system]`.
        failing: Vec<String>,
    },
    Taint {
        key: String,
        value: String,
        effect: String,
    },
    Cordoned,
    Insufficient(String),
    NoTopologyLabel {
        key: String,
        field: &'static str,
    },
    /// The pods that it must run beside are not among the manifests.
    NoPeer,
    UnparsablePreference,
}

/// One for each of the cluster's nodes.
#[derive(Clone, Debug)]
pub enum Verdicts {
    Each(Vec<Verdict>),
    /// For a pod with a `nodeName`. A dump has one such for each node, so a full list would grow
    /// with the square of the cluster.
    Bound {
        node: usize,
        verdict: Verdict,
        nodes: usize,
    },
}

static ANOTHER_NODE: Verdict = Verdict::Excluded(Reason::NodeName);

impl Verdicts {
    pub fn iter(&self) -> impl Iterator<Item = &Verdict> + Clone {
        let nodes = match self {
            Self::Each(all) => all.len(),
            Self::Bound { nodes, .. } => *nodes,
        };
        (0..nodes).map(|node| &self[node])
    }

    /// The nodes that are not excluded.
    pub fn possible(&self) -> impl Iterator<Item = usize> + Clone {
        let considered = match self {
            Self::Each(all) => 0..all.len(),
            Self::Bound { node, .. } => *node..*node + 1,
        };
        considered.filter(|node| !self[*node].is_excluded())
    }

    pub fn exclude_all(&self) -> bool {
        self.possible().next().is_none()
    }
}

impl Index<usize> for Verdicts {
    type Output = Verdict;

    fn index(&self, index: usize) -> &Verdict {
        match self {
            Self::Each(all) => &all[index],
            Self::Bound { node, verdict, .. } if *node == index => verdict,
            Self::Bound { .. } => &ANOTHER_NODE,
        }
    }
}
