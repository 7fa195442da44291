//! A file, cut into documents. One that holds several clusters is cut once for them all.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::Scanner;
use super::document::Linted;
use super::template::Templating;
use crate::base::diagnostic::Result;
use crate::base::text::Text;
use crate::distro::FilePart;
use crate::yaml::{self, Chunk};

pub struct Cut {
    pub text: Arc<Text>,
    pub templating: Templating,
    pieces: Vec<Piece>,
}

pub struct Piece {
    pub chunk: Chunk,
    /// Set by the first cluster that reads it. A List may be of many.
    pub linted: OnceLock<Arc<Linted>>,
}

/// By the file's path, and whether it is known to be rendered.
pub type SharedCuts = Mutex<HashMap<(String, bool), Arc<Cut>>>;

impl Cut {
    /// The documents that lie within these bytes, wholly or in part.
    pub fn pieces_at(&self, bytes: &Range<usize>) -> &[Piece] {
        let first = self.pieces.partition_point(|piece| piece.chunk.range.end <= bytes.start);
        let end = self.pieces.partition_point(|piece| piece.chunk.range.start < bytes.end);
        &self.pieces[first..end]
    }
}

impl Scanner<'_> {
    pub(super) fn cut(&self, part: &FilePart, is_rendered: bool) -> Result<Arc<Cut>> {
        let cut = || {
            let text = self.workspace.contents(&part.file)?.text;
            let templating = self.templating(&part.file, text.as_str(), is_rendered);
            let pieces = yaml::chunks(text.as_str()).into_iter().map(|chunk| Piece { chunk, linted: OnceLock::new() });
            Ok(Arc::new(Cut { pieces: pieces.collect(), templating, text }))
        };
        if !part.is_shared {
            return cut();
        }
        let key = (part.file.place.path().to_owned(), is_rendered);
        let mut shared = self.shared_cuts.lock().unwrap_or_else(PoisonError::into_inner);
        if !shared.contains_key(&key) {
            shared.insert(key.clone(), cut()?);
        }
        Ok(Arc::clone(&shared[&key]))
    }
}
