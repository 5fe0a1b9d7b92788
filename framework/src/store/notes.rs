//! What models have found out, and what a person wants them to know. Notes belong to a game, and outlive its weeks.

use anyhow::Result;
use serde::Serialize;

use super::Store;
use crate::domain::AttemptId;

/// Stands in a person's note for the attempt. No attempt's id has these letters.
const PERSON: &str = "person";

#[derive(Serialize, sqlx::FromRow)]
pub struct SavedNote {
    pub number: i64,
    pub attempt: AttemptId,
    pub text: String,
}

impl SavedNote {
    pub const MAX_BYTES: usize = 600;
    /// Of one game's models, and as many of its people. The oldest give way.
    pub const KEPT: usize = 20;

    pub fn is_a_persons(&self) -> bool {
        self.attempt == AttemptId::new(PERSON)
    }
}

impl Store {
    /// With no `attempt` it is a person's, which no model can replace or crowd out. Returns its number.
    pub fn save_note(&self, game: &str, attempt: Option<&AttemptId>, text: &str) -> Result<i64> {
        let (author, text) = (attempt.cloned().unwrap_or_else(|| AttemptId::new(PERSON)), self.redactor.text(text));
        let query = "DELETE FROM notes WHERE game = ? AND text = ? AND attempt != ?";
        self.write(query, args![game, &text, PERSON])?;
        self.write("INSERT OR IGNORE INTO notes (game, attempt, text) VALUES (?, ?, ?)", args![game, author, &text])?;
        let query = "DELETE FROM notes WHERE seq IN
            (SELECT seq FROM notes WHERE game = ?1 AND (attempt = ?2) = ?3 ORDER BY seq DESC LIMIT -1 OFFSET ?4)";
        self.execute(query, args![game, PERSON, attempt.is_none(), SavedNote::KEPT as i64])?;
        self.one_value("SELECT seq FROM notes WHERE game = ? AND text = ?", args![game, text])
    }

    /// Oldest first.
    pub fn notes(&self, game: &str) -> Result<Vec<SavedNote>> {
        self.rows("SELECT seq AS number, attempt, text FROM notes WHERE game = ? ORDER BY seq", args![game])
    }

    /// A person's stays.
    pub fn withdraw_note(&self, game: &str, number: i64) -> Result<()> {
        self.execute("DELETE FROM notes WHERE game = ? AND seq = ? AND attempt != ?", args![game, number, PERSON])
    }

    /// Returns how many there were.
    pub fn clear_notes(&self, game: &str) -> Result<u64> {
        self.write("DELETE FROM notes WHERE game = ?", args![game])
    }
}
