//! A file, split into documents. A file that holds several clusters is split only once.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::Loader;
use super::document::Parsed;
use super::template::Templating;
use crate::base::diagnostic::Result;
use crate::base::text::Text;
use crate::distro::FilePart;
use crate::yaml::{self, Chunk};

pub struct SplitFile {
    pub text: Arc<Text>,
    pub templating: Templating,
    documents: Vec<Document>,
}

pub struct Document {
    pub chunk: Chunk,
    /// Set by the first cluster that reads the document. A List may hold objects of several
    /// clusters.
    pub parsed: OnceLock<Arc<Parsed>>,
}

/// By the file's path, and whether it is known to be rendered.
pub type SharedFiles = Mutex<HashMap<(String, bool), Arc<SplitFile>>>;

impl SplitFile {
    /// The documents that lie within these bytes, wholly or in part.
    pub fn documents_at(&self, bytes: &Range<usize>) -> &[Document] {
        let first = self.documents.partition_point(|document| document.chunk.range.end <= bytes.start);
        let end = self.documents.partition_point(|document| document.chunk.range.start < bytes.end);
        &self.documents[first..end]
    }
}

impl Loader<'_> {
    pub(super) fn split(&self, part: &FilePart, is_rendered: bool) -> Result<Arc<SplitFile>> {
        let split = || {
            let text = self.workspace.contents(&part.file)?.text;
            let templating = self.templating(&part.file, text.as_str(), is_rendered);
            let documents =
                yaml::chunks(text.as_str()).into_iter().map(|chunk| Document { chunk, parsed: OnceLock::new() });
            Ok(Arc::new(SplitFile { documents: documents.collect(), templating, text }))
        };
        if !part.is_shared {
            return split();
        }
        let key = (part.file.place.path().to_owned(), is_rendered);
        let mut shared = self.shared_files.lock().unwrap_or_else(PoisonError::into_inner);
        if !shared.contains_key(&key) {
            shared.insert(key.clone(), split()?);
        }
        Ok(Arc::clone(&shared[&key]))
    }
}
