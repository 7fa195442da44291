//! Lints the Kubernetes system addons that kops and kubespray render.
//!
//! The command line is the interface, so [`run`] is all that this library exports.
//! `docs/architecture.md` describes the modules.

mod ansible;
mod base;
mod catalog;
mod change;
mod cli;
mod config;
mod diff;
mod distro;
mod finding;
mod fix;
#[cfg(test)]
mod fuzz;
mod kube;
mod load;
mod model;
mod output;
mod reconcile;
mod render;
mod report;
mod rule;
mod ruletest;
mod scan;
mod simulate;
mod workspace;
mod yaml;

pub use cli::run;

/// Property tests draw the same cases on every run. `ADDONLINT_FUZZ` multiplies their number.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let factor = std::env::var("ADDONLINT_FUZZ").map_or(1, |factor| factor.parse().expect("a whole number"));
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: cases * factor, rng_seed, failure_persistence: None, ..Default::default() }
}
