//! Puts into words why nodes are excluded.

use std::collections::BTreeMap;

use super::{Reason, Verdict};
use crate::base::words::{code, list};
use crate::model::NodeGroup;

/// The nodes that one reason excludes.
pub struct Exclusion<'a> {
    pub reason: &'a Reason,
    pub nodes: Vec<&'a NodeGroup>,
}

pub fn exclusions<'a>(verdicts: impl Iterator<Item = (&'a NodeGroup, &'a Verdict)>) -> Vec<Exclusion<'a>> {
    let mut by_reason: BTreeMap<&Reason, Vec<&NodeGroup>> = BTreeMap::new();
    for (node, verdict) in verdicts {
        if let Verdict::Excluded(reason) = verdict {
            by_reason.entry(reason).or_default().push(node);
        }
    }
    by_reason.into_iter().map(|(reason, nodes)| Exclusion { reason, nodes }).collect()
}

impl Reason {
    /// The label that the nodes were asked for.
    pub fn label_key(&self) -> Option<&str> {
        match self {
            Self::Selector { key, .. } | Self::NoTopologyLabel { key, .. } => Some(key),
            Self::Affinity { key, .. } => key.as_deref(),
            _ => None,
        }
    }

    /// The reason as the end of a sentence about one node or several, such as "are cordoned".
    pub fn predicate(&self, is_plural: bool) -> String {
        let verb = |plural: &'static str, singular: &'static str| if is_plural { plural } else { singular };
        let (lack, have, are) = (verb("lack", "lacks"), verb("have", "has"), verb("are", "is"));
        match self {
            Self::OtherRole => format!("{have} another role"),
            Self::NodeName => format!("{are} not its nodeName"),
            Self::Selector { key, value } => format!("{lack} {}", code(&format!("{key}={value}"))),
            Self::Affinity { failing, .. } if failing.is_empty() => {
                format!("{} no term of its node affinity", verb("match", "matches"))
            }
            Self::Affinity { failing, .. } => {
                format!(
                    "{} its node affinity {}",
                    verb("fail", "fails"),
                    list(failing.iter().map(|expression| code(expression)), "and")
                )
            }
            Self::Taint { key, value, effect } => {
                let taint =
                    if value.is_empty() { format!("{key}:{effect}") } else { format!("{key}={value}:{effect}") };
                format!("{have} the taint {}", code(&taint))
            }
            Self::Cordoned => format!("{are} cordoned"),
            Self::Insufficient(resource) => format!("{have} too little {resource}"),
            Self::NoTopologyLabel { key, .. } => format!("{lack} the topology label {}", code(key)),
            Self::NoPeer => format!("{} no known pod that its pod affinity asks for", verb("run", "runs")),
            Self::UnparsablePreference => "cannot be scored, as its preferred node affinity does not parse".to_owned(),
        }
    }
}

impl Exclusion<'_> {
    /// As in "w1 and w2 lack `pool=system` (values in use: general, infra)".
    pub fn describe(&self, all: &[NodeGroup]) -> String {
        const MOST_NAMED: usize = 3;
        let who = match &self.nodes[..] {
            // A group is often called `nodes`, which would read as a plural.
            [group] if group.size.is_some() => format!("the group {}", group.name),
            nodes if nodes.len() <= MOST_NAMED => list(nodes.iter().map(|node| &node.name), "and"),
            nodes => nodes.len().to_string(),
        };
        let mut text = format!("{who} {}", self.reason.predicate(self.nodes.len() > 1));
        let Some(key) = self.reason.label_key() else { return text };
        let in_use = NodeGroup::values_in_use(all, key);
        let says_nothing_new = matches!(self.reason, Reason::Selector { value, .. } if in_use.iter().eq([value]));
        if !in_use.is_empty() && !says_nothing_new {
            let shown = in_use.iter().map(|value| if value.is_empty() { "\"\"" } else { value });
            text += &format!(" (values in use: {})", list(shown, "and"));
        }
        text
    }
}
