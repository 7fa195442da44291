//! A file, cut into documents. One that holds several clusters is cut once for them all.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::Scanner;
use super::template::Templating;
use crate::diagnostic::Result;
use crate::distro::FilePart;
use crate::text::Text;
use crate::yaml::{self, Chunk};

pub struct Cut {
    pub text: Arc<Text>,
    pub templating: Templating,
    chunks: Vec<Chunk>,
}

/// By the file's path, and whether it is known to be rendered.
pub type SharedCuts = Mutex<HashMap<(String, bool), Arc<Cut>>>;

impl Cut {
    pub fn chunks_at(&self, lines: &Range<u32>) -> &[Chunk] {
        let first_from = |line| self.chunks.partition_point(|chunk| chunk.start.line < line);
        &self.chunks[first_from(lines.start)..first_from(lines.end)]
    }
}

impl Scanner<'_> {
    pub(super) fn cut(&self, part: &FilePart, is_rendered: bool) -> Result<Arc<Cut>> {
        let cut = || {
            let text = self.workspace.contents(&part.file)?.text;
            let templating = self.templating(&part.file, text.as_str(), is_rendered);
            Ok(Arc::new(Cut { chunks: yaml::chunks(text.as_str()), templating, text }))
        };
        if part.is_whole() {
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
