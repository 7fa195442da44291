mod ansible;
mod catalog;
mod cluster;
mod distro;
mod error;
mod finding;
mod kube;
mod limits;
mod rule;
mod source;
mod words;
mod yaml;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
