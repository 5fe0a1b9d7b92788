//! Keeps the parent's streams running from one player to the next, and from one cycle to the next.
//!
//! Most edits are rejected, so most cycles have the last one's parent, and a stream can take seconds to start.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::checkout::Leftovers;
use super::table::Table;
use super::{Arena, Checkout};
use crate::config::CHAMPIONS;
use crate::repo::Snapshot;

/// For each game, whether its latest replay in a fresh worker gave the same score.
static REPEATS: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());

/// The parent's streams that no player is using.
#[derive(Default)]
pub(super) struct Spare {
    pub tables: Vec<Table>,
    /// They have played in an earlier trial.
    pub is_seasoned: bool,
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
        let mut tables = std::mem::take(&mut self.spare().tables);
        // A slow leak then gets little further than it would in one long trial.
        tables.retain(|table| table.games < self.game.max_pairs * self.game.games_per_seed());
        // A stream may remember a champion by its path, where the next cycle can have put another.
        let has_champions = self.game.opponents.iter().any(|name| name == CHAMPIONS);
        let terms = self.terms(&parent.snapshot).ok()?;
        (self.repeats() == Some(true) && !has_champions && !tables.is_empty()).then_some(Standby {
            tables,
            parent,
            terms,
        })
    }

    /// Makes the standby's parent this arena's, if it is `wanted`, intact, and was built and started as it would be now.
    pub fn resume(&self, mut standby: Standby, wanted: &Snapshot) -> Result<Option<Arc<Checkout>>> {
        let is_same = standby.terms == self.terms(wanted)?;
        let Some(checkout) = Arc::get_mut(&mut standby.parent).filter(|_| is_same) else { return Ok(None) };
        if checkout.sync(&self.objects, Leftovers::Keep)?.files_written > 0 {
            return checkout.mark(None, None).map(|()| None);
        }
        self.face(&standby.parent, &[])?;
        *self.spare() = Spare { tables: standby.tables, is_seasoned: true };
        Ok(Some(standby.parent))
    }

    fn terms(&self, parent: &Snapshot) -> Result<String> {
        let game = self.game;
        let commands = (&game.build, &game.checks, &game.play, &game.scoring, &game.opponents);
        Ok(serde_json::to_string(&(&parent.id, &game.name, commands, self.steps, &self.sandbox))?)
    }

    pub(super) fn spare(&self) -> MutexGuard<'_, Spare> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// None until this process has replayed one of the game's seeds.
    pub(super) fn repeats(&self) -> Option<bool> {
        REPEATS.lock().unwrap_or_else(PoisonError::into_inner).get(&self.game.name).copied()
    }

    pub(super) fn note_repeats(&self, repeats: bool) {
        REPEATS.lock().unwrap_or_else(PoisonError::into_inner).insert(self.game.name.clone(), repeats);
    }
}
