//! The adapter to granit-parser. No other file names that crate.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StructureStyle, Tag};

use super::builder::{Builder, Properties};
use super::grammar::{self, Repair};
use super::tree::Flags;
use super::{Cause, Dialect, Document, Kind, SyntaxError, template};
use crate::base::limits::Limit;
use crate::base::text::Text;

/// Each repair parses the document again, so their number is bounded.
const MOST_REPAIRS: usize = 16;

/// Reads the first document of `source`, as go-yaml's `Unmarshal` does.
pub fn parse(source: &str, dialect: Dialect) -> Result<Document, SyntaxError> {
    parse_shared(&Arc::new(Text::new(source)), dialect)
}

/// The same, without a copy of the text.
pub fn parse_shared(shared: &Arc<Text>, dialect: Dialect) -> Result<Document, SyntaxError> {
    if dialect != Dialect::Template {
        return parse_as(shared, &Reading { text: shared.as_str(), dialect, has_placeholders: false });
    }
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(shared.as_str()).is_ok();
    template::parse(shared, if is_json { Dialect::Json } else { Dialect::Kubectl })
}

/// How to read a source.
pub(super) struct Reading<'a> {
    /// The source, or a text of its length with its template syntax masked.
    pub text: &'a str,
    pub dialect: Dialect,
    pub has_placeholders: bool,
}

pub(super) fn parse_as(shared: &Arc<Text>, reading: &Reading<'_>) -> Result<Document, SyntaxError> {
    let Reading { text: source, dialect, has_placeholders } = *reading;
    let (mut text, mut doubtful) = grammar::prepare(source, dialect)?;
    let mut repairs = 0;
    loop {
        let mut builder = Builder::new(shared.as_str(), dialect, has_placeholders);
        let error = match feed(&text, dialect, &mut builder) {
            Ok(()) => {
                // YAML 1.1 allows fewer characters in the name of an anchor.
                let needs_opinion = doubtful || builder.has_anchors();
                if needs_opinion && let Some(objection) = grammar::libyaml_objection(source) {
                    objection
                } else {
                    let unread =
                        if builder.is_complete() { grammar::content_after(&text, builder.reached) } else { None };
                    return builder.finish(Arc::clone(shared), unread);
                }
            }
            Err(Failure::Built(error)) => error,
            Err(Failure::Scanned(error)) => {
                let offset = source.floor_char_boundary(error.marker().byte_offset().unwrap_or(builder.reached));
                let repaired = repair_for(error.kind()).and_then(|repair| repair.apply(&text, offset));
                if let Some(repaired) = repaired
                    && repairs < MOST_REPAIRS
                {
                    text = Cow::Owned(repaired);
                    doubtful = true;
                    repairs += 1;
                    continue;
                }
                explain(&error, source, offset)
            }
        };
        let error = SyntaxError { offset: shared.as_str().floor_char_boundary(error.offset), ..error };
        if has_placeholders {
            return Err(error);
        }
        return Err(grammar::blame_template(source, error, |offset| builder.is_in_literal(offset)));
    }
}

enum Failure {
    Scanned(ScanError),
    Built(SyntaxError),
}

fn feed(text: &str, dialect: Dialect, builder: &mut Builder<'_>) -> Result<(), Failure> {
    let options = granit_parser::options! { emit_comments: false, block_scalar_indent_at_least_one: true };
    let mut parser = Parser::new_from_str_with_options(text, options);
    while !builder.is_complete() {
        let Some(next) = parser.next_event() else { break };
        let (event, span) = next.map_err(Failure::Scanned)?;
        let span = span.byte_range().unwrap_or(builder.reached..builder.reached);
        apply(event, span, text, dialect, builder).map_err(Failure::Built)?;
    }
    Ok(())
}

fn apply(
    event: Event<'_>,
    span: Range<usize>,
    text: &str,
    dialect: Dialect,
    builder: &mut Builder<'_>,
) -> Result<(), SyntaxError> {
    let mut start = |kind, style: StructureStyle, anchor, span: Range<usize>| {
        let flags = if style == StructureStyle::Flow { Flags::FLOW } else { Flags::empty() };
        builder.start(kind, Properties { span, anchor, tag: None, flags })
    };
    match event {
        Event::MappingStart { style, anchor_id, .. } => start(Kind::Map, style, anchor_id, span),
        Event::SequenceStart { style, anchor_id, .. } => start(Kind::List, style, anchor_id, span),
        Event::MappingEnd { .. } | Event::SequenceEnd { .. } => builder.end(span),
        Event::Alias { anchor_id, .. } => builder.alias(anchor_id, span),
        Event::Scalar { value, style, anchor_id, tag, .. } => {
            let written = &text[span.clone()];
            let (value, length, flags) = match style {
                ScalarStyle::Plain { implicit: true, .. } => ("", 0, Flags::empty()),
                ScalarStyle::Plain { .. } => (&*value, written.len(), Flags::empty()),
                ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => {
                    (&*value, written.trim_end().len(), Flags::BLOCK_SCALAR)
                }
                _ => (&*value, written.len(), Flags::QUOTED),
            };
            if dialect == Dialect::Kubectl && flags != Flags::BLOCK_SCALAR {
                grammar::check_go_scalar(&written[..length], span.start, builder.in_flow())?;
            }
            let tag = tag.as_deref().map(tag_name);
            let span = span.start..span.start + length;
            let properties = Properties { span, anchor: anchor_id, tag: tag.as_deref(), flags };
            if builder.has_placeholders {
                return builder.scalar_of_template(value, &written[..length], properties);
            }
            builder.scalar(value, properties)
        }
        _ => Ok(()),
    }
}

fn tag_name(tag: &Tag) -> String {
    tag.suffix_in_namespace("tag:yaml.org,2002:").map_or_else(|| tag.original(), |name| format!("!!{name}"))
}

/// What YAML 1.2 forbids and libyaml may let through.
fn repair_for(kind: &ErrorKind) -> Option<Repair> {
    match kind {
        ErrorKind::CommentNotSeparated
        | ErrorKind::InvalidTrailingDoubleQuotedScalar
        | ErrorKind::InvalidTrailingSingleQuotedScalar => Some(Repair::TouchingComments),
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar
        | ErrorKind::InvalidMappingValueWhitespace => Some(Repair::Tabs),
        _ => None,
    }
}

fn explain(error: &ScanError, source: &str, offset: usize) -> SyntaxError {
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return SyntaxError::limit(offset, Limit::Nesting),
        ErrorKind::MappingValueNotAllowed | ErrorKind::InvalidColonPlacement => {
            "a key cannot start here: check the indentation, or quote a value that holds `: `".to_owned()
        }
        ErrorKind::ExpectedBlockMappingKey => "this does not line up with the keys above it".to_owned(),
        ErrorKind::ExpectedBlockSequenceEntry => "this does not line up with the list above it".to_owned(),
        ErrorKind::UnknownAnchor => "this alias has no anchor above it in the same document".to_owned(),
        _ => error.info(),
    };
    let cause = if grammar::libyaml_accepts(source) { Cause::Unsupported(cause) } else { Cause::Invalid(cause) };
    SyntaxError { offset, cause }
}
