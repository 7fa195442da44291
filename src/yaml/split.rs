//! Splits a file into documents before any is parsed, as kubectl does.
//!
//! Mirrors `YAMLOrJSONDecoder` and `YAMLReader` in apimachinery 0.34.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::{Dialect, SyntaxError};
use crate::base::text::Position;

#[derive(Clone, Debug)]
pub struct Chunk {
    pub range: Range<usize>,
    pub start: Position,
    pub dialect: Dialect,
    /// A fault in how the chunk is delimited, at an offset within it.
    pub error: Option<SyntaxError>,
}

pub fn chunks(text: &str) -> Vec<Chunk> {
    let mut cutter = Cutter { text, chunks: Vec::new() };
    let json_end = if text.trim_start().starts_with('{') { cutter.json() } else { 0 };
    cutter.yaml(json_end);
    cutter.chunks
}

struct Cutter<'a> {
    text: &'a str,
    chunks: Vec<Chunk>,
}

impl Cutter<'_> {
    fn push(&mut self, range: Range<usize>, dialect: Dialect, error: Option<SyntaxError>) {
        let (position, offset) = self.chunks.last().map_or((Position::START, 0), |last| (last.start, last.range.start));
        self.chunks.push(Chunk { start: position.advance(self.text, offset..range.start), range, dialect, error });
    }

    /// Takes JSON values for as long as there are any, and returns where YAML takes over.
    fn json(&mut self) -> usize {
        let mut values = serde_json::Deserializer::from_str(self.text).into_iter::<IgnoredAny>();
        let mut end = 0;
        while let Some(value) = values.next() {
            let start = self.text.len() - self.text[end..].trim_start().len();
            match value {
                Ok(_) => {
                    end = values.byte_offset();
                    let is_last = self.text[end..].trim_start_matches([' ', '\t', '\r', '\n']).is_empty();
                    self.push(start..if is_last { self.text.len() } else { end }, Dialect::Json, None);
                }
                Err(_) if self.chunks.is_empty() => return 0,
                Err(_) if self.chunks.len() == 1 => {
                    return self.text[end..start].find('\n').map_or(start, |at| end + at + 1);
                }
                // After two values kubectl no longer tries YAML.
                Err(_) => {
                    let error =
                        SyntaxError::invalid(0, "only JSON may follow two JSON values, and this is not valid JSON");
                    self.push(start..self.text.len(), Dialect::Json, Some(error));
                    break;
                }
            }
        }
        self.text.len()
    }

    fn yaml(&mut self, from: usize) {
        let text = self.text;
        let later = memchr::memmem::find_iter(&text.as_bytes()[from..], "\n---").map(|at| from + at + 1);
        let mut start = from;
        let first = if text[from..].starts_with("---") { Some(from) } else { None };
        for separator in first.into_iter().chain(later) {
            let line_end = text[separator..].find('\n').map_or(text.len(), |at| separator + at + 1);
            let rest = text[separator + 3..line_end].trim();
            let is_separator = rest.is_empty() || rest.starts_with('#');
            // A separator with nothing before it stays, as the first line of its document.
            if is_separator && separator == start {
                continue;
            }
            if separator > start {
                self.push(start..separator, Dialect::Kubectl, None);
            }
            if !is_separator {
                let error = SyntaxError::invalid(0, "only a comment may follow `---` on its line");
                self.push(separator..line_end, Dialect::Kubectl, Some(error));
            }
            start = line_end;
        }
        if start < text.len() {
            self.push(start..text.len(), Dialect::Kubectl, None);
        }
    }
}
