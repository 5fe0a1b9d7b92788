//! Plays one game, on this machine or on a worker. It knows nothing of matches or replays.

mod bot_model;
mod call;
mod fleet;
mod generator;
mod harness;
mod pattern;
mod port;
mod remote;
mod result;
mod score_line;
mod worker;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use bot_model::BotModel;
pub use fleet::{Fleet, MachineId, Wish};
pub use harness::{Harness, HarnessConfig};
pub use pattern::ScorePattern;
pub use port::Ports;
pub use remote::{CaseFiles, Lineup, Shipment};
pub use result::metric_in;
pub use score_line::{GameOutput, ScoreLine};
pub use worker::work;

use crate::checkout::StepFailure;
use crate::sandbox::SupervisorPool;

/// Values for a bot's constants, by name.
pub type Params = Map<String, Value>;

/// What this machine's games share. Clones share it too.
#[derive(Clone, Default)]
pub struct Local {
    pub supervisors: SupervisorPool,
    pub ports: Ports,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Params>,
}

#[derive(Serialize, Deserialize)]
pub struct GameResult {
    pub played: Played,
    /// By the clock, less any wait for a turn.
    pub seconds: f64,
    /// Of the game's command and all that it started. None where the platform cannot tell.
    pub cpu_seconds: Option<f64>,
    /// How long the bot took to build, where that was done for this game.
    pub build_seconds: f64,
    /// Its times include the start of a stream.
    pub started_stream: bool,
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

/// What came of giving a game to one machine.
#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Played(GameResult),
    DoesNotBuild(StepFailure),
    /// The worker cannot play this game at all, for this reason.
    Refused(String),
    Lost(String),
}

impl Outcome {
    /// Why there is no score.
    pub fn trouble(&self) -> Option<String> {
        match self {
            Self::Played(GameResult { played: Played::Scored { .. }, .. }) => None,
            Self::Played(GameResult { played: Played::Failed(failure), .. }) | Self::DoesNotBuild(failure) => {
                Some(failure.to_string())
            }
            Self::Played(GameResult { played: Played::Aborted(why), .. }) | Self::Refused(why) | Self::Lost(why) => {
                Some(why.clone())
            }
        }
    }
}
