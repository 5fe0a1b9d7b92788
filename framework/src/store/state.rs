//! What is remembered from one command to the next. Each write sets only its own columns, as processes share a row.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::query::Query;
use sqlx::sqlite::{Sqlite, SqliteArguments};

use super::Store;

/// A row of `game_state`, whose migration describes the columns.
#[derive(Default, sqlx::FromRow)]
pub struct GameState {
    pub difficulty_rises: u64,
    pub raised_by: Option<String>,
    pub holdout_cases: Option<String>,
    pub holdout_trials: u32,
    pub failing_parent: Option<String>,
    pub watched_until: i64,
    dealer: Option<String>,
}

/// The row of `repository_state`.
#[derive(sqlx::FromRow)]
pub struct RepositoryState {
    pub guessed_base: Option<String>,
    pub collected_on: Option<String>,
    pub(super) alert_trouble: Option<String>,
    forge_not_before: Option<String>,
    forge_limits: u32,
}

impl Store {
    pub fn game_state(&self, game: &str) -> Result<GameState> {
        let query = sqlx::query_as("SELECT * FROM game_state WHERE game = ?").bind(game);
        Ok(self.wait(query.fetch_optional(&mut *self.database()))?.unwrap_or_default())
    }

    pub fn note_difficulty_rise(&self, game: &str, game_id: &str) -> Result<()> {
        let update = "UPDATE game_state SET difficulty_rises = difficulty_rises + 1, raised_by = ? WHERE game = ?";
        self.update_game_state(game, sqlx::query(update).bind(game_id))
    }

    /// Counts a trial on the cases with this fingerprint. Other cases start the count afresh.
    pub fn note_holdout_use(&self, game: &str, cases: &str) -> Result<()> {
        let update = "UPDATE game_state
            SET holdout_trials = iif(holdout_cases = ?1, holdout_trials + 1, 1), holdout_cases = ?1 WHERE game = ?2";
        self.update_game_state(game, sqlx::query(update).bind(cases))
    }

    pub fn set_failing_parent(&self, game: &str, commit: &str) -> Result<()> {
        let update = sqlx::query("UPDATE game_state SET failing_parent = ? WHERE game = ?");
        self.update_game_state(game, update.bind(commit))
    }

    pub fn set_watched_until(&self, game: &str, second: i64) -> Result<()> {
        self.update_game_state(game, sqlx::query("UPDATE game_state SET watched_until = ? WHERE game = ?").bind(second))
    }

    pub fn dealer<T: DeserializeOwned + Default>(&self, game: &str) -> Result<T> {
        Ok(self.game_state(game)?.dealer.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    pub fn set_dealer(&self, game: &str, dealer: &impl Serialize) -> Result<()> {
        let update = sqlx::query("UPDATE game_state SET dealer = ? WHERE game = ?");
        self.update_game_state(game, update.bind(serde_json::to_string(dealer)?))
    }

    /// Runs `update`, whose last parameter is the game, once the game has a row.
    fn update_game_state(&self, game: &str, update: Query<'_, Sqlite, SqliteArguments>) -> Result<()> {
        self.write(sqlx::query("INSERT OR IGNORE INTO game_state (game) VALUES (?)").bind(game))?;
        self.write(update.bind(game)).map(drop)
    }

    pub fn repository_state(&self) -> Result<RepositoryState> {
        self.wait(sqlx::query_as("SELECT * FROM repository_state").fetch_one(&mut *self.database()))
    }

    pub fn set_guessed_base(&self, branch: &str) -> Result<()> {
        self.write(sqlx::query("UPDATE repository_state SET guessed_base = ?").bind(branch)).map(drop)
    }

    pub fn set_collected_on(&self, day: &str) -> Result<()> {
        self.write(sqlx::query("UPDATE repository_state SET collected_on = ?").bind(day)).map(drop)
    }

    /// When requests to the forge may go on, and how many of its limits have come close together.
    pub fn rate_limit(&self) -> Result<(Timestamp, u32)> {
        let RepositoryState { forge_not_before, forge_limits, .. } = self.repository_state()?;
        Ok((forge_not_before.and_then(|time| time.parse().ok()).unwrap_or_default(), forge_limits))
    }

    pub fn set_rate_limit(&self, until: Timestamp, streak: u32) -> Result<()> {
        let update = sqlx::query("UPDATE repository_state SET forge_not_before = ?, forge_limits = ?");
        self.write(update.bind(until.to_string()).bind(streak)).map(drop)
    }
}
