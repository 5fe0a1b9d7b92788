//! Tests of the real binary, against real git repositories, SQLite, processes and HTTP on loopback.
//! They share one test program because linking is slow.

#[cfg(target_os = "linux")]
mod agents;
mod alerts;
mod archive;
mod blame;
mod briefs;
mod budget;
mod commands;
mod constants;
mod crashes;
mod daemon;
mod deployment;
mod edits;
mod experiments;
mod false_wins;
mod gateway;
mod git;
mod gitea;
mod github;
mod hidden_cases;
mod histories;
mod hosts;
mod housekeeping;
mod idle;
mod injection;
mod inputs;
#[cfg(target_os = "linux")]
mod large_dumps;
mod layout;
mod lfs;
mod line;
mod live_games;
mod live_gate;
mod live_harness;
mod live_places;
mod strength;

mod long_trials;
mod model_streams;
mod models;
mod operations;
mod outages;
mod own_changes;
mod pool;
mod progress;
mod providers;
mod races;
mod ratings;
mod real_agents;
mod released;
mod resting;
mod rewrites;
#[cfg(target_os = "linux")]
mod sandbox;
mod scoring;
mod secrets;
mod shapes;
mod shell;
#[cfg(target_os = "linux")]
mod skill;
mod slurm;
#[cfg(target_os = "linux")]
mod streams;
mod support;
mod testers;
mod toolbox;
mod trials;
mod tuning;
mod unjudged;
mod unordered;
mod wasted_games;
mod week;
mod workers;
