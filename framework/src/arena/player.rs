//! Plays seeds on one checkout: one game each, or in a two-player game a match against its opponents.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::opponents::Opponents;
use super::{Arena, PRACTICE_SEEDS};
use crate::checkout::Checkout;
use crate::config::Play;
use crate::domain::{ModelUse, usage};
use crate::runner::{GameOutput, GameRequest, Played, ScoreLine, Worker, WorkerConfig, metric_in};
use crate::sandbox::Cancelled;
use crate::stats::{Moments, Observation, Tally};
use crate::text;

/// Marks the dump of a game that was not played, because its result is known.
const MIRROR: &str = "is_against_itself";
const NOTE_BYTES: usize = 160;

/// One seed's result after its replays. Journals store it, so its fields keep their names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SeedResult {
    pub tally: Tally,
    pub seconds: f64,
    /// Why the first run gave no score.
    pub trouble: Option<String>,
    /// How the game went, in a few words.
    #[serde(default)]
    pub note: String,
    /// The mean score against each opponent that it met.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub against: Vec<(String, f64)>,
    /// In a match, the score of each game that was played.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub match_scores: Option<Vec<f64>>,
    /// The means of the game's `metrics`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    #[serde(default)]
    pub score_lines: BTreeSet<ScoreLine>,
}

pub struct Player<'a> {
    pub arena: &'a Arena<'a>,
    checkout: &'a Checkout,
    opponents: Arc<Opponents>,
    /// Those that every seed meets. None where they take turns.
    opponent_names: Option<&'a [String]>,
    /// Started by the first game. With whether it may read the `inputs` that judge.
    worker: Option<(Worker, bool)>,
    /// Those of the seed that is being played.
    score_lines: BTreeSet<ScoreLine>,
    pub(super) last_output: GameOutput,
    /// How long its games have taken, less any wait for a turn.
    pub(super) seconds: f64,
    pub(super) keeps_log: bool,
    /// In a zero-sum game it takes the even score against itself, unplayed.
    pub(super) skips_mirror_games: bool,
    pub(super) restarts_each_game: bool,
    /// It takes a zero as it comes, to find out what one means.
    pub(super) trusts_zero: bool,
    /// It may be an edit that has yet to be judged, and so is cut off if it calls its model without end.
    is_unproven: bool,
}

impl<'a> Player<'a> {
    pub fn new(arena: &'a Arena<'a>, checkout: &'a Checkout) -> Self {
        Self::aimed_at(arena, checkout, &[])
    }

    /// For the seeds of [`Arena::seeds_against`] those `opponents`.
    pub(super) fn aimed_at(arena: &'a Arena<'a>, checkout: &'a Checkout, opponents: &'a [String]) -> Self {
        let names = if opponents.is_empty() { arena.pool.all() } else { opponents };
        Self::against(arena, checkout, arena.opponents(), Some(names).filter(|_| !arena.pool.takes_turns))
    }

    pub(super) fn against(
        arena: &'a Arena<'a>,
        checkout: &'a Checkout,
        opponents: Arc<Opponents>,
        opponent_names: Option<&'a [String]>,
    ) -> Self {
        Self {
            is_unproven: opponents.parent.as_ref().is_some_and(|parent| parent.path != checkout.path),
            arena,
            checkout,
            opponents,
            opponent_names,
            worker: None,
            score_lines: BTreeSet::new(),
            last_output: GameOutput::default(),
            seconds: 0.0,
            keeps_log: false,
            skips_mirror_games: false,
            restarts_each_game: false,
            trusts_zero: false,
        }
    }

    /// For a version that is only being measured.
    pub(super) fn proven(self) -> Self {
        Self { is_unproven: false, ..self }
    }

    /// Plays `seed`, replaying failures and aborts.
    pub fn settle(&mut self, seed: u32, cancel: &AtomicBool) -> Result<SeedResult> {
        let (mut last, mut trouble) = (SeedResult::default(), None);
        let tally = Tally::settle(|| {
            last = self.play_once(seed, Some(cancel))?;
            trouble = trouble.take().or(last.trouble.take());
            anyhow::Ok(match last.tally.score {
                Some(score) => Observation::Scored { score, detail: last.tally.detail.take() },
                None if last.tally.aborts > 0 => Observation::Aborted,
                None => Observation::Failed,
            })
        })?;
        Ok(SeedResult { tally, trouble, ..last })
    }

    /// As [`Self::settle`], but a seed is left without a score only if the parent can play just then. If it cannot, the
    /// error is a fault, and says nothing about this bot.
    pub fn settle_unless_down(&mut self, seed: u32, cancel: &AtomicBool) -> Result<SeedResult> {
        let parent = self.opponents.parent.clone();
        self.settle_with_control(seed, parent.as_deref().unwrap_or(self.checkout), None, cancel)
    }

    pub(super) fn settle_with_control(
        &mut self,
        seed: u32,
        parent: &Checkout,
        candidate: Option<&Checkout>,
        cancel: &AtomicBool,
    ) -> Result<SeedResult> {
        let result = self.settle(seed, cancel)?;
        if result.tally.score.is_some() {
            return Ok(result);
        }
        self.arena.find_playable_seed(parent, candidate, Some(cancel))?;
        // An outage may just have ended, and then the runs that it spoilt are held against nobody.
        let again = self.play_once(seed, Some(cancel))?;
        Ok(if again.tally.score.is_some() { again } else { result })
    }

    /// Plays `seed` with no replay.
    pub(super) fn play_once(&mut self, seed: u32, cancel: Option<&AtomicBool>) -> Result<SeedResult> {
        let (before, mut result) = (self.seconds, SeedResult::default());
        let place =
            self.arena.cases.as_ref().map(|cases| format!(" ({})", cases.of_seed(seed).name)).unwrap_or_default();
        match self.play(seed, cancel)? {
            Played::Scored { score, mut dump } => {
                let mut games = match dump.get_mut("games").and_then(Value::as_array_mut) {
                    Some(games) if !self.arena.game.opponents.is_empty() => {
                        result.against = scores_by_opponent(games);
                        games.retain(|game| game.get(MIRROR).is_none());
                        result.match_scores = Some(games.iter().filter_map(|game| game["score"].as_f64()).collect());
                        std::mem::take(games)
                    }
                    _ => vec![dump],
                };
                (result.note, result.metrics) = (self.note_on(&games), mean_metrics(&self.arena.game.metrics, &games));
                (result.tally.score, result.tally.detail) = (Some(score), detail(&mut games));
            }
            Played::Failed(failure) => {
                (result.tally.failures, result.trouble) = (1, Some(format!("on seed {seed}{place} {failure}")));
            }
            Played::Aborted(reason) => {
                result.tally.aborts = 1;
                result.trouble = Some(format!("on seed {seed}{place} the game was aborted: {reason}"));
            }
        }
        result.score_lines = std::mem::take(&mut self.score_lines);
        let games = result.match_scores.as_ref().map_or(self.arena.game.games_per_seed(), Vec::len);
        result.seconds = (self.seconds - before) / games.max(1) as f64;
        Ok(result)
    }

    /// A match scores the mean of its games, and its dump lists them under `games`.
    pub fn play(&mut self, seed: u32, cancel: Option<&AtomicBool>) -> Result<Played> {
        let played = self.play_match(seed, cancel)?;
        let is_parent = self.opponents.parent.as_ref().is_some_and(|parent| parent.path == self.checkout.path);
        if is_parent && self.worker.is_some() && matches!(played, Played::Scored { .. }) {
            *self.arena.finished_by_parent.lock() = Some(seed);
        }
        Ok(played)
    }

    fn play_match(&mut self, seed: u32, cancel: Option<&AtomicBool>) -> Result<Played> {
        let case = self.arena.cases.as_ref().map(|cases| cases.of_seed(seed));
        let (steps, input) = (self.arena.steps, case.map(|case| case.path.clone()));
        let request = GameRequest { seed, steps, input, ..GameRequest::default() };
        if self.arena.game.opponents.is_empty() {
            return self.play_game(&request, cancel);
        }
        let mut games = Vec::new();
        for (names, seat) in self.tables(seed) {
            let opponents: Vec<String> = names.iter().map(|name| self.opponents.resolve(name, seed)).collect();
            let is_mirror = self.skips_mirror_games && Path::new(&opponents[0]) == self.checkout.path;
            let request =
                GameRequest { opponent: opponents.first().cloned(), opponents, seat: Some(seat), ..request.clone() };
            let played = match self.arena.game.seating.even_score.filter(|_| is_mirror) {
                Some(score) => Played::Scored { score, dump: json!({MIRROR: true}) },
                None => self.play_game(&request, cancel)?,
            };
            let names = names.join(", ");
            match played {
                Played::Scored { score, mut dump } => {
                    (dump["opponent"], dump["seat"], dump["score"]) = (json!(names), json!(seat), json!(score));
                    games.push(dump);
                }
                Played::Failed(mut failure) => {
                    failure.what += &format!(" (against {names}, in seat {seat})");
                    return Ok(Played::Failed(failure));
                }
                aborted => return Ok(aborted),
            }
        }
        let score = mean_score(&games);
        Ok(Played::Scored { score, dump: json!({"score": score, "games": games}) })
    }

    /// Each game of a seed's match: who has the other seats, and which is ours.
    fn tables(&self, seed: u32) -> Vec<(Vec<&'a str>, u8)> {
        let names = self.opponent_names.unwrap_or_else(|| self.arena.pool.open_to(seed)).iter().map(String::as_str);
        let players = self.arena.game.seating.players;
        let first = seed as usize % names.len();
        let lineups: Vec<Vec<&str>> = match players {
            2 if self.opponent_names.is_some() => names.map(|name| vec![name]).collect(),
            _ => vec![names.cycle().skip(first).take(usize::from(players) - 1).collect()],
        };
        lineups.into_iter().flat_map(|lineup| (0..players).map(move |seat| (lineup.clone(), seat))).collect()
    }

    fn play_game(&mut self, request: &GameRequest, cancel: Option<&AtomicBool>) -> Result<Played> {
        Cancelled::check(cancel)?;
        (self.arena.charge_game)()?;
        self.arena.reporter.beat();
        let judges = self.arena.cases.is_some() && request.seed >= PRACTICE_SEEDS;
        let worker = match self.worker.take().filter(|(_, known)| *known == judges && !self.restarts_each_game) {
            Some((worker, _)) => worker,
            None => Worker::new(self.worker_config(request.seed)?),
        };
        let mut result = self.arena.runner.play(&mut self.worker.insert((worker, judges)).0, request, cancel)?;
        (self.seconds, self.last_output) = (self.seconds + result.seconds, result.output);
        if let Played::Scored { score, dump } = &result.played {
            self.score_lines.extend(result.output.score_line);
            let parent = self.opponents.parent.as_deref().unwrap_or(self.checkout);
            if *score <= 0.0
                && !self.trusts_zero
                && let Some(failure) = self.arena.objection_to_zero(*score, dump, self.checkout, parent)?
            {
                return Ok(Played::Failed(failure));
            }
        }
        if let (Played::Failed(failure), Some(play)) = (&mut result.played, &self.arena.game.play) {
            self.checkout.explain_game(play.command(), !self.arena.game.checks.is_empty(), failure);
        }
        Ok(result.played)
    }

    fn worker_config(&self, seed: u32) -> Result<WorkerConfig> {
        let (game, checkout) = (self.arena.game, &self.checkout.path);
        let unplayable = || usage(format!("set `play` or `play_stream` in games/{}/game.toml first", game.name));
        let mut readable = if game.opponents.is_empty() { Vec::new() } else { self.opponents.paths() };
        // A command that plays one game is given only that game's input.
        if game.play.iter().chain(&game.scoring.referee).any(|play| matches!(play, Play::Stream(_))) {
            readable.extend(self.arena.cases.iter().flat_map(|cases| cases.paths_beside(seed)));
        }
        Ok(WorkerConfig {
            sandbox: self.arena.builder.sandbox.clone(),
            play: game.play.clone().ok_or_else(unplayable)?,
            scoring: game.scoring.clone(),
            checkout: checkout.clone(),
            parent: self.opponents.parent.as_ref().map_or(checkout, |parent| &parent.path).clone(),
            readable,
            keeps_log: self.keeps_log,
            bot_model: self.arena.bot_model.as_ref().map(|model| model.for_bot(self.is_unproven)),
        })
    }

    /// What the worst of the games says about itself.
    pub(super) fn note_on(&self, games: &[Value]) -> String {
        let merit = |game: &&Value| self.arena.game.merit(game["score"].as_f64().unwrap_or_default());
        let Some(worst) = games.iter().min_by(|a, b| merit(a).total_cmp(&merit(b))) else { return String::new() };
        let said =
            ["summary", "cause", "reason", "result", "outcome", "output"].iter().find_map(|key| worst[key].as_str());
        let against = worst["opponent"].as_str().map(|name| format!("against {name}: ")).unwrap_or_default();
        text::one_line(&format!("{against}{}", text::tail(said.unwrap_or_default(), NOTE_BYTES)), 2 * NOTE_BYTES)
    }
}

fn mean_score(games: &[Value]) -> f64 {
    games.iter().filter_map(|game| game["score"].as_f64()).sum::<f64>() / games.len() as f64
}

pub(super) fn scores_by_opponent(games: &[Value]) -> Vec<(String, f64)> {
    let meetings = games.chunk_by(|one, other| one["opponent"] == other["opponent"]);
    meetings.filter_map(|games| Some((games[0]["opponent"].as_str()?.to_owned(), mean_score(games)))).collect()
}

/// The group that a seed's score counts in: its opponent, if it met only one.
pub fn group_of(against: &[(String, f64)]) -> &str {
    if let [(opponent, _)] = against { opponent } else { "" }
}

fn mean_metrics(names: &[String], games: &[Value]) -> BTreeMap<String, f64> {
    let mean = |name: &String| {
        let values: Moments = games.iter().filter_map(|game| metric_in(game, name)).collect();
        (values.count() > 0).then(|| (name.clone(), values.mean()))
    };
    names.iter().filter_map(mean).collect()
}

/// Fingerprints how the games went, leaving out what differs between two runs of the very same game.
fn detail(games: &mut [Value]) -> Option<String> {
    /// A shorter dump, such as `{"result": "win"}`, is shared by games that have nothing else in common.
    const TELLING_BYTES: usize = 40;
    const INCIDENTAL: [&str; 9] = ["seed", "id", "time", "timestamp", "elapsed", "duration", "seconds", "ms", "score"];
    const ADDED: [&str; 2] = ["opponent", "seat"];
    let mut rest = String::new();
    for game in &mut *games {
        let is_telling = |key: &str| {
            !key.split('_').any(|word| INCIDENTAL.contains(&word))
                && !ADDED.contains(&key)
                && !ModelUse::METRICS.contains(&key)
        };
        game.as_object_mut()?.retain(|key, _| is_telling(key));
        rest += &game.to_string();
    }
    (rest.len() > TELLING_BYTES * games.len()).then(|| text::fingerprint(rest.as_bytes()))
}
