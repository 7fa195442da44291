//! What every stage needs: text and places in it, diagnostics, wording and limits.

pub mod diagnostic;
pub mod limits;
pub mod parallel;
pub mod text;
pub mod words;
