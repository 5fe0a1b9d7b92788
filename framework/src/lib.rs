//! Makes game-playing bots improve themselves, and lands only the edits that it measured to be better.
//!
//! The interface is the command line and its `--json` output. `docs/architecture.md` maps the code.

mod alerts;
mod arena;
mod checkout;
mod cli;
mod config;
mod doctor;
mod domain;
mod edit;
mod engine;
mod forge;
mod gate;
mod gateway;
mod intake;
mod lessons;
mod line;
mod live;
mod model;
mod project;
mod propose;
mod publish;
mod repo;
mod runner;
mod sandbox;
mod server;
mod stats;
mod status;
mod store;
mod strength;
mod text;
mod week;
mod workbench;

pub use cli::main;

/// Property tests draw the same cases on every run, so a failure is never a matter of luck.
#[cfg(test)]
fn seeded_cases() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
