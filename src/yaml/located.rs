//! A node that owns its document and knows its file.

use std::sync::Arc;

use super::{Dialect, Document, FieldPath, Node, NodeId, SyntaxError, chunks};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::Place;

#[derive(Clone, Debug)]
pub struct Located {
    pub document: Arc<Document>,
    id: NodeId,
    /// Where the document starts.
    pub start: Place,
    /// False where the document's text is not the file's, as for a value of an INI file. Every
    /// part of it is then at `start`.
    pub is_in_file: bool,
}

impl Located {
    pub fn new(document: &Arc<Document>, node: Node<'_>, start: &Place) -> Self {
        Self { document: Arc::clone(document), id: node.id(), start: start.clone(), is_in_file: true }
    }

    pub fn root(document: Document, start: Place) -> Self {
        Self { document: Arc::new(document), id: NodeId(0), start, is_in_file: true }
    }

    /// A value that was worked out from the text at `place`.
    pub fn derived(value: &serde_json::Value, place: &Place) -> Result<Self> {
        let document = super::parse(&value.to_string(), Dialect::Json);
        let document = document.map_err(|error| Diagnostic::at(place, error.cause))?;
        Ok(Self { is_in_file: false, ..Self::root(document, place.clone()) })
    }

    pub fn node(&self) -> Node<'_> {
        self.document.node(self.id)
    }

    /// Another node of the same document.
    pub fn to(&self, node: Node<'_>) -> Self {
        Self { id: node.id(), ..self.clone() }
    }

    /// Its path in the document.
    pub fn path(&self) -> FieldPath {
        self.node().path_from(self.document.root())
    }

    pub fn place(&self) -> Place {
        self.place_of(self.node())
    }

    /// The place of its key, if it has one.
    pub fn key_place(&self) -> Place {
        self.place_of(self.node().key().unwrap_or(self.node()))
    }

    /// Locates a node of the same document, and quotes no more than that node's own entry.
    pub fn place_of(&self, node: Node<'_>) -> Place {
        if !self.is_in_file {
            return self.start.clone();
        }
        // A long list has its items on lines of their own, and is not worth looking through.
        let is_short_list_of_scalars = |list: &Node<'_>| {
            !list.is_map() && list.subtree().len() < 64 && list.items().all(|item| item.kind().is_scalar())
        };
        let entry = node.parent().filter(is_short_list_of_scalars).unwrap_or(node);
        let mut quotable = if node.value().kind().is_scalar() { entry.entry_span() } else { node.mark() };
        let text = self.document.source();
        if text.as_str()[quotable.end as usize..].starts_with(':') {
            quotable.end += 1;
        }
        text.locate(&self.start, node.mark(), Some(quotable))
    }
}

/// The documents of a file that is not itself linted, so that a syntax error is a failure.
pub fn documents_in(
    text: &str,
    file: &Place,
    parse: fn(&str, Dialect) -> Result<Document, SyntaxError>,
) -> Result<Vec<Located>> {
    let mut documents = Vec::new();
    for chunk in chunks(text) {
        let source = &text[chunk.range];
        let parsed = match chunk.error {
            Some(error) => Err(error),
            None => parse(source, chunk.dialect),
        };
        match parsed {
            Ok(document) => documents.push(Located::root(document, file.at(chunk.start))),
            Err(error) => {
                return Err(Diagnostic::at(&file.at(chunk.start.advance(source, 0..error.offset)), error.cause));
            }
        }
    }
    Ok(documents)
}
