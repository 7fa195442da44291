//! Compares two reports: which findings are new, and what changes in each cluster. It scans nothing.

pub mod counterparts;
pub mod findings;
pub mod plan;
