//! Finds an item of a long list without walking it, as each of its findings needs to.

use std::collections::HashMap;

use super::{Kind, Node, NodeId};

/// With fewer keys and values in it, a list is walked.
const LONG: usize = 2048;

pub(super) type LongLists = HashMap<NodeId, LongList>;

#[derive(Debug, Default)]
pub(super) struct LongList {
    items: Vec<NodeId>,
    by_name: HashMap<String, NodeId>,
}

fn is_long_list(node: Node<'_>) -> bool {
    node.kind() == Kind::List && node.subtree().len() >= LONG
}

fn index(list: Node<'_>) -> LongList {
    let mut index = LongList::default();
    for item in list.items() {
        index.items.push(item.id());
        if let Some(name) = item.str_at(&["name"]) {
            index.by_name.entry(name.to_owned()).or_insert(item.id());
        }
    }
    index
}

impl<'a> Node<'a> {
    fn as_long_list(self) -> Option<&'a LongList> {
        if !is_long_list(self) {
            return None;
        }
        let document = self.document();
        let all = document.root().subtree().filter(|node| is_long_list(*node)).map(|list| (list.id(), index(list)));
        document.long_lists.get_or_init(|| all.collect()).get(&self.id())
    }

    pub fn item_count(self) -> usize {
        self.as_long_list().map_or_else(|| self.items().count(), |list| list.items.len())
    }

    pub(super) fn item(self, position: usize) -> Option<Self> {
        match self.as_long_list() {
            Some(list) => Some(self.document().node(*list.items.get(position)?)),
            None => self.items().nth(position),
        }
    }

    /// The first item with this `name`.
    pub(super) fn item_named(self, name: &str) -> Option<Self> {
        match self.as_long_list() {
            Some(list) => Some(self.document().node(*list.by_name.get(name)?)),
            None => self.items().find(|item| item.str_at(&["name"]) == Some(name)),
        }
    }

    pub(super) fn position_of(self, item: NodeId) -> Option<usize> {
        match self.as_long_list() {
            Some(list) => list.items.binary_search(&item).ok(),
            None => self.items().position(|candidate| candidate.id() == item),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::yaml::{Dialect, FieldPath, parse};

    #[test]
    fn a_long_list_gives_the_same_paths_as_a_short_one() {
        for length in [10, 3000] {
            let items: String = (0..length).map(|n| format!("- {{name: n{}, at: {n}}}\n- {n}\n", n % 7)).collect();
            let document = parse(&items, Dialect::Kubectl).unwrap();
            let find = |path| document.root().find(&FieldPath::parse(path));
            assert_eq!(find("[name=n2].at").unwrap().text(), "2");
            assert_eq!(find("[19]").unwrap().text(), "9");
            assert_eq!(find("[19]").unwrap().path_from(document.root()).to_string(), "[19]");
            assert!(find("[6000]").is_none() && find("[name=n7]").is_none());
        }
    }
}
