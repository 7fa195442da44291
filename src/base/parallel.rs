//! A parallel loop whose outcome does not depend on which thread is the fastest.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::base::diagnostic::Result;

/// Fails with the first error in the order of `items`, and starts no item after a failed one.
pub fn try_map<T: Sync, U: Send>(
    items: &[T],
    in_parallel: bool,
    work: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    if !in_parallel {
        return items.iter().map(work).collect();
    }
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |(index, item)| {
        if index > first_failure.load(Ordering::Relaxed) {
            return None;
        }
        let outcome = work(item);
        if outcome.is_err() {
            first_failure.fetch_min(index, Ordering::Relaxed);
        }
        Some(outcome)
    };
    let attempts: Vec<_> = items.par_iter().enumerate().with_max_len(1).map(attempt).collect();
    attempts.into_iter().flatten().collect()
}
