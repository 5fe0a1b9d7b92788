//! How one of the machines that play games has done.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

/// Its figures are those of the latest command that played games.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WorkerStatus {
    /// An entry of `runner.workers`, "this machine" or "Slurm".
    pub name: String,
    /// How many games it plays at once. Zero until it has been reached.
    pub slots: usize,
    pub games: u64,
    /// Over the time in which it had games to play.
    pub games_per_hour: f64,
    /// Why it cannot play, or that it is slow.
    pub problem: Option<String>,
}

impl WorkerStatus {
    /// All but its name, in words.
    pub fn facts(&self) -> String {
        let (slots, games) = (text::count(self.slots, "slot"), text::count(self.games as usize, "game"));
        let figures = (self.games > 0).then(|| format!("{slots}, {games}, {:.0} games an hour", self.games_per_hour));
        let facts: Vec<String> = figures.into_iter().chain(self.problem.clone()).collect();
        if facts.is_empty() { "no games yet".to_owned() } else { facts.join("; ") }
    }
}

impl fmt::Display for WorkerStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.name, self.facts())
    }
}
