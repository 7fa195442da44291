//! Does each distinct piece of work once, however many threads ask for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sha2::{Digest, Sha256};

use super::Stop;

pub type Key = [u8; 32];
type Slot<T> = Arc<OnceLock<Result<T, Stop>>>;

pub struct Memo<T>(Mutex<HashMap<Key, Slot<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    /// A thread that asks for work in progress waits for it. Other keys are not held up.
    pub(super) fn get_or_run(&self, key: Key, work: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
        let slot = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        slot.get_or_init(work).clone()
    }
}

/// Each part is preceded by its length, so that no two lists of parts give the same bytes.
pub fn key_of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Key {
    let mut digest = Sha256::new();
    for part in parts {
        digest.update(part.as_ref().len().to_le_bytes());
        digest.update(part);
    }
    digest.finalize().into()
}
