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
        let rows: Vec<(u32, String)> = self.rows(query, args![key.game, key.rules, key.bot, key.opponent])?;
        rows.into_iter().map(|(seed, result)| Ok((seed, serde_json::from_str(&result)?))).collect()
    }

    /// A seed that already has a result keeps it.
    pub fn save_results(&self, key: &ResultKey, results: &[(u32, impl Serialize)]) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO results SELECT ?, ?, ?, ?, value ->> 0, value -> 1 FROM json_each(?)";
        self.execute(insert, args![key.game, key.rules, key.bot, key.opponent, self.redacted(&results)?.to_string()])
    }

    /// Deletes all but the results of these two versions under these rules.
    pub fn prune_results(&self, game: &str, rules: &str, [one, other]: &[String; 2]) -> Result<()> {
        let query = "DELETE FROM results WHERE game = ? AND NOT (rules = ? AND bot IN (?, ?))";
        self.execute(query, args![game, rules, one, other])
    }

    /// Newest first.
    pub fn strengths(&self, game: &str, limit: u32) -> Result<Vec<StoredStrength>> {
        self.rows("SELECT * FROM strengths WHERE game = ? ORDER BY seq DESC LIMIT ?", args![game, limit])
    }

    /// It replaces the latest one if that is of the same bot.
    pub fn save_strength(&self, game: &str, new: &StoredStrength) -> Result<()> {
        let query = "REPLACE INTO strengths VALUES (
                (SELECT seq FROM (SELECT seq, bot FROM strengths WHERE game = ?1 ORDER BY seq DESC LIMIT 1) WHERE bot = ?4),
                ?1, ?2, ?3, ?4, ?5, ?6
            )";
        let StoredStrength { config, rules, bot, measured_at, strength } = new;
        self.execute(query, args![game, config, rules, bot, measured_at, self.redactor.text(strength)])
    }
}
