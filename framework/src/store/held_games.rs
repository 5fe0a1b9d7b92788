//! Live games that failed, for as long as it is not known whether the bot or its server is to blame.

use anyhow::Result;
use serde_json::Value;

use super::Store;

impl Store {
    pub fn hold_game(&self, game: &str, dump: &Value) -> Result<()> {
        self.execute("INSERT INTO held_games (game, dump) VALUES (?, ?)", args![game, self.redacted(dump)?.to_string()])
    }

    /// Each with its number, oldest first.
    pub fn held_games(&self, game: &str) -> Result<Vec<(i64, Value)>> {
        let rows: Vec<(i64, String)> =
            self.rows("SELECT seq, dump FROM held_games WHERE game = ? ORDER BY seq", args![game])?;
        rows.into_iter().map(|(number, dump)| Ok((number, serde_json::from_str(&dump)?))).collect()
    }

    pub fn release_game(&self, number: i64) -> Result<()> {
        self.execute("DELETE FROM held_games WHERE seq = ?", args![number])
    }
}
