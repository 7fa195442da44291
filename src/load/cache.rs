//! Caches parsed documents by their text. Most documents in a fleet of clusters are identical.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use quick_cache::Weighter;

use super::document::Parsed;
use crate::yaml::Dialect;

const MOST_BYTES: u64 = 8 << 20;
const EXPECTED_DOCUMENTS: usize = 2000;
/// A larger document is not cached, because it would evict many smaller ones.
const LARGEST_DOCUMENT: usize = 1 << 20;

pub struct Cache {
    is_on: bool,
    hasher: RandomState,
    documents: quick_cache::sync::Cache<u64, Arc<Parsed>, ByBytes>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<u64, Arc<Parsed>> for ByBytes {
    fn weight(&self, _: &u64, parsed: &Arc<Parsed>) -> u64 {
        parsed.bytes() as u64
    }
}

impl Cache {
    pub fn new(is_on: bool) -> Self {
        let documents = quick_cache::sync::Cache::with_weighter(EXPECTED_DOCUMENTS, MOST_BYTES, ByBytes);
        Self { is_on, hasher: RandomState::default(), documents }
    }

    pub fn get_or<E>(
        &self,
        text: &str,
        dialect: Dialect,
        parse: impl FnOnce() -> Result<Parsed, E>,
    ) -> Result<Arc<Parsed>, E> {
        if !self.is_on || text.len() > LARGEST_DOCUMENT {
            return parse().map(Arc::new);
        }
        let key = self.hasher.hash_one((text, dialect));
        // Compare the text too, in case two documents have the same hash.
        if let Some(known) = self.documents.get(&key)
            && known.source.as_str() == text
        {
            return Ok(known);
        }
        let parsed = Arc::new(parse()?);
        self.documents.insert(key, Arc::clone(&parsed));
        Ok(parsed)
    }
}
