//! Plays one game, on this machine or on a cluster. It knows nothing of matches or replays.

mod bot_model;
mod generator;
mod local;
mod pattern;
mod port;
mod result;
mod score_line;
mod slurm;
mod worker;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use bot_model::BotModel;
pub use local::Local;
pub use pattern::ScorePattern;
pub use port::Ports;
pub use result::metric_in;
pub use score_line::{GameOutput, ScoreLine};
pub use slurm::{Cluster, WORKER_ARGUMENT, work};
pub use worker::{Worker, WorkerConfig};

use crate::checkout::StepFailure;

pub trait Runner: Send + Sync {
    /// An error is ours. Whatever the game does wrong is in the result.
    fn play(&self, worker: &mut Worker, request: &GameRequest, cancel: Option<&AtomicBool>) -> Result<GameResult>;

    /// Gives back what is held for later games, when none is coming soon.
    fn release(&self) {}
}

/// One game, in the form in which a stream is asked for it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GameRequest {
    pub seed: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opponent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seat: Option<u8>,
    /// Who has the other seats, in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opponents: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct GameResult {
    pub played: Played,
    /// Less any wait for a turn.
    pub seconds: f64,
    pub output: GameOutput,
}

#[derive(Serialize, Deserialize)]
pub enum Played {
    /// The dump is a JSON object.
    Scored {
        score: f64,
        dump: Value,
    },
    Failed(StepFailure),
    Aborted(String),
}
