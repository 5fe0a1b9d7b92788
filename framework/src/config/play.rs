//! How a game is played and scored.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::game_file::GameFile;
use super::source::Source;
use crate::stats::Scale;

/// The opponents that are versions of the bot itself.
pub const PARENT: &str = "parent";
pub const CHAMPIONS: &str = "champions";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Play {
    /// Runs once for each game.
    Once(String),
    /// Starts once and answers a line for each game.
    Stream(String),
}

impl Play {
    /// Reads the keys `key` and `key_stream`, of which one may be set.
    pub(super) fn of(key: &str, once: Option<String>, stream: Option<String>, source: &Source) -> Result<Option<Self>> {
        let stream_key = format!("{key}_stream");
        match (once, stream) {
            (Some(_), Some(_)) => {
                Err(source.invalid(&stream_key, format!("cannot be set together with `{key}`; keep one")))
            }
            (Some(command), _) | (_, Some(command)) if command.trim().is_empty() => {
                Err(source.invalid(key, "is empty; give a command or remove it"))
            }
            (_, Some(command)) if command.contains("{seed}") => {
                Err(source.invalid(&stream_key, "gets its seeds on stdin, not as {seed}"))
            }
            (_, Some(command)) if command.contains("{params}") => {
                Err(source.invalid(&stream_key, "gets its values on stdin, as \"params\"; take the placeholder out"))
            }
            (once, stream) => Ok(once.map(Self::Once).or(stream.map(Self::Stream))),
        }
    }

    /// Reads `cheap_play`, which is run as `play` is, and so must be told the same of each game.
    pub(super) fn cheap_form(play: Option<&Self>, cheap: Option<String>, source: &Source) -> Result<Option<Self>> {
        let Some(cheap) = cheap else { return Ok(None) };
        let play = play.ok_or_else(|| source.invalid("cheap_play", "needs `play` or `play_stream`, which judges"))?;
        source.require(!cheap.trim().is_empty(), "cheap_play", "is empty; give a command or remove it")?;
        for name in ["{seed}", "{input}", "{opponent}", "{opponents}", "{seat}"] {
            let problem = format!("must be a quicker form of the same command, but only one of them has {name}");
            source.require(cheap.contains(name) == play.command().contains(name), "cheap_play", &problem)?;
        }
        Ok(Some(match play {
            Self::Once(_) => Self::Once(cheap),
            Self::Stream(_) => Self::Stream(cheap),
        }))
    }

    /// Whether it is given the bot's constants in a file.
    pub fn has_params_file(&self) -> bool {
        matches!(self, Self::Once(command) if command.contains("{params}"))
    }

    pub fn command(&self) -> &str {
        let (Self::Once(command) | Self::Stream(command)) = self;
        command
    }

    pub fn takes_seed(&self) -> bool {
        matches!(self, Self::Stream(_)) || self.command().contains("{seed}") || self.command().contains("{input}")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scoring {
    pub referee: Option<Play>,
    /// A command that prints the case of a seed.
    pub input_generator: Option<String>,
    pub range: Option<[f64; 2]>,
    pub scale: Scale,
    /// A regular expression that finds the score in the output of the referee, or else of the game.
    pub pattern: Option<String>,
    /// The most that each of these numbers in a dump may be.
    pub limits: BTreeMap<String, f64>,
    /// For a game, and for its referee.
    pub timeout: Duration,
}

impl Scoring {
    pub fn allows(&self, score: f64) -> bool {
        self.objection_to(score).is_none()
    }

    /// To complete "the score ...".
    pub fn objection_to(&self, score: f64) -> Option<&'static str> {
        if self.range.is_some_and(|[low, high]| !(low..=high).contains(&score)) {
            return Some("lies outside `score_range`");
        }
        (self.scale == Scale::Log && score <= 0.0).then_some("is not above zero, as `score_scale = \"log\"` needs")
    }

    pub(super) fn check(&self, play: Option<&Play>, source: &Source) -> Result<()> {
        let pattern = self.pattern.as_deref().map(regex::Regex::new);
        let (key, problem) = match (self.range, pattern, self.referee.as_ref().or(play)) {
            (Some([low, high]), ..) if low.partial_cmp(&high).is_none_or(|order| order.is_ge()) => {
                ("score_range", "must be written [lowest, highest]".to_owned())
            }
            (_, Some(Err(error)), _) => {
                let cause = error.to_string().lines().next_back().unwrap_or_default().replace("error: ", "");
                ("score_pattern", format!("is not a regular expression: {cause}"))
            }
            (_, Some(Ok(pattern)), _) if pattern.captures_len() != 2 => (
                "score_pattern",
                r"needs one group, around the number, as in 'Score = (\d+)'; write others as (?:...)".into(),
            ),
            (_, Some(_), Some(Play::Stream(_))) => (
                "score_pattern",
                "reads the output of `play`, `live` or `referee`; a stream answers in JSON".to_owned(),
            ),
            _ if self.limits.values().any(|limit| !limit.is_finite()) => {
                ("limits", "must give each name a number, as in { move_ms = 100 }".to_owned())
            }
            _ => return Ok(()),
        };
        Err(source.invalid(key, problem))
    }
}

/// Who else takes part in the bot's games.
#[derive(Clone, Debug)]
pub struct Seating {
    pub players: u8,
    /// Set where what one player gains the other loses: the score that a bot gets against itself.
    pub even_score: Option<f64>,
    /// The opponents are a pool: each seed meets one of them, and not all.
    pub takes_turns: bool,
}

/// A longer list is a pool.
const MOST_MET_ON_EVERY_SEED: usize = 6;

/// Whether an entry of `opponents` stands for files.
pub fn is_glob(opponent: &str) -> bool {
    opponent.contains('*')
}

impl Seating {
    pub(super) fn of(file: &GameFile, play: Option<&Play>, scoring: &Scoring, source: &Source) -> Result<Self> {
        let (opponents, is_zero_sum) = (&file.opponents, file.zero_sum);
        let (has_players, players) = (file.players.is_some(), file.players.unwrap_or(2));
        let is_repeated = |name: &String| opponents.iter().filter(|other| *other == name).count() > 1;
        let uses = |placeholder| play.is_some_and(|play| play.command().contains(placeholder));
        let range = scoring.range.filter(|range| range.iter().all(|end| end.is_finite()));
        let has_glob = opponents.iter().any(|name| is_glob(name));
        let (key, problem) = match play {
            _ if !(2..=16).contains(&players) => ("players", "must be from 2 to 16"),
            _ if opponents.is_empty() && (has_players || is_zero_sum) => {
                (if has_players { "players" } else { "zero_sum" }, "needs `opponents`, such as [\"parent\"]")
            }
            _ if opponents.is_empty() => return Ok(Self { players, even_score: None, takes_turns: false }),
            _ if opponents.iter().any(|name| name.trim().is_empty() || is_repeated(name)) => {
                ("opponents", "must list each opponent once, by name")
            }
            None => ("opponents", "needs `play` or `play_stream`"),
            Some(Play::Once(_)) if players > 2 && (opponents.len() > 1 || has_glob) && !uses("{opponents}") => {
                ("players", "needs {opponents} in `play`, which becomes a word for each other seat")
            }
            Some(Play::Once(_)) if !uses("{opponent}") && !uses("{opponents}") => {
                ("opponents", "needs {opponent} or {opponents} in `play`, which can also use {seat}")
            }
            Some(Play::Stream(_)) if uses("{opponent}") || uses("{opponents}") || uses("{seat}") => {
                ("opponents", "reach `play_stream` on stdin, as \"opponent\" and \"seat\"; take the placeholders out")
            }
            _ if is_zero_sum && (players > 2 || scoring.scale == Scale::Log) => {
                ("zero_sum", "is for two players whose scores add up to a fixed sum; take it out")
            }
            _ if is_zero_sum && range.is_none() => {
                ("zero_sum", "needs `score_range`, whose middle is an even game: [0, 1] where a draw scores 0.5")
            }
            _ => {
                let even_score = range.filter(|_| is_zero_sum).map(|[low, high]| low.midpoint(high));
                let takes_turns = opponents.len() > MOST_MET_ON_EVERY_SEED || has_glob;
                return Ok(Self { players, even_score, takes_turns });
            }
        };
        Err(source.invalid(key, problem))
    }

    /// Two players meet each opponent from both seats, or one of a pool. More play once from each seat.
    pub fn games_per_seed(&self, opponents: usize) -> usize {
        match (opponents, self.players) {
            (0, _) => 1,
            (_, 2) if !self.takes_turns => 2 * opponents,
            (_, players) => players.into(),
        }
    }
}

/// What is wrong with a value of `trial.no_worse` or `--no-worse`, if anything.
pub fn objection_to_margin(margin: f64, scoring: &Scoring) -> Option<&'static str> {
    match scoring.scale {
        Scale::Linear if scoring.range.is_some_and(|[low, high]| margin >= (high - low) / 2.0) => Some(
            "is half of `score_range` or more, so anything would pass. It is in points: where a win scores 1, 0.014 is 10 Elo",
        ),
        Scale::Linear if !(margin > 0.0 && margin.is_finite()) => {
            Some("must be above zero: the points a game that may be lost")
        }
        Scale::Log if !(margin > 0.0 && margin < 100.0) => {
            Some("must lie between 0 and 100: the percent that may be lost")
        }
        _ => None,
    }
}

pub fn check_inputs(file: &GameFile, play: Option<&Play>, source: &Source) -> Result<()> {
    let key = if file.input_generator.is_some() { "input_generator" } else { "inputs" };
    let uses_input = play.is_some_and(|play| play.command().contains("{input}"));
    let problem = match (&file.inputs, &file.input_generator, play) {
        (None, None, _) => return Ok(()),
        (Some(_), Some(_), _) => "cannot be set together with `inputs`; keep one",
        (_, Some(command), _) if !command.contains("{seed}") => "needs {seed}, from which it makes each case",
        (.., None) => "needs `play` or `play_stream`",
        (.., Some(Play::Once(_))) if !uses_input => "needs {input} in `play`, which becomes the path of one file",
        (.., Some(Play::Stream(_))) if uses_input => {
            "gives `play_stream` each path on stdin, as \"input\"; take the placeholder out"
        }
        _ => return Ok(()),
    };
    Err(source.invalid(key, problem))
}
