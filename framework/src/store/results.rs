//! The results of held-out games, and the strengths that were worked out from them.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;

/// Who played, and under what. `strength/identity.rs` says what goes into each hash.
pub struct ResultKey<'a> {
    pub game: &'a str,
    pub rules: &'a str,
    pub bot: &'a str,
    pub opponent: &'a str,
}

#[derive(sqlx::FromRow)]
pub struct StoredStrength {
    pub config: String,
    pub rules: String,
    pub bot: String,
    /// Unix seconds.
    pub measured_at: i64,
    /// JSON.
    pub strength: String,
}

impl Store {
    /// By seed.
    pub fn results<T: DeserializeOwned>(&self, key: &ResultKey) -> Result<HashMap<u32, T>> {
        let query = "SELECT seed, result FROM results WHERE game = ? AND rules = ? AND bot = ? AND opponent = ?";
        let query = sqlx::query_as(query).bind(key.game).bind(key.rules).bind(key.bot).bind(key.opponent);
        let rows: Vec<(u32, String)> = self.wait(query.fetch_all(&mut *self.database()))?;
        rows.into_iter().map(|(seed, result)| Ok((seed, serde_json::from_str(&result)?))).collect()
    }

    /// A seed that already has a result keeps it.
    pub fn save_results(&self, key: &ResultKey, results: &[(u32, impl Serialize)]) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO results SELECT ?, ?, ?, ?, value ->> 0, value -> 1 FROM json_each(?)";
        let insert = sqlx::query(insert).bind(key.game).bind(key.rules).bind(key.bot).bind(key.opponent);
        self.write(insert.bind(self.redacted(&results)?.to_string())).map(drop)
    }

    /// Deletes all but the results of these two versions under these rules.
    pub fn prune_results(&self, game: &str, rules: &str, [one, other]: &[String; 2]) -> Result<()> {
        let delete = sqlx::query("DELETE FROM results WHERE game = ? AND NOT (rules = ? AND bot IN (?, ?))");
        self.write(delete.bind(game).bind(rules).bind(one).bind(other)).map(drop)
    }

    /// Newest first.
    pub fn strengths(&self, game: &str, limit: u32) -> Result<Vec<StoredStrength>> {
        let query = sqlx::query_as("SELECT * FROM strengths WHERE game = ? ORDER BY seq DESC LIMIT ?");
        self.wait(query.bind(game).bind(limit).fetch_all(&mut *self.database()))
    }

    /// It replaces the latest one if that is of the same bot.
    pub fn save_strength(&self, game: &str, new: &StoredStrength) -> Result<()> {
        let upsert = sqlx::query(
            "REPLACE INTO strengths VALUES (
                (SELECT seq FROM (SELECT seq, bot FROM strengths WHERE game = ?1 ORDER BY seq DESC LIMIT 1) WHERE bot = ?4),
                ?1, ?2, ?3, ?4, ?5, ?6
            )",
        );
        let upsert = upsert.bind(game).bind(&new.config).bind(&new.rules).bind(&new.bot).bind(new.measured_at);
        self.write(upsert.bind(self.redactor.text(&new.strength))).map(drop)
    }
}
