//! Reads a template without running it.
//!
//! A value with a placeholder is unknown. Lines that are conditional, repeated or filled in are
//! left out, and each collection that they might add to remembers so.

mod gaps;
mod insertion;
mod mask;
mod tag;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(super) use gaps::Gap;
pub(super) use insertion::safe_line_end;
pub use tag::conditional_ranges;

use super::parser::{Reading, parse_as};
use super::tree::Flags;
use super::{Cause, Dialect, Document, Node, SyntaxError};
use crate::base::text::{Text, line_bounds, placeholder};

/// `dialect` is that of the file once it is filled in. Fails with [`Cause::Template`] where logic
/// may be what keeps the text from parsing.
pub fn parse(shared: &Arc<Text>, dialect: Dialect) -> Result<Document, SyntaxError> {
    let source = shared.as_str();
    // If the text is already valid YAML, template syntax in it is data, as in an alert's message.
    match parse_as(shared, &Reading { text: source, dialect, has_placeholders: true }) {
        Ok(document) if is_plain(&document) => return Ok(document),
        Err(error) if matches!(error.cause, Cause::Limit(_)) => return Err(error),
        _ => {}
    }
    let masked = mask::mask(source);
    match parse_as(shared, &Reading { text: &masked.text, dialect, has_placeholders: true }) {
        Ok(mut document) => {
            document.logic = masked.logic;
            gaps::mark(&mut document, &masked);
            Ok(document)
        }
        Err(error) => Err(masked.logic.map_or(error, |offset| SyntaxError { offset, cause: Cause::Template })),
    }
}

/// A Terraform directive in the first column reads as the end of the document.
fn is_plain(document: &Document) -> bool {
    let source = document.source().as_str();
    document.unread.is_none() && !document.root().subtree().any(|node| fills_a_line(node, source))
}

/// Whether a scalar with no quotes has a line that is one placeholder.
fn fills_a_line(node: Node<'_>, source: &str) -> bool {
    if !node.is_unknown() || node.has(Flags::QUOTED | Flags::BLOCK_SCALAR) {
        return false;
    }
    placeholder::all_in(node.raw()).any(|found| {
        let start = node.span().start as usize + found.range.start;
        source[line_bounds(source, start)].trim() == &node.raw()[found.range]
    })
}
