//! Keeps the parent's streams running from one player to the next, and from one cycle to the next.
//!
//! Most edits are rejected, so most cycles have the last one's parent, and a stream can take seconds to start.

use std::sync::{Arc, MutexGuard, PoisonError};

use anyhow::Result;

use super::checkout::Leftovers;
use super::table::Table;
use super::{Arena, Checkout};
use crate::config::CHAMPIONS;
use crate::repo::Snapshot;

/// A stream from an earlier trial only screens the next candidate, for this many pairs. Most bad edits are known by then.
pub(super) const SCREENED_PAIRS: usize = 20;
/// Its games are wasted unless the candidate is worse, so a start must cost about this many to be worth saving.
const GAMES_A_START_IS_WORTH: f64 = 10.0;

/// What a stream has been through.
#[derive(Default)]
pub struct Age {
    games: usize,
    /// For the first game, which includes the start, and for all the others.
    first_seconds: f64,
    later_seconds: f64,
    /// It has played in an earlier trial.
    pub is_seasoned: bool,
}

impl Age {
    pub fn add_game(&mut self, seconds: f64) {
        *if self.games == 0 { &mut self.first_seconds } else { &mut self.later_seconds } += seconds;
        self.games += 1;
    }

    pub fn was_slow_to_start(&self) -> bool {
        self.games > 1 && self.first_seconds > GAMES_A_START_IS_WORTH * self.later_seconds / (self.games - 1) as f64
    }
}

/// What one cycle leaves for the next. Dropping it ends the streams and frees the checkout.
pub struct Standby {
    tables: Vec<Table>,
    parent: Arc<Checkout>,
    terms: String,
}

impl Arena<'_> {
    /// None where there is nothing worth keeping, or where keeping it might change a score.
    pub fn stand_by(&self) -> Option<Standby> {
        let parent = self.field().parent.clone()?;
        let mut tables = std::mem::take(&mut *self.spare());
        // A slow leak then gets little further than it would in one long trial.
        let most_games = self.game.max_pairs * self.game.games_per_seed();
        tables.retain(|table| table.age.games < most_games && table.age.was_slow_to_start());
        // A stream may remember a champion by its path, where the next cycle can have put another.
        let has_champions = self.game.opponents.iter().any(|name| name == CHAMPIONS);
        if self.repeats() != Some(true) || has_champions || tables.is_empty() {
            return None;
        }
        Some(Standby { terms: self.terms(&parent.snapshot).ok()?, tables, parent })
    }

    /// Makes the standby's parent this arena's, if it is `wanted`, intact, and was built and started as it would be now.
    pub fn resume(&self, mut standby: Standby, wanted: &Snapshot) -> Result<Option<Arc<Checkout>>> {
        let is_same = standby.terms == self.terms(wanted)?;
        let Some(checkout) = Arc::get_mut(&mut standby.parent).filter(|_| is_same) else { return Ok(None) };
        if checkout.sync(&self.objects, Leftovers::Keep)?.files_written > 0 {
            return checkout.mark(None, None).map(|()| None);
        }
        self.face(&standby.parent, &[])?;
        *self.spare() = standby.tables;
        self.season_spares();
        Ok(Some(standby.parent))
    }

    fn terms(&self, parent: &Snapshot) -> Result<String> {
        let game = self.game;
        let commands = (&game.build, &game.checks, &game.play, &game.scoring, &game.opponents);
        Ok(serde_json::to_string(&(&parent.id, &game.name, commands, self.steps, &self.sandbox))?)
    }

    pub(super) fn spare(&self) -> MutexGuard<'_, Vec<Table>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Marks the parent's streams as used. Where the game does not repeat, they are not trusted to screen, and end.
    pub(super) fn season_spares(&self) {
        let mut spare = self.spare();
        spare.retain(|_| self.repeats() == Some(true));
        spare.iter_mut().for_each(|table| table.age.is_seasoned = true);
    }
}
