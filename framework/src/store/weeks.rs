//! Each game's weeks, and the tips of base that its line has seen. A week that is past its end and not closed is due, so
//! the schedule needs no state of its own.

use anyhow::Result;
use git2::Oid;
use jiff::Timestamp;

use super::Store;
use crate::domain::GameId;

#[derive(Clone, Debug, Default, sqlx::FromRow)]
pub struct Week {
    pub branch: String,
    /// The branch of the first week that it descends from.
    pub line: String,
    /// Unix seconds.
    pub started_at: i64,
    pub start_commit: String,
    pub closed_at: Option<i64>,
    pub end_commit: Option<String>,
    /// A person has sent its line back to base.
    pub is_abandoned: bool,
}

impl Week {
    pub fn started(&self) -> Timestamp {
        Timestamp::from_second(self.started_at).unwrap_or_default()
    }

    /// What the attempt that offers this week to base has in place of a game's id.
    pub fn offer_name(&self) -> GameId {
        GameId::new(self.branch.replace("policy/", "graduation-").replace('/', "-"))
    }
}

impl Store {
    pub fn week(&self, branch: &str) -> Result<Option<Week>> {
        self.row("SELECT * FROM weeks WHERE branch = ?", args![branch])
    }

    /// Oldest first.
    pub fn open_weeks(&self, game: &str) -> Result<Vec<Week>> {
        self.rows("SELECT * FROM weeks WHERE game = ? AND closed_at IS NULL ORDER BY seq", args![game])
    }

    /// Newest first.
    pub fn weeks(&self, game: &str) -> Result<Vec<Week>> {
        self.rows("SELECT * FROM weeks WHERE game = ? ORDER BY seq DESC", args![game])
    }

    pub fn latest_week(&self, game: &str) -> Result<Option<Week>> {
        self.row("SELECT * FROM weeks WHERE game = ? ORDER BY seq DESC LIMIT 1", args![game])
    }

    pub fn start_week(&self, game: &str, branch: &str, line: &str, start: Oid, now: Timestamp) -> Result<()> {
        let query = "INSERT INTO weeks (game, branch, line, start_commit, started_at) VALUES (?, ?, ?, ?, ?)";
        self.execute(query, args![game, branch, line, start.to_string(), now.as_second()])
    }

    pub fn close_week(&self, branch: &str, end: Oid, now: Timestamp) -> Result<()> {
        let query = "UPDATE weeks SET closed_at = ?, end_commit = ? WHERE branch = ?";
        self.execute(query, args![now.as_second() + 1, end.to_string(), branch])
    }

    pub fn abandon_line(&self, line: &str) -> Result<()> {
        self.execute("UPDATE weeks SET is_abandoned = 1 WHERE line = ?", args![line])
    }

    pub fn note_base_tip(&self, game: &str, tip: Oid) -> Result<()> {
        self.write("INSERT OR IGNORE INTO base_tips VALUES (?, ?)", args![game, tip.to_string()]).map(drop)
    }

    pub fn base_tips(&self, game: &str) -> Result<Vec<Oid>> {
        self.commits("SELECT commit_id FROM base_tips WHERE game = ?", args![game])
    }
}
