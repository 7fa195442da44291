//! Whether a pod can run on a node, and why not.

use std::ops::Index;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Runs,
    /// It depends on something that we cannot know. The text names that, as in "the taints of the
    /// nodes".
    Unknown(String),
    Excluded(Reason),
}

impl Verdict {
    pub fn is_excluded(&self) -> bool {
        matches!(self, Self::Excluded(_))
    }
}

/// Why a node is excluded. The variants are in the order in which the filters run. So a node that
/// is excluded by a `Taint` has passed the selector and the affinity.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The pod is a static pod for nodes of another role, such as the control plane.
    OtherRole,
    NodeName,
    Selector {
        key: String,
        value: String,
    },
    Affinity {
        /// The label key of the first expression that fails. `None` if there are several terms.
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

/// A verdict for each of the cluster's nodes, by the node's index.
#[derive(Clone, Debug)]
pub enum Verdicts {
    Each(Vec<Verdict>),
    /// For a pod with a `nodeName`, which every other node excludes. A dump has such pods on each
    /// node, so full lists would grow with the square of the number of nodes.
    Bound {
        node: usize,
        verdict: Verdict,
        /// The number of nodes in the cluster.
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
