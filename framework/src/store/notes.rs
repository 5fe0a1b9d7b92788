//! What models have found out and saved for later attempts. Notes belong to a game, and outlive its weeks.

use anyhow::Result;
use serde::Serialize;

use super::Store;
use crate::domain::AttemptId;

#[derive(Serialize, sqlx::FromRow)]
pub struct SavedNote {
    pub attempt: AttemptId,
    pub text: String,
}

impl SavedNote {
    pub const MAX_BYTES: usize = 600;
    /// Of one game. The oldest give way.
    pub const KEPT: usize = 20;
}

impl Store {
    pub fn save_note(&self, game: &str, attempt: &AttemptId, text: &str) -> Result<()> {
        let query = "INSERT OR REPLACE INTO notes (game, attempt, text) VALUES (?, ?, ?)";
        self.write(query, args![game, attempt, self.redactor.text(text)])?;
        let query =
            "DELETE FROM notes WHERE seq IN (SELECT seq FROM notes WHERE game = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)";
        self.execute(query, args![game, SavedNote::KEPT as i64])
    }

    /// Oldest first.
    pub fn notes(&self, game: &str) -> Result<Vec<SavedNote>> {
        self.rows("SELECT attempt, text FROM notes WHERE game = ? ORDER BY seq", args![game])
    }

    /// Returns how many there were.
    pub fn clear_notes(&self, game: &str) -> Result<u64> {
        self.write("DELETE FROM notes WHERE game = ?", args![game])
    }
}
