//! Decodes k8s-openapi types from our tree without stopping at the first error.
//!
//! A value of the wrong type is recorded and read as its zero value, and an unknown field is
//! recorded and passed over. Nulls in maps are pruned, as `kubectl apply` prunes them.

use std::cell::RefCell;

use k8s_openapi::api::core::v1::{Affinity, Toleration};
use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::Quantity;
use crate::yaml::{Kind, Node, NodeId};

#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The key of an unknown field; otherwise the value.
    pub node: NodeId,
    pub problem: Problem,
}

#[derive(Clone, Debug)]
pub enum Problem {
    WrongType { expected: &'static str },
    NotAQuantity,
    UnknownField { parent: &'static str, known: &'static [&'static str] },
}

pub fn decode<T: DeserializeOwned + Default>(node: Node<'_>) -> (T, Vec<Mismatch>) {
    let found = RefCell::new(Vec::new());
    let decoded = T::deserialize(Lenient { node: Some(node), found: &found });
    let mut found = found.into_inner();
    if decoded.is_err() {
        found.push(Mismatch { node: node.id(), problem: Problem::WrongType { expected: "an object of its kind" } });
    }
    (decoded.unwrap_or_default(), found)
}

/// The keys that Kubernetes's type for the pod's `field` does not have.
pub fn unknown_keys<'a>(field: &str, value: Node<'a>) -> Vec<Node<'a>> {
    let mismatches = match field {
        "affinity" => decode::<Affinity>(value).1,
        "tolerations" => decode::<Vec<Toleration>>(value).1,
        _ => Vec::new(),
    };
    let is_unknown_key = |node: &Node<'_>| {
        let mut unknown = mismatches.iter().filter(|mismatch| matches!(mismatch.problem, Problem::UnknownField { .. }));
        !node.is_unknown() && unknown.any(|mismatch| mismatch.node == node.id())
    };
    value.subtree().filter(is_unknown_key).collect()
}

#[derive(Clone, Copy)]
struct Lenient<'a> {
    /// `None` stands for a zero value.
    node: Option<Node<'a>>,
    found: &'a RefCell<Vec<Mismatch>>,
}

impl<'a> Lenient<'a> {
    fn with(self, node: Node<'a>) -> Self {
        Self { node: Some(node), ..self }
    }

    fn record(self, node: Node<'_>, problem: Problem) {
        self.found.borrow_mut().push(Mismatch { node: node.id(), problem });
    }

    fn read<T>(self, problem: Problem, convert: impl FnOnce(Node<'a>) -> Option<T>) -> Option<T> {
        let node = self.node.filter(|node| !node.is_null())?;
        let value = convert(node);
        if value.is_none() {
            self.record(node, problem);
        }
        value
    }

    fn expect<T>(self, expected: &'static str, convert: impl FnOnce(Node<'a>) -> Option<T>) -> Option<T> {
        self.read(Problem::WrongType { expected }, convert)
    }

    fn entries(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        self.expect("a map", |node| if node.is_map() { Some(node) } else { None }).into_iter().flat_map(Node::entries)
    }

    fn visit_entries<'de, V: Visitor<'de>>(
        self,
        entries: impl Iterator<Item = (Node<'a>, Node<'a>)>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let set = entries.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.text(), self.with(value)));
        visitor.visit_map(MapDeserializer::new(set))
    }
}

fn as_i32(node: Node<'_>) -> Option<i32> {
    node.as_int()?.try_into().ok()
}

impl<'de> IntoDeserializer<'de> for Lenient<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Lenient<'_> {
    type Error = Error;

    /// Of the types in a workload, only `IntOrString` asks for any value.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.and_then(Node::as_str) {
            Some(text) => visitor.visit_str(text),
            None => visitor.visit_i32(self.expect("a whole number or a string", as_i32).unwrap_or_default()),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.expect("a boolean", Node::as_bool).unwrap_or_default())
    }

    fn deserialize_i32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_i32(self.expect("a whole number of 32 bits", as_i32).unwrap_or_default())
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_i64(self.expect("a whole number", Node::as_int).unwrap_or_default())
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.expect("a string", Node::as_str).unwrap_or_default())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Error> {
        let text = match name {
            "Quantity" => {
                self.read(Problem::NotAQuantity, |node| Quantity::of(node).ok().map(|_| node.text())).unwrap_or("0")
            }
            "Time" => {
                let is_time = |text: &&str| text.parse::<k8s_openapi::jiff::Timestamp>().is_ok();
                self.expect("an RFC 3339 time", |node| node.as_str().filter(is_time)).unwrap_or("1970-01-01T00:00:00Z")
            }
            _ => "",
        };
        visitor.visit_newtype_struct(text.into_deserializer())
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let list = self.expect("a list", |node| if node.kind() == Kind::List { Some(node) } else { None });
        visitor.visit_seq(SeqDeserializer::new(list.into_iter().flat_map(Node::items).map(|item| self.with(item))))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.visit_entries(self.entries(), visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        parent: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        // A top-level object such as a Deployment, rather than one of its parts.
        let is_resource = known.starts_with(&["apiVersion", "kind", "metadata"]);
        let wanted = self.entries().filter(|(key, _)| match key.text() {
            // The caller checks `apiVersion` and `kind`. The server writes `status` and
            // `managedFields`, and a newer server may put fields there that we do not know.
            "apiVersion" | "kind" | "status" if is_resource => false,
            "managedFields" if parent == "ObjectMeta" => false,
            name if known.contains(&name) => true,
            _ => {
                self.record(*key, Problem::UnknownField { parent, known });
                false
            }
        });
        self.visit_entries(wanted, visitor)
    }

    forward_to_deserialize_any! {
        i8 i16 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple tuple_struct enum identifier ignored_any
    }
}
