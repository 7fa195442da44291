//! Reads only some top-level entries of a document that is not itself checked.

use super::{Dialect, Document, SyntaxError, parse, parse_shared};
use crate::base::text::Text;

/// Like [`parse`], but may leave out entries that are not `wanted`. The rest keep their lines.
pub fn parse_sections(source: &str, dialect: Dialect, wanted: impl Fn(&str) -> bool) -> Result<Document, SyntaxError> {
    let mut kept = String::with_capacity(source.len());
    let mut is_wanted = true;
    for line in source.split_inclusive('\n') {
        if !line.starts_with([' ', '\t', '#', '\r', '\n']) && !line.starts_with("- ") {
            let key = line.split_once(':').map(|(key, _)| key);
            is_wanted = key.filter(|key| key.bytes().all(|byte| byte.is_ascii_alphabetic())).is_none_or(&wanted);
        }
        kept.push_str(if is_wanted { line } else { "\n" });
    }
    // An anchor may be gone, or the layout may not be what it seemed.
    parse_shared(&Text::new(kept).into(), dialect).or_else(|_| parse(source, dialect))
}
