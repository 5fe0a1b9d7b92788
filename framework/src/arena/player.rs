//! Plays seeds on one checkout: one game each, or in a two-player game a match against every opponent.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::field::Field;
use super::parallel::GAMES;
use super::sandbox::Cancelled;
use super::slurm::Seat;
use super::table::{Fixture, Played, Setting, Table};
use super::{Arena, Checkout};
use crate::domain::usage;
use crate::stats::{Observation, Tally};
use crate::text;

const SEATS: [u8; 2] = [0, 1];
const NOTE_BYTES: usize = 160;

/// One seed's result after its replays.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settled {
    pub tally: Tally,
    pub seconds: f64,
    /// Why the first run gave no score.
    pub trouble: Option<String>,
    /// How the game went, in a few words.
    #[serde(default)]
    pub note: String,
    /// The mean score against each of the game's `opponents`.
    #[serde(default)]
    pub by_opponent: Vec<f64>,
}

pub struct Player<'a> {
    arena: &'a Arena<'a>,
    checkout: &'a Checkout,
    table: Option<Table>,
    seat: Option<Seat>,
    /// How long its games have taken, less any wait for a turn.
    seconds: f64,
    field: Arc<Field>,
}

impl<'a> Player<'a> {
    pub fn new(arena: &'a Arena<'a>, checkout: &'a Checkout) -> Self {
        let mut player = Self::fresh(arena, checkout);
        player.table = player.is_parents().then(|| arena.spare().pop()).flatten();
        player
    }

    /// One whose stream has played no game.
    pub fn fresh(arena: &'a Arena<'a>, checkout: &'a Checkout) -> Self {
        Self { arena, checkout, table: None, seat: None, seconds: 0.0, field: arena.field() }
    }

    /// Leaves the parent's stream running for its next player, which saves a start.
    pub fn pass_on(&mut self) {
        let table = self.table.take().filter(|_| self.is_parents());
        self.arena.spare().extend(table);
    }

    fn is_parents(&self) -> bool {
        self.field.parent.as_ref().is_some_and(|parent| parent.path == self.checkout.path)
    }

    /// Plays `seed`, replaying failures and aborts.
    pub fn settle(&mut self, seed: u32, cancel: &AtomicBool) -> Result<Settled> {
        let (mut seconds, mut trouble, mut note, mut by_opponent) = (0.0, None, String::new(), Vec::new());
        let tally = Tally::settle(|| {
            let before = self.seconds;
            let played = self.play(seed, Some(cancel))?;
            seconds = (self.seconds - before) / self.arena.game.games_per_seed() as f64;
            let (observation, why) = match played {
                Played::Scored { score, mut dump } => {
                    let games = match dump.get_mut("games").and_then(Value::as_array_mut) {
                        Some(games) if !self.arena.game.opponents.is_empty() => {
                            by_opponent = games.chunks(SEATS.len()).map(mean_score).collect();
                            games
                        }
                        _ => std::slice::from_mut(&mut dump),
                    };
                    note = self.note_on(games);
                    return anyhow::Ok(Observation::Scored { score, detail: detail(games) });
                }
                Played::Failed(failure) => (Observation::Failed, failure.to_string()),
                Played::Aborted(reason) => (Observation::Aborted, format!("the game was aborted: {reason}")),
            };
            trouble.get_or_insert(format!("on seed {seed} {why}"));
            Ok(observation)
        })?;
        Ok(Settled { tally, seconds, trouble, note, by_opponent })
    }

    /// A match scores the mean of its games, and its dump lists them under `games`.
    pub fn play(&mut self, seed: u32, cancel: Option<&AtomicBool>) -> Result<Played> {
        let (opponents, steps) = (&self.arena.game.opponents, self.arena.steps);
        if opponents.is_empty() {
            return self.play_one(&Fixture { seed, steps, opponent: None, seat: None }, cancel);
        }
        let mut games = Vec::new();
        for (name, seat) in opponents.iter().flat_map(|name| SEATS.map(|seat| (name, seat))) {
            let fixture = Fixture { seed, steps, opponent: Some(self.field.opponent(name, seed)), seat: Some(seat) };
            match self.play_one(&fixture, cancel)? {
                Played::Scored { score, mut dump } => {
                    (dump["opponent"], dump["seat"], dump["score"]) = (json!(name), json!(seat), json!(score));
                    games.push(dump);
                }
                Played::Failed(mut failure) => {
                    failure.what += &format!(" (against {name}, in seat {seat})");
                    return Ok(Played::Failed(failure));
                }
                aborted => return Ok(aborted),
            }
        }
        let score = mean_score(&games);
        Ok(Played::Scored { score, dump: json!({"score": score, "games": games}) })
    }

    fn play_one(&mut self, fixture: &Fixture, cancel: Option<&AtomicBool>) -> Result<Played> {
        Cancelled::check(cancel)?;
        (self.arena.charge_game)()?;
        tracing::info!(target: "pulse", game = self.arena.game.name);
        if let Some(cluster) = &self.arena.cluster {
            let seat = self.seat.take().map_or_else(|| self.setting().map(Seat::new), Ok)?;
            let outcome = cluster.play(self.seat.insert(seat), fixture, cancel)?;
            self.seconds += outcome.seconds;
            return Ok(outcome.played);
        }
        let table = self.table.take().map_or_else(|| self.setting().map(Table::new), Ok)?;
        // Ending a game ends its stream, and this one may be worth more than the wait.
        let cancel = cancel.filter(|_| !(self.is_parents() && table.age.was_slow_to_start()));
        let _turn = GAMES.wait(self.arena.jobs);
        let (started, table) = (Instant::now(), self.table.insert(table));
        let played = table.play(fixture, cancel);
        let seconds = started.elapsed().as_secs_f64();
        table.age.add_game(seconds);
        self.seconds += seconds;
        played
    }

    fn setting(&self) -> Result<Setting> {
        let (game, checkout) = (self.arena.game, &self.checkout.path);
        let unplayable = || usage(format!("set `play` or `play_stream` in games/{}/game.toml first", game.name));
        Ok(Setting {
            sandbox: self.arena.sandbox.clone(),
            play: game.play.clone().ok_or_else(unplayable)?,
            scoring: game.scoring.clone(),
            checkout: checkout.clone(),
            parent: self.field.parent.as_ref().map_or(checkout, |parent| &parent.path).clone(),
            readable: if game.opponents.is_empty() { Vec::new() } else { self.field.paths() },
        })
    }

    /// What the worst of the games says about itself.
    fn note_on(&self, games: &[Value]) -> String {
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

/// Fingerprints how the games went, leaving out what differs between two runs of the very same game.
fn detail(games: &mut [Value]) -> Option<String> {
    /// A shorter dump, such as `{"result": "win"}`, is shared by games that have nothing else in common.
    const TELLING_BYTES: usize = 40;
    const INCIDENTAL: [&str; 9] = ["seed", "id", "time", "timestamp", "elapsed", "duration", "seconds", "ms", "score"];
    let mut rest = String::new();
    for game in &mut *games {
        let is_telling =
            |key: &str| !key.split('_').any(|word| INCIDENTAL.contains(&word)) && key != "opponent" && key != "seat";
        game.as_object_mut()?.retain(|key, _| is_telling(key));
        rest += &game.to_string();
    }
    (rest.len() > TELLING_BYTES * games.len()).then(|| text::fingerprint(rest.as_bytes()))
}
