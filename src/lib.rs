//! Lints the Kubernetes system addons that kops and kubespray render.
//!
//! The command line is the interface, so [`run`] is all that this library exports.
//! `docs/architecture.md` describes the modules.

mod ansible;
mod attribute;
mod catalog;
mod change;
mod cli;
mod cluster;
mod config;
mod diagnostic;
mod discover;
mod distro;
mod finding;
mod fix;
mod kube;
mod limits;
mod output;
mod plan;
mod reconcile;
mod report;
mod rule;
mod ruletest;
mod scan;
mod suppress;
mod text;
mod usage;
mod words;
mod workspace;
mod yaml;

pub use cli::run;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
