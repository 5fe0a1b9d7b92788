//! How much practice one edit has left: time, and games where a count is set.

use anyhow::Result;

use crate::config::MOST_PRACTICE_GAMES;
use crate::propose::{PlayContext, cost};
use crate::text;

/// Every figure in it comes from the journal, so a resumed attempt is allowed the same.
pub struct Allowance {
    games: usize,
    /// By the clock, with all cores at work.
    seconds: f64,
    cores: f64,
    pub games_played: usize,
    /// How many games were timed, and their seconds.
    timed: (usize, f64),
}

impl Allowance {
    /// The candidates of a race share it equally.
    pub fn open(PlayContext { project, game, log, bench, .. }: PlayContext, purpose: &str) -> Result<Self> {
        let games = log.journal.once(&format!("{purpose} practice games"), || cost::practice_games(project, game))?;
        let share = game.toolbox.practice_time.as_secs_f64() / (game.candidates * game.generations) as f64;
        let time = || Ok((share, if game.play.is_some() { bench.arena()?.slots() as f64 } else { 1.0 }));
        let (seconds, cores) = log.journal.once(&format!("{purpose} practice time"), time)?;
        Ok(Self { games, seconds, cores, games_played: 0, timed: (0, 0.0) })
    }

    pub fn seconds_left(&self) -> f64 {
        self.seconds.max(0.0)
    }

    /// The time that is left, added up over the cores.
    pub fn core_seconds_left(&self) -> f64 {
        self.seconds_left() * self.cores
    }

    /// How many games one call can still play, at the speed so far.
    pub fn games_left(&self) -> usize {
        let by_time = match self.timed {
            _ if self.seconds <= 0.0 => 0,
            (0, _) => usize::MAX,
            (games, seconds) => (self.core_seconds_left() * games as f64 / seconds) as usize,
        };
        self.games_counted_left().min(by_time).min(MOST_PRACTICE_GAMES)
    }

    /// How many are left whatever the time.
    pub fn games_counted_left(&self) -> usize {
        self.games.saturating_sub(self.games_played)
    }

    /// Charges games that took `core_seconds` together.
    pub fn charge_games(&mut self, games: usize, core_seconds: f64) {
        self.timed = (self.timed.0 + games, self.timed.1 + core_seconds);
        self.charge(games, core_seconds / self.cores);
    }

    pub fn charge(&mut self, games: usize, seconds: f64) {
        (self.games_played, self.seconds) = (self.games_played + games, self.seconds - seconds);
    }

    /// What is left, for a model.
    pub fn describe(&self) -> String {
        let time = rough_time(self.seconds_left());
        let games = text::count(self.games_counted_left(), "practice game");
        if self.is_counted() { format!("{time} of practice and {games}") } else { format!("{time} of practice") }
    }

    fn is_counted(&self) -> bool {
        self.games != usize::MAX
    }
}

pub fn rough_time(seconds: f64) -> String {
    match seconds {
        ..120.0 => text::count(seconds as usize, "second"),
        _ => text::count((seconds / 60.0).round() as usize, "minute"),
    }
}
