//! The zones and nodes that `--without` removes from a cluster, and the cluster's etcd members.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::{Cluster, NodeGroup};
use crate::base::text::Place;

const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Zone(String),
    /// A host, or a whole group.
    Node(String),
}

#[derive(Clone, Debug)]
pub struct Etcd {
    /// Distinguishes this etcd cluster from a second one, such as that for events.
    pub name: String,
    /// The host or group of each member. A host may be no node.
    pub members: Vec<String>,
    pub place: Place,
}

impl FromStr for Loss {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=') {
            Some(("zone", name)) if !name.is_empty() => Ok(Self::Zone(name.to_owned())),
            Some(("node", name)) if !name.is_empty() => Ok(Self::Node(name.to_owned())),
            _ => Err("write zone=ZONE or node=NAME"),
        }
    }
}

impl Loss {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Zone(_) => "zone",
            Self::Node(_) => "node",
        }
    }

    pub fn name(&self) -> &str {
        let (Self::Zone(name) | Self::Node(name)) = self;
        name
    }
}

impl NodeGroup {
    /// Empty where they are not known.
    pub fn all_zones(&self) -> Vec<&str> {
        let labelled = self.labels.get(ZONE_LABEL).map(|label| label.value.as_str());
        if self.zones.is_empty() {
            labelled.into_iter().collect()
        } else {
            self.zones.iter().map(String::as_str).collect()
        }
    }
}

impl Cluster {
    pub fn losable(&self) -> BTreeSet<Loss> {
        let zones = self.nodes.iter().flat_map(NodeGroup::all_zones).map(|zone| Loss::Zone(zone.to_owned()));
        let members = self.etcd.iter().flat_map(|etcd| &etcd.members);
        zones.chain(self.nodes.iter().map(|node| &node.name).chain(members).cloned().map(Loss::Node)).collect()
    }

    /// Removes the lost nodes. A group that also spans another zone survives, because it starts new
    /// machines there.
    pub fn lose(&mut self, losses: &[Loss]) {
        let losable = self.losable();
        self.losses = losses.iter().filter(|loss| losable.contains(loss)).cloned().collect();
        let is_lost_zone = |zone: &str| losses.contains(&Loss::Zone(zone.to_owned()));
        let is_lost = |node: &mut NodeGroup| {
            let zones = node.all_zones();
            losses.contains(&Loss::Node(node.name.clone()))
                || (!zones.is_empty() && zones.into_iter().all(is_lost_zone))
        };
        self.lost_nodes = self.nodes.extract_if(.., is_lost).map(|node| node.name).collect();
        self.lost_nodes
            .extend(self.losses.iter().filter(|loss| matches!(loss, Loss::Node(_))).map(|loss| loss.name().to_owned()));
        for node in &mut self.nodes {
            node.zones.retain(|zone| !is_lost_zone(zone));
        }
    }
}
