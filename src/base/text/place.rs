//! The one type for a place in a user's file.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::absolute;
use super::paths::display_absolute;

/// A range of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    /// The file size limit keeps offsets within `u32`.
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

/// A line and a column in characters, both from 1. LF, CRLF and a lone CR each end a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// The position of `range.end`, given that this is the position of `range.start`.
    pub fn advance(mut self, text: &str, range: Range<usize>) -> Self {
        let bytes = text.as_bytes();
        let passed = &bytes[range.clone()];
        let mut last_return = None;
        for at in memchr::memchr_iter(b'\r', passed) {
            if bytes.get(range.start + at + 1) != Some(&b'\n') {
                self.line += 1;
                last_return = Some(at);
            }
        }
        self.line += memchr::memchr_iter(b'\n', passed).count() as u32;
        let mut last_line = passed;
        if let Some(line_break) = memchr::memrchr(b'\n', passed).max(last_return) {
            self.column = 1;
            last_line = &passed[line_break + 1..];
        }
        self.column += last_line.iter().filter(|byte| **byte & 0xc0 != 0x80).count() as u32;
        self
    }
}

impl Default for Position {
    fn default() -> Self {
        Self::START
    }
}

#[derive(Debug, PartialEq, Eq)]
struct FileName {
    /// As shown to the user.
    shown: String,
    /// Where its last part starts.
    name_start: usize,
    /// Absolute. `None` for standard input or a flag's value.
    path: Option<PathBuf>,
    /// Only for text that was generated from the file.
    origins: Option<Origins>,
}

/// Gives the user's own line for a position in generated text.
struct Origins(Box<dyn Fn(Position) -> Place + Send + Sync>);

impl fmt::Debug for Origins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("generated")
    }
}

impl PartialEq for Origins {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Origins {}

/// A file, or a marked stretch of one of its lines. The default is no place at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    file: Option<Arc<FileName>>,
    pub start: Position,
    /// In characters. 0 for the file as a whole.
    pub width: u32,
    /// `None` where the text may be secret.
    pub excerpt: Option<Arc<Excerpt>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub line: Box<str>,
    pub mark: Span,
}

impl Place {
    pub fn of_file(path: &Path) -> Self {
        let path = absolute(path);
        Self::named(display_absolute(&path), Some(path))
    }

    /// Text that is in no file.
    pub fn unsaved(name: &str) -> Self {
        Self::named(name.to_owned(), None)
    }

    fn named(shown: String, path: Option<PathBuf>) -> Self {
        let name_start = shown.rfind('/').map_or(0, |slash| slash + 1);
        Self { file: Some(Arc::new(FileName { shown, name_start, path, origins: None })), ..Self::default() }
    }

    /// The start of a text that was generated from this file, such as a chart's output.
    pub fn generated(&self, origin_of: impl Fn(Position) -> Self + Send + Sync + 'static) -> Self {
        let file = FileName {
            shown: self.path().to_owned(),
            name_start: self.path().len() - self.file_name().len(),
            path: self.file().map(Path::to_owned),
            origins: Some(Origins(Box::new(origin_of))),
        };
        Self { file: Some(Arc::new(file)), ..Self::default() }
    }

    pub fn is_generated(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.origins.is_some())
    }

    /// The line that the user wrote. Unless this is in generated text, that is this very place.
    pub fn as_written(&self) -> Self {
        match self.file.as_ref().and_then(|file| file.origins.as_ref()) {
            Some(Origins(origin_of)) => origin_of(self.start).as_written(),
            None => self.clone(),
        }
    }

    /// Another position in the same file.
    pub fn at(&self, start: Position) -> Self {
        Self { file: self.file.clone(), start, width: 1, excerpt: None }
    }

    pub fn whole_file(&self) -> Self {
        Self { file: self.file.clone(), ..Self::default() }
    }

    pub fn without_excerpt(self) -> Self {
        Self { excerpt: None, ..self }
    }

    pub fn is_nowhere(&self) -> bool {
        self.file.is_none()
    }

    /// Relative to the working directory, with `/`.
    pub fn path(&self) -> &str {
        self.file.as_ref().map_or("", |file| &file.shown)
    }

    /// The absolute path, if the text is in a file.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_ref()?.path.as_deref()
    }

    pub fn file_name(&self) -> &str {
        self.file.as_ref().map_or("", |file| &file.shown[file.name_start..])
    }

    pub fn directory(&self) -> Option<&Path> {
        self.file()?.parent()
    }

    pub fn line(&self) -> u32 {
        self.start.line
    }

    pub fn column(&self) -> u32 {
        self.start.column
    }

    pub fn end_column(&self) -> u32 {
        self.start.column + self.width.max(1)
    }

    /// Equal for two places that start at the same character.
    pub fn sort_key(&self) -> (&str, Position) {
        (self.path(), self.start)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.width == 0 {
            return f.write_str(self.path());
        }
        write!(f, "{}:{}:{}", self.path(), self.line(), self.column())
    }
}
