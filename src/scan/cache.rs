//! Reuses the work on a document for identical ones, which are most of a fleet.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use foldhash::fast::RandomState;

use super::document::Linted;
use crate::yaml::Dialect;

/// At this size a generation is retired. What is used again before the next one fills is kept.
const GENERATION_BYTES: usize = 10 << 20;

pub struct Cache {
    is_on: bool,
    hasher: RandomState,
    generations: Mutex<Generations>,
}

#[derive(Default)]
struct Generations {
    young: HashMap<u64, Arc<Linted>>,
    young_bytes: usize,
    old: HashMap<u64, Arc<Linted>>,
}

impl Cache {
    pub fn new(is_on: bool) -> Self {
        Self { is_on, hasher: RandomState::default(), generations: Mutex::default() }
    }

    pub fn get_or<E>(
        &self,
        text: &str,
        dialect: Dialect,
        lint: impl FnOnce() -> Result<Linted, E>,
    ) -> Result<Arc<Linted>, E> {
        if !self.is_on || text.len() > GENERATION_BYTES / 5 {
            return lint().map(Arc::new);
        }
        let key = self.hasher.hash_one((text, dialect));
        let generations = || self.generations.lock().unwrap_or_else(PoisonError::into_inner);
        let (young, old) = {
            let generations = generations();
            (generations.young.get(&key).cloned(), generations.old.get(&key).cloned())
        };
        // The hash only finds a candidate. The text decides.
        let is_same = |known: &Arc<Linted>| known.source.as_str() == text;
        if let Some(known) = young.filter(is_same) {
            return Ok(known);
        }
        let linted = old.filter(is_same).map_or_else(|| lint().map(Arc::new), Ok)?;
        let retired = generations().insert(key, Arc::clone(&linted));
        drop(retired);
        Ok(linted)
    }
}

impl Generations {
    /// Returns what was retired, so that it can be freed outside the lock.
    fn insert(&mut self, key: u64, linted: Arc<Linted>) -> Option<HashMap<u64, Arc<Linted>>> {
        self.young_bytes += linted.bytes();
        self.young.insert(key, linted);
        (self.young_bytes > GENERATION_BYTES).then(|| {
            self.young_bytes = 0;
            std::mem::replace(&mut self.old, std::mem::take(&mut self.young))
        })
    }
}
