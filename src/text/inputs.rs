//! The files that were read, so that nothing is written over them.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

static INPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn note_input(path: &Path) {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
}

pub fn forget_input(path: &Path) {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).retain(|input| input != path);
}

/// By whatever path or link.
pub fn is_input(path: &Path) -> bool {
    let inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    path.is_file() && inputs.iter().any(|input| same_file::is_same_file(input, path).unwrap_or(false))
}
