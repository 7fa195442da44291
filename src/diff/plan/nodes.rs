//! The kinds of node of a cluster, before and after.

use std::collections::BTreeMap;

use crate::change::Sides;
use crate::kube::Quantity;
use crate::model::Size;
use crate::simulate::{Amounts, ClusterView};

/// A node group, or hosts that are alike on both sides.
pub struct NodeKind {
    pub names: Vec<String>,
    pub state: Sides<NodeState>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NodeState {
    /// `None` for a host.
    pub size: Option<Size>,
    /// By the pods that must run on each.
    pub requested: Amounts<Quantity>,
    pub left: Amounts<Option<Quantity>>,
}

impl NodeKind {
    pub fn changes(&self) -> bool {
        self.state.before != self.state.after
    }
}

pub fn kinds(views: Sides<&ClusterView>) -> Vec<NodeKind> {
    let columns = views.map(column_by_node);
    let column_of = |side: &Option<BTreeMap<&String, usize>>, name| side.as_ref()?.get(name).copied();
    let mut kinds: Vec<NodeKind> = Vec::new();
    let mut kind_of = BTreeMap::new();
    let remaining = views.after.iter().flat_map(|view| &view.nodes);
    let gone =
        views.before.iter().flat_map(|view| &view.nodes).filter(|name| column_of(&columns.after, *name).is_none());
    for name in remaining.chain(gone) {
        let (before, after) = (column_of(&columns.before, name), column_of(&columns.after, name));
        let index = *kind_of.entry((before, after)).or_insert(kinds.len());
        if index == kinds.len() {
            let state = Sides { before: state(views.before, before), after: state(views.after, after) };
            kinds.push(NodeKind { names: Vec::new(), state });
        }
        kinds[index].names.push(name.clone());
    }
    kinds
}

fn column_by_node(view: &ClusterView) -> BTreeMap<&String, usize> {
    let columns = view.columns.iter().enumerate();
    columns.flat_map(|(index, column)| column.members.iter().map(move |node| (&view.nodes[*node], index))).collect()
}

fn state(view: Option<&ClusterView>, column: Option<usize>) -> Option<NodeState> {
    let (view, column) = (view?, &view?.columns[column?]);
    let requested = Amounts::of(|resource| view.taken(column, resource));
    let left = Amounts::of(|resource| Some(column.allocatable.get(resource)? - requested.get(resource)));
    Some(NodeState { size: column.size, requested, left })
}
